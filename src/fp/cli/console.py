"""All that a command prints: its result, its progress, a command's live output, and questions."""

import contextlib
import enum
import getpass
import json
import os
import re
import sys
import threading
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

import msgspec
import typer

from fp.cli.render import Block, markdown, terminal
from fp.protocol.machine import has_unread_input
from fp.util.errors import UsageError
from fp.util.text import abbreviate, printable
from fp.workspace.observer import Observer

if TYPE_CHECKING:
    from rich.status import Status

_MOST_SETUP_OUTPUT = 1 << 16


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"


def say(first: str, *more: str) -> None:
    """Print fp's own words on standard error."""
    print(*map(printable, (f"fp: {first}", *more)), sep="\n", file=sys.stderr, flush=True)


def print_json(document: object) -> None:
    """Print a document in ASCII. A byte of a name that is not UTF-8 becomes `?`, as strict readers refuse it."""
    text = json.dumps(document, ensure_ascii=False).encode("utf-8", "replace")
    formatted = msgspec.json.format(text, indent=2).decode()
    print(re.sub("[\x7f-\U0010ffff]+", lambda match: json.dumps(match[0])[1:-1], formatted))


class Console(Observer):
    keeps_signals = True
    has_unread_input = staticmethod(has_unread_input)

    def __init__(self, style: Format) -> None:
        self.style = style
        self._shows_progress = sys.stderr.isatty()
        self._may_prompt = bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()
        self._lock = threading.RLock()
        self._states: dict[str, str | None] = {}
        self._status: Status | None = None
        self._unfinished: dict[tuple[str, int], bytes] = {}
        self._is_mid_line = False
        self._setup_output: dict[str, bytes] = {}  # by host; it is shown only if no command starts after it
        self.is_verbose = False
        self.lost_output: str | None = None  # why some of a command's output could not be written

    def progress(self, host: str, state: str | None) -> None:
        with self._lock:
            self._states[host] = state
            if state == "running":
                self._setup_output.pop(host, None)
            if not self._shows_progress:
                return
            busy = Counter(filter(None, self._states.values()))
            if not busy or "running" in busy or self._is_mid_line:
                self.stop_progress()
                return
            from rich.console import Console as RichConsole
            from rich.text import Text

            waiting = [f"{name} ({what})" for name, what in self._states.items() if what]
            text = Text(printable(abbreviate(waiting, 3)), no_wrap=True)
            if not self._status:
                self._status = RichConsole(stderr=True).status(text)
                self._status.start()
            self._status.update(text)

    def stop_progress(self) -> None:
        with self._lock:
            if self._status:
                self._status.stop()
                self._status = None

    def output(self, host: str, stream: str, data: bytes) -> bool:
        if stream == "setup" and not self.is_verbose:
            self._setup_output[host] = (self._setup_output.get(host, b"") + data)[-_MOST_SETUP_OUTPUT:]
            return True
        fd = 1 if stream == "stdout" and self.style is Format.TEXT else 2
        with self._lock:
            self.stop_progress()
            if len(self._states) > 1:
                data = self._prefix_lines(host, fd, data)
            if data and (fd == 2 or sys.stdout.isatty()):
                self._is_mid_line = not data.endswith(b"\n")
            target = sys.stdout.buffer if fd == 1 else sys.stderr.buffer
            try:
                target.write(data)
                target.flush()
            except OSError as error:
                os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
                if isinstance(error, BrokenPipeError):
                    return False
                self.lost_output = self.lost_output or error.strerror
        return True

    def _prefix_lines(self, host: str, fd: int, data: bytes) -> bytes:
        """Return the whole lines, each after its host's name. An unfinished line is held back, unless it is huge."""
        *lines, rest = (self._unfinished.pop((host, fd), b"") + data).split(b"\n")
        if len(rest) > 65536:
            lines.append(rest)
        elif rest:
            self._unfinished[host, fd] = rest
        return b"".join(b"%s | %s\n" % (host.encode(), line) for line in lines)

    def notice(self, text: str) -> None:
        with self._lock:
            self.stop_progress()
            say(text)
            for host, state in list(self._states.items())[:1]:
                self.progress(host, state)  # which shows the progress again, below the notice

    def ask_passphrase(self, path: str) -> str | None:
        if not self._may_prompt:
            return None
        with self._lock, contextlib.suppress(EOFError):
            self.stop_progress()
            return getpass.getpass(f"Passphrase for {printable(path)}: ")
        return None

    def confirm(self, question: str) -> None:
        if not self._may_prompt:
            return super().confirm(question)
        say(*question.split("\n"))
        if not typer.confirm("Run it?", err=True):
            raise UsageError("Nothing was run.")
        return None

    def show(self, document: msgspec.Struct, blocks: Iterable[Block], *, beside_output: bool = False) -> None:
        """Print a result. With `beside_output`, text goes to standard error, as standard output is a command's."""
        while self._setup_output:
            host, held = self._setup_output.popitem()
            self.output(host, "stderr", held)
        for host, fd in list(self._unfinished):
            self.output(host, "stdout" if fd == 1 else "stderr", b"\n")
        self.stop_progress()
        if self._is_mid_line:
            print(file=sys.stderr)
        if self.style is Format.JSON:
            print_json(msgspec.to_builtins(document))
        elif self.style is Format.MARKDOWN:
            sys.stdout.write(markdown.render(list(blocks)))
        else:
            terminal.write(list(blocks), sys.stderr if beside_output else sys.stdout)
