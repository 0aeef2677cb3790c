"""The commands, and the one place where an error becomes a message and an exit code."""

import contextlib
import gc
import io
import os
import signal
import sys
import termios
from collections.abc import Iterator
from typing import Annotated, NoReturn

import typer

from fp import __version__
from fp.cli import comparing, keeping, reading, running, setting_up
from fp.cli.messages import say
from fp.collector.login import lc_ctype_at_start, restore_lc_ctype
from fp.collector.portable import portable
from fp.errors import FpError, ReceiptError, UsageError

app = typer.Typer(
    name="fp",
    help='Settles "it passed on the scratch box": which source, interpreter, packages and command was that?',
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(comparing.sweep)
app.command(context_settings={"allow_interspersed_args": False})(running.run)
for function in (
    running.replay,
    running.gate,
    comparing.diff,
    running.explain,
    comparing.why,
    reading.log,
    reading.show,
):
    app.command()(function)
for function in (keeping.archive, keeping.verify, keeping.collector, keeping.pull):  # type: ignore[assignment]
    app.command()(function)
app.command("import")(keeping.import_files)
for function in (reading.export, setting_up.init, setting_up.hosts):  # type: ignore[assignment]
    app.command()(function)

_TAKE_A_COMMAND = ("run", "replay", "gate", "explain")
_GLOBAL_OPTIONS = ("-i", "--inventory", "--store")
# What a failure of fp itself exits with. Elsewhere it is 3, so that it never reads as a verdict.
_FAILURE_CODES = {"run": 125, "gate": 1, "verify": 1, "archive": 1}


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fp {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def _split(arguments: list[str]) -> tuple[list[str], list[str] | None]:
    """fp's own arguments, with the command's name first; and what follows `--`."""
    start = 0
    while start < len(arguments) and arguments[start].partition("=")[0] in _GLOBAL_OPTIONS:
        start += 1 if "=" in arguments[start] else 2
    arguments = [*arguments[start : start + 1], *arguments[:start], *arguments[start + 1 :]]
    if "--" in arguments and arguments[0] in _TAKE_A_COMMAND:
        end = arguments.index("--")
        return arguments[:end], [portable(word) for word in arguments[end + 1 :]]
    return arguments, None


def _hint(name: str, command: list[str] | None) -> None:
    """After typer's own complaint about the arguments."""
    if name in ("replay", "gate") and command is None:
        print(f"The form is `fp {name} [REV] --host HOST -- ARGV`.", file=sys.stderr)


def _fail(message: str, exit_code: int) -> NoReturn:
    say(*message.split("\n"))
    sys.exit(exit_code)


@contextlib.contextmanager
def _terminal_kept() -> Iterator[None]:
    """An interrupt during a passphrase prompt would leave echo off."""
    settings = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            if (
                settings
                and termios.tcgetattr(0)[3] & termios.ECHO < settings[3] & termios.ECHO
                and os.tcgetpgrp(0) == os.getpgrp()
            ):
                termios.tcsetattr(0, termios.TCSANOW, settings)


def main() -> None:
    gc.set_threshold(50_000)  # importing makes many objects, and collecting among them finds nothing
    sys.setswitchinterval(0.05)  # threads mostly wait on sockets, and need not wake to demand their turn
    restore_lc_ctype(lc_ctype_at_start())  # `local` and its commands inherit these variables
    arguments, command = _split(sys.argv[1:])
    failure_code = _FAILURE_CODES.get(arguments[0] if arguments else "", 3)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with _terminal_kept():
            try:
                app(arguments, prog_name="fp", obj=command)
            finally:
                sys.stdout.flush()
                gc.freeze()  # nor need the exit look at them again
    except SystemExit as stop:
        if stop.code == 2 and arguments:
            _hint(arguments[0], command)
        raise
    except UsageError as error:
        _fail(str(error), 2)
    except ReceiptError as error:
        _fail(str(error), _FAILURE_CODES.get(arguments[0], 2))
    except FpError as error:
        _fail(str(error), failure_code)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(128 + signal.SIGPIPE)
    except Exception as error:
        if os.environ.get("FP_DEBUG"):
            raise
        if isinstance(error, OSError) and error.strerror:
            _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}.", failure_code)
        _fail(f"This is a bug in fp: {type(error).__name__}: {error}\nFP_DEBUG=1 shows where.", failure_code)
