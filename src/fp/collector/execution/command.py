"""Runs one command in its own process group, and passes its output on as it comes."""

import io
import os
import re
import select
import signal
import subprocess
import threading
import time
from typing import Mapping, NamedTuple, Optional, Sequence

from fp.collector.recorder import Recorder
from fp.shared import subprocesses
from fp.shared.capped_log import CappedLog
from fp.shared.protocol import frames
from fp.shared.protocol.messages import Message
from fp.shared.redaction import redact
from fp.shared.redaction.stream import StreamMasker

GRACE_SECONDS = 2.0
# A background child may hold the pipes open for ever, so reading stops this long after the exit.
LINGER_SECONDS = 0.25
_LARGEST_PIPE = 1 << 20


class CommandResult(NamedTuple):
    outcome: str
    exit_code: Optional[int] = None
    signal: Optional[int] = None
    reason: Optional[str] = None
    group: Optional[int] = None
    output: bytes = b""  # the first and last of it, masked


def execute(
    recorder: Recorder,
    argv: Sequence[str],
    cwd: str,
    environ: Mapping[str, str],
    secrets: Sequence[str],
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
        reason = "{}: {}".format(redact.scrub(argv[0], secrets), "not found" if missing else error.strerror)
        if missing and re.search(r"[\s=|;]", argv[0]):
            reason += " (no shell reads the command; give each word apart, or use `sh -c` or `env`)"
        return CommandResult("not_started", 127 if missing else 126, reason=reason)
    watcher = _Watcher(recorder, process, timeout)
    try:
        watcher.start()
        output = _relay(recorder, process, secrets, streams)
        code = process.wait()
    except BaseException:
        end_group(process, signal.SIGTERM)
        raise
    finally:
        watcher.finished.set()
    if watcher.verdict:
        watcher.join()
        return watcher.verdict._replace(group=process.pid)
    if code < 0:
        return CommandResult("signalled", signal=-code, group=process.pid, output=output)
    return CommandResult("exited", code, group=process.pid, output=output)


def end_group(process: "subprocess.Popen[bytes]", first: int) -> None:
    subprocesses.signal_group(process.pid, first)
    deadline = time.monotonic() + GRACE_SECONDS
    while time.monotonic() < deadline:
        process.poll()  # an unreaped leader would keep the group alive
        if not subprocesses.signal_group(process.pid, 0):
            return
        time.sleep(0.02)
    subprocesses.signal_group(process.pid, signal.SIGKILL)


class _Watcher(threading.Thread):
    """Ends the command on a timeout or an interrupt, even while passing on its output is blocked."""

    def __init__(self, recorder: Recorder, process: "subprocess.Popen[bytes]", timeout: Optional[float]) -> None:
        super().__init__(daemon=True)
        self.recorder = recorder
        self.process = process
        self.timeout = timeout
        self.finished = threading.Event()
        self.verdict: Optional[CommandResult] = None

    def run(self) -> None:
        started = time.monotonic()
        while not self.finished.wait(0.05) and self.process.poll() is None:
            if self.recorder.stop.is_set():
                self.verdict = CommandResult("signalled", signal=self.recorder.stop_signal, reason="interrupted")
                return end_group(self.process, self.recorder.stop_signal)
            if self.timeout and time.monotonic() - started > self.timeout:
                self.verdict = CommandResult("timed_out", reason=f"still running after {self.timeout:g} s")
                return end_group(self.process, signal.SIGTERM)
        return None


def _relay(
    recorder: Recorder, process: "subprocess.Popen[bytes]", secrets: Sequence[str], streams: Sequence[Message]
) -> bytes:
    """Return the first and last of the output."""
    assert process.stdout and process.stderr
    names = {process.stdout.fileno(): streams[0], process.stderr.fileno(): streams[1]}
    maskers = {fd: StreamMasker(secrets) for fd in names}
    reading = list(names)
    log = CappedLog(io.BytesIO())

    def pass_on(wait: float) -> None:
        for fd in select.select(reading, [], [], wait)[0]:
            data = os.read(fd, _LARGEST_PIPE)
            masked = maskers[fd].feed(data)
            log.write(masked)
            for start in range(0, len(masked), frames.CHUNK):
                recorder.output(names[fd], masked[start : start + frames.CHUNK])
            if not data:
                reading.remove(fd)

    while reading and process.poll() is None:
        pass_on(0.05)
    if reading:
        pass_on(0)  # one read empties a pipe, so all that the command itself wrote is in
    deadline = time.monotonic() + LINGER_SECONDS
    while reading and time.monotonic() < deadline:
        pass_on(0.02)
    for fd, masker in maskers.items():
        held = masker.finish()
        if held:
            log.write(held)
            recorder.output(names[fd], held)
    return log.read()
