"""Turns assessments and receipts into the parts of documents."""

from collections.abc import Sequence
from typing import Literal

from msgspec import convert, structs

from fp.checks.clock import zone_name
from fp.checks.model import Finding
from fp.documents.receipts import ReceiptSummary
from fp.documents.report import COLUMNS, HostReport, Report, ReportedFinding, RunSummary
from fp.ecosystems.interface import ecosystems
from fp.ecosystems.packages import UNCHECKED
from fp.judge.assessment import Assessment
from fp.judge.topics import checks_of_unknown_facts, without_system_packages
from fp.judge.verdicts import worst_of
from fp.receipts.model import Run, StoredReceipt, iso_time
from fp.util.text import abbreviate, count


def report(
    command: Literal["sweep", "diff", "run", "replay"], hosts: list[HostReport], hints: Sequence[str] = ()
) -> Report:
    unjudged = Report(verdict="inconclusive", hosts=hosts, command=command, hints=list(hints))
    return structs.replace(unjudged, verdict=worst_of(host.verdict for host in unjudged.judged))


def unreachable(host: str, error: str | None) -> HostReport:
    return HostReport(host=host, name=host, verdict="unreachable", error=error)


def host_report(assessment: Assessment) -> HostReport:
    stored = assessment.side.stored
    receipt = stored.receipt
    return HostReport(
        host=receipt.host,
        name=assessment.side.name,
        verdict=assessment.verdict,
        receipt=stored.id,
        error=receipt.error,
        is_baseline=assessment.is_baseline,
        compared_with=assessment.compared_with.stored.id if assessment.compared_with else None,
        witnessed=stored.witnessed,
        commit=receipt.commit,
        clean=receipt.before.git.is_clean if receipt.before.git else None,
        run=run_summary(receipt.run),
        findings=[reported(finding) for finding in assessment.findings],
        columns={column: _cell(assessment, column) for column in COLUMNS},
        environment=_environment_name(assessment),
        job=stored.id if stored.id == receipt.job else None,
    )


def _has_no_environment(assessment: Assessment) -> bool:
    return without_system_packages(assessment.side, assessment.compared_with).has_no_environment


def _environment_name(assessment: Assessment) -> str | None:
    if _has_no_environment(assessment):
        return None
    return next(filter(None, (ecosystem.environment_name(assessment.side) for ecosystem in ecosystems())), None)


def _cell(assessment: Assessment, column: str) -> str:
    """Return the worst severity in this column; or, if all is well, what there is to say."""
    facts = assessment.side.facts
    run = assessment.side.receipt.run
    areas = ("run", "replay") if column == "run" else (column,)
    own = [finding for finding in assessment.findings if finding.check.area in areas and not finding.accepted]
    severities = {finding.severity for finding in own}
    gaps = facts.gaps("")
    unknowns = [check for fact, check in checks_of_unknown_facts().items() if fact in gaps]
    severities |= {check.severity for check in unknowns if check.area == column}
    if worst := next((severity for severity in ("stop", "unknown", "warn") if severity in severities), None):
        return worst
    if any(finding.check is UNCHECKED for finding in own):
        return "in part" if any(ecosystem.installed(facts) for ecosystem in ecosystems()) else "not looked at"
    if column == "python":
        return facts.python.version if facts.python and not _has_no_environment(assessment) else "none"
    if column == "run":
        return run.ending if run else "none"
    return "ok"


def reported(finding: Finding) -> ReportedFinding:
    of_the_check = {
        "check": finding.check.name,
        "heading": finding.check.many.format(f"{finding.count:,}") if finding.parts else None,
        "is_note": finding.check.is_note and finding.severity == "info",
        "comes_first": finding.check.comes_first,
    }
    return convert(vars(finding) | of_the_check, ReportedFinding, from_attributes=True)


def run_summary(run: Run | None) -> RunSummary | None:
    if not run:
        return None
    return convert(structs.asdict(run) | {"tests": run.tests.counts if run.tests else None}, RunSummary)


def receipt_summary(stored: StoredReceipt) -> ReceiptSummary:
    receipt = stored.receipt
    return ReceiptSummary(
        id=stored.id,
        host=receipt.host,
        kind=receipt.kind,
        recorded_at=iso_time(receipt.recorded_at),
        commit=receipt.commit,
        clean=receipt.before.git.is_clean if receipt.before.git else None,
        complete=receipt.complete,
        witnessed=stored.witnessed,
        original=receipt.replay.original if receipt.replay else None,
        run=run_summary(receipt.run),
        branch=receipt.branch,
        is_trial=bool(receipt.trial),
    )


def machine(stored: StoredReceipt) -> dict[str, str]:
    """Say which machine, source and interpreter, in a line each."""
    receipt = stored.receipt
    facts = receipt.subject
    lines = {"host": receipt.host + (f" ({receipt.connection.address})" if receipt.connection.address else "")}
    if receipt.connection.host_key:
        lines["host key"] = receipt.connection.host_key
    if system := facts.system:
        lines["system"] = ", ".join(filter(None, [system.distribution or system.os, system.architecture, system.libc]))
        lines["workdir"] = f"{system.user or '?'}@{system.hostname or '?'}:{system.workdir or '?'}"
    if facts.clock:
        lines["zone"] = f"{zone_name(facts.clock)}, locale {facts.clock.locale.get('ctype')}"
    if git := facts.git:
        state = "clean" if git.is_clean else f"{count(git.dirty_count, 'uncommitted change')}: {abbreviate(git.dirty)}"
        lines["commit"] = f"{git.commit or 'none yet'}, {state}"
    if facts.tree:
        lines["files"] = f"{facts.tree.file_count:,}, {facts.tree.files[:19]}"
    if facts.locks and facts.locks.files:
        locks = {path: digest for path, digest in facts.locks.files.items() if "lock" in path or path.endswith(".txt")}
        lines["locks"] = abbreviate(f"{path} {digest[7:15]}" for path, digest in locks.items()) or "none"
    for ecosystem in ecosystems():
        lines |= ecosystem.describe(facts)
    return lines
