"""Removes old receipts from a store, once their archived copies have been read back."""

import contextlib
from datetime import datetime

from fp.documents.storage import ArchiveResult
from fp.receipts.model import Receipt
from fp.receipts.references import objects_of_readable
from fp.shared.errors import ReceiptError, StoreError
from fp.store.filter import RUNS, ReceiptFilter
from fp.store.index import IndexEntry, entry_named, time_key
from fp.store.store import Store, object_path


def prune(store: Store, archive: Store, before: datetime, archived: set[str], result: ArchiveResult) -> None:
    """`archived` has the file names that a finished manifest names."""
    old = {entry for entry in store.entries() if entry.time < time_key(before) and entry.name in archived}
    _remove(store, archive, sorted(old - _needed_by_the_gate(store, old), reverse=True), result)


def _needed_by_the_gate(store: Store, old: set[IndexEntry]) -> set[IndexEntry]:
    """Return the old runs that a kept one is judged with. Pruning them could turn the gate's fail into a pass.

    They are a kept replay's originals, and all the runs of a content that has a red one.
    """
    runs = list(store.entries(ReceiptFilter(kinds=RUNS)))
    contents = {entry.content_key for entry in runs if entry not in old}
    receipts: dict[IndexEntry, Receipt] = {}
    for entry in (entry for entry in runs if entry.content_key in contents or entry.kind == "replay"):
        with contextlib.suppress(ReceiptError):  # a damaged one is never pruned
            receipts[entry] = store.load(entry).receipt
    with_red = contents & {
        entry.content_key for entry, receipt in receipts.items() if receipt.run and receipt.run.is_red
    }
    kept = [entry for entry in runs if entry not in old or entry.content_key in with_red]
    by_id = {entry.id: entry for entry in runs}
    for entry in kept:  # grows, as an original may be a replay itself
        replay = receipts[entry].replay if entry in receipts else None
        if replay and (original := by_id.pop(replay.original or "", None)):
            kept.append(original)
    return set(kept)


def _remove(store: Store, archive: Store, old: list[IndexEntry], result: ArchiveResult) -> None:
    verified: dict[str, bool] = {}

    def is_safe(digest: str) -> bool:
        if digest not in verified:
            verified[digest] = store.object(digest) is None or archive.object(digest) is not None
        return verified[digest]

    for entry in old:
        with contextlib.suppress(ReceiptError):  # damaged here, or just pruned by another archiver
            data = store.read(entry)
            if archive.backend.read(entry.path) != data or not all(map(is_safe, objects_of_readable(data))):
                result.problems.append(f"{entry.id} was not pruned: its archived copy is damaged. Run `fp verify`.")
                continue
            store.backend.remove(entry.path)
            result.pruned_receipt_count += 1
    with store.folder.held(alone=True) as is_alone:
        kept = _objects_in_use(store) if is_alone else None
        if kept is None:
            return
        for digest in filter(is_safe, store.object_digests() - kept):
            store.backend.remove(object_path(digest))
            result.pruned_object_count += 1


def _objects_in_use(store: Store) -> set[str] | None:
    """Return None if there is no telling: a receipt that is being written, or cannot be read, might need any."""
    if store.backend.names("journal") or not all(map(entry_named, store.backend.names("receipts"))):
        return None
    try:
        return {digest for entry in store.entries() for digest in objects_of_readable(store.read(entry))}
    except (ReceiptError, StoreError):
        return None
