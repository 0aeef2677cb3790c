"""The files that a Node lock was made from: each package.json, and the workspace's settings."""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, convert

from fp.ecosystems.globs import matches_folder
from fp.ecosystems.node.formats.package_json import PackageJson, texts_in
from fp.ecosystems.syntax import last_yaml_document

ROOT = ""


class Settings(Struct):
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


def parse_settings(text: str) -> Settings:
    return convert(last_yaml_document(text), Settings) if re.search(r"\w", text) else Settings()


@dataclass(frozen=True)
class Workspace:
    """Folders are relative to the lock, and are "" or end in a slash."""

    folders: Collection[str] = ()  # those with a package.json and no lock of their own
    manifest: Callable[[str], PackageJson | None] = lambda folder: None
    is_gone: Callable[[str], bool] = lambda folder: False  # whether the checkout is known to have no such project
    settings: Settings | None = None  # None if the receipt does not have them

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
