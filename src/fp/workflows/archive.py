"""`fp archive`. The order of writes is what makes it safe to kill: docs/formats.md has the invariants."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from fp.collector.hashing import digest_of
from fp.errors import ReceiptError, StoreError, UsageError
from fp.receipts import codec, manifests, signing
from fp.receipts.entries import Entry, entry_named, time_key
from fp.receipts.manifests import FINISHED, PENDING, Manifest
from fp.receipts.model import Receipt, now
from fp.receipts.references import possible_objects
from fp.receipts.store import ARCHIVE_MARKER, ARCHIVE_SCHEMA, Store, object_path
from fp.workflows import transfer
from fp.workflows.sweep import snapshot_all, with_local
from fp.workflows.workspace import Workspace


@dataclass
class Archived:
    destination: str
    receipt_count: int = 0
    object_count: int = 0
    manifest: str | None = None
    pruned_receipt_count: int = 0
    pruned_object_count: int = 0
    problems: list[str] = field(default_factory=list)


def collect(
    space: Workspace, patterns: Sequence[str], seconds: float, *, pull: bool, sweep: bool
) -> tuple[list[str], dict[str, str]]:
    """Problems, and the hosts that were not reached. Neither stops what is there from being archived."""
    if not pull and not sweep:
        if patterns:
            raise UsageError("A pattern picks the hosts for --pull and --sweep, and neither was given.")
        if not space.store.shelf.exists():
            raise StoreError(f"There is no store at {space.store.shelf.location}. Under cron, pass -i or --store.")
        return [], {}
    hosts, taken = space.hosts(patterns), transfer.Taken()
    try:
        taken = transfer.pull(space, hosts, seconds) if pull else taken
        reachable = (
            [host for host in with_local(space, hosts, always=False) if host.name not in taken.unreachable]
            if sweep
            else []
        )
        taken.unreachable |= {
            done.host.name: done.error for done in snapshot_all(space, reachable, seconds) if done.error
        }
    except StoreError as error:
        taken.refused.append(str(error))
    return taken.refused, taken.unreachable


def archive(store: Store, vault: Store, key: Path | None = None, prune_before: datetime | None = None) -> Archived:
    if os.path.realpath(vault.shelf.location) == os.path.realpath(store.shelf.location):
        raise UsageError(f"{vault.shelf.location} is the store itself. Archive to another place.")
    vault.refuse_newer_layout()
    if key:
        signing.sign(key, b"")  # a key that cannot sign is found out before anything is written
    result = Archived(vault.shelf.location)
    # Receipts are listed before objects, so each one's objects are in the second list.
    entries, at_home = list(store.entries()), store.object_digests()
    present, filed = set(vault.shelf.names("receipts")), manifests.read_all(vault.shelf)
    beside = set(vault.shelf.names(FINISHED))
    counted = [one.manifest for one in filed if one.manifest and (not key or one.name + ".sig" in beside)]
    listed = {name for manifest in counted for name in manifest.receipts}

    batch: dict[Entry, str] = {}
    needed: set[str] = set()
    for entry in (entry for entry in reversed(entries) if entry.name not in present or entry.name not in listed):
        try:
            data = store.read(entry)
            needed |= _named_by(data)
            batch[entry] = digest_of(data)
        except (ReceiptError, StoreError) as error:
            if store.shelf.exists(entry.path):  # else another archiver has just pruned it
                result.problems.append(f"{entry.id} was not archived: {error}.")

    if not vault.shelf.exists(ARCHIVE_MARKER):
        vault.shelf.write(ARCHIVE_MARKER, codec.encode({"schema": ARCHIVE_SCHEMA}))
    lacking = at_home - vault.object_digests()
    copied = [
        digest
        for digest in sorted(lacking | (needed & at_home))
        if _copy_object(store, vault, digest, digest in lacking, result)
    ]
    if batch:
        manifest = Manifest(
            schema="fp.manifest/1",
            created_at=now(),
            previous={head.name: digest_of(head.data) for head in manifests.heads(filed)},
            receipts={entry.name: digest for entry, digest in batch.items()},
            objects=sorted(needed.intersection(copied)),
        )
        _write_batch(store, vault, list(batch), manifest, key, result)
        listed |= manifest.receipts.keys()
    for one in manifests.read_all(vault.shelf, PENDING):
        if one.manifest and one.manifest.receipts.keys() <= listed:
            with contextlib.suppress(StoreError):  # a bucket may allow writing only
                vault.shelf.remove(f"{PENDING}/{one.name}")
    if prune_before:
        old = {entry for entry in entries if entry.time < time_key(prune_before) and entry.name in listed}
        _prune(store, vault, sorted(old - _needed_by_the_gate(store, old), reverse=True), result)
    return result


def _write_checked(vault: Store, name: str, data: bytes) -> None:
    vault.shelf.write(name, data)
    if vault.shelf.read(name) != data:
        raise StoreError(f"{name} did not read back from {vault.shelf.location} as it was written.")


def _copy_object(store: Store, vault: Store, digest: str, is_lacking: bool, result: Archived) -> bool:
    """Whether the archive now has it, and sound."""
    if not is_lacking and vault.object(digest) is not None:
        return True
    packed = store.shelf.read(object_path(digest))
    if packed is None:
        return False
    try:
        codec.unpack(packed, digest)
    except ReceiptError as error:
        result.problems.append(f"The object {digest[:19]} was not archived: {error}.")
        return False
    _write_checked(vault, object_path(digest), packed)
    result.object_count += 1
    return True


def _write_batch(
    store: Store, vault: Store, entries: list[Entry], manifest: Manifest, key: Path | None, result: Archived
) -> None:
    name, data = manifest.encode()
    vault.shelf.write(f"{PENDING}/{name}", data)
    for entry in entries:
        receipt = store.shelf.read(entry.path)
        if receipt is not None and vault.shelf.read(entry.path) != receipt:
            _write_checked(vault, entry.path, receipt)
            result.receipt_count += 1
    if key:
        _write_checked(vault, f"{FINISHED}/{name}.sig", signing.sign(key, data))
    _write_checked(vault, f"{FINISHED}/{name}", data)
    result.manifest = name


def _needed_by_the_gate(store: Store, old: set[Entry]) -> set[Entry]:
    """Return the old runs that a kept one is judged with. Pruning them could turn the gate's fail into a pass.

    They are a kept replay's originals, and all the runs of a content that has a red one.
    """
    runs = [entry for entry in store.entries() if entry.kind != "snapshot"]
    contents = {entry.content_key for entry in runs if entry not in old}
    receipts: dict[Entry, Receipt] = {}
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


def _prune(store: Store, vault: Store, old: list[Entry], result: Archived) -> None:
    verified: dict[str, bool] = {}

    def is_safe(digest: str) -> bool:
        if digest not in verified:
            verified[digest] = store.object(digest) is None or vault.object(digest) is not None
        return verified[digest]

    for entry in old:
        with contextlib.suppress(ReceiptError):  # damaged here, or just pruned by another archiver
            data = store.read(entry)
            if vault.shelf.read(entry.path) != data or not all(map(is_safe, _named_by(data))):
                result.problems.append(f"{entry.id} was not pruned: its archived copy is damaged. Run `fp verify`.")
                continue
            store.shelf.remove(entry.path)
            result.pruned_receipt_count += 1
    with store.folder.held(alone=True) as is_alone:
        kept = _objects_in_use(store) if is_alone else None
        if kept is None:
            return
        for digest in filter(is_safe, store.object_digests() - kept):
            store.shelf.remove(object_path(digest))
            result.pruned_object_count += 1


def _objects_in_use(store: Store) -> set[str] | None:
    """None if there is no telling: a receipt that is being written, or cannot be read, might need any."""
    if store.shelf.names("journal") or not all(map(entry_named, store.shelf.names("receipts"))):
        return None
    try:
        return {digest for entry in store.entries() for digest in _named_by(store.read(entry))}
    except (ReceiptError, StoreError):
        return None


def _named_by(receipt: bytes) -> set[str]:
    """Raises unless this version can read the receipt."""
    codec.decode(receipt)
    return possible_objects(receipt)
