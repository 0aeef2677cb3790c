"""On each side alone: the lock against its manifest and against what is installed."""

import re
from collections.abc import Iterator

from fp.checks import lockfiles, node_pins, pins
from fp.checks.expectations import Expectation
from fp.checks.findings import Check, Finding, Side, some
from fp.locks import node
from fp.locks.manifests import Manifest
from fp.locks.model import MAIN, Lock, Locked, LockError
from fp.receipts.facts import Distribution

VERSION = Check(
    "lock.version",
    "stop",
    "A package is installed at another version than the lock says.",
    "Install from the lock, or commit the new pin.",
    many="{} packages are not at their locked version",
)
MISSING = Check(
    "lock.missing",
    "stop",
    "A package that the lock needs on this platform is not installed.",
    "Install from the lock.",
    many="{} locked packages are not installed",
)
STALE = Check(
    "lock.stale",
    "stop",
    "The lock no longer satisfies its manifest.",
    "Lock again, and commit both files.",
    many="The lock does not satisfy {} requirements",
)
OUTSIDE = Check(
    "lock.outside",
    "warn",
    "A package is installed that a complete lock does not have.",
    "Declare and lock it, or uninstall it.",
    many="{} installed packages are not in the lock",
)
CONFLICT = Check(
    "lock.conflict",
    "warn",
    "A `requirements.txt` asks for another version than the lock beside it, which the environment follows.",
    "Export it from the lock again, or remove it.",
    many="requirements.txt disagrees with the lock on {} packages",
)
UNHASHED = Check(
    "lock.unhashed",
    "info",
    "Requirements have no hashes.",
    "Lock with hashes, as `uv pip compile --generate-hashes` does.",
    stops_if_audited=True,
)
NOT_INSTALLED = Check(
    "lock.not_installed",
    "info",
    "Nothing of a lock is installed. If the other side has it, that is `packages.absent`.",
    "Install from the lock if the tests need it.",
    many="Nothing is installed of {} locks",
)
UNREADABLE = Check(
    "lock.unreadable",
    "unknown",
    "A lockfile or a manifest that is in use is damaged, or of a newer format.",
    "Restore the file, or write it again with its tool.",
)


def remedy(lock: Lock, path: str) -> str:
    folder = lockfiles.folder_of(path)
    return f"Run `{lock.remedy.format(path=path)}` {f'in {folder}' if folder and '{' not in lock.remedy else 'there'}"


def wanted(locked: Locked) -> str:
    if locked.commit:
        return f"pins commit {locked.commit[:7]}"
    return f"pins {locked.version}" if locked.version else f"asks for {locked.specifier or 'it'}"


def found(distribution: Distribution, locked: Locked) -> str:
    if distribution.editable:
        return f"an editable install of {distribution.editable}"
    return f"at commit {distribution.commit[:7]}" if distribution.commit and locked.commit else distribution.version


def off_pin(name: str, installed: Distribution, locked: Locked, expected: Expectation) -> tuple[str, str]:
    """The summary and advice for a Python package that is not what its lock asks for."""
    summary = f"{name} is {found(installed, locked)}, but {expected.source(locked)} {wanted(locked)}"
    return summary, f"{remedy(expected.lock, expected.installed_by(locked))}, or commit the new pin."


def off_node_pin(name: str, fit: node_pins.NodeFit) -> tuple[str, str]:
    locked, version = fit.other[name]
    summary = f"{name} is {version}, but {fit.path} {wanted(locked)}"
    return summary, f"{remedy(fit.lock, fit.path)}, or commit the new pin."


def alone(side: Side) -> Iterator[Finding]:
    fit, (node_fits, node_unreadable) = pins.fit_of(side), node_pins.fits_of(side)
    unreadable = (side.facts.locks.unreadable if side.facts.locks else {}) | fit.unreadable | node_unreadable
    for path in lockfiles.paths(side):
        is_near = lockfiles.folder_of(path) in ("", side.folder)
        if is_near and lockfiles.name_of(path) in ("Cargo.lock", "go.sum", "go.mod"):
            if isinstance(error := lockfiles.lock(side, path), LockError):
                unreadable[path] = str(error)
    for path, reason in unreadable.items():
        yield UNREADABLE(path, f"{path} cannot be read: {reason}")
    if fit.expectation:
        yield from _python(side, fit, fit.expectation)
        yield from _python_manifest(side, fit.expectation)
    for node_fit in node_fits:
        yield from _node(node_fit)
        yield from _node_manifest(side, node_fit)


def _python(side: Side, fit: pins.Fit, expected: Expectation) -> Iterator[Finding]:
    assert side.facts.packages
    installed, path = side.facts.packages.distributions, expected.path
    if expected.lock.unhashed:
        yield UNHASHED(path, f"{path} has no hash for {some(expected.lock.unhashed)}")
    if not fit.is_installed:
        advice = f"{remedy(expected.lock, path)}."
        yield NOT_INSTALLED(path, f"No environment has been built from {path}", cause="python", advice=advice)
    for name, locked in fit.other.items():
        summary, advice = off_pin(name, installed[name], locked, expected)
        yield VERSION(
            name,
            summary,
            locked.version or locked.specifier,
            installed[name].version,
            cause=f"package {name}",
            advice=advice,
        )
    for name, locked in fit.missing.items():
        summary = f"{name} is not installed, but {expected.source(locked)} {wanted(locked)}"
        advice = f"{remedy(expected.lock, expected.installed_by(locked))}."
        yield MISSING(name, summary, locked.version, cause=f"package {name}", advice=advice)
    for name in fit.outside:
        version = installed[name].version
        yield OUTSIDE(
            name, f"{name} {version} is installed, but is not in {path}", None, version, cause=f"package {name}"
        )
    for name, (locked, source) in fit.overruled.items():
        summary = f"{name} is {installed[name].version} as in {path}, but {source} {wanted(locked)}"
        yield CONFLICT(name, summary, locked.version, installed[name].version)


def _python_manifest(side: Side, expected: Expectation) -> Iterator[Finding]:
    name = lockfiles.name_of(expected.path)
    path = lockfiles.folder_of(expected.path) + ("Pipfile" if name == "Pipfile.lock" else "pyproject.toml")
    manifest = lockfiles.manifest(side, path)
    if isinstance(manifest, LockError):
        yield UNREADABLE(path, f"{path} cannot be read: {manifest}")
    if not isinstance(manifest, Manifest):
        return
    # uv and poetry lock every group; the others may have been asked for only some.
    covers_groups = name in ("uv.lock", "poetry.lock", "Pipfile.lock")
    for declared in manifest.dependencies:
        if declared.name in (manifest.name, *manifest.overridden) or not (covers_groups or declared.group == MAIN):
            continue
        locked = [package for package in expected.lock.packages if package.name == declared.name]
        versions = [package.version for package in locked if package.version and not package.is_local]
        asked = f"{path} asks for {declared.name}{declared.specifier}"
        is_expected = expected.lock.is_complete and not declared.marker and declared.name not in pins.SEEDS
        if not locked and is_expected and declared.name not in expected.lock.declared:
            yield STALE(declared.name, f"{asked}, which {expected.path} does not have", declared.specifier)
        elif versions and not declared.marker and not any(pins.allows(declared.specifier, v) for v in versions):
            yield STALE(
                declared.name, f"{asked}, but {expected.path} pins {some(versions)}", declared.specifier, versions[0]
            )


def _node(fit: node_pins.NodeFit) -> Iterator[Finding]:
    path, run = fit.path, remedy(fit.lock, fit.path)
    if not fit.is_installed:
        summary = f"There is no node_modules for {path}"
        yield NOT_INSTALLED(path, summary, cause=f"{lockfiles.folder_of(path)}node_modules", advice=f"{run}.")
    for name, (locked, version) in fit.other.items():
        summary, advice = off_node_pin(name, fit)
        yield VERSION(name, summary, locked.version, version, cause=f"node {name}", advice=advice)
    for name, locked in fit.missing.items():
        summary = f"{name} is not installed, but {path} {wanted(locked)}"
        yield MISSING(name, summary, locked.version, cause=f"node {name}", advice=f"{run}.")
    for name, version in fit.outside.items():
        yield OUTSIDE(name, f"{name} {version} is installed, but is not in {path}", None, version, cause=f"node {name}")


def _node_manifest(side: Side, fit: node_pins.NodeFit) -> Iterator[Finding]:
    path = lockfiles.folder_of(fit.path) + "package.json"
    manifest = lockfiles.package_json(side, path)
    if isinstance(manifest, LockError):
        yield UNREADABLE(path, f"{path} cannot be read: {manifest}")
    if not isinstance(manifest, dict):
        return
    overrides = str([manifest.get(key) for key in ("overrides", "resolutions", "pnpm")])
    placed = {package.place: package for package in fit.lock.packages}
    for name, spec in ((name, spec) for section in node.SECTIONS for name, spec in manifest[section].items()):
        is_overridden = re.search(rf"['/>]{re.escape(name)}['@]", overrides)
        if not isinstance(spec, str) or is_overridden or fit.lock.declared.get(name) == spec:
            continue
        locked, wanted_range = placed.get(f"node_modules/{name}"), node.range_in(spec)
        if wanted_range and not locked:
            yield STALE(name, f"{path} asks for {name} {spec}, which {fit.path} does not have", spec)
        elif wanted_range and locked and locked.version and not node.allows(wanted_range, locked.version):
            summary = f"{path} asks for {name} {spec}, but {fit.path} pins {locked.version}"
            yield STALE(name, summary, spec, locked.version)
