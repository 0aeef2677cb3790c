"""Pipfile.lock."""

from typing import Any

from msgspec import Struct, convert
from packaging.utils import canonicalize_name

from fp.ecosystems.locks import MAIN, Artifact, Lock, LockedPackage, LockError, require_format, sha256_in
from fp.ecosystems.python.formats.flat import Row, lock_of
from fp.ecosystems.syntax import json_document


class _Package(Struct):
    version: str = ""
    git: str | None = None
    ref: str | None = None
    path: str | None = None
    editable: bool = False
    hashes: list[str] = []
    markers: str | None = None


def parse(text: str) -> Lock:
    categories = convert(json_document(text), dict[str, Any])
    require_format(categories, "_meta", "pipfile-spec", newest=6)
    if categories.pop("_meta", None) is None:
        raise LockError("it lacks `_meta`")
    rows = []
    for category, entries in convert(categories, dict[str, dict[str, _Package]], strict=False).items():
        for name, entry in entries.items():
            package = LockedPackage(
                canonicalize_name(name),
                entry.version.lstrip("=").strip("*") or None,
                source=entry.ref or "",
                commit=entry.ref if entry.git else None,
                is_local=entry.path is not None or entry.editable,
                artifacts=tuple(Artifact(None, sha256_in(digest)) for digest in entry.hashes),
            )
            rows.append(Row(package, MAIN if category == "default" else category, entry.markers))
    return lock_of(rows, "pipenv sync", frozenset({"default"}))
