"""bun.lock. An entry's key is its name, after those of the packages that it is nested under."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, PEER, Lock, LockedPackage, require_format
from fp.ecosystems.node.formats.graph import Edge, Graph, Limits, LockedProject, LockEntry, Mismatch, lock_of
from fp.ecosystems.node.formats.manifests import (
    Dependencies,
    Dependency,
    NodeWorkspace,
    as_folder,
    excludes,
    name_in,
    split_spec,
)
from fp.ecosystems.syntax import json_document, texts_in

_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,(?=\s*[]}])')


class _Needs(Dependencies):
    name: str = ""  # of a project
    bundled: bool = False
    os: Any = None
    cpu: Any = None


class _Document(Struct):
    workspaces: dict[str, _Needs]
    packages: dict[str, list[Any]] = {}
    overrides: dict[str, Any] = {}


def parse(text: str) -> Lock:
    raw = json_document(_TRAILING_COMMA.sub(r"\1", text))
    require_format(raw, "lockfileVersion", newest=3)
    document = convert(raw, _Document)
    packages = (package for package, _ in map(_parse_entry, document.packages.values()) if not package.is_local)
    return lock_of(packages, lambda workspace: _BunGraph(workspace, document), "bun install --frozen-lockfile")


def _parse_entry(fields: list[Any]) -> tuple[LockedPackage, _Needs]:
    """Parse `name@version` and, depending on where the package is from, a URL, its needs and a hash."""
    name, version = split_spec(convert(next(iter(fields), None), str))
    needs = convert(next((field for field in fields if isinstance(field, dict)), {}), _Needs)
    source = fields[-1] if isinstance(fields[-1], str) else version
    is_local = version.startswith(("workspace:", "link:", "root:"))
    return LockedPackage(name, version if version[:1].isdigit() else None, source=source, is_local=is_local), needs


class _BunGraph(Graph):
    """`bun install --frozen-lockfile` refuses when it would install something else."""

    tool = "bun"

    def __init__(self, workspace: NodeWorkspace, document: _Document) -> None:
        super().__init__(workspace)
        self._listed = {key: _parse_entry(fields) for key, fields in document.packages.items()}
        self._document = document
        for key, (package, needs) in self._listed.items():
            edges = self._edges(key, needs.by_name(PEER, MAIN, OPTIONAL))
            self.entries[key] = LockEntry(package, tuple(edges), Limits.of(needs.os, needs.cpu, None))
        for path, copy in document.workspaces.items():
            if not workspace.is_gone(folder := as_folder(path)):
                recorded = self.asks(copy)
                edges = self._edges(copy.name if folder else "", self.asks(workspace.manifest(folder) or copy))
                self.projects[folder] = LockedProject(tuple(edges), recorded)

    def _edges(self, parent: str, needed: dict[str, Dependency]) -> Iterator[Edge]:
        above = re.findall(r"(?:@[^/]+/)?[^/]+", parent)
        for name, _, group in needed.values():
            keys = ("/".join([*above[:depth], name]) for depth in range(len(above), -1, -1))
            key = next((key for key in keys if key in self._listed), None)
            if not (self._listed[key][1].bundled if key else group == PEER):
                yield Edge(name, key, OPTIONAL if group == PEER else group, is_peer=group == PEER)

    def asks(self, manifest: Dependencies) -> dict[str, Dependency]:
        return manifest.without_optional_peers(PEER, DEV, MAIN, OPTIONAL)

    def accepts(self, asked: Dependency, recorded: Dependency | None, pinned: LockedPackage | None) -> bool:
        is_unchanged = recorded is not None and recorded.spec == asked.spec
        if not pinned:
            return is_unchanged and asked.group in (OPTIONAL, PEER)
        is_same_package = name_in(asked.spec[4:] if asked.spec.startswith("npm:") else asked.name) == pinned.name
        is_allowed = asked.name in self._document.overrides or not excludes(asked.spec, pinned.version)
        return is_unchanged or (is_same_package and is_allowed)

    def rejects_removed_dependency(self, recorded: Dependency) -> bool:
        needers: list[LockedProject | LockEntry] = [*self.projects.values(), *self.entries.values()]
        needed = {edge.name for needer in needers for edge in needer.edges}
        return recorded.name in self.entries and recorded.name not in needed

    def other_mismatches(self) -> Iterator[Mismatch]:
        for path, copy in self._document.workspaces.items():
            manifest = self.workspace.manifest(folder := as_folder(path))
            if folder and manifest and manifest.name != copy.name:
                yield Mismatch(folder, f"{{root}}{folder} is now called {manifest.name}, which {{lock}} does not have")
        root = self.workspace.root
        for name in (name for name in self._document.overrides if name not in f"{root.overrides}{root.resolutions}"):
            yield Mismatch(name, f"{{lock}} was written with an override of {name}, which is gone")
        for name, spec in (texts_in(root.overrides) or texts_in(root.resolutions)).items():
            yield from self.unmet_override(name, spec, name)
