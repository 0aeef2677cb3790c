"""Runs one command in its own process group, and passes its output on as it comes."""

import contextlib
import io
import os
import re
import select
import signal
import subprocess
import threading
import time
from typing import Callable, Collection, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from fp.collector.channel import Recorder
from fp.collector.execution.spool import Spool
from fp.collector.secret_files import Secrets
from fp.protocol import messages
from fp.protocol.capped_log import CappedLog
from fp.protocol.messages import Message
from fp.redaction import redact
from fp.redaction.stream import StreamMasker
from fp.util import subprocesses

GRACE_SECONDS = 2.0
# A background child may hold the pipes open for ever, so reading stops this long after the exit.
LINGER_SECONDS = 0.25
_LARGEST_PIPE = 1 << 20
SETUP_STREAMS = (Message.SETUP_OUTPUT, Message.SETUP_OUTPUT)  # sends both stdout and stderr as the output of setup
Send = Callable[[Message, bytes], None]
_RELEASE_SECONDS = 0.1  # how long an unfinished line is held back
_MOST_WAITING = 4 << 20


class CommandResult(NamedTuple):
    outcome: str
    exit_code: Optional[int] = None
    signal: Optional[int] = None
    reason: Optional[str] = None
    group: Optional[int] = None
    output: bytes = b""  # the first and last of it, masked
    seconds: float = 0.0

    @property
    def failure(self) -> str:
        """How a command that did not exit with 0 ended."""
        return f"exit status {self.exit_code}" if self.exit_code else self.reason or "a signal"


def execute(
    recorder: Recorder,
    argv: Sequence[str],
    cwd: str,
    environ: Mapping[str, str],
    secrets: Secrets,
    timeout: Optional[float],
    streams: Sequence[Message] = (Message.STDOUT, Message.STDERR),
) -> CommandResult:
    if recorder.stop.is_set():
        return CommandResult("not_started", reason="interrupted")
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(
            argv, cwd=cwd, env=environ, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        missing = isinstance(error, FileNotFoundError)
        reason = "{}: {}".format(redact.scrub(argv[0], secrets.values), "not found" if missing else error.strerror)
        if missing and re.search(r"[\s=|;]", argv[0]):
            reason += " (no shell reads the command; give each word apart, or use `sh -c` or `env`)"
        return CommandResult("not_started", 127 if missing else 126, reason=reason)
    started = time.monotonic()
    spool = Spool(recorder, is_timed=bool(timeout)) if recorder.is_far else None
    watchdog = _Watchdog(recorder, process, timeout)
    try:
        watchdog.start()
        output = _relay(spool.put if spool else recorder.output, process, secrets, streams)
        code = process.wait()
    except BaseException:
        end_group(process, signal.SIGTERM)
        raise
    finally:
        watchdog.finished.set()
    seconds = round(time.monotonic() - started, 3)
    if watchdog.ending:
        watchdog.join()
    if spool:
        spool.drain(hurry=bool(watchdog.ending))
    elif watchdog.ending:
        recorder.hurry()
    own = CommandResult("signalled", signal=-code) if code < 0 else CommandResult("exited", code)
    return (watchdog.ending or own._replace(output=output))._replace(group=process.pid, seconds=seconds)


def end_group(process: "subprocess.Popen[bytes]", first: int) -> None:
    """Signal a process group, and kill what is left of it after a grace period."""
    subprocesses.signal_group(process.pid, first)
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        process.poll()  # an unreaped leader would keep the group alive
        if not subprocesses.signal_group(process.pid, 0):
            return
        time.sleep(0.02)
    subprocesses.signal_group(process.pid, signal.SIGKILL)


def end_processes(find: Callable[[], Collection[int]]) -> None:
    """Ask the processes that `find` lists to end, and kill those that it still lists after the grace period."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        left = find()
        for pid in left:
            with contextlib.suppress(OSError):
                os.kill(pid, number)
        deadline = time.monotonic() + GRACE_SECONDS
        while left and time.monotonic() < deadline:
            time.sleep(0.05)
            left = find()


class _Watchdog(threading.Thread):
    """Ends the command on a timeout or an interrupt, even while passing on its output is blocked."""

    def __init__(self, recorder: Recorder, process: "subprocess.Popen[bytes]", timeout: Optional[float]) -> None:
        super().__init__(daemon=True)
        self.recorder = recorder
        self.process = process
        self.timeout = timeout
        self.started = time.monotonic()
        self.finished = threading.Event()
        self.ending: Optional[CommandResult] = None

    def run(self) -> None:
        while not self.finished.wait(0.05) and self.process.poll() is None:
            if self.recorder.stop.is_set():
                self.ending = CommandResult("signalled", signal=self.recorder.stop_signal, reason="interrupted")
                return end_group(self.process, self.recorder.stop_signal)
            if self.timeout and time.monotonic() - self.started > self.timeout:
                self.ending = CommandResult("timed_out", reason=f"still running after {self.timeout:g} s")
                return end_group(self.process, signal.SIGTERM)
        return None


def _relay(send: Send, process: "subprocess.Popen[bytes]", secrets: Secrets, streams: Sequence[Message]) -> bytes:
    """Pass the output on until the command ends, and return the first and last of it."""
    assert process.stdout and process.stderr
    names = {process.stdout.fileno(): streams[0], process.stderr.fileno(): streams[1]}
    output = MaskedOutput(send, names, secrets)
    reading = list(names)

    def pass_on(wait: float) -> None:
        for fd in select.select(reading, [], [], wait)[0]:
            data = os.read(fd, _LARGEST_PIPE)
            output.take(fd, data)
            if not data:
                reading.remove(fd)
        output.pass_on()

    while reading and process.poll() is None:
        pass_on(0.05)
    if reading:
        pass_on(0)  # one read empties a pipe, so all that the command itself wrote is in
    deadline = time.monotonic() + LINGER_SECONDS
    while reading and time.monotonic() < deadline:
        pass_on(0.02)
    return output.finish()


class MaskedOutput:
    """Passes a command's output on, once the secret files that it may have just written are known."""

    def __init__(self, send: Send, names: Mapping[int, Message], secrets: Secrets) -> None:
        self._send = send
        self._names = names
        self._secrets = secrets
        self._maskers = {fd: StreamMasker(secrets.values) for fd in names}
        self._released_at = dict.fromkeys(names, time.monotonic())
        self._waiting: List[Tuple[int, bytes]] = []
        self._waiting_bytes = 0
        self._log = CappedLog(io.BytesIO())

    def take(self, fd: int, data: bytes) -> None:
        self._waiting.append((fd, data))
        self._waiting_bytes += len(data)

    def pass_on(self) -> None:
        if self._secrets.is_due or self._waiting_bytes > _MOST_WAITING:
            self._mask_what_waits()
            for fd, masker in self._maskers.items():
                if time.monotonic() - self._released_at[fd] > _RELEASE_SECONDS:
                    self._emit(fd, masker.release())

    def finish(self) -> bytes:
        """Return the first and last of the output."""
        self._mask_what_waits()
        for fd, masker in self._maskers.items():
            self._emit(fd, masker.finish())
        return self._log.read()

    def _mask_what_waits(self) -> None:
        known = len(self._secrets.values)
        self._secrets.look_again()
        if len(self._secrets.values) > known:
            for masker in self._maskers.values():
                masker.learn(self._secrets.values)
        for fd, data in self._waiting:
            self._emit(fd, self._maskers[fd].feed(data))
        self._waiting, self._waiting_bytes = [], 0

    def _emit(self, fd: int, masked: bytes) -> None:
        self._log.write(masked)
        for start in range(0, len(masked), messages.CHUNK):
            self._send(self._names[fd], masked[start : start + messages.CHUNK])
            self._released_at[fd] = time.monotonic()
