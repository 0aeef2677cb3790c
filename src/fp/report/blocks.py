"""The few shapes that every report is made of. Their text may come from a host, and is not yet escaped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

# Control characters, those that reorder or hide text, and the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U0010ff80-\U0010ffff]"
)


@dataclass(frozen=True)
class Headline:
    word: str
    text: str
    exit_code: int


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_quiet: bool = False


@dataclass(frozen=True)
class Table:
    """In a row that is shorter than the header, the last cell runs on."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Entry:
    label: str
    where: str
    summary: str
    details: Sequence[str] = ()
    advice: str = ""


@dataclass(frozen=True)
class Entries:
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Verbatim:
    text: str


Block = Headline | Paragraph | Table | Entries | Verbatim


@dataclass(frozen=True)
class View:
    blocks: Sequence[Block]
    document: dict[str, Any]


def printable(text: str, keep: str = "") -> str:
    """With each character that a terminal would act on spelled out, except those in `keep`."""

    def spell(match: re.Match[str]) -> str:
        code = ord(match[0])
        if match[0] in keep:
            return match[0]
        is_byte = code >= 0x10FF80 or 0xDC80 <= code <= 0xDCFF
        return f"\\x{code & 0xFF:02x}" if is_byte else ascii(match[0])[1:-1]

    return _UNPRINTABLE.sub(spell, text)


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M")


def iso_time(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")
