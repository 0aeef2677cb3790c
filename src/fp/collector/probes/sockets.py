"""Which addresses are served on this host, and by what. It reads the kernel's tables, and connects to nothing."""

import _socket  # `socket` itself is slow to import
import contextlib
import os
import pwd
import re
import stat
import struct
from typing import Dict, List, NamedTuple, Optional

from fp.collector import processes
from fp.collector.context import Fact, ProbeContext
from fp.collector.probes.tools import ask_version
from fp.collector.processes import PROC, address_from, has_proc, link_target
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import children, read_text

LISTENING, TIME_WAIT = "0A", "06"
_TCP_ROW = re.compile(r"(?m)^ *\d+: (\w+):(\w+) (\w+):(\w+) (\w\w) (?:\S+ +){3}(\d+) +\S+ +(\d+)")
_UNIX_ROW = re.compile(r"(?m)^\w+: \w+ \w+ (\w+) \w+ \w+ +(\d+) (/.*)$")
_ACCEPTS = "00010000"
_LOOPBACK = re.compile(r"localhost|(::ffff:)?127\.[\d.]+|::1?|0\.0\.0\.0|")
# Only these are asked for their version. Any other might take the option for an order to start.
_VERSION_OPTIONS = {
    r"postgres|postmaster|pgbouncer|mysqld|mariadbd|(redis|valkey)-server|mongod|node|python[\d.]*|ruby": "--version",
    r"memcached": "-V",
}
_INTERPRETER = re.compile(r"node|bun|deno|python[\d.]*|ruby|php|java")


class TcpSocket(NamedTuple):
    host: str
    port: int
    peer: str
    peer_port: int
    state: str
    uid: int
    inode: str


class Listening(NamedTuple):
    inode: str = ""
    uid: Optional[int] = None
    pid: Optional[int] = None


def address_name(host: str, port: object) -> str:
    """Return an address as receipts spell it, in which every loopback address is `localhost`."""
    return "{}:{}".format("localhost" if _LOOPBACK.fullmatch(host) else host, port)


def connections() -> List[TcpSocket]:
    table = read_text(PROC + "/net/tcp") + read_text(PROC + "/net/tcp6")
    return [
        TcpSocket(address_from(host), int(port, 16), address_from(peer), int(peer_port, 16), state, int(uid), inode)
        for host, port, peer, peer_port, state, uid, inode in _TCP_ROW.findall(table)
    ]


def served_addresses(context: ProbeContext) -> Dict[str, Listening]:
    """Return each port and socket file that is listened on."""
    if not has_proc():
        with contextlib.suppress(StepError):
            return {address_name("", each.port): Listening(pid=each.pid) for each in processes.listeners(context, [])}
        return {}
    served = {
        address_name("", row.port): Listening(row.inode, row.uid) for row in connections() if row.state == LISTENING
    }
    rows = _UNIX_ROW.findall(read_text(PROC + "/net/unix"))
    served.update({os.path.realpath(path): Listening(inode) for flags, inode, path in rows if flags == _ACCEPTS})
    return served


def socket_paths() -> Dict[str, str]:
    """Return, by inode, the file of each Unix socket that listens or was accepted."""
    return {inode: path for _, inode, path in _UNIX_ROW.findall(read_text(PROC + "/net/unix"))}


def unix_peer(inode: str) -> str:
    """Return the inode of a Unix socket's other end, or "". Only the kernel's sock_diag interface has it."""
    netlink, sock_diag, by_family, show_peer, peer_attribute, no_cookie = 16, 4, 20, 4, 2, 0xFFFFFFFF
    request = struct.pack("=BBHIIIII", _socket.AF_UNIX, 0, 0, 0, int(inode), show_peer, no_cookie, no_cookie)
    try:
        with contextlib.closing(_socket.socket(netlink, _socket.SOCK_RAW, sock_diag)) as kernel:
            kernel.settimeout(1)
            kernel.send(struct.pack("=IHHII", 16 + len(request), by_family, 1, 0, 0) + request)
            reply = kernel.recv(4096)
        kind, attribute, peer = struct.unpack_from("=4xH26x2xHI", reply)
    except (OSError, struct.error):
        return ""
    return str(peer) if (kind, attribute) == (by_family, peer_attribute) else ""


def sockets_of(pid: object) -> List[str]:
    """Return the inodes of a process's sockets, if this account may see them."""
    targets = map(link_target, children(f"{PROC}/{pid}/fd"))
    return [target[len("socket:[") : -1] for target in targets if target.startswith("socket:[")]


def holder_of(context: ProbeContext, address: str, listening: Listening) -> Fact:
    """Return the program, version and user behind an address, as far as this account can see them."""
    uid = listening.uid
    if uid is None and address.startswith("/"):
        with contextlib.suppress(OSError):
            uid = os.stat(address).st_uid
    holder = {"user": _user_name(uid)}
    try:
        table = processes.running(context)
    except StepError:
        return holder
    holders = (each for each in table if each.pid == listening.pid or listening.inode in sockets_of(each.pid))
    process = next(holders, None) or _only_server_of(uid, table)
    if process:
        argv = processes.argv_of(process)
        program = link_target(f"{PROC}/{process.pid}/exe") or argv[0].partition(" ")[0]
        holder.update(program=context.scrub(_title(argv)), version=_version(context, argv, program))
    return holder


def _user_name(uid: Optional[int]) -> str:
    try:
        return "" if uid is None else pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _name(argv: List[str]) -> str:
    """Return a process's name. A server may have rewritten its arguments, as in `postgres: checkpointer`."""
    first = argv[0] if os.path.exists(argv[0]) else argv[0].partition(" ")[0]
    return os.path.basename(first).rstrip(":")[:40]


def _only_server_of(uid: Optional[int], table: List[processes.RunningProcess]) -> Optional[processes.RunningProcess]:
    """Return the oldest process of another account that runs one program only, as a database's account does."""
    if uid in (None, 0, os.getuid()):
        return None
    own = []
    for process in table:
        with contextlib.suppress(OSError):
            if os.stat(f"{PROC}/{process.pid}").st_uid == uid:
                own.append(process)
    return own[0] if len({_name(processes.argv_of(process)) for process in own}) == 1 else None


def _title(argv: List[str]) -> str:
    """Name a program, with the script or module of an interpreter. Its other arguments may be secrets."""
    name = _name(argv)
    words = [word for word in argv[1:] if word not in ("-u", "-B", "-I", "-S", "-E")]
    if not _INTERPRETER.fullmatch(name) or not words:
        return name
    script = words[:2] if words[0] in ("-m", "-jar") else words[:1]
    is_plain = re.fullmatch(r"[\w./][\w./@-]*", script[-1])
    return " ".join([name, *map(os.path.basename, script)]) if is_plain else name


def _version(context: ProbeContext, argv: List[str], program: str) -> str:
    """Ask a well-known server's program for its version, unless another user could have put it there."""
    name = _name(argv)
    option = next((option for names, option in _VERSION_OPTIONS.items() if re.fullmatch(names, name)), None)
    is_that_program = os.path.basename(program)[:4] == name[:4]
    path = subprocesses.which(program, context.environ.get("PATH", os.defpath), "/") if is_that_program else None
    if not option or not path:
        return ""
    for status in map(os.stat, (path, os.path.dirname(os.path.realpath(path)))):
        if status.st_uid not in (0, os.getuid()) or status.st_mode & stat.S_IWOTH:
            return ""
    return ask_version([path, option], "/", context.environ, seconds=5) or ""
