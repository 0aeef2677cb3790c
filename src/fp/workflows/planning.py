"""Works out what `fp replay REF` means: which commit, which command, and which original."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from fp.collector import redact
from fp.collector.portable import portable
from fp.errors import UsageError
from fp.inventory.model import Host
from fp.receipts.model import Run, Stored
from fp.workflows import commits
from fp.workflows.commits import Changes, Commit
from fp.workflows.references import Meaning, find, meaning_of
from fp.workflows.workspace import Workspace


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    cwd: str | None  # from the checkout's root; None for each host's workdir

    def was_run_in(self, run: Run | None) -> bool:
        return run is not None and self.cwd in (None, run.cwd) and is_same_argv(run, self.argv)

    def __str__(self) -> str:
        return shlex.join(as_recorded(self.argv)) + (f"  (in {self.cwd})" if self.cwd not in (None, ".") else "")


@dataclass(frozen=True)
class Plan:
    commit: Commit
    hosts: list[Host]
    command: Command
    original: Stored | None
    changes: Changes
    command_from: Stored | None  # the receipt that the command was taken from, if the user did not type it


def as_recorded(argv: Sequence[str]) -> list[str]:
    return redact.scrub_argv(argv, redact.distinctive(redact.secret_values(dict(os.environ))))


def is_same_argv(run: Run, argv: Sequence[str]) -> bool:
    """A mask in the receipt stands for whatever secret is given now, and never for more of a shell command."""
    if run.argv == list(argv) or not run.argv_masked or len(run.argv) != len(argv):
        return run.argv == list(argv)
    return all(
        recorded == masked or re.fullmatch(r"[^\s;&|]+".join(map(re.escape, recorded.split(redact.MASK))), word)
        for recorded, masked, word in zip(run.argv, as_recorded(argv), argv, strict=True)
    )


def commit_of(space: Workspace, stored: Stored, also: Sequence[Host] = ()) -> Commit:
    if not stored.receipt.commit:
        raise UsageError(f"{stored.id} does not name a commit, so there is nothing to check out.")
    name = stored.receipt.host
    its_host = space.hosts([name], need_workdir=False) if name in space.inventory.hosts else []
    return commits.find_commit(space, stored.receipt.commit, lambda: list(dict.fromkeys([*its_host, *also])))


def plan(space: Workspace, reference: str, hosts: list[Host], given: Sequence[str], *, with_changes: bool) -> Plan:
    named = find(space, reference) if meaning_of(space, reference, (Meaning.ID,)) else None
    if named:
        commit = commit_of(space, named, hosts)
    else:
        commit = commits.find_commit(space, reference, lambda: _holders(space, reference, hosts))
    at_commit = [s for s in space.store.search(f"_{commit.id[:8]}_") if s.receipt.commit == commit.id]
    finished = [s for s in at_commit if s.receipt.run and s.receipt.run.has_outcome]
    finished.sort(key=lambda stored: not stored.witnessed)

    named_run = named.receipt.run if named else None
    if given:
        source, command = None, Command(tuple(given), named_run.cwd if named_run else space.folder_for(given))
    else:
        source = named if named_run else _only_command(finished, commit)
        command = _recorded_command(source) or _default_command(space, commit)

    changes = _changes(space, commit) if with_changes else Changes()
    if named and named_run and command.was_run_in(named_run):
        return Plan(commit, hosts, command, named if named_run.has_outcome else None, changes, source)
    candidates = [s for s in finished if s.receipt.complete and (not changes.modes or _has(space, s, changes))]
    original = next((s for s in candidates if s.receipt.kind == "run" and command.was_run_in(s.receipt.run)), None)
    return Plan(commit, hosts, command, original, changes, source)


def _holders(space: Workspace, revision: str, hosts: list[Host]) -> list[Host]:
    """The hosts to ask for a commit that is not here: those that had it in a receipt, then the targets."""
    receipts = space.store.search(f"_{revision[:8]}") if re.fullmatch(r"[0-9a-f]{4,}", revision) else ()
    names = {s.receipt.host for s in receipts if (s.receipt.commit or "").startswith(revision) and not s.receipt.replay}
    known = [
        host
        for name in sorted(names & space.inventory.hosts.keys())
        for host in space.hosts([name], need_workdir=False)
    ]
    return list(dict.fromkeys([*(host for host in hosts if host in known), *known, *hosts]))


def _only_command(finished: list[Stored], commit: Commit) -> Stored | None:
    commands: dict[Command, Stored] = {}
    for stored in [s for s in finished if s.receipt.kind == "run"] or finished:
        assert stored.receipt.run
        commands.setdefault(Command(tuple(stored.receipt.run.argv), stored.receipt.run.cwd), stored)
    if len(commands) > 1:
        lines = "".join(
            f"\n  {stored.id}  {str(command).replace(chr(10), ' ')}" for command, stored in list(commands.items())[:20]
        )
        fix = "Name a receipt, or give one after `--`"
        raise UsageError(f"Several commands are recorded for {commit.id[:7]}. {fix}:{lines}")
    return next(iter(commands.values()), None)


def _recorded_command(source: Stored | None) -> Command | None:
    if not source or not (run := source.receipt.run):
        return None
    if run.argv_masked:
        shown = shlex.join(run.argv)
        raise UsageError(f"The recorded command had a secret, which was masked: {shown}\nGive it in full after `--`.")
    if any("\0" in word for word in run.argv):
        raise UsageError("The recorded command has a NUL character in it, and cannot be run.")
    return Command(tuple(run.argv), run.cwd)


def _default_command(space: Workspace, commit: Commit) -> Command:
    if not space.inventory.command:
        fix = "Give one after `--`, or set `command` in the inventory"
        raise UsageError(f"No command is recorded for {commit.id[:7]}. {fix}.")
    return Command(space.inventory.command, None)


def _changes(space: Workspace, commit: Commit) -> Changes:
    repository = space.repository
    if not repository or repository.resolve("HEAD") != commit.id:
        raise UsageError(f"--with-changes sends this checkout's changes to HEAD, and {commit.id[:7]} is not its HEAD.")
    return commits.local_changes(space)


def _has(space: Workspace, stored: Stored, changes: Changes) -> bool:
    tree = stored.receipt.before.tree
    listing = space.objects.listing(tree.files) if tree else None
    return listing is not None and all(listing.get(portable(path)) == entry for path, entry in changes.expected.items())
