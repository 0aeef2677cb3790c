"""`fp hook install` and `fp hook remove`."""

from collections.abc import Iterator

from fp.documents.sharing import HookResult
from fp.report.blocks import Block, Paragraph


def view(result: HookResult) -> Iterator[Block]:
    if result.installed:
        yield Paragraph(f"The hook is {'now' if result.changed else 'already'} in {result.path}.")
    else:
        yield Paragraph(f"The hook {'was taken out of' if result.changed else 'is not in'} {result.path}.")
    yield from map(Paragraph, result.notes)
