"""`fp show` and `fp export`."""

import shlex
from collections.abc import Iterator
from typing import Literal

import fp
from fp.cli import options as o
from fp.cli.console import print_json
from fp.cli.invocation import Invocation, declare
from fp.cli.render import Block, Headline, Paragraph, Table, Verbatim
from fp.cli.views import describe_run, findings_view
from fp.documents.receipts import ReceiptDetails
from fp.documents.report import RunSummary
from fp.receipts import codec
from fp.util.text import count, printable, without_colour


@declare(o.flag("--freeze", "Print only the packages, as `pip freeze` would."), shared=[o.REFERENCE, o.ALL, o.FORMAT])
def show(cli: Invocation, reference: str, freeze: bool, everything: bool) -> None:
    """Show one receipt, with its findings and its output."""
    if freeze:
        packages = fp.freeze(cli.open(), reference)
        cli.show(packages, [Verbatim("\n".join(map(printable, packages.lines)))])
    else:
        details = fp.show(cli.open(), reference)
        cli.show(details, view(details, everything=everything))


def view(details: ReceiptDetails, *, everything: bool) -> Iterator[Block]:
    if details.run:
        yield _headline(details, details.run)
    yield Table(["", ""], list(_rows(details)))
    yield from findings_view([(details.host, details.findings)], everything=everything)
    if everything and details.touched:
        states = {True: "there", False: "not there", None: "unknown"}
        rows = [[thing.kind, thing.name, thing.path or states[thing.is_there]] for thing in details.touched]
        yield Table(["touched", "name", "found"], sorted(rows))
    for title, text in (("Setup output:", details.setup_output), ("Output:", details.output)):
        if text:
            yield from (Paragraph(title), Verbatim(without_colour(text)))


def _headline(details: ReceiptDetails, run: RunSummary) -> Headline:
    """Say how the command ended. Whether that counts is for the findings below, and for the gate."""
    text = f"{describe_run(run)} on {details.host}"
    severities = {finding.severity for finding in details.findings if not finding.accepted}
    if run.exit_code or (run.tests or {}).get("failed"):
        return Headline("red", text, "bad")
    if "stop" in severities:
        return Headline("drift", text, "bad")
    if run.exit_code is None or "unknown" in severities or not details.complete:
        return Headline("inconclusive", text, "unsure")
    return Headline("green", text, "good")


def _rows(details: ReceiptDetails) -> Iterator[tuple[str, str]]:
    receipt = codec.validate(details.document)
    yield "receipt", f"{details.id}, a {'' if details.complete else 'partial '}{details.kind}"
    if not details.witnessed:
        maker = f", made by {receipt.converted_from}" if receipt.converted_from else ""
        yield "origin", f"not witnessed by this controller{maker}"
    yield "time", receipt.recorded_at.astimezone().isoformat(" ", "seconds")
    yield from details.machine.items()
    if details.original:
        yield "original", details.original
    if receipt.trial:
        yield "purpose", receipt.trial.purpose
    if replay := receipt.replay:
        if replay.setup:
            yield "setup", f"{replay.setup.code} (exit {replay.setup.exit_code})"
        yield from (("prepared", f"{step.code} (exit {step.exit_code})") for step in replay.prepared)
        if replay.carried:
            yield "carried", ", ".join(replay.carried)
        steps = (replay.services.up, replay.services.down) if replay.services else ()
        yield from (("services", f"{step.code.strip()} (exit {step.exit_code})") for step in steps if step)
    if run := details.run:
        yield "command", shlex.join(run.argv) + (f"  (in {run.cwd})" if run.cwd != "." else "")
        if receipt.run and receipt.run.program:
            yield "program", receipt.run.program
        yield "outcome", describe_run(run) + (f" after {run.seconds:g} s" if run.seconds is not None else "")
    if receipt.run and (trace := receipt.run.trace):
        tracers = ", ".join(trace.tracers) or "nothing"
        gap = f" ({trace.without_strace})" if trace.without_strace else ""
        yield "traced by", f"{tracers}{gap}; --all lists the {count(len(details.touched), 'thing')} that it touched"


@declare(
    o.REFERENCE,
    o.option("--format", "fp's own file, or an in-toto Statement.", Literal["json", "in-toto"], "json", name="style"),
)
def export(cli: Invocation, reference: str, style: str) -> None:
    """Print a receipt as one file that stands alone."""
    print_json(fp.export(cli.open(), reference, in_toto=style == "in-toto"))
