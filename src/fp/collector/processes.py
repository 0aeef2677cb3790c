"""Lists a host's processes and listening ports. Without /proc, `ps` and `lsof` say."""

import _socket  # `socket` itself is slow to import
import os
import re
import struct
from typing import Callable, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from fp.collector.context import ProbeContext
from fp.redaction import redact
from fp.redaction.known import secret_values
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import children, is_within, read_text
from fp.util.grouping import grouped, reachable

PROC = "/proc"


class RunningProcess(NamedTuple):
    pid: int
    parent: int
    group: int
    cwd: str
    is_orphan: bool  # nothing waits for it, and it has no terminal
    is_ours: bool = False  # this collector, or what started it
    argv: Optional[List[str]] = None
    has_terminal: bool = False


class ListeningSocket(NamedTuple):
    address: str
    port: int
    pid: Optional[int]


def has_proc() -> bool:
    return os.path.exists(PROC + "/self/stat")


def link_target(path: str) -> str:
    try:
        return os.readlink(path)
    except OSError:
        return ""


def running(context: ProbeContext, folders: Optional[Sequence[str]] = None) -> List[RunningProcess]:
    """Return all processes, or those that work in or below one of the folders."""

    def is_wanted(cwd: str) -> bool:
        return folders is None or any(is_within(cwd, folder) for folder in folders)

    table = _list_from_proc(is_wanted) if has_proc() else _list_with_ps(context)
    parents = {process.pid: process.parent for process in table}
    ours = set()
    pid = os.getpid()
    while pid in parents and pid not in ours:
        ours.add(pid)
        pid = parents[pid]
    wanted = [process for process in table if is_wanted(process.cwd)]
    return [process._replace(is_ours=process.pid in ours) for process in wanted]


def _list_from_proc(is_wanted: Callable[[str], bool]) -> List[RunningProcess]:
    """Read the wanted processes, this one, and their ancestors. A busy machine has thousands more."""
    cwds = {int(pid): link_target(f"{PROC}/{pid}/cwd") for pid in os.listdir(PROC) if pid.isdigit()}
    pending = [os.getpid(), *(pid for pid, cwd in cwds.items() if is_wanted(cwd))]
    rows: Dict[int, Tuple[str, int, int, bool]] = {}
    for pid in pending:
        name, _, rest = ("" if pid in rows else read_text(f"{PROC}/{pid}/stat")).partition("(")[2].rpartition(") ")
        fields = rest.split(" ", 5)
        if len(fields) > 5 and fields[0] != "Z":
            rows[pid] = name, int(fields[1]), int(fields[2]), fields[4] != "0"
            pending.append(int(fields[1]))
    table = []
    for pid, (_, parent, group, has_terminal) in sorted(rows.items()):
        adopted = parent == 1 or (parent in rows and rows[parent][0] == "systemd")
        is_orphan = adopted and not has_terminal
        table.append(RunningProcess(pid, parent, group, cwds.get(pid, ""), is_orphan, has_terminal=has_terminal))
    return table


def _list_with_ps(context: ProbeContext) -> List[RunningProcess]:
    # FreeBSD takes all that follows a `=` for the heading, so each column has its own option.
    columns = ("pid", "ppid", "pgid", "stat", "tty", "args")
    argv = ["ps", "-Aww", *(word for column in columns for word in ("-o", column + "="))]
    listing = subprocesses.call(argv, "/", context.environ, seconds=20)
    folders = {pid: names[0] for pid, names in _lsof(context, "-a", "-d", "cwd", "-u", str(os.getuid())).items()}
    table = []
    for line in os.fsdecode(listing.out).splitlines():
        if not re.match(r"\s*(\d+\s+){3}\S+\s+\S", line):
            raise StepError("ps does not list processes as fp asks")
        pid, parent, group, state, terminal, *argv = line.split()
        if not state.startswith("Z"):
            has_terminal = not terminal.startswith(("?", "-"))
            is_orphan = parent == "1" and not has_terminal
            cwd = folders.get(int(pid), "")
            table.append(RunningProcess(int(pid), int(parent), int(group), cwd, is_orphan, False, argv, has_terminal))
    return table


def _lsof(context: ProbeContext, *selection: str) -> Dict[int, List[str]]:
    """Return, by pid, the names of the open files that these options select."""
    environ = dict(context.environ, PATH=context.environ.get("PATH", "") + ":/usr/sbin")
    names: Dict[int, List[str]] = {}
    pid = 0
    listing = subprocesses.call(["lsof", "-nPw", "-Fpn", *selection], "/", environ, seconds=20)
    for line in os.fsdecode(listing.out).split("\n"):
        if line.startswith("p"):
            pid = int(line[1:])
        elif line.startswith("n"):
            names.setdefault(pid, []).append(line[1:])
    return names


def of_services(context: ProbeContext) -> Set[int]:
    """Return the processes that `services` started. A daemon leaves its group, but not its variables or folder."""
    services = context.target.services
    if not services.folder:
        return set()
    table = [process for process in running(context) if not process.is_ours and not process.has_terminal]
    mark = f"\0FP_TMP={services.folder}\0"
    by_parent = grouped(table, lambda process: process.parent)
    first = [
        process.pid
        for process in table
        if process.group == services.group
        or is_within(process.cwd, services.folder)
        or mark in "\0" + read_text(f"{PROC}/{process.pid}/environ")
    ]
    return set(reachable(first, lambda pid: (child.pid for child in by_parent.get(pid, ()))))


def argv_of(process: RunningProcess) -> List[str]:
    return process.argv or read_text(f"{PROC}/{process.pid}/cmdline").rstrip("\0").split("\0")


def command_line(context: ProbeContext, process: RunningProcess) -> str:
    """Return a process's command line, masked and shortened."""
    # The process may have been started with secrets that this login does not have.
    pairs = (entry.partition("=") for entry in read_text(f"{PROC}/{process.pid}/environ").split("\0"))
    known = secret_values({name: value for name, _, value in pairs})
    return context.scrub(" ".join(redact.scrub_argv(argv_of(process), known)))[:200]


def listeners(context: ProbeContext, pids: Sequence[int]) -> List[ListeningSocket]:
    """Return every listening TCP port, with its process if that is among `pids`."""
    if not has_proc():
        found = _lsof(context, "-iTCP", "-sTCP:LISTEN")
        places = ((pid, name.rpartition(":")) for pid, names in found.items() for name in set(names))
        return [ListeningSocket(address.strip("[]"), int(port), pid) for pid, (address, _, port) in places]
    owners = {link_target(link): pid for pid in pids for link in children(f"{PROC}/{pid}/fd")}
    table = read_text(PROC + "/net/tcp") + read_text(PROC + "/net/tcp6")
    rows = re.findall(r"(?m)^ *\d+: (\w+):(\w+) \S+ 0A (?:\S+ +){5}(\d+)", table)
    return [
        ListeningSocket(address_from(raw), int(port, 16), owners.get(f"socket:[{inode}]")) for raw, port, inode in rows
    ]


def address_from(raw: str) -> str:
    """Read an address as /proc has it: in hexadecimal words of the machine's byte order."""
    packed = b"".join(struct.pack("=I", int(word, 16)) for word in re.findall("." * 8, raw))
    return _socket.inet_ntop(_socket.AF_INET if len(packed) == 4 else _socket.AF_INET6, packed)
