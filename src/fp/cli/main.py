"""The entry point, and the one place where an error becomes a message and an exit code."""

import contextlib
import gc
import io
import itertools
import os
import signal
import sys
import termios
from collections.abc import Iterator

import msgspec

from fp.cli.app import COMMANDS, app_for
from fp.cli.console import print_json, say
from fp.cli.invocation import OK, SIGNALLED, UNSURE, USAGE
from fp.documents.report import ErrorReport
from fp.protocol.machine import lc_ctype_at_start, restore_lc_ctype
from fp.util.errors import CollectorError, FpError, ReceiptError, StepError, UsageError, reason_for

_GLOBAL_OPTIONS = {"-i": 2, "--inventory": 2, "--store": 2, "-v": 1, "--verbose": 1}  # with how many words each takes


def main() -> None:
    gc.set_threshold(50_000)  # importing makes many objects, and collecting among them finds nothing
    sys.setswitchinterval(0.05)  # threads mostly wait on sockets, and need not wake to demand their turn
    restore_lc_ctype(lc_ctype_at_start())  # `local` and its commands inherit these variables
    _fill_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with _restoring_echo():
        exit_code = invoke(sys.argv[1:])
    gc.freeze()  # so that Python does not collect garbage on its way out
    sys.exit(exit_code)


def _fill_closed_streams() -> None:
    """Open /dev/null for each closed stream, so that no file takes its place. Writing to stdout still fails."""
    for number, (name, mode) in enumerate((("stdin", "r"), ("stdout", "w"), ("stderr", "w"))):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY), number)
            os.set_inheritable(number, True)
            setattr(sys, name, open(number, mode))  # noqa: SIM115


def invoke(words: list[str]) -> int:
    """Run one command line, and return its exit code."""
    arguments, command = _split_arguments(words)
    try:
        try:
            app_for("".join(arguments[:1]))(arguments, prog_name="fp", obj=command)
        finally:
            _flush()
    except SystemExit as stop:
        # typer has printed any complaint of its own, and exits from the handler that caught it.
        if complaint := getattr(stop.__context__, "format_message", None):
            if arguments[:1] in (["replay"], ["gate"]) and command is None:
                print(f"The form is `fp {arguments[0]} [REV] --host HOST -- ARGV`.", file=sys.stderr)
            _print_error_document(arguments, complaint())
        return int(stop.code or 0)
    except KeyboardInterrupt:
        return SIGNALLED + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return SIGNALLED + signal.SIGPIPE
    except Exception as error:
        if os.environ.get("FP_DEBUG") and not isinstance(error, FpError | CollectorError):
            raise
        with contextlib.suppress(OSError):
            say(*_message_for(error).split("\n"))
        _print_error_document(arguments, _message_for(error))
        return _exit_code_for(arguments, error)
    return OK


def _exit_code_for(arguments: list[str], error: Exception) -> int:
    if isinstance(error, UsageError):
        return USAGE
    command = COMMANDS.get(arguments[0]) if arguments else None
    if command and command.error_code:
        return command.error_code
    return USAGE if isinstance(error, ReceiptError) else UNSURE


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or Python tries again as it exits
        if isinstance(error, BrokenPipeError):
            raise
        raise FpError(f"Cannot write to standard output: {error.strerror}.") from None


def _split_arguments(words: list[str]) -> tuple[list[str], list[str] | None]:
    """Return fp's own arguments, with the command's name first; and what follows `--`."""
    start = 0
    while start < len(words) and (option := words[start].partition("=")[0]) in _GLOBAL_OPTIONS:
        start += 1 if "=" in words[start] else _GLOBAL_OPTIONS[option]
    arguments = [*words[start : start + 1], *words[:start], *words[start + 1 :]]
    if "--" in arguments and arguments[0] in COMMANDS and COMMANDS[arguments[0]].takes_argv:
        end = arguments.index("--")
        return arguments[:end], arguments[end + 1 :]
    return arguments, None


def _message_for(error: Exception) -> str:
    if isinstance(error, FpError):
        return f"{error}." if isinstance(error, StepError) else str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{reason_for(error)}."
    if isinstance(error, CollectorError):
        where = f"Traceback:\n{error.where}" if os.environ.get("FP_DEBUG") else "FP_DEBUG=1 shows where."
        return f"This is a bug in fp: {error}\n{where}"
    return f"This is a bug in fp: {type(error).__name__}: {error}\nFP_DEBUG=1 shows where."


def _print_error_document(arguments: list[str], message: str) -> None:
    """Print the error as JSON, if that was asked for. The arguments are only searched, as they may not parse."""
    if "--format=json" in arguments or ("--format", "json") in itertools.pairwise(arguments):
        with contextlib.suppress(OSError):
            print_json(msgspec.to_builtins(ErrorReport(message=message)))


@contextlib.contextmanager
def _restoring_echo() -> Iterator[None]:
    """Turn echo on again at the end, since an interrupt during a passphrase prompt leaves it off."""
    settings = termios.tcgetattr(0) if os.isatty(0) else None
    try:
        yield
    finally:
        with contextlib.suppress(termios.error):
            lost_echo = settings and settings[3] & termios.ECHO and not termios.tcgetattr(0)[3] & termios.ECHO
            if settings and lost_echo and os.tcgetpgrp(0) == os.getpgrp():
                termios.tcsetattr(0, termios.TCSANOW, settings)
