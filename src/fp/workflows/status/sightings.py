"""What a host said of its checkouts: now, or when it last answered."""

import re
from collections.abc import Sequence

from msgspec import Struct, structs

from fp.inventory.model import LOCAL, Host
from fp.protocol.requests import ListCheckouts
from fp.receipts.facts.common import GitId
from fp.receipts.model import now
from fp.remote.client import query
from fp.util.files import with_tilde
from fp.workspace.model import Workspace
from fp.workspace.notes import read_note, write_note


class SeenCheckout(Struct, frozen=True):
    path: str
    branch: str | None
    commit: GitId
    uncommitted: int | None
    parents: dict[GitId, list[GitId]]  # of its newest commits that are not on the trunk, as far as the host knows


class SeenProcess(Struct, frozen=True):
    path: str
    pid: int
    command: str


class Sighting(Struct, frozen=True):
    checkouts: list[SeenCheckout]
    leftovers: list[SeenProcess]
    home: str
    problems: list[str]
    seen_at: str = ""

    def short_path(self, path: str) -> str:
        return with_tilde(path, self.home)


def look_at(workspace: Workspace, host: Host, trunk: Sequence[str], seconds: float) -> Sighting:
    """Ask a host, and remember its answer. `trunk` has the trunk's newest commits."""
    request = ListCheckouts(workspace.project, trunk, searches_home=host.name != LOCAL)
    sighting: Sighting = structs.replace(query(workspace, host, request, Sighting, seconds), seen_at=now())
    if host.name != LOCAL:
        write_note(workspace, f"host {host.name}", sighting)
    return sighting


def last_sighting(workspace: Workspace, host: str) -> Sighting | None:
    return read_note(workspace, f"host {host}", Sighting)


def known_branches(workspace: Workspace) -> list[str]:
    """Name this checkout's branches and the hosts' as they were last seen, without asking any host."""
    repository = workspace.repository
    names = repository.read("for-each-ref", "--format=%(refname:short)", "refs/heads").split() if repository else []
    for host in workspace.inventory.hosts:
        sighting = last_sighting(workspace, host)
        branches = [each.branch for each in sighting.checkouts if each.branch] if sighting else []
        names += [*branches, *(f"{host}:{branch}" for branch in branches)]
    # A shell puts a completion on the command line as it is.
    return [name for name in dict.fromkeys(names) if re.fullmatch(r"[\w@.:/+-]+", name)]
