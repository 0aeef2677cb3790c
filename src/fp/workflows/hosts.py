"""`fp init` and `fp hosts`: writing an inventory, and trying its hosts."""

import itertools
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct, structs

from fp.documents.lookups import HostsResult, HostStatus
from fp.git.repository import find_root
from fp.inventory.model import Host
from fp.inventory.patterns import as_patterns, name_problem, parse_destination
from fp.project.file_kinds import INVENTORIES
from fp.protocol.requests import Ping
from fp.remote.client import query
from fp.transport.connector import INTERRUPTED
from fp.transport.link import STEPS as LINK_STEPS
from fp.transport.ssh import config
from fp.util.errors import FpError, HostError, UsageError
from fp.workspace.arguments import require_seconds
from fp.workspace.command_line import as_recorded
from fp.workspace.model import Workspace

STEPS = (*LINK_STEPS[:-1], "workdir")
_TEMPLATE = """\
# The hosts that fp compares with this checkout. `fp hosts` tests them.
defaults:
  {workdir} # the checkout on each host; without it, fp looks for a clone below the home
  # init: . ~/.profile # runs first, to get the variables that the work had
  # setup: uv sync --frozen # prepares the fresh checkout of a replay, in place of what fp would do

hosts: # NAME: [user@]address[:port], or an alias from ~/.ssh/config
{hosts}
# command: [pytest, -q] # what `fp replay` and `fp gate` take when none is given
"""


class _PingAnswer(Struct, frozen=True):
    workdir: str | None = None
    python: str | None = None
    workdir_problem: str | None = None


def hosts(workspace: Workspace, patterns: Sequence[str] = (), *, timeout: float = 30.0) -> HostsResult:
    """Resolve the matching hosts, and test step by step that each can be used."""
    require_seconds(timeout)
    targets = workspace.hosts(patterns)
    results = workspace.connector.each(targets, lambda host: _test_host(workspace, host, timeout))
    pairs = zip(targets, results, strict=True)
    return HostsResult(hosts=[done or _status(host, "", "reached", f"no answer {INTERRUPTED}") for host, done in pairs])


def _test_host(workspace: Workspace, host: Host, seconds: float) -> HostStatus:
    route = ""
    workspace.observer.progress(host.name, "connecting")
    try:
        route = _describe_route(host)
        answer: _PingAnswer = query(workspace, host, Ping(), _PingAnswer, seconds)
    except HostError as error:
        return _status(host, route, error.step if error.step in STEPS else "python", str(error))
    finally:
        workspace.observer.progress(host.name, None)
    if answer.workdir_problem:
        return _status(host, route, "workdir", answer.workdir_problem)
    status = _status(host, route, None, None)
    steps = status.steps if answer.workdir else status.steps | {"workdir": None}  # a replay needs none
    return structs.replace(status, steps=steps, workdir=host.workdir or answer.workdir, python=answer.python)


def _status(host: Host, route: str, failed: str | None, error: str | None) -> HostStatus:
    reached = STEPS.index(failed) if failed else len(STEPS)
    steps = {step: None if index > reached else index < reached for index, step in enumerate(STEPS)}
    return HostStatus(
        host=host.name, route=route, workdir=host.workdir, tags=list(host.tags), steps=steps, python=None, error=error
    )


def _describe_route(host: Host) -> str:
    if host.via == "local":
        return "this machine"
    if isinstance(host.via, tuple):
        return " ".join(as_recorded(host.via))
    route = config.route_to(host)
    through = ["a ProxyCommand"] if route[0].proxy_command else []
    through += [hop.alias for hop in route[:-1]]
    text = f"{route[-1].user}@{route[-1].place}" + (f" through {', '.join(through)}" if through else "")
    return f"{text} with ssh" if host.via == "ssh" or any(hop.unsupported for hop in route) else text


def init(
    destinations: Sequence[str] = (),
    *,
    path: str | Path = ".",
    inventory: str | Path | None = None,
    workdir: str | None = None,
) -> Path:
    """Write a first inventory for the checkout around `path`, and return where. None is ever overwritten."""
    folder = Path(find_root(os.path.realpath(path)) or os.path.realpath(path))
    candidates = [Path(inventory)] if inventory else [folder / name for name in INVENTORIES]
    for existing in candidates:
        if os.path.lexists(existing):
            raise UsageError(f"{existing} exists already, and was left as it is. Add hosts to it under `hosts:`.")
    file = candidates[0]
    hosts = _name_hosts(as_patterns(destinations))
    place = f"workdir: {_yaml_scalar(workdir)}" if workdir else f"# workdir: {_yaml_scalar('~/' + folder.name)}"
    entries = "".join(f"  {_yaml_scalar(name)}: {_yaml_scalar(text)}\n" for name, text in hosts.items())
    text = _TEMPLATE.format(workdir=place, hosts=entries or "  # scratch1: dev@box1.example.com\n")
    if (folder / "package.json").exists() and not (folder / "pyproject.toml").exists():
        text = text.replace("uv sync --frozen", "npm ci").replace("[pytest, -q]", "[npm, test]")
    try:
        with file.open("x", encoding="utf-8", errors="replace") as stream:
            stream.write(text)
    except OSError as error:
        raise FpError(f"Cannot write {file}: {error.strerror}.") from None
    return file


def _name_hosts(destinations: Sequence[str]) -> dict[str, str]:
    """Give each host a name that is free and allowed: the first label of its address, or else a number."""
    hosts: dict[str, str] = {}
    for text in dict.fromkeys(destinations):
        address = parse_destination(text)["address"]
        short = address if re.fullmatch(r"[\d.]+", address) else address.partition(".")[0]
        names = itertools.chain([short], (f"scratch{number}" for number in itertools.count(len(hosts) + 1)))
        hosts[next(name for name in names if name not in hosts and ":" not in name and not name_problem(name))] = text
    return hosts


def _yaml_scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[\w/.][\w/.@:-]*\w|~/[\w/.-]+", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)
