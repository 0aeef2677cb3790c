"""The controller's end of the conversation with one collector."""

import contextlib
import json
import queue
import secrets
import threading
import time
from collections.abc import Iterator
from typing import IO, Any

import msgspec

from fp.collector import frames
from fp.collector.frames import Frame, FrameError, FrameReader
from fp.collector.portable import to_text
from fp.collector.redact import scrub
from fp.errors import HostError
from fp.inventory.model import Host
from fp.transport import bootstrap
from fp.transport.link import POLL_SECONDS, Deadline, Link

SILENCE_SECONDS = 30.0  # both ends send a heartbeat every two
START_SECONDS = 60.0  # startup files and `init` may be slow, and send none

# What went wrong, by the last thing that the host said: when the link ends, and when time runs out.
_ENDED = {
    "login": ("the connection ended before a shell started", "login"),
    "shell": ("Python ended before the collector started", "python"),
    "init": ("`init` failed", "python"),
    "hello": ("the connection was lost before the collector had finished", "collector"),
}
_STALLED = {
    "login": ("no shell started {}; the link may be dead, or a startup file may be waiting for input", "login"),
    "shell": ("Python did not start {}", "python"),
    "init": ("`init` did not finish {}", "python"),
    "hello": ("the collector did not finish {}", "collector"),
}


class Conversation:
    def __init__(self, link: Link, host: Host, request: dict[str, Any], deadline: Deadline) -> None:
        self.link = link
        self.clock_skew: float | None = None
        self._deadline = deadline
        self._nonce = secrets.token_hex(12)
        self._reader = FrameReader(self._nonce)
        self._phase = "login"
        self._opened_at = time.time()
        # A pipe's end is certain, and a process on this machine may be suspended without being lost.
        self._patience = None if link.via == "local" else SILENCE_SECONDS
        self._outbox: queue.SimpleQueue[bytes | IO[bytes] | None] = queue.SimpleQueue()
        opening = bootstrap.opening(host, request["job"], self._nonce, self._patience)
        self._outbox.put(opening + self._frame("request", request))
        self._writer = threading.Thread(target=self._write, daemon=True)
        self._writer.start()

    @property
    def has_started(self) -> bool:
        return self._phase == "hello"

    def tell(self, kind: str, value: object) -> None:
        self._outbox.put(self._frame(kind, value))

    def upload(self, file: IO[bytes]) -> None:
        """Send a file as a stream, and close it."""
        self._outbox.put(file)

    def close(self) -> None:
        self._outbox.put(None)
        self.link.interrupt()
        self._writer.join(1)
        self.link.close()

    def __iter__(self) -> Iterator[Frame]:
        """The collector's frames. Ends only with its end frame; anything else raises."""
        while True:
            for frame in self._next_frames():
                if frame.kind == "end":
                    return
                if frame.kind == "failure":
                    raise HostError(str(read_json(frame)))
                if frame.kind == "no-python":
                    fix = "install one, or set `python` or `init` to reach one"
                    raise HostError(f"there is no Python 3.6 or later on PATH; {fix}", "python")
                if frame.kind == "killed":
                    message = "a signal ended the collector there, as when memory or CPU time runs out"
                    raise self._error(message, "collector" if self.has_started else "python")
                if frame.kind == "hello":
                    self._note_time(read_json(frame))
                if frame.kind in _ENDED:
                    self._phase = frame.kind
                elif frame.kind != "beat":
                    yield frame

    def _note_time(self, theirs: object) -> None:
        """The host read its clock at some point since the opening, so only a time outside that span is skew."""
        if isinstance(theirs, float | int) and abs(theirs) < 1e12:
            self.clock_skew = round(theirs - min(max(theirs, self._opened_at), time.time()), 1)

    def _next_frames(self) -> list[Frame]:
        waiting_since = heard_at = time.monotonic()
        while True:
            try:
                if whole := self._reader.take():
                    return whole
            except FrameError as error:
                raise self._error(f"the host's output is garbled: {error}", _ENDED[self._phase][1]) from None
            data = None if self._deadline.reason else self.link.receive(POLL_SECONDS)
            now = time.monotonic()
            if data:
                self._reader.feed(data)
                heard_at = now
            if self._deadline.reason:
                message, step = _STALLED[self._phase]
                raise self._error(message.format(self._deadline.reason), step)
            if data == b"":
                raise self._error(*_ENDED[self._phase])
            if not self.has_started and now - waiting_since > START_SECONDS:
                self._deadline.expire(f"in {START_SECONDS:g} s")
            elif self.has_started and self._patience and now - heard_at > self._patience:
                raise HostError(f"the link went silent for {self._patience:g} s")

    def _error(self, message: str, step: str) -> HostError:
        said = b"" if self.has_started else self.link.errors().strip() or self._reader.noise.strip()
        if said:
            message += f". It said: {scrub(' '.join(to_text(said).splitlines()[-3:]))[-300:]}"
        return HostError(message, step)

    def _frame(self, kind: str, value: object) -> bytes:
        payload = json.dumps(value, ensure_ascii=False).encode("utf-8", "surrogateescape")
        return frames.encode(self._nonce, kind, payload)

    def _write(self) -> None:
        with contextlib.suppress(OSError, ValueError):  # the reader finds out, and says so
            while (item := self._next_to_send()) is not None:
                if isinstance(item, bytes):
                    self.link.send(item)
                    continue
                with item:
                    while block := item.read(frames.CHUNK):
                        self.link.send(frames.encode(self._nonce, "data", block))
                self.link.send(frames.encode(self._nonce, "data"))

    def _next_to_send(self) -> bytes | IO[bytes] | None:
        try:
            return self._outbox.get(timeout=frames.HEARTBEAT_SECONDS)
        except queue.Empty:
            return frames.encode(self._nonce, "beat")


def read_json(frame: Frame, shape: Any = Any) -> Any:
    try:
        return msgspec.json.decode(frame.payload, type=shape)
    except (ValueError, RecursionError):
        raise HostError(f"the host sent a `{frame.kind}` frame that fp cannot read") from None
