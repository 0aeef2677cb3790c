"""`fp replay`."""

import functools
import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fp.collector import redact
from fp.collector.portable import portable
from fp.errors import UsageError
from fp.inventory.model import LOCAL, Host
from fp.receipts.model import Run, Stored
from fp.workflows import commits
from fp.workflows.assess import Assessor, HostReport, Options, Report, unreachable
from fp.workflows.commits import Changes, Commit
from fp.workflows.visit import Visit, visit, visit_all
from fp.workflows.workspace import Workspace


@dataclass(frozen=True)
class How:
    timeout: float | None = None
    junit: str | None = None
    keep: bool = False
    in_place: bool = False
    with_changes: bool = False


@dataclass(frozen=True)
class Plan:
    commit: Commit
    hosts: list[Host]
    argv: list[str]
    cwd: str | None
    original: Stored | None
    changes: Changes
    argv_from: Stored | None  # the receipt that the argv was taken from, if the user did not type it


def as_recorded(argv: Sequence[str]) -> list[str]:
    known = [value for value in redact.secret_values(dict(os.environ)) if not redact.is_plain_word(value)]
    return [portable(word) for word in redact.scrub_argv(argv, known)]


def is_same_command(run: Run, argv: Sequence[str]) -> bool:
    """A mask in the receipt stands for whatever secret is given now."""
    if not run.argv_masked or len(run.argv) != len(argv):
        return run.argv == [portable(word) for word in argv]
    patterns = (".*".join(map(re.escape, word.split(redact.MASK))) for word in run.argv)
    return all(re.fullmatch(pattern, portable(word), re.DOTALL) for pattern, word in zip(patterns, argv, strict=True))


def commit_of(space: Workspace, stored: Stored, also: Sequence[Host] = ()) -> Commit:
    if not stored.receipt.commit:
        raise UsageError(f"{stored.id} does not name a commit, so there is nothing to check out.")
    name = stored.receipt.host
    its_host = space.hosts([name], need_workdir=False) if name in space.inventory.hosts else []
    return commits.find_commit(space, stored.receipt.commit, lambda: list(dict.fromkeys([*its_host, *also])))


def plan(space: Workspace, reference: str, patterns: Sequence[str], given: Sequence[str], how: How) -> Plan:
    hosts = space.hosts(patterns or [LOCAL], need_workdir=how.in_place)
    entry = space.store.entry_of(reference)
    named = space.store.load(entry) if entry else None
    if not named and re.fullmatch(r"r-[0-9a-f]{4,}", reference):
        raise UsageError(f"There is no receipt {reference} in {space.store.shelf.location}. `fp log` lists them.")
    commit = (
        commit_of(space, named, hosts)
        if named
        else commits.find_commit(space, reference, lambda: _holders(space, reference, hosts))
    )
    recorded = [s for s in space.store.search(f"_{commit.id[:8]}_") if s.receipt.commit == commit.id and s.receipt.run]
    recorded.sort(key=lambda stored: not stored.witnessed)

    source = None if given else named if named and named.receipt.run else _only_command(recorded, commit)
    if source and source.receipt.run and source.receipt.run.argv_masked:
        shown = shlex.join(source.receipt.run.argv)
        raise UsageError(f"The recorded command had a secret, which was masked: {shown}\nGive it in full after `--`.")
    argv = list(given or (source.receipt.run.argv if source and source.receipt.run else space.inventory.command))
    if not argv:
        raise UsageError(
            f"No command is recorded for {commit.id[:7]}. Give one after `--`, or set `command` in the inventory."
        )
    if any("\0" in word for word in argv):
        raise UsageError("The recorded command has a NUL character in it, and cannot be run.")

    changes = _changes(space, commit) if how.with_changes else Changes()
    is_named = bool(
        named
        and named.receipt.kind == "run"
        and named.receipt.run
        and (source is named or is_same_command(named.receipt.run, argv))
    )
    candidates = (
        [named] if named and is_named else [s for s in recorded if not changes.modes or _has(space, s, changes)]
    )
    original = next((s for s in candidates if _can_be_original(s, argv, is_named)), None)
    template = next((s.receipt.run for s in (named, original, source) if s and s.receipt.run), None)
    cwd = template.cwd if template else space.relative_cwd if given else None
    return Plan(commit, hosts, argv, cwd, original, changes, source)


def _holders(space: Workspace, revision: str, hosts: list[Host]) -> list[Host]:
    """The hosts to ask for a commit that is not here: those that had it in a receipt, then the targets."""
    receipts = space.store.search(f"_{revision[:8]}") if re.fullmatch(r"[0-9a-f]{4,}", revision) else ()
    names = {s.receipt.host for s in receipts if (s.receipt.commit or "").startswith(revision) and not s.receipt.replay}
    known = [
        host
        for name in sorted(names & space.inventory.hosts.keys())
        for host in space.hosts([name], need_workdir=False)
    ]
    return list(dict.fromkeys([*(host for host in hosts if host in known), *known, *hosts]))


def _only_command(recorded: list[Stored], commit: Commit) -> Stored | None:
    finished = [s for s in recorded if s.receipt.run and s.receipt.run.has_outcome]
    commands: dict[tuple[str, ...], Stored] = {}
    for stored in [s for s in finished if s.receipt.kind == "run"] or finished:
        assert stored.receipt.run
        commands.setdefault(tuple(stored.receipt.run.argv), stored)
    if len(commands) > 1:
        lines = "".join(f"\n  {stored.id}  {shlex.join(argv)}" for argv, stored in list(commands.items())[:20])
        raise UsageError(
            f"Several commands are recorded for {commit.id[:7]}. Name a receipt, or give one after `--`:{lines}"
        )
    return next(iter(commands.values()), None)


def _can_be_original(stored: Stored, argv: list[str], is_named: bool) -> bool:
    receipt, run = stored.receipt, stored.receipt.run
    if receipt.kind != "run" or not run or not run.has_outcome:
        return False
    return is_named or (receipt.complete and (run.argv == argv or is_same_command(run, argv)))


def _changes(space: Workspace, commit: Commit) -> Changes:
    repository = space.repository
    if not repository or repository.resolve("HEAD") != commit.id:
        raise UsageError(f"--with-changes sends this checkout's changes to HEAD, and {commit.id[:7]} is not its HEAD.")
    return commits.local_changes(space)


def _has(space: Workspace, stored: Stored, changes: Changes) -> bool:
    tree = stored.receipt.before.tree
    listing = space.objects.listing(tree.files) if tree else None
    return listing is not None and all(listing.get(portable(path)) == entry for path, entry in changes.expected.items())


def replay(space: Workspace, plan: Plan, how: How, options: Options) -> Report:
    original = plan.original
    junit = how.junit or (original.receipt.run.junit if original and original.receipt.run else None)
    files = {path: functools.partial(commits.open_local, space, path) for path in plan.changes.modes}
    supplier = commits.supplier_of(space, plan.commit, files)
    header = {"commit": plan.commit.id, "tree": plan.commit.tree, "original": original.id if original else None}
    watched = original.receipt.before.environment.watched if original and original.receipt.before.environment else []

    def work(host: Host) -> Visit:
        request = space.request(host, "replay", argv=plan.argv, cwd=plan.cwd, timeout=how.timeout, junit=junit)
        request |= {"parcels": plan.commit.parcels, "changes": plan.changes.modes, "expected": plan.changes.expected}
        request |= {"setup": host.setup, "keep": how.keep, "in_place": how.in_place}
        if original and original.witnessed:
            request["watch_env"] = sorted({*watched, *request["watch_env"]})
        fields = header | {"with_changes": bool(plan.changes.modes), "in_place": how.in_place}
        # With no workdir there is nothing to borrow from, and a home must not be taken for a checkout.
        placed = host if host.workdir else replace(host, workdir="/nonexistent")
        return visit(space, placed, "replay", request, replay=fields, supplier=supplier)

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
        good, bad = (original, report.stored) if original.receipt.run.passed else (report.stored, original)
        hints.append(f"To find which difference decides it: `fp explain {good.id} {bad.id}`")
    if replayed and replayed.kept:
        hints.append(f"The checkout on {report.host} is kept in {replayed.kept}")
    return hints
