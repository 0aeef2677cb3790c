"""What each manifest of a workspace asks for, against what the lock recorded for it."""

from collections.abc import Iterator

from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, PEER, LockedPackage
from fp.ecosystems.node.formats.graph import Graph, LockedProject, Mismatch, Platform
from fp.ecosystems.node.formats.manifests import Dependency, PackageJson, excludes
from fp.redaction.redact import MASK

_SECTIONS = {MAIN: "dependencies", DEV: "devDependencies", OPTIONAL: "optionalDependencies", PEER: "peerDependencies"}


def mismatches(graph: Graph, platform: Platform | None) -> list[Mismatch]:
    """Return one for each package that is at fault. The first says it best, since the others follow from it."""
    found: dict[str, Mismatch] = {}
    absent = (*_absent_entries(graph), *_absent_native_builds(graph, platform))
    for mismatch in (*graph.other_mismatches(), *_changed_projects(graph), *absent):
        found.setdefault(mismatch.subject, mismatch)
    return list(found.values())


def _changed_projects(graph: Graph) -> Iterator[Mismatch]:
    for folder in dict.fromkeys([*graph.projects, *graph.members()]):
        if not (manifest := graph.workspace.manifest(folder)):
            continue
        if folder in graph.projects:
            yield from _changed_dependencies(graph, f"{{root}}{folder}package.json", manifest, graph.projects[folder])
        elif graph.rejects_new_member(manifest):
            yield Mismatch(folder, f"{{root}}{folder} is a member of the workspace, which {{lock}} does not have")


def _changed_dependencies(graph: Graph, path: str, manifest: PackageJson, project: LockedProject) -> Iterator[Mismatch]:
    pins = {edge.name: graph.entries[edge.key].package for edge in project.edges if edge.key}
    asks = graph.asks(manifest)
    for name, asked in asks.items():
        recorded, pinned = project.recorded.get(name), pins.get(name)
        if MASK not in asked.spec and not graph.accepts(asked, recorded, pinned):
            settings = graph.workspace.settings
            spec = (settings and settings.range_for(name, asked.spec)) or asked.spec
            text = f"{path} asks for {name} {spec}{_what_the_lock_has(asked, recorded, pinned)}"
            yield Mismatch(name, text, spec, pinned.version if pinned else None)
    for name, recorded in project.recorded.items():
        if name not in asks and graph.rejects_removed_dependency(recorded):
            yield Mismatch(name, f"{path} no longer asks for {name}, but {{lock}} still does", None, recorded.spec)


def _what_the_lock_has(asked: Dependency, recorded: Dependency | None, pinned: LockedPackage | None) -> str:
    if pinned and excludes(asked.spec, pinned.version):
        return f", but {{lock}} pins {pinned.version}"
    if not recorded or not pinned:
        return ", which {lock} does not have"
    if recorded.spec != asked.spec:
        return f", but {{lock}} was written for {recorded.spec}"
    return f" in {_SECTIONS[asked.group]}, but {{lock}} has it in {_SECTIONS[recorded.group]}"


def _absent_entries(graph: Graph) -> Iterator[Mismatch]:
    """Yield the dependencies without an entry, as a bad merge or a changed resolution leaves them."""
    needers = [(f"{{root}}{folder}package.json", project.edges) for folder, project in graph.projects.items()]
    for key in dict.fromkeys([*graph.needed_by(MAIN), *graph.needed_by(DEV)]):
        needers.append((_title(graph.entries[key].package), graph.entries[key].edges))
    for title, edges in needers:
        for edge in edges:
            if not edge.key and edge.group != OPTIONAL:
                yield Mismatch(edge.name, f"{title} needs {edge.name}, which {{lock}} does not have")


def _absent_native_builds(graph: Graph, platform: Platform | None) -> Iterator[Mismatch]:
    """Yield this platform's native packages that the lock lacks, as it may if written from another's node_modules."""
    if not platform:
        return
    for key in dict.fromkeys([*graph.needed_by(MAIN), *graph.needed_by(DEV), *graph.needed_by(OPTIONAL)]):
        entry = graph.entries[key]
        for edge in entry.edges:
            if not edge.key and edge.group == OPTIONAL and platform.is_named_by(edge.name):
                text = f"{_title(entry.package)} needs {edge.name} on this platform, which {{lock}} does not have"
                yield Mismatch(edge.name, text)


def _title(package: LockedPackage) -> str:
    return f"{package.name} {package.version or ''}".rstrip()
