"""pylock.toml, the format of PEP 751.

`packaging.pylock` refuses files that installers write and use, such as uv's for an index that gives no hashes.
"""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from msgspec import Struct, convert
from packaging.utils import canonicalize_name

from fp.ecosystems.locks import MAIN, Artifact, Lock, LockedPackage, require_format
from fp.ecosystems.python.formats.flat import Row, lock_of
from fp.ecosystems.syntax import toml_document


class _File(Struct):
    name: str | None = None
    url: str | None = None
    path: str | None = None
    hashes: dict[str, str] = {}


class _Vcs(Struct, rename="kebab"):
    commit_id: str | None = None


class _Package(Struct):
    name: str
    version: str | None = None
    marker: str | None = None
    vcs: _Vcs | None = None
    directory: dict[str, Any] | None = None
    archive: _File | None = None
    wheels: list[_File] = []


class _Document(Struct, rename="kebab"):
    lock_version: str
    default_groups: frozenset[str] = frozenset()
    packages: list[_Package] = []


def parse(text: str) -> Lock:
    raw = toml_document(text)
    require_format(raw, "lock-version", newest=1)
    document = convert(raw, _Document)
    rows = []
    for entry in document.packages:
        commit = entry.vcs.commit_id if entry.vcs else None
        package = LockedPackage(
            canonicalize_name(entry.name),
            entry.version,
            source=commit or "",
            commit=commit,
            is_local=entry.directory is not None,
            artifacts=tuple(_wheels(entry)),
        )
        rows.append(Row(package, MAIN, entry.marker))
    return lock_of(rows, "uv pip sync {path}", document.default_groups)


def _wheels(entry: _Package) -> Iterator[Artifact]:
    for file in filter(None, (*entry.wheels, entry.archive)):
        filename = file.name or unquote((file.url or file.path or "").rpartition("/")[2])
        if filename.endswith(".whl"):
            yield Artifact(filename, file.hashes.get("sha256"), file.url, file.path)
