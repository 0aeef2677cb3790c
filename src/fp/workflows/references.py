"""What a REF is. It is tried as a receipt id, a host, a file and a git revision, in that order."""

import enum
import os
import re
import shutil
from collections.abc import Callable, Iterator

from fp.errors import UsageError
from fp.inventory.model import LOCAL
from fp.receipts.model import Stored
from fp.workflows.workspace import Workspace


class Meaning(enum.Enum):
    ID = "a receipt id"
    HOST = "a host"
    FILE = "a file"
    COMMIT = "a commit"


IN_THE_STORE = (Meaning.ID, Meaning.HOST, Meaning.COMMIT)


def meaning_of(space: Workspace, reference: str, allowed: tuple[Meaning, ...]) -> Meaning | None:
    """Return the first of the allowed meanings that the reference has."""
    is_known_host = reference == LOCAL or reference in space.inventory.hosts
    tests: dict[Meaning, Callable[[], object]] = {
        Meaning.ID: lambda: re.fullmatch(r"r-[0-9a-f]{4,}", reference),
        Meaning.HOST: lambda: is_known_host or next(space.store.search(hosts=[reference]), None),
        # A folder is seldom a capture, and often has a branch's name.
        Meaning.FILE: lambda: (
            os.path.exists(reference) and not (os.path.isdir(reference) and _commit(space, reference))
        ),
        Meaning.COMMIT: lambda: _commit(space, reference),
    }
    return next((meaning for meaning in Meaning if meaning in allowed and tests[meaning]()), None)


def find(space: Workspace, reference: str, allowed: tuple[Meaning, ...] = IN_THE_STORE) -> Stored:
    """Return the receipt with this id, or the newest of this host or at this commit."""
    meaning, location = meaning_of(space, reference, allowed), space.store.shelf.location
    if stored := next(_receipts(space, reference, meaning), None):
        return stored
    if meaning is Meaning.HOST:
        raise UsageError(f"There is no receipt of {reference} in {location} yet. Run `fp sweep {reference}`.")
    nor_a_file = ", and there is no such file" if Meaning.FILE in allowed and not meaning else ""
    raise UsageError(f"`{reference}` names no receipt in {location}{nor_a_file}. `fp log` lists them.")


def _receipts(space: Workspace, reference: str, meaning: Meaning | None) -> Iterator[Stored]:
    if meaning is Meaning.ID and (entry := space.store.entry_of(reference)):
        yield space.store.load(entry)
    elif meaning is Meaning.HOST:
        yield from space.store.search(hosts=[reference])
    elif meaning is Meaning.COMMIT and (commit := _commit(space, reference)):
        yield from (stored for stored in space.store.search(f"_{commit[:8]}_") if stored.receipt.commit == commit)


def _commit(space: Workspace, revision: str) -> str | None:
    return space.repository.resolve(revision) if space.repository and shutil.which("git") else None
