"""`fp archive`."""

from collections.abc import Iterator

from fp.documents.storage import ArchiveResult
from fp.report.blocks import Block, Paragraph
from fp.shared.words import count


def view(result: ArchiveResult) -> Iterator[Block]:
    text = f"{result.destination} is up to date."
    if result.receipt_count or result.object_count:
        text = f"Archived {_amount(result.receipt_count, result.object_count)} to {result.destination}."
    if result.pruned_receipt_count or result.pruned_object_count:
        text += f" Pruned {_amount(result.pruned_receipt_count, result.pruned_object_count)} here."
    if result.forgotten_receipt_count:
        text += f" Forgot {count(result.forgotten_receipt_count, 'unchanged snapshot')}."
    yield Paragraph(text)


def _amount(receipt_count: int, object_count: int) -> str:
    return f"{count(receipt_count, 'receipt')} and {count(object_count, 'object')}"
