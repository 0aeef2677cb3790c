"""`fp gate`."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from fp.report import comparison, receipts
from fp.report.blocks import Block, Entries, Entry, Headline, Paragraph, Table, Verbatim, View, local_time
from fp.workflows.conditions import CONDITIONS, Decision
from fp.workflows.gate import Gate
from fp.workflows.pull_request import PullRequest


def view(gate: Gate, pull_request: PullRequest | None) -> View:
    at = f" at {gate.commit[:7]}" if gate.commit else ""
    what = f"`{shlex.join(gate.argv)}`" if gate.argv else "a command"
    headline = (
        Headline("pass", f"A receipt vouches for {what}{at}", 0)
        if gate.passed
        else Headline("fail", f"Nothing vouches for {what}{at}", 1)
    )
    blocks: list[Block] = [headline, Entries([_entry(decision) for decision in gate.decisions])]
    found = [(d.stored.receipt.host, finding) for d in gate.decisions if d.stored for finding in d.findings]
    blocks.append(Entries([comparison.entry_for(finding, host) for host, finding in found]))
    if pull_request:
        blocks += _for_reviewers(gate, pull_request)
    hosts = [
        {
            "host": d.host or (d.stored and d.stored.receipt.host),
            "receipt": d.stored and d.stored.id,
            "failed": d.failed,
            "reason": d.reason,
            "fix": d.fix,
            "findings": [comparison.finding_document(finding) for finding in d.findings],
        }
        for d in gate.decisions
    ]
    document = {
        "schema": "fp.gate/1",
        "verdict": "pass" if gate.passed else "fail",
        "commit": gate.commit,
        "argv": gate.argv,
    }
    return View(blocks, document | {"hosts": hosts})


def _entry(decision: Decision) -> Entry:
    stored = decision.stored
    if decision.failed or not stored or not stored.receipt.run:
        lead = (
            "Deal with the findings below, then"
            if any(f.severity != "info" for f in decision.findings)
            else "To fix it:"
        )
        return Entry("FAIL", decision.host or "", decision.reason or "", advice=f"{lead} `{decision.fix}`")
    summary = f"{stored.id}: {comparison.ending(stored.receipt.run)}, {local_time(stored.receipt.recorded_at)}"
    return Entry("ok", stored.receipt.host, summary)


def _for_reviewers(gate: Gate, pull_request: PullRequest) -> Iterator[Block]:
    order = list(CONDITIONS)

    def cell(decision: Decision, condition: str) -> str:
        distance = order.index(condition) - (order.index(decision.failed) if decision.failed else len(order))
        return "yes" if distance < 0 else "NO" if distance == 0 else "not checked"

    names = [d.host or (d.stored.receipt.host if d.stored else "any host") for d in gate.decisions]
    yield Table(
        ["Condition", *names], [[text, *(cell(d, key) for d in gate.decisions)] for key, text in CONDITIONS.items()]
    )
    if gate.argv:
        yield from (Paragraph("The command:"), Verbatim(shlex.join(gate.argv)))
    if pull_request.lock_base:
        yield Paragraph(
            f"Lockfile changes since {pull_request.lock_base[:7]}:" + ("" if pull_request.lock_changes else " none.")
        )
        yield Entries([Entry("lock", path, "; ".join(moves)) for path, moves in pull_request.lock_changes.items()])
    hosts = pull_request.comparison
    machines = [receipts.identity(host.stored) for host in hosts if host.stored]
    keys = dict.fromkeys(key for machine in machines for key in machine)
    yield Table(
        ["", *(host.name for host in hosts)], [[key, *(machine.get(key, "") for machine in machines)] for key in keys]
    )
    if len(hosts) > 1:
        yield Paragraph("Other differences from this machine, which do not count against the receipt:")
        yield comparison.matrix(hosts, label=lambda finding: "differs")
        others = [(host.name, f) for host in hosts for f in host.findings if f.severity != "info"]
        yield Entries([replace(comparison.entry_for(f, name), label="differs", advice="") for name, f in others])
