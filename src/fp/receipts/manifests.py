"""An archive's manifests. Each names one batch of receipts, and the manifests that came before it."""

import hashlib
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import msgspec
from msgspec import Struct

from fp.receipts import codec
from fp.receipts.facts import Digest
from fp.receipts.shelves import Shelf

FINISHED, PENDING = "manifests", "pending"
_NAME = re.compile(r"\d{8}T\d{6}\.\d{6}Z_m-[0-9a-f]{12}\.json")


class Manifest(Struct, frozen=True):
    schema: Literal["fp.manifest/1"]
    created_at: str
    previous: dict[str, Digest]  # by file name
    receipts: dict[str, Digest]
    objects: list[Digest]  # that this batch added

    def encode(self) -> tuple[str, bytes]:
        """Its file name and bytes."""
        data = codec.encode(msgspec.to_builtins(self))
        return f"{re.sub('[-:]', '', self.created_at)}_{_short_id(data)}.json", data


@dataclass(frozen=True)
class Filed:
    name: str
    data: bytes
    manifest: Manifest | None
    problem: str | None = None


def _short_id(data: bytes) -> str:
    return "m-" + hashlib.sha256(data).hexdigest()[:12]


def read_all(shelf: Shelf, folder: str = FINISHED) -> list[Filed]:
    def read(name: str) -> Filed | None:
        data = shelf.read(f"{folder}/{name}")
        if data is None:
            return None
        if not name.endswith(f"_{_short_id(data)}.json"):
            return Filed(name, data, None, "its bytes do not match its name, so it was edited or cut short")
        try:
            return Filed(name, data, msgspec.json.decode(data, type=Manifest))
        except (msgspec.DecodeError, RecursionError) as error:
            return Filed(name, data, None, f"it is not a manifest that this fp reads ({error})")

    with ThreadPoolExecutor(16) as pool:  # in a bucket, each read is a round trip
        return list(filter(None, pool.map(read, sorted(filter(_NAME.fullmatch, shelf.names(folder))))))


def heads(filed: list[Filed]) -> list[Filed]:
    """Those that no other names yet. There are several after archivers ran at the same time."""
    named = {name for one in filed if one.manifest for name in one.manifest.previous}
    return [one for one in filed if one.manifest and one.name not in named]
