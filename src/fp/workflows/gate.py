"""`fp gate`: is there a sound, green receipt for exactly this content and command?"""

import os
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from fp.checks import judge, locks
from fp.checks.findings import some
from fp.collector.kinds import dependency_kind
from fp.collector.repository import Repository
from fp.errors import UsageError
from fp.inventory.model import LOCAL
from fp.locks import reading
from fp.locks.model import LockError
from fp.receipts.model import Stored
from fp.receipts.objects import Objects
from fp.receipts.store import Store
from fp.workflows import commits
from fp.workflows.assess import Assessor, HostReport, Options, Report
from fp.workflows.replay import as_recorded, is_same_command
from fp.workflows.sweep import snapshot_all
from fp.workflows.workspace import Workspace

# In the order that they are checked.
CONDITIONS = {
    "committed": "The content is committed",
    "command": "There is a command to ask about",
    "receipt": "A receipt has this content and this command",
    "witnessed": "This controller saw it run",
    "clean": "Its tree was clean",
    "complete": "It is complete",
    "green": "It is green",
    "sound": "It has no stop or unknown finding",
    "newest": "No newer receipt is red",
}


@dataclass(frozen=True)
class Decision:
    host: str | None  # None when any host will do
    failed: str | None = None  # a key of CONDITIONS
    reason: str | None = None
    fix: str | None = None
    stored: Stored | None = None


@dataclass(frozen=True)
class Gate:
    commit: str | None
    argv: list[str]
    decisions: list[Decision]
    comparison: Report | None = None  # of each receipt with this machine, for a pull request
    lock_changes: dict[str, list[str]] = field(default_factory=dict)
    lock_base: str | None = None

    @property
    def passed(self) -> bool:
        return all(decision.failed is None for decision in self.decisions)


def gate(
    space: Workspace,
    revision: str | None,
    patterns: Sequence[str],
    given: Sequence[str],
    options: Options,
    *,
    trust: bool,
) -> Gate:
    names = space.names(patterns)
    argv = list(given or space.inventory.command)
    shown, repository = as_recorded(argv), space.repository
    with commits.git_errors():
        commit = repository.resolve(revision or "HEAD") if repository else None
        if revision and not commit:
            raise UsageError(f"`{revision}` is not a commit in this checkout. A command goes after `--`.")
        if not repository or not commit:
            return Gate(None, shown, [Decision(None, "committed", f"git has no commit in {space.root}", "git commit")])
        tree = repository.read("rev-parse", commit + "^{tree}").strip()
    if not revision and (dirty := commits.dirty_paths(space)[0]):
        reason = f"The working tree has uncommitted changes: {some(dirty)}"
        return Gate(commit, shown, [Decision(None, "committed", reason, "git add -A && git commit")])
    if not argv:
        reason = "No command was given after `--`, and the inventory has no `command`"
        return Gate(commit, shown, [Decision(None, "command", reason, "fp gate -- ARGV")])

    cwd = space.relative_cwd if given else os.path.relpath(space.workdir, space.root)
    same = [
        stored
        for stored in space.store.search(f"_{tree[:8]}_r-")
        if stored.receipt.content == tree and stored.receipt.run and is_same_command(stored.receipt.run, argv)
    ]
    judgement = _Judgement(space, Assessor(space, options), same, cwd, trust)
    decisions = []
    wanted: list[str | None] = list(dict.fromkeys(names))
    for name in wanted or [None]:
        where = f" --host {shlex.quote(name)}" if name and name != LOCAL else ""
        decision = judgement.decide(name)
        verb = f"replay {commit[:12]}" if revision or where or decision.failed == "clean" else "run"
        fix = f"fp {verb}{where} -- {shlex.join(shown)}"
        decisions.append(replace(decision, fix=decision.fix or fix) if decision.failed else decision)
    return Gate(commit, shown, decisions)


@dataclass(frozen=True)
class _Judgement:
    space: Workspace
    assessor: Assessor
    receipts: list[Stored]  # of this content and command, newest first
    cwd: str
    trust: bool

    def decide(self, host: str | None) -> Decision:
        best = Decision(host, "receipt", f"No receipt{f' of {host}' if host else ''} has this content and this command")
        order = [*CONDITIONS, None]
        for stored in (stored for stored in self.receipts if host in (None, stored.receipt.host)):
            failed, reason = self._objection(stored) or (None, None)
            if order.index(failed) > order.index(best.failed) or not best.stored:
                fix = "fp gate --trust-imported" if failed == "witnessed" else None
                best = Decision(host, failed, reason, fix, stored)
            if failed in (None, "newest"):
                break
        return best

    def _objection(self, stored: Stored) -> tuple[str, str] | None:
        receipt, run, title = stored.receipt, stored.receipt.run, f"{stored.id} of {stored.receipt.host}"
        assert run
        if run.cwd != self.cwd:
            return "receipt", f"{title} ran in the folder {run.cwd}, which makes it another command"
        if not stored.witnessed and not self.trust:
            return "witnessed", f"{title} was pulled or imported"
        if dirt := _dirt(stored):
            return "clean", f"{title} ran with {dirt}"
        if not receipt.complete:
            return "complete", f"{title} is partial: {receipt.error}"
        if not run.passed:
            return "green", f"{title} ended with {run.ending}"
        findings = self._report(stored).findings
        loud = ("stop", "unknown", "warn") if self.assessor.policy.strict else ("stop", "unknown")
        if faults := [finding for severity in loud for finding in judge.counted(findings, severity)]:
            return "sound", f"{title}: {faults[0].summary}"
        for newer in self.receipts[: self.receipts.index(stored)]:
            later = newer.receipt.run
            assert later
            is_red = not later.passed and (later.has_outcome or later.outcome == "timed_out")
            is_clean = newer.receipt.before.git and newer.receipt.before.git.is_clean
            if is_red and is_clean and later.cwd == run.cwd and (newer.witnessed or self.trust):
                return (
                    "newest",
                    f"{title} is green, but the newer {newer.id} of {newer.receipt.host} ended with {later.ending}",
                )
        return None

    def _report(self, stored: Stored) -> HostReport:
        replay = stored.receipt.replay
        entry = self.space.store.entry_of(replay.original) if replay and replay.original else None
        original = self.space.store.load(entry) if entry else None
        # A dirty original is of other content, and says nothing against this.
        base = self.assessor.side(original, "its original") if original and not _dirt(original) else None
        return self.assessor.of_run(self.assessor.side(stored), base)[-1]


def _dirt(stored: Stored) -> str | None:
    git, tree, replay = stored.receipt.before.git, stored.receipt.before.tree, stored.receipt.replay
    if git and not git.is_clean:
        return f"uncommitted changes: {some(git.dirty)}"
    if tree and tree.test_config:
        return f"test configuration that is not in the commit: {some(tree.test_config)}"
    return "changes sent by --with-changes" if replay and replay.with_changes else None


def for_pull_request(space: Workspace, result: Gate, options: Options) -> Gate:
    """Adds what a reviewer wants beside the decision: this machine's identity, and what the locks gained."""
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
    changes = {}
    for path in sorted(before.keys() | after.keys()):
        name = os.path.basename(path)
        if (
            before.get(path) != after.get(path)
            and dependency_kind(path) in ("lock", "manifest")
            and name not in reading.MANIFESTS
        ):
            try:
                old, new = (
                    locks.lock_entries(
                        reading.read_lock(name, repository.attempt("cat-file", "blob", side[path][1]).out)
                    )
                    if path in side
                    else {}
                    for side in (before, after)
                )
                changes[path] = locks.describe_moves(old, new) or ["no package moved"]
            except LockError:
                changes[path] = ["changed, and cannot be read"]
    return changes
