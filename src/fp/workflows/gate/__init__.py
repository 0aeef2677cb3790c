"""`fp gate`: is there a sound, green receipt for exactly this content and command?"""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace

from fp.documents.gate import GateDecision, GateResult
from fp.inventory.model import LOCAL
from fp.remote.changes import departures
from fp.shared import file_kinds
from fp.shared.errors import UsageError
from fp.shared.words import abbreviate
from fp.workflows import describe
from fp.workflows.assessing import assessor_for
from fp.workflows.gate.conditions import Decision, Evidence, ThisMachine
from fp.workflows.gate.pull_request import for_pull_request
from fp.workspace.command_line import CommandLine, as_recorded
from fp.workspace.model import Workspace, as_argv


def gate(
    workspace: Workspace,
    revision: str | None = None,
    *,
    hosts: Sequence[str] = (),
    argv: Sequence[str] = (),
    strict: bool = False,
    trust_imported: bool = False,
    pull_request: bool = False,
) -> GateResult:
    """Ask whether a receipt vouches for a commit, by default the working tree. `pull_request` adds a comparison."""
    names: list[str | None] = list(dict.fromkeys(workspace.names(hosts)))
    command = CommandLine(tuple(as_argv(argv) or workspace.inventory.command), workspace.folder_for(argv))
    repository = workspace.repository
    commit = repository.resolve(revision or "HEAD") if repository else None
    if revision and not commit:
        raise UsageError(f"`{revision}` is not a commit in this checkout. A command goes after `--`.")

    this_machine = ThisMachine(workspace)
    if not repository or not commit:
        decisions = [Decision(None, "committed", f"git has no commit in {workspace.root}", "git commit")]
    elif not revision and (dirty := departures(workspace)):
        decisions = [_uncommitted(workspace, {path: departure.state for path, departure in dirty.items()})]
    elif not command.argv:
        reason = "No command was given after `--`, and the inventory has no `command`"
        decisions = [Decision(None, "command", reason, "fp gate -- ARGV")]
    else:
        tree = repository.read("rev-parse", commit + "^{tree}").strip()
        assessor = assessor_for(workspace, strict=strict)
        evidence = Evidence(workspace, assessor, this_machine, tree, command, trust=trust_imported)
        decisions = [_with_fix(workspace, evidence.decide(name), command, commit, revision) for name in names or [None]]

    return GateResult(
        verdict="fail" if any(decision.failed for decision in decisions) else "pass",
        commit=commit,
        argv=as_recorded(command.argv),
        hosts=[_described(decision) for decision in decisions],
        pull_request=for_pull_request(workspace, commit, command, decisions, this_machine) if pull_request else None,
    )


def _with_fix(
    workspace: Workspace, decision: Decision, command: CommandLine, commit: str, revision: str | None
) -> Decision:
    if not decision.failed or decision.fix:
        return decision
    options = ["--host", decision.host] if decision.host and decision.host != LOCAL else []
    run = decision.stored.receipt.run if decision.stored else None
    if decision.failed == "witnessed":
        words = ["gate", *filter(None, [revision]), *options, "--trust-imported"]
    elif revision or options or decision.failed == "clean":
        words = ["replay", commit[:12], *options]
    else:
        words = ["run"]
    if run and run.junit and decision.failed != "witnessed":
        words += ["--junit", run.junit]
    code = shlex.join(["fp", *words, "--", *as_recorded(command.argv)])
    return replace(decision, fix=_in_folder(workspace, command.cwd or ".", code))


def _described(decision: Decision) -> GateDecision:
    receipt = decision.stored.receipt if decision.stored else None
    return GateDecision(
        host=decision.host or (receipt.host if receipt else None),
        receipt=decision.stored.id if decision.stored else None,
        failed=decision.failed,
        reason=decision.reason,
        fix=decision.fix,
        findings=[describe.reported(finding) for finding in decision.findings],
        recorded_at=describe.iso_time(receipt.recorded_at) if receipt else None,
        run=describe.run_summary(receipt.run if receipt else None),
    )


def _uncommitted(workspace: Workspace, dirty: dict[str, str]) -> Decision:
    """A file that may hold secrets is dealt with first, so that the advice after that cannot commit it."""
    reason = f"The working tree has uncommitted changes: {abbreviate(dirty)}"
    secrets = [
        path for path, state in dirty.items() if state != "deleted" and file_kinds.is_secret(os.path.basename(path))
    ]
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
