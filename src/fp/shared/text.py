"""Text as people save it, and as programs print it."""

import codecs
import re

from fp.shared.files import read_bytes


def decode(data: bytes) -> str:
    """Text as editors and PowerShell save it, with plain line ends."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    text = data.decode(encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def text_of(path: str) -> str:
    """Empty if it cannot be read."""
    try:
        return decode(read_bytes(path))
    except OSError:
        return ""


def without_colour(output: str) -> str:
    return re.sub(r"\x1b(\[[\d;?]*[A-Za-z]|\(B)", "", output)
