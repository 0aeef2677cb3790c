"""A side's lockfiles, parsed once for all the hosts that have the same bytes."""

from collections.abc import Iterator
from typing import Any

from fp.checks.model import Side
from fp.ecosystems import parsers
from fp.ecosystems.locks import Lock, LockError
from fp.ecosystems.node.formats.package_json import PackageJson
from fp.ecosystems.python.formats.pyproject import Manifest

NOT_IN_STORE = "its text is not in the store; `fp export` writes a receipt with its objects"


def paths(side: Side) -> dict[str, str]:
    return side.facts.locks.files if side.facts.locks else {}


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def folders_upward(folder: str) -> Iterator[str]:
    yield folder
    while folder:
        folder = folder_of(folder[:-1])
        yield folder


def _parsed(side: Side, path: str) -> Any:
    name = name_of(path)
    digest = paths(side)[path]
    beside = paths(side).get(folder_of(path) + "package.json") if name == "yarn.lock" else None

    def compute() -> object:
        data = side.objects.read(digest)
        try:
            if data is None:
                return None
            if name == "package.json":
                return parsers.read_package_json(data)
            if name in parsers.MANIFESTS:
                return parsers.read_manifest(name, data)
            return parsers.read_lock(name, data, side.objects.read(beside))
        except LockError as error:
            return error.with_traceback(None)

    return side.objects.remembered((name, digest, beside), compute)


def lock(side: Side, path: str) -> Lock | LockError | None:
    """Return the parsed lock, or why it cannot be read, or None if its text is not in the store."""
    found: Lock | LockError | None = _parsed(side, path)
    return found


def manifest(side: Side, path: str) -> Manifest | LockError | None:
    found: Manifest | LockError | None = _parsed(side, path) if path in paths(side) else None
    return found


def package_json(side: Side, path: str) -> PackageJson | LockError | None:
    found: PackageJson | LockError | None = _parsed(side, path) if path in paths(side) else None
    return found
