"""An inventory as the rest of fp sees it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from fp.protocol.requests import Services
from fp.receipts.model import LOCAL as LOCAL
from fp.util.hashing import digest_of

ALL = "all"  # the pattern for every host
PREVIOUS, MAJORITY = "previous", "majority"  # baselines


def link_seconds(text: str) -> float | None:
    """Read a link's time limit, or return None. One under 5 s would fall between two heartbeats."""
    return float(text) if re.fullmatch(r"\d{1,8}(\.\d+)?", text) and float(text) >= 5 else None


def is_variable_name(name: str) -> bool:
    return re.fullmatch(r"[A-Za-z_][A-Za-z\d_]*", name) is not None


@dataclass(frozen=True)
class Host:
    name: str
    address: str = ""  # a host name, or an ssh_config alias
    user: str | None = None
    port: int | None = None
    identity_file: str | None = None
    known_hosts: str | None = None
    ssh_config: str | None = None
    host_key_checking: Literal["strict", "accept-new"] | None = None
    via: Literal["local", "ssh"] | tuple[str, ...] | None = None
    link_timeout: float | None = None
    workdir: str | None = None
    python: str | None = None
    init: str | None = None
    setup: str | None = None
    carry: tuple[str, ...] = ()  # from the checkout's root
    env: tuple[tuple[str, str], ...] = ()  # names and values
    services: Services | None = None
    tags: tuple[str, ...] = ()

    @property
    def machine(self) -> str:
        """A digest of how it is reached."""
        return digest_of(ascii((self.address, self.user, self.port, self.via, self.ssh_config)).encode())


# The fields of a Host that can change a result. Receipts hold a digest of them in this order.
RUN_SETTINGS = ("carry", "env", "services", "setup", "init", "python")


@dataclass(frozen=True)
class Acceptance:
    reason: str
    checks: tuple[str, ...]
    hosts: tuple[str, ...] = ("*",)
    subjects: tuple[str, ...] = ("*",)


@dataclass(frozen=True)
class NamedCommand:
    argv: tuple[str, ...]
    folder: str | None = None  # from the checkout's root
    paths: tuple[str, ...] = ()  # the files and folders that its result depends on, if not all


@dataclass(frozen=True)
class Inventory:
    path: Path | None = None
    hosts: dict[str, Host] = field(default_factory=dict)
    local: Host = Host(LOCAL, via="local")
    commands: dict[str, NamedCommand] = field(default_factory=dict)  # the name of `command` is ""
    tests: tuple[str, ...] = ()  # globs of files that `fp review` is to take for tests, or with `!` for code
    watch_env: tuple[str, ...] = ()
    audited: bool = False
    accept: tuple[Acceptance, ...] = ()
    store: str | None = None
    defaults: dict[str, Any] = field(default_factory=dict)  # fields of a Host, for one that is typed as an address
    needs_ansible: bool = False  # `ansible-inventory` read it, so it has only hosts
