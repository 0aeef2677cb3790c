"""Which lock governs a side's Python environment, and where the environment departs from it."""

import re
from dataclasses import dataclass, field

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from fp.checks.model import Side
from fp.ecosystems import lockfiles
from fp.ecosystems.conda.installed import is_all_from_its_lock
from fp.ecosystems.locks import MAIN, LockedPackage, asked_for, same_version
from fp.ecosystems.python.formats.markers import Markers
from fp.ecosystems.python.requirements_set import LockResolver, ResolvedLock
from fp.receipts.facts.python import Distribution
from fp.shared.ecosystems import SYSTEM_INSTALLERS

SEEDS = frozenset({"pip", "setuptools", "wheel", "pkg-resources", "distribute"})


@dataclass
class LockMatch:
    expectation: ResolvedLock | None = None
    unreadable: dict[str, str] = field(default_factory=dict)
    is_installed: bool = True
    satisfied: dict[str, LockedPackage] = field(default_factory=dict)
    other: dict[str, LockedPackage] = field(default_factory=dict)
    missing: dict[str, LockedPackage] = field(default_factory=dict)
    outside: list[str] = field(default_factory=list)
    # The pins of a requirements.txt beside the lock that the environment does not follow, each with its file.
    overruled: dict[str, tuple[LockedPackage, str]] = field(default_factory=dict)

    def pins(self, name: str) -> bool:
        """Whether the package is installed at exactly the version that the lock gives it here."""
        return name in self.satisfied and self.satisfied[name].version is not None

    def follows_same_pin(self, other: "LockMatch", name: str) -> bool:
        """Whether one file gives each side the version that it has."""
        if not (self.expectation and other.expectation and self.pins(name) and other.pins(name)):
            return False
        return self.expectation.source(self.satisfied[name]) == other.expectation.source(other.satisfied[name])


def python_lock_match(side: Side) -> LockMatch:
    python, packages = side.facts.python, side.facts.packages
    if not python or not python.markers or not packages or is_all_from_its_lock(side):
        return LockMatch()
    installed = packages.distributions
    markers = python.markers
    key = (
        "python lock match",
        side.folder,
        python.prefix == python.base_prefix,
        *(tuple(mapping.items()) for mapping in (lockfiles.paths(side), markers)),
        tuple((name, d.version, d.commit, d.editable, d.is_project, d.installer) for name, d in installed.items()),
    )
    return side.objects.remembered(
        key, lambda: _best_match(side, markers, installed, python.prefix != python.base_prefix)
    )


def _best_match(side: Side, markers: Markers, installed: dict[str, Distribution], is_venv: bool) -> LockMatch:
    reader = LockResolver(side, markers)
    for folder in lockfiles.folders_upward(side.folder):
        tool_locks = reader.tool_locks(folder)
        has_tool_lock = bool(tool_locks or reader.unreadable)
        requirements = reader.requirements(folder, is_needed=not has_tool_lock)
        if has_tool_lock or requirements or reader.unreadable:
            break
    # Of several locks in one folder, the environment was built from one.
    matches = [_match(one, installed, is_venv) for one in (tool_locks if has_tool_lock else [requirements]) if one]
    best = min(
        matches, key=lambda match: (not match.is_installed, len(match.other) + len(match.missing)), default=LockMatch()
    )
    best.unreadable = reader.unreadable
    if tool_locks and requirements:
        for locked in requirements.groups[MAIN]:
            if locked.name in best.satisfied and not is_satisfied(locked, installed[locked.name]):
                best.overruled[locked.name] = locked, requirements.source(locked)
    return best


def allows(specifier: str, version: str) -> bool:
    try:
        return any(SpecifierSet(part).contains(version, prereleases=True) for part in specifier.split("||"))
    except (InvalidSpecifier, InvalidVersion):
        return True


def is_satisfied(locked: LockedPackage, installed: Distribution) -> bool:
    if locked.is_local:
        return True
    if locked.commit and re.fullmatch(r"[0-9a-f]{40,}", locked.commit):
        return locked.commit == installed.commit
    if installed.editable and locked.version:
        return False
    if locked.specifier:
        return allows(locked.specifier, installed.version)
    return locked.version is None or same_version(locked.version, installed.version)


def _replaced(expected: ResolvedLock, installed: dict[str, Distribution]) -> set[str]:
    """In uv.lock an extra can take the place of what is needed by default, as a CPU build does of a GPU one."""
    if not expected.lock.projects:
        return set()

    def faults(group: str) -> int:
        return sum(p.name not in installed or not is_satisfied(p, installed[p.name]) for p in expected.groups[group])

    own_groups = [group for group in expected.groups if group.partition(":")[0] not in expected.lock.projects]
    closest = expected.groups[min(own_groups, key=faults)]
    return {p.name for p in expected.groups[MAIN]} - {p.name for p in closest}


def _needed_by_group(expected: ResolvedLock, installed: dict[str, Distribution]) -> dict[str, set[str]]:
    replaced = _replaced(expected, installed)
    needed = {
        group: {locked.name for locked in packages if not locked.is_local} - replaced
        for group, packages in expected.groups.items()
    }
    root, *members = expected.lock.projects or [""]
    if root not in installed and any(member in installed for member in members):
        needed[MAIN] = set()  # a workspace's member was installed without its root
    return needed


def _allowed_versions(expected: ResolvedLock, asked: list[str]) -> dict[str, list[LockedPackage]]:
    """Return each package's entries in the lock, with those of the groups that were asked for first."""
    entries: dict[str, list[LockedPackage]] = {}
    for group in dict.fromkeys([*asked, *(() if expected.is_requirements else expected.groups)]):
        for locked in expected.groups[group]:
            entries.setdefault(locked.name, []).append(locked)
    return {name: [locked for locked in found if locked.version] or found for name, found in entries.items()}


def _match(expected: ResolvedLock, installed: dict[str, Distribution], is_venv: bool) -> LockMatch:
    locked_names = {p.name for packages in expected.groups.values() for p in packages if not p.is_local} - SEEDS
    deliberate = {name for name, d in installed.items() if d.installer not in SYSTEM_INSTALLERS}
    if locked_names and not is_venv and not locked_names & deliberate:
        return LockMatch(expected, is_installed=False)

    needed = _needed_by_group(expected, installed)
    asked = asked_for(needed, installed)
    match = LockMatch(expected.preferring(asked))
    for group in asked:
        for locked in expected.groups[group]:
            if locked.name in needed[group] and locked.name not in installed:
                match.missing.setdefault(locked.name, locked)

    allowed = _allowed_versions(expected, asked)
    # Other requirements files add to the main one, and cannot excuse what it asks for.
    binding = [*expected.constraints, *(expected.groups[MAIN] if expected.is_requirements else ())]
    broken = {c.name: c for c in binding if c.name in installed and not is_satisfied(c, installed[c.name])}
    for name, distribution in installed.items():
        candidates = allowed.get(name, [])
        satisfied = next((locked for locked in candidates if is_satisfied(locked, distribution)), None)
        if name in broken or (candidates and not satisfied):
            match.other[name] = broken.get(name) or candidates[0]
        elif satisfied:
            match.satisfied[name] = satisfied
        elif expected.lock.is_complete and name in deliberate - SEEDS - locked_names and not distribution.is_project:
            match.outside.append(name)
    return match
