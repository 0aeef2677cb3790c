"""init and hosts."""

import os
from typing import Annotated

import typer

from fp.cli import options as o
from fp.cli.options import Format


def init(
    destinations: Annotated[
        list[str] | None,
        typer.Argument(metavar="HOST", help="As you would give them to ssh: dev@box.example.com, or an alias."),
    ] = None,
    workdir: Annotated[
        str | None, typer.Option(metavar="DIR", help="The checkout on the hosts. Default: where it is here.")
    ] = None,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Write a first inventory."""
    from fp.collector.repository import find_root
    from fp.report.blocks import printable
    from fp.workflows.init import write_inventory

    path = write_inventory(find_root(os.getcwd()) or os.getcwd(), inventory, destinations or [], workdir)
    print(
        printable(f"Wrote {path}. Check its `workdir`{'' if destinations else ' and add a host'}, then run `fp hosts`.")
    )


def hosts(
    patterns: o.Patterns = None,
    named: o.Hosts = None,
    timeout: o.HostTimeout = 30.0,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """List the hosts as resolved, and test that each can be used."""
    from fp.cli.console import Console, finish, workspace
    from fp.report.lookups import hosts_view
    from fp.workflows.hosts import try_hosts

    console = Console(style)
    with workspace(console, inventory, store, workdir) as space:
        results = try_hosts(space, space.hosts([*(patterns or []), *(named or [])], need_workdir=False), timeout)
        console.show(hosts_view(results))
        finish(space, 3 if any(tested.failed for tested in results) else 0)
