"""Node's locks against their manifests, and against what is installed."""

from collections.abc import Iterator

from fp.checks.model import Cause, Finding, Side
from fp.ecosystems import lockfiles
from fp.ecosystems.lock_checks import (
    MISSING,
    NOT_INSTALLED,
    OUTSIDE,
    STALE,
    UNREADABLE,
    VERSION,
    remedy,
    unreadable,
    wanted,
)
from fp.ecosystems.locks import LockError
from fp.ecosystems.node.formats.package_json import PackageJson, allows, range_in
from fp.ecosystems.node.lock_match import NodeLockMatch, node_lock_matches


def off_node_pin(name: str, match: NodeLockMatch) -> tuple[str, str]:
    locked, version = match.other[name]
    summary = f"{name} is {version}, but {match.path} {wanted(locked)}"
    return summary, f"{remedy(match.lock, match.path)}, or commit the new pin."


def alone(side: Side) -> Iterator[Finding]:
    matches, reasons = node_lock_matches(side)
    yield from unreadable(reasons)
    for match in matches:
        yield from _against_installed(match)
        yield from _against_manifest(side, match)


def _against_installed(match: NodeLockMatch) -> Iterator[Finding]:
    path = match.path
    run = remedy(match.lock, match.path)
    if not match.is_installed:
        summary = f"There is no node_modules for {path}"
        yield NOT_INSTALLED(
            path, summary, cause=Cause("environment", f"{lockfiles.folder_of(path)}node_modules"), advice=f"{run}."
        )
    for name, (locked, version) in match.other.items():
        summary, advice = off_node_pin(name, match)
        yield VERSION(name, summary, locked.version, version, cause=Cause("node package", name), advice=advice)
    for name, locked in match.missing.items():
        summary = f"{name} is not installed, but {path} {wanted(locked)}"
        yield MISSING(name, summary, locked.version, cause=Cause("node package", name), advice=f"{run}.")
    for name, version in match.outside.items():
        yield OUTSIDE(
            name,
            f"{name} {version} is installed, but is not in {path}",
            None,
            version,
            cause=Cause("node package", name),
        )


def _against_manifest(side: Side, match: NodeLockMatch) -> Iterator[Finding]:
    path = lockfiles.folder_of(match.path) + "package.json"
    manifest = lockfiles.package_json(side, path)
    if isinstance(manifest, LockError):
        yield UNREADABLE(path, f"{path} cannot be read: {manifest}")
    if not isinstance(manifest, PackageJson):
        return
    placed = {package.place: package for package in match.lock.packages}
    for name, spec, _ in manifest.each():
        if not isinstance(spec, str) or manifest.is_overridden(name) or match.lock.declared.get(name) == spec:
            continue
        locked = placed.get(f"node_modules/{name}")
        wanted_range = range_in(spec)
        if wanted_range and not locked:
            yield STALE(name, f"{path} asks for {name} {spec}, which {match.path} does not have", spec)
        elif wanted_range and locked and locked.version and not allows(wanted_range, locked.version):
            summary = f"{path} asks for {name} {spec}, but {match.path} pins {locked.version}"
            yield STALE(name, summary, spec, locked.version)
