"""Checks each Node lock against its manifests, and against the `node_modules` beside it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import UNSET

from fp.checks.model import Cause, Finding, Repair, Side
from fp.ecosystems import indexes, lockfiles
from fp.ecosystems.lock_checks import NOT_INSTALLED, STALE, LockReport, remedy, unreadable, wanted
from fp.ecosystems.locks import LockError
from fp.ecosystems.node import NODE_LOCKS, staleness
from fp.ecosystems.node.formats.graph import Mismatch, NodeLock, Platform
from fp.ecosystems.node.formats.manifests import (
    NodeWorkspace,
    PackageJson,
    WorkspaceSettings,
    parse_package_json,
    parse_settings,
)
from fp.ecosystems.node.installed import InstalledTree, LockMismatches, find_mismatches
from fp.receipts.facts.node import Node
from fp.util.text import abbreviate


@dataclass(kw_only=True)
class NodeLockMatch(LockMismatches):
    path: str
    lock: NodeLock
    is_installed: bool = True
    is_of_another_tool: bool = False  # than the one that says it made the node_modules
    stale: list[Mismatch] = field(default_factory=list)

    def pins(self, name: str) -> bool:
        is_faulty = name in self.other or name in self.missing or name in self.outside
        return self.is_installed and not is_faulty and any(p.name == name for p in self.lock.packages)

    def distance(self) -> tuple[int, ...]:
        return self.is_of_another_tool, len(self.other) + len(self.missing) + len(self.outside), len(self.stale)


def node_lock_matches(side: Side) -> tuple[list[NodeLockMatch], dict[str, str]]:
    """Return a match for each folder that has a lock, and the locks and manifests in use that cannot be read."""
    node, tree = side.facts.node, side.facts.tree
    if not node:
        return [], {}
    tables = (lockfiles.paths(side), node.links, node.installations, node.workspace_settings)
    key = (
        "node lock matches",
        side.folder,
        _platform(side, node),
        tree and (tree.files, tree.ignored),
        node.store_links,
        tuple((path, package.name, package.version) for path, package in node.packages.items()),
        tuple(node.folders),
        *(table if table is UNSET else tuple(table.items()) for table in tables),
    )
    return side.objects.cached(key, lambda: _Matcher(side, node).all())


def _platform(side: Side, node: Node) -> Platform | None:
    runtime = node.runtime
    if not (runtime and runtime.platform and runtime.architecture and runtime.version):
        return None
    libc = side.platform[2] if side.platform else None
    return Platform(runtime.platform, runtime.architecture, libc or None, runtime.version)


class _Matcher:
    def __init__(self, side: Side, node: Node) -> None:
        self._side = side
        self._node = node
        self._unreadable: dict[str, str] = {}
        self._locks: list[str] = []
        self._lock_folders: set[str] = set()
        self._members: dict[str, set[str]] = {}  # by lock
        paths = (path for path in lockfiles.paths(side) if lockfiles.name_of(path) in NODE_LOCKS)
        for path in sorted(paths, key=lambda path: path.count("/")):
            if not self._is_ignored_member(lockfiles.folder_of(path)):
                self._locks.append(path)
                self._lock_folders.add(lockfiles.folder_of(path))

    def _is_ignored_member(self, folder: str) -> bool:
        """Return whether a folder is a workspace's member. Its own lock counts only if it was installed alone."""
        if self._node.installations is UNSET or folder + "node_modules" in self._node.installations:
            return False
        above = set(lockfiles.folders_upward(folder)) - {folder}
        return any(folder in self._members_of(path) for path in self._locks if lockfiles.folder_of(path) in above)

    def _members_of(self, path: str) -> set[str]:
        top, lock = lockfiles.folder_of(path), lockfiles.lock(self._side, path)
        if path not in self._members and isinstance(lock, NodeLock):
            graph = lock.graph(self._workspace(top, lock, {}))
            self._members[path] = {top + folder for folder in graph.members() if folder in graph.projects}
        return self._members.get(path, set())

    def all(self) -> tuple[list[NodeLockMatch], dict[str, str]]:
        by_folder: dict[str, list[NodeLockMatch]] = defaultdict(list)
        for path in self._locks:
            folder = lockfiles.folder_of(path)
            has_modules = folder + "node_modules" in self._node.folders
            if not has_modules and folder.count("/") > 1 and folder != self._side.folder:
                continue  # an example or a fixture
            lock = lockfiles.lock(self._side, path)
            if isinstance(lock, NodeLock):
                by_folder[folder].append(self._match(path, lock, has_modules=has_modules))
            elif has_modules or (lock and not folder):
                self._unreadable[path] = str(lock or lockfiles.NOT_IN_STORE)
        # Of several locks in one folder, the packages were installed from one.
        return [min(matches, key=NodeLockMatch.distance) for matches in by_folder.values()], self._unreadable

    def _match(self, path: str, lock: NodeLock, *, has_modules: bool) -> NodeLockMatch:
        side, node, folder = self._side, self._node, lockfiles.folder_of(path)
        graph = lock.graph(self._workspace(folder, lock, self._unreadable))
        platform = _platform(side, node)
        stale = staleness.mismatches(graph, platform)
        packages = {place: package for place, package in node.packages.items() if self._owner(place) == folder}
        # With Plug'n'Play a node_modules holds only the caches of tools.
        if not packages and graph.tool == "yarn" and lockfiles.in_tree(side, folder + ".pnp.cjs"):
            return NodeLockMatch(path=path, lock=lock, stale=stale)
        if not has_modules:
            return NodeLockMatch(path=path, lock=lock, stale=stale, is_installed=not lock.packages)
        installed = InstalledTree(folder, node, packages, side.objects.listing(node.store_links or None))
        found = find_mismatches(graph, installed, platform, side.folder)
        is_foreign = installed.installation is not None and installed.installation.tool != graph.tool
        return NodeLockMatch(**vars(found), path=path, lock=lock, stale=stale, is_of_another_tool=is_foreign)

    def _owner(self, place: str) -> str:
        """Return the folder whose lock governs a path: a workspace's is its root's, unless it has its own."""
        upward = lockfiles.folders_upward(place.partition("node_modules/")[0])
        return next((folder for folder in upward if folder in self._lock_folders), "")

    def _workspace(self, top: str, lock: NodeLock, unreadable: dict[str, str]) -> NodeWorkspace:
        def manifest(folder: str) -> PackageJson | None:
            path = f"{top}{folder}package.json"
            found = lockfiles.read(self._side, path, parse_package_json)
            if isinstance(found, LockError):
                unreadable[path] = str(found)
            return found if isinstance(found, PackageJson) else None

        def is_gone(folder: str) -> bool:
            names = ("package.json", "package.yaml", "package.json5")  # pnpm reads all three
            return bool(folder) and all(lockfiles.is_absent(self._side, top + folder + name) for name in names)

        manifests = (path for path in lockfiles.paths(self._side) if lockfiles.name_of(path) == "package.json")
        folders = [f[len(top) :] for f in map(lockfiles.folder_of, manifests) if f.startswith(top)]
        folders = [folder for folder in folders if self._owner(top + folder) == top]
        return NodeWorkspace(folders, manifest, is_gone, self._settings(top, lock))

    def _settings(self, folder: str, lock: NodeLock) -> WorkspaceSettings | None:
        sent = self._node.workspace_settings
        if sent is UNSET or not lock.settings_file:
            return None
        path = folder + lock.settings_file
        if path not in sent:
            # A member of a pnpm workspace may keep a lock of its own, and still follows the root's settings.
            is_inner = any(above + lock.settings_file in sent for above in lockfiles.folders_upward(folder))
            return None if is_inner else WorkspaceSettings()
        data = self._side.objects.read(sent[path])
        try:
            return None if data is None else lockfiles.parse(lambda _, text: parse_settings(text), path, data)
        except LockError:  # such as an alias of something in a part that was not sent
            return None


def check_single(side: Side) -> Iterator[Finding]:
    matches, reasons = node_lock_matches(side)
    yield from unreadable(reasons)
    for match in matches:
        yield from _package_findings(match)
        for subject, text, asked, locked in match.stale:
            summary = text.replace("{lock}", match.path).replace("{root}", lockfiles.folder_of(match.path))
            yield STALE(subject, summary, asked, locked)
    if matches and not indexes.is_named(side, "npm"):
        path = matches[0].path
        yield indexes.IMPLICIT(path, f"No setting names the registry that {path} is installed from")


def clean_install(match: NodeLockMatch, *, is_edited: bool = False) -> Repair:
    """Return what installs a lock afresh. Only npm does so by itself; the others trust what they installed before."""
    command, folder = remedy(match.lock, match.path)
    if is_edited and command.startswith("bun"):  # which links files to its cache, and does not check them
        command = f"bun pm cache rm && {command}"
    return Repair(command if command.startswith("npm") else f"rm -rf node_modules && {command}", folder)


def _package_findings(match: NodeLockMatch) -> Iterator[Finding]:
    path = match.path
    run = remedy(match.lock, match.path)
    if not match.is_installed:
        cause = Cause("environment", f"{lockfiles.folder_of(path)}node_modules")
        yield NOT_INSTALLED(path, f"There is no node_modules for {path}", cause=cause, advice=f"{run}.")
    if match.left_out:
        manifests = [f"{lockfiles.folder_of(path)}{folder}package.json" for folder in match.left_out]
        yield NOT_INSTALLED(path, f"Nothing is installed for {abbreviate(manifests)}", advice=f"{run} if it is needed.")
    report = LockReport(path, clean_install(match), lambda name: Cause("package", name, "node"))
    for name, (locked, version) in match.other.items():
        yield report.wrong_version(name, wanted(locked), locked.version, version)
    for name, locked in match.missing.items():
        yield report.missing(name, wanted(locked), locked.version)
    for name, version in match.outside.items():
        yield report.outside(name, version, report.repair)
