"""The gate's conditions, applied to the receipts of one content and command."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from fp.checks import judge, tests, topics, unknowns, vouching
from fp.checks import run as run_checks
from fp.checks.findings import Finding, Side, some
from fp.errors import HostError, ReceiptError, StoreError
from fp.receipts import journal
from fp.receipts.entries import time_key
from fp.receipts.model import Receipt, Run, Stored
from fp.workflows.assess import Assessor
from fp.workflows.planning import Command, is_same_argv
from fp.workflows.visit import glimpse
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
    "sound": "Nothing is unknown, and nothing changed what ran",
    "newest": "No newer run is red, or may be",
}


@dataclass(frozen=True)
class Decision:
    host: str | None  # None when any host will do
    failed: str | None = None  # a key of CONDITIONS
    reason: str | None = None
    fix: str | None = None
    stored: Stored | None = None
    findings: tuple[Finding, ...] = ()  # those of the receipt that count, with warnings and notes


def this_machine(space: Workspace) -> Side:
    return Side("this machine", *glimpse(space, space.local))


class Evidence:
    def __init__(self, space: Workspace, assessor: Assessor, tree: str, command: Command, *, trust: bool) -> None:
        self._space, self._assessor, self._tree, self._command, self._trust = space, assessor, tree, command, trust
        self.seen_here: Side | None = None
        # Journals are read first, so that one which is being sealed is found in one place or the other.
        self._unsealed = journal.unsealed_runs(space.store)
        self._receipts = [  # newest first
            stored
            for stored in space.store.search(f"_{tree[:8]}_r-", "Z_r")
            if stored.receipt.content == tree and stored.receipt.run and is_same_argv(stored.receipt.run, command.argv)
        ]
        damaged = filter(None, map(space.store.entry_of, space.store.problems))
        self._damaged = [entry for entry in damaged if entry.kind != "snapshot" and entry.content_key == tree[:8]]
        self._findings: dict[str, list[Finding]] = {}

    def decide(self, host: str | None) -> Decision:
        """Decide on the receipt that gets furthest through CONDITIONS."""
        best = Decision(host, "receipt", f"No receipt{f' of {host}' if host else ''} has this content and this command")
        order = [*CONDITIONS, None]
        for stored in (stored for stored in self._receipts if host in (None, stored.receipt.host)):
            failed, reason = self._objection(stored) or (None, None)
            if order.index(failed) > order.index(best.failed) or not best.stored:
                best = Decision(host, failed, reason, self._special_fix(failed, stored), stored)
            if failed in (None, "newest"):
                break
        if best.stored and best.failed in (None, "green", "sound"):
            findings = self._findings.get(best.stored.id, ())
            return replace(best, findings=tuple(f for f in findings if f.is_shown and not f.accepted))
        return best

    def _special_fix(self, failed: str | None, green: Stored) -> str | None:
        """Return None if the fix is to run the command."""
        if failed == "newest" and (red := next(self._reds_elsewhere(green), None)):
            assert red.receipt.run
            return None if red.receipt.run.exited_zero else f"fp explain {green.id} {red.id}"
        return "fp gate --trust-imported" if failed == "witnessed" else None

    def _objection(self, stored: Stored) -> tuple[str, str] | None:
        receipt, run, title = stored.receipt, stored.receipt.run, f"{stored.id} of {stored.receipt.host}"
        assert run
        if run.cwd != self._command.cwd:
            return "receipt", f"{title} ran in the folder {run.cwd}, which makes it another command"
        if not stored.witnessed and not self._trust:
            return "witnessed", f"{title} was pulled, imported, or seen by another controller"
        if dirt := _dirt(receipt):
            return "clean", f"{title} ran with {dirt}"
        if not receipt.complete:
            return "complete", f"{title} is partial: {receipt.error}"
        if not run.exited_zero:
            return "green", f"{title} ended with {run.ending}"
        findings = self._findings[stored.id] = self._examine(stored, run)
        if self._is_red(stored, run):
            return "green", f"{title} {_failure(run)}"
        loud = ("stop", "unknown", "warn") if self._assessor.policy.strict else ("stop", "unknown")
        if faults := [finding for severity in loud for finding in judge.counted(findings, severity)]:
            return "sound", f"{title} does not count: {faults[0].summary}"
        return ("newest", f"{title} is green, but {doubt}") if (doubt := next(self._doubts(receipt), None)) else None

    def _is_red(self, stored: Stored, run: Run) -> bool:
        """The inventory can accept a failure behind exit 0, as for a command that retries."""
        if not (run.is_red and run.exited_zero):
            return run.is_red
        side = self._assessor.side(stored)
        found = judge.boiled_down(tests.alone(side), side, self._assessor.policy)
        return any(finding.check is tests.HIDDEN_FAILURE for finding in judge.counted(found, "stop"))

    def _is_comparable(self, receipt: Receipt) -> bool:
        git = receipt.before.git
        return bool(git and git.is_clean and git.tree == self._tree and self._command.was_run_in(receipt.run))

    def _counted(self) -> Iterator[tuple[Stored, Run]]:
        for stored in self._receipts:
            if stored.receipt.run and self._is_comparable(stored.receipt) and (stored.witnessed or self._trust):
                yield stored, stored.receipt.run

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
                yield f"{self._space.store.shelf.location}/journal/{name} cannot be read, and may be red"
            elif self._is_comparable(receipt) and receipt.recorded_at >= green.recorded_at:
                yield f"a newer run on {receipt.host} is still going or is not sealed, and may be red"

    def _reds_elsewhere(self, green: Stored) -> Iterator[Stored]:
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

    def _examine(self, stored: Stored, run: Run) -> list[Finding]:
        side, policy = self._assessor.side(stored), self._assessor.policy
        more = [*self._earlier_reds(stored), *self._tampering(replace(side, place="in that run"))]
        if run.tests and not run.count("passed"):
            more.append(vouching.NOTHING_PASSED("tests", "It has no test that passed"))
        try:
            original = self._original(stored)
        except (ReceiptError, StoreError) as error:
            original = None
            more.append(
                vouching.NO_ORIGINAL("original", f"It cannot be judged without its original. {error}".rstrip("."))
            )
        # A dirty original is of other content, and says nothing against this.
        base = self._assessor.side(original, "its original") if original and not _dirt(original.receipt) else None
        found = [*map(vouching.as_the_gate_sees, topics.found(side, base)), *more]
        if base:
            found += [f for f in run_checks.alone(base) if f.check is run_checks.INPUT_LOST]
            found += judge.inherited(base.name, judge.examine(base, None, policy), is_replay=True)
        return judge.boiled_down(found, side, policy)

    def _earlier_reds(self, green: Stored) -> Iterator[Finding]:
        for red in self._reds_elsewhere(green):
            if red.receipt.recorded_at < green.receipt.recorded_at:
                summary = f"It failed on {red.receipt.host}, in the {red.receipt.kind} {red.id}"
                yield vouching.EARLIER_RED(red.receipt.host, summary)
        for entry in self._damaged:
            if entry.time < time_key(green.receipt.recorded_at):
                yield vouching.EARLIER_RED(entry.id, f"The earlier {entry.id} cannot be read, and may be red")

    @functools.cached_property
    def _here(self) -> Side | HostError:
        try:
            self.seen_here = this_machine(self._space)
        except HostError as error:
            return error
        return self.seen_here

    def _tampering(self, side: Side) -> Iterator[Finding]:
        if isinstance(self._here, HostError):
            yield unknowns.BASELINE("local", f"It cannot be compared with this machine: {self._here}")
        else:
            yield from vouching.tampering(self._here, side)

    def _original(self, stored: Stored) -> Stored | None:
        """Follow a replay of a replay back to the first, so that repeating it does not wash a finding out."""
        original, store = stored, self._space.store
        while original.receipt.replay and (wanted := original.receipt.replay.original):
            if not (entry := store.entry_of(wanted)):
                raise ReceiptError(f"{wanted} is not in {store.shelf.location}.")
            original = store.load(entry)
        return None if original is stored else original


def _failure(run: Run) -> str:
    return "has a test that failed or was not run" if run.exited_zero else f"ended with {run.ending}"


def _dirt(receipt: Receipt) -> str | None:
    git, tree, replay = receipt.before.git, receipt.before.tree, receipt.replay
    if git and not git.is_clean:
        is_setups = replay and replay.setup and not replay.with_changes
        return ("unignored files that `setup` made: " if is_setups else "uncommitted changes: ") + some(git.dirty)
    if tree and tree.test_config:
        return f"test configuration that is not in the commit: {some(tree.test_config)}"
    return "changes sent by --with-changes" if replay and replay.with_changes else None
