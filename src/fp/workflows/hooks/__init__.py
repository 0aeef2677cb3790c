"""`fp hook install` and `fp hook remove`, and whether what they installed is still in effect."""

import os
import shlex
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from fp.documents.storage import HookResult
from fp.git.repository import Repository
from fp.util.errors import FpError, StepError, UsageError, reason_for
from fp.util.files import is_within
from fp.workflows.hooks import agent_settings, instructions
from fp.workflows.hooks.agents import AGENTS
from fp.workflows.hooks.git_hook import GitHook
from fp.workflows.hooks.installed import Hook, InstalledHook, InstalledHooks, own_program
from fp.workspace.arguments import as_argv
from fp.workspace.command_line import as_recorded
from fp.workspace.discovery import find_inventory
from fp.workspace.model import Workspace

NAMES = ("git", *AGENTS, "agents-md")


def install_hook(workspace: Workspace, name: str, *, argv: Sequence[str] = ()) -> HookResult:
    """Have git or a coding agent ask the gate. `argv` defaults to the inventory's `command`, as it is at the time.

    The hook is for the folder in which the command runs. Each folder of a checkout can have its own.
    """
    repository = _require_hook_and_git(workspace, name)
    given = as_argv(argv)
    if not given and not workspace.inventory.commands:
        raise UsageError(f"Give the tests' command, as in `fp hook install {name} -- pytest -q`, or set `command`.")
    if as_recorded(given) != given:
        raise UsageError("That command has a secret, which would be written to a file. Pass it in a variable.")
    installed = InstalledHooks(repository)
    new = _installation(workspace, name, given)
    if name == "git":
        return GitHook(repository).install(installed, new)
    if name in AGENTS:
        return agent_settings.install(installed, new, workspace.root)
    command = shlex.join(["fp", "run", *(["--", *given] if given else [])])
    if new.hook.project != ".":
        command = f"cd {shlex.quote(new.hook.project)} && {command}"
    result = instructions.set_instructions(workspace, command)
    installed.replace(installed.named(name, new.checkout), [new])
    return result


def _installation(workspace: Workspace, name: str, argv: Sequence[str]) -> InstalledHook:
    project = workspace.folder_for(argv)
    folder = Path(workspace.root, project)
    inner = outer = None
    if (path := workspace.inventory.path) and find_inventory(folder) != path:
        if is_within(os.path.realpath(path), workspace.root):
            inner = os.path.relpath(os.path.realpath(path), folder)
        else:
            outer = str(path)
    return InstalledHook(Hook(name, project, inner, tuple(argv)), _checkout(workspace, name), own_program(), outer)


def _checkout(workspace: Workspace, name: str) -> str:
    if name in AGENTS:
        return agent_settings.checkout_of_settings(workspace.root, AGENTS[name])
    return "" if name == "git" else workspace.root


def remove_hook(workspace: Workspace, name: str) -> HookResult:
    """Take fp's part out of that program's settings, and leave the rest.

    That is the hooks of the projects in or below the current folder, or else of the nearest above it.
    """
    repository = _require_hook_and_git(workspace, name)
    installed, checkout = InstalledHooks(repository), _checkout(workspace, name)
    known = installed.named(name, checkout)
    if name == "agents-md":
        installed.replace(known, [])
        return instructions.set_instructions(workspace, None)
    projects = {each.hook.project for each in known}
    if name == "git":
        chosen = _projects_here(workspace, projects)
        return GitHook(repository).remove(installed, [each for each in known if each.hook.project in chosen])
    chosen = _projects_here(workspace, projects | agent_settings.projects_in(checkout, name))
    return agent_settings.remove(installed, name, checkout, chosen)


def _projects_here(workspace: Workspace, projects: Collection[str]) -> list[str]:
    here = Path(workspace.relative_cwd)
    below = [project for project in projects if Path(project).is_relative_to(here)]
    above = [project for project in projects if here.is_relative_to(project)]
    return below or sorted(above, key=lambda project: len(Path(project).parts))[-1:]


def problems_with_installed_hooks(workspace: Workspace) -> list[str]:
    """Return a few sentences on each hook that fp installed for this checkout, and that is no longer in effect."""
    if not (repository := workspace.repository):
        return []
    try:
        installations = InstalledHooks(repository).all
    except StepError:
        return []  # git cannot read the checkout, which any command that needs it says
    except FpError as error:
        return [str(error)]
    problems = []
    for each in installations:
        if each.checkout != _checkout(workspace, each.hook.name):
            continue
        try:
            reason = _problem(repository, each)
        except (FpError, OSError) as error:
            cause = str(error) if isinstance(error, FpError) else reason_for(error)
            problems.append(f"fp cannot tell whether its {each.hook.name} hook is in effect: {cause.rstrip('.')}.")
            continue
        if reason:
            problems.append(f"fp's {each.hook.name} hook is no longer in effect: {reason} {each.hook.reinstalling()}")
    return problems


def _problem(repository: Repository, installation: InstalledHook) -> str | None:
    if installation.hook.name in AGENTS:
        return agent_settings.problem(installation)
    if installation.hook.name == "agents-md":
        return None if instructions.has_instructions(installation.checkout) else "AGENTS.md lacks fp's lines."
    if not shutil.which(installation.program):
        return f"{installation.program} is gone, so every push is stopped."
    return GitHook(repository).problem()


def _require_hook_and_git(workspace: Workspace, name: str) -> Repository:
    if name not in NAMES:
        raise UsageError(f"fp cannot install a hook called `{name}`. It installs: {', '.join(NAMES)}.")
    if not (repository := workspace.repository):
        raise UsageError(f"{workspace.root} is not a git checkout, and the gate needs one.")
    return repository
