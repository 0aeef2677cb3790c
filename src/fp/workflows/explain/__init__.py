"""`fp explain`: finds by experiment which difference flips the outcome."""

import shlex
from collections.abc import Sequence

from fp.checks.model import Finding, Side
from fp.documents.explain import Explanation, Role
from fp.judge import engine
from fp.judge.verdicts import Policy
from fp.receipts.model import StoredReceipt
from fp.shared.errors import HostError, UsageError
from fp.workflows import describe
from fp.workflows.explain import suspects
from fp.workflows.explain.experiments import ExperimentRunner
from fp.workflows.explain.search import Conclusion, GaveUp, Search
from fp.workflows.replay import confirm_if_told
from fp.workspace.command_line import is_same_argv
from fp.workspace.model import Workspace, as_argv, require_seconds
from fp.workspace.references import find


def explain(
    workspace: Workspace,
    good: str,
    bad: str,
    *,
    argv: Sequence[str] = (),
    max_runs: int = 60,
    allow_installs: bool = False,
    timeout: float | None = None,
    yes: bool = False,
) -> Explanation:
    """Find which difference between two runs of one command decides its outcome."""
    require_seconds(timeout)
    objects = workspace.objects()
    sides: dict[Role, Side] = {
        "good": Side("the good side", find(workspace, good), objects),
        "bad": Side("the bad side", find(workspace, bad), objects),
    }
    command = _shared_command(sides["good"].stored, sides["bad"].stored, as_argv(argv))
    for side in () if yes else sides.values():
        confirm_if_told(workspace, side.stored, shlex.join([*_assignments(side), *command]))
    if not timeout and any(side.receipt.run and side.receipt.run.outcome == "timed_out" for side in sides.values()):
        raise UsageError("One of the runs timed out, so explain needs --timeout too.")

    runners = {role: ExperimentRunner.of(workspace, side, command, timeout) for role, side in sides.items()}
    search = Search(workspace, runners, Conclusion(), max_runs)
    remaining = _investigate(search, sides, allow_installs=allow_installs)
    result = search.result
    return Explanation(
        verdict=result.verdict,
        reason=result.reason,
        good=sides["good"].stored.id,
        bad=sides["bad"].stored.id,
        bad_host=sides["bad"].receipt.host,
        causes=[describe.reported(finding) for finding in result.causes],
        breaks_good=result.breaks_good,
        mends_bad=result.mends_bad,
        suspects=[describe.reported(f) for f in engine.folded(remaining) if result.verdict == "unexplained"],
        experiments=result.experiments,
    )


def _investigate(search: Search, sides: dict[Role, Side], *, allow_installs: bool) -> list[Finding]:
    """Run the search, and return the differences that it did not rule out."""
    findings = suspects.differences(sides["good"], sides["bad"], Policy(search.workspace.inventory))
    try:
        search.repeat_both()
        paths = [finding.subject for finding in findings if suspects.is_about_a_file(finding)]
        files = {
            role: runner.files([path for path in paths if path in suspects.paths_of(sides[role])])
            for role, runner in search.runners.items()
        }
        candidates = list(suspects.suspects(findings, sides, files, allow_installs))
        findings = [suspect.finding for suspect in candidates]
        search.narrow_down(candidates)
        return [suspect.finding for suspect in candidates if len(suspect.states) < 2 or search.had_errors]
    except GaveUp as stop:
        search.result.verdict = stop.verdict
        search.result.reason = str(stop)
    except HostError as error:
        search.result.reason = f"An experiment could not be run: {error}"
    return findings


def _shared_command(good: StoredReceipt, bad: StoredReceipt, given: Sequence[str]) -> list[str]:
    first, second = good.receipt.run, bad.receipt.run
    for stored, run in ((good, first), (bad, second)):
        if not run or not (run.has_outcome or run.outcome == "timed_out"):
            what = f"a run that was {run.ending}" if run else "a snapshot"
            raise UsageError(f"{stored.id} is {what}; explain needs two finished runs.")
    assert first and second
    if first.argv != second.argv:
        raise UsageError(f"The two ran different commands: `{shlex.join(first.argv)}` and `{shlex.join(second.argv)}`.")
    if first.ending == second.ending:
        raise UsageError(f"Both ended with {first.ending}, so there is nothing to explain. `fp diff` compares them.")
    if (first.argv_masked and not given) or (given and not is_same_argv(first, given)):
        raise UsageError(f"Give the recorded command in full after `--`: {shlex.join(first.argv)}")
    return list(given or first.argv)


def _assignments(side: Side) -> list[str]:
    """Return the variables that experiments take from a receipt, as NAME=value."""
    variables = suspects.recorded_state(side).variables
    return sorted(f"{name}={value}" for name, value in variables.items() if value is not None)
