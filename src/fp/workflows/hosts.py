"""`fp hosts`."""

from dataclasses import dataclass, replace

from msgspec import Struct

from fp.errors import HostError
from fp.inventory.model import Host
from fp.transport import ssh_config
from fp.transport.connector import INTERRUPTED
from fp.transport.link import STEPS as LINK_STEPS
from fp.workflows.visit import ask
from fp.workflows.workspace import Workspace

STEPS = (*LINK_STEPS[:-1], "workdir")


class _Ping(Struct, frozen=True):
    python: str | None
    workdir_problem: str | None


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
            request = space.request(host, "ping", has_workdir=bool(host.workdir))
            ping: _Ping = ask(space, host, request, _Ping, seconds)
            if ping.workdir_problem:
                return replace(tested, failed="workdir", error=ping.workdir_problem)
            return replace(tested, python=ping.python)
        except HostError as error:
            return replace(tested, failed=error.step if error.step in STEPS else "python", error=str(error))
        finally:
            space.observer.progress(host.name, None)

    results = space.connector.each(hosts, work)
    return [
        done or Tested(host, "", "reached", f"no answer {INTERRUPTED}")
        for host, done in zip(hosts, results, strict=True)
    ]


def _route(host: Host) -> str:
    if host.via == "local":
        return "this machine"
    if isinstance(host.via, tuple):
        return " ".join(host.via)
    route = ssh_config.route_to(host)
    through = ["a ProxyCommand"] if route[0].proxy_command else []
    through += [hop.alias for hop in route[:-1]]
    text = f"{route[-1].user}@{route[-1].place}" + (f" through {', '.join(through)}" if through else "")
    return f"{text} with ssh" if host.via == "ssh" else text
