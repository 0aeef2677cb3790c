"""Receipts as files that stand alone: a receipt with an `objects` key, which holds each object as text."""

from dataclasses import dataclass

from fp.receipts import codec
from fp.receipts.formats import legacy
from fp.receipts.model import StoredReceipt
from fp.receipts.references import possible_objects
from fp.shared.errors import ReceiptError
from fp.shared.hashing import digest_of
from fp.shared.portable import to_bytes
from fp.shared.text import decode


@dataclass(frozen=True)
class PortableReceipt:
    """A receipt that is in no store."""

    document: codec.Document
    objects: dict[str, bytes]

    def stored(self) -> StoredReceipt:
        return StoredReceipt(
            id=codec.receipt_id(codec.encode(self.document)), receipt=codec.validate(self.document), witnessed=False
        )

    def renamed(self, host: str | None) -> "PortableReceipt":
        return PortableReceipt(self.document | {"host": host}, self.objects) if host else self


def from_bytes(data: bytes, name: str, modified: float) -> PortableReceipt:
    if len(data) > codec.LARGEST_FILE:
        raise ReceiptError(f"it is larger than {codec.LARGEST_FILE >> 20} MB")
    text = decode(data)
    if not text.lstrip().startswith(("{", "[")):
        converted = legacy.from_text(text, name, modified)
        if not converted:
            raise ReceiptError(
                "it is empty" if not text.strip() else "it is not a receipt, nor a fingerprint that fp knows"
            )
        return checked(*converted)
    document = codec.parse(text)
    codec.check_depth(document)
    if isinstance(document, dict) and (converted := legacy.from_json(document, name, modified)):
        return checked(*converted)
    texts = document.pop("objects", {}) if isinstance(document, dict) else {}
    if not isinstance(texts, dict) or not all(isinstance(text, str) for text in texts.values()):
        raise ReceiptError("its `objects` is not a mapping of digests to text")
    return checked(document, {digest: to_bytes(text) for digest, text in texts.items()})


def checked(document: codec.Document, objects: dict[str, bytes]) -> PortableReceipt:
    codec.validate(document)
    needed = possible_objects(codec.encode(document))
    for digest in needed & objects.keys():
        if digest_of(objects[digest]) != digest:
            raise ReceiptError(f"its object {digest[:19]} does not match its digest, so the file was edited")
    return PortableReceipt(document, {digest: objects[digest] for digest in needed & objects.keys()})
