"""All that a store holds of one content, and what it says of each receipt."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

import msgspec

from fp.checks import application, ignored, replay, tests, unknowns
from fp.checks import git as git_checks
from fp.checks import run as run_checks
from fp.checks.model import Finding, Side
from fp.ecosystems.interface import ecosystems
from fp.inventory.model import LOCAL
from fp.judge import engine, topics
from fp.judge.assessment import Assessor
from fp.judge.gate import beyond_commit, history, results, tampering
from fp.judge.gate.beyond_commit import rebuilt_by
from fp.judge.gate.history import EARLIER_RED, History
from fp.judge.verdicts import counted
from fp.receipts.model import Receipt, StoredReceipt
from fp.remote.recording import snapshot_in_memory
from fp.store import journal
from fp.store.index import RUNS, ReceiptFilter, time_key
from fp.store.reviews import StoredReview, review_names, reviews_of
from fp.util.errors import HostError, ReceiptError, StoreError
from fp.util.text import abbreviate
from fp.workspace.command_line import CommandLine
from fp.workspace.content import RECENT, Content
from fp.workspace.model import Workspace


@dataclass
class ThisMachine:
    """This machine's snapshot. It is taken once, and only if a receipt gets far enough to be compared with it."""

    workspace: Workspace
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    _side: Side | None = None

    def side(self, meanwhile: Callable[[], object] = ecosystems) -> Side:
        """Return the snapshot. If it has yet to be taken, `meanwhile` is called while the collector works."""
        if not self._side:
            self._side = Side("this machine", *snapshot_in_memory(self.workspace, self.workspace.local, meanwhile))
        return self._side

    @property
    def receipts(self) -> list[Receipt]:
        """Its snapshot, if that could be taken."""
        return [self._side.receipt] if self._side else []


class Evidence:
    def __init__(
        self, this_machine: ThisMachine, assessor: Assessor, content: Content, command: CommandLine, *, trust: bool
    ) -> None:
        self.store = store = this_machine.workspace.store
        self.content = content
        self.command = command
        self._assessor = assessor
        self._this_machine = this_machine
        self._trust = trust
        # Journals are read first, so that one which is being sealed is found in one place or the other.
        self.unsealed = journal.unsealed_runs(store)
        self.runs = [(stored, stored.receipt.run) for stored in content.receipts() if stored.receipt.run]
        trees = content.committed_trees if store.problems else ()
        entries = (entry for tree in trees for entry in store.entries(ReceiptFilter(tree=tree, kinds=RUNS)))
        self.damaged = [entry for entry in entries if entry.id in store.problems]
        self._soundness: dict[str, bool] = {}
        self._hides_failure: dict[bytes, bool] = {}

    def is_trusted(self, stored: StoredReceipt) -> bool:
        return stored.witnessed or self._trust

    def counts(self, stored: StoredReceipt) -> bool:
        """Return whether a receipt is trusted, and of exactly this content."""
        return self.is_trusted(stored) and self.content.is_in(stored)

    def is_red(self, stored: StoredReceipt) -> bool:
        """Return whether a run failed.

        The inventory can accept a failure behind exit 0, as for a command that retries.
        """
        run = stored.receipt.run
        if self._lacked_secret_files(stored):
            return False
        if not (run and run.exited_zero) or (run.is_green and run.tests):
            return bool(run and run.is_red)
        # That depends only on these, which thousands of runs may share.
        locks = stored.receipt.before.locks or None
        key = msgspec.json.encode([stored.receipt.host, run.argv, run.cwd, run.log, run.tests or None, locks])
        if key not in self._hides_failure:
            side = self._assessor.side(stored)
            found = engine.dedupe_and_sort(tests.check_single(side), side, self._assessor.policy)
            self._hides_failure[key] = any(finding.check is tests.HIDDEN_FAILURE for finding in counted(found, "stop"))
        return self._hides_failure[key]

    def has_a_result(self, stored: StoredReceipt) -> bool:
        """Return whether a run came to an end that says something of this content, and not of a lack on its host."""
        run = stored.receipt.run
        has_ended = bool(run and (run.has_outcome or run.outcome == "timed_out"))
        return has_ended and self._is_conclusive(self._assessor.side(stored))

    def _lacked_secret_files(self, stored: StoredReceipt) -> bool:
        """Return whether a replay failed without a file of secrets that a green run of this content read."""
        if not stored.receipt.is_fresh_replay or not stored.receipt.run or stored.receipt.run.exited_zero:
            return False
        greens = (self._assessor.side(other) for other, run in self.runs if run.is_green and self.counts(other))
        return any(application.lacked_secret_files(green, self._assessor.side(stored)) for green in greens)

    def uncommitted_reason(self, stored: StoredReceipt) -> str | None:
        """Say how a run's files were not exactly this content, or return None if they were."""
        git, tree, replayed = stored.receipt.before.git, stored.receipt.before.tree, stored.receipt.replay
        if not self.content.is_in(stored):
            if not git or git.is_clean:
                return "other bytes than these"
            is_setups = replayed and replayed.setup and not replayed.with_changes
            what = "unignored files that `setup` made" if is_setups else "uncommitted changes"
            return f"{'other ' if self.content.has_changes else ''}{what}: {abbreviate(git.dirty)}"
        if tree and tree.test_config:
            return f"test configuration that is not in the commit: {abbreviate(tree.test_config)}"
        return None

    def red_elsewhere(self, green: StoredReceipt) -> StoredReceipt | None:
        """Return a red run on another host, or in a fresh checkout, where no run has passed since."""
        return next((red.stored for red in self._history.reds_elsewhere(self._assessor.side(green))), None)

    def examine(self, stored: StoredReceipt) -> list[Finding]:
        """Judge a green receipt: alone, against its original and this machine, and by the other evidence."""
        side = self._assessor.side(stored)
        single = functools.cache(lambda: self._single_findings(side))
        against_this_machine = self._against_this_machine(side, meanwhile=single)
        found = single()
        judged = {(finding.check, finding.subject) for finding in found if finding.severity == "stop"}
        found += [f for f in against_this_machine if (f.check, f.subject) not in judged]
        found += [*self._history.against(side), *self._possible_reds(stored), *self._against_the_original(side)]
        found += self._of_reviews()
        return engine.dedupe_and_sort(found, side, self._assessor.policy)

    def _of_reviews(self) -> list[Finding]:
        """Return what the reviews of this content hold against it."""
        trees = self.content.trees
        found = sorted((each for tree in trees for each in reviews_of(self.store, tree)), key=_time_of, reverse=True)
        stored = [(each.review, each.witnessed or self._trust) for each in found]
        damaged = (name for tree in trees for name in review_names(self.store, tree) if name in self.store.problems)
        return [
            *(finding for _, finding in history.unresolved_weakenings(stored)),
            *(history.UNREAD(name, f"The review {name} cannot be read, and may be `weakened`") for name in damaged),
        ]

    @functools.cached_property
    def _history(self) -> History:
        return History(
            [self._assessor.side(stored) for stored, _ in self.runs if self.counts(stored)],
            is_of_the_command=lambda side: self.command.may_have_run_in(side.receipt.run),
            is_red=lambda side: self.is_red(side.stored),
            is_sound=lambda side: self._is_sound(side.stored),
            is_conclusive=self._is_conclusive,
        )

    def _single_findings(self, side: Side) -> list[Finding]:
        """Judge a run by itself, against the commit and its lock."""
        assert side.receipt.run
        found = [
            *map(results.with_gate_severity, topics.run_checks(side, None)),
            *results.reasons_to_doubt(side.receipt.run),
        ]
        found += beyond_commit.differences_from_plain(replace(side, place="in that run"))
        found += beyond_commit.differences_from_a_clone(side, self.content)
        rebuilt = rebuilt_by(self._green_replays(), side)
        return [
            beyond_commit.stop_if_imported(finding, side, self.content)
            for finding in found
            if finding.check is not git_checks.UNCOMMITTED  # the content is settled by its bytes
            and not (finding.check in (ignored.IGNORED, ignored.STALE_BUILD) and finding.subject in rebuilt)
        ]

    def _green_replays(self) -> Iterator[Side]:
        """Yield the recent ones, of any content."""
        for stored in itertools.islice(self.store.search(ReceiptFilter(kinds=["replay"])), RECENT):
            receipt = stored.receipt
            if receipt.is_fresh_replay and receipt.run and receipt.run.is_green and self.is_trusted(stored):
                yield self._assessor.side(stored)

    def _is_sound(self, stored: StoredReceipt) -> bool:
        """Return whether a run is of exactly this content, and has no stop or unknown of its own."""
        if stored.id not in self._soundness:
            side = self._assessor.side(stored)
            found = engine.dedupe_and_sort(self._single_findings(side), side, self._assessor.policy)
            self._soundness[stored.id] = not (
                self.uncommitted_reason(stored) or counted(found, "stop") or counted(found, "unknown")
            )
        return self._soundness[stored.id]

    def _is_conclusive(self, side: Side) -> bool:
        """Return False for a replay whose result may come from another checkout's code, or from a lack on the host."""
        if not side.receipt.replay:
            return True
        try:
            original = self._original(side.stored)
        except (ReceiptError, StoreError):
            original = None
        found = topics.run_checks(side, self._assessor.side(original) if original else None)
        return not any(finding.check in (replay.OLD_CHECKOUT, replay.UNPREPARED) for finding in found)

    def _against_the_original(self, side: Side) -> list[Finding]:
        """Compare a replay with its original.

        A red original is no measure, and an unsound one shows only which tests should not be skipped.
        """
        try:
            original = self._original(side.stored)
        except (ReceiptError, StoreError) as error:
            return [results.NO_ORIGINAL("original", f"It cannot be judged without its original. {error}".rstrip("."))]
        if not original or self.is_red(original):
            return []
        base = self._assessor.side(original, "its original")
        found = list(map(results.with_gate_severity, topics.compare_sides(*topics.comparable(base, side))))
        if not self._is_sound(original):
            return [finding for finding in found if finding.check is tests.TEST and finding.observed == "skipped"]
        return found + [finding for finding in run_checks.check_single(base) if finding.check is run_checks.INPUT_LOST]

    def _against_this_machine(self, side: Side, meanwhile: Callable[[], object]) -> Iterable[Finding]:
        try:
            return tampering.findings(self._this_machine.side(meanwhile), replace(side, place="in that run"))
        except HostError as error:
            return [unknowns.BASELINE(LOCAL, f"It cannot be compared with this machine: {error}")]

    def _possible_reds(self, green: StoredReceipt) -> Iterator[Finding]:
        """Yield the runs that cannot close the gate, as they cannot be read or were not witnessed."""
        for entry in self.damaged:
            if entry.time < time_key(green.receipt.recorded_at):
                yield EARLIER_RED(entry.id, f"The earlier {entry.id} cannot be read, and may be red")
        for stored, run in self.runs:
            is_newer = stored.receipt.recorded_at > green.receipt.recorded_at
            if is_newer and not self.is_trusted(stored) and self.command.may_have_run_in(run):
                if self.is_red(stored) and self.content.is_in(stored):
                    host = stored.receipt.host
                    yield EARLIER_RED(host, f"It failed on {host}, in the newer {stored.id}, which was not witnessed")

    def _original(self, stored: StoredReceipt) -> StoredReceipt | None:
        """Return the first run that a replay goes back to, so that replaying a replay does not wash a finding out."""
        original = stored
        while original.receipt.replay and (wanted := original.receipt.replay.original):
            if not (entry := self.store.entry_of(wanted)):
                raise ReceiptError(f"{wanted} is not in {self.store.backend.location}.")
            original = self.store.load(entry)
        return None if original is stored else original


def _time_of(stored: StoredReview) -> str:
    return stored.review.reviewed_at
