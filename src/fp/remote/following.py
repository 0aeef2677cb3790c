"""Reads a job's sealed stream into its journal, over as many links as it takes."""

import logging
import time

from fp.inventory.model import Host
from fp.protocol.messages import Message
from fp.protocol.requests import AttachToJob
from fp.protocol.sealed import OFFSET, SealBroken, SealedReader, StreamEntry
from fp.remote.client import Dispatcher, Handlers, run_on_host
from fp.remote.journal_writer import JournalWriter, end_as_a_pipe_would
from fp.store.jobs import OpenJob
from fp.store.journal import Journal
from fp.transport.session import HostSession, Received, raise_if_failed
from fp.util.errors import HostError, LinkLost
from fp.workspace.model import Workspace

_ACKNOWLEDGED_EVERY = 1 << 20  # bytes
_LONGEST_PAUSE = 20.0
_EDITED = "the result that waited on the host is not as the collector wrote it, so it was edited there, and is refused"
_DIED = "the job ended before its result was whole; the host may have rebooted, or may end a user's processes at logout"
_GONE = "the host no longer has the job; it may have been rebooted or rebuilt, or its `via` command ends all at its end"
_log = logging.getLogger(__name__)


class Detached(Exception):
    """Ends a session once its job's command has started."""


class RetryTimer:
    """Paces the tries to reach a host again, and says when to give up."""

    def __init__(self, workspace: Workspace, host: Host) -> None:
        self._workspace = workspace
        self._host = host
        self.seconds = min(workspace.reconnect_seconds, host.link_timeout or workspace.reconnect_seconds)
        self._lost_at: float | None = None
        self._pause = 0.0

    def restart(self) -> None:
        if self._lost_at is not None:
            self._workspace.observer.notice(f"{self._host.name} is back.")
        self._lost_at, self._pause = None, 0.0

    def wait(self, error: HostError) -> bool:
        """Pause before the next try, and return whether to make one. A changed host key does not mend itself."""
        now = time.monotonic()
        if self._workspace.connector.interrupted or error.step == "key":
            return False
        if self._lost_at is None:
            self._lost_at = now - (error.silent_seconds if isinstance(error, LinkLost) else 0)
            self._workspace.observer.notice(f"Lost {self._host.name}: {error}. fp tries again for {self.seconds:g} s.")
        _log.debug("%s: %s", self._host.name, error)
        while time.monotonic() < min(now + self._pause, self._lost_at + self.seconds):
            if self._workspace.connector.interrupted:
                return False
            time.sleep(0.1)
        self._pause = min(_LONGEST_PAUSE, 2 * self._pause or 0.5)
        return time.monotonic() < self._lost_at + self.seconds


def _detach(session: HostSession) -> None:
    raise Detached


class Follower:
    """Reads one job's stream into its journal.

    `is_over` says that the journal has all that there will ever be. It is then complete, or has an error.
    """

    def __init__(
        self, workspace: Workspace, host: Host, journal: Journal, job: OpenJob, *, is_onlooker: bool = False
    ) -> None:
        """If nobody reads the output of an onlooker any more, it detaches, and the command goes on."""
        self._workspace = workspace
        self._host = host
        self._journal = journal
        self._is_onlooker = is_onlooker
        self.job = job
        self.retry_timer = RetryTimer(workspace, host)
        self.is_over = False
        self.detaches = False
        self._begin_reading()

    def _begin_reading(self) -> None:
        self._reader = SealedReader(self.job.key, self.job.offset)
        self._acknowledged = self.job.offset
        on_closed_output = _detach if self._is_onlooker else end_as_a_pipe_would
        writer = JournalWriter(self._workspace, self._host, self._journal, on_closed_output)
        self._dispatcher = Dispatcher(
            {**writer.handlers(), Message.RUNNING: self._on_running, Message.END: self._on_end}
        )

    def handlers(self) -> Handlers:
        return {Message.ATTACHED: self.on_attached, Message.SEALED: self._on_sealed, Message.DRAINED: self._on_drained}

    def follow(self, error: HostError | None = None) -> None:
        """Attach until the job is over. Raise the last error when the time to retry runs out."""
        while not self.is_over:
            if error and not self.retry_timer.wait(error):
                raise error
            try:
                self.attach(follows=True)
            except HostError as failure:
                error = failure

    def attach(self, *, follows: bool, seconds: float | None = None) -> None:
        """Attach once. Unless it `follows` a job that is running, only one that has finished is read."""
        self._begin_reading()
        request = AttachToJob(self.job.folder, self.job.offset, follows, self.job.wants_stop)
        run_on_host(self._workspace, self._host, request, seconds, self.handlers())

    def on_attached(self, session: HostSession, message: Received) -> None:
        """Tell the job that its journal is safe up to here, which the first time lets its command start."""
        self.job.heard_at = time.time()
        self._journal.save_job(self.job, syncs=True)
        self.retry_timer.restart()
        self._workspace.observer.progress(self._host.name, "running")
        session.tell(Message.RECEIVED, self.job.offset)

    def _on_sealed(self, session: HostSession, message: Received) -> None:
        """Journal a piece of the stream, and now and then tell the host how much is safe."""
        if self.is_over:
            return
        try:
            if len(message.payload) < OFFSET.size:
                raise SealBroken
            (offset,) = OFFSET.unpack_from(message.payload)
            entries, has_gap = self._reader.feed(offset, message.payload[OFFSET.size :])
            self.job.gap_until = offset if has_gap else self.job.gap_until
            for entry in entries:
                self._journal_entry(session, entry)
        except SealBroken:
            self._close(session, _EDITED)
        except HostError as error:  # which the job itself reported
            self._close(session, str(error))
        if not self.is_over:
            self.job.heard_at = time.time()
            self._journal.save_job(self.job)
            if self.job.offset >= self._acknowledged + _ACKNOWLEDGED_EVERY:
                self._acknowledged = self.job.offset
                session.tell(Message.RECEIVED, self.job.offset)

    def _journal_entry(self, session: HostSession, entry: StreamEntry) -> None:
        job, message = self.job, Received.of(entry.kind, entry.payload)
        raise_if_failed(message, self._host.name)
        if (missing := entry.output_before - job.output_size) > 0:
            note = f"\n[fp: {missing} bytes left out, as the link fell behind]\n".encode()
            self._dispatcher.take(session, Received(Message.STDERR, note))
        self._dispatcher.take(session, message)
        job.output_size = entry.output_before + (len(entry.payload) if message.is_output else 0)
        if message.kind is not Message.DATA:  # which is held in memory for the message after it
            job.offset, job.log_size = entry.end, self._journal.log_size

    def _on_running(self, session: HostSession, message: Received) -> None:
        if self.detaches:
            raise Detached

    def _on_end(self, session: HostSession, message: Received) -> None:
        """Close the job, with an error if the stream has a gap that its END does not account for."""
        self._close(session, _EDITED if self.job.gap_until > message.json(int) else None)

    def _on_drained(self, session: HostSession, message: Received) -> None:
        """Fail the job, as its stream ran out without an END. The message says whether its folder is still there."""
        self._close(session, _DIED if message.json(bool) else _GONE)

    def _close(self, session: HostSession, error: str | None) -> None:
        """Note how the job ended. Once that is safe, the host may remove it."""
        if not self.is_over:
            self.is_over = True
            self._journal.close_job(error)
            session.tell(Message.STORED, None)
            session.expect_the_end()
