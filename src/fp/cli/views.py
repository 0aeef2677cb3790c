"""Views that several commands share: findings, the report on hosts, and lists of receipts."""

import itertools
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import get_args

from fp.cli.console import Format
from fp.cli.invocation import BAD, OK, RUN_FAILED, UNSURE, Invocation
from fp.cli.render import Block, Entries, Entry, Headline, Paragraph, Table, Tone, local_time, time_since
from fp.documents.fleet import Job
from fp.documents.receipts import ReceiptSummary
from fp.documents.report import COLUMNS, HostReport, Report, ReportedFinding, RunSummary, Severity
from fp.documents.storage import IntakeResult
from fp.protocol.machine import exit_status
from fp.util.grouping import grouped
from fp.util.text import abbreviate, count

MOST_DETAILS = 5
MOST_ROWS = 10  # past this, hosts with the same row share one
MOST_FLEET_FINDINGS = 8
MOST_ENVIRONMENTS = 4
MOST_WARNINGS = 3  # beside a success
LONGEST_COMMAND = 60


def finding_entry(finding: ReportedFinding, where: str, *, everything: bool = False) -> Entry:
    summary = f"{finding.heading}:" if finding.heading else finding.summary
    details = [part.summary for part in finding.parts][: None if everything else MOST_DETAILS]
    if finding.parts and finding.count > len(details):
        details.append(f"and {finding.count - len(details):,} more")
    if finding.accepted:
        return Entry("accepted", where, summary, details, f"Accepted: {finding.accepted} [{finding.check}]")
    if finding.is_note:
        return Entry("note", where, f"{summary} [{finding.check}]", details)
    if finding.severity == "info":
        return Entry("info", where, summary, details)
    return Entry(label_for(finding.severity), where, summary, details, f"{finding.advice} [{finding.check}]")


def label_for(word: str) -> str:
    return "STOP" if word == "stop" else word


def _subjects(finding: ReportedFinding) -> list[str]:
    return [part.subject for part in finding.parts] or [finding.subject]


def _rank(finding: ReportedFinding) -> tuple[bool, bool, int]:
    return bool(finding.accepted), not finding.comes_first, get_args(Severity).index(finding.severity)


def findings_view(
    hosts: Sequence[tuple[str, Sequence[ReportedFinding]]], *, everything: bool, most: int | None = None
) -> Iterator[Block]:
    """Yield the findings of these named hosts, worst first. One that several hosts have is shown once."""
    shared: dict[tuple[object, ...], tuple[ReportedFinding, list[str]]] = {}
    accepted: dict[str, dict[str, None]] = {}  # by reason, the subjects
    for name, findings in hosts:
        for finding in findings:
            if finding.accepted and not everything:
                accepted.setdefault(finding.accepted, {}).update(dict.fromkeys(_subjects(finding)))
            elif everything or finding.severity != "info" or finding.is_note:
                key = (finding.check, finding.summary, finding.accepted, *(part.summary for part in finding.parts))
                shared.setdefault(key, (finding, []))[1].append(name)
    ordered = sorted(shared.values(), key=lambda pair: _rank(pair[0]))
    entries = [
        finding_entry(finding, abbreviate(names, len(names) if everything else 3), everything=everything)
        for finding, names in ordered[:most]
    ]
    # Advice that the next entry repeats is given once, there.
    for position, (entry, following) in enumerate(itertools.pairwise(entries)):
        if (entry.label, entry.advice) == (following.label, following.advice):
            entries[position] = replace(entry, advice="")
    yield Entries(entries)
    if accepted:
        each = (f"{abbreviate(subjects, 3)} ({reason})" for reason, subjects in accepted.items())
        yield Paragraph(f"Differences accepted: {'; '.join(each)}.", is_quiet=True)
    if len(entries) < len(ordered):
        yield Paragraph(f"{count(len(ordered) - len(entries), 'more finding')}; --all shows them.", is_quiet=True)


def asides_view(hosts: Sequence[tuple[str, Sequence[ReportedFinding]]]) -> Iterator[Block]:
    """Yield what a success leaves open, in short: its first warnings, or else one line for a note and the accepted."""
    findings = [finding for _, of_host in hosts for finding in of_host]
    warned = [(name, f) for name, of_host in hosts for f in of_host if f.severity != "info" and not f.accepted]
    warnings = grouped(warned, lambda pair: f"{pair[1].summary} [{pair[1].check}]")
    notes = list(dict.fromkeys(finding.heading or finding.summary for finding in findings if finding.is_note))
    sentences = [f"Note: {note}." for note in notes[:1] if not warnings]
    if accepted := dict.fromkeys(subject for f in findings if f.accepted for subject in _subjects(f)):
        sentences.append(f"Differences accepted: {abbreviate(accepted, 3)}.")
    if warnings:
        shown = list(warnings.items())[:MOST_WARNINGS]
        yield Entries([Entry("warn", abbreviate((name for name, _ in pairs), 3), text) for text, pairs in shown])
        hidden = len(warnings) - len(shown) + len(notes)
        sentences.append(f"--all has advice, and {hidden} more." if hidden else "--all has advice.")
    elif notes[1:]:
        sentences.append(f"--all has {len(notes) - 1} more.")
    if sentences:
        yield Paragraph(" ".join(sentences), is_quiet=True)


def show_report(cli: Invocation, report: Report, everything: bool) -> int:
    """Print the report of sweep, diff or replay, and return the exit code."""
    cli.show(report, report_view(report, everything))
    return exit_code_of(report)


def exit_code_of(report: Report) -> int:
    """Return the command's own exit status for a run, and otherwise the code for the verdict."""
    if report.command != "run":
        return {"good": OK, "bad": BAD, "unsure": UNSURE}[_tone(report)]
    (host,) = report.hosts
    if host.error or not host.run:
        return RUN_FAILED
    return exit_status(host.run.outcome, host.run.exit_code, host.run.signal)


def show_started(cli: Invocation, report: Report, everything: bool) -> int:
    """Print the id of each job that was detached, and the usual report if one did not start."""
    has_started = all(host.job and not host.error for host in report.judged)
    if cli.style is not Format.JSON:
        for host in report.judged:
            if host.job:
                print(host.job)
                cli.notice(f"started on {host.host}; `fp wait {host.job}` picks it up")
    cli.show(report, () if has_started else report_view(report, everything), beside_output=True)
    return OK if has_started else exit_code_of(report) or UNSURE


def report_view(report: Report, everything: bool) -> Iterator[Block]:
    text = _describe_runs(report) if report.command in ("run", "replay") else _describe_comparison(report)
    yield Headline(_first_word(report), text, _tone(report))
    if _is_success(report) and not everything:
        yield from asides_view([(host.name, host.findings) for host in report.hosts])
        yield from map(Paragraph, report.hints)
        return
    if report.command != "run":
        yield hosts_table(report.hosts, everything=everything)
    most = None if everything or len(report.hosts) <= MOST_ROWS else MOST_FLEET_FINDINGS
    yield from findings_view([(host.name, host.findings) for host in report.hosts], everything=everything, most=most)
    yield from _environments_view(report.hosts)
    receipts = [f"{host.name} {host.receipt}" for host in report.hosts if host.receipt]
    if 0 < len(receipts) <= 4 and report.command in ("sweep", "replay"):
        yield Paragraph(f"Receipts: {', '.join(receipts)}", is_quiet=True)
    yield from map(Paragraph, report.hints)


def _first_word(report: Report) -> str:
    if report.verdict in ("recorded", "confirmed"):  # which say nothing of the command's own result
        return "green" if _tone(report) == "good" else "red"
    if report.verdict == "drift" and any(host.run and host.run.exit_code for host in report.judged):
        return "red" if report.command in ("run", "replay") else "drift"
    # A host is `unreachable` whenever it gave no receipt, as when it answered but has no clone.
    return "no result" if report.verdict == "unreachable" else report.verdict


def _is_success(report: Report) -> bool:
    """Return whether it is good, and at most warns. A replay can be good though its original has a stop."""
    findings = (finding for host in report.hosts for finding in host.findings if not finding.accepted)
    return _tone(report) == "good" and all(finding.severity in ("info", "warn") for finding in findings)


def _environments_view(hosts: Sequence[HostReport]) -> Iterator[Block]:
    groups = grouped((host for host in hosts if host.environment), lambda host: host.environment)
    each = [f"{environment} on {_names(users)}" for environment, users in groups.items()]
    if each:
        more = f"; and {len(each) - MOST_ENVIRONMENTS} more" if len(each) > MOST_ENVIRONMENTS else ""
        yield Paragraph(f"Environment: {'; '.join(each[:MOST_ENVIRONMENTS])}{more}", is_quiet=True)


def _names(hosts: Sequence[HostReport]) -> str:
    return abbreviate((host.name for host in hosts), 3)


def describe_run(run: RunSummary) -> str:
    tests = ", ".join(f"{number} {outcome.replace('_', ' ')}" for outcome, number in sorted((run.tests or {}).items()))
    return f"{run.ending} ({tests})" if tests else run.ending


def _tone(report: Report) -> Tone:
    if any(host.is_bad for host in report.judged):
        return "bad"
    return "unsure" if report.verdict in ("inconclusive", "unreachable") else "good"


def _describe_runs(report: Report) -> str:
    first = next((host for host in report.judged if host.receipt), None)
    if not first or not first.run:
        only = report.judged[0]
        return f"{only.name}: {only.error}" if report.command == "run" else "No host ran the command"
    endings = grouped(report.judged, lambda host: describe_run(host.run) if host.run else "not run")
    text = "; ".join(f"{how} on {_names(hosts)}" for how, hosts in endings.items()) + f", at {_describe_content(first)}"
    original = next((host for host in report.hosts if host.is_baseline), None)
    if original and report.verdict == "confirmed":
        text += f"; this confirms the original on {original.host}"
    elif original and original.run:
        text += f"; the original had {describe_run(original.run)} on {original.host}"
    has_no_list = report.command == "run" or (_is_success(report) and len(report.judged) == 1)
    return f"{text}; receipt {first.receipt}" if has_no_list else text


def _describe_comparison(report: Report) -> str:
    hosts = report.hosts
    base = next((host for host in hosts if host.is_baseline), None)
    failing = [host for host in hosts if host.verdict != "match"]
    noun = "receipt" if report.command == "diff" else "host"
    if base is None and any(host.compared_with for host in hosts):  # each with its own previous receipt
        if failing:
            return f"{len(failing)} of {count(len(hosts), noun)} changed, or could not be compared"
        return "Nothing that matters has changed"
    subject = _describe_content(base or next((host for host in hosts if host.receipt), None))
    if len(hosts) == 1:
        return f"{hosts[0].name} cannot vouch for {subject}" if failing else f"{hosts[0].name} is sound at {subject}"
    if failing:
        return f"{len(failing)} of {len(hosts)} {noun}s cannot vouch for {subject}"
    every = "Both" if len(hosts) == 2 else f"All {len(hosts)}"
    return f"{every} {noun}s vouch for {subject}"


def _describe_content(host: HostReport | None) -> str:
    if not host or not host.commit:
        return "these files"
    return host.commit[:7] + (" with uncommitted changes" if host.clean is False else "")


def hosts_table(
    hosts: Sequence[HostReport], *, everything: bool = False, label: Callable[[str], str] = label_for
) -> Table:
    columns = [column for column in COLUMNS if column != "run" or any(host.run for host in hosts)]

    def cells(host: HostReport) -> list[str]:
        return [label(host.columns[column]) for column in columns] if host.receipt else [f"no result: {host.error}"]

    if everything or len(hosts) <= MOST_ROWS:
        return Table(["", *columns], [[host.name, *cells(host)] for host in hosts])
    groups = grouped(hosts, lambda host: (host.is_baseline, *host.columns.values()))
    ordered = sorted(groups.values(), key=lambda group: (not group[0].is_baseline, _is_fine(group[0]), -len(group)))
    rows = [[first.name + (f" +{len(rest)}" if rest else ""), *cells(first)] for first, *rest in ordered[:MOST_ROWS]]
    if hidden := sum(map(len, ordered[MOST_ROWS:])):
        rows.append([f"{hidden} more", "--all shows each host"])
    return Table(["", *columns], rows)


def _is_fine(host: HostReport) -> bool:
    return not host.is_bad and host.verdict not in ("inconclusive", "unreachable")


def intake_view(result: IntakeResult) -> Iterator[Block]:
    known = f"; {result.known_count} had been imported before" if result.known_count else ""
    yield Paragraph(f"Imported {count(len(result.receipts), 'new receipt')}{known}.")
    if result.receipts:
        yield receipts_table(result.receipts)


def job_entry(job: Job) -> Entry:
    summary = f"{job.id} is `{_shortened(shlex.join(job.argv))}`, started {time_since(job.started_at)} ago"
    return Entry("job", job.host, summary, advice="" if job.is_attached else f"`fp wait {job.id}` picks it up.")


def receipts_table(receipts: Sequence[ReceiptSummary]) -> Table:
    return Table(["receipt", "time", "host", "commit", "what"], [_receipt_row(receipt) for receipt in receipts])


def describe_receipt(receipt: ReceiptSummary) -> str:
    what = f"{describe_run(receipt.run)}: {_shortened(shlex.join(receipt.run.argv))}" if receipt.run else "snapshot"
    if receipt.run and receipt.id.startswith("j-"):
        return f"not in yet: {_shortened(shlex.join(receipt.run.argv))}"
    flags = {"partial": not receipt.complete, "imported": not receipt.witnessed, "replay": receipt.kind == "replay"}
    if receipt.is_trial:
        flags |= {"replay": False, "a review's trial": True}
    marks = [mark for mark, is_set in flags.items() if is_set]
    return f"{what} ({', '.join(marks)})" if marks else what


def _shortened(command: str) -> str:
    return command[: LONGEST_COMMAND - 3] + "..." if len(command) > LONGEST_COMMAND else command


def _receipt_row(receipt: ReceiptSummary) -> list[str]:
    commit = (receipt.commit or "-")[:7] + ("+" if receipt.clean is False else "")
    return [receipt.id, local_time(receipt.recorded_at), receipt.host, commit, describe_receipt(receipt)]


def report_failures(cli: Invocation, problems: Sequence[str], unreachable: Mapping[str, str]) -> int:
    """Say what could not be copied or collected, and return the exit code."""
    for problem in problems:
        cli.notice(problem)
    for host, error in unreachable.items():
        cli.notice(f"Could not collect from {host}: {error}")
    if problems:
        return BAD
    return UNSURE if unreachable else OK
