"""pnpm-lock.yaml, in formats 5 to 9."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct, convert, field

from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, PEER, Lock, LockedPackage, require_format
from fp.ecosystems.node.formats.graph import Edge, Graph, Limits, LockedProject, LockEntry, Mismatch, lock_of
from fp.ecosystems.node.formats.manifests import (
    Dependencies,
    Dependency,
    NodeWorkspace,
    PackageJson,
    WorkspaceSettings,
    as_folder,
    excludes,
    is_path,
    name_in,
    split_spec,
)
from fp.ecosystems.syntax import last_yaml_document, table_in, texts_in

_SETTINGS_FILE = "pnpm-workspace.yaml"


class _Importer(Dependencies):
    """A project of the workspace. Before format 6 its ranges are apart from its versions."""

    specifiers: dict[str, str] = field(default_factory=dict)


class _Direct(Struct):
    specifier: str
    version: str


class _Package(Dependencies):
    name: str | None = None
    version: str | None = None
    resolution: dict[str, Any] = field(default_factory=dict)
    requires_build: bool = False
    os: Any = None
    cpu: Any = None
    libc: Any = None
    engines: Any = None


class _LockSettings(Struct, rename="camel", frozen=True):
    auto_install_peers: bool | None = None
    exclude_links_from_lockfile: bool = False


class _Document(_Importer, kw_only=True):
    lockfile_version: float
    settings: _LockSettings = _LockSettings()
    overrides: dict[str, str] = field(default_factory=dict)
    catalogs: dict[str, dict[str, _Direct]] = field(default_factory=dict)
    ignored_optional_dependencies: list[str] = field(default_factory=list)
    pnpmfile_checksum: str = ""
    package_extensions_checksum: str = ""
    importers: dict[str, _Importer] = field(default_factory=dict)
    packages: dict[str, _Package] = field(default_factory=dict)
    snapshots: dict[str, _Package] = field(default_factory=dict)  # from format 9, with peers resolved

    @property
    def graph(self) -> dict[str, _Package]:
        return self.snapshots or self.packages

    def key_of(self, name: str, version: str) -> str | None:
        plain = f"/{name}/{version}" if self.lockfile_version < 6 else f"{name}@{version}"
        return next((key for key in (plain, "/" + plain, version) if key in self.graph), None)

    def parse_entry(self, key: str) -> tuple[LockedPackage, _Package]:
        if self.lockfile_version < 6:
            without_peers = re.sub(r"_[^/]*$", "", key)
            name, _, version = without_peers.lstrip("/").rpartition("/")
        else:
            without_peers = key.partition("(")[0]
            spec = without_peers.lstrip("/")
            name, version = split_spec(spec) if "@" in spec[1:] else ("", "")  # a URL, whose entry has both
        entry = self.packages.get(key) or self.packages.get(without_peers) or _Package()
        version = entry.version or version
        source = str(entry.resolution.get("integrity", ""))
        number = version if version[:1].isdigit() else None
        return LockedPackage(entry.name or name, number, source=source, hashes=tuple(source.split())), entry


_Importers = dict[str, list[tuple[Dependency, str]]]  # by folder, each dependency with the version that it got


def parse(text: str) -> Lock:
    raw = last_yaml_document(text)  # an earlier one locks pnpm itself
    require_format(raw, "lockfileVersion", newest=9)
    for table in (table_in(raw, name) for name in ("importers", "packages", "snapshots", "catalogs")):
        for key, entry in table.items():  # an entry without a value is an empty table, and such a field is absent
            if entry == "" or isinstance(entry, dict):
                table[key] = {name: value for name, value in (entry or {}).items() if value != ""}
    document = convert(raw, _Document, strict=False)
    listed = document.importers or {".": document}
    importers = {as_folder(path): list(_direct_dependencies(importer)) for path, importer in listed.items()}
    packages = (document.parse_entry(key)[0] for key in document.graph)
    remedy = "pnpm install --frozen-lockfile"
    return lock_of(packages, lambda workspace: _PnpmGraph(workspace, document, importers), remedy, _SETTINGS_FILE)


def _direct_dependencies(importer: _Importer) -> Iterator[tuple[Dependency, str]]:
    for name, value, group in importer.each():
        specifier = importer.specifiers.get(name, "")
        direct = _Direct(specifier, value) if isinstance(value, str) else convert(value, _Direct)
        if not direct.version.startswith("runtime:"):  # Node itself
            yield Dependency(name, direct.specifier, group), direct.version


class _PnpmGraph(Graph):
    """`pnpm install --frozen-lockfile` wants its copy of each manifest, override and catalog to be exact."""

    tool = "pnpm"

    def __init__(self, workspace: NodeWorkspace, document: _Document, importers: _Importers) -> None:
        super().__init__(workspace)
        self._document = document
        for key, snapshot in document.graph.items():
            package, entry = document.parse_entry(key)
            peers = entry.section(PEER)
            needs = snapshot.by_name(MAIN, OPTIONAL).values()
            edges = tuple(self._edge(need, need.spec, is_peer=need.name in peers) for need in needs)
            limits = Limits.of(entry.os, entry.cpu, entry.libc, table_in(entry.engines).get("node"))
            self.entries[key] = LockEntry(package, edges, limits, entry.requires_build)
        for folder, direct in importers.items():
            if not workspace.is_gone(folder):
                edges = tuple(self._edge(need, version) for need, version in direct)
                self.projects[folder] = LockedProject(edges, {need.name: need for need, _ in direct})

    def _edge(self, needed: Dependency, version: str, *, is_peer: bool = False) -> Edge:
        is_link = version.startswith("link:")
        key = self.unversioned(needed.name) if is_link else self._document.key_of(needed.name, version)
        return Edge(needed.name, key, needed.group, is_peer)

    def members(self) -> list[str]:
        return self.workspace.members(self.workspace.settings.packages if self.workspace.settings else ())

    def asks(self, manifest: PackageJson) -> dict[str, Dependency]:
        peers = (PEER,) if self._document.settings.auto_install_peers else ()
        asked = manifest.by_name(*peers, DEV, MAIN, OPTIONAL)
        return {name: need for name, need in asked.items() if not self._is_never_locked(need)}

    def _is_never_locked(self, asked: Dependency) -> bool:
        document = self._document
        is_ignored = any(fnmatchcase(asked.name, pattern) for pattern in document.ignored_optional_dependencies)
        is_excluded = document.settings.exclude_links_from_lockfile and asked.spec.startswith("link:")
        return is_excluded or (is_ignored and asked.group == OPTIONAL) or asked.spec.startswith("runtime:")

    def accepts(self, asked: Dependency, recorded: Dependency | None, pinned: LockedPackage | None) -> bool:
        overrides = self._overrides_of(asked.name)
        if not recorded:
            return "-" in overrides
        if self._document.pnpmfile_checksum and not overrides:  # its hook may have rewritten the manifest
            return recorded.spec == asked.spec or not (pinned and excludes(asked.spec, pinned.version))
        is_same = recorded.spec in (asked.spec, *overrides) or any(map(is_path, overrides))
        return is_same and recorded.group == (MAIN if asked.group == PEER else asked.group)

    def _overrides_of(self, name: str) -> list[str]:
        """Return the specs for a name. A selector is `name`, `name@range` or `parent>name`; a range may have `>`."""
        found = []
        for selector, spec in self._document.overrides.items():
            *parent, child = map(name_in, re.split(r"(?<![ |@])>", selector))
            # One that is for another package's dependency leaves a project's own alone.
            if child == name and (not parent or parent[0] in self.project_names()):
                found.append(spec)
        return found

    def rejects_removed_dependency(self, recorded: Dependency) -> bool:
        document = self._document
        # Without its settings, a lock does not say whether peers were installed.
        may_be_peer = document.settings.auto_install_peers is None and recorded.group == MAIN
        return not (may_be_peer or document.pnpmfile_checksum or document.package_extensions_checksum)

    def rejects_new_member(self, manifest: PackageJson) -> bool:
        return bool(self.asks(manifest))

    def other_mismatches(self) -> Iterator[Mismatch]:
        if settings := self.workspace.settings:
            yield from self._changed_catalogs(settings)
            yield from self._changed_overrides(settings)

    def _changed_catalogs(self, settings: WorkspaceSettings) -> Iterator[Mismatch]:
        for catalog, entries in self._document.catalogs.items():
            for name, entry in entries.items():
                if (spec := settings.range_for(name, f"catalog:{catalog}")) != entry.specifier:
                    has = f"has {name} {spec} in a catalog" if spec else f"has no {name} in its {catalog} catalog"
                    text = f"{{root}}{_SETTINGS_FILE} {has}, but {{lock}} was written for {entry.specifier}"
                    yield Mismatch(name, text, spec, entry.specifier)

    def _changed_overrides(self, settings: WorkspaceSettings) -> Iterator[Mismatch]:
        root = self.workspace.root
        direct = root.by_name(DEV, MAIN, OPTIONAL)

        def resolved(selector: str, spec: str) -> str:
            if spec.startswith("$") and spec[1:] in direct:
                spec = direct[spec[1:]].spec
            return settings.range_for(name_in(selector.rpartition(">")[2]), spec) or spec

        def differing(overrides: dict[str, str]) -> list[str]:
            return [key for key in overrides | locked if resolved(key, overrides.get(key, "")) != locked.get(key, "")]

        locked = {selector: resolved(selector, spec) for selector, spec in self._document.overrides.items()}
        in_manifest = texts_in(root.resolutions) | texts_in(root.pnpm, "overrides")
        # Which of the two files counts depends on pnpm's version, so the lock may follow either, or both.
        choices = [table for table in (settings.overrides, in_manifest, in_manifest | settings.overrides) if table]
        asked = min(choices, key=lambda overrides: len(differing(overrides)), default={})
        for selector in differing(asked):
            new, old = asked.get(selector), locked.get(selector)
            if new:
                file = _SETTINGS_FILE if settings.overrides.get(selector) == new else "package.json"
                written = f"for {old}" if old else "without that"
                text = f"{{root}}{file} overrides {selector} with {new}, but {{lock}} was written {written}"
            else:
                text = f"{{lock}} was written with an override of {selector}, which is gone"
            yield Mismatch(selector, text, new, old)
