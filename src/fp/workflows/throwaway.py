"""The one way to run a command in a fresh checkout on a host, for a replay, a review or an experiment."""

import contextlib
import functools
import hashlib
import io
import json
import re
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fp.checks.ignored import ignored_paths
from fp.checks.model import Side
from fp.ecosystems import SPECS
from fp.ecosystems.interface import ReplayModel, ecosystems
from fp.inventory.model import RUN_SETTINGS, Host
from fp.project.file_kinds import dependency_kind
from fp.protocol.entries import VERSION_FILE, IgnoredEntry
from fp.protocol.recipe import Recipe
from fp.protocol.requests import Identity, RemoveKept, Services, Source
from fp.receipts.model import Receipt
from fp.redaction.redact import MASK
from fp.remote import client, commits
from fp.remote.changes import Changes
from fp.remote.client import Handlers
from fp.remote.commits import Commit
from fp.store.controller import keyed_digest
from fp.transport.payload import collector_digest
from fp.util.errors import HostError
from fp.util.hashing import digest_of
from fp.workflows import HOST_SECONDS
from fp.workspace.model import Workspace

_SETTING = re.compile(r"(^|/)(\.(?!github/)|[^/]*\.(toml|cfg)$)")  # files that an installer may read, such as .npmrc
_VERSION = re.compile(r"\d[\w.+-]*")


class File(NamedTuple):
    mode: str  # as git has it
    content: bytes


Overlay = Mapping[str, File | None]  # what to put over a commit. None removes a file.


def changes_of(overlay: Overlay) -> Changes:
    """Turn files in memory into changes to send. A name that starts with a slash is offered, and put nowhere."""
    modes = {path: file.mode if file else None for path, file in overlay.items() if not path.startswith("/")}
    return Changes(modes, {path: functools.partial(io.BytesIO, file.content) for path, file in overlay.items() if file})


@dataclass(frozen=True)
class Throwaway:
    """A commit with some changes over it, and the run whose environment it is to have."""

    workspace: Workspace
    commit: Commit
    changes: Changes
    model: Callable[[], ReplayModel]  # called when a host first has to build something
    products: Sequence[str]  # ignored files that a build makes

    def source(self, host: Host) -> Source:
        return Source(
            self.commit.descriptions,
            self.changes.modes,
            setup=host.setup,
            products=self.products,
            carry=host.carry,
            services=host.services or Services(),
            identity=self._identity,
        )

    @functools.cached_property
    def _identity(self) -> Identity:
        repository, (described, *submodules) = self.workspace.repository, self.commit.descriptions
        if not (repository and repository.resolve(described.commit) and all(each.lineage for each in submodules)):
            return Identity()
        changed = {path: (mode, mode and self._digest_of_change(path)) for path, mode in self.changes.modes.items()}
        files = {**repository.entries(described.commit), **changed}
        deciding = {path: entry for path, entry in files.items() if dependency_kind(path) or _SETTING.search(path)}
        parts = (
            [collector_digest(), deciding, [each.commit for each in submodules]],
            [described.commit, described.tags, changed],
        )
        return Identity(*(digest_of(json.dumps(part, sort_keys=True).encode()) for part in parts))

    def _digest_of_change(self, path: str) -> str:
        with self.changes.files[path]() as file:
            return str(hashlib.file_digest(file, "sha256").hexdigest())  # type: ignore[call-overload]

    def handlers(self) -> Handlers:
        """Return what gives a host the commit, the changes and the recipe when it asks for them."""
        return {
            **commits.commit_handlers(self.workspace, self.commit, self.changes.files),
            **client.recipe_handlers(lambda: recipe_from(self.model())),
        }


def settings_digest(workspace: Workspace, host: Host) -> str | None:
    """Return what stands for the host's settings that can change a result, or None if it has none."""
    in_order = replace(host, carry=tuple(sorted(host.carry)), env=tuple(sorted(workspace.variables_for(host).items())))
    settings = [getattr(in_order, name) for name in RUN_SETTINGS]
    if not any(settings):
        return None
    return keyed_digest([json.dumps(settings)]) or secrets.token_hex()  # without a key, nothing can match it


def has_current_settings(workspace: Workspace, host: Host, receipt: Receipt) -> bool:
    """Return whether a stored replay had the settings that a new one would get."""
    return receipt.replay is not None and receipt.replay.settings == settings_digest(workspace, host)


def remove_kept_checkouts(workspace: Workspace, host: Host, token: str) -> None:
    """Remove what replays kept on a host. If the host is not reached, its next replay does that after an hour."""
    with contextlib.suppress(HostError):
        client.run_on_host(workspace, host, RemoveKept(token), HOST_SECONDS, {})


def recipe_from(model: ReplayModel) -> Recipe:
    """Work out from a receipt how to build an environment like the one that it had."""
    parts = {ecosystem.spec.name: part for ecosystem in ecosystems() if (part := ecosystem.recipe(model)) is not None}
    has_environment = any(spec.has_environment and spec.name in parts for spec in SPECS)
    return Recipe(
        is_exact=model.is_exact,
        parts=parts,
        tools={name: version for name, version in _tool_versions(model.side).items() if _VERSION.fullmatch(version)},
        products=products_of(model.side) if has_environment or model.is_exact else (),
        ignored_locks=dict(_ignored_locks(model.side)) if model.is_exact else {},
    )


def _tool_versions(model: Side) -> dict[str, str]:
    versions: dict[str, str] = {}
    for name, tool in (model.facts.tools or {}).items():
        if version := tool.version or (tool.package or tool.identity).partition(" ")[2]:
            versions[name] = version
    for ecosystem in ecosystems():
        versions |= ecosystem.tool_versions(model)
    return versions


def products_of(model: Side) -> list[str]:
    """List a run's ignored files that a build makes."""
    entries = {path: IgnoredEntry.parse(text) for path, text in (ignored_paths(model) or {}).items()}
    return [path for path, entry in entries.items() if entry.is_built or entry.kind == VERSION_FILE]


def _ignored_locks(model: Side) -> Iterator[tuple[str, str]]:
    """Yield the path and text of each lock that git ignores, unless a part of it was masked."""
    locks = model.facts.locks
    if not locks:
        return
    for path in locks.ignored:
        data = model.objects.read(locks.files.get(path)) if dependency_kind(path) == "lock" else None
        if data and MASK.encode() not in data:
            yield path, data.decode(errors="replace")
