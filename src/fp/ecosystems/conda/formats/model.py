"""What the locks of conda and pixi come down to."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from fp.ecosystems.locks import MAIN, LockedPackage, LockError


@dataclass(frozen=True)
class Pin:
    """One conda package of a lock. One that is built from source has no version."""

    name: str
    version: str = ""
    build: str = ""
    sha256: str = ""
    group: str = MAIN  # conda-lock's category
    depends: tuple[str, ...] = ()
    provides: tuple[str, ...] = ()  # Python distributions


@dataclass(frozen=True)
class PypiPin:
    package: LockedPackage
    group: str = MAIN
    depends: tuple[str, ...] = ()  # under any marker


@dataclass
class Solution:
    """The packages of one environment on one platform."""

    platform: str
    subdir: str
    conda: list[Pin] = field(default_factory=list)
    pypi: list[PypiPin] = field(default_factory=list)


@dataclass(frozen=True)
class CondaLock:
    environments: Mapping[str, list[Solution]]  # only pixi has more than one, or names them
    channels: Mapping[str, list[str]] = field(default_factory=dict)  # by environment
    sources: tuple[str, ...] = ()  # the files that conda-lock made it from


def is_archive(location: str) -> bool:
    return re.split("[#?]", location)[0].endswith((".conda", ".tar.bz2"))


def named_by(url: str) -> tuple[str, str, str]:
    """Return the name, version and build in an archive's URL."""
    file = unquote(re.split("[#?]", url)[0].rpartition("/")[2])
    found = re.fullmatch(r"(.+)-([^-]+)-([^-]+)\.(?:conda|tar\.bz2)", file)
    if not found:
        raise LockError(f"`{file[:60]}` is not the name of a conda package's file")
    return found[1].lower(), found[2], found[3]


def from_pypi(name: str, version: str | None, location: str) -> LockedPackage:
    commit = re.search(r"[#@]([0-9a-f]{40})\b", location) if location.startswith("git+") else None
    is_local = ("://" not in location or location.startswith("file:")) and not location.endswith(".whl")
    return LockedPackage(name, version, source=location, commit=commit and commit[1], is_local=is_local)
