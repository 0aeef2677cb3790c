"""pdm.lock."""

from msgspec import Struct, convert
from packaging.utils import canonicalize_name

from fp.ecosystems.locks import MAIN, UNSURE, Lock, LockedPackage, require_format
from fp.ecosystems.python.formats.flat import ListedFile, Row, lock_of, wheels_among
from fp.ecosystems.syntax import toml_document


class _Package(Struct):
    name: str
    version: str | None = None
    git: str | None = None
    revision: str | None = None
    path: str | None = None
    files: list[ListedFile] = []
    groups: tuple[str, ...] = (UNSURE,)
    marker: str | None = None


class _Metadata(Struct):
    lock_version: str


class _Document(Struct):
    metadata: _Metadata
    package: list[_Package] = []


def parse(text: str) -> Lock:
    raw = toml_document(text)
    require_format(raw, "metadata", "lock_version", newest=4)
    rows = []
    for entry in convert(raw, _Document).package:
        package = LockedPackage(
            canonicalize_name(entry.name),
            entry.version,
            source=entry.revision or "",
            commit=entry.revision if entry.git else None,
            is_local=entry.path is not None and not entry.path.endswith(".whl"),
            artifacts=wheels_among(entry.files),
        )
        rows += [Row(package, MAIN if group == "default" else group, entry.marker) for group in entry.groups]
    return lock_of(rows, "pdm sync --clean")
