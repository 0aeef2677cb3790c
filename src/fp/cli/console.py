"""All that a command prints: its result, its progress, a command's live output, and questions."""

import contextlib
import getpass
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import msgspec
import typer

from fp.cli.messages import say
from fp.cli.options import Format
from fp.collector.stdin import has_unread_input
from fp.errors import UsageError
from fp.report import markdown, terminal
from fp.report.blocks import View, printable
from fp.workflows.workspace import Observer, Workspace, open_workspace

if TYPE_CHECKING:
    from rich.status import Status


def print_json(document: object) -> None:
    # A name from this machine may hold bytes that are not UTF-8, and strict readers refuse those as surrogates.
    text = json.dumps(document)
    if "\\ud" in text:
        text = json.dumps(json.loads(json.dumps(document, ensure_ascii=False).encode("utf-8", "replace")))
    print(msgspec.json.format(text, indent=2))


class Console(Observer):
    def __init__(self, style: Format, *, shows_progress: bool = True, may_prompt: bool = True) -> None:
        self.style = style
        self.labels_output = False  # with several hosts, each line says whose it is
        self._shows_progress = shows_progress and sys.stderr.isatty()
        self._may_prompt = may_prompt and bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()
        self._lock = threading.RLock()
        self._states: dict[str, str | None] = {}
        self._status: Status | None = None
        self._unfinished: dict[tuple[str, int], bytes] = {}
        self._is_mid_line = False

    def progress(self, host: str, state: str | None) -> None:
        if not self._shows_progress:
            return
        with self._lock:
            self._states[host] = state
            busy = Counter(filter(None, self._states.values()))
            if not busy or "running" in busy or self._is_mid_line:
                self.stop_progress()
                return
            from rich.console import Console as RichConsole
            from rich.text import Text

            waiting = [f"{name} ({what})" for name, what in self._states.items() if what]
            done = len(self._states) - len(waiting)
            text = Text(printable(f"{done}/{len(self._states)} done: {', '.join(waiting[:3])}"), no_wrap=True)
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
        fd = 1 if stream == "stdout" and self.style is Format.TEXT else 2
        with self._lock:
            self.stop_progress()
            if self.labels_output:
                *lines, rest = (self._unfinished.pop((host, fd), b"") + data).split(b"\n")
                lines, self._unfinished[host, fd] = ([*lines, rest], b"") if len(rest) > 65536 else (lines, rest)
                data = b"".join(b"%s | %s\n" % (host.encode(), line) for line in lines)
            if data and (fd == 2 or sys.stdout.isatty()):
                self._is_mid_line = not data.endswith(b"\n")
            target = sys.stdout.buffer if fd == 1 else sys.stderr.buffer
            try:
                target.write(data)
                target.flush()
            except OSError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
                return False
        return True

    def has_unread_input(self) -> bool:
        return has_unread_input()

    def notice(self, text: str) -> None:
        with self._lock:
            self.stop_progress()
            say(text)

    def ask_passphrase(self, path: str) -> str | None:
        if not self._may_prompt:
            return None
        with self._lock, contextlib.suppress(EOFError):
            self.stop_progress()
            return getpass.getpass(f"Passphrase for {printable(path)}: ")
        return None

    def confirm(self, question: str) -> None:
        if not self._may_prompt:
            raise UsageError(f"{question}\nPass --yes to run it.")
        say(*question.split("\n"))
        if not typer.confirm("Run it?", err=True):
            raise UsageError("Nothing was run.")

    def show(self, view: View, *, beside_output: bool = False) -> None:
        """A transparent wrapper leaves standard output to its command, so its text goes `beside_output`."""
        for (host, fd), rest in list(self._unfinished.items()):
            self.output(host, "stdout" if fd == 1 else "stderr", b"\n" if rest else b"")
        self.stop_progress()
        if self._is_mid_line:
            print(file=sys.stderr)
        if self.style is Format.JSON:
            print_json(view.document)
        elif self.style is Format.MARKDOWN:
            sys.stdout.write(markdown.render(view.blocks))
        else:
            terminal.write(view.blocks, sys.stderr if beside_output else sys.stdout)


@contextlib.contextmanager
def workspace(
    console: Console, inventory: Path | None, store: str | None, workdir: str | None = None
) -> Iterator[Workspace]:
    space = open_workspace(inventory, store, console, workdir)
    try:
        yield space
    finally:
        console.stop_progress()
        for problem in list(space.store.problems.values())[:10]:
            say(problem)


def finish(space: Workspace, exit_code: int) -> NoReturn:
    interrupted = space.connector.interrupted
    raise typer.Exit(128 + interrupted if interrupted else exit_code)
