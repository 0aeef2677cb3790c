"""Lockfiles and manifests between two sides, as the packages that moved."""

from collections import defaultdict
from collections.abc import Iterator

from fp.checks import lockfiles, tree
from fp.checks.findings import Check, Finding, Side, change_of, difference, differing, some
from fp.collector.kinds import dependency_kind
from fp.locks import node, reading
from fp.locks.manifests import Manifest
from fp.locks.model import Lock

CHANGED = Check(
    "lock.changed",
    "stop",
    "A lockfile or a manifest differs. The summary names the packages that moved.",
    "Commit the change, or restore the file; then install from it on both sides.",
    many="{} lockfiles and manifests differ",
)


def compare(base: Side, side: Side) -> Iterator[Finding]:
    if not base.facts.locks or not side.facts.locks:
        return
    ours, theirs, changes = base.facts.locks.files, side.facts.locks.files, tree.changes(base, side)
    ignored = {*base.facts.locks.ignored, *side.facts.locks.ignored}
    if changes is None:
        # A script that was converted copied only some kinds of file.
        is_partial = "locks" in base.facts.unknown or "locks" in side.facts.unknown
        changed = [
            p for p in differing(ours, theirs) if p not in ignored and (not is_partial or p in ours.keys() & theirs)
        ]
    else:
        changed = [p for p, how in changes.items() if how not in ("mode", "line-endings") and dependency_kind(p)]
    changed += [path for path in sorted(ignored) if path in ours and path in theirs and ours[path] != theirs[path]]
    for path in changed:
        how = changes.get(path) if changes else None
        is_parsed = path in ours or path in theirs
        change = change_of(path in ours, path in theirs) if is_parsed else change_of(how != "added", how != "removed")
        summary = f"{path} {difference(change, base, side)}"
        if (moves := moved(base, side, path)) is not None:
            summary += f": {some(moves, 6)}" if moves else ", though no package moved"
        yield CHANGED(path, summary, ours.get(path), theirs.get(path), cause=f"path {path}", change=change)


def moved(base: Side, side: Side, path: str) -> list[str] | None:
    """The packages that differ between two sides' copies of a file, if both can be read."""
    if path not in lockfiles.paths(base) or path not in lockfiles.paths(side):
        return None
    before, after = entries(base, path), entries(side, path)
    if before is None or after is None:
        return None
    return describe_moves(before, after)


Entries = dict[str, dict[str, set[object]]]  # by name and version, what else the file says of it


def entries(side: Side, path: str) -> Entries | None:
    name, listed = lockfiles.name_of(path), defaultdict[str, dict[str, set[object]]](dict)
    if name == "package.json" and isinstance(document := lockfiles.package_json(side, path), dict):
        return {key: {str(spec): set()} for section in node.SECTIONS for key, spec in document[section].items()}
    if name in reading.MANIFESTS:
        manifest = lockfiles.manifest(side, path)
        for declared in manifest.dependencies if isinstance(manifest, Manifest) else ():
            listed[declared.name].setdefault(declared.specifier or "any version", set()).add(declared.group)
        return listed if isinstance(manifest, Manifest) else None
    lock = lockfiles.lock(side, path)
    return lock_entries(lock) if isinstance(lock, Lock) else None


def lock_entries(lock: Lock) -> Entries:
    listed: Entries = defaultdict(dict)
    for package in lock.packages:
        details = listed[package.name].setdefault(package.version or package.specifier or "any version", set())
        details |= {package.source, *(wheel.sha256 for wheel in package.wheels)}
    return listed


def describe_moves(before: Entries, after: Entries) -> list[str]:
    moves = []
    for name in differing(before, after):
        old, new = before.get(name, {}), after.get(name, {})
        gone, come = "/".join(sorted(old.keys() - new)), "/".join(sorted(new.keys() - old))
        if gone and come:
            moves.append(f"{name} {gone} to {come}")
        elif gone:
            moves.append(f"{name} {gone} removed")
        elif come:
            moves.append(f"{name} {come} added")
        else:
            moves.append(f"{name} has another source or hash")
    return moves
