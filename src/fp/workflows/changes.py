"""`fp log --changes`: finds when each difference first appeared on a host."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from msgspec import structs

from fp.checks import tools, unknowns
from fp.checks.model import Finding, Side
from fp.documents.receipts import ChangeLog, HostChange
from fp.judge import engine
from fp.judge.verdicts import Policy
from fp.receipts.model import Receipt, StoredReceipt, iso_time
from fp.workflows import describe
from fp.workflows.log import first_few, receipt_filter
from fp.workspace.model import Workspace

_NO_CHANGE = (tools.NO_VERSION, unknowns.NOT_RECORDED)  # these say that something could not be compared


def changes(
    workspace: Workspace,
    *,
    hosts: Sequence[str] = (),
    commit: str | None = None,
    since: str | datetime | None = None,
    limit: int = 500,
    everything: bool = False,
) -> ChangeLog:
    """List what changed between the receipts of each checkout, newest first. `everything` includes `info` findings."""
    wanted = replace(receipt_filter(workspace, hosts, commit, since), with_repeats=False)
    listed, has_more = first_few(_changes(workspace, workspace.store.search(wanted), everything), limit)
    return ChangeLog(changes=listed, more=has_more)


def _changes(workspace: Workspace, receipts: Iterable[StoredReceipt], everything: bool) -> Iterator[HostChange]:
    objects = workspace.objects()
    later: dict[tuple[str, str | None], StoredReceipt] = {}  # by host and checkout, as a host has several projects
    for stored in receipts:
        receipt = stored.receipt
        if receipt.complete and not receipt.replay and not receipt.converted_from:
            checkout = receipt.host, receipt.before.tree.root if receipt.before.tree else None
            if (newer := later.get(checkout)) and _without_time(receipt) != _without_time(newer.receipt):
                before = Side("the receipt before", stored, objects, is_earlier=True)
                yield from _changes_between(
                    before, Side(receipt.host, newer, objects), Policy(workspace.inventory), everything
                )
            later[checkout] = stored


def _without_time(receipt: Receipt) -> Receipt:
    clock = receipt.before.clock
    before = structs.replace(receipt.before, clock=clock and structs.replace(clock, utc=""))
    return structs.replace(receipt, recorded_at=datetime.min, before=before)


def _changes_between(before: Side, after: Side, policy: Policy, everything: bool) -> Iterator[HostChange]:
    def change(what: str, finding: Finding | None = None) -> HostChange:
        return HostChange(
            host=after.receipt.host,
            what=what,
            between=[iso_time(side.receipt.recorded_at) for side in (before, after)],
            receipt_ids=[before.stored.id, after.stored.id],
            finding=describe.reported(finding) if finding else None,
        )

    if event := _reboot_or_rebuild(before.receipt, after.receipt):
        yield change(event)
    found = [f for f in engine.differences(after, before, policy) if f.check not in _NO_CHANGE]
    for finding in engine.fold([f for f in found if f.check.area != "run" and (everything or f.severity != "info")]):
        yield change(_describe_change(finding), finding)


def _reboot_or_rebuild(old: Receipt, new: Receipt) -> str | None:
    def differ(first: object, second: object) -> bool:
        return bool(first and second and first != second)

    before, after = old.before.system, new.before.system
    is_other_machine = before and after and differ(before.machine, after.machine)
    if is_other_machine or differ(old.connection.host_key, new.connection.host_key):
        return "the box was rebuilt"
    return "the box was rebooted" if before and after and differ(before.boot_id, after.boot_id) else None


def _describe_change(finding: Finding) -> str:
    old, new = finding.baseline, finding.observed
    if old and new and not old.startswith("sha256:"):
        return f"{finding.subject} changed from {old} to {new}"
    if finding.change and finding.is_about("package"):
        what = f"{new} was installed" if finding.change == "added" else f"{old} was removed"
        return f"{finding.subject} {what}"
    if finding.change and finding.is_about("variable"):
        return f"{finding.subject} was {'set' if finding.change == 'added' else 'unset'}"
    return finding.summary
