"""package-lock.json and npm-shrinkwrap.json. Entries go by folder, and are found as Node would find them."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, PEER, Lock, LockedPackage, require_format
from fp.ecosystems.node.formats.graph import (
    Edge,
    Graph,
    Limits,
    LockedProject,
    LockEntry,
    Mismatch,
    lock_of,
    places_for,
)
from fp.ecosystems.node.formats.manifests import (
    ROOT,
    Dependencies,
    Dependency,
    NodeWorkspace,
    PackageJson,
    as_folder,
    excludes,
    is_from_registry,
    name_in,
    split_spec,
)
from fp.ecosystems.syntax import json_document, table_in, texts_in


class _Package(Dependencies):
    name: str | None = None  # if its folder has another
    version: str | float = ""  # npm copies the root's from package.json, whatever it is
    integrity: str | bool | None = None  # npm 6 wrote `false` for these two at times
    resolved: str | bool | None = None
    link: bool = False
    dev: bool = False
    optional: bool = False
    in_bundle: bool = False
    has_install_script: bool = False
    bundle_dependencies: Any = None
    requires: Any = None  # in format 1, where `dependencies` holds the nested entries
    os: Any = None
    cpu: Any = None
    libc: Any = None
    engines: Any = None


class _Document(Struct):
    packages: dict[str, _Package] = {}  # by folder, from format 2
    dependencies: dict[str, Any] = {}  # nested, in format 1


def parse(text: str) -> Lock:
    raw = json_document(text)
    require_format(raw, "lockfileVersion", newest=4)
    document = convert(raw, _Document)
    listed = document.packages or dict(_flatten(document.dependencies, ""))
    places = (place for place, entry in listed.items() if "node_modules/" in place and not entry.link)
    locked = {place: _locked(place, listed[place]) for place in places}
    return lock_of(locked.values(), lambda workspace: _NpmGraph(workspace, listed, locked), "npm ci")


def _flatten(nested: object, parent: str) -> Iterator[tuple[str, _Package]]:
    for name, entry in convert(nested, dict[str, _Package]).items():
        place = f"{parent}node_modules/{name}"
        inner, entry.dependencies = entry.dependencies, texts_in(entry.requires)
        entry.link = str(entry.version).startswith("file:")
        yield place, entry
        yield from _flatten(inner or {}, place + "/")


def _locked(place: str, entry: _Package) -> LockedPackage:
    name = entry.name or place.rpartition("node_modules/")[2]
    version = str(entry.version)
    if version.startswith("npm:"):  # an alias, in format 1
        name, version = split_spec(version[4:])
    source = str(entry.integrity or entry.resolved or "")
    hashes = tuple(str(entry.integrity or "").split())
    return LockedPackage(name, version if version[:1].isdigit() else None, source=source, place=place, hashes=hashes)


class _NpmGraph(Graph):
    """`npm ci` takes any lock whose versions satisfy the manifests, whatever ranges it was written for."""

    tool = "npm"

    def __init__(self, workspace: NodeWorkspace, listed: dict[str, _Package], locked: dict[str, LockedPackage]) -> None:
        super().__init__(workspace)
        self._listed = listed
        for place, package in locked.items():
            entry = listed[place]
            limits = Limits.of(entry.os, entry.cpu, entry.libc, table_in(entry.engines).get("node"))
            edges = self._edges(place + "/", entry, entry.by_name(PEER, MAIN, OPTIONAL), entry)
            self.entries[place] = LockEntry(package, edges, limits, entry.has_install_script)
        linked = {as_folder(str(entry.resolved)) for entry in listed.values() if entry.link}
        # What a folder outside the project needs is installed there, and is not in this lock.
        for folder in (ROOT, *sorted(f for f in linked if f[:-1] in listed and not f.startswith("../"))):
            copy = listed.get(folder[:-1], _Package())
            manifest = workspace.manifest(folder)
            if manifest or not workspace.is_gone(folder):
                edges = self._edges(folder, manifest or copy, self.asks(manifest or copy), _Package())
                self.projects[folder] = LockedProject(edges, self.asks(copy))

    def _edges(
        self, folder: str, manifest: Dependencies, asked: dict[str, Dependency], source: _Package
    ) -> tuple[Edge, ...]:
        edges = []
        bundled = source.bundle_dependencies if isinstance(source.bundle_dependencies, list) else ()
        for name, _, group in asked.values():
            place = next((place for place in places_for(folder, name) if place in self._listed), None)
            target = self._listed[place] if place else None
            is_peer = group == PEER
            if is_peer:
                # With `legacy-peer-deps` a peer is locked only where something else needs it.
                is_kept = target and target.dev <= source.dev and target.optional <= source.optional
                group = MAIN if is_kept and not manifest.is_optional_peer(name) else OPTIONAL
            if name not in bundled and not (target.in_bundle if target else is_peer or source.in_bundle):
                edges.append(Edge(name, self.unversioned(name) if target and target.link else place, group, is_peer))
        return tuple(edges)

    def asks(self, manifest: Dependencies) -> dict[str, Dependency]:
        return manifest.without_optional_peers(PEER, MAIN, OPTIONAL, DEV)

    def accepts(self, asked: Dependency, recorded: Dependency | None, pinned: LockedPackage | None) -> bool:
        is_unchanged = recorded is not None and recorded.spec == asked.spec
        if not pinned:
            return is_unchanged and asked.group in (OPTIONAL, PEER)
        if is_unchanged or self._is_overridden(asked.name):
            return True
        return not excludes(asked.spec, pinned.version) and (is_from_registry(asked.spec) or not recorded)

    def _is_overridden(self, name: str) -> bool:
        """Return whether a rule applies to a project's own dependency. One under another package does not."""
        overrides = table_in(self.workspace.root.overrides)
        nested = (table_in(rules) for parent, rules in overrides.items() if name_in(parent) in self.project_names())
        return any(name_in(selector) == name for rules in (overrides, *nested) for selector in rules)

    def rejects_new_member(self, manifest: PackageJson) -> bool:
        return bool(self._listed.get(ROOT))  # format 1 knows no members

    def other_mismatches(self) -> Iterator[Mismatch]:
        for folder in self.members():
            manifest = self.workspace.manifest(folder)
            name = manifest.name if manifest and folder in self.projects else None
            if isinstance(name, str) and name and f"node_modules/{name}" not in self._listed:
                yield Mismatch(folder, f"{{root}}{folder} is now called {name}, which {{lock}} does not have")
        yield from self._unmet_overrides()

    def _unmet_overrides(self) -> Iterator[Mismatch]:
        """Compare each package's only rule with its locked version, as the lock does not record `overrides`."""
        overrides = self.workspace.root.overrides
        rules = [(name, spec, f"node_modules/{name}") for name, spec in texts_in(overrides).items()]
        for entry in self.entries.values():
            nested = texts_in(overrides, entry.package.name)
            rules += [(edge.name, nested[edge.name], edge.key or "") for edge in entry.edges if edge.name in nested]
        for name, spec, place in rules:
            is_only_rule = len(re.findall(rf"'{re.escape(name)}['@]", str(overrides))) == 1
            if is_only_rule:
                yield from self.unmet_override(name, spec, place)
