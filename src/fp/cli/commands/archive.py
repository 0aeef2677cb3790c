"""`fp archive` and `fp verify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import fp
from fp.cli import options as o
from fp.cli.invocation import BAD, OK, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Headline, Paragraph
from fp.cli.views import report_failures
from fp.documents.storage import ArchiveResult, VerifyResult
from fp.util.text import count

MOST_PROBLEMS = 30


@declare(
    o.option("--to DEST", "A folder, or an s3:// URL.", str, o.REQUIRED),
    o.flag("--pull", "First fetch the receipts that were left on hosts."),
    o.flag("--sweep", "First snapshot every host."),
    o.option("--sign KEY", "Sign the manifest with this SSH key.", Path),
    o.option("--prune-older-than AGE", "Then remove older local receipts, such as 30d, once verified."),
    o.option("--forget-older-than AGE", "Remove older unchanged snapshots from the archive. Runs and changes stay."),
    o.flag("--adopt", "Use DEST although it is not the archive that was there before."),
    o.flag("--quiet -q", "Print nothing on success."),
    shared=[o.PATTERNS, o.HOSTS, o.HOST_TIMEOUT, o.REREAD, o.WORKDIR, o.FORMAT],
    error_code=BAD,
)
def archive(cli: Invocation, patterns: list[str], hosts: list[str], quiet: bool, **options: Any) -> int:
    """Copy the store to a durable place. Made for cron."""
    result = fp.archive(cli.open(shows_progress=not quiet, may_prompt=False), patterns=patterns + hosts, **options)
    cli.show(result, () if quiet else _archive_view(result))
    return report_failures(cli, result.problems, result.unreachable)


def _archive_view(result: ArchiveResult) -> Iterator[Block]:
    text = f"{result.destination} is up to date."
    if result.receipt_count or result.object_count or result.review_count:
        amount = _amount(result.receipt_count, result.review_count, result.object_count)
        text = f"{result.destination} got {amount}."
    if result.pruned_receipt_count or result.pruned_object_count or result.pruned_review_count:
        amount = _amount(result.pruned_receipt_count, result.pruned_review_count, result.pruned_object_count)
        text += f" Pruned {amount} here."
    if result.forgotten_receipt_count:
        text += f" Forgot {count(result.forgotten_receipt_count, 'unchanged snapshot')}."
    if result.problems or result.unreachable:
        yield Headline("incomplete", text, "bad" if result.problems else "unsure")
    else:
        yield Headline("archived", text, "good")


def _amount(receipt_count: int, review_count: int, object_count: int) -> str:
    reviews = f", {count(review_count, 'review')}" if review_count else ""
    return f"{count(receipt_count, 'receipt')}{reviews} and {count(object_count, 'object')}"


@declare(o.argument("place", "DEST", "An archive. Default: the store."), shared=[o.SIGNERS, o.FORMAT], error_code=BAD)
def verify(cli: Invocation, place: str | None, **options: Any) -> int:
    """Check a store or an archive for damage."""
    cli.store = place or cli.store
    result = fp.verify(cli.open(), **options)
    cli.show(result, _verify_view(result))
    return BAD if result.damaged else OK


def _verify_view(result: VerifyResult) -> Iterator[Block]:
    problems = [Entry("FAIL", "", f"{path}: {problem}") for path, problem in result.damaged.items()]
    if problems:
        yield Headline("damaged", f"{count(len(problems), 'file')} in {result.location} failed", "bad")
        yield Entries(problems[:MOST_PROBLEMS])
    else:
        counts = {"receipt": result.receipt_count, "object": result.object_count, "manifest": result.manifest_count}
        if result.review_count:
            counts["review"] = result.review_count
        held = ", ".join(count(number, noun) for noun, number in counts.items())
        signed = f", signed by {', '.join(result.signers)}" if result.signers else ""
        yield Headline("intact", f"{result.location} has {held}{signed}", "good")
    yield from map(Paragraph, result.notes)
    if len(problems) > MOST_PROBLEMS:
        yield Paragraph(f"{len(problems) - MOST_PROBLEMS} more; --format json lists all.")
    if problems and result.manifest_count:
        yield Paragraph("Move a damaged file away, and `fp archive` copies it again if the store still has it.")
    yield from (Paragraph(f"The newest manifest is {name}") for name in result.heads)
