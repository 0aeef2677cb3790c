"""Where a command runs: the checkout, its inventory and its store."""

import contextlib
import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fp.ecosystems.interface import ecosystems
from fp.git.repository import Repository, find_root, identifying_commits, is_project, remote_keys, workdir_around
from fp.inventory.model import LOCAL, Host, Inventory, link_seconds
from fp.inventory.patterns import as_patterns, is_address, select
from fp.protocol.portable import portable
from fp.protocol.requests import BY_INVENTORY, BY_OPTION, Command, Project, Settings
from fp.receipts.model import StoredReceipt
from fp.receipts.objects import Objects
from fp.redaction.known import distinctive, secret_values
from fp.store.archive.index import lost_manifests
from fp.store.index import ReceiptFilter
from fp.store.store import Store
from fp.transport.connector import Connector
from fp.util.errors import StepError, UsageError
from fp.util.files import is_within
from fp.workspace.observer import Observer


@dataclass(frozen=True)
class Workspace:
    inventory: Inventory
    store: Store
    cwd: str
    workdir: str
    observer: Observer
    connector: Connector
    default_workdir: str | None = None  # for hosts that have none
    environment_place: str | None = None  # where hosts look for theirs first, if not where this checkout has its own
    verifies_packages: bool = False  # hosts compare installed files with their caches
    rereads: bool = False  # hosts use no earlier digest or environment
    known_changes: Mapping[str, tuple[str, str | None]] | None = None  # the uncommitted ones, if they were just listed
    usual_store: str | None = None  # where it is without --store
    reconnect_seconds: float = 600.0  # for which fp tries to get a lost link to a job back
    env: Mapping[str, str] = field(default_factory=dict)  # the variables of --env, for every host

    @functools.cached_property
    def root(self) -> str:
        return find_root(self.workdir) or self.workdir

    def lost_batches(self, archive: Store) -> list[str]:
        """Name the newest manifests that are gone from an archive, as far as this store or the usual one knows."""
        stores = [self.store, Store.at(self.usual_store)] if self.usual_store else [self.store]
        return sorted({name for store in stores for name in lost_manifests(store, archive)})

    def objects(self) -> Objects:
        """Return a reader of the store's objects, which remembers what it has parsed."""
        return Objects(self.store.object)

    @property
    def local(self) -> Host:
        return replace(self.inventory.local, workdir=self.workdir)

    @property
    def relative_cwd(self) -> str:
        """The current folder, from the checkout's root. Someone who is outside it is taken to be in the workdir."""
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

    @functools.cached_property
    def project_key(self) -> str:
        """What tells this project from the others of a store: the git folder that its worktrees share."""
        with contextlib.suppress(StepError):
            if self.repository:
                return portable(os.path.realpath(self.repository.common_folder()))
        return portable(self.root)

    def hosts(self, patterns: Sequence[str]) -> list[Host]:
        return [self._with_overrides(host) for host in select(self.inventory, patterns)]

    def _with_overrides(self, host: Host) -> Host:
        if host.name == LOCAL:
            return self.local
        return replace(
            host, workdir=host.workdir or self.default_workdir, link_timeout=_link_timeout() or host.link_timeout
        )

    def host_of(self, stored: StoredReceipt) -> Host | None:
        """Return the host that made a receipt. A stranger's receipt cannot name an address to connect to."""
        name = stored.receipt.host
        is_known = name == LOCAL or name in self.inventory.hosts or (stored.witnessed and is_address(name))
        return self.host(name) if is_known else None

    def host(self, name: str | None) -> Host:
        hosts = self.hosts([name or LOCAL])
        if len(hosts) > 1:
            raise UsageError(f"`{name}` matches {len(hosts)} hosts, and this command takes one.")
        return hosts[0]

    def names(self, patterns: Sequence[str]) -> list[str]:
        """Name the hosts whose receipts to look up. A place such as CI has receipts, and no entry in the inventory."""
        patterns = as_patterns(patterns)
        unlisted = [pattern for pattern in patterns if pattern not in self.inventory.hosts]
        recorded = [name for name in unlisted if self.has_receipts_of(name)]
        others = [pattern for pattern in patterns if pattern not in recorded]
        return recorded + ([host.name for host in self.hosts(others)] if others else [])

    def has_receipts_of(self, host: str) -> bool:
        return next(self.store.search(ReceiptFilter(hosts=[host])), None) is not None

    def settings(self, host: Host, command: Command | None = None) -> Settings:
        argv = command.argv if command else ()
        inner = self.workdir_for(command.cwd if command else None)
        inventory = self.inventory.path
        own = (inventory if inventory and not inventory.is_dir() else None, self.store.backend.location)
        own_files = [os.path.relpath(os.path.realpath(path), self.root) for path in own if path]
        variables = self.variables_for(host)
        return Settings(
            python=host.python,
            watch_env=self.inventory.watch_env,
            own_files=[path for path in own_files if not path.startswith("..")],
            secrets=_secrets_in([*argv, *variables.values()]),
            project=self.project if not host.workdir else Project(os.path.basename(self.root)),
            is_bare_login=host.via != "local",
            verifies_packages=self.verifies_packages,
            rereads=self.rereads,
            is_debugging=bool(os.environ.get("FP_DEBUG")),
            dropped={n: v for n, v in os.environ.items() if n.startswith("DYLD_")} if host.via == "local" else {},
            environment=self.environment_place or (self._own_environment if host.name != LOCAL else None),
            inner_project=os.path.relpath(inner, self.root) if inner != self.workdir else None,
            variables=variables,
            set_by={name: BY_OPTION if name in self.env else BY_INVENTORY for name in variables},
        )

    def workdir_for(self, folder: str | None) -> str:
        """Return the workdir of a command in a folder of the checkout. In a monorepo, that may have its own venv."""
        nearest = workdir_around(os.path.normpath(os.path.join(self.root, folder))) if folder else self.workdir
        return nearest if is_within(nearest, self.workdir) and self.repository else self.workdir

    def variables_for(self, host: Host) -> dict[str, str]:
        """Return what `env` and `--env` set on a host."""
        return {**dict(host.env), **self.env}

    @functools.cached_property
    def _own_environment(self) -> str | None:
        places = (ecosystem.find_environment_place(self.workdir) for ecosystem in ecosystems())
        return next(filter(None, places), None)

    @functools.cached_property
    def project(self) -> Project:
        """What a host knows its clones of this checkout by."""
        home = os.path.realpath(os.path.expanduser("~"))
        below_home = os.path.relpath(self.root, home) if self.root.startswith(home + "/") else None
        project = Project(os.path.basename(self.root), os.path.relpath(self.workdir, self.root), below_home)
        with contextlib.suppress(StepError):  # this side's snapshot reports a broken repository
            if repository := self.repository:
                return project._replace(commits=identifying_commits(repository), remotes=remote_keys(repository))
        return project


def _link_timeout() -> float | None:
    if not (text := os.environ.get("FP_LINK_TIMEOUT")):
        return None
    if not (seconds := link_seconds(text)):
        raise UsageError(f"FP_LINK_TIMEOUT must be a number of seconds, 5 or more, but it is `{text}`.")
    return seconds


def _secrets_in(argv: Sequence[str]) -> list[str]:
    """Return the values of this machine's secret variables that are in `argv`. A host could not know them."""
    values = distinctive(secret_values(dict(os.environ))) if argv else []
    return [value for value in values if any(value in word for word in argv)]
