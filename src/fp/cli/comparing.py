"""sweep, diff and why."""

from typing import Annotated

import typer

from fp.cli import options as o
from fp.cli.options import Format


def sweep(
    patterns: o.Patterns = None,
    hosts: o.Hosts = None,
    baseline: Annotated[
        str,
        typer.Option(
            metavar="REF", autocompletion=o.complete_host, help="A host, a receipt id, `previous` or `majority`."
        ),
    ] = "local",
    timeout: o.HostTimeout = o.HOST_SECONDS,
    strict: o.Strict = False,
    everything: o.Everything = False,
    verify_wheels: o.VerifyWheels = False,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Compare this checkout with every host, and name what differs."""
    from fp.cli.console import Console, finish, workspace
    from fp.report import comparison
    from fp.workflows import sweep
    from fp.workflows.assess import Options

    console = Console(style)
    with workspace(console, inventory, store, workdir) as space:
        patterns = [*(patterns or []), *(hosts or [])]
        report = sweep.sweep(space, patterns, baseline, timeout, Options(strict, verify_wheels))
        console.show(comparison.view(report, everything=everything))
        finish(space, report.exit_code)


def diff(
    references: Annotated[
        list[str],
        typer.Argument(
            metavar="REF",
            autocompletion=o.complete_host,
            help="Ids, hosts or files; the baseline first.",
        ),
    ],
    strict: o.Strict = False,
    everything: o.Everything = False,
    verify_wheels: o.VerifyWheels = False,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Compare two or more receipts."""
    from fp.cli.console import Console, finish, workspace
    from fp.report import comparison
    from fp.workflows.assess import Options
    from fp.workflows.diff import diff

    console = Console(style)
    with workspace(console, inventory, store) as space:
        report = diff(space, references, Options(strict, verify_wheels))
        console.show(comparison.view(report, everything=everything))
        finish(space, report.exit_code)


def why(
    name: Annotated[str, typer.Argument(help="A module, or a distribution.")],
    host: o.OneHost = None,
    timeout: o.HostTimeout = o.HOST_SECONDS,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Say where one import loads from, and who asked for it."""
    from fp.cli.console import Console, finish, workspace
    from fp.report import lookups
    from fp.workflows.why import why

    console = Console(style)
    with workspace(console, inventory, store, workdir) as space:
        result = why(space, space.host(host), name, timeout)
        console.show(lookups.why_view(result))
        finish(space, 0 if result.located.origin or result.located.distribution else 1)
