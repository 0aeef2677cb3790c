"""`fp replay`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import to_builtins

from fp.checks.model import Side
from fp.documents.report import Report
from fp.ecosystems.artifacts import UNVERIFIABLE
from fp.ecosystems.interface import ReplayModel, ecosystems
from fp.inventory.model import LOCAL, Host
from fp.judge import suspects
from fp.judge.assessment import Assessment, Assessor
from fp.protocol.requests import Command, ReplayCommand
from fp.receipts.model import StoredReceipt, Trial, now
from fp.remote.recording import Recording, record, record_all, snapshot_in_memory
from fp.util.text import abbreviate, count, printable
from fp.workflows import describe
from fp.workflows.assessor import assessor_for
from fp.workflows.replay import planning
from fp.workflows.replay.planning import Plan
from fp.workflows.throwaway import Throwaway, products_of, settings_digest
from fp.workspace.arguments import require_seconds
from fp.workspace.command_line import command_of
from fp.workspace.model import Workspace


def replay(
    workspace: Workspace,
    reference: str = "HEAD",
    *,
    hosts: Sequence[str] = (),
    argv: Sequence[str] = (),
    command: str | None = None,
    timeout: float | None = None,
    junit: str | None = None,
    trace: bool = False,
    with_changes: bool = False,
    in_place: bool = False,
    keep: bool = False,
    yes: bool = False,
    strict: bool = False,
    verify_packages: bool = False,
    detach: bool = False,
) -> Report:
    """Run a command at a commit in a fresh checkout on each host, and judge it against the original run."""
    workspace = replace(workspace, verifies_packages=verify_packages)
    require_seconds(timeout)
    targets = workspace.hosts(hosts or [LOCAL])
    given = command_of(workspace, argv, command) if argv or command else None
    plan = planning.plan(workspace, reference, targets, given, with_changes=with_changes)
    if not yes:
        confirm_if_imported(workspace, plan.command_from, str(plan.command))
    _announce(workspace, plan)

    if not junit and plan.original and plan.original.receipt.run:
        junit = plan.original.receipt.run.junit
    wanted = Command(plan.command.argv, plan.command.cwd, timeout, junit, trace=trace)
    recordings = record_plan(
        workspace, plan, wanted, is_trusted=yes, keep=keep, in_place=in_place, detach=detach, strict=strict
    )

    assessor = assessor_for(workspace, strict=strict)
    return replay_report(assessor, plan.original, recordings)


def confirm_if_imported(workspace: Workspace, source: StoredReceipt | None, command: str) -> None:
    """Ask before running a command from a receipt that this controller did not see being made."""
    if source and not source.witnessed:
        question = f"{source.id} was not witnessed by this controller, so its command may be anyone's:"
        workspace.observer.confirm(f"{question}\n  {printable(command)}")


def _announce(workspace: Workspace, plan: Plan) -> None:
    changes = f" with {count(len(plan.changes.entries), 'changed file')}" if plan.changes.entries else ""
    where = abbreviate(host.name for host in plan.hosts)
    workspace.observer.notice(f"replaying {plan.commit.id[:7]}{changes} on {where}: {plan.command}")
    if plan.changes.held_back:
        workspace.observer.notice(f"not sending {abbreviate(plan.changes.held_back)}, which may hold secrets")


def _configured_like(workspace: Workspace, original: StoredReceipt | None) -> Workspace:
    """Return a workspace that records the same variables as the original, and looks for the same environment.

    An imported receipt chooses neither.
    """
    if not (original and original.witnessed and original.receipt.before.environment):
        return workspace
    watched = tuple(sorted({*original.receipt.before.environment.watched, *workspace.inventory.watch_env}))
    side = Side("the original", original, workspace.objects())
    place = next(filter(None, (ecosystem.environment_place(side) for ecosystem in ecosystems())), None)
    return replace(workspace, inventory=replace(workspace.inventory, watch_env=watched), environment_place=place)


def _model(workspace: Workspace, original: StoredReceipt | None, command: Command, commit: str) -> ReplayModel:
    """Return the run whose environment to build. Without an original, that is this checkout."""
    inner = replace(workspace, workdir=workspace.workdir_for(command.cwd))
    stored, objects = (original, workspace.objects()) if original else snapshot_in_memory(inner, inner.local)
    is_exact = original is not None and original.receipt.commit == commit
    return ReplayModel(Side(LOCAL, stored, objects), command.argv, command.cwd or workspace.folder_for(()), is_exact)


def record_plan(
    workspace: Workspace,
    plan: Plan,
    command: Command,
    *,
    is_trusted: bool = False,
    keep: bool = False,
    in_place: bool = False,
    trial: Trial | None = None,
    keep_as: str | None = None,
    detach: bool = False,
    strict: bool = False,
) -> list[Recording]:
    """Run a plan's command on each of its hosts, and store the receipts.

    A trial is modelled on the original too, but does not claim to repeat it.
    """
    # A receipt names packages to install, so a stranger's is trusted with that only on request.
    model = plan.original if plan.original and (plan.original.witnessed or is_trusted) else None
    workspace = _configured_like(workspace, plan.original)
    products = products_of(Side(LOCAL, model, workspace.objects())) if model else ()
    throwaway = Throwaway(
        workspace, plan.commit, plan.changes, lambda: _model(workspace, model, command, plan.commit.id), products
    )
    handlers = throwaway.handlers()
    replayed = {
        "commit": plan.commit.id,
        "tree": plan.commit.tree,
        "original": plan.original.id if plan.original and not trial else None,
        "with_changes": bool(plan.changes.modes),
        "in_place": in_place,
        "branch": plan.commit.branch,
        "is_strict": strict,
    }
    replayed |= {"trial": to_builtins(trial)} if trial else {}
    fields = {"recorded_at": now()}  # one time for all, so that no host's result is newer than another's

    def work(host: Host) -> Recording:
        source = throwaway.source(host)._replace(keep_as=keep_as)
        request = ReplayCommand(command, source, plan.changes.entries, keep, in_place)
        replay = {**replayed, "settings": settings_digest(workspace, host)}
        return record(workspace, host, request, fields={**fields, "replay": replay}, handlers=handlers, detach=detach)

    return record_all(workspace, plan.hosts, work)


def replay_report(assessor: Assessor, original: StoredReceipt | None, recordings: list[Recording]) -> Report:
    baseline = None
    if original and any(done.stored for done in recordings):
        baseline = replace(assessor.of_run(assessor.side(original, "the original")), is_baseline=True)
    hosts = [describe.host_report(baseline)] if baseline else []
    hints: list[str] = []
    for done in recordings:
        if done.stored:
            assessment = assessor.of_run(assessor.side(done.stored), baseline)
            hosts.append(describe.host_report(assessment))
            hints += _hints(assessor, assessment, original)
        else:
            hosts.append(describe.unreachable(done.host.name, done.error))
    return describe.report("replay", hosts, hints)


def _hints(assessor: Assessor, assessment: Assessment, original: StoredReceipt | None) -> Iterator[str]:
    stored = assessment.side.stored
    host, replayed = stored.receipt.host, stored.receipt.replay
    if assessment.verdict == "refuted" and original and original.receipt.run:
        sides = assessor.side(original, "the original"), assessment.side
        good, bad = sides if original.receipt.run.is_green else reversed(sides)
        if likely := [finding.subject for finding in suspects.likeliest(good, bad, assessor.policy)[:3]]:
            yield f"The likeliest differences on {host}: {', '.join(likely)}"
        yield f"To find which difference decides it: `fp explain {good.stored.id} {bad.stored.id}`"
    is_unverified = any(finding.check is UNVERIFIABLE for finding in assessment.findings)
    if replayed and replayed.borrowed_node_modules and is_unverified and original and original.receipt.host == host:
        fix = "A `setup` such as `npm ci` would install it afresh"
        yield f"node_modules was copied from the original's workdir, with any edits in it. {fix}."
    if replayed and replayed.kept:
        yield f"The checkout on {host} is kept in {replayed.kept}"
