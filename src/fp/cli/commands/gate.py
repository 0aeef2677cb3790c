"""`fp gate`."""

from typing import Annotated

import typer

import fp
from fp.cli import exit_codes
from fp.cli import options as o
from fp.cli.console import Console
from fp.cli.invocation import finish, opened
from fp.cli.options import Format
from fp.report.views.gate import view


def command(
    ctx: typer.Context,
    revision: Annotated[str | None, typer.Argument(metavar="REV", help="Default: the working tree.")] = None,
    hosts: o.Hosts = None,
    uncommitted: Annotated[
        bool, typer.Option("--uncommitted", help="Accept a receipt of the working tree's bytes, committed or not.")
    ] = False,
    remote: o.FromRemote = None,
    allowed_signers: o.AllowedSigners = None,
    trust_imported: Annotated[
        bool, typer.Option("--trust-imported", help="Count receipts that were not witnessed here too.")
    ] = False,
    strict: o.Strict = False,
    style: o.FormatChoice = Format.TEXT,
) -> None:
    """Ask whether a green receipt vouches for this content.

    The command goes after `--`. Default: the inventory's `command`.
    """
    console = Console(style, shows_progress=False)
    with opened(ctx, console) as workspace:
        result = fp.gate(
            workspace,
            revision,
            hosts=hosts or [],
            argv=ctx.obj or [],
            strict=strict,
            trust_imported=trust_imported,
            pull_request=style is Format.MARKDOWN,
            uncommitted=uncommitted,
            remote=remote,
            allowed_signers=allowed_signers,
        )
        console.show(result, view(result))
        finish(workspace, exit_codes.OK if result.verdict == "pass" else exit_codes.BAD)
