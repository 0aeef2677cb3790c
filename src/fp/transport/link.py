"""What every way of reaching a host provides, the deadline that can cut it off, and a link through a process."""

import contextlib
import fcntl
import logging
import os
import selectors
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

from fp.protocol.messages import CHUNK
from fp.util.errors import HostError
from fp.util.subprocesses import signal_group

# How far a connection got, in order.
STEPS = ("reached", "key", "login", "python", "collector")
KEPT_ERROR_BYTES = 4000
POLL_SECONDS = 0.25  # how soon a waiting thread notices its deadline
_GRACE_SECONDS = 0.3
_log = logging.getLogger(__name__)


class Link(Protocol):
    """A process on a host, by its pipes."""

    via: str
    address: str | None
    host_key: str | None
    paramiko_error: HostError | None  # why paramiko gave up, if this link is OpenSSH's second try

    def send(self, data: bytes) -> None:
        """Write to standard input, which may block. Raise OSError once the link is closed."""

    def receive(self, seconds: float) -> bytes | None:
        """Return some standard output: None if there is none yet, and no bytes at its end."""

    def errors(self) -> bytes:
        """Return the end of what the process wrote to standard error."""

    def interrupt(self) -> None:
        """Make a blocked `send` return."""

    def close(self) -> None: ...


class Deadline:
    """A time limit that runs callbacks when it ends. They shut the socket, since libraries hang on a dead link."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self.reason: str | None = None
        self.has_run_out = False  # the time ran out, and nothing cut it short
        self._expired = threading.Event()
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], None]] = []
        self._timer: threading.Timer | None = None
        self._start()

    def _start(self) -> None:
        if self.seconds is not None:
            self._timer = threading.Timer(self.seconds, self._run_out)
            self._timer.daemon = True
            self._timer.start()

    def _run_out(self) -> None:
        self.has_run_out = True
        self.expire(f"in {self.seconds:g} s")

    def cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()

    def expire(self, reason: str) -> None:
        """End the time now. `reason` completes a sentence such as "no answer from box"."""
        with self._lock:
            self.reason = self.reason or reason
            self._expired.set()
            callbacks = list(self._callbacks)
        for callback in callbacks:
            with contextlib.suppress(OSError):
                callback()

    def on_expiry(self, callback: Callable[[], None]) -> None:
        with self._lock:
            self._callbacks.append(callback)
        if self.reason:
            self.expire(self.reason)

    def sleep(self, seconds: float) -> None:
        self._expired.wait(seconds)

    def check(self, what: str, step: str) -> None:
        """Raise, with `what` and the reason, if the time is over."""
        if self.reason:
            raise HostError(f"{what} {self.reason}", step)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock while a person types. It starts afresh afterwards."""
        self.cancel()
        try:
            yield
        finally:
            self._start()


class ProcessLink:
    """A link through a local process: `sh` itself, the system's `ssh`, `docker exec` and the like."""

    host_key: str | None = None

    def __init__(
        self, argv: Sequence[str], via: str, address: str | None = None, paramiko_error: HostError | None = None
    ) -> None:
        self.paramiko_error = paramiko_error
        self.via = via
        self.address = address
        _log.debug("starting %s", argv[0])  # its arguments may hold secrets
        pipe = subprocess.PIPE
        try:
            # Its own session: Ctrl-C is for fp to pass on, and nothing here may prompt.
            self._process = subprocess.Popen(argv, 0, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True)
        except OSError as error:
            raise HostError(f"cannot start `{argv[0]}`: {error.strerror}", "reached") from None
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin, self._stdout, self._stderr = self._process.stdin, self._process.stdout, self._process.stderr
        os.set_blocking(self._stdin.fileno(), False)
        if via == "local":
            with contextlib.suppress(AttributeError, OSError):  # on Linux, the digests then go in one write
                fcntl.fcntl(self._stdin, fcntl.F_SETPIPE_SZ, 1 << 20)
        self._errors = b""
        self._is_closing = False
        self._selector = selectors.PollSelector()
        for stream in (self._stdout, self._stderr):
            self._selector.register(stream, selectors.EVENT_READ)

    def send(self, data: bytes) -> None:
        rest = memoryview(data)
        with selectors.PollSelector() as selector:
            selector.register(self._stdin, selectors.EVENT_WRITE)
            while rest:
                if self._is_closing:
                    raise BrokenPipeError
                if selector.select(0.05):
                    rest = rest[self._stdin.write(rest) or 0 :]

    def receive(self, seconds: float) -> bytes | None:
        ready = [key.fileobj for key, _ in self._selector.select(seconds)]
        if self._stderr in ready:
            self._read_errors()
        return self._stdout.read(CHUNK) if self._stdout in ready else None

    def _read_errors(self) -> None:
        data = self._stderr.read(CHUNK)
        self._errors = (self._errors + data)[-KEPT_ERROR_BYTES:]
        if not data:
            self._selector.unregister(self._stderr)

    def errors(self) -> bytes:
        end = time.monotonic() + 0.2  # a process may close its output before it says why
        while self._stderr in self._selector.get_map() and time.monotonic() < end:
            if self.receive(0.02) == b"":
                time.sleep(0.005)
        return self._errors

    def interrupt(self) -> None:
        self._is_closing = True

    def close(self) -> None:
        """Close the pipes, which asks the collector to clean up and exit. End whatever stays."""
        self._selector.close()
        for stream in (self._stdin, self._stdout, self._stderr):
            stream.close()
        if self._has_exited():
            return
        signal_group(self._process.pid, signal.SIGTERM)
        if not self._has_exited() and self.via != "local":  # a local collector is left to finish cleaning up
            self._process.kill()
            self._process.wait()

    def _has_exited(self) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_GRACE_SECONDS)
        return self._process.returncode is not None
