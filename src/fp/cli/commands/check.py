"""`fp check`."""

import shlex
from collections.abc import Iterator
from typing import Any

import fp
from fp.cli import options as o
from fp.cli.commands import review as review_view
from fp.cli.console import Format
from fp.cli.invocation import BAD, OK, UNSURE, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Headline, Paragraph, Tone
from fp.cli.views import MOST_WARNINGS, describe_run, finding_entry
from fp.documents.fleet import CheckedChange, CheckResult, CheckVerdict

_TONES: dict[CheckVerdict, Tone] = {"ready": "good", "blocked": "bad", "inconclusive": "unsure"}


@declare(
    o.argument(
        "revisions", "REV", "Branches or commits, also as HOST:REV. Default: HEAD.", list[str], **o.COMPLETES_REVS
    ),
    o.flag("--pending", "Check every branch that `fp status` shows as ahead and unchecked."),
    o.flag("--strict", "Block on a warning too."),
    shared=[o.ONTO, o.HOSTS, o.COMMAND, o.ALLOW, o.TIMEOUT, o.JUNIT, o.ALL, o.WORKDIR, o.ENV, o.REREAD, o.FORMAT],
    takes_argv=True,
)
def command(cli: Invocation, everything: bool, **options: Any) -> int:
    """Ask whether branches can be merged: merge, replay, review and gate each.

    The command goes after `--`. Default: the inventory's.
    """
    result = fp.check(cli.open(), argv=cli.argv, **options)
    cli.show(result, full_view(result) if everything or cli.style is Format.MARKDOWN else view(result))
    verdicts = {change.verdict for change in result.changes}
    if "blocked" in verdicts:
        return BAD
    return UNSURE if "inconclusive" in verdicts or result.unreachable else OK


def view(result: CheckResult) -> Iterator[Block]:
    """Yield a line for each change, with its first warnings."""
    yield Entries([Entry(each.verdict.upper(), each.revision, each.reason, _warnings(each)) for each in result.changes])
    yield from _closing_lines(result)


def _warnings(change: CheckedChange) -> list[str]:
    if change.verdict != "ready":
        return []
    findings = [f for each in change.commands for f in (*(each.review.findings if each.review else ()), *each.findings)]
    warnings = list(dict.fromkeys(f.summary for f in findings if f.severity == "warn" and not f.accepted))
    hidden = len(warnings) - MOST_WARNINGS
    return [*warnings[:MOST_WARNINGS], f"and {hidden} more warnings; --all shows them"] if hidden > 1 else warnings


def full_view(result: CheckResult) -> Iterator[Block]:
    """Yield each change with all that was found. As Markdown, this is a pull request's comment."""
    for change in result.changes:
        yield Headline(change.verdict, f"{change.revision}: {change.reason}", _TONES[change.verdict])
        if change.commit:
            yield Paragraph(
                f"That is {change.commit[:7]} merged into {change.onto[:7]} of {result.trunk}.", is_quiet=True
            )
        for each in change.commands:
            ran = f"{describe_run(each.run)} on {each.host}, in {each.receipt}" if each.run else "it did not run"
            yield Paragraph(f"`{shlex.join(each.argv)}`: {ran}.")
            if each.review:
                yield from review_view.findings(each.review)
            shown = {(finding.check, finding.subject) for finding in each.review.findings} if each.review else set()
            yield Entries([finding_entry(f, "") for f in each.findings if (f.check, f.subject) not in shown])
    yield from _closing_lines(result)


def _closing_lines(result: CheckResult) -> Iterator[Block]:
    if not result.changes:
        nothing = f"No checkout has a branch that is ahead of {result.trunk} and unchecked"
        yield Paragraph(f"{nothing}. Name one that is not checked out, as in `fp check BRANCH`.")
    for host, error in result.unreachable.items():
        yield Paragraph(f"{host} may have more branches, but did not answer: {error}.")
