"""For `fp explain`: the differences between two runs, and how to give one side the other's state."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from fp.checks import clock, environment, system, tree
from fp.checks.ignored import GENERATED, IGNORED, NOT_READ, PERSONAL, ignored_paths
from fp.checks.model import Cause, Finding, Side
from fp.checks.wording import difference
from fp.documents.explain import Role
from fp.judge import engine
from fp.judge.verdicts import Policy
from fp.receipts.facts.common import Clock
from fp.shared.machine import LIMITS
from fp.shared.redaction.redact import MASK
from fp.shared.variables import BEHAVIOUR

_LOCALE_VARIABLES = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_COLLATE", "LC_NUMERIC", "LC_TIME")


class File(NamedTuple):
    mode: str  # as git has it
    content: bytes


@dataclass(frozen=True)
class Overrides:
    """What an experiment sets. A value of None unsets a variable, or removes a file."""

    variables: Mapping[str, str | None] = field(default_factory=dict)
    limits: Mapping[str, int | None] = field(default_factory=dict)
    files: Mapping[str, File | None] = field(default_factory=dict)
    install: tuple[str, ...] = ()
    umask: str | None = None

    def __or__(self, other: "Overrides") -> "Overrides":
        return Overrides(
            {**self.variables, **other.variables},
            {**self.limits, **other.limits},
            {**self.files, **other.files},
            self.install + other.install,
            other.umask or self.umask,
        )


@dataclass(frozen=True, eq=False)
class Suspect:
    finding: Finding
    states: Mapping[Role, Overrides]  # each side's own, where that can be made elsewhere


def recorded_state(side: Side) -> Overrides:
    """The host's login may have changed since, so each experiment starts from what the receipt says."""
    facts = side.facts
    names = BEHAVIOUR.union(facts.environment.watched if facts.environment else (), _LOCALE_VARIABLES, ["TZ", "CI"])
    state = Overrides(
        {name: value for name in names if (own := _variables(side, [name])) for value in own.variables.values()}
    )
    limits = {name: value for name, value in facts.system.limits.items() if name in LIMITS} if facts.system else {}
    return replace(state, limits=limits, umask=facts.system.umask if facts.system else None)


def _variables(side: Side, names: list[str]) -> Overrides | None:
    """Return their values, unless one is set and not on record in full."""
    recorded = side.facts.environment
    if not recorded or any(n in recorded.names and MASK in recorded.values.get(n, MASK) for n in names):
        return None
    return Overrides({name: side.neutral(recorded.values[name]) if name in recorded.names else None for name in names})


def _zone(side: Side, its_clock: Clock) -> Overrides:
    """Return a value of TZ that means the same on another machine."""
    if its_clock.january_offset == its_clock.july_offset:
        name = its_clock.zone if re.fullmatch(r"[A-Za-z]{3,}", its_clock.zone) else f"<{its_clock.zone}>"
        hours, minutes = divmod(abs(its_clock.offset) // 60, 60)
        return Overrides({"TZ": f"{name}{'-' if its_clock.offset > 0 else ''}{hours}:{minutes:02}"})
    given = side.facts.environment.values.get("TZ") if side.facts.environment else None
    return Overrides({"TZ": given or (its_clock.localtime or "").rpartition("zoneinfo/")[2]})


def _state_for(finding: Finding, side: Side, files: Mapping[str, File], allow_installs: bool) -> Overrides | None:
    facts = side.facts
    check = finding.check
    subject = finding.subject
    if check in (environment.BEHAVIOUR_CHANGED, environment.WATCHED) or (
        check is environment.ONE_SIDED and subject == "CI"
    ):
        return _variables(side, [subject])
    if check is clock.TIME_ZONE and facts.clock:
        return _zone(side, facts.clock)
    if check is clock.LOCALE:
        return _variables(side, list(_LOCALE_VARIABLES))
    if check is system.UMASK and facts.system:
        return Overrides(umask=facts.system.umask)
    if check is system.LIMITS and facts.system and subject in LIMITS:
        return Overrides(limits={subject: facts.system.limits[subject]})
    if is_about_a_file(finding):
        has_it = subject in paths_of(side)
        return Overrides(files={subject: files.get(subject)}) if subject in files or not has_it else None
    if allow_installs and finding.is_about("package") and facts.packages:
        installed = facts.packages.distributions.get(subject)
        pin = f"{subject}=={installed.version}" if installed and not installed.url else ""
        return Overrides(install=(pin,)) if re.fullmatch(r"[a-z0-9][a-z0-9-]*==[\w.+!]+", pin) else None
    return None


def is_about_a_file(finding: Finding) -> bool:
    is_file = finding.is_about("path") or finding.check is PERSONAL
    return is_file and finding.check is not tree.SUBMODULE and not finding.subject.startswith("../")


def paths_of(side: Side) -> set[str]:
    def compute() -> set[str]:
        its = side.facts.tree
        return (
            {*(side.objects.listing(its.files) or ()), *(ignored_paths(side) or ()), *its.test_config} if its else set()
        )

    return side.objects.remembered(("paths", side.stored.id), compute)


def differences(good: Side, bad: Side, policy: Policy) -> list[Finding]:
    """List the likely causes first, then the ignored files that both sides have, whose content is not known."""
    found = [f for f in engine.differences(bad, good, policy) if f.check.area not in ("run", "replay")]
    found = [f for f in found if f.severity != "info" or f.check in (PERSONAL, NOT_READ, GENERATED)]
    ours = ignored_paths(good) or {}
    theirs = ignored_paths(bad) or {}
    named = {f.subject for f in found}
    unread = sorted(path for path in ours.keys() & theirs.keys() - named if " " not in ours[path])
    return found + [
        IGNORED(path, f"The ignored {path} may differ from {good.name}'s", cause=Cause("path", path)) for path in unread
    ]


def suspects(
    findings: list[Finding], sides: Mapping[Role, Side], files: Mapping[Role, Mapping[str, File]], allow_installs: bool
) -> Iterator[Suspect]:
    for finding in findings:
        versions = [files[role].get(finding.subject) for role in sides] if is_about_a_file(finding) else [None]
        if None not in versions and versions[0] == versions[1]:
            continue
        if None not in versions and finding.check is IGNORED and not finding.change:
            summary = f"The ignored {finding.subject} {difference('changed', sides['good'], sides['bad'])}"
            finding = replace(finding, summary=summary, change="changed")
        states = {role: _state_for(finding, side, files[role], allow_installs) for role, side in sides.items()}
        yield Suspect(finding, {role: state for role, state in states.items() if state})
