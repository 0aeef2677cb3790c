"""`fp sweep` and `fp diff`."""

import os
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path

from fp.checks import environment, gaps
from fp.checks.findings import Side
from fp.checks.python import minor
from fp.collector.probes.environment import BEHAVIOUR
from fp.errors import UsageError
from fp.inventory.model import LOCAL, Host
from fp.receipts import exchange
from fp.receipts.model import Stored
from fp.receipts.objects import Objects
from fp.workflows.assess import Assessor, HostReport, Options, Report, unique_names, unreachable
from fp.workflows.visit import Visit, visit, visit_all
from fp.workflows.workspace import Workspace

PREVIOUS, MAJORITY = "previous", "majority"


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
    earlier = {host.name: _previous(space, host) for host in hosts} if baseline == PREVIOUS and not is_host else None
    visits = snapshot_all(space, hosts, seconds)
    sides = {done.host.name: assessor.side(done.stored) for done in visits if done.stored}

    if earlier is not None:
        reports = {name: _against_previous(assessor, side, earlier[name]) for name, side in sides.items()}
    else:
        base = (
            assessor.side(recorded, recorded.id)
            if recorded
            else sides.get(baseline)
            if is_host
            else _typical(list(sides.values()))
        )
        reports = _against_one(assessor, sides, base, baseline)
    ordered = [reports.pop(done.host.name, unreachable(done.host.name, done.error)) for done in visits]
    hints = []
    if not space.inventory.hosts:
        how = (
            f"Add one under `hosts:` in {space.inventory.path}"
            if space.inventory.path
            else "`fp init dev@box.example.com` adds one"
        )
        hints.append(f"Only this checkout was checked, as there are no hosts to compare it with. {how}.")
    if any("the collector did not finish in" in (done.error or "") for done in visits):
        hints.append("A large checkout may need a longer --timeout.")
    return Report("sweep", (*reports.values(), *ordered), tuple(hints))


def _recorded_baseline(space: Workspace, reference: str) -> Stored:
    if entry := space.store.entry_of(reference):
        return space.store.load(entry)
    raise UsageError(
        f"--baseline takes a host, a receipt id, `{PREVIOUS}` or `{MAJORITY}`; `{reference}` is none of them."
    )


def _previous(space: Workspace, host: Host) -> Stored | None:
    receipts = space.store.search("_seen_", hosts=[host.name])
    return next((stored for stored in receipts if stored.receipt.complete and not stored.receipt.replay), None)


def _against_previous(assessor: Assessor, side: Side, previous: Stored | None) -> HostReport:
    if not previous:
        return assessor.alone(side, [gaps.FIRST("previous", "There is no earlier receipt to compare with")])
    base = Side("the previous receipt", previous, side.objects)
    return assessor.against(side, base, assessor.baseline(base))


def _against_one(assessor: Assessor, sides: dict[str, Side], base: Side | None, name: str) -> dict[str, HostReport]:
    if not base:
        missing = gaps.BASELINE(name, f"It was checked alone, because the baseline {name} was not reached")
        return {host: assessor.alone(side, [missing]) for host, side in sides.items()}
    first = assessor.baseline(base)
    return {base.name: first} | {
        host: assessor.against(side, base, first) for host, side in sides.items() if side is not base
    }


def _typical(sides: list[Side]) -> Side | None:
    """The host with the fewest differences from all the others."""
    whole = [side for side in sides if side.receipt.complete] or sides
    counts = Counter(trait for side in whole for trait in _traits(side))
    return max(whole, key=lambda side: sum(2 * counts[trait] - len(whole) for trait in _traits(side)), default=None)


def _traits(side: Side) -> set[Hashable]:
    facts = side.facts
    traits: set[Hashable] = set()
    if facts.tree:
        traits |= {facts.tree.files, facts.tree.ignored, *facts.tree.test_config.items()}
    if facts.python:
        traits |= {minor(facts.python.version), facts.python.version}
    if facts.packages:
        traits |= {(name, d.version, d.files) for name, d in facts.packages.distributions.items()}
    if facts.node:
        traits |= {package.files for package in facts.node.packages.values()}
    if facts.imports:
        traits |= {hook.digest for hook in facts.imports.hooks.values()} | {
            m.digest for m in facts.imports.loose.values()
        }
    if facts.environment:
        valued = BEHAVIOUR.union(facts.environment.watched)
        traits |= {(n, environment.effective_value(side, n) if n in valued else None) for n in facts.environment.names}
    if facts.system and facts.clock:
        traits |= {
            side.platform,
            facts.system.umask,
            facts.clock.july_offset,
            *facts.clock.locale.items(),
            *facts.system.limits.items(),
        }
    return traits


def diff(space: Workspace, references: Sequence[str], options: Options) -> Report:
    if len(references) < 2:
        raise UsageError("`fp diff` needs two or more receipts: ids, host names or files.")
    receipts = []
    carried: dict[str, bytes] = {}
    for reference in references:
        is_host = reference == LOCAL or reference in space.inventory.hosts
        if os.path.exists(reference) and not is_host:
            loose = exchange.read_path(Path(reference))
            receipts.append(loose.stored())
            carried |= loose.objects
        elif "/" in reference or reference.endswith(".json"):
            raise UsageError(f"The file {reference} does not exist.")
        else:
            receipts.append(space.find(reference))
    assessor = Assessor(space, options, Objects(carried.get, space.store.object))
    base, *others = (assessor.side(*pair) for pair in zip(receipts, unique_names(receipts), strict=True))
    first = assessor.baseline(base)
    return Report("diff", (first, *(assessor.against(side, base, first) for side in others)))
