"""uv.lock. Markers sit on the edges, so what a host needs is found by walking from the project."""

import re
import tomllib
from typing import Any

from packaging.utils import canonicalize_name

from fp.locks.model import MAIN, Lock, Locked, Markers, Wheel, holds, require_format, sha256_in

Table = dict[str, Any]
# Conflicting extras and groups appear in markers under made-up names, several of which may be on at once.
_CONFLICT_TERM = re.compile(r"extra (==|!=) '((?:extra|group|project)-\d+-[^']*)'")


def parse(text: str) -> Lock:
    document = tomllib.loads(text)
    require_format(document["version"], 1)
    graph = _Graph(document)
    declared: dict[str, str] = {
        canonicalize_name(requirement["name"]): requirement.get("specifier", "")
        for root in graph.roots
        if "." in root["source"].values()
        for requirement in _declared_in(root.get("metadata", {}))
    }
    packages = tuple(graph.locked[id(table)] for table in graph.tables if "virtual" not in table["source"])
    projects = tuple(root["name"] for root in sorted(graph.roots, key=lambda root: "." not in root["source"].values()))
    return Lock("python", packages, "uv sync --frozen", graph.select, declared=declared, projects=projects)


def _declared_in(metadata: Table) -> list[Table]:
    groups = metadata.get("requires-dev", {}).values()
    return [*metadata.get("requires-dist", []), *(requirement for group in groups for requirement in group)]


def _locked(table: Table) -> Locked:
    source = table["source"]
    wheels = []
    for wheel in table.get("wheels", []):
        url, path = wheel.get("url"), wheel.get("path")
        if path and "registry" in source:  # a folder of wheels
            path = f"{source['registry']}/{path}" if not path.startswith("/") else path
        filename = wheel.get("filename") or (url or path).partition("?")[0].rpartition("/")[2].replace("%2B", "+")
        wheels.append(Wheel(filename, sha256_in(wheel.get("hash")), url, path or source.get("path")))
    return Locked(
        canonicalize_name(table["name"]),
        table.get("version"),
        source=source.get("git") or source.get("url") or "",
        commit=source["git"].rpartition("#")[2] if "git" in source else None,
        is_local=bool(source.keys() & {"editable", "directory", "virtual"}),
        wheels=tuple(wheels),
    )


class _Graph:
    def __init__(self, document: Table) -> None:
        self.tables: list[Table] = document.get("package", [])
        self.locked = {id(table): _locked(table) for table in self.tables}
        self.by_name: dict[str, list[Table]] = {}
        for table in self.tables:
            self.by_name.setdefault(table["name"], []).append(table)
        self.manifest = document.get("manifest", {})
        members = self.manifest.get("members", [])
        self.roots = [
            table
            for table in self.tables
            if table["name"] in members or "." in (table["source"].get("editable"), table["source"].get("virtual"))
        ]

    def select(self, markers: Markers) -> dict[str, list[Locked]]:
        groups: dict[str, list[Locked]] = {MAIN: []}
        for root in self.roots:
            name, tag = root["name"], f"{len(root['name'])}-{root['name']}"
            is_main = "." in root["source"].values()
            own = [{"name": name, "source": root["source"]}]
            groups[MAIN if is_main else name] = self._walk(own, markers, {f"project-{tag}"})
            prefix = "" if is_main else f"{name}:"
            for extra in root.get("optional-dependencies", {}):
                edges = [own[0] | {"extra": [extra]}]
                groups[f"{prefix}[{extra}]"] = self._walk(edges, markers, {f"project-{tag}", f"extra-{tag}-{extra}"})
            for group, edges in root.get("dev-dependencies", {}).items():
                groups[prefix + group] = self._walk(own + edges, markers, {f"project-{tag}", f"group-{tag}-{group}"})
        for group, requirements in self.manifest.get("dependency-groups", {}).items():
            groups[group] = self._walk([r | {"extra": r.get("extras", [])} for r in requirements], markers, set())
        return groups

    def _walk(self, start: list[Table], markers: Markers, active: set[str]) -> list[Locked]:
        def settle(term: re.Match[str]) -> str:
            return "os_name != ''" if (term[2] in active) == (term[1] == "==") else "os_name == ''"

        seen: dict[int, set[str]] = {}
        found, edges = [], list(start)
        while edges:
            edge = edges.pop()
            if not holds(_CONFLICT_TERM.sub(settle, edge.get("marker", "")), markers, extra=""):
                continue
            for table in self.by_name.get(edge["name"], []):
                if any(key in edge and edge[key] != table.get(key) for key in ("version", "source")):
                    continue
                if id(table) not in seen:
                    seen[id(table)] = set()
                    edges += table.get("dependencies", [])
                    if "virtual" not in table["source"]:
                        found.append(self.locked[id(table)])
                for extra in set(edge.get("extra", [])) - seen[id(table)]:
                    seen[id(table)].add(extra)
                    edges += table.get("optional-dependencies", {}).get(extra, [])
        return found
