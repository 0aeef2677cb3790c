"""`fp gate`: is there a sound, green receipt for exactly this content and command?"""

import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from fp.checks.findings import Side, some
from fp.collector import kinds
from fp.errors import UsageError
from fp.inventory.model import LOCAL
from fp.workflows import commits
from fp.workflows.assess import Assessor, Options
from fp.workflows.conditions import Decision, Evidence
from fp.workflows.planning import Command, as_recorded, is_same_argv
from fp.workflows.workspace import Workspace


@dataclass(frozen=True)
class Gate:
    commit: str | None
    argv: list[str]
    decisions: list[Decision]
    here: Side | None = None  # this machine, if the gate got as far as looking at it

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
        return Gate(commit, shown, [_uncommitted(space, dirty)])
    if not argv:
        reason = "No command was given after `--`, and the inventory has no `command`"
        return Gate(commit, shown, [Decision(None, "command", reason, "fp gate -- ARGV")])
    folder = space.folder_for(given)
    evidence = Evidence(space, Assessor(space, options), tree, Command(tuple(argv), folder), trust=trust)
    decisions = []
    wanted: list[str | None] = list(dict.fromkeys(names))
    for name in wanted or [None]:
        decision = evidence.decide(name)
        if not decision.stored and (others := _other_commands(space, tree, argv)):
            decision = replace(decision, reason=f"{decision.reason}. Recorded for this content: {some(others, 3)}")
        if decision.failed and not decision.fix:
            where = f" --host {shlex.quote(name)}" if name and name != LOCAL else ""
            verb = f"replay {commit[:12]}" if revision or where or decision.failed == "clean" else "run"
            decision = replace(decision, fix=_in_folder(space, folder, f"fp {verb}{where} -- {shlex.join(shown)}"))
        decisions.append(decision)
    return Gate(commit, shown, decisions, evidence.seen_here)


def _uncommitted(space: Workspace, dirty: dict[str, str]) -> Decision:
    """A file that may hold secrets is dealt with first, so that the advice after that cannot commit it."""
    reason = f"The working tree has uncommitted changes: {some(dirty)}"
    secrets = [path for path, state in dirty.items() if state != "deleted" and kinds.is_secret(os.path.basename(path))]
    if untracked := [path for path in secrets if dirty[path] == "untracked"]:
        patterns = shlex.join("/" + path for path in untracked)
        fix = f"git reset -q -- {shlex.join(untracked)} && printf '\\n%s\\n' {patterns} >> .gitignore"
    elif secrets:
        fix = f"git stash push -- {shlex.join(secrets)}"
    else:
        return Decision(None, "committed", reason, "git add -A && git commit")
    reason += f". Keep {some(secrets)} out of the commit, as it may hold secrets"
    return Decision(None, "committed", reason, _in_folder(space, ".", fix))


def _in_folder(space: Workspace, folder: str, code: str) -> str:
    """Make shell code run in this folder of the checkout, wherever the user is."""
    path = os.path.relpath(os.path.join(space.root, folder), space.cwd)
    return code if path == "." else f"(cd {shlex.quote(path)} && {code})"


def _other_commands(space: Workspace, tree: str, argv: list[str]) -> list[str]:
    runs = (stored.receipt.run for stored in islice(space.store.search(f"_{tree[:8]}_r-", "Z_r"), 100))
    return list(dict.fromkeys(f"`{shlex.join(run.argv)}`" for run in runs if run and not is_same_argv(run, argv)))
