"""The gate's conditions, applied to the receipts of one content and command."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import get_args

from fp.checks.model import Finding
from fp.documents.gate import Condition
from fp.judge.verdicts import counted
from fp.receipts.model import Receipt, Run, StoredReceipt
from fp.store.index import time_key
from fp.store.signed import PublishedStore, SignedArchive
from fp.util.text import abbreviate
from fp.workflows.gate.evidence import Evidence
from fp.workspace.command_line import CommandLine, is_same_argv


@dataclass(frozen=True)
class Decision:
    host: str | None  # None when any host will do
    failed: Condition | None = None
    reason: str | None = None
    fix: str | None = None
    stored: StoredReceipt | None = None
    findings: tuple[Finding, ...] = ()  # those of the receipt that count, with warnings and notes
    command: CommandLine | None = None
    open_jobs: tuple[str, ...] = ()  # of this content and command


class Decider:
    def __init__(self, evidence: Evidence, *, strict: bool) -> None:
        self._evidence = evidence
        self._command = evidence.command
        self._closing = ("stop", "unknown", "warn") if strict else ("stop", "unknown")
        self._findings: dict[str, list[Finding]] = {}

    def decide(self, host: str | None) -> Decision:
        """Decide on the receipt that gets furthest through the conditions. An open job is the first thing to see to."""
        decision = self._furthest(host)
        jobs = [
            run.job
            for run in self._evidence.unsealed.values()
            if run and run.job and not run.trial and self._is_comparable(run)
        ]
        if not decision.failed or not jobs:
            return decision
        reason = decision.reason if decision.stored else f"The result of {abbreviate(jobs)} is not in yet"
        return replace(decision, reason=reason, fix=shlex.join(["fp", "wait", *jobs]), open_jobs=tuple(jobs))

    def _furthest(self, host: str | None) -> Decision:
        best = Decision(host, "receipt", f"No receipt{f' of {host}' if host else ''} has this content and this command")
        order = [*get_args(Condition), None]
        for stored, run in self._evidence.runs:
            if host not in (None, stored.receipt.host) or not is_same_argv(run, self._command.argv):
                continue
            failed, reason = self._failed_condition(stored, run) or (None, None)
            if (best.failed, failed) == ("sound", "newest"):
                break  # what is wrong with the newer green is the better answer
            if order.index(failed) > order.index(best.failed) or not best.stored:
                best = Decision(host, failed, reason, self._special_fix(failed, stored), stored)
            if failed in (None, "newest"):
                break
        if not best.stored:
            return replace(best, reason=f"{best.reason}{self._other_commands()}")
        if best.failed in (None, "green", "sound"):
            findings = self._findings.get(best.stored.id, ())
            return replace(best, findings=tuple(f for f in findings if f.is_shown and not f.accepted))
        return best

    def _other_commands(self) -> str:
        """Return a sentence that names the other commands recorded for this content, if there are any."""
        others = (run.argv for _, run in self._evidence.runs if not is_same_argv(run, self._command.argv))
        names = abbreviate(dict.fromkeys(f"`{shlex.join(argv)}`" for argv in others), 3)
        return names and f". Recorded for this content: {names}"

    def _special_fix(self, failed: str | None, green: StoredReceipt) -> str | None:
        """Return the command that finds out why another run is red, or None if running again is the fix."""
        if failed == "newest" and (red := self._evidence.red_elsewhere(green)):
            assert red.receipt.run
            return None if red.receipt.run.exited_zero else f"fp explain {green.id} {red.id}"
        return None

    def _failed_condition(self, stored: StoredReceipt, run: Run) -> tuple[Condition, str] | None:
        """Return the first condition that a receipt fails, with the reason, or None if it passes."""
        evidence, receipt = self._evidence, stored.receipt
        title = f"{stored.id} of {receipt.host}"
        if run.cwd != self._command.cwd:
            return "receipt", f"{title} ran in the folder {run.cwd}, which makes it another command"
        if not evidence.is_trusted(stored):
            is_signed = isinstance(evidence.store, PublishedStore | SignedArchive)
            how = "pulled, imported, or seen by another controller"
            return "witnessed", f"{title} was {'not witnessed by an allowed signer' if is_signed else how}"
        if changes := evidence.uncommitted_reason(stored):
            return "clean", f"{title} ran with {changes}"
        if not receipt.complete:
            return "complete", f"{title} is partial: {receipt.error}"
        if not run.exited_zero:
            return "green", f"{title} ended with {run.ending}"
        findings = self._findings[stored.id] = evidence.examine(stored)
        if evidence.is_red(stored):
            return "green", f"{title} {_failure(run)}"
        if faults := [finding for severity in self._closing for finding in counted(findings, severity)]:
            return "sound", f"{title} does not count: {faults[0].summary}"
        if doubt := next(self._newer_reds(receipt), None):
            return "newest", f"{title} is green, but {doubt}"
        return None

    def _newer_reds(self, green: Receipt) -> Iterator[str]:
        """Yield each run that is red or may be, unless it had ended before the green one began."""
        evidence = self._evidence
        for stored, run in evidence.runs:
            if (green.recorded_at - stored.receipt.recorded_at).total_seconds() > (run.seconds or 0):
                continue
            if self._command.may_have_run_in(run) and evidence.counts(stored):
                title = f"the newer {stored.id} of {stored.receipt.host}"
                if evidence.is_red(stored):
                    yield f"{title} {_failure(run)}"
                elif run.started_at and not stored.receipt.complete:
                    yield f"{title} was cut short, and may be red"
        for entry in evidence.damaged:
            if entry.time >= time_key(green.recorded_at):
                yield f"the newer {entry.id} cannot be read, and may be red"
        yield from self._unsealed_reds(green)

    def _unsealed_reds(self, green: Receipt) -> Iterator[str]:
        evidence = self._evidence
        for name, receipt in evidence.unsealed.items():
            if not receipt:
                yield f"{evidence.store.backend.location}/journal/{name} cannot be read, and may be red"
            elif not self._is_comparable(receipt) or receipt.trial:
                continue
            elif receipt.job:
                yield f"the job {receipt.job} on {receipt.host} has no result yet, and may be red"
            elif receipt.recorded_at >= green.recorded_at:
                yield f"a newer run on {receipt.host} is still going or is not sealed, and may be red"

    def _is_comparable(self, receipt: Receipt) -> bool:
        return self._command.may_have_run_in(receipt.run) and self._evidence.content.was_run_in(receipt)


def _failure(run: Run) -> str:
    return "has a test that failed or was not run" if run.exited_zero else f"ended with {run.ending}"
