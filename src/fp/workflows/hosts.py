"""`fp hosts` and `fp init`."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct

from fp.collector.kinds import INVENTORIES
from fp.errors import FpError, HostError, UsageError
from fp.inventory.model import LOCAL, Host
from fp.transport import ssh_config
from fp.transport.connector import INTERRUPTED
from fp.transport.link import STEPS as LINK_STEPS
from fp.workflows.visit import ask
from fp.workflows.workspace import Workspace

STEPS = (*LINK_STEPS[:-1], "workdir")


class _Ping(Struct, frozen=True):
    workdir: str
    python: str | None


@dataclass(frozen=True)
class Tested:
    host: Host
    route: str
    failed: str | None = None  # one of STEPS
    error: str | None = None
    python: str | None = None


def try_hosts(space: Workspace, hosts: list[Host], seconds: float) -> list[Tested]:
    def work(host: Host) -> Tested:
        tested = Tested(host, "")
        space.observer.progress(host.name, "connecting")
        try:
            tested = Tested(host, _route(host))
            ping: _Ping = (
                ask(space, host, space.request(host, "ping"), _Ping, seconds)
                if host.workdir
                else _bare_ping(space, host, seconds)
            )
            return replace(tested, python=ping.python)
        except HostError as error:
            step = error.step if error.step in STEPS else "workdir" if "workdir" in str(error) else "python"
            return replace(tested, failed=step, error=str(error))
        finally:
            space.observer.progress(host.name, None)

    results = space.connector.each(hosts, work)
    return [
        done or Tested(host, "", "reached", f"no answer {INTERRUPTED}")
        for host, done in zip(hosts, results, strict=True)
    ]


def _bare_ping(space: Workspace, host: Host, seconds: float) -> _Ping:
    ask(
        space,
        replace(host, workdir="/"),
        space.request(replace(host, python=None), "describe", revision="HEAD"),
        object,
        seconds,
    )
    raise HostError("it has no workdir; set `workdir` to the checkout there, or pass --workdir")


def _route(host: Host) -> str:
    if host.via == "local":
        return "this machine"
    if isinstance(host.via, tuple):
        return " ".join(host.via)
    *jumps, last = ssh_config.route_to(host)
    through = [hop.alias for hop in jumps] + ["a ProxyCommand"] * bool((jumps or [last])[0].proxy_command)
    return (
        f"{last.user}@{last.place}"
        + (f" through {', '.join(through)}" if through else "")
        + " with ssh" * (host.via == "ssh")
    )


def write_inventory(space_root: str, path: Path | None, destinations: Sequence[str], workdir: str | None) -> Path:
    from fp.inventory.hosts import destination
    from fp.inventory.nodes import Node

    folder = Path(space_root)
    for existing in [path] if path else [folder / name for name in INVENTORIES]:
        if os.path.lexists(existing):
            raise UsageError(f"{existing} exists already, and was left as it is. Add hosts to it under `hosts:`.")
    path = path or folder / INVENTORIES[0]
    hosts: dict[str, str] = {}
    for text in destinations:
        try:
            address = destination(Node(text, path, 0))["address"]
        except UsageError as error:
            raise UsageError(str(error).partition("line 0: ")[2]) from None
        name = address if re.fullmatch(r"[\d.]+|.*:.*", address) else address.partition(".")[0]
        name = name if name not in (*hosts, LOCAL) and ":" not in name else f"scratch{len(hosts) + 1}"
        hosts[name] = text
    home = os.path.expanduser("~")
    guess = "~" + space_root[len(home) :] if space_root.startswith(home + "/") else f"~/{folder.name}"
    entries = "".join(f"  {_scalar(name)}: {_scalar(text)}\n" for name, text in hosts.items())
    text = _TEMPLATE.format(workdir=_scalar(workdir or guess), hosts=entries or "  # scratch1: dev@box1.example.com\n")
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise FpError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[\w/.][\w/.@:-]*\w|~/[\w/.-]+", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


_TEMPLATE = """\
# The hosts that fp compares with this checkout. `fp hosts` tests them.
defaults:
  workdir: {workdir}  # the checkout on each host
  # init: . ~/.profile  # runs first, to get the environment that the work had
  # setup: uv sync --frozen  # prepares the fresh checkout of a replay

hosts:  # NAME: [user@]address[:port], or an alias from ~/.ssh/config
{hosts}
# command: [pytest, -q]  # what `fp replay` and `fp gate` take when none is given
"""
