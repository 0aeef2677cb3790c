"""`fp publish`."""

from pathlib import Path
from typing import Annotated

import typer

import fp
from fp.cli import exit_codes
from fp.cli import options as o
from fp.cli.console import Console
from fp.cli.invocation import finish, opened
from fp.cli.options import Format
from fp.report import markdown
from fp.report.views.publish import comment, view


def command(
    ctx: typer.Context,
    revision: Annotated[str, typer.Argument(metavar="REV", help="The commit whose receipts to publish.")] = "HEAD",
    sign: Annotated[Path | None, typer.Option(metavar="KEY", help="An SSH key. Default: git's signing key.")] = None,
    to: Annotated[str, typer.Option(metavar="REMOTE", help="A git remote's name or URL.")] = "origin",
    pull_request: Annotated[
        bool, typer.Option("--pr", help="Keep a comment and a status on the pull request too, through gh.")
    ] = False,
    with_logs: Annotated[bool, typer.Option("--with-logs", help="Publish the commands' output too.")] = False,
    as_branches: Annotated[bool, typer.Option("--as-branches", help="For a remote that takes only branches.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would become readable.")] = False,
    prune_older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Delete old records. Without --sign, do only that.")
    ] = None,
    style: o.FormatChoice = Format.TEXT,
) -> None:
    """Push a commit's receipts, signed, to the git remote."""
    from fp.workflows.publish import github  # which other commands need not load

    if pull_request:
        github.require_gh()
    console = Console(style, shows_progress=False)
    with opened(ctx, console) as workspace:
        result = fp.publish(
            workspace,
            revision,
            sign=sign,
            to=to,
            with_logs=with_logs,
            as_branches=as_branches,
            dry_run=dry_run,
            prune_older_than=prune_older_than,
            pull_request=pull_request,
            argv=ctx.obj or [],
        )
        if result.gate and not dry_run:
            body = markdown.render(list(comment(result.gate)))
            result.comment_url = github.GitHub(workspace.root).report(result.gate, body)
        console.show(result, view(result, dry_run=dry_run))
        finish(workspace, exit_codes.OK)
