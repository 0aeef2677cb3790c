"""`fp fix`."""

from collections.abc import Iterator
from typing import Any

import fp
from fp.cli import options as o
from fp.cli.invocation import BAD, OK, UNSURE, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Headline
from fp.cli.views import findings_view
from fp.documents.fleet import FixResult, HostFix
from fp.util.text import abbreviate


@declare(
    o.argument("patterns", "HOST", "Names, globs or tags.", list[str], **o.COMPLETES_HOSTS),
    o.flag("--yes -y", "Do not ask first."),
    o.flag("--processes", "Also end the processes that were left over in the checkout."),
    o.option("--timeout SECONDS", "For each installer's command.", float, 1800.0),
    shared=[o.WORKDIR, o.FORMAT],
)
def command(cli: Invocation, **options: Any) -> int:
    """Bring hosts' packages back to their own locks. It shows the commands, and asks first."""
    result = fp.fix(cli.open(), **options)
    cli.show(result, view(result))
    if any(not host.is_mended and not host.error for host in result.hosts):
        return BAD
    return UNSURE if any(host.error for host in result.hosts) else OK


def view(result: FixResult) -> Iterator[Block]:
    names = abbreviate(host.host for host in result.hosts)
    if unmended := [host.host for host in result.hosts if not host.is_mended]:
        yield Headline("not fixed", f"fp could not mend all of {abbreviate(unmended)}", "bad")
    elif stopped := [host.host for host in result.hosts if any(each.severity == "stop" for each in host.left)]:
        yield Headline("drift", f"What still stops {abbreviate(stopped)} is nothing that fp can mend", "bad")
    elif any(host.steps or host.processes for host in result.hosts):
        yield Headline("fixed", f"All that fp can mend on {names} is mended", "good")
    else:
        yield Headline("ok", f"There is nothing for fp to mend on {names}", "good")
    yield Entries([entry for host in result.hosts for entry in _entries(host)])
    yield from findings_view([(host.host, host.left) for host in result.hosts], everything=False)


def _entries(host: HostFix) -> Iterator[Entry]:
    for pid, command in host.processes.items():
        yield Entry("ended", host.host, f"`{command}` (pid {pid})")
    for step in host.steps:
        if step.exit_code == 0:
            yield Entry("ran", host.host, f"`{step.command}`")
        elif step.exit_code:
            yield Entry("FAIL", host.host, f"`{step.command}` ended with exit {step.exit_code}")
    if host.error:
        yield Entry("unknown", host.host, host.error)
