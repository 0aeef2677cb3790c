"""`fp publish`."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import fp
from fp.cli import options as o
from fp.cli.commands.check import full_view as check_view
from fp.cli.commands.gate import view as gate_view
from fp.cli.invocation import BAD, OK, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Headline, Paragraph, Verbatim, markdown
from fp.cli.views import receipts_table
from fp.documents.storage import Publication
from fp.util.text import count

if TYPE_CHECKING:
    from fp.workflows.publish.github import RecordSource


@declare(
    o.argument("revision", "REV", "The commit whose receipts to publish.", default="HEAD"),
    o.option("--sign KEY", "An SSH key. Default: the one that git signs with.", Path),
    o.option("--to REMOTE", "A git remote's name or URL.", default="origin"),
    o.flag("--pr", "Keep a comment and a status on the pull request too, through gh."),
    o.flag("--with-logs", "Publish the commands' output too."),
    o.flag("--as-branches", "For a remote that takes only branches."),
    o.flag("--dry-run", "Only say what would become readable."),
    o.option("--prune-older-than AGE", "Delete old records. Without --sign, do only that."),
    shared=[o.ALL, o.FORMAT],
    takes_argv=True,
    error_code=BAD,
)
def command(cli: Invocation, pr: bool, everything: bool, **options: Any) -> int:
    """Push a commit's receipts, signed, to the git remote."""
    from fp.workflows.publish import publish_with_comment  # slow to import

    workspace = cli.open(shows_progress=False)
    if pr:
        result = publish_with_comment(workspace, _comment, argv=cli.argv, **options)
    else:
        result = fp.publish(workspace, argv=cli.argv, **options)
    cli.show(result, view(result, dry_run=options["dry_run"], everything=everything))
    return OK


def view(result: Publication, *, dry_run: bool, everything: bool) -> Iterator[Block]:
    if result.receipts:
        reviews = f" and {count(result.review_count, 'review')}" if result.review_count else ""
        what = f"{count(len(result.receipts), 'receipt')}{reviews} for {result.commit[:7]}"
        if dry_run:
            yield Headline("dry run", f"{result.remote} would get {what}", "unsure")
        else:
            yield Headline("published", f"{result.remote} {'has' if result.is_new else 'already had'} {what}", "good")
        if dry_run or everything:
            yield receipts_table(result.receipts)
            yield Entries([Entry("note", "", f"Whoever can fetch from {result.remote} can read:", result.readable)])
        else:
            yield Paragraph(
                "Whoever can fetch can read their hosts, paths and more; --dry-run lists it.", is_quiet=True
            )
    if result.pruned or not result.receipts:
        yield Paragraph(f"{'Would prune' if dry_run else 'Pruned'} {count(len(result.pruned), 'old record')}.")
    where = f": {result.comment_url}" if result.comment_url else "."
    if result.check and result.comment_url:
        yield Paragraph(f"The comment says that the change is {result.check.changes[0].verdict}{where}")
    elif result.gate:
        outcome = "passes" if result.gate.verdict == "pass" else "fails"
        yield Paragraph(f"The comment says that the gate {outcome}{where}")


def _comment(result: Publication, source: "RecordSource") -> str:
    """Return the Markdown for a pull request: the check's result, the gate's, and how to verify them."""
    blocks = [*(check_view(result.check) if result.check else ()), *(gate_view(result.gate) if result.gate else ())]
    warning = "Anyone can write a comment. To check this one, run this on the base branch, with its own signers:"
    return markdown.render([*blocks, Paragraph(warning), Verbatim(_verifying_command(result, source))])


def _verifying_command(result: Publication, source: "RecordSource") -> str:
    steps = [f"git fetch origin {source.head_ref}"] if source.head_ref else []
    if result.gate:
        revision, argv = result.commit, result.gate.argv
        cwd = next((decision.run.cwd for decision in result.gate.hosts if decision.run), ".")
    else:
        assert result.check
        (change,) = result.check.changes
        steps.append(f"git switch --detach {change.onto} && git merge --no-edit {result.commit}")
        revision, argv, cwd = "HEAD", [], "."
        if len(change.commands) == 1 and (run := change.commands[0].run):
            argv, cwd = run.argv, run.cwd
    signers = ".allowed_signers"
    if cwd != ".":
        steps.append(f"cd {shlex.quote(cwd)}")
        signers = '"$OLDPWD/.allowed_signers"'
    gate = f"fp gate {revision} --from {shlex.quote(source.remote)} --allowed-signers {signers}"
    return " && ".join([*steps, f"{gate} -- {shlex.join(argv)}" if argv else gate])
