"""Where each `node_modules` departs from the lock beside it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fp.checks.model import Side
from fp.ecosystems import lockfiles
from fp.ecosystems.locks import Lock, LockedPackage, LockError, asked_for
from fp.ecosystems.node.formats.common import OPTIONAL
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
        "node lock matches",
        side.folder,
        versions,
        *map(tuple, (lockfiles.paths(side).items(), node.links.items(), node.folders)),
    )
    return side.objects.remembered(key, lambda: _matches(side, node))


def _matches(side: Side, node: Node) -> tuple[list[NodeLockMatch], dict[str, str]]:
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
            owned = {place: package for place, package in node.packages.items() if _owner(place, folders) == folder}
            by_folder[folder].append(_match(path, lock, owned, node.links))
    # Of several locks in one folder, the packages were installed from one.
    closest = [min(matches, key=lambda one: len(one.other) + len(one.missing)) for matches in by_folder.values()]
    return closest, unreadable


def _owner(place: str, folders_with_locks: set[str]) -> str:
    """Return the folder whose lock governs a package: a workspace's is its root's, unless it has its own."""
    upward = lockfiles.folders_upward(place.partition("node_modules/")[0])
    return next((folder for folder in upward if folder in folders_with_locks), "")


def _versions_by_name(packages: Iterable[NodePackage | LockedPackage]) -> dict[str, set[str]]:
    versions = defaultdict(set)
    for package in packages:
        versions[package.name].add(plain(package.version or ""))
    return dict(versions)


def _match(path: str, lock: Lock, packages: dict[str, NodePackage], links: dict[str, str]) -> NodeLockMatch:
    folder = lockfiles.folder_of(path)
    installed = _versions_by_name(packages.values())
    pinned = _versions_by_name(lock.packages)

    def installed_as(locked: LockedPackage) -> set[str]:
        if locked.place:
            found = packages.get(folder + locked.place) or packages.get(links.get(folder + locked.place, ""))
            return {plain(found.version)} if found else set()
        # Another version is only this one's stand-in if the lock has no use for it.
        return installed.get(locked.name, set()) - (pinned[locked.name] - {plain(locked.version or "")})

    match = NodeLockMatch(path, lock)
    groups = lock.select({})
    asked = asked_for({group: {p.name for p in members} for group, members in groups.items()}, set(installed))
    for group, members in groups.items():
        for locked in members:
            versions = installed_as(locked)
            is_linked = locked.place and folder + locked.place in links
            if not versions and group in asked and group != OPTIONAL and not is_linked:
                match.missing.setdefault(locked.name, locked)
            elif versions and locked.version and plain(locked.version) not in versions:
                match.other.setdefault(locked.name, (locked, ", ".join(sorted(versions))))

    placed = {folder + locked.place for locked in lock.packages if locked.place}
    reachable = set(links.values())
    for place, package in packages.items():
        is_locked = place in placed or pinned.get(package.name, set()) & {plain(package.version), ""}
        # Packages bundle others, and pnpm keeps old versions in its store for a while.
        is_top = place.count("node_modules/") == 1 or place in reachable
        if not is_locked and is_top and package.name not in match.other:
            match.outside[package.name] = package.version
    return match
