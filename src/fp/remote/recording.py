"""One job on one host, journalled as it goes and sealed as a receipt."""

import logging
import secrets
import signal
from collections.abc import Callable
from dataclasses import dataclass

from fp.ecosystems.interface import ecosystems
from fp.inventory.model import LOCAL, Host
from fp.protocol.messages import Message, assign
from fp.protocol.portable import portable
from fp.protocol.requests import JobTicket, ReplayCommand, Request, RunCommand, TakeSnapshot, command_of
from fp.receipts import codec
from fp.receipts.formats.portable import PortableReceipt
from fp.receipts.model import SCHEMA, Kind, StoredReceipt, now
from fp.receipts.objects import Objects
from fp.remote.client import NO_HANDLERS, Handlers, object_handlers, run_on_host
from fp.remote.following import Detached, Follower
from fp.remote.journal_writer import JournalWriter, validate_record
from fp.store.controller import controller_id, keyed_digest
from fp.store.jobs import OpenJob
from fp.store.journal import Journal
from fp.transport.connector import INTERRUPTED
from fp.transport.payload import collector_digest
from fp.transport.session import HostSession, Received
from fp.util.errors import HostError, LinkLost
from fp.workspace.model import Workspace

_KINDS: dict[type, Kind] = {TakeSnapshot: "snapshot", RunCommand: "run", ReplayCommand: "replay"}
IDLE_SECONDS = 12 * 3600.0  # the default of `link_timeout`
MOST_STARTS = 5  # of a job whose link is lost each time before its command starts
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    host: Host
    stored: StoredReceipt | None
    error: str | None
    timed_out: bool = False
    job: str | None = None  # if that is still open. `stored` is then its journal so far, under this id.


def record_all(workspace: Workspace, hosts: list[Host], work: Callable[[Host], Recording]) -> list[Recording]:
    """Call `work`, which calls `record`, for many hosts at once."""
    for host in hosts:
        workspace.observer.progress(host.name, "waiting")
    with workspace.store.writing():
        recordings = workspace.connector.each(hosts, work)
    pairs = zip(hosts, recordings, strict=True)
    return [recording or Recording(host, None, f"no answer {INTERRUPTED}") for host, recording in pairs]


def record(
    workspace: Workspace,
    host: Host,
    request: TakeSnapshot | RunCommand | ReplayCommand,
    seconds: float | None = None,
    *,
    fields: codec.Document | None = None,
    handlers: Handlers = NO_HANDLERS,
    detach: bool = False,
) -> Recording:
    """Run one job and store its receipt. `fields` go into that, and `handlers` supply what the host asks for.

    A command on a host is durable: it goes on without its link. With `detach`, fp leaves once it has started.
    """
    if workspace.connector.interrupted:
        return Recording(host, None, f"it was not reached {INTERRUPTED}")
    header = _header(host, _KINDS[type(request)]) | {"collector": collector_digest(), "controller": controller_id()}
    journal = Journal.begin(workspace.store, header | (fields or {}))
    error = None
    try:
        workspace.observer.progress(host.name, "connecting")
        if isinstance(request, TakeSnapshot) or (host.name == LOCAL and not detach):
            run_on_host(
                workspace, host, request, seconds, {**JournalWriter(workspace, host, journal).handlers(), **handlers}
            )
            _record_own_facts(workspace, journal, request)
            journal.record(["complete"], True)
        else:
            _run_durably(workspace, host, request, journal, handlers, detach=detach)
    except Detached:
        pass
    except HostError as failure:
        error = failure
    finally:
        recording = conclude(workspace, host, journal, error)
    return recording


def _record_own_facts(workspace: Workspace, journal: Journal, request: Request) -> None:
    """Record what only the controller knows of a run."""
    run = journal.document.get("run")
    if run and isinstance(request, RunCommand):
        journal.record(["run", "input_lost"], workspace.observer.has_unread_input())
    if run and run.get("argv_masked") and (command := command_of(request)):
        journal.record(["run", "argv_digest"], keyed_digest(command.argv) or "")


def _run_durably(
    workspace: Workspace, host: Host, request: Request, journal: Journal, handlers: Handlers, *, detach: bool
) -> None:
    """Start again while the link is lost before the command starts, and from then on only attach again."""
    job = OpenJob(
        journal.id, host.name, workspace.project_key, secrets.token_hex(32), host.link_timeout or IDLE_SECONDS
    )
    job.machine = host.machine
    follower = Follower(workspace, host, journal, job)
    follower.detaches = detach
    writer = JournalWriter(workspace, host, journal).handlers()
    starts = 0

    def on_hello(session: HostSession, message: Received) -> None:
        nonlocal starts
        starts += 1
        journal.start_again()
        follower.retry_timer.restart()
        writer[Message.HELLO](session, message)

    def on_started(session: HostSession, message: Received) -> None:
        job.folder, warning = message.json(tuple[str, str | None])
        if warning:
            workspace.observer.notice(f"On {host.name}, {warning[:300]}.")
        journal.record(["job"], job.id)
        _record_own_facts(workspace, journal, request)
        follower.on_attached(session, message)

    own = {**writer, **handlers, **follower.handlers(), Message.HELLO: on_hello, Message.STARTED: on_started}
    while True:
        try:
            run_on_host(workspace, host, request, None, own, JobTicket(job.id, job.key, job.idle_seconds))
        except HostError as error:
            if job.folder:
                return follower.follow(error)
            is_transient = isinstance(error, LinkLost) or (starts and error.step != "collector")
            if not is_transient or starts >= MOST_STARTS or not follower.retry_timer.wait(error):
                raise
        else:
            if job.folder:
                return follower.follow()
            _record_own_facts(workspace, journal, request)  # its command could not be started
            return journal.record(["complete"], True)


def conclude(workspace: Workspace, host: Host, journal: Journal, error: HostError | None) -> Recording:
    """Seal a journal, unless its job is still open."""
    try:
        if job := journal.job:
            job.wants_stop |= workspace.connector.interrupted in (signal.SIGINT, signal.SIGTERM)
            reason = portable(f"{error}; `fp wait {job.id}` picks it up") if error else None
            return Recording(host, journal.leave_open(reason), reason, job=job.id)
        if error and not journal.document.get("error") and not journal.document["complete"]:
            journal.record(["error"], portable(str(error)))
        reason = journal.document.get("error")
        stored = _seal(workspace, journal)
    finally:
        workspace.observer.progress(host.name, None)
    _log.debug("%s: stored %s", host.name, stored.id if stored else "nothing")
    return Recording(
        host, stored, reason or (None if stored else "the collector sent nothing"), bool(error and error.timed_out)
    )


def snapshot_in_memory(
    workspace: Workspace, host: Host, meanwhile: Callable[[], object] = ecosystems
) -> tuple[StoredReceipt, Objects]:
    """Take a snapshot that is kept nowhere, so that it needs no store that can be written."""
    document = _header(host, "snapshot")
    objects: dict[str, bytes] = {}
    handlers: Handlers = {
        Message.HELLO: lambda session, _: assign(document, ["connection", "via"], session.link.via),
        Message.RECORD: lambda _, message: assign(document, *validate_record(document, message)),
    }
    store = workspace.store
    is_stored = store.has_object if store.is_a_folder else lambda digest: False  # a bucket is slower than the host
    handlers = {**handlers, **object_handlers(objects, is_stored)}
    run_on_host(workspace, host, TakeSnapshot(), None, handlers, meanwhile=meanwhile)
    stored = PortableReceipt(document | {"complete": True}, objects).stored()
    return stored, Objects(objects.get, workspace.store.object)


def _header(host: Host, kind: Kind) -> codec.Document:
    return {"schema": SCHEMA, "kind": kind, "host": host.name, "recorded_at": now(), "complete": False}


def _seal(workspace: Workspace, journal: Journal) -> StoredReceipt | None:
    if journal.was_removed:
        workspace.store.hide_from_git()
        fix = "Set `store` to a folder outside the checkout"
        workspace.observer.notice(f"The command removed {workspace.store.backend.location}, and what it held. {fix}.")
    return journal.seal()
