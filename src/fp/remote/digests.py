"""Keeps the digests of each host's installed files in this machine's cache, so that a host need not read them again."""

from fp.inventory.model import Host
from fp.protocol.digests import is_worth_a_slow_link
from fp.protocol.messages import Message
from fp.protocol.requests import RECORDED, ReplayCommand, Request
from fp.store.cache import CachedFile
from fp.transport.payload import collector_digest
from fp.transport.session import HostSession, Received
from fp.workspace.model import Workspace


class KeptDigests:
    """Those of one job's environment. Losing them costs only time."""

    def __init__(self, workspace: Workspace, host: Host, request: Request) -> None:
        place = (host.name, host.address, host.workdir, workspace.workdir, isinstance(request, ReplayCommand))
        self._file = CachedFile("digests", (collector_digest(), place))
        self._is_used = isinstance(request, RECORDED)
        self._packed = self._file.read() if self._is_used and not workspace.rereads else b""
        # Other digests are sent only over a fast link, and the host does not wait for them.
        self.are_awaited = self._is_used and (host.via == "local" or is_worth_a_slow_link(self._packed))

    def send(self, session: HostSession) -> None:
        if self.are_awaited or (self._is_used and session.is_fast):
            session.send(Message.DIGESTS, self._packed)

    def keep(self, session: HostSession, message: Received) -> None:
        self._file.write(message.payload)
