"""Asks Linux's inotify which of some files a command reads, in any language and in any of its processes."""

import contextlib
import os
import select
import struct
from typing import Dict, Iterable, Iterator, Optional, Set

from fp.collector.execution.background import in_background

_READ = 0x1 | 0x10  # IN_ACCESS, and IN_CLOSE_NOWRITE for a file that is empty or mapped
_REPLACED = 0x2 | 0x80 | 0x200  # IN_MODIFY, IN_MOVED_TO and IN_DELETE
_OVERFLOW = 0x4000
_IS_FOLDER = 0x40000000
_EVENT = struct.Struct("iIII")  # the watch, its mask, a cookie, and the length of the name that follows
_BYTECODE = "__pycache__"


class FileWatch:
    """Sorts paths from `root` into `read` and `replaced`, by the first thing that happens to each."""

    def __init__(self, root: str, paths: Iterable[str]) -> None:
        self.read: Set[str] = set()
        self.replaced: Set[str] = set()
        self.problem: Optional[str] = None  # why some reads may be missing
        self._root = root
        self._waiting = set(paths)
        self._watched: Dict[int, Set[str]] = {}  # by watch, a folder's path, and those of the links that lead there

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        fd = self._start() if self._waiting else None
        if fd is None:
            yield
            return
        try:
            with in_background(lambda ended: self._follow(fd, ended)):
                yield
        finally:
            os.close(fd)

    def _start(self) -> Optional[int]:
        try:
            import ctypes

            libc = ctypes.CDLL(None, use_errno=True)
            fd = int(libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC))
        except (ImportError, AttributeError, OSError):
            self.problem = "this system has no inotify"
            return None
        if fd < 0:
            self.problem = "inotify cannot start: " + os.strerror(ctypes.get_errno())
            return None
        for place in self._places():
            location = os.path.join(self._root, place)
            watch = libc.inotify_add_watch(fd, os.fsencode(location), _READ | _REPLACED)
            if watch >= 0:
                self._watched.setdefault(watch, set()).add(place)
            elif os.access(location, os.R_OK):
                self.problem = "the limit of fs.inotify.max_user_watches was reached"
        return fd

    def _places(self) -> Set[str]:
        """Return the folders of the files, those of their bytecode, and the links, which inotify follows."""
        folders = {os.path.dirname(path) for path in self._waiting}
        bytecode = {os.path.join(os.path.dirname(path), _BYTECODE) for path in self._waiting if path.endswith(".py")}
        return folders | bytecode | {path for path in self._waiting if os.path.islink(self._root + "/" + path)}

    def _follow(self, fd: int, ended: int) -> None:
        while fd in select.select([fd, ended], [], [])[0]:
            data = os.read(fd, 1 << 16)
            start = 0
            while start < len(data):
                watch, mask, _, length = _EVENT.unpack_from(data, start)
                start += _EVENT.size + length
                self._take(watch, mask, os.fsdecode(data[start - length : start].rstrip(b"\0")))
            if select.select([ended], [], [], 0)[0] and len(data) < 1 << 15:
                return  # the queue was empty, and some other process may go on filling it

    def _take(self, watch: int, mask: int, name: str) -> None:
        if mask & _OVERFLOW:
            self.problem = "inotify's queue overflowed"
        if mask & _IS_FOLDER or not mask & (_READ | _REPLACED):
            return
        for place in self._watched.get(watch, ()):
            path = place if place in self._waiting else os.path.join(place, name)
            if os.path.basename(place) == _BYTECODE and mask & _READ:  # Python then never opens the source
                path = os.path.join(os.path.dirname(place), name.partition(".")[0] + ".py")
            if path in self._waiting:
                self._waiting.remove(path)
                (self.read if mask & _READ else self.replaced).add(path)
