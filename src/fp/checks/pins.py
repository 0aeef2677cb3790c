"""Which lock governs a side's Python environment, and where the environment departs from it."""

import posixpath
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion

from fp.checks import lockfiles
from fp.checks.findings import Side
from fp.collector.distributions import REPACKAGERS
from fp.locks import reading
from fp.locks.flat import UNSURE
from fp.locks.manifests import Manifest
from fp.locks.model import MAIN, Lock, Locked, LockError, Markers, same_version
from fp.receipts.facts import Distribution

SEEDS = frozenset({"pip", "setuptools", "wheel", "pkg-resources", "distribute"})
_TOOL_LOCK = re.compile(r"(uv|poetry|pdm|Pipfile)\.lock|pylock(\.[^.]+)?\.toml")
_MAIN_REQUIREMENTS = ("requirements.txt", "requirements.lock")


@dataclass(frozen=True)
class Expectation:
    """One lock, or one folder's requirements files, worked out for one interpreter."""

    path: str
    lock: Lock
    groups: dict[str, list[Locked]]
    sources: Mapping[Locked, str] = field(default_factory=dict)  # the file of each, where there are several
    constraints: tuple[Locked, ...] = ()
    is_requirements: bool = False

    def source(self, locked: Locked) -> str:
        return self.sources.get(locked, self.path)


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
        tuple((name, d.version, d.commit, d.editable, d.files, d.installer) for name, d in installed.items()),
    )
    return side.objects.remembered(
        key, lambda: _best_fit(side, markers, installed, python.prefix != python.base_prefix)
    )


def _best_fit(side: Side, markers: Markers, installed: dict[str, Distribution], is_venv: bool) -> Fit:
    unreadable: dict[str, str] = {}
    for folder in lockfiles.folders_upward(side.folder):
        here = [path for path in lockfiles.paths(side) if lockfiles.folder_of(path) == folder]
        tool_locks = [path for path in here if _TOOL_LOCK.fullmatch(lockfiles.name_of(path))]
        found = [expected for path in tool_locks if (expected := _expectation(side, path, markers, unreadable))]
        requirements = _requirements(side, folder, markers, {} if tool_locks else unreadable)
        if not tool_locks and requirements:
            found = [requirements]
        if found or tool_locks or unreadable:
            break
    manifest = lockfiles.manifest(side, folder + "pyproject.toml")
    own = {manifest.name} if isinstance(manifest, Manifest) else set()
    # Of several locks in one folder, the environment was built from one.
    fits = [_fit(expectation, installed, own, is_venv) for expectation in found]
    best = min(fits, key=lambda fit: (not fit.is_installed, len(fit.other) + len(fit.missing)), default=Fit())
    best.unreadable = unreadable
    if tool_locks and requirements and best.is_installed:
        for locked in requirements.groups[MAIN]:
            if locked.name in best.satisfied and not is_satisfied(locked, installed[locked.name]):
                best.overruled[locked.name] = locked, requirements.source(locked)
    return best


def _expectation(side: Side, path: str, markers: Markers, unreadable: dict[str, str]) -> Expectation | None:
    lock = lockfiles.lock(side, path)
    if lock is None:
        return None

    def select() -> Expectation | LockError:
        try:
            with reading.explained():
                return lock if isinstance(lock, LockError) else Expectation(path, lock, lock.select(markers))
        except LockError as error:
            return error.with_traceback(None)

    result = side.objects.remembered((path, lockfiles.paths(side)[path], *markers.items()), select)
    if isinstance(result, LockError):
        unreadable[path] = str(result)
        return None
    return result


def _requirements(side: Side, folder: str, markers: Markers, unreadable: dict[str, str]) -> Expectation | None:
    """requirements.txt is what is always needed. Each other file is a group, which may not be asked for."""
    candidates = [
        path
        for path in lockfiles.paths(side)
        if lockfiles.folder_of(path) in (folder, folder + "requirements/")
        and reading.is_requirements(lockfiles.name_of(path))
        and not path.endswith(".in")
        and "constraints" not in lockfiles.name_of(path)
    ]
    groups: dict[str, list[Locked]] = {MAIN: []}
    sources: dict[Locked, str] = {}
    constraints: list[Locked] = []
    parts: dict[str, Lock] = {}
    for top in sorted(candidates, key=lambda path: path.removeprefix(folder) not in _MAIN_REQUIREMENTS):
        is_main = top.removeprefix(folder) in _MAIN_REQUIREMENTS and not parts
        pending, group = [(top, False)], groups.setdefault(MAIN if is_main else top, [])
        for path, only_constrains in pending:
            part = _expectation(side, path, markers, unreadable) if path in lockfiles.paths(side) else None
            if not part:
                continue
            (constraints if only_constrains else group).extend(
                part.groups[MAIN] if is_main or not only_constrains else ()
            )
            sources |= {locked: path for locked in part.groups[MAIN] if locked not in sources}
            if not only_constrains and (is_main or not groups[MAIN]):
                parts[path] = part.lock
            for names, constrains in ((part.lock.includes, only_constrains), (part.lock.constraints, True)):
                included = (posixpath.normpath(lockfiles.folder_of(path) + name) for name in names)
                pending += [(name, constrains) for name in included if (name, constrains) not in pending]
    if not sources or not parts:
        return None
    path, unhashed = (next(iter(parts)), tuple(dict.fromkeys(n for part in parts.values() for n in part.unhashed)))
    lock = replace(parts[path], packages=tuple(sources), unhashed=unhashed, is_complete=not unhashed)
    return Expectation(path, lock, groups, sources, tuple(constraints), is_requirements=True)


def allows(specifier: str, version: str) -> bool:
    try:
        return SpecifierSet(specifier).contains(version, prereleases=True)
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


def _fit(expected: Expectation, installed: dict[str, Distribution], own: set[str | None], is_venv: bool) -> Fit:
    names = {group: {p.name for p in packages if not p.is_local} for group, packages in expected.groups.items()}
    locked_names = set().union(*names.values()) - SEEDS
    deliberate = {name for name, d in installed.items() if d.installer not in REPACKAGERS[1:]}
    if locked_names and not is_venv and not locked_names & deliberate:
        return Fit(expected, is_installed=False)
    fit, asked = Fit(expected), asked_for(names, installed)
    choices: dict[str, list[Locked]] = {}
    for group in dict.fromkeys([*asked, *(() if expected.is_requirements else expected.groups)]):
        for locked in expected.groups[group]:
            choices.setdefault(locked.name, []).append(locked)
            if group in asked and locked.name not in installed and not locked.is_local:
                fit.missing.setdefault(locked.name, locked)
    for name, distribution in installed.items():
        # A requirements file adds to the others, so a range in one does not excuse a pin in another.
        candidates = [c for c in choices.get(name, []) if c.version] or choices.get(name, [])
        match = next((locked for locked in candidates if is_satisfied(locked, distribution)), None)
        broken = [c for c in expected.constraints if c.name == name and not is_satisfied(c, distribution)]
        is_project = name in own or (distribution.editable and not distribution.files)
        if broken or (candidates and not match):
            fit.other[name] = (broken or candidates)[0]
        elif match:
            fit.satisfied[name] = match
        elif expected.lock.is_complete and name in deliberate and not is_project and name not in SEEDS | locked_names:
            fit.outside.append(name)
    return fit
