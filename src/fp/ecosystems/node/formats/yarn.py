"""yarn.lock, in the classic format and in the YAML of yarn 2 and later."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from fp.ecosystems.locks import MAIN, Lock, LockedPackage, LockError, require_format
from fp.ecosystems.node.formats.common import DEV, groups_of, last_yaml_document, lock_of, split_spec
from fp.ecosystems.node.formats.package_json import PackageJson

_STALE = "another range"  # which no manifest asks for


class _Meta(Struct):
    optional: bool = False


class _Package(Struct, rename="camel"):
    version: str
    resolution: str = ""
    integrity: str = ""
    conditions: str = ""  # such as "os=darwin"
    dependencies: dict[str, str] = {}
    dependencies_meta: dict[str, _Meta] = {}

    def required(self) -> Iterator[tuple[str, str]]:
        optional = {name for name, meta in self.dependencies_meta.items() if meta.optional}
        return ((name, spec) for name, spec in self.dependencies.items() if name not in optional)


def parse(text: str, manifest: PackageJson) -> Lock:
    """A yarn.lock does not say what the project itself asked for, so this needs its package.json."""
    is_berry = re.search(r"(?m)^__metadata:", text) is not None
    raw = last_yaml_document(text) if is_berry else _read_classic(text)
    require_format(raw, "__metadata", "version", newest=10)
    if is_berry and not raw.pop("__metadata", None):
        raise LockError("it ends in its header")
    entries = convert(raw, dict[str, _Package], strict=False)
    keys = {spec.strip('" '): key for key in entries for spec in key.split(", ")}  # a key lists all its ranges

    def key_of(name: str, spec: str) -> str:
        return keys.get(f"{name}@{spec}") or keys.get(f"{name}@npm:{spec}") or ""

    needs = {
        key: [key_of(*edge) for edge in entry.required()]
        for key, entry in entries.items()
        if not re.search("@(workspace|link|portal):", key)
    }
    direct = [(name, key_of(name, spec), group) for name, spec, group in manifest.each()]
    starts = {group: [key for _, key, its in direct if its == group] for group in (MAIN, DEV)}
    groups = groups_of(starts, needs, {key for key in needs if entries[key].conditions})
    rows = [(_locked(key, entries[key]), group) for key, group in groups.items()]
    for name, key, _ in direct:
        if key in groups:
            rows.append((_locked(key, entries[key], f"node_modules/{name}"), groups[key]))

    # A range that the lock has no entry for is declared there as something else, or not at all.
    names = {split_spec(spec)[0] for spec in keys}
    declared = {}
    for name, spec, _ in manifest.each():
        if key_of(name, spec) or manifest.resolutions or manifest.workspaces:
            declared[name] = spec
        elif name in names:
            declared[name] = _STALE
    return lock_of(rows, "yarn install --immutable" if is_berry else "yarn install --frozen-lockfile", declared)


def _locked(key: str, entry: _Package, place: str = "") -> LockedPackage:
    name, rest = split_spec(entry.resolution or key.split(", ")[0].strip('"'))
    if re.match(r"npm:.+@", rest):  # an alias
        name = split_spec(rest[4:])[0]
    return LockedPackage(name, entry.version, source=entry.integrity, place=place)


def _read_classic(text: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    levels: list[dict[str, Any]] = [entries]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        depth = (len(line) - len(line.lstrip(" "))) // 2
        line = line.strip()
        pair = re.fullmatch(r'"?([^" ]+)"? +"?(.*?)"?', line)
        if depth >= len(levels) or not (line.endswith(":") or (pair and depth)):
            raise LockError(f"line {number} is not in yarn's format: {line[:60]}")
        if line.endswith(":"):
            levels[depth][line[:-1]] = {}
            levels[depth + 1 :] = [levels[depth][line[:-1]]]
        elif pair:
            levels[depth][pair[1]] = pair[2]
    return entries
