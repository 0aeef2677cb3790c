"""The report of sweep, diff, run and replay: the verdict, then each culprit once, then what to do."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from fp.checks.findings import SEVERITIES, Finding, some
from fp.checks.topics import ON_UNKNOWN
from fp.checks.unchecked import UNCHECKED
from fp.receipts.model import Run
from fp.report.blocks import Block, Entries, Entry, Headline, Paragraph, Table, View, count
from fp.workflows.assess import HostReport, Report

COLUMNS = ("tree", "lock", "packages", "python", "env", "system")
MOST_ROWS = 10  # past this, hosts with the same row share one
MOST_FLEET_ENTRIES = 8
MOST_DETAILS = 5


def view(report: Report, *, everything: bool) -> View:
    hosts = [_host_document(host) for host in report.hosts]
    document = {"schema": "fp.report/1", "verdict": report.verdict, "hosts": hosts}
    blocks: list[Block] = [Headline(report.verdict, _headline(report), report.exit_code)]
    if report.command != "run":
        blocks.append(matrix(report.hosts, everything=everything))
    blocks += findings_of(report.hosts, everything=everything)
    if report.command != "run":
        blocks += _receipt_ids(report)
    return View([*blocks, *map(Paragraph, report.hints)], document)


def finding_document(finding: Finding) -> dict[str, Any]:
    return {
        "check": finding.check.name,
        "severity": finding.severity,
        "subject": finding.subject,
        "baseline": finding.baseline,
        "observed": finding.observed,
        "summary": finding.summary,
        "advice": finding.advice,
        "accepted": finding.accepted,
        "count": finding.count,
        "parts": [
            {"subject": p.subject, "baseline": p.baseline, "observed": p.observed, "summary": p.summary}
            for p in finding.parts
        ],
    }


def run_document(run: Run | None) -> dict[str, Any] | None:
    if not run:
        return None
    fields = ("argv", "cwd", "outcome", "exit_code", "signal", "reason", "seconds")
    return {name: getattr(run, name) for name in fields} | {"tests": run.tests.counts if run.tests else None}


def _host_document(host: HostReport) -> dict[str, Any]:
    stored = host.stored
    return {
        "host": host.host,
        "verdict": host.verdict,
        "receipt": stored.id if stored else None,
        "error": host.error,
        "is_baseline": host.is_baseline,
        "compared_with": host.baseline.id if host.baseline else None,
        "witnessed": stored.witnessed if stored else None,
        "commit": stored.receipt.commit if stored else None,
        "run": run_document(stored.receipt.run if stored else None),
        "findings": [finding_document(finding) for finding in host.findings],
    }


def content_name(host: HostReport | None) -> str:
    receipt = host.stored.receipt if host and host.stored else None
    if not receipt or not receipt.commit:
        return "these files"
    git = receipt.before.git
    return receipt.commit[:7] + (" with uncommitted changes" if git and not git.is_clean else "")


def _headline(report: Report) -> str:
    judged = report.judged
    base = next((host for host in report.hosts if host.is_baseline), None)
    first = next((host for host in judged if host.stored), None)
    if report.command in ("run", "replay"):
        if not first or not first.stored or not first.stored.receipt.run:
            return (
                f"{some(host.name for host in judged)}: {judged[0].error}"
                if report.command == "run"
                else "No host ran the command"
            )
        endings: dict[str, list[str]] = {}
        for host in judged:
            run = host.stored.receipt.run if host.stored else None
            endings.setdefault(ending(run) if run else "not run", []).append(host.name)
        text = "; ".join(f"{how} on {some(names, 3)}" for how, names in endings.items())
        original = base.stored.receipt if base and base.stored else None
        against = f"; the original had {ending(original.run)} on {original.host}" if original and original.run else ""
        tail = f"; receipt {first.stored.id}" if report.command == "run" else against
        return f"{text}, at {content_name(first)}{tail}"
    failing = [host for host in judged if host.exit_code]
    noun = "receipt" if report.command == "diff" else "host"
    if base is None and any(host.baseline for host in judged):
        return (
            f"{len(failing)} of {count(len(judged), noun)} changed, or cannot tell"
            if failing
            else "Nothing that matters has changed"
        )
    subject = content_name(base or first)
    if len(judged) == 1:
        return f"{judged[0].name} cannot vouch for {subject}" if failing else f"{judged[0].name} is sound at {subject}"
    if failing:
        return f"{len(failing)} of {len(judged)} {noun}s cannot vouch for {subject}"
    return f"{'Both' if len(judged) == 2 else f'All {len(judged)}'} {noun}s vouch for {subject}"


def ending(run: Run) -> str:
    counts = sorted(run.tests.counts.items()) if run.tests else []
    tests = ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in counts)
    return f"{run.ending} ({tests})" if tests else run.ending


def _label(finding: Finding) -> str:
    if finding.accepted:
        return "accepted"
    return {"stop": "STOP", "info": "note" if finding.check.is_note else "info"}.get(finding.severity, finding.severity)


def _cells(host: HostReport, columns: Sequence[str], label: Callable[[Finding], str]) -> tuple[str, ...]:
    if not host.stored:
        return (f"unreachable: {host.error}",)
    facts, cells = host.stored.receipt.subject, []
    unknown = (ON_UNKNOWN[fact] for fact in facts.gaps("") if fact in ON_UNKNOWN)
    gaps = {check.name.partition(".")[0] for check in unknown if check.severity == "unknown"}
    for column in columns:
        topics = ("run", "replay") if column == "run" else (column,)
        own = [f for f in host.findings if f.check.name.partition(".")[0] in topics and not f.accepted]
        worst = next((label(finding) for finding in own if finding.severity != "info"), "ok")
        if worst in ("ok", "warn") and column in gaps:
            worst = "unknown"
        if column == "python" and worst == "ok":
            worst = facts.python.version if facts.python else "none"
        elif worst == "ok" and any(finding.check is UNCHECKED for finding in own):
            worst = "in part" if facts.packages or (facts.node and facts.node.packages) else "not looked at"
        elif column == "run" and worst == "ok":
            worst = host.stored.receipt.run.ending if host.stored.receipt.run else "none"
        cells.append(worst)
    return tuple(cells)


def matrix(hosts: Sequence[HostReport], *, everything: bool = False, label: Callable[[Finding], str] = _label) -> Table:
    columns = [*COLUMNS, *(["run"] if any(host.stored and host.stored.receipt.run for host in hosts) else [])]
    if everything or len(hosts) <= MOST_ROWS:
        return Table(["", *columns], [[host.name, *_cells(host, columns, label)] for host in hosts])
    groups: dict[tuple[str, ...], list[HostReport]] = {}
    for host in hosts:
        key = _cells(host, columns, label) if host.stored else ("unreachable",)
        groups.setdefault((*key, str(host.is_baseline)), []).append(host)
    ordered = sorted(groups.values(), key=lambda group: (not group[0].is_baseline, not group[0].exit_code, -len(group)))
    rows = [
        [g[0].name + (f" +{len(g) - 1}" if len(g) > 1 else ""), *_cells(g[0], columns, label)]
        for g in ordered[:MOST_ROWS]
    ]
    if hidden := sum(map(len, ordered[MOST_ROWS:])):
        rows.append([f"{hidden} more", "--all shows each host"])
    return Table(["", *columns], rows)


def entry_for(finding: Finding, where: str, *, everything: bool = False) -> Entry:
    summary, details = finding.summary, [part.summary for part in finding.parts]
    if finding.parts:
        summary = finding.check.many.format(f"{finding.count:,}") + ":"
        details = details if everything else details[:MOST_DETAILS]
        if finding.count > len(details):
            details.append(f"and {finding.count - len(details):,} more")
    if finding.accepted:
        advice = f"Accepted: {finding.accepted}"
    elif finding.severity == "info":
        summary, advice = f"{summary} [{finding.check.name}]" if finding.check.is_note else summary, ""
    else:
        advice = finding.advice
    return Entry(_label(finding), where, summary, details, advice and f"{advice} [{finding.check.name}]")


def findings_of(hosts: Sequence[HostReport], *, everything: bool) -> Iterator[Block]:
    shared: dict[tuple[object, ...], tuple[Finding, list[str]]] = {}
    accepted: dict[str, dict[str, None]] = {}  # by reason, the subjects
    for host in hosts:
        for finding in host.findings:
            if finding.accepted and not everything:
                subjects = dict.fromkeys(part.subject for part in finding.parts or [finding])
                accepted.setdefault(finding.accepted, {}).update(subjects)
            elif everything or finding.is_shown:
                key = (finding.check.name, finding.summary, finding.accepted, *(part.summary for part in finding.parts))
                shared.setdefault(key, (finding, []))[1].append(host.name)
    ordered = sorted(shared.values(), key=lambda pair: (bool(pair[0].accepted), SEVERITIES.index(pair[0].severity)))
    shown = ordered if everything or len(hosts) <= MOST_ROWS else ordered[:MOST_FLEET_ENTRIES]
    entries = [entry_for(f, some(names, len(names) if everything else 3), everything=everything) for f, names in shown]
    # Advice that the next entry repeats is given once, there.
    for position, (entry, following) in enumerate(itertools.pairwise(entries)):
        if (entry.label, entry.advice) == (following.label, following.advice):
            entries[position] = Entry(entry.label, entry.where, entry.summary, entry.details)
    yield Entries(entries)
    if accepted:
        each = (f"{some(subjects, 3)} ({reason})" for reason, subjects in accepted.items())
        yield Paragraph(f"Differences accepted: {'; '.join(each)}.", is_quiet=True)
    if len(shown) < len(ordered):
        yield Paragraph(f"{count(len(ordered) - len(shown), 'more finding')}; --all shows them.", is_quiet=True)


def _receipt_ids(report: Report) -> Iterator[Block]:
    stored = [f"{host.name} {host.stored.id}" for host in report.hosts if host.stored]
    if 0 < len(stored) <= 4 and report.command != "diff":
        yield Paragraph(f"Receipts: {', '.join(stored)}", is_quiet=True)
