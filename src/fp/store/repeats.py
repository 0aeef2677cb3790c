"""Snapshots that say nothing new, kept a day to a file. Each is there to the byte, as its shape and its times."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import msgspec
from msgspec import Struct

from fp.receipts import codec
from fp.store.backends import Backend
from fp.store.index import is_snapshot
from fp.util.errors import ReceiptError
from fp.util.hashing import digest_of

FOLDER = "repeats"
Shape = tuple[str, ...]  # a receipt's text, cut where its times go

_NAME = re.compile(r"\d{8}_[0-9a-f]{64}\.json\.gz")
_TIME = re.compile(
    r'(\n  "recorded_at": |\n  "clock_skew": |\n  "dependencies_read_at": |\n      "utc": )("[\w:.+-]*"|[\d.e+-]+)'
)


class RepeatSeries(Struct, frozen=True):
    shape: Shape
    times: dict[str, list[str]]  # by a receipt's file name


class Day(Struct, frozen=True):
    schema: Literal["fp.repeats/1"]
    series: list[RepeatSeries]


def split(data: bytes) -> tuple[Shape, list[str]]:
    """Return a receipt's shape, and the times that were cut out of it."""
    parts = _TIME.split(data.decode("latin-1"))
    return (*map(str.__add__, parts[0::3], parts[1::3]), parts[-1]), parts[2::3]


def clock_skew(data: bytes) -> float:
    found = re.search(rb'\n  "clock_skew": (-?\d+(\.\d+)?)', data)
    return float(found[1]) if found else 0.0


def day_of(name: str) -> str:
    """Return YYYYMMDD, with which the names of receipts, manifests and days all start."""
    return name[:8]


class Repeats:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._listed: list[str] = []
        self.content = functools.lru_cache(3)(self._content)
        self.receipts = functools.lru_cache(3)(self._receipts)

    def files(self) -> list[str]:
        """List the days' files, oldest first."""
        self._listed = sorted(filter(_NAME.fullmatch, self._backend.names(FOLDER)))
        return self._listed

    def _content(self, file: str) -> bytes:
        return codec.unpack(self._backend.read(f"{FOLDER}/{file}") or b"", "sha256:" + file[9:73])

    def _receipts(self, file: str) -> dict[str, RepeatSeries]:
        try:
            day = msgspec.json.decode(self.content(file), type=Day)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ReceiptError(f"it is not a file of repeats that this fp reads ({error})") from None
        return {name: series for series in day.series for name in series.times}

    def names(self, parts: Sequence[str], since: str, problems: dict[str, str]) -> Iterator[str]:
        """Yield the receipts' file names that hold all the `parts`, newest first."""
        for _, files in itertools.groupby((file for file in self.files()[::-1] if day_of(file) >= since), day_of):
            found: set[str] = set()
            for file in files:
                try:
                    if all(part.encode() in self.content(file) for part in parts):
                        found.update(name for name in self.receipts(file) if all(part in name for part in parts))
                except ReceiptError as error:
                    problems[file] = f"Cannot read {FOLDER}/{file} in {self._backend.location}: {error}."
            yield from sorted(found, reverse=True)

    def read(self, name: str) -> bytes | None:
        """Return a folded receipt's bytes. A miss lists the days again, as one may just have been folded."""
        return (self._read(name, self._listed) or self._read(name, self.files())) if is_snapshot(name) else None

    def _read(self, name: str, files: list[str]) -> bytes | None:
        for file in (file for file in files if day_of(file) == day_of(name)):
            with contextlib.suppress(ReceiptError):
                if series := self.receipts(file).get(name):
                    pairs = itertools.zip_longest(series.shape, series.times[name], fillvalue="")
                    return "".join(itertools.chain(*pairs)).encode("latin-1", "replace")
        return None

    def write(self, day: str, times_by_shape: Mapping[Shape, dict[str, list[str]]]) -> str:
        """Return the new file's name, once it has been read back."""
        content = msgspec.json.encode(Day("fp.repeats/1", [RepeatSeries(*pair) for pair in times_by_shape.items()]))
        file = f"{day}_{digest_of(content)[7:]}.json.gz"
        self._backend.write(f"{FOLDER}/{file}", codec.pack(content))
        self._content(file)
        return file

    def remove(self, file: str) -> None:
        """Remove a day's file. An empty one replaces the newest, which says how far folding has come."""
        if day_of(file) < day_of(self.files()[-1]) or self.write(day_of(file), {}) != file:
            self._backend.remove(f"{FOLDER}/{file}")
