"""What a reviewer wants beside a gate's decision: this machine's identity, and what the locks gained."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from fp.checks import judge, lock_changes
from fp.checks.findings import Side, differing
from fp.collector.kinds import dependency_kind
from fp.collector.repository import Repository
from fp.errors import HostError
from fp.inventory.model import LOCAL
from fp.locks import reading
from fp.locks.model import LockError
from fp.workflows import commits
from fp.workflows.assess import HostReport
from fp.workflows.conditions import this_machine
from fp.workflows.gate import Gate
from fp.workflows.workspace import Workspace


@dataclass(frozen=True)
class PullRequest:
    comparison: tuple[HostReport, ...]  # this machine, then each receipt with what differs and does not count
    lock_base: str | None
    lock_changes: dict[str, list[str]]


def for_pull_request(space: Workspace, result: Gate) -> PullRequest:
    base_commit, changes = None, {}
    if space.repository and result.commit:
        with commits.git_errors():
            base_commit = _branch_point(space.repository, result.commit)
            changes = _lock_changes(space.repository, base_commit, result.commit) if base_commit else {}
    try:
        return PullRequest(tuple(_comparison(space, result)), base_commit, changes)
    except HostError:
        return PullRequest((), base_commit, changes)


def _comparison(space: Workspace, result: Gate) -> Iterator[HostReport]:
    here, policy = result.here or this_machine(space), judge.Policy(space.inventory)
    yield HostReport(LOCAL, here.name, "match", here.stored, is_baseline=True)
    for stored, decision in {d.stored.id: (d.stored, d) for d in result.decisions if d.stored}.values():
        side = Side(stored.receipt.host, stored, space.objects, place="in that run")
        counted = {(part.check, part.subject) for finding in decision.findings for part in finding.parts or [finding]}
        found = (f for f in judge.differences(side, here, policy) if (f.check, f.subject) not in counted)
        findings = judge.boiled_down(found, side, policy)
        yield HostReport(side.name, side.name, judge.verdict_of(findings, policy), stored, findings=tuple(findings))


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
