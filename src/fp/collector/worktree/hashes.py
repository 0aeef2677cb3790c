"""Reads every file of the tree once, for its digest and to see whether it is as committed."""

import errno
import hashlib
import itertools
import os
from typing import Dict, List, Optional, Tuple

from fp.collector.change_times import FileState, state_of
from fp.collector.context import ProbeContext, once
from fp.collector.probes.locks import dependency_texts
from fp.collector.worktree.conversions import (
    LFS_HEADER,
    Conversion,
    blob_hasher,
    blob_id,
    conversions,
    with_plain_line_ends,
)
from fp.collector.worktree.walk import Worktree, worktree_of
from fp.git.repository import LINK, Repository
from fp.project import file_kinds
from fp.protocol.entries import WITHHELD, TreeEntry
from fp.util.files import BLOCK, Failures, each_opened, stamp

_RETURN = ord("\r")


class WorktreeHashes:
    def __init__(self) -> None:
        self.listing: Dict[str, str] = {}  # each as TreeEntry reads it
        self.dirty: Dict[str, str] = {}
        self.overlooked: Dict[str, str] = {}  # departures that git is set to overlook, so they are not dirty
        self.withheld: Dict[str, str] = {}  # files whose digest, if any, leaves something out
        self.stamps: Dict[str, int] = {}
        self.lfs_pointers: List[str] = []
        self.sources: Dict[str, FileState] = {}
        self.unreadable: Dict[str, str] = {}


@once
def hashes_of(context: ProbeContext) -> WorktreeHashes:
    worktree = worktree_of(context)
    hashes = WorktreeHashes()
    hashes.unreadable.update(worktree.unreadable)
    _read_all(context, worktree, hashes)
    hashes.overlooked.update(dict.fromkeys(worktree.respelled, "letter case"))
    _clear_converted(worktree, hashes)
    expected = worktree.committed.keys() - worktree.left_out
    for path in sorted(expected.difference(hashes.listing, hashes.unreadable)):
        hashes.dirty[path] = "deleted"
    for path, submodule in worktree.submodules.items():
        if submodule["head"] != submodule["recorded"]:
            hashes.dirty[path] = "moved" if submodule["head"] else "empty"
    _withhold(context, hashes)
    return hashes


def _read_all(context: ProbeContext, worktree: Worktree, hashes: WorktreeHashes) -> None:
    untracked = [path for path in worktree.files if path not in worktree.committed]
    hashes.withheld.update(dict.fromkeys(filter(file_kinds.is_secret_path, untracked), "untracked"))
    wanted = [path for path in worktree.files if path not in hashes.withheld]
    links: List[Tuple[str, Optional[int]]] = [(path, None) for path in wanted if path in worktree.links]
    failures: Failures = {}
    opened = each_opened(worktree.root, [path for path in wanted if path not in worktree.links], failures)
    for path, fd in itertools.chain(links, opened):
        try:
            _read(context, worktree, hashes, path, fd)
        except OSError as error:
            failures[path] = error.errno
    for path, number in failures.items():
        if number != errno.ENOENT:
            hashes.unreadable[path] = f"{worktree.absolute(path)}: {os.strerror(number or errno.EIO)}"
    if worktree.repository:
        hashes.dirty.update((path, "untracked") for path in untracked if path not in failures)


def _read(context: ProbeContext, worktree: Worktree, hashes: WorktreeHashes, path: str, fd: Optional[int]) -> None:
    """Hash one file, or one link, which has no `fd`."""
    committed_mode, committed_blob = worktree.committed.get(path, (None, None))
    if fd is None:
        target = os.fsencode(os.readlink(worktree.absolute(path)))
        status = os.lstat(worktree.absolute(path))
        mode = LINK
        digest = hashlib.sha256(target).hexdigest()
        blob = committed_blob and blob_id(committed_blob, len(target), iter([target]))
    else:
        status = os.fstat(fd)
        first = os.read(fd, BLOCK)
        digest, blob, has_return = _hash_file(fd, first, status.st_size, committed_blob)
        if has_return and b"\0" not in first[:8000]:
            digest = _with_plain_digest(digest, worktree.absolute(path))
        mode = "100755" if status.st_mode & 0o100 else "100644"
        if path[-3:] == ".py":
            hashes.sources[path] = state_of(status)
        if len(first) < 200 and first.startswith(LFS_HEADER):
            hashes.lfs_pointers.append(path)
    hashes.listing[path] = mode + " " + digest
    if committed_blob is None:
        return
    if context.keeps_stamps:
        hashes.stamps[worktree.absolute(path)] = stamp(status)
    if committed_blob != blob:
        hashes.dirty[path] = "modified"
    elif committed_mode != mode:
        hashes.dirty[path] = "mode"


def _hash_file(fd: int, first: bytes, size: int, like: Optional[str]) -> Tuple[str, Optional[str], bool]:
    """Return the SHA-256, git's blob id (of the same kind as `like`), and whether it holds a carriage return."""
    digest = hashlib.sha256(first)
    blob = blob_hasher(like, size, first) if like else None
    has_return = _RETURN in first
    data = os.read(fd, BLOCK) if len(first) != size or size == BLOCK else b""
    while data:
        digest.update(data)
        if blob:
            blob.update(data)
        has_return = has_return or _RETURN in data
        data = os.read(fd, BLOCK)
    return digest.hexdigest(), blob.hexdigest() if blob else None, has_return


def _with_plain_digest(digest: str, location: str) -> str:
    """Add the digest that a file has with LF line ends, if that differs."""
    plain = hashlib.sha256()
    for block in with_plain_line_ends(location):
        plain.update(block)
    return digest if plain.hexdigest() == digest else digest + " " + plain.hexdigest()


def _clear_converted(worktree: Worktree, hashes: WorktreeHashes) -> None:
    """Take out of `dirty` each file whose bytes or mode differ only as its repository's settings say."""
    entries = {path: TreeEntry.parse(hashes.listing[path]) for path in hashes.dirty if path in worktree.committed}
    modified = {path: entry for path, entry in entries.items() if hashes.dirty[path] == "modified"}
    found = conversions(worktree, modified)
    for path, entry in entries.items():
        committed_mode = worktree.committed[path][0]
        if path in modified and found.get(path) is not Conversion.BY_GIT:
            hashes.dirty[path] = "line-endings" if path in found else "modified"
        elif entry.mode == committed_mode:
            del hashes.dirty[path]
        elif _overlooks(worktree.repositories[worktree.owner_of(path)], committed_mode, entry.mode):
            del hashes.dirty[path]
            hashes.overlooked.setdefault(path, "mode")
        else:
            hashes.dirty[path] = "mode"


def _overlooks(repo: Repository, committed_mode: str, mode: str) -> bool:
    """Return whether git is set to keep the committed mode, as on a file system without links or the x bit."""
    setting = "core.symlinks" if committed_mode == LINK else "core.filemode"
    return mode != LINK and not repo.is_on(setting, default=True)


def _withhold(context: ProbeContext, hashes: WorktreeHashes) -> None:
    """Replace each digest that was taken over a secret."""
    for path in list(filter(file_kinds.is_secret_path, hashes.listing)):
        hashes.listing[path] = TreeEntry.parse(hashes.listing[path]).mode + " " + WITHHELD
        hashes.withheld[path] = "modified" if path in hashes.dirty else "committed"
    for path, text in dependency_texts(context).items():
        if text.masked and path in hashes.listing:
            mode = TreeEntry.parse(hashes.listing[path]).mode
            hashes.listing[path] = mode + " " + hashlib.sha256(text.data).hexdigest()
            hashes.withheld[path] = "masked and modified" if path in hashes.dirty else "masked"
