"""One conversation with one host, journalled as it goes and sealed as a receipt."""

import contextlib
import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from fp.collector.frames import Frame
from fp.collector.portable import portable
from fp.collector.recorder import assign
from fp.errors import HostError, ReceiptError
from fp.inventory.model import Host
from fp.receipts import codec
from fp.receipts.controller import controller_id
from fp.receipts.exchange import Loose
from fp.receipts.facts import FACTS, Digest, Snapshot
from fp.receipts.journal import Journal
from fp.receipts.model import SCHEMA, Kind, Replay, Run, Stored, now
from fp.receipts.objects import Objects
from fp.transport.bootstrap import collector_digest
from fp.transport.connector import INTERRUPTED
from fp.transport.conversation import Conversation, read_json
from fp.workflows.workspace import Workspace

Supplier = Callable[[Conversation, Frame], None]  # answers a host that asks for a pack or a file
_HOST_REPLAY_FIELDS = ("kept", "setup", "borrowed_node_modules")


@dataclass(frozen=True)
class Visit:
    host: Host
    stored: Stored | None
    error: str | None


def visit(
    space: Workspace,
    host: Host,
    kind: Kind,
    request: dict[str, Any],
    seconds: float | None = None,
    *,
    replay: dict[str, Any] | None = None,
    supplier: Supplier | None = None,
    recorded_at: str | None = None,
) -> Visit:
    """The caller holds `store.writing()`."""
    if space.connector.interrupted:
        return Visit(host, None, f"not reached {INTERRUPTED}")
    header = {"schema": SCHEMA, "kind": kind, "host": host.name, "recorded_at": recorded_at or now(), "complete": False}
    header |= {"collector": collector_digest(), "controller": controller_id(), **({"replay": replay} if replay else {})}
    journal, error = Journal.begin(space.store, header), None
    try:
        space.observer.progress(host.name, "connecting")
        with space.connector.talk(host, request, seconds) as talk:
            link = talk.link
            journal.record(["connection"], {"via": link.via, "address": link.address, "host_key": link.host_key})
            for frame, data in with_data(talk):
                if "clock_skew" not in journal.document:
                    journal.record(["clock_skew"], talk.clock_skew)
                _take(space, host, journal, talk, frame, data, supplier)
            if kind == "run" and "run" in journal.document:
                journal.record(["run", "input_lost"], space.observer.has_unread_input())
            journal.record(["complete"], True)
    except HostError as failure:
        error = portable(str(failure))
        journal.record(["error"], error)
    finally:
        try:
            if journal.was_removed:
                space.store.hide_from_git()
                fix = "Set `store` to a folder outside the checkout"
                space.observer.notice(f"The command removed {space.store.shelf.location}, and what it held. {fix}.")
            stored = journal.seal()
        finally:
            space.observer.progress(host.name, None)
    return Visit(host, stored, error or (None if stored else "the collector sent nothing"))


def glimpse(space: Workspace, host: Host) -> tuple[Stored, Objects]:
    """Take a snapshot that is kept nowhere, so that it needs no store that can be written."""
    document: codec.Document = {"schema": SCHEMA, "kind": "snapshot", "host": host.name, "recorded_at": now()}
    objects: dict[str, bytes] = {}
    with space.connector.talk(host, space.request(host, "snapshot"), None) as talk:
        for frame, data in with_data(talk):
            if frame.kind == "record":
                assign(document, *_vetted(document, *read_json(frame, tuple[list[str], Any])))
            elif frame.kind == "offer":
                talk.tell("want", read_json(frame, list[Digest]))
            elif frame.kind == "object":
                digest = read_json(frame, Digest)
                objects[digest] = codec.unpack(data, digest)
        document |= {"complete": True, "connection": {"via": talk.link.via}}
    return Loose(document, objects).stored(), Objects(objects.get, space.store.object)


def visit_all(space: Workspace, hosts: list[Host], work: Callable[[Host], Visit]) -> list[Visit]:
    for host in hosts:
        space.observer.progress(host.name, "waiting")
    with space.store.writing():
        visits = space.connector.each(hosts, work)
    return [done or Visit(host, None, f"no answer {INTERRUPTED}") for host, done in zip(hosts, visits, strict=True)]


def with_data(talk: Conversation) -> Iterator[tuple[Frame, bytes]]:
    """Each frame, with the data frames that came just before it."""
    pieces: list[bytes] = []
    size = 0
    for frame in talk:
        if frame.kind != "data":
            yield frame, b"".join(pieces)
            pieces, size = [], 0
            continue
        pieces.append(frame.payload)
        size += len(frame.payload)
        if size > codec.LARGEST_FILE:
            raise HostError(f"the host sent more than {codec.LARGEST_FILE >> 20} MB as one file")


def _take(
    space: Workspace,
    host: Host,
    journal: Journal,
    talk: Conversation,
    frame: Frame,
    data: bytes,
    supplier: Supplier | None,
) -> None:
    if frame.kind == "record":
        path, value = read_json(frame, tuple[list[str], Any])
        journal.record(*_vetted(journal.document, path, value))
        space.observer.progress(
            host.name, "running" if path[-1] == "started_at" else path[-1] if path[-1] in FACTS else "working"
        )
    elif frame.kind == "offer":
        talk.tell("want", [digest for digest in read_json(frame, list[Digest]) if not space.store.has_object(digest)])
    elif frame.kind == "sync":
        talk.tell("synced", None)
    elif frame.kind == "object":
        try:
            space.store.put_object(read_json(frame, Digest), data)
        except ReceiptError as error:
            raise HostError(f"the host sent a damaged object: {error}") from None
    elif frame.kind in ("stdout", "stderr", "setup"):
        journal.write_log("setup_log" if frame.kind == "setup" else "log", frame.payload)
        if not space.observer.output(host.name, frame.kind, frame.payload):
            talk.tell("stop", int(signal.SIGPIPE))  # as it would have got without fp
    elif supplier:
        supplier(talk, frame)


def _vetted(document: codec.Document, path: list[str], value: Any) -> tuple[list[str], Any]:
    """A host may set only its own fields, and only to what the format allows."""
    section, field = [*path, "", ""][:2]
    is_run = document["kind"] != "snapshot"
    with contextlib.suppress(msgspec.ValidationError, ReceiptError):
        codec.check_depth([value])
        if section == "before" or (section == "after" and is_run):
            if len(path) == 3 and field == "unknown" and path[2].isidentifier() and isinstance(value, str):
                return path, value
            if len(path) == 2 and field in FACTS:
                try:
                    msgspec.convert({field: value}, Snapshot)
                except msgspec.ValidationError as error:
                    return [section, "unknown", field], f"the host sent something unexpected: {error}"
                return path, value
        elif section == "run" and is_run and len(path) == 2:
            msgspec.convert(document.get("run", {}) | {field: value}, Run)
            return path, value
        elif section == "replay" and section in document and len(path) == 2 and field in _HOST_REPLAY_FIELDS:
            msgspec.convert(document["replay"] | {field: value}, Replay)
            return path, value
    raise HostError(f"the host sent an unexpected value for {'.'.join(path)[:80]}")


def ask(
    space: Workspace,
    host: Host,
    request: dict[str, Any],
    shape: Any,
    seconds: float | None,
    supplier: Supplier | None = None,
) -> Any:
    """For a job that gives an answer and no receipt."""
    answers = []
    with space.connector.talk(host, request, seconds) as talk:
        for frame in talk:
            if frame.kind == "answer":
                answers = [read_json(frame, shape)]
            elif supplier:
                supplier(talk, frame)
    if not answers:
        raise HostError("the collector gave no answer")
    return answers[0]
