"""`fp hosts`, `fp init` and `fp collector`: setting hosts up."""

from collections.abc import Iterator

import fp
from fp.cli import options as o
from fp.cli.invocation import OK, UNSURE, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Headline, Paragraph, Table
from fp.documents.lookups import HostsResult, HostStatus
from fp.util.text import abbreviate, printable


@declare(shared=[o.PATTERNS, o.HOSTS, o.host_timeout(30.0), o.WORKDIR, o.FORMAT])
def hosts(cli: Invocation, patterns: list[str], hosts: list[str], timeout: float) -> int:
    """List the hosts as resolved, and test that each can be used."""
    result = fp.hosts(cli.open(), patterns + hosts, timeout=timeout)
    cli.show(result, view(result))
    return UNSURE if any(host.error for host in result.hosts) else OK


def view(result: HostsResult) -> Iterator[Block]:
    if not result.hosts:
        yield Paragraph("There are no hosts yet. `fp init HOST` writes an inventory.")
        return
    if failed := [status.host for status in result.hosts if status.error]:
        yield Headline("fail", f"{abbreviate(failed)} cannot be used", "bad")
    else:
        yield Headline("ok", f"{abbreviate(status.host for status in result.hosts)} can be used", "good")
    yield Table(["", *result.hosts[0].steps, "where"], [_row(status) for status in result.hosts])
    yield Entries([Entry("FAIL", status.host, status.error) for status in result.hosts if status.error])


def _row(status: HostStatus) -> list[str]:
    cells = {step: {True: "ok", False: "FAIL", None: "-"}[passed] for step, passed in status.steps.items()}
    if status.steps["workdir"]:
        cells["python"] = status.python or "none"
    place = ""
    if status.workdir:
        place = f", in {status.workdir}"
    elif not status.error:
        place = ", with no clone: for replays only"
    return [status.host, *cells.values(), status.route + place]


@declare(
    o.argument("destinations", "HOST", "As you would give them to ssh: dev@box.example.com, or an alias.", list[str]),
    o.option("--workdir DIR", "The checkout on the hosts. Default: a clone that fp finds."),
)
def init(cli: Invocation, destinations: list[str], workdir: str | None) -> None:
    """Write a first inventory."""
    path = fp.init(destinations, inventory=cli.inventory, workdir=workdir)
    print(printable(f"Wrote {path}. {'Run' if destinations else 'Add a host to it, then run'} `fp hosts`."))


@declare()
def collector(cli: Invocation) -> None:
    """Print the collector as one file, for a box without SSH."""
    from fp.transport.payload import one_file  # slow to import

    print(one_file(), end="")
