"""Follows a lock's edges through the installed packages, in any layout, and notes where the two differ."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, LockedPackage
from fp.ecosystems.node.formats.graph import Edge, Graph, LockEntry, Platform, places_for
from fp.ecosystems.node.formats.manifests import ROOT
from fp.receipts.facts.node import Installation, Node, NodePackage
from fp.receipts.objects import Listing


class Resolution(NamedTuple):
    place: str  # after following a link
    package: NodePackage | None  # None for a link to a folder of sources


def plain_version(version: str) -> str:
    return version.lstrip("v=").partition("+")[0]


class InstalledTree:
    def __init__(self, folder: str, node: Node, packages: dict[str, NodePackage], store_links: Listing | None) -> None:
        self.folder = folder  # the lock's
        self.packages = packages
        self.links = node.links
        self.installation: Installation | None = (node.installations or {}).get(folder + "node_modules")
        self.knows_every_link = store_links is not None
        self._all_packages = node.packages
        self._all_links = {**(store_links or {}), **node.links}
        self._anywhere = {(p.name, plain_version(p.version)): Resolution(place, p) for place, p in packages.items()}
        self.names = {name for name, _ in self._anywhere}
        self._linked = {target + "/" for target in node.links.values()}
        self._filled = {place.partition("node_modules/")[0] for place in (*packages, *node.links)}

    def find(self, name: str, seen_from: str) -> Resolution | None:
        """Return what `name` is to the code in a folder."""
        for place in places_for(seen_from, name, self.folder):
            target = place if place in self._all_packages else self._all_links.get(place)
            if target in self._all_packages:
                return Resolution(target, self._all_packages[target])
            if target and "node_modules/" not in target:  # or else it leads nowhere
                return Resolution(target, None)
        return None

    def anywhere(self, name: str, version: str | None) -> Resolution | None:
        return self._anywhere.get((name, plain_version(version or "")))

    def has_traces_of(self, member: str) -> bool:
        """Return whether an installer has linked to a member's folder, or has put anything into it."""
        is_linked = self.folder + member in self._linked
        # pnpm links to a member that another depends on, whether or not it installs for it.
        is_pnpm = self.installation is not None and self.installation.tool == "pnpm"
        return self.folder + member in self._filled or (is_linked and not is_pnpm)


@dataclass
class LockMismatches:
    other: dict[str, tuple[LockedPackage, str]] = field(default_factory=dict)  # with the version that is installed
    missing: dict[str, LockedPackage] = field(default_factory=dict)
    outside: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)  # the projects that the installer was not given


def find_mismatches(graph: Graph, installed: InstalledTree, platform: Platform | None, workdir: str) -> LockMismatches:
    """Compare the installed packages with the part of the lock that the installer was given.

    That may be only some projects, or no dev or optional dependencies. The installer's notes say which, if it
    keeps any. Otherwise a choice counts if what only it explains is installed.
    """
    notes = installed.installation
    projects = _projects_asked_for(_EdgeWalk(graph, installed, platform), workdir)
    walk = _EdgeWalk(graph, installed, platform)
    walk.follow(projects, MAIN, OPTIONAL)
    has_dev = notes.has_dev if notes else None
    if has_dev is None:
        own, absent = walk.unexplained(projects, DEV)
        has_dev = own > absent
    walk.follow(projects, DEV, is_needed=has_dev)
    has_optional = notes.has_optional if notes else None
    if has_optional is None:
        native = {entry.package.name for entry in graph.entries.values() if entry.limits.is_native}
        has_optional = walk.has_met_optional or not native.isdisjoint(installed.names)
    found = walk.result(has_optional=has_optional)
    found.left_out = [folder for folder in graph.projects if folder not in projects]
    return found


def _projects_asked_for(walk: "_EdgeWalk", workdir: str) -> list[str]:
    projects, installed = walk.graph.projects, walk.installed
    if len(projects) == 1 or (installed.installation and installed.installation.is_whole):
        return list(projects)
    asked = [f for f in projects if f and (installed.has_traces_of(f) or workdir.startswith(installed.folder + f))]
    walk.follow(asked, MAIN, OPTIONAL, DEV)
    # The project that lacks least is the likeliest reason for a package that several of them need.
    doubtful = sorted(projects.keys() - asked, key=lambda folder: (walk.unexplained([folder], MAIN, DEV)[1], folder))
    left_out = {}
    for folder in doubtful:
        own, absent = walk.unexplained([folder], MAIN, DEV)
        if own or not absent:
            walk.follow([folder], MAIN, OPTIONAL, DEV)
        else:
            left_out[folder] = absent
    # The root leaves no traces. With every member installed, one absent package is a loss and not a choice.
    if left_out == {ROOT: 1} or len(left_out) == len(projects):
        return list(projects)
    return [folder for folder in projects if folder not in left_out]


class _EdgeWalk:
    def __init__(self, graph: Graph, installed: InstalledTree, platform: Platform | None) -> None:
        self.graph = graph
        self.installed = installed
        self.has_met_optional = False
        self._platform = platform
        self._pinned: dict[str, set[str]] = defaultdict(set)
        for entry in graph.entries.values():
            if not entry.package.is_local:
                self._pinned[entry.package.name].add(plain_version(entry.package.version or ""))
        self._visited: set[tuple[str, str]] = set()  # each key, with a place where it is installed
        self._places: set[str] = set()
        self._other: dict[str, tuple[LockedPackage, str]] = {}
        self._lacking: list[tuple[Edge, Resolution | None]] = []  # each with what is there instead

    def _starts(self, projects: Iterable[str], groups: tuple[str, ...]) -> list[tuple[Edge, str]]:
        edges = ((edge, folder) for folder in projects for edge in self.graph.projects[folder].edges)
        return [(edge, self.installed.folder + folder) for edge, folder in edges if edge.key and edge.group in groups]

    def unexplained(self, projects: Iterable[str], *groups: str) -> tuple[int, int]:
        """Count the direct dependencies that are installed though nothing has led to them, and those that are not."""
        own, absent = set(), set()
        for edge, folder in self._starts(projects, groups):
            entry, found = self._entry(edge), self.installed.find(edge.name, folder)
            if found and found.package and found.place not in self._places:
                own.add(found.place)
            elif not (found and _is_as_locked(found, entry)) and self._is_installable(edge):
                absent.add(edge.name)
        return len(own), len(absent)

    def follow(self, projects: Iterable[str], *groups: str, is_needed: bool = True) -> None:
        pending = self._starts(projects, groups)
        while pending:
            edge, folder = pending.pop()
            entry, found = self._entry(edge), self._find(edge, folder)
            if found and (_is_as_locked(found, entry) or self._record_unlocked_version(found, entry)):
                step = (edge.key or "", found.place)
                if found.package and step not in self._visited:
                    self._visited.add(step)
                    self._places.add(found.place)
                    self.has_met_optional |= edge.group == OPTIONAL and not edge.is_peer
                    bundled = found.package.bundles or ()
                    pending += ((e, found.place + "/") for e in entry.edges if e.key and e.name not in bundled)
            elif is_needed and not (found and edge.is_peer):
                self._lacking.append((edge, found))

    def _entry(self, edge: Edge) -> LockEntry:
        return self.graph.entries[edge.key or ""]

    def _find(self, edge: Edge, folder: str) -> Resolution | None:
        entry, found = self._entry(edge), self.installed.find(edge.name, folder)
        if found and found.package and not found.package.version and entry.limits.is_native:
            return None  # Yarn leaves a stub for another platform's build
        if self.installed.knows_every_link or "node_modules/" not in folder or (found and _is_as_locked(found, entry)):
            return found
        # An older receipt has no links within a store, so any copy may be the one.
        if entry.package.version is None:
            return found or Resolution(folder, None)
        return self.installed.anywhere(entry.package.name, entry.package.version) or found

    def _record_unlocked_version(self, found: Resolution, entry: LockEntry) -> bool:
        """Record the package if the lock never lists this version. One that it lists may serve another dependent."""
        assert found.package
        version = plain_version(found.package.version)
        if is_unlocked := self._pinned[found.package.name].isdisjoint({version, ""}):
            self._other.setdefault(entry.package.name, (entry.package, version))
        return is_unlocked

    def _is_installable(self, edge: Edge) -> bool:
        """Return whether an installer that is given this edge must end up with its package, on this platform."""
        entry, platform = self._entry(edge), self._platform
        if entry.limits.is_native and not (platform and entry.limits.allow(entry.package.name, platform)):
            return False
        if edge.is_peer and entry.package.is_local:
            return False  # in a hoisted layout pnpm does not link a package to the member that is its peer
        if edge.group != OPTIONAL:
            return True
        # A native build is optional only so that other platforms can pass over it.
        if not platform or edge.is_peer or entry.builds:
            return False
        is_native = entry.limits.is_native if self.graph.states_platforms else platform.is_named_by(edge.name)
        return is_native and entry.limits.allow_node(platform)

    def result(self, *, has_optional: bool) -> LockMismatches:
        found = LockMismatches(dict(self._other))
        absent = []
        for edge, instead in self._lacking:
            locked = self._entry(edge).package
            if (edge.group == OPTIONAL and not has_optional) or not self._is_installable(edge):
                continue
            if instead and instead.package and self.installed.anywhere(locked.name, locked.version):
                found.other.setdefault(locked.name, (locked, plain_version(instead.package.version)))
            else:
                found.missing.setdefault(locked.name, locked)
                absent.append(edge.key)
        for entry in (self.graph.entries[key] for key in self.graph.required_from(absent)):
            if entry.package.name not in self.installed.names and entry.package.version and not entry.limits.is_native:
                found.missing.setdefault(entry.package.name, entry.package)
        found.other, found.missing = dict(sorted(found.other.items())), dict(sorted(found.missing.items()))
        found.outside = self._outside(found)
        return found

    def _outside(self, found: LockMismatches) -> dict[str, str]:
        outside = {}
        reachable = set(self.installed.links.values())
        for place, package in self.installed.packages.items():
            is_locked = place in self._places or self._pinned[package.name] & {plain_version(package.version), ""}
            # Packages bundle others, and pnpm keeps old versions in its store for a while.
            is_top = ("/.store/" not in place and place.count("node_modules/") == 1) or place in reachable
            is_stub = not package.version and bool(self._pinned[package.name])
            if is_top and not is_locked and not is_stub and package.name not in found.other:
                outside[package.name] = package.version
        return outside


def _is_as_locked(found: Resolution, entry: LockEntry) -> bool:
    version = entry.package.version
    return not found.package or not version or plain_version(found.package.version) == plain_version(version)
