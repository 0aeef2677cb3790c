"""Copies a store to an archive. The order of writes makes it safe to kill; docs/formats.md has the invariants."""

import contextlib
import os
from pathlib import Path

from fp.documents.storage import ArchiveResult
from fp.receipts import codec
from fp.receipts.model import now
from fp.receipts.references import objects_of_readable
from fp.shared.errors import ReceiptError, StoreError, UsageError
from fp.shared.hashing import digest_of
from fp.store import archive_manifests, signing
from fp.store.archive_manifests import FINISHED, PENDING, ArchiveManifest
from fp.store.index import IndexEntry
from fp.store.store import ARCHIVE_MARKER, ARCHIVE_SCHEMA, Store, object_path


def copy_to(store: Store, archive: Store, key: Path | None = None) -> tuple[ArchiveResult, set[str]]:
    """Also return the file names of the receipts that the archive's manifests now name."""
    if os.path.realpath(archive.backend.location) == os.path.realpath(store.backend.location):
        raise UsageError(f"{archive.backend.location} is the store itself. Archive to another place.")
    archive.refuse_newer_layout()
    if key:
        signing.sign(key, b"")  # a key that cannot sign is found out before anything is written
    result = ArchiveResult(destination=archive.backend.location)
    # Receipts are listed before objects, so each one's objects are in the second list.
    entries = list(store.entries())
    at_home = store.object_digests()
    present = set(archive.backend.names("receipts"))
    filed = archive_manifests.read_all(archive.backend)
    beside = set(archive.backend.names(FINISHED))
    counted = [one.manifest for one in filed if one.manifest and (not key or one.name + ".sig" in beside)]
    listed = {name for manifest in counted for name in manifest.receipts}

    batch: dict[IndexEntry, str] = {}
    needed: set[str] = set()
    for entry in (entry for entry in reversed(entries) if entry.name not in present or entry.name not in listed):
        try:
            data = store.read(entry)
            needed |= objects_of_readable(data)
            batch[entry] = digest_of(data)
        except (ReceiptError, StoreError) as error:
            if store.backend.exists(entry.path):  # else another archiver has just pruned it
                result.problems.append(f"{entry.id} was not archived: {error}.")

    if not archive.backend.exists(ARCHIVE_MARKER):
        archive.backend.write(ARCHIVE_MARKER, codec.encode({"schema": ARCHIVE_SCHEMA}))
    lacking = at_home - archive.object_digests()
    copied = [
        digest
        for digest in sorted(lacking | (needed & at_home))
        if _copy_object(store, archive, digest, digest in lacking, result)
    ]
    if batch:
        manifest = ArchiveManifest(
            schema="fp.manifest/1",
            created_at=now(),
            previous={head.name: digest_of(head.data) for head in archive_manifests.heads(filed)},
            receipts={entry.name: digest for entry, digest in batch.items()},
            objects=sorted(needed.intersection(copied)),
        )
        _write_batch(store, archive, list(batch), manifest, key, result)
        listed |= manifest.receipts.keys()
    for one in archive_manifests.read_all(archive.backend, PENDING):
        if one.manifest and one.manifest.receipts.keys() <= listed:
            with contextlib.suppress(StoreError):  # a bucket may allow writing only
                archive.backend.remove(f"{PENDING}/{one.name}")
    return result, listed


def _write_checked(archive: Store, name: str, data: bytes) -> None:
    archive.backend.write(name, data)
    if archive.backend.read(name) != data:
        raise StoreError(f"{name} did not read back from {archive.backend.location} as it was written.")


def _copy_object(store: Store, archive: Store, digest: str, is_lacking: bool, result: ArchiveResult) -> bool:
    """Copy an object, and say whether the archive now has a sound one."""
    if not is_lacking and archive.object(digest) is not None:
        return True
    packed = store.backend.read(object_path(digest))
    if packed is None:
        return False
    try:
        codec.unpack(packed, digest)
    except ReceiptError as error:
        result.problems.append(f"The object {digest[:19]} was not archived: {error}.")
        return False
    _write_checked(archive, object_path(digest), packed)
    result.object_count += 1
    return True


def _write_batch(
    store: Store,
    archive: Store,
    entries: list[IndexEntry],
    manifest: ArchiveManifest,
    key: Path | None,
    result: ArchiveResult,
) -> None:
    name, data = manifest.encode()
    archive.backend.write(f"{PENDING}/{name}", data)
    for entry in entries:
        receipt = store.backend.read(entry.path)
        if receipt is not None and archive.backend.read(entry.path) != receipt:
            _write_checked(archive, entry.path, receipt)
            result.receipt_count += 1
    if key:
        _write_checked(archive, f"{FINISHED}/{name}.sig", signing.sign(key, data))
    _write_checked(archive, f"{FINISHED}/{name}", data)
    result.manifest = name
