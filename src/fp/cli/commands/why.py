"""`fp why`."""

from typing import Annotated

import typer

import fp
from fp.cli import exit_codes
from fp.cli import options as o
from fp.cli.console import Console
from fp.cli.invocation import finish, opened
from fp.cli.options import Format
from fp.report.views.why import view
from fp.workflows import HOST_SECONDS


def command(
    ctx: typer.Context,
    name: Annotated[str, typer.Argument(help="A module, or a distribution.")],
    host: o.OneHost = None,
    timeout: o.HostTimeout = HOST_SECONDS,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
) -> None:
    """Say where one import loads from, and who asked for it."""
    console = Console(style)
    with opened(ctx, console, workdir) as workspace:
        result = fp.why(workspace, name, host=host, timeout=timeout)
        console.show(result, view(result))
        finish(workspace, exit_codes.OK if result.origin or result.distribution else exit_codes.BAD)
