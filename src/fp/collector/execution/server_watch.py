"""Finds the servers that a command used and did not start, and the ports that it could not bind.

The hooks of Python and Node note each connection that those make themselves. For native code and other languages, the
sockets of the command's processes are sampled. A connection too short for that still lingers in the kernel's table,
with no owner, so it counts only if the project names its port.
"""

import contextlib
import os
import re
import select
import time
from typing import Dict, Iterable, Iterator, List, Optional, Set

from fp.collector.context import Fact, ProbeContext
from fp.collector.execution.background import in_background
from fp.collector.probes import sockets, tools
from fp.collector.probes.sockets import LISTENING, TIME_WAIT, TcpSocket, address_name
from fp.collector.processes import PROC, has_proc
from fp.collector.worktree.walk import worktree_of
from fp.project import file_kinds
from fp.runners.notes import notes
from fp.runners.paths import is_prose
from fp.util.errors import StepError
from fp.util.files import first_block, read_text

MOST = 20
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.02, 0.5
_TIME_SHARE = 50  # sampling takes one part in so many of a run's time
_LINGER_SECONDS = 30  # half of the time for which Linux remembers a closed connection
_LOOKS = 3  # at a socket that is not connected yet
_IN_USE = re.compile(r"(?im)^.{0,300}(?:address already in use|EADDRINUSE|port.{0,30}(?:in use|allocated)).*$")
_OF_THE_SYSTEM = re.compile(
    r":(0|53)$|^/.*(nscd|dbus|/bus$|systemd|sss|/dev/log|X11|wayland|pulse|agent|keyring|avahi)"
)
_FOR_DOWNLOADS = re.compile(r"(?i).*(proxy|index|registry|mirror|channel).*")


class ServerWatch:
    def __init__(self, context: ProbeContext, folder: str) -> None:
        """`folder` gets the hooks' notes."""
        self._context = context
        self._folder = folder
        self._served = sockets.served_addresses(context)
        earlier = context.target.services.earlier
        self._foreign = set(self._served if earlier is None else self._served.keys() & earlier)
        self._is_ours: Dict[str, bool] = {}  # by pid
        self._looks: Dict[str, int] = {}  # by inode
        self._connected: Set[str] = set()
        self._own: Set[str] = set()
        self._closed: Set[TcpSocket] = set()
        self._unowned: Set[str] = set()

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        if not has_proc():
            yield
            return
        self._is_ours = dict.fromkeys(os.listdir(PROC), False)
        self._closed = {row for row in sockets.connections() if row.state == TIME_WAIT}
        with in_background(self._follow):
            yield
        self._take_closed()

    def _follow(self, ended: int) -> None:
        pause, next_table = _SHORTEST_PAUSE, time.monotonic() + _LINGER_SECONDS
        while not select.select([ended], [], [], pause)[0]:
            started = time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID)
            self._sample()
            spent = time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID) - started
            pause = min(_LONGEST_PAUSE, max(_SHORTEST_PAUSE, _TIME_SHARE * spent))
            if time.monotonic() > next_table:
                self._take_closed()
                next_table = time.monotonic() + _LINGER_SECONDS

    def _descendants(self) -> List[str]:
        """Return the processes that this one started since the watch began, and theirs."""
        pids = sorted(filter(str.isdigit, os.listdir(PROC)), key=int)
        for pid in (pid for pid in pids if pid not in self._is_ours):
            _, parent, _, session, *_ = (read_text(f"{PROC}/{pid}/stat").rpartition(") ")[2] + " " * 4).split(" ")
            self._is_ours[pid] = parent == str(os.getpid()) or any(map(self._is_ours.get, (parent, session)))
        self._is_ours = {pid: self._is_ours[pid] for pid in pids}  # as an id may be used again
        return [pid for pid in pids if self._is_ours[pid]]

    def _sample(self) -> None:
        held = {inode for pid in self._descendants() for inode in sockets.sockets_of(pid)}
        self._looks = {inode: self._looks.get(inode, 0) + 1 for inode in held}
        new = {inode for inode, looks in self._looks.items() if looks <= _LOOKS}
        peers = {inode: sockets.unix_peer(inode) for inode in new}
        paths = sockets.socket_paths() if any(peer and peer not in held for peer in peers.values()) else {}
        for inode, peer in peers.items():
            if peer:
                self._looks[inode] = _LOOKS
                if peer in paths and peer not in held:
                    self._connected.add(os.path.realpath(paths[peer]))
        table = sockets.connections() if not all(peers.values()) else []
        listened = {row.port for row in table if row.state == LISTENING}
        for row in (row for row in table if row.inode in new):
            self._looks[row.inode] = _LOOKS
            if row.state == LISTENING:
                self._own.add(address_name("", row.port))
            elif row.port not in listened:  # or else it was accepted
                self._connected.add(address_name("" if row.peer == row.host else row.peer, row.peer_port))

    def _take_closed(self) -> None:
        closed = {row for row in sockets.connections() if row.state == TIME_WAIT}
        for row in closed - self._closed:
            if row.peer == row.host:
                self._unowned.update(address_name("", port) for port in (row.port, row.peer_port))
        self._closed = closed

    def servers(self, output: str, has_failed: bool, traced: Iterable[str] = ()) -> List[Fact]:
        """Return what is known of each address. `traced` has those that a tracer saw being connected to."""
        noted = self._noted()
        held = self._foreign & {*noted["bind"], *self._named_as_in_use(output)}
        found = dict.fromkeys(held - self._own, "held")
        for address in sorted({*self._connected, *noted["connect"], *traced} - held):
            if not address.startswith(("localhost:", "/")) or address in self._foreign:
                found[address] = "connected"
            elif has_failed and address not in {*self._served, *self._own, *noted["bind"]}:
                if address.rpartition(":")[2] in output:  # or else it may be a server of the tests' own
                    found[address] = "absent"
        guessed = self._named_by_the_project((self._unowned & self._foreign) - found.keys())
        found.update(dict.fromkeys(guessed, "connected"))
        for_downloads = self._for_downloads() if found else ""
        wanted = [
            address
            for address in sorted(found, key=lambda address: (address not in self._foreign, address))
            if not _OF_THE_SYSTEM.search(address) and not re.search(_port_of(address) + r"\b", for_downloads)
        ]
        return [self._described(address, found[address], address in guessed) for address in wanted[:MOST]]

    def _noted(self) -> Dict[str, Set[str]]:
        noted: Dict[str, Set[str]] = {"connect": set(), "bind": set()}
        for kind, host, port in (note for note in notes(self._folder, "servers") if len(note) == 3):
            if kind in noted and host.startswith("/"):
                noted[kind].add(os.path.realpath(host))
            elif kind in noted and port:
                noted[kind].add(address_name("" if kind == "bind" else host, port))
        return noted

    def _named_as_in_use(self, output: str) -> Iterator[str]:
        if not re.search(r"in use|INUSE|allocated", output):
            return
        for line in _IN_USE.findall(output):
            yield from (address_name("", port) for port in re.findall(r"(?<![\w.])\d{2,5}(?!\w|\.\d)", line))

    def _named_by_the_project(self, addresses: Set[str]) -> Set[str]:
        """Return those whose port is spelled as one in the command, its variables or the checkout's files."""
        ports = [address.rpartition(":")[2] for address in addresses if address != "localhost:22"]
        if not ports:
            return set()
        pattern = re.compile(r"""(?i)(?:(?:[a-z\]]|\.\d+)["']?[:,]|port|\W-p)\W{{0,6}}({})\b""".format("|".join(ports)))
        return {address_name("", port) for text in self._texts() for port in pattern.findall(text)}

    def _texts(self) -> Iterator[str]:
        context = self._context
        yield " " + " ".join(context.command.argv if context.command else ())
        yield from (f"{name}={value}" for name, value in context.environ.items() if not name.startswith("SSH_"))
        worktree = worktree_of(context)
        for path in [*worktree.files, *filter(file_kinds.is_secret_path, worktree.ignored_files())]:
            if not is_prose(path) and not file_kinds.dependency_kind(path):
                yield os.fsdecode(first_block(worktree.absolute(path)))

    def _for_downloads(self) -> str:
        """Return the addresses of this host's proxies and package indexes, as one text."""
        urls = [value for name, value in self._context.environ.items() if _FOR_DOWNLOADS.fullmatch(name)]
        with contextlib.suppress(StepError):
            urls += [index["url"] for index in tools.probe_indexes(self._context)["configured"]]
        return " ".join(urls)

    def _described(self, address: str, use: str, is_guessed: bool) -> Fact:
        listening: Optional[sockets.Listening] = self._served.get(address)
        holder = sockets.holder_of(self._context, address, listening) if listening else {}
        return {"address": self._context.scrub(address), "use": use, "is_guessed": is_guessed, **holder}


def _port_of(address: str) -> str:
    return re.escape(address if address.startswith("/") else ":" + address.rpartition(":")[2])
