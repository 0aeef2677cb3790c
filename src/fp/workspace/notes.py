"""What fp remembers beside the evidence, to answer quickly: each host as it was last seen, and each check's verdict.

A note is never evidence. One that is lost, damaged or cannot be written costs only a line of `fp status`.
"""

import contextlib
from typing import TypeVar

import msgspec

from fp.store.store import NOTES
from fp.util.errors import StoreError
from fp.util.hashing import digest_of
from fp.workspace.model import Workspace

T = TypeVar("T")


def _path(workspace: Workspace, key: str) -> str:
    """Name a note's file. That depends on the repository too, as a store may serve several projects."""
    return f"{NOTES}/{digest_of(f'{workspace.project_key} {key}'.encode())[7:39]}.json"


def write_note(workspace: Workspace, key: str, note: msgspec.Struct) -> None:
    with contextlib.suppress(StoreError):
        if workspace.store.is_a_folder:
            with workspace.store.writing():
                workspace.store.backend.write(_path(workspace, key), msgspec.json.encode(note))


def read_note(workspace: Workspace, key: str, shape: type[T]) -> T | None:
    try:
        return msgspec.json.decode(workspace.store.backend.read(_path(workspace, key)) or b"", type=shape)
    except (StoreError, msgspec.DecodeError, RecursionError, UnicodeError):
        return None
