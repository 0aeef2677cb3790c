"""Gathers what the hooks saw of one run, and what strace saw of all its processes where the host has one."""

import codecs
import contextlib
import itertools
import os
import re
import signal
import time
from typing import Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from fp.collector.context import ProbeContext
from fp.collector.tracing.states import OWN, PortableNames, state_of
from fp.protocol.entries import ADDRESS, FILE, KINDS, LIBRARY, PROGRAM, Touched
from fp.runners.notes import notes
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import read_text

MOST_TOUCHED = 5000
# -D leaves the command as fp's own child, so strace cannot hold it up. -s0 keeps arguments out of the log.
_OPTIONS = ("-D", "-f", "-qq", "-y", "-s0", "-e", "trace=file,connect", "-e", "signal=none")
_ON_A_PATH = re.compile(
    rb"""\d+ +(open|openat2?|\w*stat\w*|f?access\w*|execve)\((?:\w+(?:<(.*?)>)?, )?"((?:[^"\\]|\\.)+)"(.*)"""
)
_CONNECT = re.compile(rb"""\d+ +connect\(.*?(?:port=htons\((\d+)\).*?"([\w.:]+)"|sun_path="(/[^"]+)")""")


class TraceResult(NamedTuple):
    tracers: List[str]
    without_strace: Optional[str]  # why
    touched: List[Touched]
    own_files: List[str]  # those of the checkout that were opened or looked for


class Tracer:
    def __init__(self, context: ProbeContext, folder: str) -> None:
        """`folder` has the hooks."""
        self._context = context
        self._folder = folder
        self._started = time.time()
        self.strace = Strace(context, folder)

    def trace(self) -> TraceResult:
        self.strace.detach()
        names = PortableNames(self._context, [prefix for _, prefix, _ in notes(self._folder, "interpreters")])
        tracers: Set[str] = set() if self.strace.problem else {"strace"}
        own: Set[str] = set()
        found: Dict[str, Touched] = {}
        hooked = (tuple(event) for event in notes(self._folder, "touch"))
        for kind, raw, in_test in dict.fromkeys(itertools.chain(hooked, self.strace.events())):
            named = names.name_for(kind, raw) if kind in KINDS else None
            if kind == "tracer":
                tracers.add(raw)
            elif named and named[0] == OWN:
                own.add(named[1])
            elif named and not (named[0] == FILE and self._is_irrelevant(raw)):
                item = found.setdefault(" ".join(named), Touched(*named))
                path = raw if item.kind == LIBRARY and raw.startswith("/") and os.path.isfile(raw) else item.path
                found[item.key] = item._replace(in_test=bool(item.in_test or in_test), path=path)
        kept = sorted(found.values(), key=lambda item: (not item.in_test, item.key))[:MOST_TOUCHED]
        states = [masked(self._context, state_of(self._context, names, item)) for item in kept]
        return TraceResult(sorted(tracers), self.strace.problem, states, sorted(own)[: 4 * MOST_TOUCHED])

    def _is_irrelevant(self, path: str) -> bool:
        """Return whether it is a folder on the way to something, or a file that the run wrote itself."""
        return os.path.isdir(path) or (os.path.isfile(path) and os.path.getmtime(path) >= self._started)


def masked(context: ProbeContext, touched: Touched) -> Touched:
    return touched._replace(name=context.scrub(touched.name), path=context.scrub(touched.path))


class Strace:
    def __init__(self, context: ProbeContext, folder: str) -> None:
        self._log = folder + "/strace.log"
        self._program = subprocesses.which("strace", context.environ.get("PATH", os.defpath), "/")
        self.problem = self._find_problem(context)

    def _find_problem(self, context: ProbeContext) -> Optional[str]:
        if not self._program:
            return "strace is not on PATH"
        try:
            argv = [self._program, *_OPTIONS, "-o", self._log, "/bin/sh", "-c", ":"]
            done = subprocesses.call(argv, "/", context.environ, seconds=10)
        except StepError as error:
            return str(error)
        return None if "execve(" in read_text(self._log) else f"strace does not work on that host: {done.complaint}"

    def wrap_argv(self, argv: List[str]) -> List[str]:
        return [self._program, *_OPTIONS, "-o", self._log, "--", *argv] if self._program and not self.problem else argv

    def detach(self) -> None:
        """End this strace, which would stay for as long as any process that the command left behind."""
        if self.problem:
            return
        for pid in filter(str.isdigit, os.listdir("/proc")):
            if "\0".join([*_OPTIONS, "-o", self._log, ""]) in read_text(f"/proc/{pid}/cmdline"):
                with contextlib.suppress(OSError):
                    os.kill(int(pid), signal.SIGKILL)

    def events(self) -> Iterator[Tuple[str, str, bool]]:
        """Yield each kind and name, and whether a test was running."""
        if self.problem:
            return
        in_test = False
        with open(self._log, "rb") as log:
            for kind, name in filter(None, map(_event, log)):
                if name.endswith(("/test-begins", "/test-ends")):
                    in_test = name.endswith("begins")
                else:
                    yield kind, name, in_test


def _event(line: bytes) -> Optional[Tuple[str, str]]:
    found = _ON_A_PATH.match(line)
    if found:
        call, folder, path, rest = found.groups()
        location = _unescape(os.path.join(folder or b"", path))
        return None if b"O_WRONLY" in rest else (PROGRAM if call == b"execve" else FILE, location)
    found = _CONNECT.match(line)
    if found:
        port, host, path = found.groups()
        return (FILE, _unescape(path)) if path else (ADDRESS, os.fsdecode(host + b":" + port))
    return None


def _unescape(escaped: bytes) -> str:
    return os.fsdecode(codecs.decode(escaped, "unicode_escape").encode("latin-1") if b"\\" in escaped else escaped)
