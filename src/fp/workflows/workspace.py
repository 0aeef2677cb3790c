"""Where a command runs: the checkout, its inventory and its store."""

import functools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from fp.collector import kinds, redact
from fp.collector.programs import is_within
from fp.collector.repository import Repository, find_root, is_project, workdir_around
from fp.errors import UsageError
from fp.inventory.model import LOCAL, Host, Inventory
from fp.inventory.patterns import select
from fp.receipts import journal
from fp.receipts.objects import Objects
from fp.receipts.shelves import open_shelf
from fp.receipts.store import Store
from fp.transport.connector import Connector


class Observer:
    """Hears of progress. The command line shows it."""

    def progress(self, host: str, state: str | None) -> None:
        """`state` is None once the host is done."""

    def output(self, host: str, stream: str, data: bytes) -> bool:
        """False if nobody is reading any more."""
        return True

    def notice(self, text: str) -> None: ...

    def has_unread_input(self) -> bool:
        """Whether there is standard input, which a command never gets."""
        return False

    def ask_passphrase(self, path: str) -> str | None:
        return None


@dataclass(frozen=True)
class Workspace:
    inventory: Inventory
    store: Store
    cwd: str
    workdir: str
    observer: Observer = field(default_factory=Observer)
    default_workdir: str | None = None  # for hosts that have none

    @functools.cached_property
    def root(self) -> str:
        return find_root(self.workdir) or self.workdir

    @functools.cached_property
    def connector(self) -> Connector:
        return Connector(self.observer.ask_passphrase)

    @functools.cached_property
    def objects(self) -> Objects:
        return Objects(self.store.object)

    @property
    def local(self) -> Host:
        return replace(self.inventory.local, workdir=self.workdir)

    @property
    def relative_cwd(self) -> str:
        """From the checkout's root. Someone who is outside it is taken to be in the workdir."""
        return os.path.relpath(self.cwd if is_within(self.cwd, self.root) else self.workdir, self.root)

    def folder_for(self, given: Sequence[str]) -> str:
        """Return where a command runs, from the root: the current folder, or the workdir for the inventory's."""
        return self.relative_cwd if given else os.path.relpath(self.workdir, self.root)

    @property
    def is_project(self) -> bool:
        return is_project(self.workdir)

    @property
    def repository(self) -> Repository | None:
        return Repository(self.root, dict(os.environ)) if find_root(self.workdir) else None

    def hosts(self, patterns: Sequence[str], *, need_workdir: bool = True) -> list[Host]:
        hosts = [
            self.local if host.name == LOCAL else replace(host, workdir=host.workdir or self.default_workdir)
            for host in select(self.inventory, patterns)
        ]
        if need_workdir and (lacking := [host.name for host in hosts if not host.workdir]):
            fix = f"Set `workdir` for it or under `defaults` in {self.inventory.path}, or pass --workdir"
            raise UsageError(f"{lacking[0]} has no workdir: the folder of the checkout there. {fix}.")
        return hosts

    def host(self, name: str | None) -> Host:
        hosts = self.hosts([name or LOCAL])
        if len(hosts) > 1:
            raise UsageError(f"`{name}` matches {len(hosts)} hosts, and this command takes one.")
        return hosts[0]

    def names(self, patterns: Sequence[str]) -> list[str]:
        """For looking receipts up. A place such as CI has receipts, and no entry in the inventory."""
        recorded = [p for p in patterns if p not in self.inventory.hosts and next(self.store.search(hosts=[p]), None)]
        others = [pattern for pattern in patterns if pattern not in recorded]
        return recorded + ([host.name for host in self.hosts(others, need_workdir=False)] if others else [])

    def request(self, host: Host, job: str, **more: Any) -> dict[str, Any]:
        own = (self.inventory.path, self.store.shelf.location)
        own_files = [os.path.relpath(os.path.realpath(path), self.root) for path in own if path]
        return {
            "job": job,
            "python": host.python,
            "watch_env": self.inventory.watch_env,
            "own_files": [path for path in own_files if not path.startswith("..")],
            "secrets": secrets_in(more.get("argv", ())),
            **more,
        }


def secrets_in(argv: Sequence[str]) -> list[str]:
    """The values of this machine's secret variables that are in `argv`. A host could not know them for secrets."""
    values = redact.distinctive(redact.secret_values(dict(os.environ))) if argv else []
    return [value for value in values if any(value in word for word in argv)]


def open_workspace(
    inventory_path: Path | None, store: str | None, observer: Observer | None = None, workdir: str | None = None
) -> Workspace:
    try:
        cwd = os.getcwd()
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists.") from None
    path = inventory_path.expanduser().absolute() if inventory_path else find_inventory(Path(cwd))
    inventory = Inventory()
    if path:
        from fp.inventory.load import load_inventory  # YAML is slow to import

        inventory = load_inventory(path)
    project = workdir_around(cwd)
    if path and not is_project(project):  # as under cron, which starts in the home folder
        beside = os.path.realpath(path.parent)
        if is_project(beside) or (not inventory_path and beside != os.path.expanduser("~")):
            project = workdir_around(beside)
    beside_inventory = path.parent if path else Path(find_root(project) or project)
    usual = inventory.store or str(beside_inventory / kinds.STORE)
    opened = Store(open_shelf(store or usual), lambda host: store in (None, usual) or host in inventory.hosts)
    opened.refuse_newer_layout()
    journal.recover(opened)
    return Workspace(inventory, opened, cwd, project, observer or Observer(), workdir)


def find_inventory(start: Path) -> Path | None:
    candidates = (folder / name for folder in (start, *start.parents) for name in kinds.INVENTORIES)
    return next((path for path in candidates if os.path.isfile(path)), None)
