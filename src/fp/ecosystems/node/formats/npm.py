"""package-lock.json and npm-shrinkwrap.json."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from fp.ecosystems.locks import MAIN, Lock, LockedPackage, require_format
from fp.ecosystems.node.formats.common import DEV, OPTIONAL, lock_of, split_spec
from fp.ecosystems.node.formats.package_json import Dependencies


class _Package(Dependencies):
    name: str | None = None  # if its folder has another
    version: str | float = ""  # npm copies the root's from package.json, whatever it is
    integrity: str | bool | None = None  # npm 6 wrote `false` for these two at times
    resolved: str | bool | None = None
    link: bool = False
    dev: bool = False
    optional: bool = False
    dev_optional: bool = False
    peer: bool = False
    extraneous: bool = False
    in_bundle: bool = False
    os: Any = None
    cpu: Any = None

    @property
    def group(self) -> str:
        depends_on_platform = self.optional or self.dev_optional or self.os or self.cpu
        if depends_on_platform or self.peer or self.extraneous or self.in_bundle:
            return OPTIONAL
        return DEV if self.dev else MAIN


class _Document(Struct):
    packages: dict[str, _Package] = {}  # by folder, from format 2
    dependencies: dict[str, Any] = {}  # nested, in format 1


def parse(text: str) -> Lock:
    raw = json.loads(text)
    require_format(raw, "lockfileVersion", newest=3)
    document = convert(raw, _Document)
    entries = document.packages or dict(_flatten(document.dependencies, ""))
    rows = []
    for place, entry in entries.items():
        if "node_modules/" not in place or entry.link:
            continue
        name = entry.name or place.rpartition("node_modules/")[2]
        version = str(entry.version)
        if version.startswith("npm:"):  # an alias, in format 1
            name, version = split_spec(version[4:])
        source = str(entry.integrity or entry.resolved or "")
        package = LockedPackage(name, version if version[:1].isdigit() else None, source=source, place=place)
        rows.append((package, entry.group))
    return lock_of(rows, "npm ci", {name: spec for name, spec, _ in entries.get("", _Package()).each()})


def _flatten(nested: object, parent: str) -> Iterator[tuple[str, _Package]]:
    for name, entry in convert(nested, dict[str, _Package]).items():
        place = f"{parent}node_modules/{name}"
        entry.link = str(entry.version).startswith("file:")
        yield place, entry
        yield from _flatten(entry.dependencies or {}, place + "/")
