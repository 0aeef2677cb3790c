"""Running processes and listening sockets: from /proc, or from `ps` and `lsof` where there is none."""

import os
import re
import sys
from typing import Dict, List, NamedTuple, Optional, Sequence

from . import programs, redact
from .scene import Scene

PROC = "/proc"


class Process(NamedTuple):
    pid: int
    parent: int
    group: int
    cwd: str
    is_orphan: bool  # nothing waits for it, and it has no terminal
    is_ours: bool  # this collector, what started it, or another collector
    argv: Optional[List[str]] = None


class Listener(NamedTuple):
    address: str
    port: int
    pid: Optional[int]


def _has_proc() -> bool:
    return os.path.exists(PROC + "/self/stat")


def _read(path: str) -> str:
    try:
        with open(PROC + "/" + path, "rb", buffering=0) as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def running(scene: Scene) -> List[Process]:
    table = _from_proc() if _has_proc() else _from_ps(scene)
    parents = {process.pid: process.parent for process in table}
    ours, pid = set(), os.getpid()
    while pid in parents and pid not in ours:
        ours.add(pid)
        pid = parents[pid]
    return [process._replace(is_ours=process.pid in ours) for process in table]


def _from_proc() -> List[Process]:
    rows = {}
    for pid in filter(str.isdigit, os.listdir(PROC)):
        name, _, rest = _read(pid + "/stat").partition("(")[2].rpartition(") ")
        fields = rest.split(" ", 5)
        if len(fields) > 5 and fields[0] != "Z":
            rows[int(pid)] = name, int(fields[1]), int(fields[2]), fields[4] != "0"
    table = []
    for number, (_, parent, group, has_terminal) in rows.items():
        try:
            cwd = os.readlink("{}/{}/cwd".format(PROC, number))
        except OSError:
            cwd = ""
        adopted = parent == 1 or (parent in rows and rows[parent][0] == "systemd")
        table.append(Process(number, parent, group, cwd, adopted and not has_terminal, False))
    return table


def _from_ps(scene: Scene) -> List[Process]:
    listing = programs.call(["ps", "-Aww", "-o", "pid=,ppid=,pgid=,stat=,tty=,args="], "/", scene.environ, seconds=20)
    folders = {pid: names[0] for pid, names in _lsof(scene, "-a", "-d", "cwd", "-u", str(os.getuid())).items()}
    table = []
    for line in os.fsdecode(listing.out).splitlines():
        pid, parent, group, state, terminal, *argv = line.split()
        if not state.startswith("Z"):
            is_orphan = parent == "1" and terminal.startswith("?")
            table.append(Process(int(pid), int(parent), int(group), folders.get(int(pid), ""), is_orphan, False, argv))
    return table


def _lsof(scene: Scene, *selection: str) -> Dict[int, List[str]]:
    environ = dict(scene.environ, PATH=scene.environ.get("PATH", "") + ":/usr/sbin")
    names: Dict[int, List[str]] = {}
    pid = 0
    for line in os.fsdecode(programs.call(["lsof", "-nPw", "-Fpn", *selection], "/", environ, seconds=20).out).split(
        "\n"
    ):
        if line.startswith("p"):
            pid = int(line[1:])
        elif line.startswith("n"):
            names.setdefault(pid, []).append(line[1:])
    return names


def command_line(scene: Scene, process: Process) -> str:
    argv = process.argv or _read("{}/cmdline".format(process.pid)).rstrip("\0").split("\0")
    # The process may have been started with secrets that this login does not have.
    pairs = (entry.partition("=") for entry in _read("{}/environ".format(process.pid)).split("\0"))
    known = redact.secret_values({name: value for name, _, value in pairs})
    return scene.scrub(" ".join(redact.scrub_argv(argv, known)))[:200]


def listeners(scene: Scene, pids: Sequence[int]) -> List[Listener]:
    """Every listening TCP port, with its process if that is among `pids`."""
    if not _has_proc():
        found = _lsof(scene, "-iTCP", "-sTCP:LISTEN")
        places = ((pid, name.rpartition(":")) for pid, names in found.items() for name in set(names))
        return [Listener(address.strip("[]"), int(port), pid) for pid, (address, _, port) in places]
    owners = {link: pid for pid in pids for link in _open_files(pid)}
    row = re.compile(r"(?m)^ *\d+: (\w+):(\w+) \S+ 0A (?:\S+ +){5}(\d+)")
    return [
        Listener(_address(address), int(port, 16), owners.get("socket:[{}]".format(inode)))
        for address, port, inode in row.findall(_read("net/tcp") + _read("net/tcp6"))
    ]


def _open_files(pid: int) -> List[str]:
    links = []
    try:
        for entry in os.scandir("{}/{}/fd".format(PROC, pid)):
            links.append(os.readlink(entry.path))
    except OSError:
        pass
    return links


def _address(hexadecimal: str) -> str:
    words = [int(hexadecimal[start : start + 8], 16) for start in range(0, len(hexadecimal), 8)]
    packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
    if len(packed) == 4:
        return ".".join(map(str, packed))
    groups = ["{:x}".format(int.from_bytes(packed[start : start + 2], "big")) for start in range(0, 16, 2)]
    return re.sub(r"(^|:)0(:0)+(:|$)", "::", ":".join(groups), count=1)
