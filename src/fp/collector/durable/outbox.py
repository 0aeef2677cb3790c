"""The job's own end of its folder: it appends to the stream, and keeps that within bounds."""

import contextlib
import fcntl
import os
import threading
from typing import List, Tuple

from fp.collector.durable.folder import JobFolder
from fp.protocol import sealed
from fp.protocol.messages import CHUNK, Message

SEGMENT = 1 << 20
SMALLEST_ROOM = 8 << 20
LARGEST_ROOM = 256 << 20
OUTPUT = (Message.STDOUT, Message.STDERR)


class Outbox(JobFolder):
    """What a full disk does not take stays in memory, from where the job's first link can still send it."""

    def __init__(self, path: str, key: str) -> None:
        super().__init__(path)
        self._key = key
        self._lock_file = open(self.lock_path)  # noqa: SIM115 - `finish` closes it
        with contextlib.suppress(OSError):
            fcntl.flock(self._lock_file, fcntl.LOCK_EX)
        disk = os.statvfs(path)
        self._room = max(SMALLEST_ROOM, min(LARGEST_ROOM, disk.f_bavail * disk.f_frsize // 4))
        self._changed = threading.Condition(threading.RLock())
        self._starts: List[int] = [0]  # of the segments that have not been removed
        self._end = 0
        self._unwritten = b""  # the end of the last segment
        self._output_size = 0
        self._may_drop = True  # the stream has had nothing but the command's output since its first segment
        self.dropped_until = 0

    def append(self, kind: Message, payload: bytes) -> None:
        with self._changed:
            self._may_drop = self._may_drop and (kind in OUTPUT or not self._end)
            if self._end - self._starts[-1] >= SEGMENT and not self._unwritten:
                self._starts.append(self._end)
            data = sealed.encode(self._key, self._end, sealed.StreamEntry(kind.value, payload, self._output_size))
            self._output_size += len(payload) if kind in OUTPUT else 0
            self._end += len(data)
            self._unwritten += data
            self.flush()
            self._changed.notify_all()

    def skip(self, size: int) -> None:
        """Count output that there is no room for."""
        self._output_size += size

    def flush(self) -> None:
        with self._changed, contextlib.suppress(OSError):
            if self._unwritten:
                with open(self.segment_path(self._starts[-1]), "ab", buffering=0) as file:
                    self._unwritten = self._unwritten[file.write(self._unwritten) :]

    def read(self, offset: int) -> Tuple[int, bytes]:
        with self._changed:
            start = self._end - len(self._unwritten)
            if offset >= start:
                return offset, self._unwritten[offset - start : offset - start + CHUNK]
        return super().read(offset)

    def wait_for_more(self) -> None:
        with self._changed:
            self._changed.wait(0.05)

    def is_running(self) -> bool:
        return not self._lock_file.closed

    def is_full(self) -> bool:
        return len(self._starts) * SEGMENT > self._room or len(self._unwritten) > SMALLEST_ROOM

    def remove_received(self, offset: int) -> None:
        """Remove the segments that the controller has. A few stay, in case it loses what it had not yet synced."""
        with self._changed:
            while len(self._starts) > 2 and self._starts[2] <= offset:
                self._remove_segment(0)

    def drop_backlog(self) -> None:
        """Remove the command's output that waits, but for its first and its last megabyte or so."""
        with self._changed:
            while self._may_drop and len(self._starts) > 3:
                self.dropped_until = self._starts[2]
                self._remove_segment(1)

    def _remove_segment(self, position: int) -> None:
        with contextlib.suppress(OSError):
            os.unlink(self.segment_path(self._starts.pop(position)))

    def finish(self) -> None:
        with self._changed:
            self._lock_file.close()
            self._changed.notify_all()
