"""`fp hosts`."""

import typer

import fp
from fp.cli import exit_codes
from fp.cli import options as o
from fp.cli.console import Console
from fp.cli.invocation import finish, opened
from fp.cli.options import Format
from fp.report.views.hosts import view


def command(
    ctx: typer.Context,
    patterns: o.Patterns = None,
    named: o.Hosts = None,
    timeout: o.HostTimeout = 30.0,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
) -> None:
    """List the hosts as resolved, and test that each can be used."""
    console = Console(style)
    with opened(ctx, console, workdir) as workspace:
        result = fp.hosts(workspace, [*(patterns or []), *(named or [])], timeout=timeout)
        console.show(result, view(result))
        finish(workspace, exit_codes.UNSURE if any(host.error for host in result.hosts) else exit_codes.OK)
