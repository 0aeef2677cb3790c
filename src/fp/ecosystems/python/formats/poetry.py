"""poetry.lock."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct, convert
from packaging.utils import canonicalize_name

from fp.ecosystems.locks import MAIN, UNSURE, Lock, LockedPackage, require_format
from fp.ecosystems.python.formats.flat import ListedFile, Row, lock_of, wheels_among
from fp.ecosystems.syntax import toml_document


class _Source(Struct, frozen=True):
    type: str = ""
    url: str = ""
    resolved_reference: str = ""


class _Edge(Struct):
    optional: bool = False
    markers: str | None = None


class _Package(Struct):
    name: str
    version: str
    source: _Source = _Source()
    files: list[ListedFile] = []
    groups: tuple[str, ...] = (UNSURE,)  # before format 2.1, markers were on the edges
    markers: str | dict[str, str] | None = None  # one for all groups, or one for each
    dependencies: dict[str, str | _Edge | list[_Edge]] = {}


class _Metadata(Struct):
    files: dict[str, list[ListedFile]] = {}  # by package, before format 2


class _Document(Struct):
    metadata: _Metadata
    package: list[_Package] = []


def parse(text: str) -> Lock:
    raw = toml_document(text)
    require_format(raw, "metadata", "lock-version", newest=2)
    document = convert(raw, _Document)
    rows = []
    for entry in document.package:
        package = LockedPackage(
            canonicalize_name(entry.name),
            entry.version,
            source=entry.source.resolved_reference,
            commit=entry.source.resolved_reference if entry.source.type == "git" else None,
            is_local=entry.source.type == "directory",
            folder=entry.source.url if entry.source.type == "directory" else "",
            artifacts=wheels_among(entry.files or document.metadata.files.get(entry.name, [])),
        )
        for group in entry.groups:
            marker = entry.markers.get(group) if isinstance(entry.markers, dict) else entry.markers
            rows.append(Row(package, MAIN if group == "main" else group, marker))
    edges = {str(canonicalize_name(entry.name)): list(_required_by(entry)) for entry in document.package}
    return replace(lock_of(rows, "poetry sync"), edges=edges)


def _required_by(entry: _Package) -> Iterator[tuple[str, str | None]]:
    for name, value in entry.dependencies.items():
        edges = value if isinstance(value, list) else [_Edge() if isinstance(value, str) else value]
        yield from ((canonicalize_name(name), edge.markers) for edge in edges if not edge.optional)
