"""The list of commands."""

from typing import Any

import typer
from typer.core import TyperGroup

from fp import __version__
from fp.cli.commands import (
    archive,
    check,
    explain,
    fix,
    gate,
    hook,
    hosts,
    log,
    publish,
    pull,
    replay,
    review,
    show,
    status,
    sweep,
    wait,
    why,
)

# In the order of `fp --help`.
_SECTIONS = {
    "Every day": (status.command, check.command, replay.run, wait.wait, wait.stop, log.command, fix.command),
    "One step at a time": (sweep.sweep, replay.replay, review.command, gate.command, explain.command, show.show),
    "Share and keep": (publish.command, archive.archive, pull.pull),
    "Set up": (hosts.init, hosts.hosts, hook.command),
    "Less often needed": (why.command, pull.import_, show.export, hosts.collector, archive.verify, sweep.diff),
}
COMMANDS = {command.name: command for section in _SECTIONS.values() for command in section}


class _GroupWithSections(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, section in _SECTIONS.items():
            with formatter.section(title):
                names = [command.name for command in section]
                formatter.write_dl([(f"{name:9}", self.commands[name].get_short_help_str(90)) for name in names])


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"fp {__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Show the version."),
) -> None:
    pass


def app_for(first_word: str = "") -> typer.Typer:
    """Return the program. If the first word names a command, it has only that one, which saves building the rest."""
    app = typer.Typer(
        name="fp",
        cls=_GroupWithSections,
        callback=_options,
        help='Settles "it passed on the scratch box": which source, interpreter, packages and command was that?',
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [first_word] if first_word in COMMANDS else COMMANDS:
        # What follows the first word of `fp run` is the command's own, even if it looks like an option of fp's.
        app.command(name, context_settings={"allow_interspersed_args": name != "run"})(COMMANDS[name].callback)
    return app
