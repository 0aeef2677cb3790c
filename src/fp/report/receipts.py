"""`fp log` and `fp show`."""

import shlex
from collections.abc import Iterator, Sequence
from typing import Any

from fp.checks.clock import zone_name
from fp.checks.findings import some
from fp.collector.portable import to_text
from fp.receipts.codec import Document
from fp.receipts.facts import Distribution, Snapshot
from fp.receipts.model import Stored
from fp.report import comparison
from fp.report.blocks import Block, Paragraph, Table, Verbatim, View, count, iso_time, local_time
from fp.workflows.assess import HostReport
from fp.workflows.changes import Change

_LONGEST_COMMAND = 60


def summary_document(stored: Stored) -> dict[str, Any]:
    receipt, git = stored.receipt, stored.receipt.before.git
    return {
        "id": stored.id,
        "host": receipt.host,
        "kind": receipt.kind,
        "recorded_at": iso_time(receipt.recorded_at),
        "commit": receipt.commit,
        "clean": git.is_clean if git else None,
        "complete": receipt.complete,
        "witnessed": stored.witnessed,
        "original": receipt.replay.original if receipt.replay else None,
        "run": comparison.run_document(receipt.run),
    }


def _row(stored: Stored) -> list[str]:
    receipt, run, git = stored.receipt, stored.receipt.run, stored.receipt.before.git
    flags = {"partial": not receipt.complete, "imported": not stored.witnessed, "replay": receipt.replay}
    marks = [mark for mark, is_set in flags.items() if is_set]
    command = shlex.join(run.argv) if run else ""
    command = command[: _LONGEST_COMMAND - 3] + "..." if len(command) > _LONGEST_COMMAND else command
    what = (f"{run.ending}: {command}" if run else "snapshot") + (f" ({', '.join(marks)})" if marks else "")
    commit = (receipt.commit or "-")[:7] + ("+" if git and not git.is_clean else "")
    return [stored.id, local_time(receipt.recorded_at), receipt.host, commit, what]


def table_of(receipts: Sequence[Stored]) -> Table:
    return Table(["receipt", "time", "host", "commit", "what"], [_row(stored) for stored in receipts])


def log_view(receipts: Sequence[Stored], *, has_more: bool, location: str) -> View:
    blocks: list[Block] = [table_of(receipts) if receipts else Paragraph(f"No such receipts in {location}.")]
    if has_more:
        blocks.append(Paragraph("There are older ones; --limit 0 lists all.", is_quiet=True))
    return View(blocks, {"schema": "fp.log/1", "receipts": list(map(summary_document, receipts)), "more": has_more})


def changes_view(changes: Sequence[Change], *, has_more: bool) -> View:
    lines, documents = [], []
    for change in changes:
        host, start, end = (
            change.after.receipt.host,
            change.before.receipt.recorded_at,
            change.after.receipt.recorded_at,
        )
        first, second = local_time(start), local_time(end)
        lines.append(f"{host}: {change.what}, between {first} and {second.removeprefix(first[:11])}")
        documents.append(
            {
                "host": host,
                "what": change.what,
                "between": [iso_time(start), iso_time(end)],
                "receipt_ids": [change.before.id, change.after.id],
                "finding": comparison.finding_document(change.finding) if change.finding else None,
            }
        )
    blocks: list[Block] = [
        Table([""], [[line] for line in lines]) if lines else Paragraph("Nothing has changed between receipts.")
    ]
    if has_more:
        blocks.append(Paragraph("There are older ones; --limit 0 lists all.", is_quiet=True))
    return View(blocks, {"schema": "fp.changes/1", "changes": documents, "more": has_more})


def identity(stored: Stored) -> dict[str, str]:
    """Which machine, source and interpreter, in a line each."""
    receipt, facts = stored.receipt, stored.receipt.subject
    lines = {"host": receipt.host + (f" ({receipt.connection.address})" if receipt.connection.address else "")}
    if receipt.connection.host_key:
        lines["host key"] = receipt.connection.host_key
    if system := facts.system:
        lines["system"] = ", ".join(filter(None, [system.distribution or system.os, system.architecture, system.libc]))
        lines["workdir"] = f"{system.user or '?'}@{system.hostname or '?'}:{system.workdir or '?'}"
    if facts.clock:
        lines["zone"] = f"{zone_name(facts.clock)}, locale {facts.clock.locale.get('ctype')}"
    if git := facts.git:
        state = "clean" if git.is_clean else f"{count(git.dirty_count, 'uncommitted change')}: {some(git.dirty)}"
        lines["commit"] = f"{git.commit or 'none yet'}, {state}"
    if facts.tree:
        lines["files"] = f"{facts.tree.file_count:,}, {facts.tree.files[:19]}"
    if facts.locks and facts.locks.files:
        lines["locks"] = (
            some(
                f"{path} {digest[7:15]}"
                for path, digest in facts.locks.files.items()
                if "lock" in path or path.endswith(".txt")
            )
            or "none"
        )
    if facts.python:
        lines["python"] = f"{facts.python.version}, {facts.python.path or 'path unknown'}"
    if facts.packages:
        lines["packages"] = f"{len(facts.packages.distributions):,}"
    if facts.node and facts.node.folders:
        runtime = facts.node.runtime
        lines["node"] = f"{runtime.version if runtime else 'not on PATH'}, {count(len(facts.node.packages), 'package')}"
    return lines


def _about(stored: Stored) -> Iterator[list[str]]:
    receipt = stored.receipt
    yield ["receipt", f"{stored.id}, a {'' if receipt.complete else 'partial '}{receipt.kind}"]
    if not stored.witnessed:
        maker = f", made by {receipt.converted_from}" if receipt.converted_from else ""
        yield ["origin", f"not witnessed by this controller{maker}"]
    yield ["time", receipt.recorded_at.astimezone().isoformat(" ", "seconds")]
    yield from map(list, identity(stored).items())
    if replay := receipt.replay:
        yield from [["original", replay.original]] if replay.original else []
        yield from [["setup", f"{replay.setup.code} (exit {replay.setup.exit_code})"]] if replay.setup else []
    if run := receipt.run:
        yield ["command", shlex.join(run.argv) + (f"  (in {run.cwd})" if run.cwd != "." else "")]
        yield from [["program", run.program]] if run.program else []
        yield ["outcome", comparison.ending(run) + (f" after {run.seconds:g} s" if run.seconds is not None else "")]


def show_view(report: HostReport, document: Document, logs: dict[str, bytes], *, everything: bool) -> View:
    assert report.stored
    texts = {name: to_text(data) for name, data in logs.items()}
    blocks: list[Block] = [
        Table(["", ""], list(_about(report.stored))),
        *comparison.findings_of([report], everything=everything),
    ]
    for name, text in texts.items():
        blocks += [Paragraph(f"{name.replace('_', ' ').capitalize()}:"), Verbatim(text)] if text else []
    findings = [comparison.finding_document(finding) for finding in report.findings]
    shown = {"schema": "fp.show/1", **summary_document(report.stored), "findings": findings}
    return View(
        blocks, shown | {"output": texts.get("output"), "setup_output": texts.get("setup_output"), "document": document}
    )


def freeze(facts: Snapshot) -> list[str]:
    """The lines that `pip freeze` would print there."""
    assert facts.packages
    version = tuple(facts.python.version.split(".")[:2]) if facts.python else ()
    is_recent = len(version) == 2 and version[1].isdigit() and int(version[1]) >= 12
    hidden = {"pip"} if is_recent else {"pip", "setuptools", "wheel", "distribute"}
    shown = [(d.name or name, d) for name, d in facts.packages.distributions.items() if name not in hidden]
    return [_frozen(name, distribution) for name, distribution in sorted(shown, key=lambda pair: pair[0].lower())]


def _frozen(name: str, distribution: Distribution) -> str:
    if distribution.editable:
        return f"-e {distribution.editable}"
    if distribution.url and distribution.commit:
        return f"{name} @ git+{distribution.url}@{distribution.commit}"
    return f"{name} @ {distribution.url}" if distribution.url else f"{name}=={distribution.version}"
