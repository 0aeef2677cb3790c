"""`fp gate`: is there a sound, green receipt for exactly this content and command?"""

import os
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from fp.checks import judge
from fp.checks.findings import Finding, some
from fp.checks.run import EARLIER_RED
from fp.checks.selection import narrowing
from fp.errors import UsageError
from fp.inventory.model import LOCAL
from fp.receipts.entries import time_key
from fp.receipts.model import Run, Stored
from fp.workflows import commits
from fp.workflows.assess import Assessor, HostReport, Options, Report
from fp.workflows.planning import as_recorded, is_same_argv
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
    findings: tuple[Finding, ...] = ()  # the receipt's that count, warnings too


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
        if stored.receipt.content == tree and stored.receipt.run and is_same_argv(stored.receipt.run, argv)
    ]
    judgement = _Judgement(space, Assessor(space, options), same, cwd, trust)
    decisions = []
    wanted: list[str | None] = list(dict.fromkeys(names))
    for name in wanted or [None]:
        where = f" --host {shlex.quote(name)}" if name and name != LOCAL else ""
        decision = judgement.decide(name)
        verb = f"replay {commit[:12]}" if revision or where or decision.failed == "clean" else "run"
        fix = f"fp {verb}{where} -- {shlex.join(shown)}"
        if not decision.stored and (others := _other_commands(space, tree, argv)):
            decision = replace(decision, reason=f"{decision.reason}. Recorded for this content: {some(others, 3)}")
        decisions.append(replace(decision, fix=decision.fix or fix) if decision.failed else decision)
    return Gate(commit, shown, decisions)


def _other_commands(space: Workspace, tree: str, argv: list[str]) -> list[str]:
    runs = (stored.receipt.run for stored in islice(space.store.search(f"_{tree[:8]}_r-"), 100))
    return list(dict.fromkeys(f"`{shlex.join(run.argv)}`" for run in runs if run and not is_same_argv(run, argv)))


@dataclass(frozen=True)
class _Judgement:
    space: Workspace
    assessor: Assessor
    receipts: list[Stored]  # of this content and command, newest first
    cwd: str
    trust: bool

    def decide(self, host: str | None) -> Decision:
        """The decision on the receipt that gets furthest through CONDITIONS."""
        best = Decision(host, "receipt", f"No receipt{f' of {host}' if host else ''} has this content and this command")
        order = [*CONDITIONS, None]
        for stored in (stored for stored in self.receipts if host in (None, stored.receipt.host)):
            failed, reason = self._objection(stored) or (None, None)
            if order.index(failed) > order.index(best.failed) or not best.stored:
                best = Decision(host, failed, reason, self._special_fix(failed, stored), stored)
            if failed in (None, "newest"):
                break
        if best.stored and best.failed in (None, "sound"):
            findings = self._findings(best.stored)
            return replace(best, findings=tuple(f for f in findings if f.severity != "info" and not f.accepted))
        return best

    def _special_fix(self, failed: str | None, green: Stored) -> str | None:
        """None if the fix is to run the command."""
        if failed == "newest" and (red := next(self._reds_elsewhere(green), None)):
            return f"fp explain {green.id} {red.id}"
        return "fp gate --trust-imported" if failed == "witnessed" else None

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
        findings = self._findings(stored)
        loud = ("stop", "unknown", "warn") if self.assessor.policy.strict else ("stop", "unknown")
        if faults := [finding for severity in loud for finding in judge.counted(findings, severity)]:
            return "sound", f"{title} has a {faults[0].severity} finding: {faults[0].summary}"
        if narrowed := narrowing(stored.receipt, os.environ):
            return "sound", f"{title} {narrowed}"
        return ("newest", f"{title} is green, but {red}") if (red := self._newer_red(stored)) else None

    def _newer_red(self, green: Stored) -> str | None:
        """A red run counts unless it had ended before the green one began."""
        began = green.receipt.recorded_at
        for other, run in self._counted():
            is_red = not run.passed and (run.has_outcome or run.outcome == "timed_out")
            if is_red and (began - other.receipt.recorded_at).total_seconds() <= (run.seconds or 0):
                return f"the newer {other.id} of {other.receipt.host} ended with {run.ending}"
        for damaged in map(self.space.store.entry_of, self.space.store.problems):
            if damaged and damaged.kind != "snapshot" and damaged.time >= time_key(began):
                return f"the newer {damaged.id} cannot be read, and may be red"
        return None

    def _counted(self) -> Iterator[tuple[Stored, Run]]:
        for stored in self.receipts:
            run, git = stored.receipt.run, stored.receipt.before.git
            if run and run.cwd == self.cwd and git and git.is_clean and (stored.witnessed or self.trust):
                yield stored, run

    def _reds_elsewhere(self, green: Stored) -> Iterator[Stored]:
        """On another host or in a fresh checkout, with no pass there since. Repeating `green` does not answer them."""
        answered = {(green.receipt.host, "run"), (green.receipt.host, green.receipt.kind)}
        for stored, run in self._counted():
            place = stored.receipt.host, stored.receipt.kind
            if run.has_outcome and not run.passed and place not in answered:
                yield stored
            if run.has_outcome:
                answered |= {place, (stored.receipt.host, "run")}

    def _findings(self, stored: Stored) -> list[Finding]:
        earlier = (red for red in self._reds_elsewhere(stored) if red.receipt.recorded_at < stored.receipt.recorded_at)
        reds = [
            EARLIER_RED(red.receipt.host, f"It failed on {red.receipt.host}, in the {red.receipt.kind} {red.id}")
            for red in earlier
        ]
        return [*self._report(stored).findings, *judge.accepting(reds, stored.receipt.host, self.assessor.policy)]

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
        is_setups = replay and replay.setup and not replay.with_changes
        return ("unignored files that `setup` made: " if is_setups else "uncommitted changes: ") + some(git.dirty)
    if tree and tree.test_config:
        return f"test configuration that is not in the commit: {some(tree.test_config)}"
    return "changes sent by --with-changes" if replay and replay.with_changes else None
