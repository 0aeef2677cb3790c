"""The list of commands."""

from types import ModuleType
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fp import __version__
from fp.cli.commands import (
    archive,
    collector,
    diff,
    explain,
    export,
    gate,
    hook,
    hosts,
    import_,
    init,
    log,
    publish,
    pull,
    replay,
    review,
    run,
    show,
    sweep,
    verify,
    why,
)
from fp.cli.invocation import CommonCommand

_JOBS = {
    "Record and compare": (sweep, run, replay, diff, explain, why),
    "Vouch for a change": (gate, review, publish, hook),
    "Keep and find receipts": (log, show, archive, verify, pull, import_, export),
    "Set up": (init, hosts, collector),
}


def _name_of(module: ModuleType) -> str:
    return module.__name__.rpartition(".")[2].rstrip("_")


class _ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for job, modules in _JOBS.items():
            with formatter.section(job):
                names = map(_name_of, modules)
                formatter.write_dl([(f"{name:9}", self.commands[name].get_short_help_str(90)) for name in names])


app = typer.Typer(
    name="fp",
    cls=_ByJob,
    help='Settles "it passed on the scratch box": which source, interpreter, packages and command was that?',
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in (module for modules in _JOBS.values() for module in modules):
    # What follows the first word of `fp run` is the command's own, even if it looks like an option of fp's.
    settings = {"allow_interspersed_args": module is not run}
    app.command(_name_of(module), cls=CommonCommand, context_settings=settings)(module.command)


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
