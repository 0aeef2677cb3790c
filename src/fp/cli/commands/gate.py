"""`fp gate`."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import fp
from fp.cli import options as o
from fp.cli.commands import review as review_view
from fp.cli.console import Format
from fp.cli.invocation import BAD, OK, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Headline, Paragraph, Table, Verbatim, local_time
from fp.cli.views import asides_view, describe_run, finding_entry, hosts_table
from fp.documents.gate import Condition, GateDecision, GateResult, PullRequest
from fp.documents.review import Review

_CONDITIONS: dict[Condition, str] = {
    "committed": "The content is committed",
    "command": "There is a command to ask about",
    "receipt": "A receipt has this content and this command",
    "witnessed": "This controller, or an allowed signer, saw it run",
    "clean": "Its files were exactly these",
    "complete": "It is complete",
    "green": "It is green",
    "sound": "Nothing is unknown, and nothing changed what ran",
    "newest": "No newer run is red, or may be",
}


@declare(
    o.argument("revision", "REV", "Default: the working tree.", **o.COMPLETES_REVS),
    o.flag("--uncommitted", "Accept a receipt of the working tree's bytes, committed or not."),
    o.flag("--trust-imported", "Count receipts that were not witnessed here too."),
    shared=[o.HOSTS, o.COMMAND, o.FROM, o.SIGNERS, o.STRICT, o.ALL, o.REREAD, o.FORMAT],
    takes_argv=True,
    error_code=BAD,
)
def command(cli: Invocation, everything: bool, **options: Any) -> int:
    """Ask whether a green receipt vouches for this content.

    The command goes after `--`. Default: the inventory's `command`.
    """
    workspace = cli.open(shows_progress=False)
    result = fp.gate(workspace, argv=cli.argv, pull_request=cli.style is Format.MARKDOWN, **options)
    cli.show(result, view(result, everything))
    return OK if result.verdict == "pass" else BAD


def view(gate: GateResult, everything: bool = False) -> Iterator[Block]:
    yield _headline(gate)
    findings = [(finding, _place(decision)) for decision in gate.hosts for finding in decision.findings]
    is_plain_pass = gate.verdict == "pass" and all(finding.severity == "info" for finding, _ in findings)
    yield Entries([_entry(decision) for decision in gate.hosts])
    if is_plain_pass and not (everything or gate.pull_request):
        yield from asides_view([(_place(decision), decision.findings) for decision in gate.hosts])
    else:
        yield Entries([finding_entry(finding, place, everything=everything) for finding, place in findings])
    yield from map(Paragraph, gate.refused)
    if gate.pull_request:
        yield _conditions_table(gate.hosts)
        if gate.argv:
            yield from (Paragraph("The command:"), Verbatim(shlex.join(gate.argv)))
        yield from _tests_view(gate.hosts)
        yield from _review_view(gate.pull_request.review)
        yield from _pull_request_view(gate.pull_request)


def _headline(gate: GateResult) -> Headline:
    at = f" at {gate.commit[:7]}" if gate.commit else ""
    if gate.uncommitted:
        at += " with the uncommitted changes"
    if not gate.argv:
        return Headline("fail", f"The gate was not told which test command to look for{at}", "bad")
    names = dict.fromkeys(
        each.command for each in gate.hosts if each.command and (each.failed or gate.verdict == "pass")
    )
    what = ", ".join(names) or f"`{shlex.join(gate.argv)}`"
    if gate.verdict == "pass":
        return Headline("pass", f"{'Receipts vouch' if len(names) > 1 else 'A receipt vouches'} for {what}{at}", "good")
    return Headline("fail", f"Nothing vouches for {what}{at}", "bad")


def _place(decision: GateDecision) -> str:
    return " on ".join(filter(None, [decision.command, decision.host]))


def _entry(decision: GateDecision) -> Entry:
    if decision.failed or not decision.run or not decision.recorded_at:
        has_findings = any(finding.severity != "info" for finding in decision.findings)
        lead = "Deal with the findings below, then" if has_findings else "To fix it:"
        return Entry("FAIL", _place(decision), decision.reason or "", advice=f"{lead} `{decision.fix}`")
    summary = f"{decision.receipt}: {describe_run(decision.run)}, {local_time(decision.recorded_at)}"
    return Entry("ok", _place(decision), summary + (f", signed by {decision.signer}" if decision.signer else ""))


def _conditions_table(decisions: Sequence[GateDecision]) -> Table:
    order = list(_CONDITIONS)

    def cell(decision: GateDecision, condition: Condition) -> str:
        if condition == decision.failed:
            return "NO"
        return "not checked" if decision.failed and order.index(condition) > order.index(decision.failed) else "yes"

    rows = [[text, *(cell(decision, condition) for decision in decisions)] for condition, text in _CONDITIONS.items()]
    return Table(["Condition", *(_place(decision) or "any host" for decision in decisions)], rows)


def _tests_view(decisions: Sequence[GateDecision]) -> Iterator[Block]:
    for decision in decisions:
        if run := decision.run:
            counts = [f"{number:,} {outcome.replace('_', ' ')}" for outcome, number in (run.tests or {}).items()]
            yield Paragraph(f"Tests on {decision.host}: {', '.join(counts) or 'there are no per-test results'}.")


def _review_view(review: Review | None) -> Iterator[Block]:
    if not review:
        yield Paragraph("Review: none. `fp review` checks that the change did not weaken the tests.")
        return
    headline = review_view.headline(review)
    yield replace(headline, word=f"review: {headline.word}")
    yield from review_view.findings(review)


def _pull_request_view(context: PullRequest) -> Iterator[Block]:
    if context.lock_base:
        yield Paragraph(f"Lockfile changes since {context.lock_base[:7]}:" + ("" if context.lock_changes else " none."))
        yield Entries([Entry("lock", path, "; ".join(moves)) for path, moves in context.lock_changes.items()])
    hosts = context.comparison
    keys = dict.fromkeys(key for machine in context.machines for key in machine)
    rows = [[key, *(machine.get(key, "") for machine in context.machines)] for key in keys]
    yield Table(["", *(host.name for host in hosts)], rows)
    if len(hosts) > 1:
        yield Paragraph("Other differences from this machine, which do not count against the receipt:")
        yield hosts_table(hosts, label=lambda cell: {"stop": "differs", "warn": "differs", "ok": "-"}.get(cell, cell))
        others = [finding_entry(f, host.name) for host in hosts for f in host.findings if f.severity != "info"]
        yield Entries([replace(entry, label="differs", advice="") for entry in others])
