"""`fp check`: can I merge this? It merges with the trunk, replays, reviews, and asks the gate."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from fp.documents.fleet import CheckedChange, Checkout, CheckResult, CheckVerdict
from fp.inventory.model import LOCAL, Host
from fp.inventory.patterns import as_patterns
from fp.remote.changes import uncommitted_changes
from fp.remote.commits import Commit
from fp.remote.jobs import give_up
from fp.remote.revisions import HolderDown, find_commit, require_here
from fp.transport.connector import INTERRUPTED
from fp.util.errors import FpError, HostError, UsageError
from fp.util.text import abbreviate, count
from fp.workflows.check.checking import Candidate, Checker, with_note
from fp.workflows.check.spreading import Task, spread
from fp.workflows.gate.evidence import ThisMachine
from fp.workflows.jobs import open_jobs
from fp.workflows.review import ReviewOptions
from fp.workflows.review.change import Change
from fp.workflows.review.settings import edited_inventory, trusted_inventory
from fp.workflows.status import status
from fp.workflows.status.sightings import last_sighting
from fp.workflows.status.verdicts import evidence_digest, remember
from fp.workflows.trunk import require_trunk
from fp.workspace.arguments import require_seconds
from fp.workspace.command_line import CommandLine, require_commands
from fp.workspace.merging import merge
from fp.workspace.model import Workspace
from fp.workspace.observer import Observer
from fp.workspace.trunk import Trunk, merge_base, pushed_trunk

_Checked = tuple[Checker | None, CheckedChange]  # with what checked it, if a host did
_BEFORE_MOVING = 45.0  # seconds for which a lost host is tried again if another could take over


@dataclass(frozen=True)
class _Wanted:
    name: str  # in the report
    revision: str
    uncommitted: int = 0  # files in its checkout
    is_pending: bool = False  # the user did not name it, so a fault in it stops no other


def check(
    workspace: Workspace,
    revisions: Sequence[str] = (),
    *,
    onto: str | None = None,
    hosts: Sequence[str] = (),
    argv: Sequence[str] = (),
    command: str | None = None,
    pending: bool = False,
    allow: Sequence[str] = (),
    strict: bool = False,
    timeout: float | None = None,
    junit: str | None = None,
) -> CheckResult:
    """Say of each revision whether it can be merged into `onto`, by default the trunk.

    `pending` adds each branch that `status` shows as ahead and unchecked. With neither, it is HEAD that is checked.
    """
    require_seconds(timeout)
    trunk = require_trunk(workspace, onto)
    require_commands(workspace, argv, command)
    pool = workspace.hosts(hosts) if hosts else []
    wanted = [_Wanted(revision, revision) for revision in as_patterns(revisions)]
    unreachable: dict[str, str] = {}
    if pending:
        seen = status(workspace, onto=onto)
        wanted += [each for each in _pending(seen.checkouts) if each.name not in revisions]
        unreachable = seen.unreachable
    elif not wanted:
        assert workspace.repository
        wanted = [_Wanted(workspace.repository.head().branch or "HEAD", "HEAD", len(uncommitted_changes(workspace)))]

    commands_in = functools.partial(require_commands, argv=argv, name=command)
    prepared = [_prepare(workspace, each, trunk, pool, commands_in, is_usual_trunk=not onto) for each in wanted]
    options = ReviewOptions(allow=as_patterns(allow), strict=strict, timeout=timeout, junit=junit)
    tasks: dict[int, Task[_Checked]] = {}
    this_machine = ThisMachine(workspace)
    for position, each in enumerate(prepared):
        if isinstance(each, Candidate):
            chosen, spares = _hosts_for(workspace, each.commit, pool)
            work = functools.partial(_check_on, this_machine, options, each, len(chosen) + len(spares) > 1)
            tasks[position] = Task(work, chosen, spares)
    spread(workspace.connector, list(tasks.values()))

    changes = []
    for position, each in enumerate(prepared):
        checker, change = _result_of(each, tasks[position]) if isinstance(each, Candidate) else (None, each)
        change = _concluded(workspace, checker, change)
        if files := wanted[position].uncommitted:
            change = with_note(change, f"that is without its {count(files, 'uncommitted file')}")
        changes.append(change)
    return CheckResult(changes=changes, trunk=trunk.name, unreachable=unreachable)


def _pending(checkouts: Sequence[Checkout]) -> list[_Wanted]:
    """Return each commit that is ahead and unchecked once, under its branch's name if no other commit has that."""
    found: dict[str, _Wanted] = {}
    for checkout in sorted(checkouts, key=lambda checkout: checkout.host == LOCAL):
        if checkout.ahead != 0 and checkout.verdict == "unchecked":
            name = checkout.branch or checkout.commit[:12]
            if not checkout.branch or any(each.branch == name and each.commit != checkout.commit for each in checkouts):
                name = f"{checkout.host}:{name}"
            revision = f"{checkout.host}:{checkout.commit}"
            found.setdefault(checkout.commit, _Wanted(name, revision, checkout.uncommitted or 0, is_pending=True))
    return sorted(found.values(), key=lambda each: each.name)


def _prepare(
    workspace: Workspace,
    wanted: _Wanted,
    trunk: Trunk,
    pool: Sequence[Host],
    commands_in: Callable[[Workspace], list[CommandLine]],
    *,
    is_usual_trunk: bool,
) -> Candidate | CheckedChange:
    """Fetch and merge a revision. Return its verdict if there is nothing to run."""

    def settled(commit: Commit | None, verdict: CheckVerdict, reason: str) -> CheckedChange:
        commit_id = commit.id if commit else None
        return CheckedChange(revision=wanted.name, commit=commit_id, onto=trunk.commit, verdict=verdict, reason=reason)

    repository = workspace.repository
    assert repository
    workspace.observer.progress(wanted.name, "fetching")
    try:
        commit = require_here(find_commit(workspace, wanted.revision, pool, asks_all=True))
        _require_the_newest(workspace, commit)
        if is_usual_trunk and commit.id == trunk.commit:  # work on the trunk itself is merged by a push
            trunk = pushed_trunk(repository, trunk)
        if not merge_base(repository, trunk.commit, commit.id):
            fix = "Run `git fetch --unshallow`" if repository.head().is_shallow else "Name another trunk with --onto"
            raise UsageError(f"{wanted.name} has no history in common with {trunk.name}. {fix}.")
        merged = merge(repository, trunk.commit, commit.id)
    except FpError as error:
        if not wanted.is_pending and not isinstance(error, HolderDown):
            raise
        return settled(None, "inconclusive", str(error).rstrip("."))
    finally:
        workspace.observer.progress(wanted.name, None)
    if not merged.commit:
        where = f" in {abbreviate(merged.conflicts, 3)}" if merged.conflicts else ""
        return settled(commit, "blocked", f"it conflicts with {trunk.name}{where}")
    commit = replace(commit, branch=commit.branch or wanted.name.rpartition(":")[2])
    change = Change(repository, trunk.commit, merged.commit)
    try:
        trusted = replace(workspace, inventory=trusted_inventory(workspace, change))
    except UsageError as error:
        return settled(commit, "blocked", str(error).rstrip("."))
    notes = [f"{host} could not be asked for a newer commit" for host in commit.unasked]
    if path := edited_inventory(workspace, change):
        notes.append(f"its changes to {path} were not applied")
    tested = replace(find_commit(workspace, merged.commit), branch=commit.branch)
    return Candidate(wanted.name, commit, tested, trunk, trusted, commands_in(trusted), notes)


def _require_the_newest(workspace: Workspace, commit: Commit) -> None:
    """Raise if a host that does not answer was last seen with another commit on this branch."""
    for host in commit.unasked:
        sighting = last_sighting(workspace, host)
        checkouts = sighting.checkouts if sighting else []
        if any(each.branch == commit.branch and each.commit != commit.id for each in checkouts):
            fix = f"`fp check {LOCAL}:{commit.branch}` checks yours"
            raise HolderDown(f"{host} had another commit of {commit.branch}, and does not answer; {fix}")


def _hosts_for(workspace: Workspace, commit: Commit, pool: Sequence[Host]) -> tuple[Sequence[Host], Sequence[Host]]:
    """Return the hosts to use, and those to fall back on. A host's code is not run on this machine unasked."""
    if pool:
        return pool, ()
    if not commit.found_on:
        return [workspace.local], ()
    return [commit.found_on], [host for host in workspace.hosts(()) if host != commit.found_on]


def _check_on(
    this_machine: ThisMachine, options: ReviewOptions, candidate: Candidate, can_move: bool, host: Host
) -> _Checked:
    workspace = candidate.workspace
    progress = _Progress(workspace.observer, candidate.revision, host.name)
    own = replace(
        workspace, observer=progress, reconnect_seconds=_BEFORE_MOVING if can_move else workspace.reconnect_seconds
    )
    checker = Checker(own, this_machine, candidate, own.host(host.name), options)
    try:
        return checker, checker.check()
    except HostError as error:
        if can_move and not workspace.connector.interrupted:  # or its open job would keep the gate closed
            left = (
                job.id
                for job in open_jobs(workspace, [host.name])
                if job.kind == "replay" and job.branch == candidate.commit.branch
            )
            give_up(workspace, left, f"the check moved to another host, as {error}")
        raise
    except FpError as error:  # which must not cost the other branches their verdicts
        return checker, candidate.with_verdict("inconclusive", str(error).rstrip("."))
    finally:
        workspace.observer.progress(candidate.revision, None)


def _result_of(candidate: Candidate, task: Task[_Checked]) -> _Checked:
    """Return what a task found, or why no host did it."""
    if task.result:
        return task.result
    reason = f"it was not checked {INTERRUPTED}"
    if task.errors:
        host, error = next(iter(task.errors.items()))
        reason = f"{host} was lost, and no other host took over ({error}); name one with --host"
    return None, candidate.with_verdict("inconclusive", reason)


def _concluded(workspace: Workspace, checker: Checker | None, change: CheckedChange) -> CheckedChange:
    """Return a change's verdict as of now, and remember it for `fp status`."""
    commands = checker.candidate.commands if checker else []
    evidence = evidence_digest(workspace, change.merged, commands)  # so no more than the gate then sees
    if checker and change.verdict == "ready":
        change = checker.confirm(change)
    if change.commands or change.verdict == "blocked":
        remember(workspace, change, commands, evidence)
    return functools.reduce(with_note, checker.candidate.notes, change) if checker else change


class _Progress(Observer):
    """Turns all that a change's runs would print into that change's state. The receipts have their output."""

    def __init__(self, observer: Observer, revision: str, host: str) -> None:
        self._observer = observer
        self._revision = revision
        self._host = host
        self.notice("starting")

    def notice(self, text: str) -> None:
        self._observer.progress(self._revision, f"on {self._host}, {text}")
