"""`fp publish`: pushes a signed record to a ref of its own, and prunes old records."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fp.documents.fleet import CheckResult
from fp.documents.gate import GateResult
from fp.documents.storage import Publication
from fp.remote.revisions import resolve
from fp.store import signing
from fp.store.published import records
from fp.store.published.git_remote import BRANCHES, OWN_REFS, GitRemote, PushRefused
from fp.store.published.records import Contents
from fp.store.signed import PublishedStore
from fp.util.errors import FpError, UsageError
from fp.workflows import describe
from fp.workflows.anonymize import anonymize
from fp.workflows.gate import gate
from fp.workflows.moments import parse_moment
from fp.workflows.publish.gathering import gather, readable_in, require_readable_size
from fp.workflows.publish.github import GitHub, RecordSource
from fp.workflows.publish.keys import Sign, signer_for
from fp.workflows.status.verdicts import recall
from fp.workflows.trunk import trunk_of
from fp.workspace.content import Content
from fp.workspace.model import Workspace


def publish(
    workspace: Workspace,
    revision: str = "HEAD",
    *,
    sign: str | Path | None = None,
    to: str = "origin",
    with_logs: bool = False,
    as_branches: bool = False,
    dry_run: bool = False,
    prune_older_than: str | datetime | None = None,
    pull_request: bool = False,
    argv: Sequence[str] = (),
) -> Publication:
    """Publish what this controller witnessed of a commit's content. `pull_request` adds the gate's result on that."""
    commit, repository = resolve(workspace, revision), workspace.repository
    assert repository
    cutoff = parse_moment(prune_older_than, "--prune-older-than", deletes=True) if prune_older_than else None
    with GitRemote.opened(repository, to) as remote:
        result = Publication(remote=remote.name, commit=commit)
        if sign or pull_request or not cutoff:
            signer = signer_for(repository, sign)
            result.check = _standing_check(workspace, commit)
            own = Content(repository, commit, workspace.store)
            wanted = _to_publish(workspace, own, result.check)
            gathered = [gather(workspace, content, with_logs=with_logs) for content in wanted]
            receipts = list({stored.id: stored for _, found in gathered for stored in found}.values())
            result.receipts = list(map(describe.receipt_summary, receipts))
            result.review_count = sum(len(contents.record.reviews) for contents, _ in gathered)
            result.readable = readable_in(receipts, with_logs=with_logs)
            last = gathered[-1][0]
            if pull_request and last.record.tree == own.tree:
                result.gate = _gate_on_record(workspace, commit, last, result, argv)
            if result.check:
                result.check = anonymize(result.check, [stored.receipt for stored in receipts])
            if not dry_run:
                for contents, _ in gathered:
                    result.ref, is_new = _push(remote, contents, signer, BRANCHES if as_branches else OWN_REFS)
                    result.is_new |= is_new
        if cutoff:
            result.pruned = _prune(remote, cutoff, dry_run=dry_run)
    return result


def _standing_check(workspace: Workspace, commit: str) -> CheckResult | None:
    trunk = trunk_of(workspace, None)
    change = recall(workspace, commit, trunk.commit) if trunk else None
    return CheckResult(changes=[change], trunk=trunk.name) if trunk and change else None


def _to_publish(workspace: Workspace, own: Content, check: CheckResult | None) -> list[Content]:
    """Return the commit's content and then its checked merge with the trunk, or the one of them that was run."""
    merged = check.changes[0].merged if check else None
    if not merged or own.equals(merged + "^{tree}"):
        return [own]
    was_run = any(stored.witnessed and own.is_in(stored) for stored in own.receipts())
    assert workspace.repository
    merge = Content(workspace.repository, merged, workspace.store)
    return [own, merge] if was_run else [merge]


def publish_with_comment(
    workspace: Workspace,
    render_comment: Callable[[Publication, RecordSource], str],
    *,
    dry_run: bool = False,
    to: str = "origin",
    **options: Any,
) -> Publication:
    """Publish, then post the result on the commit's pull request. `options` are those of `publish`."""
    github = GitHub(workspace, to)
    result = publish(workspace, pull_request=True, dry_run=dry_run, to=to, **options)
    if not dry_run:
        result.comment_url = github.post(result, render_comment)
    return result


def _gate_on_record(
    workspace: Workspace, commit: str, contents: Contents, result: Publication, argv: Sequence[str]
) -> GateResult:
    store = PublishedStore()
    store.add(contents, "its publisher")
    if not argv and not workspace.inventory.commands:
        runs = {(tuple(receipt.run.argv), receipt.run.cwd) for receipt in result.receipts if receipt.run}
        if len(runs) > 1:
            raise UsageError("Several commands were run. Give the one for the pull request after `--`.")
        ((argv, cwd),) = runs
        workspace = replace(workspace, cwd=str(Path(workspace.root, cwd)))
    return gate(replace(workspace, store=store), commit, argv=argv, pull_request=True)


def _push(remote: GitRemote, contents: Contents, sign: Sign, prefix: str) -> tuple[str, bool]:
    """Sign and push a record. Return its ref, and whether that is new.

    The name comes from the record and the key, so no two publishers collide, and a repeat adds nothing.
    """
    files, record = contents.files(), contents.record
    require_readable_size(len(files), sum(map(len, files.values())))
    signature = sign(files[records.RECORD])
    identity = hashlib.sha256(files[records.RECORD] + signing.key_in(signature)).hexdigest()[:16]
    name = f"{prefix}{record.tree}/{record.newest_at.astimezone(UTC):%Y%m%d}-{identity}"
    commit = remote.commit(files | {records.SIGNATURE: signature}, record.newest_at)

    def is_there() -> bool:
        return any((ref.name, ref.commit) == (name, commit) for ref in remote.refs(record.tree))

    if is_there():
        return name, False
    try:
        remote.push([f"+{commit}:{name}"])
    except PushRefused as refusal:
        if is_there():  # the same publisher, at the same time
            return name, False
        way_out = "Pass --as-branches if it takes only branches, or" if prefix == OWN_REFS else "You can"
        raise FpError(f"{remote.name} refused {prefix}*: {refusal}. {way_out} name another remote with --to.") from None
    return name, True


def _prune(remote: GitRemote, cutoff: datetime, *, dry_run: bool) -> list[str]:
    """Delete old records, and return their refs. A content's go together, so no red one goes before a green one."""
    refs = remote.refs()
    recent = {ref.tree for ref in refs if ref.day >= f"{cutoff:%Y%m%d}"}
    old = [ref.name for ref in sorted(refs, key=lambda ref: (ref.day, ref.name)) if ref.tree not in recent]
    if dry_run:
        return old
    try:
        for start in range(0, len(old), 500):
            remote.push([f":{name}" for name in old[start : start + 500]])
    except PushRefused as refusal:
        raise FpError(f"{remote.name} refused to delete old records: {refusal}.") from None
    return old
