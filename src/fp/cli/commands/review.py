"""`fp review`."""

from typing import Annotated

import typer

import fp
from fp.cli import exit_codes
from fp.cli import options as o
from fp.cli.console import Console
from fp.cli.invocation import finish, opened
from fp.cli.options import Format
from fp.report.views.review import view


def command(
    ctx: typer.Context,
    revision: Annotated[str, typer.Argument(metavar="REV", help="The last commit of the change.")] = "HEAD",
    base: Annotated[str | None, typer.Option(metavar="REV", help="Default: where REV left its trunk.")] = None,
    host: o.OneHost = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="TEST", help="Accept what happened to this test. An id or a glob.")
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on a warning too.")] = False,
    timeout: o.CommandTimeout = None,
    junit: o.Junit = None,
    yes: o.Yes = False,
    everything: o.Everything = False,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
) -> None:
    """Ask whether a change earned its green, by running old and new tests on old and new code.

    The command goes after `--`. Default: the inventory's `command`, or the one that is recorded for REV.
    """
    console = Console(style)
    with opened(ctx, console, workdir) as workspace:
        result = fp.review(
            workspace,
            revision,
            base=base,
            host=host,
            argv=ctx.obj or [],
            allow=allow or [],
            strict=strict,
            timeout=timeout,
            junit=junit,
            yes=yes,
        )
        console.show(result, view(result, everything=everything))
        finish(workspace, exit_codes.of_review(result, strict=strict))
