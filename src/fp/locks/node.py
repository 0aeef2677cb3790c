"""package-lock.json, pnpm-lock.yaml and yarn.lock.

The groups are MAIN, "dev" and "optional". Whatever depends on the platform is optional.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from fp.locks.model import MAIN, Lock, Locked, LockError, require_format

Table = dict[str, Any]
SECTIONS = {"dependencies": MAIN, "devDependencies": "dev", "optionalDependencies": "optional"}


def range_in(spec: str) -> str | None:
    """Return the versions that a dependency asks for, unless it names a tag, a folder or a URL."""
    import nodesemver  # slow to import, and needed only where a lock and its manifest disagree

    found: str | None = nodesemver.valid_range(re.sub(r"^npm:(@?[^@]+@)?", "", spec), loose=False)
    return found


def allows(wanted_range: str, version: str) -> bool:
    import nodesemver

    try:
        return wanted_range == "*" or bool(nodesemver.satisfies(version, wanted_range, loose=True))
    except ValueError:  # not a version at all
        return False


def _lock(rows: Iterable[tuple[Locked, str]], remedy: str, declared: dict[str, str]) -> Lock:
    groups: dict[str, list[Locked]] = {MAIN: [], "dev": [], "optional": []}
    for package, group in rows:
        groups[group].append(package)
    packages = tuple(package for group in groups.values() for package in group)
    return Lock("node", packages, remedy, lambda _: groups, declared=declared)


def parse_npm(text: str) -> Lock:
    document = json.loads(text)
    require_format(document.get("lockfileVersion", 1), 3)
    tables = document.get("packages") or dict(_flatten(document.get("dependencies", {}), ""))
    rows = []
    for place, table in tables.items():
        if "node_modules/" not in place or table.get("link"):
            continue
        name, version = table.get("name") or place.rpartition("node_modules/")[2], table.get("version", "")
        if version.startswith("npm:"):  # an alias, in format 1
            name, version = _split(version[4:])
        is_optional = any(table.get(key) for key in ("optional", "os", "cpu", "extraneous", "peer", "inBundle"))
        group = "optional" if is_optional or table.get("devOptional") else "dev" if table.get("dev") else MAIN
        source = table.get("integrity") or table.get("resolved") or ""
        rows.append((Locked(name, version if version[:1].isdigit() else None, source=source, place=place), group))
    root = tables.get("", {})
    return _lock(rows, "npm ci", {name: spec for section in SECTIONS for name, spec in root.get(section, {}).items()})


def _flatten(dependencies: Table, parent: str) -> Iterator[tuple[str, Table]]:
    for name, table in dependencies.items():
        place = f"{parent}node_modules/{name}"
        yield place, table | {"link": table.get("version", "").startswith("file:")}
        yield from _flatten(table.get("dependencies", {}), place + "/")


def _split(spec: str) -> tuple[str, str]:
    """ "@scope/name@1.0" as its name and the rest."""
    at = spec.index("@", 1)
    return spec[:at], spec[at + 1 :]


def _yaml_documents(text: str) -> list[Any]:
    import yaml

    if re.search(r"[\[{]{100}|(?:- ){100}| {400}", text):
        raise LockError("it is nested too deeply")
    try:
        return list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))  # scalars stay text
    except yaml.YAMLError as error:
        raise LockError(f"it is not valid YAML: {' '.join(str(error).split())[:150]}") from None


def _grouped(starts: dict[str, list[str]], needs: dict[str, list[str]], optional: set[str]) -> dict[str, str]:
    """The group of each key: the first whose packages cannot do without it."""
    groups: dict[str, str] = {}
    for group in (MAIN, "dev"):
        pending = list(starts.get(group, []))
        while pending:
            key = pending.pop()
            if key in needs and key not in groups and key not in optional:
                groups[key] = group
                pending += needs[key]
    return {key: groups.get(key, "optional") for key in needs}


def parse_pnpm(text: str) -> Lock:
    document = _yaml_documents(text)[-1]  # an earlier one locks pnpm itself
    require_format(document["lockfileVersion"], 9)
    is_old = float(document["lockfileVersion"]) < 6
    packages = document.get("packages") or {}
    snapshots = document.get("snapshots") or packages

    def key_of(name: str, version: str) -> str:
        plain = f"/{name}/{version}" if is_old else f"{name}@{version}"
        return next((key for key in (plain, "/" + plain, version) if key in snapshots), "")

    def locked(key: str, place: str = "") -> Locked:
        bare = re.sub(r"_[^/]*$", "", key) if is_old else key.partition("(")[0]
        table = packages.get(bare) or packages.get(key) or {}
        if is_old:
            name, _, version = bare.lstrip("/").rpartition("/")
        else:  # a URL has no "@", and then the table gives the name
            name, version = _split(bare.lstrip("/")) if "@" in bare.lstrip("/")[1:] else ("", "")
        name, version = table.get("name", name), table.get("version", version)
        source = table.get("resolution", {}).get("integrity", "")
        return Locked(name, version if version[:1].isdigit() else None, source=source, place=place)

    starts: dict[str, list[str]] = {}
    direct, declared = [], {}
    for folder, importer in (document.get("importers") or {".": document}).items():
        for section, group in SECTIONS.items():
            for name, entry in (importer.get(section) or {}).items():
                version = entry if isinstance(entry, str) else entry["version"]
                if folder == ".":
                    declared[name] = importer["specifiers"][name] if isinstance(entry, str) else entry["specifier"]
                if (key := key_of(name, version)) and not version.startswith("runtime:"):
                    starts.setdefault(group, []).append(key)
                    direct.append((key, f"{folder}/node_modules/{name}".removeprefix("./"), group))
    needs = {key: [key_of(*edge) for edge in (t or {}).get("dependencies", {}).items()] for key, t in snapshots.items()}
    groups = _grouped(starts, needs, {key for key, table in snapshots.items() if (table or {}).get("optional")})
    rows = [(locked(key), group) for key, group in groups.items()]
    rows += [(locked(key, place), "optional" if groups[key] == "optional" else group) for key, place, group in direct]
    return _lock(dict.fromkeys(rows), "pnpm install --frozen-lockfile", declared)


def parse_yarn(text: str, manifest: Table) -> Lock:
    """A yarn.lock does not say what the project itself asked for, so this needs its package.json."""
    is_berry = re.search(r"(?m)^__metadata:", text) is not None
    entries = _yaml_documents(text)[0] if is_berry else _classic_entries(text)
    if is_berry:
        require_format(entries.pop("__metadata")["version"], 10)
    keys = {spec.strip('" '): key for key in entries for spec in key.split(", ")}

    def key_of(name: str, spec: str) -> str:
        return keys.get(f"{name}@{spec}") or keys.get(f"{name}@npm:{spec}") or ""

    def locked(key: str, place: str = "") -> Locked:
        name, rest = _split(entries[key].get("resolution") or key.split(", ")[0].strip('"'))
        if re.match(r"npm:.+@", rest):
            name = _split(rest[4:])[0]
        return Locked(name, entries[key]["version"], source=entries[key].get("integrity", ""), place=place)

    def required(table: Table) -> list[str]:
        meta = table.get("dependenciesMeta", {})
        return [key_of(n, s) for n, s in table.get("dependencies", {}).items() if not meta.get(n, {}).get("optional")]

    needs = {key: required(t) for key, t in entries.items() if not re.search("@(workspace|link|portal):", key)}
    wanted = [(n, s, group) for section, group in SECTIONS.items() for n, s in manifest.get(section, {}).items()]
    starts = {group: [key_of(n, s) for n, s, its in wanted if its == group] for group in (MAIN, "dev")}
    groups = _grouped(starts, needs, {key for key in needs if "conditions" in entries[key]})
    rows = [(locked(key), group) for key, group in groups.items()]
    rows += [(locked(key, f"node_modules/{n}"), groups[key]) for n, s, _ in wanted if (key := key_of(n, s)) in groups]
    # A range that the lock has no entry for is declared there as something else, or not at all.
    names = {_split(spec)[0] for spec in keys}
    may_differ = manifest.get("resolutions") or manifest.get("workspaces")
    declared = {
        n: s if key_of(n, s) or may_differ else "another range" for n, s, _ in wanted if n in names or may_differ
    }
    return _lock(rows, "yarn install --immutable" if is_berry else "yarn install --frozen-lockfile", declared)


def _classic_entries(text: str) -> dict[str, Table]:
    entries: dict[str, Table] = {}
    levels: list[Table] = [entries]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        depth, line = (len(line) - len(line.lstrip(" "))) // 2, line.strip()
        pair = re.fullmatch(r'"?([^" ]+)"? +"?(.*?)"?', line)
        if depth >= len(levels) or not (line.endswith(":") or (pair and depth)):
            raise LockError(f"line {number} is not in yarn's format: {line[:60]}")
        if line.endswith(":"):
            levels[depth + 1 :] = [levels[depth].setdefault(line[:-1], {})]
        elif pair:
            levels[depth][pair[1]] = pair[2]
    return entries
