"""`fp verify`: finds edited, truncated, deleted and planted files in a store or an archive."""

from dataclasses import dataclass, field
from pathlib import Path

from fp.documents.storage import VerifyResult
from fp.receipts import codec
from fp.receipts.references import required_objects
from fp.shared.errors import ReceiptError, StoreError
from fp.shared.hashing import digest_of
from fp.store import archive_manifests
from fp.store.archive_manifests import FINISHED, PENDING, ManifestFile
from fp.store.index import entry_for, entry_named
from fp.store.signing import Signers
from fp.store.store import ARCHIVE_MARKER, ARCHIVE_SCHEMA, Store, object_path
from fp.workspace.discovery import open_store
from fp.workspace.model import Workspace


def verify(
    workspace: Workspace, place: str | Path | None = None, *, allowed_signers: str | Path | None = None
) -> VerifyResult:
    """Check an archive, or the store, for damage. With `allowed_signers`, each receipt needs a good signature."""
    store = open_store(str(place)) if place else workspace.store
    result = _check(store, Signers(allowed_signers) if allowed_signers else None)
    result.verdict = "damaged" if result.damaged else "intact"
    return result


@dataclass
class _Claims:
    """What the manifests say is there."""

    listed: dict[str, str] = field(default_factory=dict)  # each receipt's digest, by file name
    signed: set[str] = field(default_factory=set)  # the receipts that a good signature covers
    pending: set[str] = field(default_factory=set)  # those of unfinished batches
    objects: dict[str, str] = field(default_factory=dict)  # by digest, what names it
    optional_objects: set[str] = field(default_factory=set)  # of receipts that may never have had them


def _check(store: Store, allowed_signers: Signers | None) -> VerifyResult:
    backend = store.backend
    result = VerifyResult(location=backend.location)
    # Read in the reverse order of writing, so that an archiver at work does not look like damage.
    first = archive_manifests.read_all(backend)
    names = backend.names("receipts")
    unfinished = archive_manifests.read_all(backend, PENDING)
    filed = archive_manifests.read_all(backend) if len(first) != len(_manifest_names(store)) else first
    is_archive = bool(filed) or backend.exists(ARCHIVE_MARKER)
    if not (names or is_archive or backend.exists(".gitignore")):
        raise StoreError(f"There is no store or archive at {backend.location}.")
    if not is_archive:
        result.notes.append("This is a store. It has no manifests, so a deleted receipt would not show.")
    elif backend.read(ARCHIVE_MARKER) != codec.encode({"schema": ARCHIVE_SCHEMA}):
        result.damaged[ARCHIVE_MARKER] = "it is missing, or was edited"

    claims = _check_manifests(store, filed, allowed_signers, result)
    claims.pending = {name for one in unfinished if one.manifest for name in one.manifest.receipts}
    for name in sorted(names):
        problem = _check_receipt(store, name, claims, result)
        if problem := problem or _unclaimed(name, claims, needs_signature=bool(allowed_signers), is_archive=is_archive):
            result.damaged[f"receipts/{name}"] = problem
    for name in claims.listed.keys() - names:
        if not (entry_named(name) and backend.exists(f"receipts/{name}")):
            result.damaged[f"receipts/{name}"] = "it was deleted; a manifest names it"
    if waiting := claims.pending - claims.listed.keys():
        result.notes.append(f"A batch of {len(waiting)} receipts is not finished. `fp archive` will finish it.")
    _check_objects(store, claims, result)
    return result


def _check_receipt(store: Store, name: str, claims: _Claims, result: VerifyResult) -> str | None:
    """Count a receipt, add its objects to the claims, and return what is wrong with it."""
    entry = entry_named(name)
    if not entry:
        return "its name is not a receipt's"
    try:
        data = store.read(entry)
        receipt = codec.decode(data)
    except (ReceiptError, StoreError) as error:
        return str(error)
    result.receipt_count += 1
    if entry.is_seen and receipt.complete:
        claims.objects |= dict.fromkeys(required_objects(receipt), entry.id)
    else:
        claims.optional_objects |= required_objects(receipt)
    if entry_for(receipt, entry.id, is_seen=entry.is_seen) != entry:
        return "it was renamed"
    if claims.listed.get(name, digest_of(data)) != digest_of(data):
        return "it is not the receipt that its manifest names"
    return None


def _unclaimed(name: str, claims: _Claims, *, needs_signature: bool, is_archive: bool) -> str | None:
    if needs_signature and name not in claims.signed:
        return "no manifest with an allowed signature names it"
    if is_archive and name not in claims.listed and name not in claims.pending:
        return "no manifest names it: it was put there, or its manifest was deleted"
    return None


def _manifest_names(store: Store) -> list[str]:
    return [name for name in store.backend.names(FINISHED) if name.endswith(".json")]


def _check_manifests(store: Store, filed: list[ManifestFile], allowed: Signers | None, result: VerifyResult) -> _Claims:
    digests = {one.name: digest_of(one.data) for one in filed}
    claims = _Claims()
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
            claims.listed[name] = digest if claims.listed.get(name, digest) == digest else "disputed"
        claims.objects |= dict.fromkeys(one.manifest.objects, "a manifest")
        if allowed and store.backend.exists(path + ".sig"):
            if who := one.signer(store.backend, allowed):
                claims.signed |= one.manifest.receipts.keys()
                result.signers += [who] if who not in result.signers else []
            else:
                result.damaged[path] = f"its signature is not good, or is by a key that {allowed.path} does not allow"
    result.manifest_count = len(filed)
    result.heads = [head.name for head in archive_manifests.heads(filed)]
    return claims


def _check_objects(store: Store, claims: _Claims, result: VerifyResult) -> None:
    present = store.object_digests()
    for digest in sorted(present):
        try:
            codec.unpack(store.backend.read(object_path(digest)) or b"", digest)
            result.object_count += 1
        except (ReceiptError, StoreError) as error:
            result.damaged[object_path(digest)] = str(error)
    for digest in sorted(claims.objects.keys() - present):
        result.damaged[object_path(digest)] = f"it is missing; {claims.objects[digest]} names it"
    if lacking := claims.optional_objects - claims.objects.keys() - present:
        result.notes.append(f"Imported or partial receipts came without {len(lacking)} of their objects.")
