"""A coding agent's stop hook. Edits stay unjudged until a stop has judged them, in every checkout of the session.

The hook refuses a few times at most, and never for a turn that changed nothing. When it gives way, it tells the user.
"""

import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from fp.git.repository import Repository, find_root, workdir_around
from fp.store.controller import state_folder
from fp.util.errors import FpError, StepError, UsageError, reason_for
from fp.util.hashing import digest_of
from fp.util.text import printable
from fp.workflows.hooks import agent_settings
from fp.workflows.hooks.agents import AGENTS, UNVOUCHED, Agent
from fp.workflows.hooks.files import read_lossless, replace_text
from fp.workflows.hooks.installed import Hook
from fp.workflows.hooks.turn import AgentCheckout, Objection, Start
from fp.workspace.model import Workspace

MOST_REFUSALS = 4
MOST_REPEATS = 2  # of one refusal, with nothing changed in between
_KEPT_SECONDS = 14 * 86400
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "CURSOR_PROJECT_DIR", "GEMINI_PROJECT_DIR")
_MAKES_A_RECEIPT = re.compile(r"(?<![\w.-])fp['\"]? (run|replay|review|check|wait)\b")


class _State(Struct):
    """What fp remembers of a session, outside the tree. The agents' own counts are reset by tool calls, or missing."""

    starts: dict[str, Start] = {}  # by a project's folder
    is_judged: bool = True  # false from a turn's start until a stop lets it end
    began_at: int | None = None
    worktrees: dict[str, str] = {}  # with their commits, as the turn began
    refusals: list[str] = []


def parse_event(data: bytes) -> dict[str, Any]:
    try:
        event = json.loads(data)
    except (ValueError, RecursionError):
        event = None
    if not isinstance(event, dict):
        raise UsageError("its standard input is not an agent's event, which is a JSON object")
    return event


def agent_of(name: str, event: dict[str, Any]) -> Agent:
    """Return the agent that sent an event. Cursor also runs the hooks in Claude Code's settings."""
    return AGENTS["cursor" if "cursor_version" in event else name]


def failure_answer(agent: Agent, event: dict[str, Any], warning: str) -> dict[str, object]:
    """Answer a stop that could not be judged. In Cursor a warning starts a turn, whose stop would fail too."""
    return {} if agent.is_flat and event.get("loop_count") != 0 else agent.warn(warning)


def describe_failure(error: Exception) -> str:
    cause = str(error) if isinstance(error, FpError) else reason_for(error)
    return f"The hook failed: {printable(cause).rstrip('.')}. {UNVOUCHED}"


class AgentSession:
    def __init__(self, hook: Hook, event: dict[str, Any], open_project: Callable[[str], Workspace]) -> None:
        self._hook, self._event, self._open_project = hook, event, open_project
        self._agent = agent_of(hook.name, event)
        named = [event.get("cwd"), *(event.get("workspace_roots") or ())]
        self._places = [os.path.realpath(place) for place in named if place] or [os.getcwd()]
        session = event.get("session_id") or event.get("conversation_id") or find_root(self._places[0])
        identity = json.dumps([session, hook.name, hook.project])
        self._file = state_folder() / "turns" / digest_of(identity.encode())[7:39]
        try:
            self._state = msgspec.json.decode(read_lossless(self._file) or "{}", type=_State)
        except (msgspec.DecodeError, UnicodeError):
            self._state = _State()
        self._folders = self._project_folders()

    def _project_folders(self) -> list[str]:
        """Return this hook's project in each checkout that the session has been in.

        An agent may visit other repositories. Those count only if no checkout has the hook in its settings, as when it
        is in the user's own.
        """
        places = [*self._state.starts, *self._places, *filter(None, map(os.environ.get, _PROJECT_VARIABLES))]
        roots = {os.path.realpath(place): root for place in places if os.path.isdir(place) and (root := _root(place))}
        clones = {root: _clone_of(root) for root in roots.values()}
        own = {clone for root, clone in clones.items() if _has_hook(root, self._hook)}
        if own or self._hook.project != ".":
            wanted = (root for root, clone in clones.items() if not own or clone in own)
            folders = [os.path.normpath(os.path.join(root, self._hook.project)) for root in wanted]
        else:
            folders = [workdir_around(place) for place in roots]
        return list(dict.fromkeys(filter(os.path.isdir, folders)))

    def _is_a_duplicate(self) -> bool:
        """Return whether Cursor runs this hook of Claude Code's beside the same one of its own."""
        twin = msgspec.structs.replace(self._hook, name="cursor")
        is_borrowed = self._agent.is_flat and self._hook != twin
        return is_borrowed and any(_has_hook(_root(folder) or folder, twin) for folder in self._folders)

    def _save(self) -> None:
        replace_text(self._file, json.dumps(msgspec.to_builtins(self._state)))

    def _worktrees(self) -> dict[str, str]:
        return {root: head for folder in self._folders for root, head in _worktrees_of(folder).items()}

    def begin(self) -> dict[str, object]:
        """Note how each checkout is. If no stop has judged the last turn, its start stands."""
        if self._is_a_duplicate():
            return self._agent.go_on()
        if self._state.is_judged:
            self._state = _State(is_judged=False, began_at=int(time.time()), worktrees=self._worktrees())
            for folder in self._folders:
                self._state.starts[folder] = self._unseen_start()
                with contextlib.suppress(FpError):  # the stop says what is wrong
                    checkout = AgentCheckout(self._open_project(folder))
                    self._state.starts[folder] = checkout.as_start(list(self._state.worktrees.values()))
        for folder in self._folders:
            self._state.starts.setdefault(folder, self._unseen_start())
        self._save()
        for old in self._file.parent.iterdir():
            with contextlib.suppress(FileNotFoundError):
                if old.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    old.unlink()
        return self._agent.go_on()

    def _unseen_start(self) -> Start:
        return Start(None, self._state.began_at or int(time.time()) + 1, list(self._state.worktrees.values()))

    def stop(self) -> tuple[dict[str, object], str]:
        """Return the answer, and any warning that is in it."""
        if self._is_a_duplicate():
            return {}, ""
        if not self._folders:
            raise UsageError(f"{os.path.normpath(os.path.join(self._places[0], self._hook.project))} is in no checkout")
        state = self._state
        for folder in self._folders:
            state.starts.setdefault(folder, self._unseen_start())
        state.is_judged = False
        self._save()
        if self._event.get("status") in ("aborted", "error"):
            return {}, ""
        checkouts = {folder: AgentCheckout(self._open_project(folder)) for folder in self._folders}
        objections = {
            folder: objection
            for folder, checkout in checkouts.items()
            if (objection := self._objection(checkout, state.starts[folder]))
        }
        warnings = [self._placed(folder, objection.reason) for folder, objection in objections.items()]
        if self._will_stop_again():
            return self._allow(
                [*warnings, "fp asks again when the work in the background is over."] if warnings else []
            )
        prompts = [objection.prompt for objection in objections.values() if objection.prompt]
        refusal = json.dumps([(checkouts[folder].content, objections[folder].reason) for folder in objections])
        is_repeated = state.refusals[-MOST_REPEATS:] == [refusal] * MOST_REPEATS
        if prompts and not is_repeated and len(state.refusals) < MOST_REFUSALS:
            state.refusals.append(refusal)
            self._save()
            return self._agent.block("\n\n".join(prompts)), ""
        worktrees = self._worktrees()
        warnings += self._warnings_of_new_worktrees(worktrees)
        starts = {folder: checkout.as_start(list(worktrees.values())) for folder, checkout in checkouts.items()}
        self._state = _State(starts, began_at=int(time.time()), worktrees=worktrees)
        self._save()
        return self._allow(warnings)

    def _objection(self, checkout: AgentCheckout, start: Start) -> Objection | None:
        if checkout.was_edited(start):
            return checkout.objection(start, self._hook.argv)
        if self._state.began_at:
            return None
        # No turn's start was seen, so a clean tree may be the agent's work or may not.
        objection = checkout.objection(start, self._hook.argv)
        return objection and objection._replace(prompt=None)

    def _warnings_of_new_worktrees(self, worktrees: dict[str, str]) -> Iterator[str]:
        """Warn of edits in worktrees that were added during the turn, and not entered. They may be another agent's."""
        if not self._state.began_at:
            return
        entered = {_root(folder) or folder: folder for folder in self._folders}
        projects = {os.path.relpath(folder, root) for root, folder in entered.items()}
        new = worktrees.keys() - self._state.worktrees.keys() - entered.keys()
        folders = (os.path.normpath(os.path.join(root, project)) for root in sorted(new) for project in projects)
        for folder in filter(os.path.isdir, folders):
            checkout, start = AgentCheckout(self._open_project(folder)), self._unseen_start()
            if checkout.was_edited(start) and (objection := checkout.objection(start, self._hook.argv)):
                yield f"In the new worktree {folder}: {objection.reason}"

    def _placed(self, folder: str, reason: str) -> str:
        return f"In {folder}: {reason}" if len(self._folders) > 1 else reason

    def _will_stop_again(self) -> bool:
        """Return whether a task in the background is another agent, or makes a receipt. Its end starts a turn.

        A server or a watcher is listed for the whole session, and does not count.
        """
        tasks = [task for task in self._event.get("background_tasks") or () if isinstance(task, dict)]
        return any(
            task.get("type") in ("subagent", "workflow") or _MAKES_A_RECEIPT.search(str(task.get("command")))
            for task in tasks
            if task.get("status", "running") in ("running", "pending")
        )

    def _allow(self, warnings: list[str]) -> tuple[dict[str, object], str]:
        warning = printable(" ".join(warnings))
        # Cursor does not limit the follow-ups of every hook, and each warning is one.
        is_looping = self._agent.is_flat and int(self._event.get("loop_count") or 0) > MOST_REFUSALS
        return self._agent.warn(warning) if warning and not is_looping else {}, warning


def _root(folder: str) -> str | None:
    return find_root(os.path.realpath(folder))


def _clone_of(root: str) -> str:
    try:
        return os.path.realpath(Repository(root, os.environ).common_folder())
    except StepError:
        return root


def _has_hook(root: str, hook: Hook) -> bool:
    """Return whether a checkout has the hook in its settings, or the main one of its clone has."""
    for checkout in (root, os.path.dirname(_clone_of(root))):
        with contextlib.suppress(UsageError, OSError):
            if agent_settings.has_hook(checkout, hook):
                return True
    return False


def _worktrees_of(folder: str) -> dict[str, str]:
    """Return the commit of each worktree of a folder's clone."""
    try:
        worktrees = Repository(_root(folder) or folder, os.environ).worktrees()
    except StepError:
        return {}
    return {os.path.realpath(worktree.path): worktree.commit for worktree in worktrees if worktree.commit}
