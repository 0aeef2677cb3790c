"""Reads every file of the tree once, for its digest and to see whether it is as committed."""

import errno
import hashlib
import itertools
import os
from typing import Dict, Iterator, List, Optional, Tuple

from . import hashing, kinds
from .checkout import Checkout, checkout_of
from .folders import WITHHELD, SourceTimes, source_times
from .probes.locks import dependency_texts
from .scene import Scene, once

_RETURN = ord("\r")
_LFS_HEADER = b"version https://git-lfs"


class Contents:
    def __init__(self) -> None:
        self.listing: Dict[str, str] = {}  # "MODE SHA256", then the SHA-256 with CRLF as LF, if that differs
        self.dirty: Dict[str, str] = {}
        self.withheld: Dict[str, str] = {}  # files whose digest, if any, leaves something out
        self.lfs_pointers: List[str] = []
        self.sources: Dict[str, SourceTimes] = {}
        self.unreadable: Dict[str, str] = {}


@once
def contents_of(scene: Scene) -> Contents:
    checkout, contents = checkout_of(scene), Contents()
    contents.unreadable.update(checkout.unreadable)
    _read_all(scene, checkout, contents)
    _excuse_conversions(checkout, contents)
    for path in sorted(checkout.committed.keys() - contents.listing.keys() - contents.unreadable.keys()):
        contents.dirty[path] = "deleted"
    for path, submodule in checkout.submodules.items():
        if submodule["head"] != submodule["recorded"]:
            contents.dirty[path] = "moved" if submodule["head"] else "empty"
    _withhold(scene, checkout, contents)
    return contents


def _read_all(scene: Scene, checkout: Checkout, contents: Contents) -> None:
    untracked = [path for path in checkout.files if path not in checkout.committed]
    contents.withheld.update(dict.fromkeys(filter(kinds.is_secret_path, untracked), "untracked"))
    wanted = [path for path in checkout.files if path not in contents.withheld]
    links: List[Tuple[str, Optional[int]]] = [(path, None) for path in wanted if path in checkout.links]
    failures: hashing.Failures = {}
    opened = hashing.each_opened(checkout.root, [path for path in wanted if path not in checkout.links], failures)
    for path, fd in itertools.chain(links, opened):
        try:
            _read(scene, checkout, contents, path, fd)
        except OSError as error:
            failures[path] = error.errno
    for path, number in failures.items():
        if number != errno.ENOENT:
            contents.unreadable[path] = "{}: {}".format(checkout.absolute(path), os.strerror(number or errno.EIO))
    if checkout.repository:
        contents.dirty.update((path, "untracked") for path in untracked if path not in failures)


def _read(scene: Scene, checkout: Checkout, contents: Contents, path: str, fd: Optional[int]) -> None:
    """A link has no `fd`."""
    committed_mode, committed_blob = checkout.committed.get(path, (None, None))
    if fd is None:
        target, status = os.fsencode(os.readlink(checkout.absolute(path))), os.lstat(checkout.absolute(path))
        mode, digest = "120000", hashlib.sha256(target).hexdigest()
        blob = committed_blob and _blob_id(committed_blob, len(target), iter([target]))
    else:
        status, first = os.fstat(fd), os.read(fd, hashing.BLOCK)
        digest, blob, has_return = _hash_file(fd, first, status.st_size, committed_blob)
        if has_return and b"\0" not in first[:8000]:
            digest = _with_plain_digest(digest, checkout.absolute(path))
        mode = "100755" if status.st_mode & 0o100 else "100644"
        if path[-3:] == ".py":
            contents.sources[path] = source_times(status)
        if len(first) < 200 and first.startswith(_LFS_HEADER):
            contents.lfs_pointers.append(path)
    contents.listing[path] = mode + " " + digest
    if committed_blob is None:
        return
    if scene.stamps is not None:
        scene.stamps[checkout.absolute(path)] = hashing.stamp(status)
    if committed_blob != blob:
        contents.dirty[path] = "modified"
    elif committed_mode != mode:
        contents.dirty[path] = "mode"


def _hash_file(fd: int, first: bytes, size: int, like: Optional[str]) -> Tuple[str, Optional[str], bool]:
    """SHA-256, git's blob id (of the same kind as `like`), and whether it holds a carriage return."""
    digest, blob = hashlib.sha256(first), _blob_hasher(like, size, first) if like else None
    has_return = _RETURN in first
    data = os.read(fd, hashing.BLOCK) if len(first) != size or size == hashing.BLOCK else b""
    while data:
        digest.update(data)
        if blob:
            blob.update(data)
        has_return = has_return or _RETURN in data
        data = os.read(fd, hashing.BLOCK)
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
    for block in hashing.blocks(location):
        block = held + block
        held = b"\r" if block.endswith(b"\r") else b""
        yield block[: len(block) - len(held)].replace(b"\r\n", b"\n")
    yield held


def _excuse_conversions(checkout: Checkout, contents: Contents) -> None:
    """A clean file differs from its blob if git converted its line endings, or LFS filled it in."""
    modified = [path for path, state in contents.dirty.items() if state == "modified"]
    if not modified or not checkout.repository:
        return
    attributes = checkout.repository.attributes(modified)
    autocrlf = checkout.repository.settings().get("core.autocrlf", "false") not in ("false", "no", "off", "0")
    for path in modified:
        mode, digest, *plain = contents.listing[path].split(" ")
        committed_mode, blob = checkout.committed[path]
        location, said = checkout.absolute(path), attributes.get(path, {})
        if mode != committed_mode or path in checkout.links:
            continue
        if said.get("filter") == "lfs":
            body = ".github.com/spec/v1\noid sha256:{}\nsize {}\n".format(digest, os.path.getsize(location))
            pointer = _LFS_HEADER + body.encode()
            if _blob_id(blob, len(pointer), iter([pointer])) == blob:
                del contents.dirty[path]
        elif plain:
            size = sum(map(len, _with_plain_line_ends(location)))
            if _blob_id(blob, size, _with_plain_line_ends(location)) != blob:
                continue
            if said.get("text") != "unset" and (autocrlf or "text" in said or "eol" in said):
                del contents.dirty[path]
            else:
                contents.dirty[path] = "line-endings"


def _withhold(scene: Scene, checkout: Checkout, contents: Contents) -> None:
    """Replace each digest that was taken over a secret."""
    for path in list(filter(kinds.is_secret_path, contents.listing)):
        contents.listing[path] = contents.listing[path].split(" ")[0] + " " + WITHHELD
        contents.withheld[path] = "modified" if path in contents.dirty else "committed"
    for path, text in dependency_texts(scene).items():
        if text.masked and path in contents.listing:
            mode = contents.listing[path].split(" ")[0]
            contents.listing[path] = mode + " " + hashlib.sha256(text.data).hexdigest()
            contents.withheld[path] = "masked and modified" if path in contents.dirty else "masked"
