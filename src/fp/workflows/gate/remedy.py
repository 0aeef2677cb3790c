"""What to type when the gate is closed."""

import os
import shlex
from dataclasses import dataclass, replace

from fp.checks.ignored import IGNORED
from fp.inventory.model import LOCAL
from fp.judge.gate import history
from fp.judge.gate.history import RED_REPLAY
from fp.judge.verdicts import counted
from fp.project import file_kinds
from fp.util.text import abbreviate
from fp.workflows.gate.conditions import Decision
from fp.workspace.command_line import CommandLine, as_recorded
from fp.workspace.model import Workspace


@dataclass(frozen=True)
class Remedy:
    """Writes the command that would make a receipt that counts."""

    workspace: Workspace
    command: CommandLine
    commit: str
    is_of_a_commit: bool
    has_changes: bool

    def with_fix(self, decision: Decision, remote: str | None) -> Decision:
        """Add the command to type to a failed decision that has none."""
        if not decision.failed or decision.fix:
            return decision
        receipt = decision.stored.receipt if decision.stored else None
        options = ["--host", decision.host] if decision.host and decision.host != LOCAL else []
        has_outer_config = receipt and receipt.before.tree and receipt.before.tree.test_config
        is_unclean = decision.failed == "clean" and (has_outer_config or not self.has_changes)
        stops = {finding.check for finding in counted(decision.findings, "stop")}
        needs_replay = decision.failed == "witnessed" or not stops.isdisjoint({IGNORED, RED_REPLAY})
        if not stops.isdisjoint(history.WEAKENING_CHECKS):
            words = ["review", self.commit[:12], *options] if self.is_of_a_commit else ["review", *options]
            if self.has_changes:
                words.append("--uncommitted")
        elif self.is_of_a_commit or options or is_unclean or needs_replay:
            words = ["replay", self.commit[:12], *options]
            if self.has_changes:
                words.append("--with-changes")
        else:
            words = ["run"]
        if receipt and receipt.run and receipt.run.junit and decision.failed != "witnessed":
            words += ["--junit", receipt.run.junit]
        if self.command.name:
            code = shlex.join(["fp", *words, "--command", self.command.name])
        else:
            code = shlex.join(["fp", *words, "--", *as_recorded(self.command.argv)])
        code += f" && fp publish {self.commit[:12]}" if remote else ""
        return replace(
            decision, fix=code if self.command.name else _in_folder(self.workspace, self.command.cwd or ".", code)
        )


def not_committed(workspace: Workspace, dirty: dict[str, str]) -> Decision:
    """Return the decision for a working tree with changes.

    A file that may hold secrets is dealt with first, so that the advice cannot commit it.
    """
    reason = f"The working tree has uncommitted changes: {abbreviate(dirty)}"
    secrets = [path for path, state in dirty.items() if state != "deleted" and file_kinds.is_secret_path(path)]
    if untracked := [path for path in secrets if dirty[path] == "untracked"]:
        patterns = shlex.join("/" + path for path in untracked)
        fix = f"git reset -q -- {shlex.join(untracked)} && printf '\\n%s\\n' {patterns} >> .gitignore"
    elif secrets:
        fix = f"git stash push -- {shlex.join(secrets)}"
    else:
        return Decision(None, "committed", reason, "git add -A && git commit")
    reason += f". Keep {abbreviate(secrets)} out of the commit, as it may hold secrets"
    return Decision(None, "committed", reason, _in_folder(workspace, ".", fix))


def _in_folder(workspace: Workspace, folder: str, code: str) -> str:
    """Make shell code run in this folder of the checkout, wherever the user is."""
    path = os.path.relpath(os.path.join(workspace.root, folder), workspace.cwd)
    return code if path == "." else f"(cd {shlex.quote(path)} && {code})"
