"""Writes each of a collector's messages into a journal as it arrives."""

import contextlib
import logging
import re
import signal
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from fp.inventory.model import Host
from fp.protocol.messages import Message
from fp.receipts import codec
from fp.receipts.facts.common import Digest
from fp.receipts.facts.snapshot import FACTS, Snapshot
from fp.receipts.model import Replay, Run
from fp.remote.client import Handlers
from fp.store.journal import Journal
from fp.transport.session import HostSession, Received
from fp.util.errors import HostError, ReceiptError
from fp.workspace.model import Workspace

_HOST_REPLAY_FIELDS = (
    "kept",
    "setup",
    "borrowed_node_modules",
    "prepared",
    "carried",
    "not_carried",
    "services",
    "environment_from",
)
_log = logging.getLogger(__name__)


def end_as_a_pipe_would(session: HostSession) -> None:
    session.tell(Message.STOP, int(signal.SIGPIPE))


@dataclass(frozen=True)
class JournalWriter:
    """Writes each message down as it arrives."""

    workspace: Workspace
    host: Host
    journal: Journal
    on_closed_output: Callable[[HostSession], None] = end_as_a_pipe_would

    def handlers(self) -> Handlers:
        return {
            Message.HELLO: self._on_hello,
            Message.RECORD: self._on_record,
            Message.STARTED: self._on_started,
            Message.STEP: self._on_step,
            Message.OFFER_OBJECTS: self._on_offer,
            Message.OBJECT: self._on_object,
            **dict.fromkeys((Message.STDOUT, Message.STDERR, Message.SETUP_OUTPUT), self._on_output),
        }

    def _on_hello(self, session: HostSession, message: Received) -> None:
        link = session.link
        self.journal.record(["connection"], {"via": link.via, "address": link.address, "host_key": link.host_key})
        self.journal.record(["clock_skew"], session.clock_skew)

    def _on_record(self, session: HostSession, message: Received) -> None:
        path, value = validate_record(self.journal.document, message)
        self.journal.record(path, value)
        if path[1:2] == ["unknown"]:
            _log.debug("%s: cannot tell %s: %s", self.host.name, path[2], value)
        self.workspace.observer.progress(self.host.name, "taking a snapshot" if path[-1] in FACTS else "working")

    def _on_started(self, session: HostSession, message: Received) -> None:
        self.journal.sync()
        self.workspace.observer.progress(self.host.name, "running")
        session.tell(Message.PROCEED, None)

    def _on_step(self, session: HostSession, message: Received) -> None:
        self.workspace.observer.notice(f"{self.host.name} is {message.json(str)[:200]}")

    def _on_offer(self, session: HostSession, message: Received) -> None:
        offered = message.json(list[Digest])
        session.tell(Message.WANT, [digest for digest in offered if not self.workspace.store.has_object(digest)])

    def _on_object(self, session: HostSession, message: Received) -> None:
        try:
            self.workspace.store.put_object(message.json(Digest), message.data)
        except ReceiptError as error:
            raise HostError(f"the host sent a damaged object: {error}") from None

    def _on_output(self, session: HostSession, message: Received) -> None:
        self.journal.write_log("setup_log" if message.kind is Message.SETUP_OUTPUT else "log", message.payload)
        if self.workspace.observer.output(self.host.name, message.kind.value, message.payload) is False:
            self.on_closed_output(session)


def validate_record(document: codec.Document, message: Received) -> tuple[list[str], Any]:
    """Return a RECORD's path and value. A host may set only its own fields, to what the format allows."""
    path, value = message.json(tuple[list[str], Any])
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
        elif path == ["dependencies_read_at"] and isinstance(value, str) and re.fullmatch(r"[\dT:-]{19}Z", value):
            return path, value
        elif section == "run" and is_run and len(path) == 2:
            msgspec.convert(document.get("run", {}) | {field: value}, Run)
            return path, value
        elif section == "replay" and section in document and len(path) == 2 and field in _HOST_REPLAY_FIELDS:
            msgspec.convert(document["replay"] | {field: value}, Replay)
            return path, value
    raise HostError(f"the host sent an unexpected value for {'.'.join(path)[:80]}")
