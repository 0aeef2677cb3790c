"""Digests of files of any size, in flat memory."""

import hashlib
import os
import stat
from typing import Dict, Iterator, Sequence, Tuple

from fp.util.files import BLOCK, Failures, each_opened, open_regular

NOT_A_FILE = "not a file"


def digest_of(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def sha256_from(fd: int, size: int = -1) -> str:
    """Hash an open file. Knowing the `size` saves the read that finds the end of a small one."""
    data = os.read(fd, BLOCK)
    digest = hashlib.sha256(data)
    if len(data) != size or size == BLOCK:
        while data:
            data = os.read(fd, BLOCK)
            digest.update(data)
    return digest.hexdigest()


def sha256_of(path: str) -> str:
    fd, status = open_regular(path)
    try:
        return sha256_from(fd, status.st_size)
    finally:
        os.close(fd)


def file_digest(path: str) -> str:
    return "sha256:" + sha256_of(path)


def each_hashed(root: str, paths: Sequence[str], failures: Failures) -> Iterator[Tuple[str, str, os.stat_result]]:
    """Yield each path below `root` with its SHA-256 and its status. Those that cannot be read go into `failures`."""
    for path, fd in each_opened(root, paths, failures):
        try:
            status = os.fstat(fd)
            is_file = stat.S_ISREG(status.st_mode)  # a device has no end to read to
            yield path, sha256_from(fd, status.st_size) if is_file else NOT_A_FILE, status
        except OSError as error:
            failures[path] = error.errno


def digests_of(root: str, paths: Sequence[str]) -> Dict[str, str]:
    """Return the SHA-256 of each of these paths below `root` that can be read."""
    return {path: digest for path, digest, _ in each_hashed(root, paths, {})}
