"""pnpm-lock.yaml, in formats 5 to 9."""

import re
from typing import Any

from msgspec import Struct, convert, field

from fp.ecosystems.locks import Lock, LockedPackage, require_format
from fp.ecosystems.node.formats.common import OPTIONAL, groups_of, last_yaml_document, lock_of, split_spec
from fp.ecosystems.node.formats.package_json import Dependencies


class _Importer(Dependencies):
    """A project of the workspace. Before format 6 its ranges are apart from its versions."""

    specifiers: dict[str, str] = field(default_factory=dict)


class _Direct(Struct):
    specifier: str
    version: str


class _Package(Struct):
    name: str | None = None
    version: str | None = None
    resolution: dict[str, Any] = {}
    dependencies: dict[str, str] = {}
    optional: bool = False


class _Document(_Importer, kw_only=True):
    lockfile_version: float
    importers: dict[str, _Importer] = field(default_factory=dict)
    packages: dict[str, _Package] = field(default_factory=dict)
    snapshots: dict[str, _Package] = field(default_factory=dict)  # from format 9, with peers resolved

    @property
    def graph(self) -> dict[str, _Package]:
        return self.snapshots or self.packages

    def key_of(self, name: str, version: str) -> str:
        plain = f"/{name}/{version}" if self.lockfile_version < 6 else f"{name}@{version}"
        return next((key for key in (plain, "/" + plain, version) if key in self.graph), "")

    def locked(self, key: str, place: str = "") -> LockedPackage:
        if self.lockfile_version < 6:
            without_peers = re.sub(r"_[^/]*$", "", key)
            name, _, version = without_peers.lstrip("/").rpartition("/")
        else:
            without_peers = key.partition("(")[0]
            spec = without_peers.lstrip("/")
            name, version = split_spec(spec) if "@" in spec[1:] else ("", "")  # a URL, whose entry has both
        entry = self.packages.get(without_peers) or self.packages.get(key) or _Package()
        version = entry.version or version
        source = str(entry.resolution.get("integrity", ""))
        return LockedPackage(entry.name or name, version if version[:1].isdigit() else None, source=source, place=place)


def parse(text: str) -> Lock:
    raw = last_yaml_document(text)  # an earlier one locks pnpm itself
    require_format(raw, "lockfileVersion", newest=9)
    document = convert(raw, _Document, strict=False)
    starts: dict[str, list[str]] = {}
    declared: dict[str, str] = {}
    placed = []
    for folder, importer in (document.importers or {".": document}).items():
        for name, value, group in importer.each():
            is_bare = isinstance(value, str)
            direct = _Direct(importer.specifiers.get(name, ""), value) if is_bare else convert(value, _Direct)
            if folder == ".":
                declared[name] = direct.specifier
            if (key := document.key_of(name, direct.version)) and not direct.version.startswith("runtime:"):
                starts.setdefault(group, []).append(key)
                placed.append((key, f"{folder}/node_modules/{name}".removeprefix("./"), group))
    graph = document.graph
    needs = {key: [document.key_of(*edge) for edge in entry.dependencies.items()] for key, entry in graph.items()}
    groups = groups_of(starts, needs, {key for key, entry in graph.items() if entry.optional})
    rows = [(document.locked(key), group) for key, group in groups.items()]
    for key, place, group in placed:
        rows.append((document.locked(key, place), OPTIONAL if groups[key] == OPTIONAL else group))
    return lock_of(dict.fromkeys(rows), "pnpm install --frozen-lockfile", declared)
