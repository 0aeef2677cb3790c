"""What every command has in common: its declaration, opening the workspace, and the exit codes."""

import contextlib
import inspect
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_origin

import typer

import fp
from fp.cli.console import Console, Format, say
from fp.cli.options import OF_EVERY_COMMAND
from fp.util.errors import FpError
from fp.util.text import printable

# docs/commands.md has the same table for users.
OK = 0
BAD = 1
USAGE = 2
UNSURE = 3
RUN_FAILED = 125  # `fp run` exits as its command did, so its own failure needs a code apart
SIGNALLED = 128  # plus the signal's number

MOST_PROBLEMS = 10


class Invocation(Console):
    """One call of a command: its console, the words after `--`, and the options that locate the workspace."""

    def __init__(self, argv: list[str] | None, options: dict[str, Any]) -> None:
        """Remove from `options` those that are not the command's own."""
        super().__init__(options.pop("format", Format.TEXT))
        self.has_separator = argv is not None
        self.argv = argv or []
        self.inventory: str | None = options.pop("inventory")
        self.store: str | None = options.pop("store")
        self.is_verbose = options.pop("verbose")
        self._shows_progress &= not self.is_verbose  # the log would be mixed into its line
        self._workdir: str | None = options.pop("default_workdir", None)
        self._env: list[str] = options.pop("env", [])
        self._reread: bool = options.pop("reread", False)
        self._workspace: fp.Workspace | None = None

    def open(self, *, shows_progress: bool = True, may_prompt: bool = True) -> "fp.Workspace":
        self._shows_progress &= shows_progress
        self._may_prompt &= may_prompt
        self._workspace = fp.open_workspace(
            inventory=self.inventory,
            store=self.store,
            workdir=self._workdir,
            env=self._env,
            reread=self._reread,
            observer=self,
        )
        return self._workspace

    def close(self) -> None:
        """Report the store's unreadable files, and raise if some of a command's output was lost."""
        self.stop_progress()
        if self._workspace:
            for problem in list(self._workspace.store.problems.values())[:MOST_PROBLEMS]:
                say(problem)
        if self.lost_output:
            raise FpError(f"The command's output could not be written: {self.lost_output}. `fp show` has it.")

    def exit(self, code: int) -> None:
        interrupted = self._workspace and self._workspace.connector.interrupted
        raise typer.Exit(SIGNALLED + interrupted if interrupted else code)


@dataclass(frozen=True)
class Subcommand:
    name: str
    callback: Callable[..., None]
    takes_argv: bool
    error_code: int | None


def declare(
    *own: inspect.Parameter,
    shared: Sequence[inspect.Parameter] = (),
    takes_argv: bool = False,
    error_code: int | None = None,
) -> Callable[[Callable[..., int | None]], Subcommand]:
    """Make a command of a function that takes an `Invocation` and these options, and may return an exit code.

    It has the function's name, or the module's if the function is called `command`.
    With `takes_argv`, a command line may follow `--`. `error_code` is for a failure of fp itself, which by default
    is UNSURE, so that it never reads as a verdict.
    """
    parameters = [*own, *shared, *OF_EVERY_COMMAND]
    context = inspect.Parameter("ctx", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)

    def decorate(function: Callable[..., int | None]) -> Subcommand:
        def callback(ctx: typer.Context, **options: Any) -> None:
            for parameter in parameters:
                if get_origin(parameter.annotation) is list:
                    options[parameter.name] = options[parameter.name] or []
            cli = Invocation(ctx.obj, options)
            with _logging_to_stderr() if cli.is_verbose else contextlib.nullcontext(), contextlib.closing(cli):
                exit_code = function(cli, **options)
            if exit_code is not None:
                cli.exit(exit_code)

        # typer reads a command's help and options from these.
        callback.__doc__ = function.__doc__
        callback.__signature__ = inspect.Signature([context, *parameters])  # type: ignore[attr-defined]
        name = function.__module__.rpartition(".")[2] if function.__name__ == "command" else function.__name__
        return Subcommand(name.rstrip("_"), callback, takes_argv, error_code)

    return decorate


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(super().format(record))


@contextlib.contextmanager
def _logging_to_stderr() -> Iterator[None]:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_PrintableFormatter("fp: [%(relativeCreated)5d ms] %(message)s"))
    logger = logging.getLogger("fp")
    logger.addHandler(handler)
    logger.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        logger.setLevel(logging.NOTSET)
        logger.removeHandler(handler)
