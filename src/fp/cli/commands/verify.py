"""`fp verify`."""

from typing import Annotated

import typer

import fp
from fp.cli import exit_codes
from fp.cli import options as o
from fp.cli.console import Console
from fp.cli.invocation import finish, opened
from fp.cli.options import Format
from fp.report.views.verify import view


def command(
    ctx: typer.Context,
    place: Annotated[str | None, typer.Argument(metavar="DEST", help="An archive. Default: the store.")] = None,
    allowed_signers: o.AllowedSigners = None,
    style: o.FormatChoice = Format.TEXT,
) -> None:
    """Check a store or an archive for damage."""
    console = Console(style)
    with opened(ctx, console, store=place) as workspace:
        result = fp.verify(workspace, allowed_signers=allowed_signers)
        console.show(result, view(result))
        finish(workspace, exit_codes.BAD if result.damaged else exit_codes.OK)
