"""Blocks as text: in colour on a terminal, plain in a pipe."""

import re
import shutil
import textwrap
from collections.abc import Iterator, Sequence
from typing import TextIO

from fp.cli.render import Block, Entries, Headline, Paragraph, Table
from fp.util.text import printable

Line = list[tuple[str, str]]  # pieces of text, each with its style

_STYLES = {"STOP": "bold red", "FAIL": "bold red", "unknown": "magenta", "warn": "yellow", "ok": "green"}
_STYLES |= {"info": "dim", "note": "dim", "accepted": "dim"}
_STYLES |= {"READY": "bold green", "BLOCKED": "bold red", "INCONCLUSIVE": "bold yellow"}
_STYLES |= {"ready": "green", "blocked": "red", "inconclusive": "yellow"}
_TONES = {"good": "bold green", "bad": "bold red", "unsure": "bold yellow"}
_WIDEST_PLACE = 22
_SHORTEST_PATH = 8
_SHORT = 5  # lines, among which a gap only takes room


def write(blocks: Sequence[Block], stream: TextIO) -> None:
    is_terminal = stream.isatty()
    width = max(40, min(shutil.get_terminal_size().columns, 120)) if is_terminal else 80
    lines: list[Line] = []
    for block in blocks:
        if more := list(_lines(block, width)):
            lines += [[], *more] if lines else more
    if len(lines) <= _SHORT:
        lines = list(filter(None, lines))
    if not is_terminal:
        stream.writelines("".join(text for text, _ in line).rstrip() + "\n" for line in lines)
        return
    from rich.console import Console
    from rich.text import Text

    console = Console(file=stream, soft_wrap=True)
    for line in lines:
        text = Text.assemble(*line)
        text.rstrip()
        console.print(text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len  # slow to import

    return cell_len(text)


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _wrap(lead: Line, text: str, width: int, style: str = "") -> Iterator[Line]:
    """Wrap text beside `lead`. Paths and commands are never broken, so that they can be copied."""
    indent = sum(_width(piece) for piece, _ in lead)
    glued = re.sub(r"`[^`]+`", lambda command: command[0].replace(" ", "\0"), printable(text))
    parts = textwrap.wrap(glued, max(width - indent, 24), break_long_words=False, break_on_hyphens=False)
    for number, part in enumerate(parts or [""]):
        yield [*(lead if number == 0 else [(" " * indent, "")]), (part.replace("\0", " "), style)]


def _lines(block: Block, width: int) -> Iterator[Line]:
    if isinstance(block, Headline):
        yield from _wrap([(block.word.upper(), _TONES[block.tone]), ("  ", "")], block.text, width)
    elif isinstance(block, Paragraph):
        yield from _wrap([], block.text, width, "dim" if block.is_quiet else "")
    elif isinstance(block, Table):
        yield from _table(block, width)
    elif isinstance(block, Entries):
        yield from _entries(block, width)
    else:
        yield from ([(line, "")] for line in printable(block.text.replace("\r\n", "\n"), "\n\t").splitlines())


def _table(table: Table, width: int) -> Iterator[Line]:
    header = table.header[:1] if table.has_title else table.header
    rows = [[printable(cell) for cell in row] for row in (header, *table.rows)]
    if table.place_column is not None:
        _shorten_places(rows, table.place_column, width)
    widths = [
        max(_width(row[column]) for row in rows if column < len(row) - 1) for column in range(len(table.header) - 1)
    ]
    for number, row in enumerate(rows):
        styles = ["bold" if number == 0 else _STYLES.get(cell, "") for cell in row]
        lead = [(_padded(cell, size + 2), style) for cell, size, style in zip(row[:-1], widths, styles, strict=False)]
        if any(row):
            yield from _wrap(lead, row[-1], width, styles[-1])


def _shorten_places(rows: list[list[str]], column: int, width: int) -> None:
    sizes = [max(map(_width, cells)) + 2 for cells in zip(*rows, strict=True)]
    room = width + 2 - sum(sizes) + sizes[column] - 2
    for row in rows:
        host, _, path = row[column].partition(":")
        kept = max(room - len(host) - len(":..."), _SHORTEST_PATH)
        if len(path) > kept + len("..."):
            row[column] = f"{host}:...{path[-kept:]}"


def _entries(block: Entries, width: int) -> Iterator[Line]:
    places = [printable(entry.where) for entry in block.entries]
    label_width = max((len(entry.label) for entry in block.entries), default=0) + 2
    place_width = max((_width(place) + 2 for place in places if 0 < _width(place) <= _WIDEST_PLACE), default=0)
    indent: Line = [(" " * (label_width + place_width), "")]
    for entry, place in zip(block.entries, places, strict=True):
        lead = [(entry.label.ljust(label_width), _STYLES.get(entry.label, "bold"))]
        if _width(place) > _WIDEST_PLACE:
            yield from _wrap(lead, place, width, "bold")
            yield from _wrap(indent, entry.summary, width)
        else:
            yield from _wrap([*lead, (_padded(place, place_width), "bold")], entry.summary, width)
        for detail in entry.details:
            yield from _wrap([*indent, ("- ", "")], detail, width)
        if entry.advice:
            yield from _wrap(indent, entry.advice, width, "dim")
