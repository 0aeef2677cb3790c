"""Puts fp's hooks into a coding agent's settings, takes them out, and tells whether they are still there."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from fp.documents.storage import HookResult
from fp.git.repository import Repository
from fp.util.errors import UsageError
from fp.util.text import decode
from fp.workflows.hooks.agents import AGENTS, UNVOUCHED, Agent
from fp.workflows.hooks.files import json_like, read_lossless, replace_text
from fp.workflows.hooks.installed import FOLDER_IN_SHELL, Hook, InstalledHook, InstalledHooks
from fp.workspace.discovery import clone_at

_OURS = re.compile(r"""(^|/)fp['")]* hook run (--begin )?\w+(?P<options>.*)""", re.DOTALL)
# An editor's PATH may be short, and a shared file must not have this machine's path.
_SHARED_PROGRAM = f'"$(command -v fp || echo "{FOLDER_IN_SHELL}/fp")"'


def checkout_of_settings(root: str, agent: Agent) -> str:
    """Return the checkout whose settings an agent reads when it works in `root`."""
    clone = clone_at(root) if agent.reads_main_checkout else None
    return clone.worktrees[0] if clone and os.path.lexists(clone.worktrees[0] + "/.git") else root


def install(installed: InstalledHooks, new: InstalledHook, root: str) -> HookResult:
    hook, agent = new.hook, AGENTS[new.hook.name]
    program = shlex.quote(new.program) if agent.is_personal else _SHARED_PROGRAM
    # Some agents take an exit status for a refusal, so a missing fp could hold them for ever.
    failed = _echo(agent.warn(f"The hook could not be run. {UNVOUCHED}"))
    if agent.is_flat:  # where a warning starts another turn
        failed = f"""{{ grep -Eq '"loop_count": *0' && {failed} || echo {{}}; }}"""
    commands = {
        agent.begin: f"{program} hook run --begin {hook.name}{hook.options()} || {_echo(agent.go_on())}",
        agent.stop: f"{program} hook run {hook.name}{hook.options()} || {failed}",
    }
    path = Path(new.checkout, agent.settings)
    is_changed = _rewrite(path, agent, [hook.project], commands)
    old = [each for each in installed.named(hook.name, new.checkout) if each.hook.project == hook.project]
    installed.replace(old, [new])
    notes = [*_keep_out_of_git(Repository(new.checkout, os.environ), agent), *agent.notes]
    if new.checkout != root:
        notes.append("The agent reads the main checkout's hooks in every worktree, so the hook is there.")
    if hook.project != ".":
        notes.append(f"The hook gates {hook.project}. Start the agent in {root}, where its settings are.")
    if reason := problem(new):
        notes.append(f"It is not in effect yet: {reason}")
    return HookResult(name=hook.name, path=str(path), installed=True, changed=is_changed, notes=notes)


def _echo(answer: dict[str, object]) -> str:
    return f"echo {shlex.quote(json.dumps(answer))}"


def remove(installed: InstalledHooks, name: str, checkout: str, projects: Collection[str]) -> HookResult:
    path = Path(checkout, AGENTS[name].settings)
    is_changed = _rewrite(path, AGENTS[name], projects, {})
    installed.replace([each for each in installed.named(name, checkout) if each.hook.project in projects], [])
    return HookResult(name=name, path=str(path), installed=False, changed=is_changed)


def projects_in(checkout: str, name: str) -> set[str]:
    """Return the projects that have a hook of fp's in a checkout's settings."""
    hooks = _settings_in(Path(checkout, AGENTS[name].settings)).get("hooks", {})
    return {project for entries in hooks.values() for project in map(_project_of, _commands(entries)) if project}


def has_hook(checkout: str, hook: Hook, *, event: str | None = None) -> bool:
    """Return whether a checkout's settings run exactly this hook at an event, by default the end of a turn."""
    agent = AGENTS[hook.name]
    entries = _settings_in(Path(checkout, agent.settings)).get("hooks", {}).get(event or agent.stop)
    found = (ours["options"] for ours in map(_OURS.search, _commands(entries)) if ours)
    return any(f"{options} ||".startswith(f"{hook.options()} ||") for options in found)


def problem(installation: InstalledHook) -> str | None:
    """Return why the agent would not run a hook, as a sentence that starts in lower case. None means that it would."""
    hook, checkout, agent = installation.hook, installation.checkout, AGENTS[installation.hook.name]
    path = Path(checkout, agent.settings)
    if not all(has_hook(checkout, hook, event=event) for event in (agent.begin, agent.stop)):
        return f"{path} no longer has it." if path.exists() else f"{path} is gone."
    if not shutil.which(installation.program) and (agent.is_personal or not shutil.which("fp")):
        return f"{installation.program} is gone."
    if hook.name == "claude":
        home = Path(os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude"))
        for file in (path, path.with_name("settings.json"), home / "settings.json"):  # the first to say decides
            if (is_disabled := _setting(file, "disableAllHooks")) is not None:
                return f"{file} sets `disableAllHooks`." if is_disabled else None
    if hook.name == "gemini" and _setting(path, "hooksConfig", "enabled") is False:
        return f"{path} sets `hooksConfig.enabled` to false."
    return None


def _setting(path: Path, *keys: str) -> object:
    try:
        value: object = _settings_in(path)
    except UsageError:
        return None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _rewrite(path: Path, agent: Agent, projects: Collection[str], commands: dict[str, str]) -> bool:
    """Replace these projects' hooks with a command for each event, and return whether the file changed."""
    before = _settings_in(path)
    old = before.get("hooks", {})
    if commands and all(command in _commands(old.get(event)) for event, command in commands.items()):
        return False
    events = {event: _without_ours(entries, projects) for event, entries in old.items()}
    events = {event: entries for event, entries in events.items() if entries or not old[event]}
    for event, command in commands.items():
        events[event] = [*events.get(event, []), agent.entry(command)]
    after = before | {"hooks": events}
    if agent.is_flat and commands:
        after = {"version": 1} | after
    if not events and before.get("hooks") != {}:
        del after["hooks"]
    if after != before:
        replace_text(path, "" if after.keys() <= {"version"} else json_like(read_lossless(path), after))
    return after != before


def _settings_in(path: Path) -> dict[str, Any]:
    try:
        text = decode(path.read_bytes()) if path.exists() else ""
    except ValueError as error:
        raise UsageError(f"{path} was left as it is: {error}.") from None
    try:
        settings = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError) as error:
        fix = "Take out any comment or trailing comma, which fp could not keep"
        raise UsageError(f"{path} is not plain JSON ({error}), so it was left as it is. {fix}.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict):
        raise UsageError(f"{path} is not a JSON object with an object under `hooks`, so it was left as it is.")
    events = {event for agent in AGENTS.values() for event in (agent.begin, agent.stop)}
    if wrong := [event for event, entries in hooks.items() if event in events and not isinstance(entries, list)]:
        raise UsageError(f"`hooks.{wrong[0]}` in {path} is not a list, so the file was left as it is.")
    return dict(settings)


def _commands(entries: object) -> Iterator[str]:
    if not isinstance(entries, list):
        return
    for entry in entries:
        if isinstance(entry, dict):
            yield from _commands(entry["hooks"]) if entry.get("hooks") else [str(entry.get("command"))]


def _project_of(command: str) -> str | None:
    """Return the project of one of fp's commands, or None if the command is not fp's."""
    if not (ours := _OURS.search(command)):
        return None
    named = re.match(r""" --project ((?:[^\s'"\\]|'[^']*'|"'")+)""", ours["options"])
    return shlex.split(named[1])[0] if named else "."


def _without_ours(entries: Any, projects: Collection[str]) -> Any:
    if not isinstance(entries, list):
        return entries
    kept = []
    for entry in entries:
        if isinstance(entry, dict) and entry.get("hooks"):
            if rest := _without_ours(entry["hooks"], projects):
                kept.append(entry | {"hooks": rest})
        elif not (isinstance(entry, dict) and _project_of(str(entry.get("command"))) in projects):
            kept.append(entry)
    return kept


def _keep_out_of_git(repository: Repository, agent: Agent) -> list[str]:
    """Have git ignore a personal settings file, so that the tree stays clean. For a shared one, return advice."""
    if repository.ignore_sources([agent.settings]):
        return []
    if not agent.is_personal:
        return [f"Commit {agent.settings}, or have git ignore it."]
    exclude = Path(repository.git_path("info/exclude"))
    replace_text(exclude, f"{read_lossless(exclude).rstrip()}\n/{agent.settings}\n".lstrip())
    return []
