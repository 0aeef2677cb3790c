"""Checks one merged change on one host. It runs only what the store lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from fp.documents.fleet import CheckedChange, CheckedCommand, CheckVerdict
from fp.documents.review import Review
from fp.inventory.model import Host
from fp.judge.verdicts import counted
from fp.protocol.requests import Command
from fp.receipts.model import StoredReceipt, iso_time
from fp.remote.commits import Commit
from fp.store.reviews import reviews_of
from fp.util.errors import HostError
from fp.util.text import abbreviate
from fp.workflows import describe
from fp.workflows.check import verdicts
from fp.workflows.gate import evidence_of
from fp.workflows.gate.conditions import Decider, Decision
from fp.workflows.gate.evidence import Evidence, ThisMachine
from fp.workflows.jobs import await_replays
from fp.workflows.replay import planning, record_plan
from fp.workflows.review import ReviewOptions, review_change
from fp.workflows.review.settings import rules_digest
from fp.workflows.throwaway import has_current_settings
from fp.workspace.command_line import CommandLine, as_recorded
from fp.workspace.content import Content
from fp.workspace.model import Workspace
from fp.workspace.trunk import Trunk

_OF_THE_HOST = ("packages", "lock", "python", "env")  # the areas of what `fp fix` or a person can mend there


@dataclass(frozen=True)
class Candidate:
    revision: str
    commit: Commit
    merged: Commit
    trunk: Trunk
    workspace: Workspace  # without what the change itself does to the inventory
    commands: Sequence[CommandLine]
    notes: Sequence[str] = ()  # for the end of its reason

    def with_verdict(
        self, verdict: CheckVerdict, reason: str, commands: Sequence[CheckedCommand] = ()
    ) -> CheckedChange:
        return CheckedChange(
            revision=self.revision,
            commit=self.commit.id,
            onto=self.trunk.commit,
            merged=self.merged.id,
            verdict=verdict,
            reason=reason,
            commands=list(commands),
        )


@dataclass(frozen=True)
class Checker:
    workspace: Workspace
    this_machine: ThisMachine
    candidate: Candidate
    host: Host
    options: ReviewOptions

    def check(self) -> CheckedChange:
        """Raise HostError if the host is lost."""
        await_replays(self.workspace, self.host, [self.candidate.merged.tree, self.candidate.commit.tree])
        return self._combined([self._check_command(command) for command in self.candidate.commands])

    def confirm(self, change: CheckedChange) -> CheckedChange:
        """Ask the gate once more, and run nothing. Another command may have added a red run since `check`."""
        pairs = zip(self.candidate.commands, change.commands, strict=True)
        merged = self.candidate.merged
        return self._combined(
            [self._judged(each, was.review, *self._ask_the_gate(merged, each)) for each, was in pairs]
        )

    def _combined(self, checked: list[CheckedCommand]) -> CheckedChange:
        verdict = verdicts.worst([command.verdict for command in checked])
        deciding = [command for command in checked if command.verdict == verdict]
        reasons = [f"{each.name}: {each.reason}" if len(checked) > 1 else each.reason for each in deciding]
        if verdict == "ready" and (unseen := verdicts.unseen_test_files(self.candidate.commands, checked)):
            verdict = "inconclusive"
            reasons = [f"it edits {abbreviate(unseen, 3)}, whose command gave no per-test results; see --junit"]
        candidate = self.candidate
        if candidate.merged.id == candidate.trunk.commit:
            reasons.insert(0, f"{candidate.trunk.name} has it already")
        return candidate.with_verdict(verdict, "; ".join(reasons), checked)

    def _check_command(self, command: CommandLine) -> CheckedCommand:
        review = self._review(command)
        checked = self._judged(command, review, *self._gate(self.candidate.merged, command))
        if review and checked.verdict == "blocked" and review.verdict == "failing":
            return structs.replace(checked, reason=self._with_cause(checked.reason, review, command))
        return checked

    def _judged(
        self, command: CommandLine, review: Review | None, evidence: Evidence, decision: Decision
    ) -> CheckedCommand:
        stored = decision.stored
        has_a_result = bool(stored and evidence.has_a_result(stored))
        verdict, reason = verdicts.verdict_of(review, decision, has_a_result=has_a_result, strict=self.options.strict)
        return CheckedCommand(
            name=command.name,
            argv=as_recorded(command.argv),
            verdict=verdict,
            reason=reason,
            receipt=stored.id if stored else None,
            host=stored.receipt.host if stored else None,
            run=describe.run_summary(stored.receipt.run if stored else None),
            findings=[describe.reported(finding) for finding in decision.findings],
            review=review,
        )

    def _with_cause(self, reason: str, review: Review, command: CommandLine) -> str:
        """Add to the names of red tests whether the trunk, the branch or only their merge is to blame."""
        failing, trunk = verdicts.failing_tests(review), self.candidate.trunk.name
        if failing and all(finding.baseline == "failed" for finding in failing):
            return f"{reason}, as on {trunk}"
        if failing and self.candidate.merged.tree != self.candidate.commit.tree:
            _, alone = self._gate(self.candidate.commit, command)
            if not alone.failed:
                return f"green alone, but {reason} when merged with {trunk}"
        return reason

    def _content(self, commit: str, command: CommandLine) -> Content:
        assert self.workspace.repository
        return Content(self.workspace.repository, commit, self.workspace.store, scope=command.paths)

    def _review(self, command: CommandLine) -> Review | None:
        """Return the review of the merge, or None if that leaves all the command's paths as the trunk has them."""
        merged, onto = self.candidate.merged, self.candidate.trunk.commit
        content = self._content(merged.id, command)
        if content.equals(onto + "^{tree}"):
            return None
        if not self.options.allow and (stored := self._stored_review(content, command)):
            return stored
        options = replace(self.options, allow=[*self.options.allow, *self._allowed_on_the_branch()])
        review = review_change(self.workspace, merged, onto, self.host, command, options)
        last = review.runs[-1].run if review.runs else None
        if review.verdict == "inconclusive" and (not last or last.outcome == "lost"):
            raise HostError(review.reason)
        return review

    def _stored_review(self, content: Content, command: CommandLine) -> Review | None:
        """Return a review of this very question that came to an end, unless the command has been run since."""
        question = (self.candidate.trunk.commit, as_recorded(command.argv), command.cwd)
        of_the_tree = (stored.review for stored in reviews_of(self.workspace.store, content.tree) if stored.witnessed)
        review = next((each for each in of_the_tree if (each.base, each.argv, each.cwd) == question), None)
        if not review or review.rules != rules_digest(self.workspace.inventory, self.options.junit):
            return None
        if review.verdict == "inconclusive" and not _is_green_without_tests(review):
            return None
        runs = [stored for stored in content.receipts() if command.may_have_run_in(stored.receipt.run)]
        if any(iso_time(stored.receipt.recorded_at) > review.reviewed_at for stored in runs):
            return None
        own = {run.receipt for run in review.runs}
        return review if all(self._has_current_settings(stored) for stored in runs if stored.id in own) else None

    def _has_current_settings(self, stored: StoredReceipt) -> bool:
        return has_current_settings(self.workspace, self.host, stored.receipt)

    def _allowed_on_the_branch(self) -> list[str]:
        """Name the tests that the newest review of the branch itself allowed."""
        reviews = reviews_of(self.workspace.store, self.candidate.commit.tree or "")
        newest = next((stored.review for stored in reviews if stored.witnessed), None)
        findings = newest.findings if newest else []
        return [finding.subject for finding in findings if (finding.accepted or "").startswith("--allow")]

    def _gate(self, commit: Commit, command: CommandLine) -> tuple[Evidence, Decision]:
        """Ask the gate. If it is closed and has no result of a fresh checkout to go by, replay and ask again."""
        evidence, decision = self._ask_the_gate(commit, command)
        if decision.failed and not self._settles(decision, evidence):
            plan = planning.plan(self.workspace, commit, [self.host], command)
            wanted = Command(command.argv, command.cwd, self.options.timeout, self.options.junit)
            (recording,) = record_plan(self.workspace, plan, wanted)
            if recording.error:
                raise HostError(recording.error)
            return self._ask_the_gate(commit, command)
        return evidence, decision

    def _settles(self, decision: Decision, evidence: Evidence) -> bool:
        """Return whether another replay would say no more than the run that the gate decided on."""
        stored = decision.stored
        if not (stored and stored.witnessed and stored.receipt.is_fresh_replay and self._has_current_settings(stored)):
            return False
        if stored.receipt.recorded_at >= self.this_machine.created_at:
            return True
        may_be_mended = any(finding.check.area in _OF_THE_HOST for finding in counted(decision.findings, "stop"))
        return evidence.has_a_result(stored) and not may_be_mended

    def _ask_the_gate(self, commit: Commit, command: CommandLine) -> tuple[Evidence, Decision]:
        strict = self.options.strict
        evidence = evidence_of(
            self.this_machine, self._content(commit.id, command), command, strict=strict, rules=self.workspace
        )
        return evidence, Decider(evidence, strict=strict).decide(None)


def _is_green_without_tests(review: Review) -> bool:
    """Return whether a review had nothing to look at, as with a linter."""
    run = review.runs[0].run if review.runs else None
    return bool(run and run.outcome == "exited" and not run.tests)


def with_note(change: CheckedChange, note: str) -> CheckedChange:
    return structs.replace(change, reason=f"{change.reason}; {note}")
