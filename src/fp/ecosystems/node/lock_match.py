"""Where each `node_modules` departs from the lock beside it."""

from collections import defaultdict
from dataclasses import dataclass, field

from fp.checks.model import Side
from fp.ecosystems import lockfiles
from fp.ecosystems.locks import Lock, LockedPackage, LockError, asked_for
from fp.receipts.facts.node import Node, NodePackage
from fp.shared.file_kinds import NODE_LOCKS


@dataclass
class NodeLockMatch:
    path: str
    lock: Lock
    is_installed: bool = True
    other: dict[str, tuple[LockedPackage, str]] = field(default_factory=dict)  # with the version that is installed
    missing: dict[str, LockedPackage] = field(default_factory=dict)
    outside: dict[str, str] = field(default_factory=dict)

    def pins(self, name: str) -> bool:
        is_faulty = name in self.other or name in self.missing or name in self.outside
        return self.is_installed and not is_faulty and any(p.name == name for p in self.lock.packages)


def plain(version: str) -> str:
    return version.lstrip("v=").partition("+")[0]


def node_lock_matches(side: Side) -> tuple[list[NodeLockMatch], dict[str, str]]:
    """Return a match for each folder that has a lock, and the locks in use that cannot be read."""
    node = side.facts.node
    if not node:
        return [], {}
    versions = tuple((path, package.name, package.version) for path, package in node.packages.items())
    key = (
        "node fit",
        side.folder,
        versions,
        *map(tuple, (lockfiles.paths(side).items(), node.links.items(), node.folders)),
    )
    return side.objects.remembered(key, lambda: _fits(side, node))


def _fits(side: Side, node: Node) -> tuple[list[NodeLockMatch], dict[str, str]]:
    by_folder: dict[str, list[NodeLockMatch]] = defaultdict(list)
    unreadable = {}
    locks = [path for path in lockfiles.paths(side) if lockfiles.name_of(path) in NODE_LOCKS]
    folders = {lockfiles.folder_of(path) for path in locks}
    for path in locks:
        folder = lockfiles.folder_of(path)
        is_installed = folder + "node_modules" in node.folders
        if not is_installed and folder.count("/") > 1 and folder != side.folder:
            continue  # an example or a fixture
        lock = lockfiles.lock(side, path)
        if (is_installed and not lock) or (isinstance(lock, LockError) and (is_installed or not folder)):
            unreadable[path] = str(lock or lockfiles.NOT_IN_STORE)
        elif isinstance(lock, Lock) and not is_installed:
            by_folder[folder].append(NodeLockMatch(path, lock, is_installed=not lock.packages))
        elif isinstance(lock, Lock):
            # A workspace's own node_modules belong to this lock, unless it has one of its own.
            owned = {
                place: package
                for place, package in node.packages.items()
                if next(
                    f for f in lockfiles.folders_upward(place.partition("node_modules/")[0]) if f in folders or not f
                )
                == folder
            }
            by_folder[folder].append(_fit(path, lock, owned, node.links))
    return [
        min(matches, key=lambda match: len(match.other) + len(match.missing)) for matches in by_folder.values()
    ], unreadable


def _fit(path: str, lock: Lock, packages: dict[str, NodePackage], links: dict[str, str]) -> NodeLockMatch:
    folder = lockfiles.folder_of(path)
    match = NodeLockMatch(path, lock)
    installed: dict[str, set[str]] = defaultdict(set)
    locked_versions: dict[str, set[str]] = defaultdict(set)
    for package in packages.values():
        installed[package.name].add(plain(package.version))
    for locked in lock.packages:
        locked_versions[locked.name].add(plain(locked.version or ""))
    groups = lock.select({})
    asked = asked_for({group: {p.name for p in members} for group, members in groups.items()}, set(installed))
    placed = set()
    for group, members in groups.items():
        for locked in members:
            place = folder + locked.place
            if locked.place:
                found = packages.get(place) or packages.get(links.get(place, ""))
                placed.add(place)
                versions = {plain(found.version)} if found else set()
            else:
                # Another version is only this one's stand-in if the lock has no use for it.
                versions = installed.get(locked.name, set()) - (
                    locked_versions[locked.name] - {plain(locked.version or "")}
                )
            if not versions and group in asked and group != "optional" and not (locked.place and place in links):
                match.missing.setdefault(locked.name, locked)
            elif versions and locked.version and plain(locked.version) not in versions:
                match.other.setdefault(locked.name, (locked, ", ".join(sorted(versions))))
    reachable = set(links.values())
    for place, package in packages.items():
        is_locked = place in placed or locked_versions[package.name] & {plain(package.version), ""}
        # Packages bundle others, and pnpm keeps old versions in its store for a while.
        is_top = place.count("node_modules/") == 1 or place in reachable
        if not is_locked and is_top and package.name not in match.other:
            match.outside[package.name] = package.version
    return match
