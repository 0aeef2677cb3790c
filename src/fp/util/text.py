"""Text as people save it, and as programs print it."""

import codecs
import re
import time
from typing import Iterable, Sequence

from fp.util.errors import StepError
from fp.util.files import read_bytes


class NotTextError(StepError, ValueError):
    """A file's bytes cannot be decoded. The message is a clause that follows the file's name."""


def decode(data: bytes, errors: str = "strict") -> str:
    """Return a file's text, with plain line ends. It is UTF-8, unless a byte order mark says otherwise.

    With `errors="replace"` this never raises NotTextError.
    """
    encoding = "utf-8-sig"
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    try:
        text = data.decode(encoding, errors)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise NotTextError(f"line {line} is not valid {error.encoding.upper()}; save the file as UTF-8") from None
    # UTF-16 without a mark passes for UTF-8, and no secret in it would be found.
    if errors == "strict" and "\0" in text:
        raise NotTextError("it has NUL bytes, so it is not text; save the file as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def text_of(path: str) -> str:
    """Return as much of a file's text as can be decoded, for searching it. One that cannot be read is empty."""
    try:
        return decode(read_bytes(path), "replace")
    except OSError:
        return ""


def without_colour(output: str) -> str:
    return re.sub(r"\x1b(\[[\d;?]*[A-Za-z]|\(B)", "", output)


def utc_time(seconds: float) -> str:
    """Return a time since the epoch in ISO 8601."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def abbreviate(names: Iterable[str], most: int = 4) -> str:
    """Name the first few, and say how many more there are."""
    names = list(names)
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def with_verb(names: Sequence[str], singular: str, plural: str) -> str:
    return f"{abbreviate(names)} {singular if len(names) == 1 else plural}"


# Control characters, those that reorder or hide text, and the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U0010ff80-\U0010ffff]"
)


def printable(text: str, keep: str = "") -> str:
    """Spell out each character that a terminal would act on, except those in `keep`."""

    def spell(match: "re.Match[str]") -> str:
        code = ord(match.group())
        if match.group() in keep:
            return match.group()
        is_byte = code >= 0x10FF80 or 0xDC80 <= code <= 0xDCFF
        return f"\\x{code & 0xFF:02x}" if is_byte else ascii(match.group())[1:-1]

    return _UNPRINTABLE.sub(spell, text)
