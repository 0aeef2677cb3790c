"""Which lock governs a side's Python environment, and where the environment departs from it."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from fp.checks import lockfiles
from fp.checks.expectations import Expectation, Reader
from fp.checks.findings import Side
from fp.collector.distributions import SYSTEM_INSTALLERS
from fp.locks.model import MAIN, UNSURE, Locked, Markers, same_version
from fp.receipts.facts import Distribution

SEEDS = frozenset({"pip", "setuptools", "wheel", "pkg-resources", "distribute"})


@dataclass
class Fit:
    expectation: Expectation | None = None
    unreadable: dict[str, str] = field(default_factory=dict)
    is_installed: bool = True
    satisfied: dict[str, Locked] = field(default_factory=dict)
    other: dict[str, Locked] = field(default_factory=dict)
    missing: dict[str, Locked] = field(default_factory=dict)
    outside: list[str] = field(default_factory=list)
    overruled: dict[str, tuple[Locked, str]] = field(default_factory=dict)  # pins of a requirements.txt beside it

    def pins(self, name: str) -> bool:
        """Whether the package is installed at exactly the version that the lock gives it here."""
        return name in self.satisfied and self.satisfied[name].version is not None

    def follows_same_pin(self, other: "Fit", name: str) -> bool:
        """Whether one file gives each side the version that it has."""
        if not (self.expectation and other.expectation and self.pins(name) and other.pins(name)):
            return False
        return self.expectation.source(self.satisfied[name]) == other.expectation.source(other.satisfied[name])


def fit_of(side: Side) -> Fit:
    python, packages = side.facts.python, side.facts.packages
    if not python or not python.markers or not packages:
        return Fit()
    installed = packages.distributions
    markers = python.markers
    key = (
        "python fit",
        side.folder,
        python.prefix == python.base_prefix,
        *(tuple(mapping.items()) for mapping in (lockfiles.paths(side), markers)),
        tuple((name, d.version, d.commit, d.editable, d.is_project, d.installer) for name, d in installed.items()),
    )
    return side.objects.remembered(
        key, lambda: _best_fit(side, markers, installed, python.prefix != python.base_prefix)
    )


def _best_fit(side: Side, markers: Markers, installed: dict[str, Distribution], is_venv: bool) -> Fit:
    reader = Reader(side, markers)
    for folder in lockfiles.folders_upward(side.folder):
        tool_locks = reader.tool_locks(folder)
        has_tool_lock = bool(tool_locks or reader.unreadable)
        requirements = reader.requirements(folder, is_needed=not has_tool_lock)
        if has_tool_lock or requirements or reader.unreadable:
            break
    # Of several locks in one folder, the environment was built from one.
    fits = [_fit(one, installed, is_venv) for one in (tool_locks if has_tool_lock else [requirements]) if one]
    best = min(fits, key=lambda fit: (not fit.is_installed, len(fit.other) + len(fit.missing)), default=Fit())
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


def is_satisfied(locked: Locked, installed: Distribution) -> bool:
    if locked.is_local:
        return True
    if locked.commit and re.fullmatch(r"[0-9a-f]{40,}", locked.commit):
        return locked.commit == installed.commit
    if installed.editable and locked.version:
        return False
    if locked.specifier:
        return allows(locked.specifier, installed.version)
    return locked.version is None or same_version(locked.version, installed.version)


def asked_for(groups: Mapping[str, Collection[str]], installed: Collection[str]) -> list[str]:
    """No installer records which groups it was given. One counts if most of what only it explains is there."""
    whole = [group for group, names in groups.items() if all(name in installed for name in names)]
    explained = {name for group in (MAIN, *whole) for name in groups[group]}
    found = [MAIN, *whole]
    for group, names in groups.items():
        own = set(names) - explained
        if group != UNSURE and group not in found and 2 * sum(name in installed for name in own) > len(own):
            found.append(group)
    return found


def _replaced(expected: Expectation, installed: dict[str, Distribution]) -> set[str]:
    """In uv.lock an extra can take the place of what is needed by default, as a CPU build does of a GPU one."""
    if not expected.lock.projects:
        return set()

    def faults(group: str) -> int:
        return sum(p.name not in installed or not is_satisfied(p, installed[p.name]) for p in expected.groups[group])

    own_groups = [group for group in expected.groups if group.partition(":")[0] not in expected.lock.projects]
    closest = expected.groups[min(own_groups, key=faults)]
    return {p.name for p in expected.groups[MAIN]} - {p.name for p in closest}


def _fit(expected: Expectation, installed: dict[str, Distribution], is_venv: bool) -> Fit:
    names = {group: {p.name for p in packages if not p.is_local} for group, packages in expected.groups.items()}
    locked_names = set().union(*names.values()) - SEEDS
    deliberate = {name for name, d in installed.items() if d.installer not in SYSTEM_INSTALLERS}
    if locked_names and not is_venv and not locked_names & deliberate:
        return Fit(expected, is_installed=False)
    not_needed = _replaced(expected, installed)
    names = {group: members - not_needed for group, members in names.items()}
    root, *members = expected.lock.projects or [""]
    if root not in installed and any(member in installed for member in members):
        names[MAIN] = set()  # a workspace's member was installed without its root
    asked = asked_for(names, installed)
    fit = Fit(expected.preferring(asked))
    choices: dict[str, list[Locked]] = {}
    for group in dict.fromkeys([*asked, *(() if expected.is_requirements else expected.groups)]):
        for locked in expected.groups[group]:
            choices.setdefault(locked.name, []).append(locked)
            if group in asked and locked.name in names[group] and locked.name not in installed:
                fit.missing.setdefault(locked.name, locked)
    # Other requirements files add to the main one, and cannot excuse what it asks for.
    binding = [*expected.constraints, *(expected.groups[MAIN] if expected.is_requirements else ())]
    broken = {c.name: c for c in binding if c.name in installed and not is_satisfied(c, installed[c.name])}
    for name, distribution in installed.items():
        candidates = [c for c in choices.get(name, []) if c.version] or choices.get(name, [])
        match = next((locked for locked in candidates if is_satisfied(locked, distribution)), None)
        if name in broken or (candidates and not match):
            fit.other[name] = broken.get(name) or candidates[0]
        elif match:
            fit.satisfied[name] = match
        elif expected.lock.is_complete and name in deliberate - SEEDS - locked_names and not distribution.is_project:
            fit.outside.append(name)
    return fit
