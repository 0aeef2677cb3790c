"""`fp verify`: finds edited, truncated, deleted and planted files in a store or an archive."""

import re
from pathlib import Path

from fp.documents.storage import VerifyResult
from fp.receipts import codec
from fp.receipts.references import required_objects
from fp.shared.errors import ReceiptError, StoreError, UsageError
from fp.shared.hashing import digest_of
from fp.store import archive_manifests, signing
from fp.store.archive_manifests import FINISHED, PENDING, ManifestFile
from fp.store.index import entry_for, entry_named
from fp.store.store import ARCHIVE_MARKER, ARCHIVE_SCHEMA, Store, object_path
from fp.workspace.discovery import open_store
from fp.workspace.model import Workspace


def verify(
    workspace: Workspace, place: str | Path | None = None, *, allowed_signers: str | Path | None = None
) -> VerifyResult:
    """Check an archive, or the store, for damage. With `allowed_signers`, each receipt needs a good signature."""
    store = open_store(str(place)) if place else workspace.store
    result = _check(store, Path(allowed_signers) if allowed_signers else None)
    result.verdict = "damaged" if result.damaged else "intact"
    return result


def _check(store: Store, allowed_signers: Path | None) -> VerifyResult:
    backend = store.backend
    result = VerifyResult(location=backend.location)
    if allowed_signers and not allowed_signers.is_file():
        raise UsageError(f"The allowed signers file {allowed_signers} does not exist.")
    # Read in the reverse order of writing, so that an archiver at work does not look like damage.
    first = archive_manifests.read_all(backend)
    names = backend.names("receipts")
    pending = {
        name for one in archive_manifests.read_all(backend, PENDING) if one.manifest for name in one.manifest.receipts
    }
    filed = archive_manifests.read_all(backend) if len(first) != len(_manifest_names(store)) else first
    is_archive = bool(filed) or backend.exists(ARCHIVE_MARKER)
    if not (names or is_archive or backend.exists(".gitignore")):
        raise StoreError(f"There is no store or archive at {backend.location}.")
    if not is_archive:
        result.notes.append("This is a store. It has no manifests, so a deleted receipt would not show.")
    elif backend.read(ARCHIVE_MARKER) != codec.encode({"schema": ARCHIVE_SCHEMA}):
        result.damaged[ARCHIVE_MARKER] = "it is missing, or was edited"
    listed, signed = _check_manifests(store, filed, allowed_signers, result)
    needed = {digest: "a manifest" for one in filed if one.manifest for digest in one.manifest.objects}
    hoped_for: set[str] = set()

    for name in sorted(names):
        entry, path = entry_named(name), f"receipts/{name}"
        try:
            if not entry:
                raise ReceiptError("its name is not a receipt's")
            data = store.read(entry)
            receipt = codec.decode(data)
        except (ReceiptError, StoreError) as error:
            result.damaged[path] = str(error)
            continue
        result.receipt_count += 1
        if entry.is_seen and receipt.complete:  # others may never have had their objects
            needed |= dict.fromkeys(required_objects(receipt), entry.id)
        else:
            hoped_for |= required_objects(receipt)
        if entry_for(receipt, entry.id, is_seen=entry.is_seen) != entry:
            result.damaged[path] = "it was renamed"
        elif listed.get(name, digest_of(data)) != digest_of(data):
            result.damaged[path] = "it is not the receipt that its manifest names"
        elif allowed_signers and name not in signed:
            result.damaged[path] = "no manifest with an allowed signature names it"
        elif is_archive and name not in listed and name not in pending:
            result.damaged[path] = "no manifest names it: it was put there, or its manifest was deleted"
    for name in listed.keys() - names:
        if not (entry_named(name) and backend.exists(f"receipts/{name}")):
            result.damaged[f"receipts/{name}"] = "it was deleted; a manifest names it"
    if unfinished := pending - listed.keys():
        result.notes.append(f"A batch of {len(unfinished)} receipts is not finished. `fp archive` will finish it.")
    _check_objects(store, needed, result)
    if lacking := hoped_for - needed.keys() - store.object_digests():
        result.notes.append(f"Imported or partial receipts came without {len(lacking)} of their objects.")
    return result


def _manifest_names(store: Store) -> list[str]:
    return [name for name in store.backend.names(FINISHED) if name.endswith(".json")]


def _check_manifests(
    store: Store, filed: list[ManifestFile], allowed: Path | None, result: VerifyResult
) -> tuple[dict[str, str], set[str]]:
    """Return the digest of each receipt that they name, and which of those a good signature covers."""
    digests = {one.name: digest_of(one.data) for one in filed}
    listed: dict[str, str] = {}
    signed: set[str] = set()
    for one in filed:
        path = f"{FINISHED}/{one.name}"
        if not one.manifest:
            result.damaged[path] = str(one.problem)
            continue
        for name, digest in one.manifest.previous.items():
            if digests.get(name) != digest:
                result.damaged.setdefault(
                    f"{FINISHED}/{name}", f"it was {'edited' if name in digests else 'deleted'}; {one.name} names it"
                )
        for name, digest in one.manifest.receipts.items():
            listed[name] = digest if listed.get(name, digest) == digest else "disputed"
        if allowed and (signature := store.backend.read(path + ".sig")) is not None:
            if who := signing.signer(allowed, one.data, signature, re.sub(r"\D", "", one.manifest.created_at)[:14]):
                signed |= one.manifest.receipts.keys()
                result.signers += [who] if who not in result.signers else []
            else:
                result.damaged[path] = f"its signature is not good, or is by a key that {allowed} does not allow"
    result.manifest_count, result.heads = len(filed), [head.name for head in archive_manifests.heads(filed)]
    return listed, signed


def _check_objects(store: Store, needed: dict[str, str], result: VerifyResult) -> None:
    present = store.object_digests()
    for digest in sorted(present):
        try:
            codec.unpack(store.backend.read(object_path(digest)) or b"", digest)
            result.object_count += 1
        except (ReceiptError, StoreError) as error:
            result.damaged[object_path(digest)] = str(error)
    for digest in sorted(needed.keys() - present):
        result.damaged[object_path(digest)] = f"it is missing; {needed[digest]} names it"
