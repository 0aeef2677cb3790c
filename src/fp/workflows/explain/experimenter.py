"""Makes experiments, and says of each which side's outcome it has.

Any two tries under the same conditions must agree, or the inquiry ends as flaky. Before a conclusion is drawn, the
conditions that pass and those that fail are each repeated REPEATS times. A test that fails by chance with probability p
survives that with at most (p * (1 - p)) ** REPEATS, whichever experiments came before: 1 in 4,096 at worst.
"""

import contextlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import cast

from fp.checks.model import Side
from fp.documents.explain import Experiment, ExplainVerdict, FailureRate, Role
from fp.judge.failures import fails_alike
from fp.protocol.experiment import OUTPUT_KEPT, Observation, Schedule, Survey
from fp.receipts.model import Outcome, describe_ending
from fp.util.errors import FpError, HostError
from fp.util.grouping import grouped
from fp.util.text import abbreviate, count
from fp.workflows.explain.experiments import ExperimentRunner
from fp.workflows.explain.model import OTHER, Suspect, overrides_for
from fp.workspace.model import Workspace

MOST_SELECTED = 200
REPEATS = 6
TRIES_FOR_A_RATE = 10


class SearchEnded(FpError):
    def __init__(self, reason: str, verdict: ExplainVerdict = "unexplained") -> None:
        super().__init__(reason)
        self.verdict = verdict


@dataclass(eq=False)
class Series:
    """All the tries of one side under the same conditions."""

    role: Role
    moved: Sequence[Suspect]
    is_traced: bool
    outcomes: list[Role | None] = field(default_factory=list)  # of each try, the side whose outcome it had
    like: Role | None = None  # the first try's; None also if it failed in another way, or could not be run
    seen: Observation | None = None  # of the first try
    was_run: bool = False

    @property
    def rate(self) -> FailureRate:
        changed = [suspect.finding.subject for suspect in self.moved]
        failed = sum(outcome != "good" for outcome in self.outcomes)
        return FailureRate(side=self.role, changed=changed, failed=failed, tries=len(self.outcomes))


class Contradiction(SearchEnded):
    def __init__(self, series: Series) -> None:
        super().__init__(f"The {series.role} side gave one outcome and then another", "flaky")
        self.series = series


def deciding_tests(good: Side, bad: Side) -> list[str]:
    """List the tests that fail on the bad side only."""
    before = good.outcomes
    return sorted(t for t, outcome in bad.outcomes.items() if outcome == "failed" and before.get(t) != "failed")


def ending_of(seen: Observation) -> str:
    return describe_ending(cast(Outcome, seen.outcome), seen.exit_code, seen.signal, None)


class Experimenter:
    def __init__(self, workspace: Workspace, runners: dict[Role, ExperimentRunner], most_runs: int) -> None:
        self.runners = runners
        self.sides = {role: runner.side for role, runner in runners.items()}
        self.deciding = deciding_tests(self.sides["good"], self.sides["bad"])
        self.recorded = {role: run.ending for role, side in self.sides.items() if (run := side.receipt.run)}
        self.experiments: list[Experiment] = []
        self._workspace = workspace
        self._most_runs = most_runs
        self._passed = {test for test, outcome in self.sides["good"].outcomes.items() if outcome == "passed"}
        can_narrow = 0 < len(self.deciding) <= MOST_SELECTED and self._passed.issuperset(self.deciding)
        self.start_over(narrowed=can_narrow and len(self._passed) > len(self.deciding))

    def start_over(self, *, narrowed: bool) -> None:
        """Forget all results. With `narrowed`, later runs have only the deciding tests."""
        self.only = self.deciding if narrowed else []
        self.restored: dict[Role, list[Suspect]] = {role: [] for role in OTHER}  # in each run of that side
        self.last: dict[Role, Observation] = {}
        self.failure = ""  # the bad side's own output
        self.problems: dict[tuple[Role, Suspect], str] = {}  # why changing one on that side shows nothing
        self.without_effect: dict[Role, set[Suspect]] = {role: set() for role in OTHER}  # moved there in vain
        self._series: dict[object, Series] = {}

    @property
    def changed_in_vain(self) -> set[Suspect]:
        """The suspects that were changed on either side with no effect."""
        return self.without_effect["good"] | self.without_effect["bad"]

    def series(self, role: Role, moved: Sequence[Suspect] = (), *, traced: bool = False) -> Series:
        """Return the tries so far with these suspects changed, on top of what that side needs for its outcome."""
        key = role, frozenset([*self.restored[role], *moved]), traced
        return self._series.setdefault(key, Series(role, list(moved), traced))

    def result(self, role: Role, moved: Sequence[Suspect] = (), *, tries_if_flipped: int = 1) -> Role | None:
        """Return the side whose outcome one side has with these suspects changed, or None for neither's.

        Further tries are cheap in a throwaway that is already made, so one that may be a proof gets them at once.
        """
        series = self.series(role, moved)
        if not series.was_run:
            can_tell = bool(self.only) or self.recorded["good"] == "exit 0"  # from the exit status alone
            self.run(role, moved, Schedule([False] * (tries_if_flipped if can_tell else 1), role == "good"))
        return series.like

    def repeat(self, role: Role, moved: Sequence[Suspect], repeats: int, *, traced: bool = False) -> None:
        """Go on until the first try under these conditions has been repeated so many times."""
        series = self.series(role, moved, traced=traced)
        while (lacking := 1 + repeats - len(series.outcomes)) > 0:
            if problem := self.run(role, moved, Schedule([traced] * lacking)):
                raise HostError(problem)

    def confirm(self, cases: Iterable[tuple[Role, Sequence[Suspect]]]) -> None:
        """Repeat the conditions that a conclusion rests on. Those with one outcome share the repeats."""
        for group in grouped(cases, lambda case: self.series(*case).outcomes[0]).values():
            for role, moved in group:
                self.repeat(role, moved, math.ceil(REPEATS / len(group)))

    def rates(self, varying: Series) -> list[FailureRate]:
        """Try each side some more, and return how often each failed. The series that varied is among them."""
        for role in OTHER:
            lacking = TRIES_FOR_A_RATE - len(self.series(role).outcomes)
            with contextlib.suppress(SearchEnded, HostError):
                if lacking > 0:
                    self.run(role, (), Schedule([False] * lacking))
        plain = [self.series(role) for role in OTHER]
        has_varied = any(len(set(series.outcomes)) > 1 for series in plain)
        return [series.rate for series in (plain if has_varied else [*plain, varying]) if series.outcomes]

    def run(self, role: Role, moved: Sequence[Suspect], schedule: Schedule, survey: Survey | None = None) -> str | None:
        """Make one experiment. Return why it could not be run, if that may be due to what was changed."""
        if len(self.experiments) >= self._most_runs:
            raise SearchEnded(f"The limit of {self._most_runs} runs was reached; raise --max-runs")
        change = overrides_for(role, [*self.restored[role], *moved])
        runner = self.runners[role]
        subjects = [suspect.finding.subject for suspect in moved]
        try:
            observations = runner.run(change, self.only, schedule, survey)
        except HostError as error:
            if self._workspace.connector.interrupted:
                raise SearchEnded("It was interrupted") from None
            if not moved:
                raise
            if len(moved) == 1:
                self.problems[role, moved[0]] = str(error)
            self.series(role, moved).was_run = True
            ending = f"could not be run: {error}"
            self._add(Experiment(side=role, host=runner.host.name, changed=subjects, ending=ending, tries=0))
            return str(error)

        first = self.last[role] = observations[0]
        tries = [
            (self.series(role, moved, traced=traced), seen)
            for traced, seen in zip(schedule.traced, observations, strict=False)
        ]
        for series, seen in tries:
            self._take(series, seen)
        not_held = self._note_effects(role, moved, first)
        varying = next((series for series, _ in tries if len(set(series.outcomes)) > 1), None)
        self._add(
            Experiment(
                side=role,
                host=runner.host.name,
                changed=subjects,
                ending=ending_of(first),
                like=self._like(role, first),
                traced=any(series.is_traced for series, _ in tries),
                tries=len(tries),
                varied=len({self._side_resembled(seen) for series, seen in tries if not series.is_traced}) > 1,
                not_held=not_held,
            )
        )
        if varying:
            raise Contradiction(varying)
        return None

    def _add(self, experiment: Experiment) -> None:
        self.experiments.append(experiment)
        what = f"with {abbreviate(experiment.changed, 3)} changed" if experiment.changed else "as recorded"
        tests = f" ({count(len(self.only), 'test')})" if self.only else ""
        title = f"run {len(self.experiments)}: the {experiment.side} side{tests}"
        self._workspace.observer.notice(f"{title}, {what}: {experiment.ending}")

    def _take(self, series: Series, seen: Observation) -> None:
        series.outcomes.append(self._side_resembled(seen))
        if not series.seen:
            series.seen, series.like, series.was_run = seen, self._like(series.role, seen), True
        if series.like == series.role == "bad" and not self.failure:
            self.failure = seen.output

    def _note_effects(self, role: Role, moved: Sequence[Suspect], seen: Observation) -> dict[str, str]:
        """Note which suspects were changed in vain, and return those that may not have been changed at all.

        A result that flips shows that the change reached the command, whatever the doubt.
        """
        like = self._like(role, seen)
        if like == OTHER[role]:
            return {}
        not_held = {}
        for suspect in moved:
            move = suspect.moves[role]
            if reason := move.why_not_held(seen.not_held) or (like and move.doubt):
                not_held[suspect.finding.subject] = self.problems[role, suspect] = reason
            elif like == role:
                self.without_effect[role].add(suspect)
        return not_held

    def _like(self, role: Role, seen: Observation) -> Role | None:
        """Return the side whose outcome a try has.

        To break the good side, or to reproduce the bad one, it must also fail in the same way.
        """
        like = self._side_resembled(seen)
        if like != "bad" or (role == "bad" and self.failure):
            return like
        failure = self.failure or self.sides["bad"].log[-OUTPUT_KEPT:]
        return like if not failure or fails_alike(seen.output, failure) else None

    def _side_resembled(self, seen: Observation) -> Role | None:
        """Return the side whose ending and failed tests a try has, if it has either's."""
        ending = ending_of(seen)
        if not self.deciding:
            return next((role for role in OTHER if self.recorded[role] == ending), None)
        if any(seen.tests.get(test) == "failed" for test in self.deciding):
            return "bad"
        have_passed = all(seen.tests.get(test) == "passed" for test in self._passed.intersection(self.deciding))
        return "good" if have_passed and ending in ("exit 0", self.recorded["good"]) else None
