"""What a reviewer wants beside a gate's decision, without the addresses and paths of its machines."""

import os
from collections.abc import Iterator

from fp.checks.model import Side, differing
from fp.documents.gate import PullRequest
from fp.documents.review import Review
from fp.ecosystems import lock_changes, lockfiles
from fp.ecosystems.locks import Lock, LockError
from fp.git.repository import Repository
from fp.judge import engine
from fp.judge.assessment import Assessment
from fp.judge.gate.history import unresolved_weakenings
from fp.judge.verdicts import Policy, verdict_of
from fp.project.file_kinds import dependency_kind
from fp.store.reviews import reviews_of
from fp.util.errors import HostError
from fp.workflows import describe
from fp.workflows.gate.conditions import Decision
from fp.workflows.gate.evidence import ThisMachine
from fp.workspace.command_line import CommandLine, as_recorded
from fp.workspace.commits import tree_of
from fp.workspace.model import Workspace
from fp.workspace.trunk import branch_point


def describe_pull_request(
    workspace: Workspace, commit: str | None, command: CommandLine, decisions: list[Decision], this_machine: ThisMachine
) -> PullRequest:
    """Gather what a pull request shows beside the gate's result: lock changes, compared machines and the review."""
    base = None
    changes = {}
    if workspace.repository and commit and (base := branch_point(workspace.repository, commit)):
        changes = _lock_changes(workspace.repository, base, commit)
    try:
        here = this_machine.side()
        compared = list(_comparison(workspace, decisions, here, is_here=here.receipt.commit == commit))
    except HostError:
        compared = []
    return PullRequest(
        lock_base=base,
        lock_changes=changes,
        comparison=[describe.host_report(assessment) for assessment in compared],
        machines=[_public(describe.machine(each.side.stored), each.side.receipt.host) for each in compared],
        review=_review(workspace, commit, command),
    )


def _comparison(workspace: Workspace, decisions: list[Decision], here: Side, *, is_here: bool) -> Iterator[Assessment]:
    """Yield this machine, and then each receipt with the differences that the gate did not count."""
    policy = Policy(workspace.inventory)
    yield Assessment(here, "match", [], is_baseline=True)
    for stored, decision in {d.stored.id: (d.stored, d) for d in decisions if d.stored}.values():
        side = Side(stored.receipt.host, stored, here.objects, place="in that run")
        counted = {(part.check, part.subject) for finding in decision.findings for part in finding.parts or [finding]}
        others = (f for f in engine.differences(side, here, policy) if (f.check, f.subject) not in counted)
        if not is_here:  # then the files differ as the commits do
            others = (f for f in others if f.check.area not in ("tree", "lock"))
        findings = engine.dedupe_and_sort(others, side, policy)
        yield Assessment(side, verdict_of(findings, policy), findings, here)


def _review(workspace: Workspace, commit: str | None, command: CommandLine) -> Review | None:
    """Return the review to show: one that found a test weakened, or else the newest of this command."""
    if not (workspace.repository and commit):
        return None
    found = list(reviews_of(workspace.store, tree_of(workspace.repository, commit)))
    weakened = (review for review, _ in unresolved_weakenings((stored.review, stored.witnessed) for stored in found))
    witnessed = (stored.review for stored in found if stored.witnessed)
    of_the_command = (each for each in witnessed if (each.argv, each.cwd) == (as_recorded(command.argv), command.cwd))
    return next(weakened, None) or next(of_the_command, None)


def _public(machine: dict[str, str], host: str) -> dict[str, str]:
    """Leave a machine's key and paths out of its description."""
    return {key: line for key, line in machine.items() if key not in ("host key", "workdir")} | {"host": host}


def _lock_changes(repository: Repository, base: str, commit: str) -> dict[str, list[str]]:
    before, after = repository.entries(base), repository.entries(commit)

    def parsed(files: dict[str, tuple[str, str]], path: str) -> Lock | None:
        if path not in files:
            return None
        return lockfiles.parse_lock(os.path.basename(path), repository.attempt("cat-file", "blob", files[path][1]).out)

    changes = {}
    for path in differing(before, after):
        if dependency_kind(path) not in ("lock", "manifest"):
            continue
        try:
            locks = [parsed(before, path), parsed(after, path)]
        except LockError:
            changes[path] = ["changed, and cannot be read"]
            continue
        if any(lock and lock.remedy for lock in locks):  # which a manifest such as package.json lacks
            old, new = (lock_changes.lock_entries(lock) if lock else {} for lock in locks)
            changes[path] = lock_changes.describe_moves(old, new) or ["no package moved"]
    return changes
