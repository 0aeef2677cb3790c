"""The results of `fp why` and `fp hosts`."""

from typing import Literal

from msgspec import Struct


class Mention(Struct, frozen=True):
    """A line of a manifest or a lock. `detail` is a version or a range."""

    file: str
    detail: str
    group: str | None = None


class WhyResult(Struct, frozen=True, kw_only=True):
    """Where one import loads from, and who asked for it."""

    schema: Literal["fp.why/1"] = "fp.why/1"
    name: str
    host: str
    module: str | None
    origin: str | None
    place: str | None
    distribution: str | None
    version: str | None
    required_by: list[str]
    declared: list[Mention]
    locked: list[Mention]
    unreadable: dict[str, str]
    is_project: bool = False


class HostStatus(Struct, frozen=True, kw_only=True):
    """One host as resolved. Each of `steps` passed, failed, or (null) was not reached."""

    host: str
    route: str
    workdir: str | None
    tags: list[str]
    steps: dict[str, bool | None]
    python: str | None
    error: str | None


class HostsResult(Struct, frozen=True, kw_only=True):
    """Whether each host can be used."""

    schema: Literal["fp.hosts/1"] = "fp.hosts/1"
    hosts: list[HostStatus]
