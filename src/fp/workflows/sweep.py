"""`fp sweep`."""

import difflib
import fnmatch
import os
from collections.abc import Iterator, Sequence

from fp.checks import judge, majority, unknowns
from fp.checks.findings import Side
from fp.errors import UsageError
from fp.inventory.model import LOCAL, MAJORITY, PREVIOUS, Host
from fp.receipts.model import Stored
from fp.workflows.assess import Assessor, HostReport, Options, Report, unreachable
from fp.workflows.references import Meaning, find, meaning_of
from fp.workflows.visit import Visit, visit, visit_all
from fp.workflows.workspace import Workspace


def snapshot_all(space: Workspace, hosts: list[Host], seconds: float | None) -> list[Visit]:
    return visit_all(
        space, hosts, lambda host: visit(space, host, "snapshot", space.request(host, "snapshot"), seconds)
    )


def with_local(space: Workspace, hosts: list[Host], *, always: bool) -> list[Host]:
    """A machine that only watches a fleet has no checkout of its own."""
    if any(host.name == LOCAL for host in hosts) or not (always or space.is_project or not hosts):
        return hosts
    if not space.is_project and space.workdir in ("/", os.path.expanduser("~")):
        fix = "Change to a checkout, or compare hosts without one: --baseline majority, previous, or a host"
        raise UsageError(f"{space.workdir} is not a project. {fix}.")
    return [space.local, *hosts]


def sweep(space: Workspace, patterns: Sequence[str], baseline: str, seconds: float, options: Options) -> Report:
    hosts, assessor = space.hosts(patterns), Assessor(space, options)
    is_host = baseline == LOCAL or baseline in space.inventory.hosts
    recorded = None if is_host or baseline in (PREVIOUS, MAJORITY) else _recorded_baseline(space, baseline)
    if is_host and baseline != LOCAL and all(host.name != baseline for host in hosts):
        hosts.insert(0, space.host(baseline))
    if baseline == LOCAL or not any("!local" in pattern for pattern in patterns):
        hosts = with_local(space, hosts, always=baseline == LOCAL)
    earlier = {host.name: _previous(space, host) for host in hosts} if baseline == PREVIOUS else None
    visits = snapshot_all(space, hosts, seconds)
    sides = {done.host.name: assessor.side(done.stored) for done in visits if done.stored}

    if earlier is not None:
        reports = {name: _against_previous(assessor, side, earlier[name]) for name, side in sides.items()}
    elif recorded:
        reports = _against_one(assessor, sides, assessor.side(recorded, recorded.id), baseline)
    else:
        base = sides.get(baseline) if is_host else majority.typical(list(sides.values()))
        reports = _against_one(assessor, sides, base, baseline)
    ordered = [reports.pop(done.host.name, unreachable(done.host.name, done.error)) for done in visits]
    return Report("sweep", (*reports.values(), *ordered), tuple(_hints(space, visits)))


def _hints(space: Workspace, visits: list[Visit]) -> Iterator[str]:
    if not space.inventory.hosts:
        path = space.inventory.path
        how = f"Add one under `hosts:` in {path}" if path else "`fp init dev@box.example.com` adds one"
        yield f"Only this checkout was checked, as there are no hosts to compare it with. {how}."
    names = [check.name for check in judge.catalogue()] if space.inventory.accept else []
    for pattern in dict.fromkeys(pattern for rule in space.inventory.accept for pattern in rule.checks):
        if not fnmatch.filter(names, pattern):
            close = "".join(f" Did you mean `{name}`?" for name in difflib.get_close_matches(pattern, names, 1))
            yield f"`accept` in {space.inventory.path} names `{pattern}`, which is no check.{close}"
    if any("the collector did not finish in" in (done.error or "") for done in visits):
        yield "A large checkout may need a longer --timeout."


def _recorded_baseline(space: Workspace, reference: str) -> Stored:
    if meaning_of(space, reference, (Meaning.ID,)):
        return find(space, reference)
    raise UsageError(
        f"--baseline takes a host, a receipt id, `{PREVIOUS}` or `{MAJORITY}`; `{reference}` is none of them."
    )


def _previous(space: Workspace, host: Host) -> Stored | None:
    receipts = space.store.search("_seen_", hosts=[host.name])
    return next((s for s in receipts if s.witnessed and s.receipt.complete and not s.receipt.replay), None)


def _against_previous(assessor: Assessor, side: Side, previous: Stored | None) -> HostReport:
    if not previous:
        return assessor.alone(side, [unknowns.FIRST("previous", "There is no earlier receipt to compare with")])
    base = Side("the previous receipt", previous, side.objects)
    return assessor.against(side, base, assessor.baseline(base))


def _against_one(assessor: Assessor, sides: dict[str, Side], base: Side | None, name: str) -> dict[str, HostReport]:
    if not base:
        missing = unknowns.BASELINE(name, f"It was checked alone, because the baseline {name} was not reached")
        return {host: assessor.alone(side, [missing]) for host, side in sides.items()}
    first = assessor.baseline(base)
    return {base.name: first} | {
        host: assessor.against(side, base, first) for host, side in sides.items() if side is not base
    }
