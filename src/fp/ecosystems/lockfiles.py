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


def in_tree(side: Side, path: str) -> bool:
    """Whether the checkout is known to have a file, tracked or not."""
    tree = side.facts.tree
    listings = (side.objects.listing(digest) or () for digest in (tree.files, tree.ignored)) if tree else ()
    return path in paths(side) or any(path in listing for listing in listings)


def is_absent(side: Side, path: str) -> bool:
    """Whether the checkout is known to lack a file. A large folder that git ignores is listed by its name alone."""
    tree = side.facts.tree
    if path in paths(side) or path.startswith("../") or "/../" in path or not tree:
        return False
    is_listed = side.objects.listing(tree.files) is not None
    return is_listed and not any(in_tree(side, one) for one in (path, *folders_upward(folder_of(path))))


def _parsed(side: Side, path: str) -> Any:
    name = name_of(path)
    digest = paths(side)[path]

    def compute() -> object:
        data = side.objects.read(digest)
        try:
            if data is None:
                return None
            if name == "package.json":
                return parsers.read_package_json(data)
            if name in parsers.MANIFESTS:
                return parsers.read_manifest(name, data)
            return parsers.read_lock(name, data)
        except LockError as error:
            return error.with_traceback(None)

    return side.objects.remembered((name, digest), compute)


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
