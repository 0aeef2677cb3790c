"""The files that a Node lock was made from: each package.json, and the workspace's settings."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import Struct, convert

from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, PEER, LockError
from fp.ecosystems.syntax import json_document, last_yaml_document, matches_folder, table_in, texts_in

_Section = dict[str, Any] | list[Any] | None  # npm takes an empty list too
ROOT = ""


class Dependency(NamedTuple):
    name: str
    spec: str  # a range, a tag, a folder or a URL
    group: str


class Dependencies(Struct, rename="camel"):
    """The sections of a manifest, which locks repeat. Their values are version ranges, if they are sound."""

    dependencies: _Section = None
    dev_dependencies: _Section = None
    optional_dependencies: _Section = None
    peer_dependencies: _Section = None
    dependencies_meta: Any = None
    peer_dependencies_meta: Any = None

    def section(self, group: str) -> dict[str, Any]:
        sections = {
            MAIN: self.dependencies,
            DEV: self.dev_dependencies,
            OPTIONAL: self.optional_dependencies,
            PEER: self.peer_dependencies,
        }
        return table_in(sections[group])

    def each(self) -> Iterator[tuple[str, Any, str]]:
        """Yield the name, value and group of each dependency that is not a peer."""
        for group in (MAIN, DEV, OPTIONAL):
            yield from ((name, value, group) for name, value in self.section(group).items())

    def by_name(self, *groups: str) -> dict[str, Dependency]:
        """Return the dependencies of these groups. Of several with one name, the last group's wins."""
        entries = (Dependency(name, spec, group) for group in groups for name, spec in self.section(group).items())
        return {entry.name: entry for entry in entries if isinstance(entry.spec, str)}

    def is_optional_peer(self, name: str) -> bool:
        return table_in(self.peer_dependencies_meta, name).get("optional") in (True, "true")

    def without_optional_peers(self, *groups: str) -> dict[str, Dependency]:
        asked = self.by_name(*groups).values()
        return {need.name: need for need in asked if need.group != PEER or not self.is_optional_peer(need.name)}


class PackageJson(Dependencies):
    name: Any = None
    version: Any = None
    overrides: Any = None
    resolutions: Any = None
    pnpm: Any = None
    workspaces: Any = None

    @property
    def member_patterns(self) -> list[str]:
        patterns = table_in(self.workspaces).get("packages", self.workspaces)
        return [pattern for pattern in patterns if isinstance(pattern, str)] if isinstance(patterns, list) else []


def parse_package_json(name: str, text: str) -> PackageJson:
    return convert(json_document(text), PackageJson)


class WorkspaceSettings(Struct):
    """What a host sends of pnpm-workspace.yaml or .yarnrc.yml."""

    packages: list[str] = []
    overrides: dict[str, str] = {}
    catalog: dict[str, str] = {}
    catalogs: dict[str, Any] = {}

    def range_for(self, name: str, spec: str) -> str | None:
        """Return the spec itself, or for `catalog:` the range that the catalog has."""
        if not spec.startswith("catalog:"):
            return spec
        catalog = spec.removeprefix("catalog:") or "default"
        return (texts_in(self.catalogs, catalog) | (self.catalog if catalog == "default" else {})).get(name)


def parse_settings(text: str) -> WorkspaceSettings:
    return convert(last_yaml_document(text), WorkspaceSettings) if re.search(r"\w", text) else WorkspaceSettings()


@dataclass(frozen=True)
class NodeWorkspace:
    """Folders are relative to the lock, and are "" or end in a slash."""

    folders: Collection[str] = ()  # those with a package.json and no lock of their own
    manifest: Callable[[str], PackageJson | None] = lambda folder: None
    is_gone: Callable[[str], bool] = lambda folder: False  # whether the checkout is known to have no such project
    settings: WorkspaceSettings | None = None  # None if the receipt does not have them

    @property
    def root(self) -> PackageJson:
        return self.manifest(ROOT) or PackageJson()

    def members(self, patterns: Collection[str]) -> list[str]:
        """Return the folders that a list of globs takes in. One that starts with `!` leaves folders out."""
        wanted = [pattern for pattern in patterns if not pattern.startswith("!")]
        unwanted = [pattern[1:] for pattern in patterns if pattern.startswith("!")]
        return [f for f in self.folders if f and matches_folder(wanted, f) and not matches_folder(unwanted, f)]


def as_folder(path: str) -> str:
    return (posixpath.normpath(path) + "/").removeprefix("./")


def split_spec(spec: str) -> tuple[str, str]:
    """Split `@scope/name@1.0` into its name and the rest."""
    at = spec.find("@", 1)
    if at < 0:
        raise LockError(f"`{spec[:60]}` lacks a version")
    return spec[:at], spec[at + 1 :]


def name_in(selector: str) -> str:
    """Return the name in `name` or `name@range`."""
    return selector[:1] + selector[1:].partition("@")[0]


def is_path(spec: str) -> bool:
    """Return whether a dependency names something in the checkout, which each lock spells from another folder."""
    return re.match(r"(file|link|portal|patch|exec|workspace):|[./]|~/", spec) is not None


def is_from_registry(spec: str) -> bool:
    return spec.startswith("npm:") or not re.search(r"[:/]|^\.", spec)


def excludes(spec: str, version: str | None) -> bool:
    """Return whether the spec is a range, and the version is outside it."""
    import nodesemver  # slow to import, and needed only where a lock and its manifest disagree

    wanted = version and nodesemver.valid_range(re.sub(r"^npm:(@?[^@]+@)?", "", spec), loose=False)
    if not version or wanted in (None, "*"):
        return False
    try:
        return not nodesemver.satisfies(version, wanted, loose=True)
    except ValueError:  # not a version at all
        return True
