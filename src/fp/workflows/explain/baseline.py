"""Reproduces each side's outcome in a throwaway checkout, and traces it, before anything is changed."""

import contextlib
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from msgspec import ValidationError, convert

from fp.checks import outside_git, servers
from fp.checks.model import Finding, Side
from fp.documents.explain import Role
from fp.judge.suspects import Clues, by_key
from fp.protocol.entries import FILE, LIBRARY, VARIABLE, Touched
from fp.protocol.experiment import EXTRA, IN_WORKDIR, Conditions, Observation, Schedule, Survey
from fp.receipts.model import Server
from fp.util.text import abbreviate
from fp.workflows.explain import workdir
from fp.workflows.explain.bisect import minimal_subset
from fp.workflows.explain.experimenter import REPEATS, Experimenter, SearchEnded, ending_of
from fp.workflows.explain.model import OTHER, Overrides, Suspect


class NeedsAllTests(SearchEnded):
    """The deciding tests do not behave by themselves as they do among the others."""

    def __init__(self, alone: Mapping[Role, Role | None]) -> None:
        super().__init__("")
        self.alone = alone  # by side, the side whose outcome they have by themselves


@dataclass
class Baseline:
    traces: dict[Role, Observation] = field(default_factory=dict)
    surveys: dict[Role, Observation] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def touches(self) -> dict[str, Touched]:
        return by_key(touch for trace in self.traces.values() for touch in trace.touched)

    def met(self, sides: Mapping[Role, Side]) -> Iterator[Finding]:
        """Yield the servers that either side met in its experiments, and the writes that the bad side was refused."""
        found: dict[Role, dict[str, Server]] = {role: {} for role in OTHER}
        for role in OTHER:
            for seen in filter(None, (self.surveys.get(role), self.traces.get(role))):
                with contextlib.suppress(ValidationError):
                    found[role] |= {server.address: server for server in convert(seen.servers, list[Server])}
        of_good, of_bad = (list(found[role].values()) for role in ("good", "bad"))
        return servers.suspects(sides["good"], sides["bad"], of_good, of_bad, self.surveys["bad"].refused_writes)

    def states(self, role: Role) -> dict[str, Touched]:
        """Return the state of each traced item. Libraries come from the trace, because a survey cannot locate them."""
        loaded = [touch for touch in self.traces[role].touched if touch.kind == LIBRARY] if role in self.traces else []
        return {touch.key: touch for touch in (*self.surveys[role].surveyed, *loaded)}


def reproduce(experimenter: Experimenter, *, in_place: bool) -> dict[Role, Role | None]:
    """Give each side what it needs for its own outcome, and return the outcomes that they had without that."""
    for role in OTHER:
        experimenter.run(role, (), Schedule([False, True], compares_workdir=True))
    plain = {role: experimenter.series(role).like for role in OTHER}
    seen = dict(experimenter.last)
    unlike = [role for role in OTHER if plain[role] != role]
    if unlike and experimenter.only:
        raise NeedsAllTests({role: experimenter.series(role).outcomes[0] for role in unlike})
    for role in unlike:
        experimenter.repeat(role, (), REPEATS)  # it may only be flaky
        experimenter.restored[role] = _needed_from_workdir(experimenter, role, seen, in_place=in_place)
    return plain


def _needed_from_workdir(
    experimenter: Experimenter, role: Role, seen: Mapping[Role, Observation], *, in_place: bool
) -> list[Suspect]:
    """Return the least of its workdir that a side needs for its own outcome. Raise if nothing brings it back."""
    side = experimenter.sides[role]

    def suffices(some: list[Suspect]) -> bool:
        return experimenter.result(role, some) == role

    own_servers = list(filter(None, [workdir.services_suspect(role, side, experimenter.runners[role].host)]))
    if own_servers and suffices(own_servers):
        return own_servers
    recorded, ending = experimenter.recorded[role], ending_of(seen[role])
    reason = f"The {role} side was recorded with {recorded}, but gives {ending} in a throwaway"
    if recorded == ending:
        reason += ", and does not fail in the same way"
    if lost := [name for name in seen[role].lost_variables if name not in ("_", "OLDPWD", "PWD", "SHLVL")]:
        reason += f". It had {abbreviate(lost)} then, which its login lacks now and `--env` can set"
    if side.receipt.is_fresh_replay:
        raise SearchEnded(f"{reason}. It ran in one then too, so its host has changed, or the result varies rarely")

    clues = Clues.of(experimenter.sides["bad"].log, ())
    lacking = list(workdir.workdir_suspects(role, experimenter.sides, seen))
    likely = [suspect for suspect in lacking if workdir.is_seldom_harmless(suspect)]
    likely.sort(key=lambda suspect: not clues.is_named(suspect.finding))
    lacking = list(dict.fromkeys([*likely, *lacking]))
    for pool in (likely[:1], likely, lacking, [*own_servers, *lacking]):
        if pool and suffices(pool):
            return _down_to_files(experimenter, role, minimal_subset(pool, suffices))
    if suffices(beside := [workdir.location_suspect(side)]):
        return beside
    reason += ". The result did not come back in a copy of the workdir, under a similar path or next to the workdir"
    if not in_place:
        raise SearchEnded(
            f"{reason}. --in-place runs it once in the workdir itself, to see whether its host has changed"
        )
    itself = Overrides(Conditions(place=IN_WORKDIR, without_services=bool(own_servers)))
    if suffices([Suspect(outside_git.PATH("the workdir itself", ""), {role: itself})]):
        raise SearchEnded(
            f"{reason}. The workdir itself still does, so the cause is its very path, or its environment's"
        )
    raise SearchEnded(f"{reason}. Nor does the workdir itself, so its host has changed, or the result varies rarely")


def _down_to_files(experimenter: Experimenter, role: Role, needed: list[Suspect]) -> list[Suspect]:
    """Replace each folder that is needed by those of its entries that are, for as long as these do as well."""
    pending = list(needed)
    while pending:
        folder = pending.pop()
        seen = experimenter.series(role, needed).seen
        entries = seen.entries.get(folder.finding.subject, {}) if seen else {}
        inner = [workdir.departure_suspect(role, experimenter.sides[role], *entry) for entry in entries.items()]
        if folder.finding.observed == EXTRA and folder.is_on_both:
            inner = [replace(suspect, is_on_both=True) for suspect in inner]
        rest = [suspect for suspect in needed if suspect is not folder]

        def suffices(some: list[Suspect], rest: list[Suspect] = rest) -> bool:
            return experimenter.result(role, [*rest, *some]) == role

        if folder.finding.check is outside_git.WORKDIR_STATE and inner and suffices(inner):
            found = minimal_subset(inner, suffices)
            needed = [*rest, *found]
            pending += found
    return needed


def share_what_both_have(experimenter: Experimenter) -> None:
    """Give a side its own like of what the other needs, since no experiment could mend or break it without that."""
    for role, needed in list(experimenter.restored.items()):
        other = OTHER[role]
        shared = [suspect for suspect in needed if other in suspect.moves]
        if shared and not experimenter.restored[other] and experimenter.result(other, shared) == other:
            experimenter.restored[other] = shared


def observe(experimenter: Experimenter) -> Baseline:
    """Trace each side, and have each look at what either touched. The runs that look are repeats too."""
    baseline = Baseline()
    for role in OTHER:
        experimenter.repeat(role, (), 0, traced=True)
        traced = experimenter.series(role, traced=True)
        if traced.like != role or not traced.seen:
            experimenter.repeat(role, (), REPEATS // 2, traced=True)  # it may only be flaky
            baseline.notes.append(f"Tracing changes the outcome on the {role} side, so its trace was not used.")
            continue
        trace = baseline.traces[role] = traced.seen
        if trace.without_strace:
            hooks = " and ".join(trace.tracers).title()
            seen = f"only what {hooks} itself touched was seen" if hooks else "nothing was traced"
            baseline.notes.append(f"On the {role} side {trace.without_strace}, so {seen}.")
    asked = [Touched(touch.kind, touch.name, touch.in_test) for touch in baseline.touches.values()]
    asked = [touch for touch in asked if touch.kind not in (LIBRARY, VARIABLE)]
    asked = [touch for touch in asked if not (touch.kind == FILE and touch.name.startswith("../"))]  # a throwaway's own
    survey = Survey(asked, secrets.token_hex(), lists_home=bool(baseline.notes))
    for role in OTHER:
        experimenter.run(role, (), Schedule([False] * (REPEATS // 2)), survey)
        baseline.surveys[role] = experimenter.last[role]
    return baseline
