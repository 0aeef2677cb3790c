"""Chooses the parser by a file's name, and turns each way that it can fail into one error."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from fp.collector.probes.locks import decode
from fp.locks import compiled, flat, manifests, node, requirements, uv
from fp.locks.manifests import Manifest
from fp.locks.model import Lock, LockError

_PARSERS: dict[str, Callable[[str], Lock]] = {
    "uv.lock": uv.parse,
    "poetry.lock": flat.parse_poetry,
    "pdm.lock": flat.parse_pdm,
    "Pipfile.lock": flat.parse_pipfile,
    "package-lock.json": node.parse_npm,
    "npm-shrinkwrap.json": node.parse_npm,
    "pnpm-lock.yaml": node.parse_pnpm,
    "Cargo.lock": compiled.parse_cargo,
    "go.sum": compiled.parse_go_sum,
    "go.mod": compiled.parse_go_mod,
}
MANIFESTS = ("pyproject.toml", "Pipfile", "package.json")


@contextlib.contextmanager
def explained() -> Iterator[None]:
    """The parsers take a file's shape on trust, so a wrong shape shows up as one of these."""
    try:
        yield
    except KeyError as error:
        raise LockError(f"it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise LockError(" ".join(str(error).split())[:200] or type(error).__name__) from None


def is_requirements(name: str) -> bool:
    return name not in (*_PARSERS, *MANIFESTS, "yarn.lock") and not name.startswith("pylock.")


def read_lock(name: str, data: bytes, package_json: bytes | None = None) -> Lock:
    text = decode(data)
    if conflict := re.search(r"(?m)^<{7} ", text):
        raise LockError(f"line {text.count(chr(10), 0, conflict.start()) + 1} has a merge conflict")
    with explained():
        if name == "yarn.lock":
            return node.parse_yarn(text, read_package_json(package_json or b"{}"))
        other = flat.parse_pylock if name.startswith("pylock.") else requirements.parse
        lock = _PARSERS.get(name, other)(text)
        if not all(isinstance(p.name, str) and isinstance(p.version, str | None) for p in lock.packages):
            raise LockError("a name or a version in it is not text")
        return lock


def read_manifest(name: str, data: bytes) -> Manifest:
    with explained():
        return (manifests.parse_pipfile if name == "Pipfile" else manifests.parse_pyproject)(decode(data))


def read_package_json(data: bytes) -> dict[str, Any]:
    with explained():
        document = dict(json.loads(decode(data)))
        return document | {section: dict(document.get(section) or {}) for section in node.SECTIONS}
