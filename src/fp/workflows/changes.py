"""`fp log --changes`: when each difference first appeared on a host."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fp.checks import judge
from fp.checks.findings import Finding, Side
from fp.receipts.model import Receipt, Stored
from fp.workflows.workspace import Workspace

_BEFORE = "the receipt before"
_WORDING = {
    f"differs from {_BEFORE}'s": "changed",
    f"is set here, but not on {_BEFORE}": "was set",
    f"is set on {_BEFORE}, but not here": "was unset",
    f"is here, but not on {_BEFORE}": "appeared",
    f"is on {_BEFORE}, but not here": "went",
}


@dataclass(frozen=True)
class Change:
    before: Stored
    after: Stored
    what: str
    finding: Finding | None = None  # None for a reboot or a rebuild


def changes(space: Workspace, receipts: Iterable[Stored], *, everything: bool) -> Iterator[Change]:
    """Newest first, from receipts that come newest first."""
    later: dict[str, Stored] = {}
    for stored in receipts:
        receipt = stored.receipt
        if receipt.complete and not receipt.replay and not receipt.converted_from:
            if newer := later.get(receipt.host):
                yield from _between(space, stored, newer, everything)
            later[receipt.host] = stored


def _between(space: Workspace, before: Stored, after: Stored, everything: bool) -> Iterator[Change]:
    if event := _event(before.receipt, after.receipt):
        yield Change(before, after, event)
    base, side = Side(_BEFORE, before, space.objects), Side(after.receipt.host, after, space.objects)
    found = judge.differences(side, base, judge.Policy(space.inventory))
    found = [f for f in found if not f.check.name.startswith("run.") and (everything or f.severity != "info")]
    for finding in judge.folded(found):
        yield Change(before, after, _what(finding), finding)


def _event(old: Receipt, new: Receipt) -> str | None:
    def differ(one: object, other: object) -> bool:
        return bool(one and other and one != other)

    first, second = old.before.system, new.before.system
    if differ(old.connection.host_key, new.connection.host_key) or (
        first and second and differ(first.machine, second.machine)
    ):
        return "the box was rebuilt"
    return "the box was rebooted" if first and second and differ(first.boot_id, second.boot_id) else None


def _what(finding: Finding) -> str:
    old, new = finding.baseline, finding.observed
    if old and new and not old.startswith("sha256:"):
        return f"{finding.subject} {old} to {new}"
    if finding.check.name in ("packages.one_sided", "lock.outside") and not finding.parts:
        return f"{finding.subject} {new} installed" if new else f"{finding.subject} {old} removed"
    summary = finding.summary
    for comparing, changing in _WORDING.items():
        summary = summary.replace(comparing, changing)
    return summary
