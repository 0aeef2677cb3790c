"""Opens sessions with hosts, runs work on many at once, and passes on an interrupt."""

import contextlib
import logging
import os
import queue
import shlex
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

from fp.inventory.model import Host
from fp.protocol.messages import Message
from fp.protocol.requests import Request, Settings, command_of
from fp.transport.link import Deadline, Link, ProcessLink
from fp.transport.payload import COMMAND
from fp.transport.session import HostSession
from fp.transport.ssh import config, openssh
from fp.util.errors import HostError

if TYPE_CHECKING:
    from fp.transport.ssh.client import SshClient

T = TypeVar("T")
_Events = queue.SimpleQueue[BaseException | signal.Signals | None]  # None says that a thread has ended

AT_ONCE = 48
INTERRUPTED = "before fp was interrupted"
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_WIND_DOWN_SECONDS = 0.6
_log = logging.getLogger(__name__)


class Connector:
    def __init__(
        self,
        ask_passphrase: Callable[[str], str | None] | None = None,
        notice: Callable[[str], None] = lambda text: None,
        *,
        keeps_signals: bool = False,
    ) -> None:
        """An interrupt is raised again once the work has wound down, unless the caller `keeps_signals`."""
        self._keeps_signals = keeps_signals
        self.interrupted: int | None = None  # by which signal
        self._ask_passphrase = ask_passphrase
        self._notice = notice
        self._ssh: SshClient | None = None
        self._lock = threading.Lock()
        self._live: dict[Deadline, HostSession | None] = {}  # None, unless it runs a command

    @contextlib.contextmanager
    def open_session(
        self, host: Host, request: Request, settings: Settings, seconds: float | None
    ) -> Iterator[HostSession]:
        deadline = Deadline(seconds)
        self._live[deadline] = None
        try:
            if self.interrupted:
                deadline.expire(INTERRUPTED)
            deadline.check("it was not reached", "reached")
            link = self._open(host, deadline)
            _log.debug("%s: sending %s over %s", host.name, type(request).__name__, link.via)
            with contextlib.closing(HostSession(link, host, request, settings, deadline, self._notice)) as session:
                self._live[deadline] = session if command_of(request) or session.is_durable else None
                yield session
        finally:
            deadline.cancel()
            del self._live[deadline]

    def _open(self, host: Host, deadline: Deadline) -> Link:
        if host.via == "local":
            return ProcessLink(("/bin/sh", *COMMAND[1:]), "local")
        if host.via == "ssh":
            return openssh.open_link(host, COMMAND)
        if host.via:
            # ssh joins its arguments into one line for a shell; other commands pass them on as they are.
            is_ssh = os.path.basename(host.via[0]) == "ssh"
            return ProcessLink([*host.via, *([shlex.join(COMMAND)] if is_ssh else COMMAND)], "command")
        with self._lock:
            if self._ssh is None:
                from fp.transport.ssh.client import SshClient  # a quarter of a second, so only when needed

                self._ssh = SshClient(self._ask_passphrase)
        try:
            return self._ssh.open(host, COMMAND, deadline)
        except openssh.NeedsOpenSsh as paramiko_error:
            if not config.ssh_program():
                raise HostError(
                    f"{paramiko_error}. Install OpenSSH's client, which may be able to connect", paramiko_error.step
                ) from None
            _log.debug("%s: handing over to OpenSSH: %s", host.name, paramiko_error)
            return openssh.open_link(host, COMMAND, paramiko_error)

    def each(self, hosts: Sequence[Host], work: Callable[[Host], T]) -> list[T | None]:
        """Call `work` for many hosts at once, and return the results in order. An interrupt may leave some None."""
        waiting = list(enumerate(hosts))
        turns = iter(waiting)  # which the threads share
        events: _Events = queue.SimpleQueue()
        results: list[T | None] = [None] * len(hosts)

        def worker() -> None:
            try:
                for index, host in turns:
                    results[index] = work(host)
            except BaseException as error:
                events.put(error)
            events.put(None)

        with _signals_to(events):
            threads = [threading.Thread(target=worker, daemon=True) for _ in range(min(AT_ONCE, len(hosts)))]
            for thread in threads:
                thread.start()
            self._wait(events, len(threads))
        if self.interrupted and not self._keeps_signals:
            waiting.clear()  # so that no thread goes on to another host
            number = self.interrupted
            self.interrupted = None
            signal.raise_signal(number)
        return list(results)

    def _wait(self, events: _Events, running: int) -> None:
        """Wait for the threads, and raise the first exception that one of them met."""
        give_up_at, failure = None, None
        while running and (give_up_at is None or time.monotonic() < give_up_at):
            try:
                event = events.get(timeout=0.1)
            except queue.Empty:
                continue
            if event is None:
                running -= 1
            elif isinstance(event, BaseException):
                failure = failure or event
            elif not self._interrupt(event):
                give_up_at = time.monotonic() + _WIND_DOWN_SECONDS
        if failure:
            raise failure

    def _interrupt(self, number: int) -> bool:
        """Pass a first interrupt on to running commands, cut every other link, and return whether to wait.

        A durable job's command goes on after SIGHUP, which says only that the terminal is gone.
        """
        is_first = not self.interrupted
        self.interrupted = number
        is_waiting = False
        for deadline, session in list(self._live.items()):
            goes_on = session and session.is_durable and number == signal.SIGHUP
            if is_first and session and session.has_collector_started and not goes_on:
                session.tell(Message.STOP, int(number))
                is_waiting = True
            else:
                deadline.expire(INTERRUPTED)
        return is_waiting


@contextlib.contextmanager
def _signals_to(events: _Events) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    wanted = [number for number in _SIGNALS if is_main and signal.getsignal(number) != signal.SIG_IGN]
    previous = {number: signal.signal(number, lambda got, _: events.put(signal.Signals(got))) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
