"""`fp sweep`."""

import difflib
import fnmatch
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fp.checks import unknowns
from fp.checks.model import Side
from fp.documents.report import Report
from fp.inventory.model import LOCAL, MAJORITY, PREVIOUS, Host
from fp.inventory.patterns import as_patterns, is_address
from fp.judge import engine, topics
from fp.judge.assessment import Assessment, Assessor
from fp.protocol.requests import TakeSnapshot
from fp.receipts.model import StoredReceipt
from fp.remote.recording import Recording, record, record_all
from fp.store.index import ReceiptFilter
from fp.util.errors import UsageError
from fp.util.text import abbreviate
from fp.workflows import HOST_SECONDS, describe
from fp.workflows.assessor import assessor_for
from fp.workspace.arguments import require_seconds
from fp.workspace.model import Workspace
from fp.workspace.references import Meaning, find, meaning_of


def sweep(
    workspace: Workspace,
    patterns: Sequence[str] = (),
    *,
    baseline: str = LOCAL,
    timeout: float = HOST_SECONDS,
    strict: bool = False,
    verify_packages: bool = False,
) -> Report:
    """Snapshot this checkout and the matching hosts, and compare each with the baseline."""
    workspace = replace(workspace, verifies_packages=verify_packages)
    require_seconds(timeout)
    assessor = assessor_for(workspace, strict=strict)
    hosts = _hosts(workspace, as_patterns(patterns), baseline)
    is_host = baseline == LOCAL or _is_other_host(workspace, baseline)
    recorded = None if is_host or baseline in (PREVIOUS, MAJORITY) else _recorded_baseline(workspace, baseline)
    earlier = {host.name: _previous(workspace, host) for host in hosts if baseline == PREVIOUS}

    recordings = snapshot_all(workspace, hosts, timeout)
    sides = {recording.host.name: assessor.side(recording.stored) for recording in recordings if recording.stored}
    if baseline == PREVIOUS:
        assessed = {name: _against_previous(assessor, side, earlier[name]) for name, side in sides.items()}
    elif baseline == MAJORITY:
        assessed = _against_baseline(assessor, sides, topics.most_typical(list(sides.values())), baseline)
    else:
        base = assessor.side(recorded, recorded.id) if recorded else sides.get(baseline)
        assessed = _against_baseline(assessor, sides, base, baseline)

    reports = {name: describe.host_report(assessment) for name, assessment in assessed.items()}
    ordered = [
        reports.pop(recording.host.name, describe.unreachable(recording.host.name, recording.error))
        for recording in recordings
    ]
    return describe.report("sweep", [*reports.values(), *ordered], list(_hints(workspace, recordings)))


def snapshot_all(workspace: Workspace, hosts: list[Host], seconds: float | None) -> list[Recording]:
    return record_all(workspace, hosts, lambda host: record(workspace, host, TakeSnapshot(), seconds))


def with_local(workspace: Workspace, hosts: list[Host], *, always: bool) -> list[Host]:
    """Add `local` to the hosts, unless this machine only watches a fleet and has no checkout of its own."""
    if any(host.name == LOCAL for host in hosts) or not (always or workspace.is_project or not hosts):
        return hosts
    if not workspace.is_project and workspace.workdir in ("/", os.path.expanduser("~")):
        fix = "Change to a checkout, or compare hosts without one: --baseline majority, previous, or a host"
        raise UsageError(f"{workspace.workdir} is not a project. {fix}.")
    return [workspace.local, *hosts]


def _is_other_host(workspace: Workspace, name: str) -> bool:
    return name in workspace.inventory.hosts or is_address(name)


def _hosts(workspace: Workspace, patterns: list[str], baseline: str) -> list[Host]:
    hosts = workspace.hosts(patterns)
    if _is_other_host(workspace, baseline) and all(host.name != baseline for host in hosts):
        hosts.insert(0, workspace.host(baseline))
    if baseline == LOCAL or not any("!local" in pattern for pattern in patterns):
        return with_local(workspace, hosts, always=baseline == LOCAL)
    return hosts


def _hints(workspace: Workspace, recordings: list[Recording]) -> Iterator[str]:
    if not workspace.inventory.hosts and all(recording.host.name == LOCAL for recording in recordings):
        path = workspace.inventory.path
        how = f"Add one under `hosts:` in {path}" if path else "Name one, as in `fp sweep dev@box.example.com`"
        yield f"Only this checkout was checked, as there are no hosts to compare it with. {how}."
    names = [check.name for check in engine.catalogue()] if workspace.inventory.accept else []
    for pattern in dict.fromkeys(pattern for rule in workspace.inventory.accept for pattern in rule.checks):
        if not fnmatch.filter(names, pattern):
            close = "".join(f" Did you mean `{name}`?" for name in difflib.get_close_matches(pattern, names, 1))
            yield f"`accept` in {workspace.inventory.path} names `{pattern}`, which is no check.{close}"
    found = [
        f"{recording.host.name} in {system.workdir}"
        for recording in recordings
        if not recording.host.workdir and recording.stored and (system := recording.stored.receipt.before.system)
    ]
    if found:
        yield f"The checkout was found on {abbreviate(found)}."
    if any(recording.timed_out for recording in recordings):
        yield "A large checkout may need a longer --timeout."


def _recorded_baseline(workspace: Workspace, reference: str) -> StoredReceipt:
    if meaning_of(workspace, reference, (Meaning.ID,)):
        return find(workspace, reference)
    choices = f"a host, a receipt id, `{PREVIOUS}` or `{MAJORITY}`"
    raise UsageError(f"--baseline takes {choices}; `{reference}` is none of them.")


def _previous(workspace: Workspace, host: Host) -> StoredReceipt | None:
    receipts = workspace.store.search(ReceiptFilter(hosts=[host.name], kinds=("snapshot", "run"), witnessed=True))
    return next((stored for stored in receipts if stored.receipt.complete), None)


def _against_previous(assessor: Assessor, side: Side, previous: StoredReceipt | None) -> Assessment:
    if not previous:
        return assessor.check_single(side, [unknowns.FIRST("previous", "There is no earlier receipt to compare with")])
    return assessor.against(side, assessor.baseline(Side("the previous receipt", previous, side.objects)))


def _against_baseline(
    assessor: Assessor, sides: dict[str, Side], base: Side | None, name: str
) -> dict[str, Assessment]:
    if not base:
        missing = unknowns.BASELINE(name, f"It was checked alone, because the baseline {name} was not reached")
        return {host: assessor.check_single(side, [missing]) for host, side in sides.items()}
    first = assessor.baseline(base)
    others = {host: assessor.against(side, first) for host, side in sides.items() if side is not base}
    return {base.name: first} | others
