"""A command as a person gave it, and whether a receipt is of that command."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from fp.ecosystems.interface import ecosystems
from fp.receipts.model import Run
from fp.redaction import redact
from fp.redaction.known import distinctive, secret_values
from fp.store.controller import keyed_digest
from fp.util.errors import UsageError
from fp.workspace.arguments import as_argv
from fp.workspace.model import Workspace

_ANY_SECRET = r"(?![a-z]{1,10}$)[^\s;&|]{6,}"


@dataclass(frozen=True)
class CommandLine:
    argv: tuple[str, ...]
    cwd: str | None  # from the checkout's root; None for each host's workdir
    name: str | None = None  # "" for the inventory's `command`, and None for one that was typed or recorded
    paths: tuple[str, ...] = ()  # all that its result depends on, if the inventory says

    def was_run_in(self, run: Run | None) -> bool:
        return run is not None and self.cwd in (None, run.cwd) and is_same_argv(run, self.argv)

    def may_have_run_in(self, run: Run | None) -> bool:
        return run is not None and self.cwd in (None, run.cwd) and fits_argv(run, self.argv)

    def __str__(self) -> str:
        return shlex.join(as_recorded(self.argv)) + (f"  (in {self.cwd})" if self.cwd not in (None, ".") else "")


def commands_of(workspace: Workspace, argv: Sequence[str] = (), name: str | None = None) -> list[CommandLine]:
    """Return the command that was typed, or the inventory's of that name, or else all the inventory's."""
    known = workspace.inventory.commands
    if argv and name:
        raise UsageError("Give either --command NAME or a command after `--`.")
    if argv:
        return [CommandLine(tuple(as_argv(argv)), workspace.folder_for(argv))]
    if name and name not in known:
        choices = f"It has {', '.join(known)}" if any(known) else "It has no `commands`"
        raise UsageError(f"The inventory has no command called `{name}`. {choices}.")
    return [
        CommandLine(command.argv, command.folder or workspace.folder_for(()), each, command.paths)
        for each, command in known.items()
        if name in (None, each)
    ]


def command_of(workspace: Workspace, argv: Sequence[str] = (), name: str | None = None) -> CommandLine | None:
    """Return the one command to run, or None if none is known."""
    commands = commands_of(workspace, argv, name)
    if len(commands) > 1:
        names = ", ".join(workspace.inventory.commands)
        raise UsageError(f"The inventory has several commands. Name one with --command: {names}.")
    return commands[0] if commands else None


def require_commands(workspace: Workspace, argv: Sequence[str] = (), name: str | None = None) -> list[CommandLine]:
    if not (commands := commands_of(workspace, argv, name)):
        raise UsageError(f"No command was given. {how_to_give_a_command(workspace)}")
    return commands


def usual_command(workspace: Workspace) -> str | None:
    """Return the command that projects with this one's files usually test with."""
    marks = (mark for ecosystem in ecosystems() for mark in ecosystem.usual_commands.items())
    return next((command for name, command in marks if os.path.exists(f"{workspace.workdir}/{name}")), None)


def how_to_give_a_command(workspace: Workspace) -> str:
    file = workspace.inventory.path.name if workspace.inventory.path else "inventory.yaml"
    if not (usual := usual_command(workspace)):
        return f"Give it after `--`, or save it as `command` in {file}."
    return f"This project's is probably `{usual}`. Give it after `--`, or save the line `command: {usual}` in {file}."


def as_recorded(argv: Sequence[str]) -> list[str]:
    """Return the command with its secrets masked, as a receipt has it."""
    return redact.scrub_argv(argv, distinctive(secret_values(dict(os.environ))))


def is_same_argv(run: Run, argv: Sequence[str]) -> bool:
    """Return whether the run had exactly these words. Masked ones can be compared only on its own controller."""
    return run.argv == list(argv) or bool(run.argv_digest and run.argv_digest == keyed_digest(argv))


def fits_argv(run: Run, argv: Sequence[str]) -> bool:
    """Return whether the two are the same, if each mask is taken for whatever secret is given now."""
    if run.argv == list(argv):
        return True
    if not run.argv_masked or len(run.argv) != len(argv):
        return False
    return all(
        recorded == masked or re.fullmatch(_ANY_SECRET.join(map(re.escape, recorded.split(redact.MASK))), word)
        for recorded, masked, word in zip(run.argv, as_recorded(argv), argv, strict=True)
    )
