"""Reads every file of the tree once, for its digest and to see whether it is as committed."""

import errno
import hashlib
import itertools
import os
from typing import Dict, Iterator, List, Optional, Tuple

from fp.collector.context import ProbeContext, once
from fp.collector.hashed_directory import SourceTimes, source_times
from fp.collector.probes.locks import dependency_texts
from fp.collector.worktree.walk import Worktree, worktree_of
from fp.shared import file_kinds
from fp.shared.files import BLOCK, Failures, blocks, each_opened, stamp
from fp.shared.hashing import WITHHELD
from fp.shared.tree_entry import TreeEntry

_RETURN = ord("\r")
_LFS_HEADER = b"version https://git-lfs"


class WorktreeHashes:
    def __init__(self) -> None:
        self.listing: Dict[str, str] = {}  # each as TreeEntry reads it
        self.dirty: Dict[str, str] = {}
        self.withheld: Dict[str, str] = {}  # files whose digest, if any, leaves something out
        self.stamps: Dict[str, int] = {}
        self.lfs_pointers: List[str] = []
        self.sources: Dict[str, SourceTimes] = {}
        self.unreadable: Dict[str, str] = {}


@once
def hashes_of(context: ProbeContext) -> WorktreeHashes:
    worktree = worktree_of(context)
    hashes = WorktreeHashes()
    hashes.unreadable.update(worktree.unreadable)
    _read_all(context, worktree, hashes)
    _excuse_conversions(worktree, hashes)
    for path in sorted(worktree.committed.keys() - hashes.listing.keys() - hashes.unreadable.keys()):
        hashes.dirty[path] = "deleted"
    for path, submodule in worktree.submodules.items():
        if submodule["head"] != submodule["recorded"]:
            hashes.dirty[path] = "moved" if submodule["head"] else "empty"
    _withhold(context, worktree, hashes)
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
        mode = "120000"
        digest = hashlib.sha256(target).hexdigest()
        blob = committed_blob and _blob_id(committed_blob, len(target), iter([target]))
    else:
        status = os.fstat(fd)
        first = os.read(fd, BLOCK)
        digest, blob, has_return = _hash_file(fd, first, status.st_size, committed_blob)
        if has_return and b"\0" not in first[:8000]:
            digest = _with_plain_digest(digest, worktree.absolute(path))
        mode = "100755" if status.st_mode & 0o100 else "100644"
        if path[-3:] == ".py":
            hashes.sources[path] = source_times(status)
        if len(first) < 200 and first.startswith(_LFS_HEADER):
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
    """SHA-256, git's blob id (of the same kind as `like`), and whether it holds a carriage return."""
    digest = hashlib.sha256(first)
    blob = _blob_hasher(like, size, first) if like else None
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
    plain = hashlib.sha256()
    for block in _with_plain_line_ends(location):
        plain.update(block)
    return digest if plain.hexdigest() == digest else digest + " " + plain.hexdigest()


def _blob_hasher(like: str, size: int, first: bytes = b"") -> "hashlib._Hash":
    return (hashlib.sha1 if len(like) == 40 else hashlib.sha256)(b"blob %d\0%b" % (size, first))


def _blob_id(like: str, size: int, blocks: Iterator[bytes]) -> str:
    blob = _blob_hasher(like, size)
    for block in blocks:
        blob.update(block)
    return blob.hexdigest()


def _with_plain_line_ends(location: str) -> Iterator[bytes]:
    held = b""
    for block in blocks(location):
        block = held + block
        held = b"\r" if block.endswith(b"\r") else b""
        yield block[: len(block) - len(held)].replace(b"\r\n", b"\n")
    yield held


def _excuse_conversions(worktree: Worktree, hashes: WorktreeHashes) -> None:
    """A clean file differs from its blob if git converted its line endings, or LFS filled it in."""
    modified = [path for path, state in hashes.dirty.items() if state == "modified"]
    if not modified or not worktree.repository:
        return
    attributes = worktree.repository.attributes(modified)
    autocrlf = worktree.repository.settings().get("core.autocrlf", "false") not in ("false", "no", "off", "0")
    for path in modified:
        mode, digest, plain_digest = TreeEntry.parse(hashes.listing[path])
        committed_mode, blob = worktree.committed[path]
        location = worktree.absolute(path)
        said = attributes.get(path, {})
        if mode != committed_mode or path in worktree.links:
            continue
        if said.get("filter") == "lfs":
            body = f".github.com/spec/v1\noid sha256:{digest}\nsize {os.path.getsize(location)}\n"
            pointer = _LFS_HEADER + body.encode()
            if _blob_id(blob, len(pointer), iter([pointer])) == blob:
                del hashes.dirty[path]
        elif plain_digest != digest:
            size = sum(map(len, _with_plain_line_ends(location)))
            if _blob_id(blob, size, _with_plain_line_ends(location)) != blob:
                continue
            if said.get("text") != "unset" and (autocrlf or "text" in said or "eol" in said):
                del hashes.dirty[path]
            else:
                hashes.dirty[path] = "line-endings"


def _withhold(context: ProbeContext, worktree: Worktree, hashes: WorktreeHashes) -> None:
    """Replace each digest that was taken over a secret."""
    for path in list(filter(file_kinds.is_secret_path, hashes.listing)):
        hashes.listing[path] = TreeEntry.parse(hashes.listing[path]).mode + " " + WITHHELD
        hashes.withheld[path] = "modified" if path in hashes.dirty else "committed"
    for path, text in dependency_texts(context).items():
        if text.masked and path in hashes.listing:
            mode = TreeEntry.parse(hashes.listing[path]).mode
            hashes.listing[path] = mode + " " + hashlib.sha256(text.data).hexdigest()
            hashes.withheld[path] = "masked and modified" if path in hashes.dirty else "masked"
