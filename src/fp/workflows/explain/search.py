"""Chooses the experiments, and draws the conclusion from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fp.checks.model import Finding
from fp.documents.explain import Experiment, ExplainVerdict, Role
from fp.shared.errors import FpError, HostError
from fp.shared.words import abbreviate
from fp.workflows.explain.bisect import minimal_subset
from fp.workflows.explain.experiments import ExperimentRunner
from fp.workflows.explain.suspects import Overrides, Suspect
from fp.workspace.model import Workspace

REPEATS = 3
OTHER: Mapping[Role, Role] = {"good": "bad", "bad": "good"}


@dataclass
class Conclusion:
    verdict: ExplainVerdict = "unexplained"
    reason: str = ""
    causes: list[Finding] = field(default_factory=list)
    experiments: list[Experiment] = field(default_factory=list)
    breaks_good: bool | None = None  # None where it could not be tried
    mends_bad: bool | None = None


class GaveUp(FpError):
    def __init__(self, reason: str, verdict: ExplainVerdict = "unexplained") -> None:
        super().__init__(reason)
        self.verdict = verdict


class Search:
    def __init__(
        self, workspace: Workspace, runners: dict[Role, ExperimentRunner], result: Conclusion, most_runs: int
    ) -> None:
        self.workspace = workspace
        self.runners = runners
        self.result = result
        self.most_runs = most_runs
        self.recorded = {role: run.ending for role, runner in runners.items() if (run := runner.side.receipt.run)}
        self.seen: dict[tuple[Role, frozenset[Suspect]], str] = {}
        self.had_errors = False

    def _run(self, role: Role, moved: Sequence[Suspect]) -> str:
        """Run one side with the other side's state of `moved`."""
        if len(self.result.experiments) >= self.most_runs:
            raise GaveUp(f"The limit of {self.most_runs} runs was reached; raise --max-runs")
        change = Overrides()
        subjects = tuple(suspect.finding.subject for suspect in moved)
        for suspect in moved:
            change |= suspect.states[OTHER[role]]
        runner = self.runners[role]
        try:
            ending = runner.run(change)
        except HostError as error:
            if self.workspace.connector.interrupted:
                raise GaveUp("It was interrupted") from None
            if not moved:
                raise
            ending = f"could not be run: {error}"
            self.had_errors = True
        self.result.experiments.append(
            Experiment(side=role, host=runner.host.name, changed=list(subjects), ending=ending)
        )
        what = f"with the {OTHER[role]} side's {abbreviate(subjects, 3)}" if moved else "as recorded"
        self.workspace.observer.notice(f"run {len(self.result.experiments)}: the {role} side {what}: {ending}")
        if self.seen.setdefault((role, frozenset(moved)), ending) != ending:
            raise GaveUp(f"The {role} side {what} gave {self.seen[role, frozenset(moved)]}, and then {ending}", "flaky")
        return ending

    def _flips(self, role: Role, moved: Sequence[Suspect]) -> bool:
        return (self.seen.get((role, frozenset(moved))) or self._run(role, moved)) == self.recorded[OTHER[role]]

    def repeat_both(self) -> None:
        for _ in range(REPEATS):
            for role in self.runners:
                self._run(role, [])
        for role, recorded in self.recorded.items():
            if (now := self.seen[role, frozenset()]) != recorded:
                hint = "Its host may have changed since, or the result may vary rarely"
                raise GaveUp(f"The {role} side was recorded with {recorded}, but now gives {now} each time. {hint}")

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

    def narrow_down(self, candidates: list[Suspect]) -> None:
        result = self.result
        causes = self._narrow("good", candidates)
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
        names = abbreviate(suspect.finding.subject for suspect in causes)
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
        result.verdict = "explained"
        result.causes = [suspect.finding for suspect in causes]
        result.reason = f"The cause is {' with '.join(s.finding.subject for s in causes)}: {', and '.join(proofs)}"
