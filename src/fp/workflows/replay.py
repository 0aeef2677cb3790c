"""`fp replay`."""

import functools
from dataclasses import dataclass, replace

from fp.inventory.model import Host
from fp.receipts.model import Stored, now
from fp.workflows import commits
from fp.workflows.assess import Assessor, HostReport, Options, Report, unreachable
from fp.workflows.planning import Plan
from fp.workflows.visit import Visit, visit, visit_all
from fp.workflows.workspace import Workspace


@dataclass(frozen=True)
class How:
    timeout: float | None = None
    junit: str | None = None
    keep: bool = False
    in_place: bool = False


def replay(space: Workspace, plan: Plan, how: How, options: Options) -> Report:
    original = plan.original
    junit = how.junit or (original.receipt.run.junit if original and original.receipt.run else None)
    files = {path: functools.partial(commits.open_local, space, path) for path in plan.changes.modes}
    supplier = commits.supplier_of(space, plan.commit, files)
    header = {"commit": plan.commit.id, "tree": plan.commit.tree, "original": original.id if original else None}
    watched = original.receipt.before.environment.watched if original and original.receipt.before.environment else []

    started = now()  # one time for all, so that no host's result is newer than another's

    def work(host: Host) -> Visit:
        request = space.request(
            host, "replay", argv=plan.command.argv, cwd=plan.command.cwd, timeout=how.timeout, junit=junit
        )
        request |= {"parcels": plan.commit.parcels, "changes": plan.changes.modes, "expected": plan.changes.expected}
        request |= {"setup": host.setup, "keep": how.keep, "in_place": how.in_place}
        if original and original.witnessed:
            request["watch_env"] = sorted({*watched, *request["watch_env"]})
        fields = header | {"with_changes": bool(plan.changes.modes), "in_place": how.in_place}
        # With no workdir there is nothing to borrow from, and a home must not be taken for a checkout.
        placed = host if host.workdir else replace(host, workdir="/nonexistent")
        return visit(space, placed, "replay", request, replay=fields, supplier=supplier, recorded_at=started)

    assessor = Assessor(space, options)
    base = assessor.side(original, "the original") if original else None
    first: list[HostReport] = []
    reports, hints = [], []
    for done in visit_all(space, plan.hosts, work):
        if not done.stored:
            reports.append(unreachable(done.host.name, done.error))
            continue
        *first, report = assessor.of_run(assessor.side(done.stored), base)
        reports.append(report)
        hints += _hints(report, original)
    return Report("replay", (*first, *reports), tuple(hints))


def _hints(report: HostReport, original: Stored | None) -> list[str]:
    assert report.stored
    hints, replayed = [], report.stored.receipt.replay
    if report.verdict == "refuted" and original and original.receipt.run:
        good, bad = (original, report.stored) if original.receipt.run.is_green else (report.stored, original)
        hints.append(f"To find which difference decides it: `fp explain {good.id} {bad.id}`")
    if replayed and replayed.borrowed_node_modules and original and original.receipt.host == report.host:
        fix = "A `setup` such as `npm ci` would install it afresh"
        hints.append(f"node_modules was copied from the original's workdir, with any edits in it. {fix}.")
    if replayed and replayed.kept:
        hints.append(f"The checkout on {report.host} is kept in {replayed.kept}")
    return hints
