"""`fp explain`: finds by experiment which difference flips the outcome."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from fp.checks.model import Side
from fp.documents.explain import Explanation, Role
from fp.judge import engine
from fp.judge.verdicts import Policy
from fp.protocol.experiment import Conditions
from fp.util.errors import UsageError
from fp.util.text import abbreviate
from fp.workflows import describe
from fp.workflows.explain.experimenter import Experimenter, deciding_tests
from fp.workflows.explain.experiments import ExperimentRunner
from fp.workflows.explain.investigation import Investigation
from fp.workflows.explain.model import OTHER, Transfer
from fp.workflows.explain.recorded import recorded_state
from fp.workflows.replay import confirm_if_imported
from fp.workspace.arguments import as_argv, require_seconds
from fp.workspace.command_line import fits_argv
from fp.workspace.model import Workspace
from fp.workspace.references import find

LEADING = 3  # suspects that keep their own place, before those of a kind are folded


def explain(
    workspace: Workspace,
    good: str,
    bad: str,
    *,
    argv: Sequence[str] = (),
    max_runs: int = 60,
    allow_installs: bool = False,
    allow_transfers: bool = False,
    in_place: bool = False,
    timeout: float | None = None,
    yes: bool = False,
) -> Explanation:
    """Find which difference between two runs of one command decides its outcome."""
    require_seconds(timeout)
    objects = workspace.objects()
    sides: dict[Role, Side] = {
        "good": Side("the good side", find(workspace, good), objects),
        "bad": Side("the bad side", find(workspace, bad), objects, place="on the bad side"),
    }
    command = _shared_command(sides["good"], sides["bad"], as_argv(argv))
    if not yes:
        for side in sides.values():
            confirm_if_imported(workspace, side.stored, shlex.join([*_assignments(side), *command]))
    if not timeout and any(side.receipt.run and side.receipt.run.outcome == "timed_out" for side in sides.values()):
        raise UsageError("One of the runs timed out, so explain needs --timeout too.")

    runners = {role: ExperimentRunner.of(workspace, side, command, timeout) for role, side in sides.items()}
    for role, runner in runners.items():
        runners[role] = replace(runner, given=_given_variables(workspace, sides[role], sides[OTHER[role]]))
    experimenter = Experimenter(workspace, runners, max_runs)
    into = {role: _transfer(workspace, sides[OTHER[role]], sides[role], is_allowed=allow_transfers) for role in OTHER}
    investigation = Investigation(
        experimenter, Policy(workspace.inventory), into, allow_installs=allow_installs, in_place=in_place
    )
    investigation.run()
    result = investigation.conclusion
    is_open = result.verdict == "unexplained"
    remaining = investigation.remaining() if is_open else []
    probable = investigation.probable()
    reason, tried = investigation.reason(), investigation.tried()
    for runner in runners.values() if is_open else ():
        if lost := runner.files_changed_since():
            since = f"{abbreviate(lost)} changed on {runner.host.name} after {runner.side.stored.id}"
            reason, tried, probable = f"{since}, so the experiments did not have that run's files", [], None
    return Explanation(
        verdict=result.verdict,
        reason=reason,
        good=sides["good"].stored.id,
        bad=sides["bad"].stored.id,
        bad_host=sides["bad"].receipt.host,
        causes=[describe.reported(finding) for finding in result.causes],
        breaks_good=result.breaks_good,
        mends_bad=result.mends_bad,
        suspects=[describe.reported(f) for f in (*remaining[:LEADING], *engine.fold(remaining[LEADING:]))],
        experiments=experimenter.experiments,
        failure=investigation.failure,
        tests=list(experimenter.only),
        tried=tried,
        not_tried=investigation.not_tried() if is_open else {},
        notes=investigation.notes(),
        probable=describe.reported(probable.finding) if probable else None,
        rates=result.rates,
    )


def _given_variables(workspace: Workspace, side: Side, other: Side) -> Conditions:
    """Return the variables of `--env` for a side. One that only the other side had stays a difference."""
    own, theirs = (each.facts.environment.names if each.facts.environment else [] for each in (side, other))
    given = workspace.env.items()
    return Conditions({name: None if name in theirs and name not in own else value for name, value in given})


def _transfer(workspace: Workspace, source: Side, target: Side, *, is_allowed: bool) -> Transfer:
    commit, repository = source.receipt.commit, workspace.repository
    return Transfer(source, target, is_allowed, has_commit=bool(commit and repository and repository.resolve(commit)))


def _shared_command(good: Side, bad: Side, given: Sequence[str]) -> list[str]:
    """Return the command that both sides ran.

    Raise if they are not two finished runs of one command that ended differently.
    """
    first, second = good.receipt.run, bad.receipt.run
    for stored, run in ((good.stored, first), (bad.stored, second)):
        if not run or not (run.has_outcome or run.outcome == "timed_out"):
            what = f"a run that was {run.ending}" if run else "a snapshot"
            raise UsageError(f"{stored.id} is {what}; explain needs two finished runs.")
    assert first and second
    if first.argv != second.argv:
        raise UsageError(f"The two ran different commands: `{shlex.join(first.argv)}` and `{shlex.join(second.argv)}`.")
    if first.ending == second.ending and not deciding_tests(good, bad):
        raise UsageError(f"Both ended with {first.ending}, so there is nothing to explain. `fp diff` compares them.")
    if (first.argv_masked and not given) or (given and not fits_argv(first, given)):
        raise UsageError(f"Give the recorded command in full after `--`: {shlex.join(first.argv)}")
    return list(given or first.argv)


def _assignments(side: Side) -> list[str]:
    """Return the variables that experiments take from a receipt, as NAME=value."""
    variables = recorded_state(side).variables
    return sorted(f"{name}={value}" for name, value in variables.items() if value is not None)
