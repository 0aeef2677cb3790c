"""The list of commands."""

from typing import Annotated

import typer

from fp import __version__
from fp.cli.commands import (
    archive,
    collector,
    diff,
    explain,
    export,
    gate,
    hosts,
    import_,
    init,
    log,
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

app = typer.Typer(
    name="fp",
    help='Settles "it passed on the scratch box": which source, interpreter, packages and command was that?',
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

# In the order of --help.
_COMMANDS = (
    sweep,
    run,
    replay,
    review,
    gate,
    diff,
    explain,
    why,
    log,
    show,
    archive,
    verify,
    collector,
    pull,
    import_,
    export,
    init,
    hosts,
)
for module in _COMMANDS:
    name = module.__name__.rpartition(".")[2].rstrip("_")
    # What follows the first word of `fp run` is the command's own, even if it looks like an option of fp's.
    app.command(name, cls=CommonCommand, context_settings={"allow_interspersed_args": module is not run})(
        module.command
    )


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
