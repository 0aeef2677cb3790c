"""Masks known values in a stream of output."""

import os
from typing import Sequence

from fp.shared.redaction.redact import MASK


class StreamMasker:
    """Masks known values in output, even when one is split between two reads."""

    def __init__(self, values: Sequence[str]) -> None:
        self._values = sorted({os.fsencode(value) for value in values}, key=len, reverse=True)
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        data = self._held + data
        cut = min([len(data), *(_unfinished(data, value) for value in self._values)])
        moved = cut < len(data)
        while moved:  # never cut through a value that is whole
            starts = [data.find(v, max(0, cut - len(v) + 1), cut + len(v) - 1) for v in self._values]
            starts = [start for start in starts if 0 <= start < cut]
            moved = bool(starts)
            cut = min([cut, *starts])
        self._held = data[cut:]
        return self._mask(data[:cut])

    def finish(self) -> bytes:
        held = self._held
        self._held = b""
        return self._mask(held)

    def _mask(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, MASK.encode())
        return data


def _unfinished(data: bytes, value: bytes) -> int:
    """Where `data` ends with the beginning of `value`, else its length."""
    start = data.find(value[:1], max(0, len(data) - len(value) + 1))
    while start >= 0 and not value.startswith(data[start:]):
        start = data.find(value[:1], start + 1)
    return start if start >= 0 else len(data)
