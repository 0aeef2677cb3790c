"""Finds the checkout, the inventory and the store.

The default store is in the repository, which `git clean` spares and all worktrees share.
"""

import contextlib
import hashlib
import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fp.git.repository import Repository, find_root, is_project, workdir_around
from fp.inventory.model import Inventory
from fp.project import file_kinds
from fp.store import journal
from fp.store.backends import open_backend
from fp.store.controller import state_folder
from fp.store.exchange import take_in
from fp.store.store import Store
from fp.transport.connector import Connector
from fp.util.errors import StepError, UsageError
from fp.util.files import is_within, read_text
from fp.workspace.arguments import as_variables
from fp.workspace.model import Workspace
from fp.workspace.observer import Observer

StrPath = str | os.PathLike[str]

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Clone:
    git_folder: str
    worktrees: list[str]  # the main one first


def open_workspace(
    path: StrPath | None = None,
    *,
    inventory: StrPath | None = None,
    store: StrPath | None = None,
    workdir: str | None = None,
    env: Mapping[str, str] | Sequence[str] = (),
    reread: bool = False,
    observer: Observer | None = None,
) -> Workspace:
    """Find the checkout, the inventory and the store, as a command that is started in `path` would.

    `inventory`, `store`, `workdir`, `env` and `reread` are the options of those names. FP_INVENTORY and FP_STORE are
    honoured. Any receipt that a crash left unfinished is sealed.
    """
    variables = as_variables(env)
    cwd = _start_folder(path)
    loaded = open_inventory(cwd, inventory)
    file = loaded.path
    is_named = inventory is not None or bool(os.environ.get("FP_INVENTORY"))
    project = workdir_around(cwd)
    if file and not is_project(project):  # as under cron, which starts in the home folder
        beside = os.path.realpath(file.parent)
        if is_project(beside) or (not is_named and beside != os.path.expanduser("~")):
            project = workdir_around(beside)

    observer = observer or Observer()
    root = find_root(project) or project
    usual, others = (loaded.store, []) if loaded.store else default_store(root, clone_at(root), file)
    location = os.fspath(store or os.environ.get("FP_STORE") or usual)
    _log.debug("the workdir is %s, the inventory %s, and the store %s", project, file or "missing", location)
    opened = open_store(location, lambda host: location == usual or host in loaded.hosts)
    if location == usual:
        for other in filter(os.path.isdir, others):
            is_first = not opened.backend.exists()
            if take_in(opened, open_store(other)) and is_first:
                observer.notice(f"copied the receipts of {other} to the store, which is {opened.backend.location}")
    connector = Connector(observer.ask_passphrase, observer.notice, keeps_signals=observer.keeps_signals)
    return Workspace(
        loaded, opened, cwd, project, observer, connector, workdir, usual_store=usual, env=variables, rereads=reread
    )


def open_store(location: str, is_own_host: Callable[[str], bool] = lambda host: False) -> Store:
    store = Store(open_backend(location), is_own_host)
    store.refuse_newer_layout()
    journal.recover(store)
    return store


def _start_folder(path: StrPath | None) -> str:
    try:
        folder = os.path.realpath(os.path.expanduser(path)) if path else os.getcwd()
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists.") from None
    if not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder.")
    return folder


def open_inventory(cwd: str, named: StrPath | None) -> Inventory:
    """Load the inventory that the caller or FP_INVENTORY names, or else the one that is found from `cwd`."""
    if named is None:
        named = os.environ.get("FP_INVENTORY") or None
    file = find_inventory(Path(cwd)) if named is None else Path(named).expanduser().absolute()
    if not file:
        return Inventory()
    from fp.inventory.load import load_inventory  # YAML is slow to import

    return load_inventory(file, is_named=named is not None)


def find_inventory(start: Path) -> Path | None:
    """Look upward for an inventory. A linked worktree shares the main one's, as git does not copy untracked files."""
    folders = [start, *start.parents]
    root = find_root(str(start))
    if root and os.path.isfile(root + "/.git") and (clone := clone_at(root)):
        inside = folders.index(Path(root)) + 1
        shared = (Path(clone.worktrees[0], folder.relative_to(root)) for folder in folders[:inside])
        folders[inside:inside] = list(shared)
    candidates = (folder / name for folder in folders for name in file_kinds.INVENTORIES)
    return next((path for path in candidates if os.path.isfile(path)), None)


def clone_at(root: str) -> Clone | None:
    """Return the clone's folders, or None if git cannot read it. The command that needs git says why."""
    if not os.path.lexists(root + "/.git"):
        return None
    repository = Repository(root, dict(os.environ))
    with contextlib.suppress(StepError):
        folder = repository.common_folder()
        has_others = os.path.isdir(folder + "/worktrees")
        worktrees = [worktree.path for worktree in repository.worktrees()] if has_others else []
        return Clone(os.path.realpath(folder), worktrees or [root])
    return None


def default_store(root: str, clone: Clone | None, inventory: Path | None) -> tuple[str, list[str]]:
    """Choose the store: `fp/` in the git folder, or `.receipts/` if that is missing or read-only, as in a sandbox.

    Return its location, and the stores whose receipts are copied into it.
    """
    beside = os.path.join(inventory.parent if inventory else root, file_kinds.STORE)
    if not clone:
        return beside, read_text(str(_store_list(inventory))).splitlines() if inventory else []
    shared = os.path.join(clone.git_folder, "fp")
    places = [shared, beside, *(os.path.join(folder, file_kinds.STORE) for folder in (root, *clone.worktrees))]
    own = os.path.join(root, file_kinds.STORE)
    location = next(filter(_is_writable, [shared, own]), None)
    if not location:
        return next(filter(os.path.isdir, places), shared), []
    if inventory and not any(is_within(str(inventory), folder) for folder in (root, *clone.worktrees)):
        _add_to_store_list(inventory, location)
    return location, [place for place in dict.fromkeys(places) if place != location]


def _is_writable(folder: str) -> bool:
    return os.access(folder if os.path.exists(folder) else os.path.dirname(folder), os.W_OK)


def _store_list(inventory: Path) -> Path:
    """Return the file that lists the stores that an outer inventory is used with, for a cron job that has only it."""
    return state_folder() / "inventories" / hashlib.sha256(os.fsencode(inventory.resolve())).hexdigest()[:16]


def _add_to_store_list(inventory: Path, store: str) -> None:
    path = _store_list(inventory)
    if store not in read_text(str(path)).splitlines():
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.write(os.fsencode(store + "\n"))
