"""Digests of all the files below a folder of installed code."""

import os
from typing import List, NamedTuple, Optional, Sequence, Tuple

from fp.collector.context import ProbeContext
from fp.project import file_kinds
from fp.protocol.entries import WITHHELD


class _Listing(NamedTuple):
    files: List[str]
    secrets: List[str]  # the files that are not to be read
    with_bytecode: List[str]  # the folders that have a `__pycache__`, as "" or "PATH/"
    unreadable: List[str]


class HashedDirectory:
    """`files` maps each path below `root` to its SHA-256. Links to files are followed, as an import would."""

    def __init__(self, context: ProbeContext, root: str, skip: Sequence[str] = (), is_generated: bool = False) -> None:
        """A command may write to a folder that `is_generated`, and is not blamed for that."""
        self.root = root
        listing = _Listing(*context.digests.remembered("listing", root, lambda: _list(root, skip), tuple(skip)))
        self.with_bytecode = set(listing.with_bytecode)
        self.reading = context.digests.read(root, listing.files)
        withheld = dict.fromkeys(listing.secrets, WITHHELD)
        self.files = {**self.reading.digests, **withheld} if withheld else self.reading.digests
        self.unreadable = [root + "/" + path for path in (*listing.unreadable, *self.reading.failures)]
        # Equal for two that have the same files, if change times can vouch for that.
        self.token = (self.reading.token, listing.secrets) if self.reading.token and not self.unreadable else None
        if not is_generated:
            context.installed[root] = self.reading


def _list(root: str, skip: Sequence[str]) -> Tuple[Tuple[List[str], ...], Optional[List[str]]]:
    """Return a `_Listing`'s fields, and the folders and links whose states show whether it still holds."""
    listing = _Listing([], [], [], [])
    watched, pending, followed = [], [""], {os.path.realpath(root)}
    while pending:
        folder = pending.pop()
        watched.append(folder or ".")
        try:
            entries = list(os.scandir(root + "/" + folder))
        except OSError:
            listing.unreadable.append(folder)
            continue
        watched += [folder + entry.name for entry in entries if entry.is_symlink()]
        for entry in entries:
            path = folder + entry.name
            try:
                if entry.is_file():
                    (listing.secrets if file_kinds.is_secret_path(path) else listing.files).append(path)
                elif entry.name == "__pycache__":
                    listing.with_bytecode.append(folder)
                elif entry.is_dir() and path not in skip:
                    if not (entry.is_symlink() and _is_repeat(entry.path, followed)):
                        pending.append(path + "/")
            except OSError:  # a link that loops, or leads where this user may not go
                listing.unreadable.append(path)
    return tuple(listing), None if listing.unreadable else watched


def _is_repeat(link: str, followed: "set[str]") -> bool:
    """Return whether a link leads to a folder that is already walked or is above it, and remember its target."""
    target = os.path.realpath(link)
    if target in followed or os.path.realpath(os.path.dirname(link)).startswith(target.rstrip("/") + "/"):
        return True
    followed.add(target)
    return False
