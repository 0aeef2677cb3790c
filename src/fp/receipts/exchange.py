"""Receipts as files that stand alone: a receipt with an `objects` key, which holds each object as text."""

import os
from dataclasses import dataclass
from pathlib import Path

from fp.collector.hashing import digest_of, read_bytes
from fp.collector.kinds import dependency_kind
from fp.collector.portable import portable, to_bytes, to_text
from fp.collector.probes.locks import decode
from fp.errors import ReceiptError
from fp.receipts import codec, legacy
from fp.receipts.model import Stored
from fp.receipts.references import possible_objects
from fp.receipts.store import Store

_CAPTURED = ("host.txt", "python.txt", "pip-freeze.txt", "pip-list.txt", "node.txt")


@dataclass(frozen=True)
class Loose:
    """A receipt that is in no store."""

    document: codec.Document
    objects: dict[str, bytes]

    def stored(self) -> Stored:
        return Stored(
            id=codec.receipt_id(codec.encode(self.document)), receipt=codec.validate(self.document), witnessed=False
        )

    def renamed(self, host: str | None) -> "Loose":
        return Loose(self.document | {"host": host}, self.objects) if host else self


def export(store: Store, stored: Stored) -> codec.Document:
    objects = _objects_in(store, store.data(stored))
    return dict(store.document(stored), objects={digest: to_text(data) for digest, data in objects.items()})


def _objects_in(store: Store, receipt: bytes) -> dict[str, bytes]:
    found = {digest: store.object(digest) for digest in sorted(possible_objects(receipt))}
    return {digest: data for digest, data in found.items() if data is not None}


def read_path(path: Path) -> Loose:
    name = portable(path.resolve().stem)
    try:
        if path.is_dir():
            names = [n for n in os.listdir(path) if n in _CAPTURED or dependency_kind(n)]
            files = {n: read_bytes(str(path / n)) for n in names if not (path / n).is_symlink()}
            return _checked(*legacy.from_capture(files, name, path.stat().st_mtime))
        with path.open("rb") as file:
            data = file.read(codec.LARGEST_FILE + 1)
            loose = from_bytes(data, name, os.fstat(file.fileno()).st_mtime)
        if (folder := path.absolute().parent).name == "receipts":  # of a store or an archive
            return Loose(loose.document, _objects_in(Store.at(str(folder.parent)), data) | loose.objects)
        return loose
    except OSError as error:
        raise ReceiptError(f"Cannot read {path}: {error.strerror}.") from None
    except ReceiptError as error:
        raise ReceiptError(f"Cannot read {path}: {error}.") from None


def from_bytes(data: bytes, name: str, modified: float) -> Loose:
    if len(data) > codec.LARGEST_FILE:
        raise ReceiptError(f"it is larger than {codec.LARGEST_FILE >> 20} MB")
    text = decode(data)
    if not text.lstrip().startswith(("{", "[")):
        converted = legacy.from_text(text, name, modified)
        if not converted:
            raise ReceiptError(
                "it is empty" if not text.strip() else "it is not a receipt, nor a fingerprint that fp knows"
            )
        return _checked(*converted)
    document = codec.parse(text)
    codec.check_depth(document)
    if isinstance(document, dict) and (converted := legacy.from_json(document, name, modified)):
        return _checked(*converted)
    texts = document.pop("objects", {}) if isinstance(document, dict) else {}
    if not isinstance(texts, dict) or not all(isinstance(text, str) for text in texts.values()):
        raise ReceiptError("its `objects` is not a mapping of digests to text")
    return _checked(document, {digest: to_bytes(text) for digest, text in texts.items()})


def _checked(document: codec.Document, objects: dict[str, bytes]) -> Loose:
    codec.validate(document)
    needed = possible_objects(codec.encode(document))
    for digest in needed & objects.keys():
        if digest_of(objects[digest]) != digest:
            raise ReceiptError(f"its object {digest[:19]} does not match its digest, so the file was edited")
    return Loose(document, {digest: objects[digest] for digest in needed & objects.keys()})
