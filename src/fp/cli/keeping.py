"""archive, verify, pull, import and collector."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fp.cli import options as o
from fp.cli.options import Format
from fp.errors import UsageError

if TYPE_CHECKING:
    from fp.cli.console import Console


def _complain(console: "Console", problems: list[str], unreachable: dict[str, str]) -> int:
    """Say what went wrong, even when quiet, and give the exit code."""
    for line in [*problems, *(f"{host} is unreachable: {error}" for host, error in unreachable.items())]:
        console.notice(line)
    return 1 if problems else 3 if unreachable else 0


def archive(
    to: Annotated[str, typer.Option("--to", metavar="DEST", help="A folder, or an s3:// URL.")],
    patterns: o.Patterns = None,
    hosts: o.Hosts = None,
    pull: Annotated[bool, typer.Option("--pull", help="First fetch the receipts that were left on hosts.")] = False,
    sweep: Annotated[bool, typer.Option("--sweep", help="First snapshot every host.")] = False,
    sign: Annotated[Path | None, typer.Option(metavar="KEY", help="Sign the manifest with this SSH key.")] = None,
    prune_older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Then remove older local receipts, such as 30d, once verified.")
    ] = None,
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Print nothing on success.")] = False,
    timeout: o.HostTimeout = o.HOST_SECONDS,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Copy the store to a durable place. Made for cron."""
    from fp.cli.console import Console, finish, workspace
    from fp.receipts.store import Store
    from fp.report.storage import archive_view
    from fp.workflows import archive, history

    if not to.strip():
        raise UsageError("--to is empty. Give a folder, or an s3:// URL.")
    console, vault = Console(style, shows_progress=not quiet, may_prompt=False), Store.at(to)
    cutoff = history.moment_from(prune_older_than, "--prune-older-than") if prune_older_than else None
    with workspace(console, inventory, store, workdir) as space:
        patterns = [*(patterns or []), *(hosts or [])]
        problems, unreachable = archive.collect(space, patterns, timeout, pull=pull, sweep=sweep)
        result = archive.archive(space.store, vault, sign and sign.expanduser(), cutoff)
        result.problems += problems
        if not quiet or style is Format.JSON:
            console.show(archive_view(result, unreachable))
        finish(space, _complain(console, result.problems, unreachable))


def verify(
    place: Annotated[str | None, typer.Argument(metavar="DEST", help="An archive. Default: the store.")] = None,
    allowed_signers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Require signatures by these keys; see ssh-keygen(1).")
    ] = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Check a store or an archive for damage."""
    from fp.cli.console import Console, finish, workspace
    from fp.report.storage import verify_view
    from fp.workflows.verify import verify

    console = Console(style)
    with workspace(console, inventory, place or store) as space:
        result = verify(space.store, allowed_signers)
        console.show(verify_view(result))
        finish(space, 1 if result.damaged or space.store.problems else 0)


def pull(
    patterns: o.Patterns = None,
    hosts: o.Hosts = None,
    timeout: o.HostTimeout = o.HOST_SECONDS,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Fetch the receipts that the one-file collector left on hosts."""
    from fp.cli.console import Console, finish, workspace
    from fp.report.storage import taken_view
    from fp.workflows import transfer

    console = Console(style)
    with workspace(console, inventory, store, workdir) as space:
        targets = space.hosts([*(patterns or []), *(hosts or [])])
        if not targets:
            raise UsageError(
                "There are no hosts to pull from. `fp init HOST` writes an inventory; `fp import` takes files."
            )
        taken = transfer.pull(space, targets, timeout)
        console.show(taken_view(taken))
        finish(space, _complain(console, taken.refused, taken.unreachable))


def import_files(
    files: Annotated[list[Path], typer.Argument(metavar="FILE", help="Receipts, or folders of them.")],
    host: Annotated[str | None, typer.Option(metavar="NAME", help="Record them under this host's name.")] = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Take receipts in from files."""
    from fp.cli.console import Console, finish, workspace
    from fp.report.storage import taken_view
    from fp.workflows import transfer

    console = Console(style)
    with workspace(console, inventory, store) as space:
        taken = transfer.import_files(space, files, host)
        console.show(taken_view(taken))
        finish(space, _complain(console, taken.refused, {}) and 2)


def collector(inventory: o.InventoryFile = None, store: o.StorePlace = None) -> None:
    """Print the collector as one file, for a box without SSH."""
    from fp.transport.bootstrap import one_file

    print(one_file(), end="")
