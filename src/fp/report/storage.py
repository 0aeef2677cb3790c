"""`fp archive`, `fp verify`, `fp pull` and `fp import`."""

from dataclasses import asdict

from fp.report import receipts
from fp.report.blocks import Block, Entries, Entry, Headline, Paragraph, View, count
from fp.workflows.archive import Archived
from fp.workflows.transfer import Taken
from fp.workflows.verify import Verified

MOST_PROBLEMS = 30


def _amount(receipt_count: int, object_count: int) -> str:
    return f"{count(receipt_count, 'receipt')} and {count(object_count, 'object')}"


def archive_view(result: Archived, unreachable: dict[str, str]) -> View:
    text = f"{result.destination} is up to date."
    if result.receipt_count or result.object_count:
        text = f"Archived {_amount(result.receipt_count, result.object_count)} to {result.destination}."
    if result.pruned_receipt_count or result.pruned_object_count:
        text += f" Pruned {_amount(result.pruned_receipt_count, result.pruned_object_count)} here."
    return View([Paragraph(text)], {"schema": "fp.archiving/1", **asdict(result), "unreachable": unreachable})


def verify_view(result: Verified) -> View:
    counts = {"receipt": result.receipt_count, "object": result.object_count, "manifest": result.manifest_count}
    held = ", ".join(count(number, noun) for noun, number in counts.items())
    problems = list(result.damaged.items())
    blocks: list[Block] = [Headline("intact", f"{result.location} has {held}", 0)]
    if problems:
        blocks = [Headline("damaged", f"{count(len(problems), 'file')} in {result.location} failed", 1)]
        blocks.append(Entries([Entry("FAIL", "", f"{path}: {problem}") for path, problem in problems[:MOST_PROBLEMS]]))
    notes = []
    if len(problems) > MOST_PROBLEMS:
        notes.append(f"{len(problems) - MOST_PROBLEMS} more; --format json lists all.")
    if problems and result.manifest_count:
        notes.append("Move a damaged file away, and `fp archive` copies it again if the store still has it.")
    if result.signers:
        notes.append(f"Signed by {', '.join(result.signers)}.")
    notes += [f"The newest manifest is {name}" for name in result.heads]
    document = {"schema": "fp.verification/1", "verdict": "damaged" if problems else "intact", **asdict(result)}
    return View([*blocks, *map(Paragraph, result.notes + notes)], document)


def taken_view(taken: Taken) -> View:
    text = f"Took in {count(len(taken.new), 'new receipt')}" + (
        f"; {taken.known} had been before." if taken.known else "."
    )
    document = {"schema": "fp.intake/1", "receipts": [receipts.summary_document(stored) for stored in taken.new]}
    document |= {"known_count": taken.known, "refused": taken.refused, "unreachable": taken.unreachable}  # type: ignore[dict-item]
    return View([Paragraph(text), *([receipts.table_of(taken.new)] if taken.new else [])], document)
