"""`fp explain`: finds by experiment which difference flips the outcome."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fp.checks import judge
from fp.checks.findings import Finding, Side, some
from fp.errors import HostError, UsageError
from fp.receipts.model import Stored
from fp.workflows import suspects
from fp.workflows.bench import Bench
from fp.workflows.narrowing import minimal_subset
from fp.workflows.planning import is_same_argv
from fp.workflows.suspects import Role, State, Suspect
from fp.workflows.workspace import Workspace

REPEATS = 3
OTHER: Mapping[Role, Role] = {"good": "bad", "bad": "good"}


@dataclass(frozen=True)
class Experiment:
    side: Role
    host: str
    changed: tuple[str, ...]  # what it was given of the other side's
    ending: str


@dataclass
class Explanation:
    good: Stored
    bad: Stored
    verdict: Literal["explained", "unexplained", "flaky"] = "unexplained"
    reason: str = ""
    causes: list[Finding] = field(default_factory=list)
    suspects: list[Finding] = field(default_factory=list)
    experiments: list[Experiment] = field(default_factory=list)
    breaks_good: bool | None = None  # None where it could not be tried
    mends_bad: bool | None = None


class _Stop(Exception):
    def __init__(self, reason: str, verdict: Literal["unexplained", "flaky"] = "unexplained") -> None:
        super().__init__(reason)
        self.verdict = verdict


def command_of(good: Stored, bad: Stored, given: Sequence[str]) -> list[str]:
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


def settings_of(space: Workspace, stored: Stored) -> list[str]:
    """The variables that experiments take from a receipt, as NAME=value."""
    variables = suspects.recorded_state(Side("", stored, space.objects)).variables
    return sorted(f"{name}={value}" for name, value in variables.items() if value is not None)


def explain(
    space: Workspace,
    good: Stored,
    bad: Stored,
    argv: list[str],
    *,
    most_runs: int,
    timeout: float | None,
    allow_installs: bool,
) -> Explanation:
    sides: dict[Role, Side] = {
        "good": Side("the good side", good, space.objects),
        "bad": Side("the bad side", bad, space.objects),
    }
    if not timeout and any(side.receipt.run and side.receipt.run.outcome == "timed_out" for side in sides.values()):
        raise UsageError("One of the runs timed out, so explain needs --timeout too.")
    benches = {role: Bench.of(space, side, argv, timeout) for role, side in sides.items()}
    result, findings = (
        Explanation(good, bad),
        suspects.differences(sides["good"], sides["bad"], judge.Policy(space.inventory)),
    )
    trials = _Trials(space, benches, result, most_runs)
    try:
        trials.repeat_both()
        paths = [finding.subject for finding in findings if suspects.is_about_a_file(finding)]
        files = {
            role: bench.files([p for p in paths if p in suspects.paths_of(sides[role])])
            for role, bench in benches.items()
        }
        candidates = list(suspects.suspects(findings, sides, files, allow_installs))
        findings = [suspect.finding for suspect in candidates]
        trials.search(candidates)
        if result.verdict != "explained":
            findings = [suspect.finding for suspect in candidates if len(suspect.states) < 2 or trials.had_errors]
    except _Stop as stop:
        result.verdict, result.reason = stop.verdict, str(stop)
    except HostError as error:
        result.reason = f"An experiment could not be run: {error}"
    result.suspects = judge.folded(findings) if result.verdict == "unexplained" else []
    return result


class _Trials:
    def __init__(self, space: Workspace, benches: dict[Role, Bench], result: Explanation, most_runs: int) -> None:
        self.space, self.benches, self.result, self.most_runs = space, benches, result, most_runs
        self.recorded = {role: run.ending for role, bench in benches.items() if (run := bench.side.receipt.run)}
        self.seen: dict[tuple[Role, frozenset[Suspect]], str] = {}
        self.had_errors = False

    def _run(self, role: Role, moved: Sequence[Suspect]) -> str:
        """Run one side with the other side's state of `moved`."""
        if len(self.result.experiments) >= self.most_runs:
            raise _Stop(f"The limit of {self.most_runs} runs was reached; raise --max-runs")
        change, subjects = State(), tuple(suspect.finding.subject for suspect in moved)
        for suspect in moved:
            change |= suspect.states[OTHER[role]]
        bench = self.benches[role]
        try:
            ending = bench.run(change)
        except HostError as error:
            if self.space.connector.interrupted:
                raise _Stop("It was interrupted") from None
            if not moved:
                raise
            ending, self.had_errors = f"could not be run: {error}", True
        self.result.experiments.append(Experiment(role, bench.host.name, subjects, ending))
        what = f"with the {OTHER[role]} side's {some(subjects, 3)}" if moved else "as recorded"
        self.space.observer.notice(f"run {len(self.result.experiments)}: the {role} side {what}: {ending}")
        if self.seen.setdefault((role, frozenset(moved)), ending) != ending:
            raise _Stop(f"The {role} side {what} gave {self.seen[role, frozenset(moved)]}, and then {ending}", "flaky")
        return ending

    def _flips(self, role: Role, moved: Sequence[Suspect]) -> bool:
        return (self.seen.get((role, frozenset(moved))) or self._run(role, moved)) == self.recorded[OTHER[role]]

    def repeat_both(self) -> None:
        for _ in range(REPEATS):
            for role in self.benches:
                self._run(role, [])
        for role, recorded in self.recorded.items():
            if (now := self.seen[role, frozenset()]) != recorded:
                hint = "Its host may have changed since, or the result may vary rarely"
                raise _Stop(f"The {role} side was recorded with {recorded}, but now gives {now} each time. {hint}")

    def _narrow(self, role: Role, candidates: list[Suspect]) -> list[Suspect]:
        movable = [suspect for suspect in candidates if OTHER[role] in suspect.states]
        # One package that cannot be installed must not hide a cause among the rest.
        for pool in (movable, [suspect for suspect in movable if not suspect.states[OTHER[role]].install]):
            if pool and self._flips(role, pool):
                return minimal_subset(pool, lambda subset: self._flips(role, subset))
        return []

    def _confirm(self, role: Role, causes: list[Suspect]) -> bool | None:
        if not all(OTHER[role] in suspect.states for suspect in causes):
            return None
        # Twice, so that a rare flake is not taken for a cause.
        return self._flips(role, causes) and self._run(role, causes) == self.recorded[OTHER[role]]

    def search(self, candidates: list[Suspect]) -> None:
        result, causes = self.result, self._narrow("good", candidates)
        if not causes or self._confirm("bad", causes) is False:
            # Either of two causes may break the good side alone, while the bad side needs both gone.
            mending = self._narrow("bad", [*causes, *(suspect for suspect in candidates if suspect not in causes)])
            causes = list(dict.fromkeys([*causes, *mending]))
        if not causes:
            result.reason = "Moving every difference that can be moved does not flip the outcome"
            return
        breaking = [suspect for suspect in causes if "bad" in suspect.states]
        result.breaks_good = self._confirm("good", breaking) if breaking else None
        result.mends_bad = self._confirm("bad", causes)
        names = some(suspect.finding.subject for suspect in causes)
        if False in (result.breaks_good, result.mends_bad) or result.breaks_good is result.mends_bad is None:
            how = (
                "breaks the good side, but does not mend the bad one"
                if result.breaks_good
                else "mends the bad side, but does not break the good one"
            )
            result.reason = f"Moving {names} {how}, so something that cannot be moved plays a part too"
            return
        shown = {"it breaks the good side": result.breaks_good, "undoing it mends the bad side": result.mends_bad}
        proofs = [proof for proof, holds in shown.items() if holds]
        result.verdict, result.causes = "explained", [suspect.finding for suspect in causes]
        result.reason = f"The cause is {' with '.join(s.finding.subject for s in causes)}: {', and '.join(proofs)}"
