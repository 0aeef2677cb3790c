"""run, replay, gate and explain. What follows `--` reaches them as `ctx.obj`."""

import shlex
from typing import TYPE_CHECKING, Annotated

import typer

from fp.cli import options as o
from fp.cli.options import Format
from fp.collector.portable import portable
from fp.report.blocks import printable

if TYPE_CHECKING:
    from fp.cli.console import Console
    from fp.receipts.model import Stored


def run(
    ctx: typer.Context,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="-- ARGV", help="The command. No shell reads it.")
    ] = None,
    host: o.OneHost = None,
    timeout: o.CommandTimeout = None,
    junit: o.Junit = None,
    everything: o.Everything = False,
    verify_wheels: o.VerifyWheels = False,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Run a command, and keep a receipt. Exits as the command did."""
    from fp.cli.console import Console, workspace
    from fp.report import comparison
    from fp.workflows.assess import Options
    from fp.workflows.run import exit_code_of, run

    console = Console(style)
    with workspace(console, inventory, store, workdir) as space:
        argv = [*map(portable, words), *([] if ctx.obj is None else ["--", *ctx.obj])] if words else ctx.obj or []
        report = run(space, host, argv, timeout, junit, Options(verify_wheels=verify_wheels))
        console.show(comparison.view(report, everything=everything), beside_output=True)
        raise typer.Exit(exit_code_of(report, space.connector.interrupted))


def _confirm_stranger(console: "Console", stored: "Stored | None", command: str) -> None:
    if stored and not stored.witnessed:
        console.confirm(
            f"{stored.id} was not witnessed by this controller, so its command may be anyone's:\n  {printable(command)}"
        )


def replay(
    ctx: typer.Context,
    reference: Annotated[str, typer.Argument(metavar="REF", help="A receipt id, or any git revision.")] = "HEAD",
    hosts: o.Hosts = None,
    timeout: o.CommandTimeout = None,
    junit: o.Junit = None,
    with_changes: Annotated[
        bool, typer.Option("--with-changes", help="Send this checkout's uncommitted changes too.")
    ] = False,
    in_place: Annotated[bool, typer.Option("--in-place", help="Run in the workdir, if it holds that content.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Leave the fresh checkout on the host.")] = False,
    yes: o.Yes = False,
    strict: o.Strict = False,
    everything: o.Everything = False,
    verify_wheels: o.VerifyWheels = False,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Run the exact command at the exact commit, in a fresh checkout.

    It is judged against the original run. A command after `--` takes the place of the recorded one.
    """
    from fp.checks.findings import some
    from fp.cli.console import Console, finish, workspace
    from fp.report import comparison
    from fp.workflows import planning, replay
    from fp.workflows.assess import Options

    console, how = Console(style), replay.How(timeout, junit, keep, in_place)
    with workspace(console, inventory, store, workdir) as space:
        targets = space.hosts(hosts or ["local"], need_workdir=in_place)
        plan = planning.plan(space, reference, targets, ctx.obj or [], with_changes=with_changes)
        if not yes:
            _confirm_stranger(console, plan.command_from, str(plan.command))
        changes = f" with {len(plan.changes.modes)} changed files" if plan.changes.modes else ""
        where = some(host.name for host in plan.hosts)
        console.notice(f"replaying {plan.commit.id[:7]}{changes} on {where}: {printable(str(plan.command))}")
        if plan.changes.held_back:
            console.notice(f"not sending {some(plan.changes.held_back)}, which may hold secrets")
        console.labels_output = len(plan.hosts) > 1
        report = replay.replay(space, plan, how, Options(strict, verify_wheels))
        console.show(comparison.view(report, everything=everything))
        finish(space, report.exit_code)


def gate(
    ctx: typer.Context,
    revision: Annotated[str | None, typer.Argument(metavar="REV", help="Default: the working tree.")] = None,
    hosts: o.Hosts = None,
    trust_imported: Annotated[
        bool, typer.Option("--trust-imported", help="Count receipts that were not witnessed here too.")
    ] = False,
    strict: o.Strict = False,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Ask whether a green receipt vouches for this content.

    The command goes after `--`. Default: the inventory's `command`.
    """
    from fp.cli.console import Console, finish, workspace
    from fp.report.gate import view
    from fp.workflows import gate
    from fp.workflows.assess import Options
    from fp.workflows.pull_request import for_pull_request

    console = Console(style, shows_progress=False)
    with workspace(console, inventory, store) as space:
        result = gate.gate(space, revision, hosts or [], ctx.obj or [], Options(strict), trust=trust_imported)
        console.show(view(result, for_pull_request(space, result) if style is Format.MARKDOWN else None))
        finish(space, 0 if result.passed else 1)


def explain(
    ctx: typer.Context,
    good: Annotated[str, typer.Argument(autocompletion=o.complete_host, help="The receipt of the run that went well.")],
    bad: Annotated[
        str, typer.Argument(autocompletion=o.complete_host, help="The receipt of the same command, ending otherwise.")
    ],
    max_runs: Annotated[int, typer.Option(metavar="N", min=1, help="Stop after this many experiments.")] = 60,
    allow_installs: Annotated[
        bool, typer.Option("--allow-installs", help="Try package versions too, in a throwaway folder.")
    ] = False,
    timeout: o.CommandTimeout = None,
    yes: o.Yes = False,
    workdir: o.Workdir = None,
    style: o.FormatChoice = Format.TEXT,
    inventory: o.InventoryFile = None,
    store: o.StorePlace = None,
) -> None:
    """Find by experiment which difference flips the outcome."""
    from fp.cli.console import Console, finish, workspace
    from fp.report.explanation import view
    from fp.workflows import explain
    from fp.workflows.references import find

    console = Console(style)
    with workspace(console, inventory, store, workdir) as space:
        pair = find(space, good), find(space, bad)
        argv = explain.command_of(*pair, ctx.obj or [])
        for stored in () if yes else pair:
            _confirm_stranger(console, stored, shlex.join([*explain.settings_of(space, stored), *argv]))
        result = explain.explain(space, *pair, argv, most_runs=max_runs, timeout=timeout, allow_installs=allow_installs)
        console.show(view(result))
        finish(space, 0 if result.verdict == "explained" else 3)
