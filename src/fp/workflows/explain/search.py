"""Chooses the experiments that move suspects, and draws the conclusion from them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from fp.checks import touched
from fp.checks.model import Finding
from fp.documents.explain import ExplainVerdict, FailureRate, Role
from fp.judge.suspects import STRONG
from fp.protocol.experiment import Conditions
from fp.util.grouping import grouped
from fp.util.text import abbreviate, count
from fp.workflows.explain.bisect import minimal_subset
from fp.workflows.explain.experimenter import REPEATS, Contradiction, Experimenter
from fp.workflows.explain.model import OTHER, Overrides, Suspect, overrides_for

MOST_LEADING = 3  # suspects that get a try alone before any are tried together
MOST_SINGLES = 6
_PLAIN_STAND_IN = Suspect(
    touched.OUTER_FILE("a stand-in home that hides nothing", ""),
    dict.fromkeys(OTHER, Overrides(Conditions(stands_in_home=True))),
)


@dataclass
class Conclusion:
    verdict: ExplainVerdict = "unexplained"
    reason: str = ""
    causes: list[Finding] = field(default_factory=list)
    breaks_good: bool | None = None  # None where it could not be tried
    mends_bad: bool | None = None
    partial: list[Suspect] = field(default_factory=list)  # they play a part, and are not the whole cause
    is_exhausted: bool = False  # all that was worth trying was tried
    rates: list[FailureRate] = field(default_factory=list)


def explained(causes: Sequence[Suspect], proof: str, breaks_good: bool | None, mends_bad: bool | None) -> Conclusion:
    reason = f"The cause is {' with '.join(suspect.finding.subject for suspect in causes)}: {proof}"
    return Conclusion("explained", reason, [suspect.finding for suspect in causes], breaks_good, mends_bad)


def by_surroundings(experimenter: Experimenter, plain: dict[Role, Role | None]) -> Conclusion | None:
    """Return the conclusion, if one side has the other's outcome without something that only its workdir has."""
    for role, needed in experimenter.restored.items():
        is_own = needed and not all(suspect.is_on_both for suspect in needed)
        if is_own and plain[role] == OTHER[role] and not experimenter.restored[OTHER[role]]:
            experimenter.restored[role] = []
            experimenter.confirm([(role, ()), (role, needed)])
            proof = f"a throwaway of the {role} side {'passes' if role == 'good' else 'fails'} only with that"
            return explained(needed, proof, role == "good" or None, role == "bad" or None)
    return None


def flaky(experimenter: Experimenter, contradiction: Contradiction) -> Conclusion:
    rates = experimenter.rates(contradiction.series)
    counts = []
    for position, rate in enumerate(rates):
        how = f" with {abbreviate(rate.changed, 3)} changed" if rate.changed else ""
        how = how or (" under the tracer" if position >= len(OTHER) else "")
        counts.append(f"{rate.failed} of {rate.tries} tries on the {rate.side} side{how}")
    reason = f"Tries under the same conditions had different outcomes. It failed in {', and in '.join(counts)}"
    return Conclusion("flaky", reason, rates=rates)


class Search:
    def __init__(self, experimenter: Experimenter, candidates: list[Suspect], weight: Callable[[Finding], int]) -> None:
        """The likeliest candidates come first."""
        self._experimenter = experimenter
        self._candidates = candidates
        self._weight = weight

    def _flips(self, role: Role, moved: Sequence[Suspect], *, may_be_the_proof: bool = False) -> bool:
        """Return whether a side has the other's outcome with these suspects changed."""
        directions = min(len(suspect.moves) for suspect in moved) if moved else 1
        tries = 1 + REPEATS // directions if may_be_the_proof or len(moved) == 1 else 1
        return self._experimenter.result(role, moved, tries_if_flipped=tries) == OTHER[role]

    def _likeliest_alone(self) -> list[Suspect]:
        """Return the first of the few suspects that the runs point to most that flips a side by itself."""
        leading = [suspect for suspect in self._candidates if suspect.moves and not suspect.is_low_priority]
        for position, suspect in enumerate(leading[:MOST_LEADING]):
            if self._weight(suspect.finding) < (STRONG if position else 1):
                break
            if self._flips("good" if "good" in suspect.moves else "bad", [suspect]):
                return [suspect]
        return []

    def _stages(self) -> Iterator[list[Suspect]]:
        """Yield ever more suspects. The faint ones wait, and are left if the failure points to one that is untried."""
        usual = [suspect for suspect in self._candidates if not suspect.is_low_priority]
        yield usual
        cleared = self._experimenter.changed_in_vain
        has_a_lead = any(self._weight(suspect.finding) > STRONG for suspect in usual if suspect not in cleared)
        named = [suspect for suspect in self._candidates if suspect in usual or self._weight(suspect.finding) >= STRONG]
        yield named if has_a_lead else self._candidates

    def _pools(self, role: Role, movable: list[Suspect]) -> Iterator[list[Suspect]]:
        """Yield the sets of suspects to try together.

        One that breaks a side in another way must not hide a cause among the rest.
        """
        yield movable
        if movable and self._experimenter.result(role, movable) is None:
            yield [suspect for suspect in movable if not suspect.moves[role].may_fail]
            singles = [suspect for suspect in movable if suspect not in self._experimenter.without_effect[role]]
            yield from ([suspect] for suspect in singles[:MOST_SINGLES])

    def _narrow(self, role: Role, candidates: list[Suspect]) -> list[Suspect]:
        """Return the smallest set of suspects that flips a side's outcome, or none."""
        movable = [suspect for suspect in candidates if role in suspect.moves]
        pool = next((pool for pool in self._pools(role, movable) if pool and self._flips(role, pool)), [])
        folders = grouped(pool, lambda suspect: suspect.finding.folder or suspect)
        if len(folders) < len(pool):
            groups = minimal_subset(list(folders.values()), lambda some: self._flips(role, list(chain(*some))))
            pool = list(chain(*groups))
        return minimal_subset(pool, lambda subset: self._flips(role, subset))

    def _effect(self, role: Role, causes: list[Suspect]) -> bool | None:
        """Return whether changing these causes flips a side's outcome, or None if that could not be tried."""
        movable = [suspect for suspect in causes if role in suspect.moves]
        if not movable or (role == "bad" and len(movable) < len(causes)):
            return None
        if self._flips(role, movable, may_be_the_proof=True):
            return self._is_not_the_stand_in(role, movable)
        took_hold = all((role, suspect) not in self._experimenter.problems for suspect in movable)
        return False if took_hold and self._experimenter.result(role, movable) == role else None

    def _is_not_the_stand_in(self, role: Role, causes: list[Suspect]) -> bool:
        """Return whether a stand-in home that hides nothing leaves the outcome as it is."""
        conditions = overrides_for(role, causes).conditions
        if not conditions.stands_in_home or conditions.writable_in_home:
            return True
        return self._experimenter.result(role, [_PLAIN_STAND_IN]) == role

    def _find(self) -> list[Suspect]:
        causes = self._likeliest_alone()
        for candidates in self._stages():
            causes = causes or self._narrow("good", candidates)
            if not causes or self._effect("bad", causes) is False:
                # Either of two causes may break the good side alone, while the bad side needs both gone.
                mending = self._narrow("bad", list(dict.fromkeys([*causes, *candidates])))
                causes = mending if self._effect("good", mending) else list(dict.fromkeys([*causes, *mending]))
            if causes and False not in (self._effect("good", causes), self._effect("bad", causes)):
                break
        return causes

    def conclude(self) -> Conclusion:
        """Search both sides for the cause, and say what was shown."""
        experimenter, causes = self._experimenter, self._find()
        effects = {role: self._effect(role, causes) for role in OTHER}
        flipped = [role for role in OTHER if effects[role]]
        moved = [(role, [suspect for suspect in causes if role in suspect.moves]) for role in flipped]
        experimenter.confirm([*((role, ()) for role in flipped or OTHER), *moved])
        if not causes:
            tried = len(experimenter.changed_in_vain.intersection(self._candidates))
            reason = f"fp tried {count(tried, 'difference')}, and none changed the result"
            return Conclusion(reason=reason if tried else "No difference could be tried", is_exhausted=True)
        breaks_good, mends_bad = effects["good"], effects["bad"]
        proofs = {"breaks the good side": breaks_good, "mends the bad side": mends_bad}
        if False not in proofs.values() and any(proofs.values()):
            return explained(causes, "changing it " + ", and ".join(filter(proofs.get, proofs)), breaks_good, mends_bad)
        names = abbreviate(suspect.finding.subject for suspect in causes)
        reason = f"Changing {names} {self._partial_effect(effects)}"
        return Conclusion(reason=reason, breaks_good=breaks_good, mends_bad=mends_bad, partial=causes)

    def _partial_effect(self, effects: Mapping[Role, bool | None]) -> str:
        if any(self._experimenter.series(role, [_PLAIN_STAND_IN]).like == OTHER[role] for role in OTHER):
            return "flips the outcome, but so does the stand-in home in which fp changes it"
        if effects["good"]:
            return "breaks the good side, but does not mend the bad one, so something else plays a part too"
        if effects["bad"]:
            return "mends the bad side, but does not break the good one, so something else plays a part too"
        return "flipped a side in part, but not when they were all changed together"
