"""Receipts and their objects. An object is always written before a receipt that names it."""

import contextlib
import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping

from fp.errors import ReceiptError, StoreError, UsageError
from fp.receipts import codec
from fp.receipts.controller import is_this_account, is_this_controller
from fp.receipts.entries import Entry, entry_for, entry_named, host_key
from fp.receipts.model import LOCAL, Receipt, Stored
from fp.receipts.shelves import Folder, Shelf, open_shelf

ARCHIVE_MARKER = "archive.json"  # tells an archive that lost its manifests from a store that never had any
ARCHIVE_SCHEMA = "fp.archive/1"
_SAMPLE = 50
_STORE_MARKER = "store.json"  # a store of this version has none


def object_path(digest: str) -> str:
    if not re.fullmatch(r"sha256:[0-9a-f]{64}", digest):
        raise ReceiptError("an object's name is not a SHA-256 digest")
    return f"objects/{digest[7:9]}/{digest[7:]}.gz"


class Store:
    def __init__(self, shelf: Shelf, is_own_host: Callable[[str], bool] = lambda host: False) -> None:
        """`is_own_host` says whose older receipts are, where nothing in the store does."""
        self.shelf = shelf
        self._is_own_host = is_own_host
        self.problems: dict[str, str] = {}  # damaged receipts that a search has passed over
        self._sound_objects: set[str] = set()

    @classmethod
    def at(cls, location: str) -> "Store":
        return cls(open_shelf(location))

    def refuse_newer_layout(self) -> None:
        for marker in filter(self.shelf.exists, (ARCHIVE_MARKER, _STORE_MARKER)):
            if newer := re.search(rb'"(fp\.(archive|store)/(?!1")\d{1,9})"', self.shelf.read(marker) or b""):
                raise StoreError(f"{self.shelf.location} is {newer[1].decode()}, which is too new; upgrade fp.")

    @property
    def folder(self) -> Folder:
        if not isinstance(self.shelf, Folder):
            raise UsageError(f"{self.shelf.location} can only be read. Record in a folder, then `fp archive`.")
        return self.shelf

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """While this is held, no object is pruned, so one that is here now can be relied on."""
        with self.folder.held(alone=False):
            self.hide_from_git()
            yield

    def hide_from_git(self) -> None:
        # A folder that holds other things too must not vanish from git.
        is_ours = set(self.shelf.names("")) <= {"receipts", "objects", "journal"}
        if (is_ours or self.folder.path.name == ".receipts") and not self.shelf.exists(".gitignore"):
            self.shelf.write(".gitignore", b"*\n")

    def has_object(self, digest: str) -> bool:
        """A damaged one counts as missing, so the next host that has it mends it."""
        if digest not in self._sound_objects and self.object(digest) is not None:
            self._sound_objects.add(digest)
        return digest in self._sound_objects and self.shelf.exists(object_path(digest))

    def object_digests(self) -> set[str]:
        folders = [name for name in self.shelf.names("objects") if len(name) == 2]
        names = (name for folder in folders for name in self.shelf.names(f"objects/{folder}"))
        return {f"sha256:{name[:-3]}" for name in names if re.fullmatch(r"[0-9a-f]{64}\.gz", name)}

    def put_object(self, digest: str, packed: bytes) -> None:
        codec.unpack(packed, digest)
        if not self.has_object(digest):
            self.shelf.write(object_path(digest), packed)

    def object(self, digest: str) -> bytes | None:
        """None if it is missing or damaged; a comparison then names less, and `fp verify` says why."""
        packed = self.shelf.read(object_path(digest))
        with contextlib.suppress(ReceiptError):
            return codec.unpack(packed, digest) if packed else None
        return None

    def put(self, document: codec.Document, *, is_seen: bool, objects: Mapping[str, bytes] = {}) -> Stored:
        receipt, data = codec.validate(document), codec.encode(document)
        for digest, content in objects.items():
            self.put_object(digest, codec.pack(content))
        entry = entry_for(receipt, codec.receipt_id(data), is_seen=is_seen)
        if self.shelf.exists((seen := entry._replace(origin="seen")).path):
            entry = seen  # it was exported from here, and has come back
        elif self.shelf.read(entry.path) != data:
            self.shelf.write(entry.path, data)
        return self._stored(entry, receipt)

    def _stored(self, entry: Entry, receipt: Receipt) -> Stored:
        return Stored(id=entry.id, receipt=receipt, witnessed=entry.is_seen and self._was_seen_here(receipt))

    def _was_seen_here(self, receipt: Receipt) -> bool:
        if receipt.controller:
            return is_this_controller(receipt.controller)
        if receipt.host == LOCAL and receipt.before.system:
            return is_this_account(receipt.before.system)
        return all(self._older_makers) if self._older_makers else self._is_own_host(receipt.host)

    @functools.cached_property
    def _older_makers(self) -> set[bool]:
        """For a sample of the older receipts of `local`, whether this account made them."""
        entries = sorted(self.entries(f"_seen_{host_key(LOCAL)}_"))
        makers = set()
        for entry in entries[:: len(entries) // _SAMPLE + 1]:
            with contextlib.suppress(ReceiptError, StoreError):
                receipt = codec.decode(self.read(entry))
                if not receipt.controller and receipt.before.system:
                    makers.add(is_this_account(receipt.before.system))
        return makers

    def entries(self, *containing: str) -> Iterator[Entry]:
        """Newest first, of those whose name has each of these texts in it."""
        names = self.shelf.names("receipts")
        for text in containing:
            names = [name for name in names if text in name]
        return filter(None, map(entry_named, sorted(names, reverse=True)))

    def read(self, entry: Entry) -> bytes:
        data = self.shelf.read(entry.path)
        if data is None:
            raise ReceiptError("it is missing")
        if codec.receipt_id(data) != entry.id:
            raise ReceiptError("its bytes do not match its id, so it was edited or cut short")
        return data

    def load(self, entry: Entry) -> Stored:
        try:
            return self._stored(entry, codec.decode(self.read(entry)))
        except ReceiptError as error:
            raise ReceiptError(f"Cannot read {entry.id} in {self.shelf.location}: {error}.") from None

    def data(self, stored: Stored) -> bytes:
        seen = entry_for(stored.receipt, stored.id, is_seen=True)
        return self.read(seen if self.shelf.exists(seen.path) else seen._replace(origin="told"))

    def document(self, stored: Stored) -> codec.Document:
        """The receipt as it was written, with any fields that this version does not know."""
        document: codec.Document = codec.parse(self.data(stored))
        return document

    def search(self, *containing: str, hosts: Collection[str] = (), since: str = "") -> Iterator[Stored]:
        """Newest first. A damaged receipt is noted in `problems`, and hides no other."""
        keys = {host_key(host) for host in hosts}
        for entry in self.entries(*containing, *(f"_{key}_" for key in keys if len(keys) == 1)):
            if entry.time < since:
                return
            if keys and entry.host_key not in keys:
                continue
            try:
                stored = self.load(entry)
            except (ReceiptError, StoreError) as error:
                self.problems[entry.id] = str(error)
                continue
            if not hosts or stored.receipt.host in hosts:
                yield stored

    def entry_of(self, reference: str) -> Entry | None:
        """The entry that a receipt id, or a unique start of one, names."""
        if not re.fullmatch(r"r-[0-9a-f]{4,12}", reference):
            return None
        matches = {entry.id: entry for entry in reversed(list(self.entries("_" + reference)))}
        if len(matches) > 1:
            raise UsageError(f"{reference} could be {' or '.join(sorted(matches)[:5])}. Give more of it.")
        return next(iter(matches.values()), None)
