"""What an agent's turn did in one checkout, and whether that is vouched for."""

import json
import shlex
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct

from fp.documents.gate import GateDecision
from fp.remote.changes import uncommitted_changes
from fp.util.hashing import digest_of
from fp.util.text import abbreviate, printable
from fp.workflows.hooks.agents import UNVOUCHED
from fp.workflows.hooks.installed import own_program
from fp.workspace.model import Workspace


class Start(Struct):
    """How a checkout was before the edits that no stop has judged yet."""

    content: str | None  # None if the checkout was not seen then
    at: int  # in seconds
    heads: list[str] = []  # of all the clone's worktrees
    uncommitted: dict[str, str | None] = {}


class Objection(NamedTuple):
    """Why a turn should not end."""

    reason: str  # for the user, as whole sentences
    prompt: str | None  # for the agent, unless nothing that it could run would help


class AgentCheckout:
    def __init__(self, workspace: Workspace) -> None:
        repository = workspace.repository
        assert repository
        self._repository = repository
        self._head = repository.head()
        self._changes = uncommitted_changes(workspace)
        self._workspace = replace(workspace, known_changes=self._changes)
        self.content = digest_of(json.dumps([self._head.tree, sorted(self._changes.items())]).encode())

    def as_start(self, heads: Sequence[str]) -> Start:
        entries = {path: change.entry for path, change in self._changes.items()}
        return Start(self.content, int(time.time()), list(heads), entries)

    def _new_commits(self, start: Start) -> list[str]:
        """Return the commits that were made since the start, newest first. Those that were pulled are older."""
        if not self._head.commit:
            return []
        known = "".join(f"^{head}\n" for head in start.heads)
        options = ("--topo-order", "--ignore-missing", f"--max-age={start.at}", "--stdin")
        return self._repository.read("rev-list", *options, "HEAD", stdin=known.encode()).split()

    def was_edited(self, start: Start) -> bool:
        if start.content:
            return start.content != self.content
        return bool(self._changes or self._new_commits(start))

    def objection(self, start: Start, argv: Sequence[str]) -> Objection | None:
        """Ask the gate, and then ask for a review of any tests that were edited."""
        from fp.workflows.gate import gate  # slow to import

        result = gate(self._workspace, argv=argv, uncommitted=True)
        if decision := next((host for host in result.hosts if host.failed), None):
            prompt = None if decision.failed == "command" else self._asking_for_a_run(decision)
            return Objection(f"{UNVOUCHED} {decision.reason}.", prompt)
        return self._objection_to_edited_tests(start, argv)

    def _objection_to_edited_tests(self, start: Start, argv: Sequence[str]) -> Objection | None:
        from fp.workflows.hooks.edited_tests import EditedTests, unchanged_since  # slow to import

        commits = self._new_commits(start)
        base = self._repository.resolve(commits[-1] + "^") if commits else self._head.commit
        if not base or not (commits or self._changes):
            return None
        edited = EditedTests(self._workspace, base, argv, unchanged_since(self._workspace.root, start.uncommitted))
        if not edited.paths:
            return None
        what = f"Existing tests were edited or removed, in {abbreviate(edited.paths)}"
        if not (review := edited.review()):
            reason = f"{what}, and no review has looked at that."
            ending = "If the review finds a test weakened, restore the test, or tell the user why it had to change."
            return Objection(reason, self._prompt([reason], shlex.join(edited.command()), ending))
        if review.verdict not in ("proven", "held"):
            return Objection(f"{what}, and their review is {review.verdict}: {review.reason.rstrip('.')}.", None)
        allowed = [finding.subject for finding in review.findings if (finding.accepted or "").startswith("--allow")]
        return Objection(f"{what}, and their review used --allow for {abbreviate(allowed)}.", None) if allowed else None

    def _asking_for_a_run(self, decision: GateDecision) -> str:
        findings = [finding for finding in decision.findings if finding.severity in ("stop", "unknown")]
        reasons = [
            f"No passing test run vouches for the files as they are now. {decision.reason}.",
            *(f"{finding.summary}. {finding.advice}" for finding in findings[:3]),
        ]
        ending = "If the tests cannot be made to pass, say so: that is a fine way to end. Do not weaken a test instead."
        return self._prompt(reasons, decision.fix or "", ending)

    def _prompt(self, reasons: Sequence[str], command: str, ending: str) -> str:
        """Return a refusal, which becomes the agent's next prompt."""
        if command.startswith("fp ") and not shutil.which("fp"):
            command = shlex.quote(own_program()) + command.removeprefix("fp")
        asking = [f"After your last edit, run this in {self._workspace.cwd}:", f"  {command}", ending]
        return "\n".join(map(printable, [*(reason[:600] for reason in reasons), *asking]))
