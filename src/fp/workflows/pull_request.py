"""What a reviewer wants beside a gate's decision: this machine's identity, and what the locks gained."""

import os
import tempfile
from dataclasses import replace

from fp.checks import lock_changes
from fp.checks.findings import differing
from fp.collector.kinds import dependency_kind
from fp.collector.repository import Repository
from fp.locks import reading
from fp.locks.model import LockError
from fp.receipts.objects import Objects
from fp.receipts.store import Store
from fp.workflows import commits
from fp.workflows.assess import Assessor, Options, Report
from fp.workflows.gate import Gate
from fp.workflows.sweep import snapshot_all
from fp.workflows.workspace import Workspace


def for_pull_request(space: Workspace, result: Gate, options: Options) -> Gate:
    receipts = list({d.stored.id: d.stored for d in result.decisions if d.stored}.values())
    with tempfile.TemporaryDirectory() as folder:
        scratch = replace(space, store=Store.at(folder))
        here = snapshot_all(scratch, [space.local], None)[0].stored
        if here:
            assessor = Assessor(space, options, Objects(space.store.object, scratch.store.object))
            base = assessor.side(here, "this machine")
            first = assessor.baseline(base)
            reports = (assessor.against(assessor.side(stored), base, first) for stored in receipts)
            result = replace(result, comparison=Report("diff", (first, *reports)))
    if not space.repository or not result.commit:
        return result
    with commits.git_errors():
        base_commit = _branch_point(space.repository, result.commit)
        changes = _lock_changes(space.repository, base_commit, result.commit) if base_commit else {}
    return replace(result, lock_base=base_commit, lock_changes=changes)


def _branch_point(repository: Repository, commit: str) -> str | None:
    for trunk in ("origin/HEAD", "origin/main", "origin/master", "main", "master"):
        found = repository.attempt("merge-base", trunk, commit).out.decode().strip()
        if found and found != commit:
            return found
    return repository.resolve(commit + "^")


def _lock_changes(repository: Repository, base: str, commit: str) -> dict[str, list[str]]:
    before, after = repository.entries(base), repository.entries(commit)

    def entries(files: dict[str, tuple[str, str]], path: str) -> lock_changes.Entries:
        if path not in files:
            return {}
        text = repository.attempt("cat-file", "blob", files[path][1]).out
        return lock_changes.lock_entries(reading.read_lock(os.path.basename(path), text))

    changes = {}
    for path in differing(before, after):
        if dependency_kind(path) in ("lock", "manifest") and os.path.basename(path) not in reading.MANIFESTS:
            try:
                changes[path] = lock_changes.describe_moves(entries(before, path), entries(after, path)) or [
                    "no package moved"
                ]
            except LockError:
                changes[path] = ["changed, and cannot be read"]
    return changes
