"""Paths, and reading regular files without ever waiting on a pipe that has a file's name."""

import contextlib
import errno
import os
import re
import stat
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

BLOCK = 120000  # under the size at which malloc maps memory for each read
READ = os.O_RDONLY | os.O_NONBLOCK  # in case the path is a FIFO
Failures = Dict[str, Optional[int]]  # errno by path


def open_regular(path: str) -> Tuple[int, os.stat_result]:
    fd = os.open(path, READ)
    status = os.fstat(fd)
    if not stat.S_ISREG(status.st_mode):
        os.close(fd)
        raise OSError(errno.EINVAL, "not a regular file", path)
    return fd, status


def each_opened(root: str, paths: Sequence[str], failures: Failures) -> Iterator[Tuple[str, int]]:
    """Yield each path below `root` with a descriptor, which is closed for the caller. The rest go into `failures`."""
    try:
        top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        failures.update(dict.fromkeys(paths, error.errno))
        return
    try:
        for path in paths:
            try:
                fd = os.open(path, READ, dir_fd=top)
            except OSError as error:
                failures[path] = error.errno
                continue
            try:
                yield path, fd
            finally:
                os.close(fd)
    finally:
        os.close(top)


def blocks(path: str) -> Iterator[bytes]:
    fd, _ = open_regular(path)
    try:
        yield from iter(lambda: os.read(fd, BLOCK), b"")
    finally:
        os.close(fd)


def first_block(path: str) -> bytes:
    """Return the start of a file, which is empty if the file cannot be read."""
    try:
        return next(blocks(path), b"")
    except OSError:
        return b""


def read_bytes(path: str, limit: int = 64 << 20) -> bytes:
    fd, status = open_regular(path)
    with open(fd, "rb", buffering=0) as file:
        if status.st_size > limit:
            raise OSError(errno.EFBIG, f"larger than {limit >> 20} MB", path)
        return file.read()


def read_text(path: str) -> str:
    """Return a small file as a native string, which is empty if the file cannot be read."""
    try:
        return os.fsdecode(read_bytes(path))
    except OSError:
        return ""


def stamp(status: os.stat_result) -> int:
    """Return a number that changes whenever the file is written, even if its bytes and mtime are put back."""
    return stamp_from(status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_nlink)


def stamp_from(inode: int, modified_ns: int, changed_ns: int, links: int) -> int:
    # Linking to a file moves its ctime too, and installers link from their caches.
    return hash((inode, modified_ns, changed_ns if links == 1 else 0))


def remove_tree(folder: str) -> None:
    import shutil  # which a snapshot does not need

    shutil.rmtree(folder, ignore_errors=True)
    for parent, subfolders, _ in os.walk(folder):  # whatever was made read-only, such as Go's modules
        for path in (os.path.join(parent, name) for name in subfolders):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def names_in(folder: str) -> List[str]:
    """Return the names in a folder in order, or none if it cannot be read."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def children(*folders: str) -> List[str]:
    """Return the paths in each of the folders that can be read."""
    return [os.path.join(folder, name) for folder in folders for name in names_in(folder)]


def upward(folder: str) -> Iterator[str]:
    """Yield a folder and each one above it."""
    yield folder
    while folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
        yield folder


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def with_tilde(path: str, home: str) -> str:
    """Return a path from `~`, if it is below the home."""
    return "~" + path[len(home) :] if path.startswith(home + "/") else path


def in_real_folder(path: str) -> str:
    """Resolve the links in a path, but for its last name."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def path_replacer(moves: Sequence[Tuple[str, str]]) -> Callable[[str], str]:
    """Return a function that replaces whole paths in a text. Of two that match, the longer wins."""
    from urllib.parse import quote  # which a snapshot does not need

    targets = dict(moves)
    targets.update({quote(os.fsencode(old)): quote(os.fsencode(new)) for old, new in moves if " " in old})
    olds = sorted((old for old in targets if old != "/"), key=len, reverse=True)
    pattern = re.compile(r"(?<![\w.-])(?:{})(?![\w.-])".format("|".join(map(re.escape, olds)) or "(?!)"))
    return lambda text: pattern.sub(lambda match: targets[match.group()], text)
