"""A wheel's RECORD file: each installed path, with its digest as `sha256=` and unpadded URL-safe base64."""

import binascii
from typing import Dict, Iterable, List, Optional

_URL_SAFE = bytes.maketrans(b"+/", b"-_")


def parse(text: str) -> Optional[Dict[str, str]]:
    """Each path but cached bytecode, with its digest or "". None if there is none."""
    rows: Iterable[List[str]] = (line.split(",") for line in text.splitlines() if line)
    if '"' in text:  # rare, and `csv` takes four times as long
        import csv

        try:
            rows = list(filter(None, csv.reader(text.splitlines())))
        except csv.Error:
            return None
    kept = (row for row in rows if row[0][-4:] != ".pyc" or _is_shipped_bytecode(*row))
    return {row[0]: row[1] if len(row) > 1 else "" for row in kept} or None


def _is_shipped_bytecode(path: str, digest: str = "", *_: str) -> bool:
    return bool(digest) and "__pycache__/" not in path


def spelled(digest: str, algorithm: str = "sha256") -> str:
    """A hexadecimal digest as RECORD has it."""
    return algorithm + "=" + _base64(digest).rstrip("=")


def departing(record: Dict[str, str], digests: Dict[str, str]) -> List[str]:
    """The paths among `digests` whose SHA-256 is not what `record` has for them."""
    # A zero byte after each makes it 44 characters whatever follows, so all are encoded in one call.
    text = _base64("00".join([*digests.values(), ""]))
    return [
        path for path, at in zip(digests, range(0, len(text), 44)) if record[path] != "sha256=" + text[at : at + 43]
    ]


def _base64(hexadecimal: str) -> str:
    return binascii.b2a_base64(bytes.fromhex(hexadecimal), newline=False).translate(_URL_SAFE).decode()
