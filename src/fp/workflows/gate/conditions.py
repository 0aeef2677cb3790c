"""The gate's conditions, applied to the receipts of one content and command."""

import functools
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import get_args

from fp.checks import git as git_checks
from fp.checks import run as run_checks
from fp.checks import tests, unknowns
from fp.checks.model import Finding, Side
from fp.documents.gate import Condition
from fp.inventory.model import LOCAL
from fp.judge import engine, topics, vouching
from fp.judge.assessment import Assessor
from fp.judge.verdicts import counted, inherited
from fp.receipts.model import Receipt, Run, StoredReceipt
from fp.remote.recording import glimpse
from fp.shared.errors import HostError, ReceiptError, StoreError
from fp.shared.words import abbreviate
from fp.store import journal
from fp.store.filter import RUNS, ReceiptFilter
from fp.store.index import time_key
from fp.store.signed import PublishedStore, SignedArchive
from fp.workspace.command_line import CommandLine, is_same_argv
from fp.workspace.content import Content
from fp.workspace.model import Workspace


@dataclass(frozen=True)
class Decision:
    host: str | None  # None when any host will do
    failed: Condition | None = None
    reason: str | None = None
    fix: str | None = None
    stored: StoredReceipt | None = None
    findings: tuple[Finding, ...] = ()  # those of the receipt that count, with warnings and notes


@dataclass
class ThisMachine:
    """It is looked at once, and only if a receipt gets far enough to be compared with it."""

    workspace: Workspace

    @functools.cached_property
    def side(self) -> Side:
        return Side("this machine", *glimpse(self.workspace, self.workspace.local))

    @property
    def receipts(self) -> list[Receipt]:
        """Its snapshot, if that could be taken."""
        return [self.side.receipt] if "side" in vars(self) else []


class Evidence:
    def __init__(
        self,
        workspace: Workspace,
        assessor: Assessor,
        this_machine: ThisMachine,
        content: Content,
        command: CommandLine,
        *,
        trust: bool,
    ) -> None:
        self._store = store = workspace.store
        self._assessor = assessor
        self._this_machine = this_machine
        self._content = content
        self._command = command
        self._trust = trust
        self._is_signed = isinstance(store, PublishedStore | SignedArchive)
        # Journals are read first, so that one which is being sealed is found in one place or the other.
        self._unsealed = journal.unsealed_runs(store)
        wanted = ReceiptFilter(tree=content.tree, kinds=RUNS)
        self._runs = [(stored, stored.receipt.run) for stored in content.receipts() if stored.receipt.run]
        self._receipts = [stored for stored, run in self._runs if is_same_argv(run, command.argv)]  # newest first
        self._damaged = (
            [entry for entry in store.entries(wanted) if entry.id in store.problems] if store.problems else []
        )
        self._findings: dict[str, list[Finding]] = {}

    def decide(self, host: str | None) -> Decision:
        """Decide on the receipt that gets furthest through the conditions."""
        best = Decision(host, "receipt", f"No receipt{f' of {host}' if host else ''} has this content and this command")
        order = [*get_args(Condition), None]
        for stored in (stored for stored in self._receipts if host in (None, stored.receipt.host)):
            failed, reason = self._objection(stored) or (None, None)
            if order.index(failed) > order.index(best.failed) or not best.stored:
                best = Decision(host, failed, reason, self._special_fix(failed, stored), stored)
            if failed in (None, "newest"):
                break
        if not best.stored:
            others = (run.argv for _, run in self._runs if not is_same_argv(run, self._command.argv))
            near_misses = abbreviate(dict.fromkeys(f"`{shlex.join(argv)}`" for argv in others), 3)
            return (
                replace(best, reason=f"{best.reason}. Recorded for this content: {near_misses}")
                if near_misses
                else best
            )
        if best.failed in (None, "green", "sound"):
            findings = self._findings.get(best.stored.id, ())
            return replace(best, findings=tuple(f for f in findings if f.is_shown and not f.accepted))
        return best

    def _special_fix(self, failed: str | None, green: StoredReceipt) -> str | None:
        """Return None if the fix is to run the command, or to ask again."""
        if failed == "newest" and (red := next(self._reds_elsewhere(green), None)):
            assert red.receipt.run
            return None if red.receipt.run.exited_zero else f"fp explain {green.id} {red.id}"
        return None

    def _objection(self, stored: StoredReceipt) -> tuple[Condition, str] | None:
        receipt = stored.receipt
        run = stored.receipt.run
        title = f"{stored.id} of {stored.receipt.host}"
        assert run
        if run.cwd != self._command.cwd:
            return "receipt", f"{title} ran in the folder {run.cwd}, which makes it another command"
        if not stored.witnessed and not self._trust:
            how = "pulled, imported, or seen by another controller"
            return "witnessed", f"{title} was {'not witnessed by an allowed signer' if self._is_signed else how}"
        if dirt := self._dirt(stored):
            return "clean", f"{title} ran with {dirt}"
        if not receipt.complete:
            return "complete", f"{title} is partial: {receipt.error}"
        if not run.exited_zero:
            return "green", f"{title} ended with {run.ending}"
        findings = self._findings[stored.id] = self._examine(stored, run)
        if self._is_red(stored, run):
            return "green", f"{title} {_failure(run)}"
        loud = ("stop", "unknown", "warn") if self._assessor.policy.strict else ("stop", "unknown")
        if faults := [finding for severity in loud for finding in counted(findings, severity)]:
            return "sound", f"{title} does not count: {faults[0].summary}"
        return ("newest", f"{title} is green, but {doubt}") if (doubt := next(self._doubts(receipt), None)) else None

    def _is_red(self, stored: StoredReceipt, run: Run) -> bool:
        """The inventory can accept a failure behind exit 0, as for a command that retries."""
        if not (run.is_red and run.exited_zero):
            return run.is_red
        side = self._assessor.side(stored)
        found = engine.boiled_down(tests.alone(side), side, self._assessor.policy)
        return any(finding.check is tests.HIDDEN_FAILURE for finding in counted(found, "stop"))

    def _dirt(self, stored: StoredReceipt) -> str | None:
        git, tree, replay = stored.receipt.before.git, stored.receipt.before.tree, stored.receipt.replay
        if not self._content.is_in(stored):
            if not git or git.is_clean:
                return "other bytes than these"
            is_setups = replay and replay.setup and not replay.with_changes
            what = "unignored files that `setup` made" if is_setups else "uncommitted changes"
            return f"{'other ' * self._content.has_changes}{what}: {abbreviate(git.dirty)}"
        if tree and tree.test_config:
            return f"test configuration that is not in the commit: {abbreviate(tree.test_config)}"
        return None

    def _is_comparable(self, receipt: Receipt) -> bool:
        return self._command.was_run_in(receipt.run) and self._content.was_run_in(receipt)

    def _counted(self) -> Iterator[tuple[StoredReceipt, Run]]:
        for stored in self._receipts:
            run = stored.receipt.run
            if run and self._command.was_run_in(run) and self._content.is_in(stored):
                yield from [(stored, run)] * (stored.witnessed or self._trust)

    def _doubts(self, green: Receipt) -> Iterator[str]:
        """Yield each run that is red or may be, unless it had ended before the green one began."""
        for stored, run in self._counted():
            if (green.recorded_at - stored.receipt.recorded_at).total_seconds() <= (run.seconds or 0):
                title = f"the newer {stored.id} of {stored.receipt.host}"
                if self._is_red(stored, run):
                    yield f"{title} {_failure(run)}"
                elif run.started_at and not stored.receipt.complete:
                    yield f"{title} was cut short, and may be red"
        for entry in self._damaged:
            if entry.time >= time_key(green.recorded_at):
                yield f"the newer {entry.id} cannot be read, and may be red"
        for name, receipt in self._unsealed.items():
            if not receipt:
                yield f"{self._store.backend.location}/journal/{name} cannot be read, and may be red"
            elif self._is_comparable(receipt) and not receipt.trial and receipt.recorded_at >= green.recorded_at:
                yield f"a newer run on {receipt.host} is still going or is not sealed, and may be red"

    def _reds_elsewhere(self, green: StoredReceipt) -> Iterator[StoredReceipt]:
        """Yield the red runs on another host or in a fresh checkout, where no run has passed since.

        Running the green one again says nothing of those places.
        """
        answered = {(green.receipt.host, "run"), (green.receipt.host, green.receipt.kind)}
        for stored, run in self._counted():
            place = stored.receipt.host, stored.receipt.kind
            if self._is_red(stored, run) and place not in answered:
                yield stored
            if run.is_red or run.is_green:
                answered |= {place, (stored.receipt.host, "run")}

    def _examine(self, stored: StoredReceipt, run: Run) -> list[Finding]:
        side = self._assessor.side(stored)
        policy = self._assessor.policy
        more = [*self._earlier_reds(stored), *self._tampering(replace(side, place="in that run"))]
        more += vouching.doubts(run)
        try:
            original = self._original(stored)
        except (ReceiptError, StoreError) as error:
            original = None
            more.append(
                vouching.NO_ORIGINAL("original", f"It cannot be judged without its original. {error}".rstrip("."))
            )
        # A dirty original is of other content, and says nothing against this.
        base = self._assessor.side(original, "its original") if original and not self._dirt(original) else None
        found = [*map(vouching.as_the_gate_sees, topics.found(side, base)), *more]
        found = [f for f in found if f.check is not git_checks.UNCOMMITTED]  # the content is settled by its bytes
        if base:
            found += [f for f in run_checks.alone(base) if f.check is run_checks.INPUT_LOST]
            found += inherited(base.name, engine.examine(base, None, policy), is_replay=True)
        return engine.boiled_down(found, side, policy)

    def _earlier_reds(self, green: StoredReceipt) -> Iterator[Finding]:
        for red in self._reds_elsewhere(green):
            if red.receipt.recorded_at < green.receipt.recorded_at:
                summary = f"It failed on {red.receipt.host}, in the {red.receipt.kind} {red.id}"
                yield vouching.EARLIER_RED(red.receipt.host, summary)
        for entry in self._damaged:
            if entry.time < time_key(green.receipt.recorded_at):
                yield vouching.EARLIER_RED(entry.id, f"The earlier {entry.id} cannot be read, and may be red")

    def _tampering(self, side: Side) -> Iterable[Finding]:
        try:
            return vouching.tampering(self._this_machine.side, side)
        except HostError as error:
            return [unknowns.BASELINE(LOCAL, f"It cannot be compared with this machine: {error}")]

    def _original(self, stored: StoredReceipt) -> StoredReceipt | None:
        """Follow a replay of a replay back to the first, so that repeating it does not wash a finding out."""
        original = stored
        store = self._store
        while original.receipt.replay and (wanted := original.receipt.replay.original):
            if not (entry := store.entry_of(wanted)):
                raise ReceiptError(f"{wanted} is not in {store.backend.location}.")
            original = store.load(entry)
        return None if original is stored else original


def _failure(run: Run) -> str:
    return "has a test that failed or was not run" if run.exited_zero else f"ended with {run.ending}"
