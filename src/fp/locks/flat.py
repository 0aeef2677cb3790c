"""The Python locks that list packages flat, each with its own marker: poetry, pdm, pipenv and pylock.toml."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from packaging.utils import canonicalize_name

from fp.locks.model import MAIN, UNSURE, Lock, Locked, Markers, Wheel, holds, require_format, sha256_in

Table = dict[str, Any]


class _Row(NamedTuple):
    package: Locked
    group: str
    marker: str | None


def _selector(
    rows: list[_Row], default_groups: frozenset[str] = frozenset()
) -> Callable[[Markers], dict[str, list[Locked]]]:
    def select(markers: Markers) -> dict[str, list[Locked]]:
        groups: dict[str, list[Locked]] = {MAIN: []}
        for package, group, marker in rows:
            for name in _groups_wanting(marker or "", group, markers, default_groups):
                groups.setdefault(name, []).append(package)
        return {name: packages if name == MAIN else groups[MAIN] + packages for name, packages in groups.items()}

    return select


def _groups_wanting(marker: str, group: str, markers: Markers, default_groups: frozenset[str]) -> list[str]:
    """A marker may itself name extras and groups, so each of those is tried."""

    def is_true(extra: str = "", dependency_group: str = "") -> bool:
        groups = default_groups | {dependency_group}
        return holds(marker, markers, extra=extra, extras={extra}, dependency_groups=set(groups))

    if is_true(dependency_group=group):
        return [group]
    names = set(re.findall(r"""["']([\w.-]+)["']""", marker)) if re.search("extra|dependency_groups", marker) else ()
    return [f"[{name}]" for name in names if is_true(extra=name)] + [n for n in names if is_true(dependency_group=n)]


def _lock(rows: list[_Row], remedy: str, default_groups: frozenset[str] = frozenset()) -> Lock:
    return Lock("python", tuple(dict.fromkeys(row.package for row in rows)), remedy, _selector(rows, default_groups))


def _wheels(files: list[Table]) -> tuple[Wheel, ...]:
    named = ((file.get("file") or file.get("url", "").rpartition("/")[2], file) for file in files)
    return tuple(Wheel(name, sha256_in(f.get("hash")), f.get("url")) for name, f in named if name.endswith(".whl"))


def parse_poetry(text: str) -> Lock:
    document = tomllib.loads(text)
    require_format(document["metadata"].get("lock-version", 1), 2)
    rows = []
    for table in document.get("package", []):
        source, name = table.get("source", {}), table["name"]
        package = Locked(
            canonicalize_name(name),
            table["version"],
            source=source.get("resolved_reference", ""),
            commit=source.get("resolved_reference") if source.get("type") == "git" else None,
            is_local=source.get("type") == "directory",
            wheels=_wheels(table.get("files") or document["metadata"].get("files", {}).get(name, [])),
        )
        marker = table.get("markers")
        for group in table.get("groups", [UNSURE]):  # before format 2.1, markers were on the edges
            its_marker = marker.get(group) if isinstance(marker, dict) else marker
            rows.append(_Row(package, MAIN if group == "main" else group, its_marker))
    edges = {canonicalize_name(table["name"]): _poetry_edges(table) for table in document.get("package", [])}
    return replace(_lock(rows, "poetry sync"), edges={str(name): its for name, its in edges.items()})


def _poetry_edges(table: Table) -> list[tuple[str, str | None]]:
    edges: list[tuple[str, str | None]] = []
    for name, value in table.get("dependencies", {}).items():
        for edge in value if isinstance(value, list) else [value if isinstance(value, dict) else {}]:
            if not edge.get("optional"):
                edges.append((canonicalize_name(name), edge.get("markers")))
    return edges


def parse_pdm(text: str) -> Lock:
    document = tomllib.loads(text)
    require_format(document["metadata"]["lock_version"], 4)
    rows = []
    for table in document.get("package", []):
        package = Locked(
            canonicalize_name(table["name"]),
            table.get("version"),
            source=table.get("revision", ""),
            commit=table.get("revision") if "git" in table else None,
            is_local="path" in table and not table["path"].endswith(".whl"),
            wheels=_wheels(table.get("files", [])),
        )
        marker = table.get("marker")
        rows += [_Row(package, MAIN if g == "default" else g, marker) for g in table.get("groups", [UNSURE])]
    return _lock(rows, "pdm sync --clean")


def parse_pipfile(text: str) -> Lock:
    document = json.loads(text)
    require_format(document["_meta"].get("pipfile-spec", 6), 6)
    rows = []
    for category, packages in document.items():
        for name, table in packages.items() if category != "_meta" else ():
            package = Locked(
                canonicalize_name(name),
                table.get("version", "").lstrip("=").strip("*") or None,
                source=table.get("ref", ""),
                commit=table.get("ref") if "git" in table else None,
                is_local="path" in table or table.get("editable", False),
                wheels=tuple(Wheel(None, sha256_in(digest)) for digest in table.get("hashes", [])),
            )
            rows.append(_Row(package, MAIN if category == "default" else category, table.get("markers")))
    return _lock(rows, "pipenv sync", frozenset({"default"}))


def parse_pylock(text: str) -> Lock:
    document = tomllib.loads(text)
    require_format(document["lock-version"], 1)
    rows = []
    for table in document.get("packages", []):
        wheels = []
        for wheel in [*table.get("wheels", []), *([table["archive"]] if "archive" in table else [])]:
            url, path = wheel.get("url"), wheel.get("path")
            filename = wheel.get("name") or (url or path).rpartition("/")[2].replace("%2B", "+")
            if filename.endswith(".whl"):
                wheels.append(Wheel(filename, wheel.get("hashes", {}).get("sha256"), url, path))
        commit = table.get("vcs", {}).get("commit-id")
        name, is_local = canonicalize_name(table["name"]), "directory" in table
        package = Locked(
            name, table.get("version"), source=commit or "", commit=commit, is_local=is_local, wheels=tuple(wheels)
        )
        rows.append(_Row(package, MAIN, table.get("marker")))
    return _lock(rows, "uv pip sync {path}", frozenset(document.get("default-groups", [])))
