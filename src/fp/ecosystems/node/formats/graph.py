"""What every Node lock comes down to: projects, the packages that they need, and the machines that those are for."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from fp.ecosystems import lockfiles
from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, Lock, LockedPackage
from fp.ecosystems.node.formats.manifests import Dependency, NodeWorkspace, PackageJson, excludes
from fp.util.grouping import reachable


class Platform(NamedTuple):
    """One machine, in Node's words."""

    os: str
    cpu: str
    libc: str | None
    node: str

    def is_named_by(self, package: str) -> bool:
        """Return whether a name such as `@rollup/rollup-linux-x64-gnu` says that it is this machine's build."""
        libc = {"glibc": "-gnu|-glibc", "musl": "-musl"}.get(self.libc or "", "")
        return re.search(rf"[-/]{re.escape(self.os)}(-{re.escape(self.cpu)}({libc})?)?$", package) is not None


class Limits(NamedTuple):
    """The values that a package allows, and with `!` those that it forbids."""

    os: tuple[str, ...] = ()
    cpu: tuple[str, ...] = ()
    libc: tuple[str, ...] = ()
    node: str = ""  # a range; installers pass over an optional package that needs another Node

    @classmethod
    def of(cls, os: Any, cpu: Any, libc: Any, node: Any = None) -> "Limits":
        lists = (value if isinstance(value, list) else [value] for value in (os or [], cpu or [], libc or []))
        systems, cpus, libcs = (tuple(map(str, values)) for values in lists)
        return cls(systems, cpus, libcs, node if isinstance(node, str) else "")

    @property
    def is_native(self) -> bool:
        return bool(self.os or self.cpu or self.libc)

    def allow(self, package: str, platform: Platform) -> bool:
        # Older locks leave the libc out, though installers go by it.
        libc = self.libc or tuple(name for mark, name in (("musl", "musl"), ("-gnu", "glibc")) if mark in package)[:1]
        pairs = ((self.os, platform.os), (self.cpu, platform.cpu), (libc, platform.libc))
        return all(_allows(values, value) for values, value in pairs)

    def allow_node(self, platform: Platform) -> bool:
        return not (self.node and excludes(self.node, platform.node))


def _allows(values: tuple[str, ...], value: str | None) -> bool:
    allowed = [name for name in values if not name.startswith("!")]
    return f"!{value}" not in values and (not allowed or value in allowed or allowed == ["any"])


class Edge(NamedTuple):
    name: str  # what is imported, which for an alias is not the package's own name
    key: str | None  # of the entry that it leads to, unless the lock has none
    group: str = MAIN
    is_peer: bool = False  # its version is chosen by whoever uses the package


@dataclass(frozen=True)
class LockEntry:
    package: LockedPackage
    edges: tuple[Edge, ...] = ()
    limits: Limits = field(default_factory=Limits)
    builds: bool = False  # it has an install script, which may fail


@dataclass(frozen=True)
class LockedProject:
    """The root of a workspace, or a member."""

    edges: tuple[Edge, ...]
    recorded: dict[str, Dependency] = field(default_factory=dict)  # the lock's copy of its manifest


class Mismatch(NamedTuple):
    """One way in which a lock does not fit. In the text, `{lock}` stands for its path and `{root}` for its folder."""

    subject: str
    text: str
    asked: str | None = None
    locked: str | None = None


class Graph:
    """A lock, read together with its workspace. Each format adds the rules by which its tool calls it stale."""

    tool: ClassVar[str]
    states_platforms: ClassVar[bool] = True

    def __init__(self, workspace: NodeWorkspace) -> None:
        self.workspace = workspace
        self.entries: dict[str, LockEntry] = {}
        self.projects: dict[str, LockedProject] = {}  # by folder

    def members(self) -> list[str]:
        """Return the folders that the tool would take as members today."""
        return self.workspace.members(self.workspace.root.member_patterns)

    def project_names(self) -> set[str]:
        return {str(manifest.name) for folder in self.projects if (manifest := self.workspace.manifest(folder))}

    def asks(self, manifest: PackageJson) -> dict[str, Dependency]:
        """Return what the tool would lock for a manifest."""
        return manifest.by_name(DEV, MAIN, OPTIONAL)

    def accepts(self, asked: Dependency, recorded: Dependency | None, pinned: LockedPackage | None) -> bool:
        """Return whether the tool would leave the lock as it is for this dependency."""
        return pinned is not None

    def rejects_removed_dependency(self, recorded: Dependency) -> bool:
        """Return whether the tool refuses a lock that still has a dependency which its manifest has dropped."""
        return False

    def rejects_new_member(self, manifest: PackageJson) -> bool:
        return True

    def other_mismatches(self) -> Iterator[Mismatch]:
        return iter(())

    def unmet_override(self, name: str, spec: str, key: str) -> Iterator[Mismatch]:
        if key in self.entries and excludes(spec, version := self.entries[key].package.version):
            text = f"{{root}}package.json overrides {name} with {spec}, but {{lock}} pins {version}"
            yield Mismatch(name, text, spec, version)

    def unversioned(self, name: str) -> str:
        """Return the key of an entry that only has to be there, such as a link to a folder."""
        key = f"link:{name}"
        self.entries.setdefault(key, LockEntry(LockedPackage(name, None, is_local=True)))
        return key

    def required_from(self, keys: Iterable[str | None]) -> list[str]:
        """Return these keys, and those of all that their packages cannot do without."""

        def needs(key: str) -> list[str]:
            return [edge.key for edge in self.entries[key].edges if edge.key and edge.group == MAIN]

        return reachable(filter(None, keys), needs)

    def needed_by(self, group: str) -> list[str]:
        edges = (edge for project in self.projects.values() for edge in project.edges)
        return self.required_from(edge.key for edge in edges if edge.group == group)


GraphMaker = Callable[[NodeWorkspace], Graph]


@dataclass(frozen=True, kw_only=True)
class NodeLock(Lock):
    graph: GraphMaker
    settings_file: str | None = None  # the file beside it that has its workspace's settings


def lock_of(packages: Iterable[LockedPackage], graph: GraphMaker, remedy: str, settings: str | None = None) -> NodeLock:
    return NodeLock(tuple(dict.fromkeys(packages)), remedy, graph=graph, settings_file=settings)


def places_for(folder: str, name: str, top: str = "") -> Iterator[str]:
    """Yield each path at which code in `folder` would find `name`, nearest first, going no higher than `top`."""
    for above in lockfiles.folders_upward(folder):
        if not above.endswith("node_modules/"):
            yield f"{above}node_modules/{name}"
        if len(above) <= len(top):
            return
