"""`fp export`."""

import enum
from typing import Annotated

import typer

import fp
from fp.cli import options as o
from fp.cli.console import Console, print_json
from fp.cli.invocation import opened
from fp.cli.options import Format


class ExportFormat(enum.StrEnum):
    JSON = "json"
    IN_TOTO = "in-toto"


def command(
    ctx: typer.Context,
    reference: o.Reference,
    style: Annotated[
        ExportFormat, typer.Option("--format", help="fp's own file, or an in-toto Statement.")
    ] = ExportFormat.JSON,
) -> None:
    """Print a receipt as one file that stands alone."""
    with opened(ctx, Console(Format.JSON)) as workspace:
        print_json(fp.export(workspace, reference, in_toto=style is ExportFormat.IN_TOTO))
