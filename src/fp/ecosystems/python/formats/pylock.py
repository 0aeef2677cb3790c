"""pylock.toml, the format of PEP 751."""

import tomllib
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from fp.ecosystems.locks import MAIN, Artifact, Lock, LockedPackage, LockError, require_format
from fp.ecosystems.python.formats.flat import Row, lock_of

if TYPE_CHECKING:
    from packaging.pylock import Package


def parse(text: str) -> Lock:
    from packaging.pylock import Pylock, PylockValidationError  # slow to import, and few projects have one

    raw = tomllib.loads(text)
    require_format(raw, "lock-version", newest=1)
    try:
        document = Pylock.from_dict(raw)
    except PylockValidationError as error:
        raise LockError(str(error)) from None
    rows = []
    for entry in document.packages:
        commit = entry.vcs.commit_id if entry.vcs else None
        package = LockedPackage(
            entry.name,
            str(entry.version) if entry.version else None,
            source=commit or "",
            commit=commit,
            is_local=entry.directory is not None,
            artifacts=tuple(_wheels(entry)),
        )
        rows.append(Row(package, MAIN, str(entry.marker) if entry.marker else None))
    return lock_of(rows, "uv pip sync {path}", frozenset(document.default_groups or ()))


def _wheels(entry: "Package") -> Iterator[Artifact]:
    for wheel in entry.wheels or ():
        yield Artifact(wheel.filename, wheel.hashes.get("sha256"), wheel.url, wheel.path)
    if archive := entry.archive:
        filename = unquote((archive.url or archive.path or "").rpartition("/")[2])
        if filename.endswith(".whl"):
            yield Artifact(filename, archive.hashes.get("sha256"), archive.url, archive.path)
