"""The facts of Node and its packages."""

from msgspec import UNSET, Struct, UnsetType

from fp.receipts.facts.digests import ObjectDigest


class NodeRuntime(Struct, frozen=True):
    path: str
    version: str | None = None
    platform: str | None = None
    architecture: str | None = None


class NodePackage(Struct, frozen=True):
    name: str
    version: str
    files: ObjectDigest
    builds: bool = False


class Setting(Struct, frozen=True):
    value: str
    source: str  # the file or variable that set it


class Node(Struct, frozen=True):
    runtime: NodeRuntime | None
    folders: list[str]
    packages: dict[str, NodePackage]
    links: dict[str, str] = {}
    generated: dict[str, ObjectDigest] = {}
    broken: dict[str, str] = {}
    unreadable: list[str] = []
    outer: dict[str, list[str]] | UnsetType = UNSET  # each node_modules above the checkout, with its first names
    npm_settings: dict[str, Setting] | UnsetType = UNSET
