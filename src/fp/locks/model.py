"""What every lockfile comes down to."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from packaging.markers import Marker
from packaging.version import InvalidVersion, Version

Markers = Mapping[str, str]  # an interpreter's values, as in PEP 508
MAIN = ""  # the group of what is always needed
UNSURE = "?"  # the group of what an older lock does not say when it is needed


class LockError(Exception):
    """A lockfile cannot be read. The message completes "FILE cannot be read: ..."."""


@dataclass(frozen=True)
class Wheel:
    filename: str | None
    sha256: str | None
    url: str | None = None
    path: str | None = None


@dataclass(frozen=True)
class Locked:
    name: str
    version: str | None
    specifier: str = ""  # for a requirement that is a range and not a pin
    source: str = ""  # a commit, URL or checksum that tells two of one version apart
    commit: str | None = None
    is_local: bool = False  # built from a folder, so its version is whatever that says
    place: str = ""  # for Node, where it must be installed, if the lock says
    wheels: tuple[Wheel, ...] = ()


@dataclass(frozen=True)
class Lock:
    ecosystem: Literal["python", "node", "cargo", "go"]
    packages: tuple[Locked, ...]
    remedy: str
    # For one interpreter: by group or extra, what that installs.
    select: Callable[[Markers], dict[str, list[Locked]]] = lambda markers: {}
    is_complete: bool = True  # whether it claims to name everything that gets installed
    declared: Mapping[str, str] = field(default_factory=dict)  # its copy of the manifest's direct dependencies
    edges: Mapping[str, list[tuple[str, str | None]]] = field(default_factory=dict)  # names and markers, for UNSURE
    projects: tuple[str, ...] = ()  # a workspace's root, then its members
    includes: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    unhashed: tuple[str, ...] = ()


def same_version(one: str, other: str) -> bool:
    try:
        return one == other or Version(one) == Version(other)
    except InvalidVersion:
        return False


def holds(marker: str | None, markers: Markers, **more: Any) -> bool:
    """Whether a PEP 508 marker is true. `more` gives `extra`, `extras` or `dependency_groups`."""
    if not marker:
        return True
    context: Any = "metadata" if "extra" in more else "lock_file"
    return Marker(marker).evaluate({**markers, **more}, context)


def sha256_in(text: str | None) -> str | None:
    return text.removeprefix("sha256:") if text and text.startswith("sha256:") else None


def require_format(found: object, newest: int) -> None:
    if int(str(found).partition(".")[0]) > newest:
        raise LockError(f"its format is version {found}, and this fp reads up to {newest}; upgrade fp")
