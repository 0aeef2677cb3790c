"""log, show and export."""

import enum
import itertools
from typing import Annotated

import typer

from fp.cli import options as o
from fp.cli.options import Format
from fp.errors import FpError


class ExportFormat(enum.StrEnum):
    JSON = "json"
    IN_TOTO = "in-toto"


def log(
    hosts: o.Hosts = None,
    commit: Annotated[str | None, typer.Option(metavar="REV", help="Only receipts at this commit.")] = None,
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="An age such as 12h or 30d, or a date.")] = None,
    changes: Annotated[bool, typer.Option("--changes", help="List when each difference first appeared.")] = False,
    limit: Annotated[
        int | None, typer.Option("--limit", "-n", metavar="N", min=0, help="0 for all. Default: 20, or 500 as JSON.")
    ] = None,
    everything: o.Everything = False,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """List receipts, newest first."""
    from fp.cli.console import Console, workspace
    from fp.report import receipts
    from fp.workflows import history

    console = Console(style)
    most = limit if limit is not None else 0 if everything else 500 if style is Format.JSON else 20
    with workspace(console, inventory, store) as space:
        if store and not space.store.shelf.exists() and store != space.inventory.store:
            console.notice(f"There is no store at {space.store.shelf.location} yet.")
        found = history.receipts(space, hosts or [], commit, history.moment_from(since, "--since") if since else None)
        if changes:
            from fp.workflows.changes import changes as changes_in

            events = list(itertools.islice(changes_in(space, found, everything=everything), most + 1 if most else None))
            console.show(receipts.changes_view(events[: most or None], has_more=0 < most < len(events)))
        else:
            listed = list(itertools.islice(found, most + 1 if most else None))
            location = space.store.shelf.location
            console.show(receipts.log_view(listed[: most or None], has_more=0 < most < len(listed), location=location))


def show(
    reference: o.Reference,
    freeze: Annotated[bool, typer.Option("--freeze", help="Print only the packages, as `pip freeze` would.")] = False,
    everything: o.Everything = False,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Show one receipt, with its findings and its output."""
    from fp.cli.console import Console, workspace
    from fp.report import receipts
    from fp.report.blocks import Verbatim, View, printable
    from fp.workflows.assess import Assessor
    from fp.workflows.references import find

    console = Console(style)
    with workspace(console, inventory, store) as space:
        stored = find(space, reference)
        receipt = stored.receipt
        if freeze:
            if not receipt.subject.packages:
                reason = receipt.subject.unknown.get("packages", "the host had no Python for the project")
                raise FpError(f"{stored.id} has no list of packages: {reason}.")
            lines = receipts.freeze(receipt.subject)
            return console.show(
                View([Verbatim("\n".join(map(printable, lines)))], {"schema": "fp.freeze/1", "lines": lines})
            )
        assessor = Assessor(space)
        digests = {
            "setup_output": receipt.replay.setup_log if receipt.replay else None,
            "output": receipt.run.log if receipt.run else None,
        }
        logs = {name: data for name, digest in digests.items() if (data := space.objects.read(digest)) is not None}
        report = assessor.alone(assessor.side(stored))
        return console.show(receipts.show_view(report, space.store.document(stored), logs, everything=everything))


def export(
    reference: o.Reference,
    style: Annotated[
        ExportFormat, typer.Option("--format", help="fp's own file, or an in-toto Statement.")
    ] = ExportFormat.JSON,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Print a receipt as one file that stands alone."""
    from fp.cli.console import Console, print_json, workspace
    from fp.receipts import exchange, in_toto
    from fp.workflows.assess import Assessor
    from fp.workflows.references import find

    with workspace(Console(Format.JSON), inventory, store) as space:
        stored = find(space, reference)
        if style is ExportFormat.JSON:
            return print_json(exchange.export(space.store, stored))
        assessor = Assessor(space)
        is_sound = assessor.alone(assessor.side(stored)).verdict == "match"
        return print_json(in_toto.statement(stored, space.store.document(stored), space.objects, is_sound=is_sound))
