"""`fp hosts`."""

from collections.abc import Iterator

from fp.documents.lookups import HostsResult, HostStatus
from fp.report.blocks import Block, Entries, Entry, Paragraph, Table


def view(result: HostsResult) -> Iterator[Block]:
    if not result.hosts:
        yield Paragraph("There are no hosts yet. `fp init HOST` writes an inventory.")
        return
    yield Table(["", *result.hosts[0].steps, "where"], [_row(status) for status in result.hosts])
    yield Entries([Entry("FAIL", status.host, status.error) for status in result.hosts if status.error])


def _row(status: HostStatus) -> list[str]:
    cells = {step: {True: "ok", False: "FAIL", None: "-"}[passed] for step, passed in status.steps.items()}
    if status.steps["workdir"]:
        cells["python"] = status.python or "none"
    place = f", in {status.workdir}" if status.workdir else "" if status.error else ", with no clone: for replays only"
    return [status.host, *cells.values(), status.route + place]
