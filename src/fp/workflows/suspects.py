"""For `fp explain`: the differences between two runs, and how to give one side the other's state."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from fp.checks import clock, environment, judge, system, tree
from fp.checks.findings import Finding, Side
from fp.collector.probes.environment import BEHAVIOUR
from fp.collector.probes.system import LIMITS
from fp.collector.redact import MASK
from fp.receipts.facts import Clock

Role = Literal["good", "bad"]
File = tuple[str, bytes]  # a git mode, and the content
_LOCALE_VARIABLES = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_COLLATE", "LC_NUMERIC", "LC_TIME")


@dataclass(frozen=True)
class State:
    """What an experiment sets. A value of None unsets a variable, or removes a file."""

    variables: Mapping[str, str | None] = field(default_factory=dict)
    limits: Mapping[str, int | None] = field(default_factory=dict)
    files: Mapping[str, File | None] = field(default_factory=dict)
    install: tuple[str, ...] = ()
    umask: str | None = None

    def __or__(self, other: "State") -> "State":
        return State(
            {**self.variables, **other.variables},
            {**self.limits, **other.limits},
            {**self.files, **other.files},
            self.install + other.install,
            other.umask or self.umask,
        )


@dataclass(frozen=True, eq=False)
class Suspect:
    finding: Finding
    states: Mapping[Role, State]  # each side's own, where that can be made elsewhere


def recorded_state(side: Side) -> State:
    """The host's login may have changed since, so each experiment starts from what the receipt says."""
    facts = side.facts
    names = BEHAVIOUR.union(facts.environment.watched if facts.environment else (), _LOCALE_VARIABLES, ["TZ", "CI"])
    state = State(
        {name: value for name in names if (own := _variables(side, [name])) for value in own.variables.values()}
    )
    limits = {name: value for name, value in facts.system.limits.items() if name in LIMITS} if facts.system else {}
    return replace(state, limits=limits, umask=facts.system.umask if facts.system else None)


def _variables(side: Side, names: list[str]) -> State | None:
    """None unless each is unset, or on record in full."""
    recorded = side.facts.environment
    if not recorded or any(n in recorded.names and MASK in recorded.values.get(n, MASK) for n in names):
        return None
    return State({name: side.neutral(recorded.values[name]) if name in recorded.names else None for name in names})


def _zone(side: Side, its_clock: Clock) -> State:
    """As a value of TZ that means the same on another machine."""
    if its_clock.january_offset == its_clock.july_offset:
        name = its_clock.zone if re.fullmatch(r"[A-Za-z]{3,}", its_clock.zone) else f"<{its_clock.zone}>"
        hours, minutes = divmod(abs(its_clock.offset) // 60, 60)
        return State({"TZ": f"{name}{'-' if its_clock.offset > 0 else ''}{hours}:{minutes:02}"})
    given = side.facts.environment.values.get("TZ") if side.facts.environment else None
    return State({"TZ": given or (its_clock.localtime or "").rpartition("zoneinfo/")[2]})


def _state_for(finding: Finding, side: Side, files: Mapping[str, File], allow_installs: bool) -> State | None:
    facts, check, subject = side.facts, finding.check, finding.subject
    if check in (environment.BEHAVIOUR_CHANGED, environment.WATCHED) or (
        check is environment.ONE_SIDED and subject == "CI"
    ):
        return _variables(side, [subject])
    if check is clock.TIME_ZONE and facts.clock:
        return _zone(side, facts.clock)
    if check is clock.LOCALE:
        return _variables(side, list(_LOCALE_VARIABLES))
    if check is system.UMASK and facts.system:
        return State(umask=facts.system.umask)
    if check is system.LIMITS and facts.system and subject in LIMITS:
        return State(limits={subject: facts.system.limits[subject]})
    if is_about_a_file(finding):
        has_it = subject in paths_of(side)
        return State(files={subject: files.get(subject)}) if subject in files or not has_it else None
    if allow_installs and (finding.cause or "").startswith("package ") and facts.packages:
        installed = facts.packages.distributions.get(subject)
        pin = f"{subject}=={installed.version}" if installed and not installed.url else ""
        return State(install=(pin,)) if re.fullmatch(r"[a-z0-9][a-z0-9-]*==[\w.+!]+", pin) else None
    return None


def is_about_a_file(finding: Finding) -> bool:
    is_file = (finding.cause or "").startswith("path ") or finding.check is tree.PERSONAL
    return is_file and finding.check is not tree.SUBMODULE and not finding.subject.startswith("../")


def paths_of(side: Side) -> set[str]:
    def compute() -> set[str]:
        its = side.facts.tree
        return (
            {*(side.objects.listing(its.files) or ()), *(tree.ignored_paths(side) or ()), *its.test_config}
            if its
            else set()
        )

    return side.objects.remembered(("paths", side.stored.id), compute)


def differences(good: Side, bad: Side, policy: judge.Policy) -> list[Finding]:
    """Likely causes first. Ignored files that both sides have are among them, since only their names are known."""
    found = [f for f in judge.differences(bad, good, policy) if not f.check.name.startswith(("run.", "replay."))]
    found = [f for f in found if f.severity != "info" or f.check in (tree.PERSONAL, tree.NOT_READ)]
    ours, theirs, named = (tree.ignored_paths(good) or {}, tree.ignored_paths(bad) or {}, {f.subject for f in found})
    unread = sorted(path for path in ours.keys() & theirs.keys() - named if " " not in ours[path])
    return found + [
        tree.IGNORED(path, f"The ignored {path} may differ from {good.name}'s", cause=f"path {path}") for path in unread
    ]


def suspects(
    findings: list[Finding], sides: Mapping[Role, Side], files: Mapping[Role, Mapping[str, File]], allow_installs: bool
) -> Iterator[Suspect]:
    for finding in findings:
        versions = [files[role].get(finding.subject) for role in sides] if is_about_a_file(finding) else [None]
        if None not in versions and versions[0] == versions[1]:
            continue
        if None not in versions:
            finding = replace(finding, summary=finding.summary.replace("may differ", "differs"))
        states = {role: _state_for(finding, side, files[role], allow_installs) for role, side in sides.items()}
        yield Suspect(finding, {role: state for role, state in states.items() if state})
