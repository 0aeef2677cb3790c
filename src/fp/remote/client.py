"""The one loop that reads a collector's messages, and hands each to whoever asked for its kind."""

import functools
import io
import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any

from fp.ecosystems.interface import ecosystems
from fp.inventory.model import Host
from fp.project.python_layout import pip_wheel_of
from fp.protocol import portable
from fp.protocol.messages import Message
from fp.protocol.recipe import Recipe
from fp.protocol.requests import RECORDED, JobTicket, Request, command_of
from fp.receipts import codec
from fp.receipts.facts.common import Digest
from fp.remote.digests import KeptDigests
from fp.transport.session import HostSession, Received
from fp.util.errors import HostError
from fp.workspace.model import Workspace

Handlers = Mapping[Message, Callable[[HostSession, Received], object]]
NO_HANDLERS: Handlers = MappingProxyType({})

_log = logging.getLogger(__name__)


class Dispatcher:
    """Hands each message to its handler. Unless DATA has one, it is gathered for the message that follows it."""

    def __init__(self, handlers: Handlers) -> None:
        self._handlers = handlers
        self._data = bytearray()

    def take(self, session: HostSession, message: Received) -> None:
        if handler := self._handlers.get(message.kind):
            handler(session, message._replace(data=bytes(self._data)))
            self._data.clear()
        elif message.kind is not Message.DATA:
            raise HostError(f"the host sent a `{message.kind.value}` frame, which this job does not expect")
        elif len(self._data) + len(message.payload) > codec.LARGEST_FILE:
            raise HostError(f"the host sent more than {codec.LARGEST_FILE >> 20} MB as one file")
        else:
            self._data += message.payload


def run_on_host(
    workspace: Workspace,
    host: Host,
    request: Request,
    seconds: float | None,
    handlers: Handlers,
    ticket: JobTicket | None = None,
    meanwhile: Callable[[], object] = ecosystems,
) -> None:
    """Have the host do one job. While it makes a receipt, `meanwhile` is called, by default to load the ecosystems."""
    command = command_of(request)
    digests = KeptDigests(workspace, host, request)
    settings = workspace.settings(host, command)
    settings = settings._replace(ticket=ticket or JobTicket(), awaits_digests=digests.are_awaited)
    dispatcher = Dispatcher({Message.HELLO: ignore, Message.DIGESTS: digests.keep, **handlers})
    started = time.monotonic()
    with workspace.connector.open_session(host, request, settings, seconds) as session:
        for message in session:
            if message.kind is Message.HELLO:
                digests.send(session)
                if isinstance(request, RECORDED):
                    meanwhile()
            dispatcher.take(session, message)
    _log.debug("%s: %s took %.2f s", host.name, type(request).__name__, time.monotonic() - started)


def query(
    workspace: Workspace,
    host: Host,
    request: Request,
    shape: Any,
    seconds: float | None,
    handlers: Handlers = NO_HANDLERS,
) -> Any:
    """Have the host do a job that gives an answer of this shape, and no receipt."""
    answers = []
    answering: Handlers = {Message.ANSWER: lambda _, message: answers.append(message.json(shape))}
    run_on_host(workspace, host, request, seconds, {**handlers, **answering})
    if not answers:
        raise HostError("the collector gave no answer")
    return answers[-1]


def object_handlers(objects: dict[str, bytes], is_stored: Callable[[str], bool] = lambda digest: False) -> Handlers:
    """Return handlers that put each object that is offered into `objects`, unless it is stored already."""

    def want(session: HostSession, message: Received) -> None:
        session.tell(Message.WANT, [digest for digest in message.json(list[Digest]) if not is_stored(digest)])

    def keep_object(session: HostSession, message: Received) -> None:
        digest = message.json(str)
        objects[digest] = codec.unpack(message.data, digest)

    return {Message.OFFER_OBJECTS: want, Message.OBJECT: keep_object}


def ignore(session: HostSession, message: Received) -> None:
    """Take a message that needs no answer."""


def recipe_handlers(recipe: Callable[[], Recipe]) -> Handlers:
    """Return handlers that send the recipe and pip's wheel. The recipe is made once, when the first host asks."""
    text = functools.cache(lambda: portable.dumps(recipe()))
    lock = threading.Lock()

    def send_recipe(session: HostSession, message: Received) -> None:
        with lock:
            session.upload(io.BytesIO(text()))

    def send_pip(session: HostSession, message: Received) -> None:
        wheel = pip_wheel_of(sys.executable, os.environ)
        session.upload(open(wheel, "rb") if wheel else io.BytesIO())  # noqa: SIM115 - the session closes it

    return {Message.NEED_RECIPE: send_recipe, Message.NEED_PIP: send_pip}
