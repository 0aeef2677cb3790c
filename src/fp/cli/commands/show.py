"""`fp show`."""

from typing import Annotated

import typer

import fp
from fp.cli import options as o
from fp.cli.console import Console
from fp.cli.invocation import opened
from fp.cli.options import Format
from fp.report.views.show import freeze_view, view


def command(
    ctx: typer.Context,
    reference: o.Reference,
    freeze: Annotated[bool, typer.Option("--freeze", help="Print only the packages, as `pip freeze` would.")] = False,
    everything: o.Everything = False,
    style: o.FormatChoice = Format.TEXT,
) -> None:
    """Show one receipt, with its findings and its output."""
    console = Console(style)
    with opened(ctx, console) as workspace:
        if freeze:
            packages = fp.freeze(workspace, reference)
            console.show(packages, freeze_view(packages))
        else:
            details = fp.show(workspace, reference)
            console.show(details, view(details, everything=everything))
