"""`fp archive`."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from fp.documents.storage import ArchiveResult, IntakeResult
from fp.inventory.model import Host
from fp.store.archive.copying import copy_commits, copy_to, open_index
from fp.store.archive.retention import fold, forget, prune, require_key
from fp.store.index import time_key
from fp.store.repeats import day_of
from fp.store.store import Store
from fp.util.errors import StepError, StoreError, UsageError
from fp.workflows import HOST_SECONDS
from fp.workflows.intake import pull_from
from fp.workflows.moments import parse_moment
from fp.workflows.sweep import snapshot_all, with_local
from fp.workspace.arguments import require_seconds
from fp.workspace.model import Workspace

UNFOLDED = timedelta(days=1)  # today's and yesterday's snapshots stay files of their own


def archive(
    workspace: Workspace,
    to: str | Path,
    *,
    patterns: Sequence[str] = (),
    pull: bool = False,
    sweep: bool = False,
    sign: str | Path | None = None,
    prune_older_than: str | datetime | None = None,
    forget_older_than: str | datetime | None = None,
    adopt: bool = False,
    timeout: float = HOST_SECONDS,
) -> ArchiveResult:
    """Copy the store to a folder or an s3:// URL. With `pull` or `sweep`, collect from the matching hosts first."""
    require_seconds(timeout)
    if not str(to).strip():
        raise UsageError("--to is empty. Give a folder, or an s3:// URL.")
    store = workspace.store
    destination = Store.at(str(to))
    prune_before = parse_moment(prune_older_than, "--prune-older-than", deletes=True) if prune_older_than else None
    forget_before = parse_moment(forget_older_than, "--forget-older-than", deletes=True) if forget_older_than else None
    if pull or sweep:
        collected = _collect(workspace, workspace.hosts(patterns), timeout, pull=pull, sweep=sweep)
    elif patterns:
        raise UsageError("A pattern picks the hosts for --pull and --sweep, and neither was given.")
    elif not store.backend.exists():
        raise StoreError(f"There is no store at {store.backend.location}. Under cron, pass -i or --store.")
    else:
        collected = IntakeResult()

    key = Path(sign).expanduser() if sign else None
    index = open_index(store, destination, key, adopt=adopt)
    if forget_before:
        require_key(index, key)
    result = copy_to(store, destination, index, key)
    try:
        copy_commits(workspace.repository, store, destination, index, key, result)
    except StepError as error:
        result.problems.append(f"No commit was archived: {error}.")
    fold_before = _day(datetime.now(UTC) - UNFOLDED)
    if forget_before:
        fold_before = max(fold_before, _day(forget_before))
    fold(destination, fold_before)
    if forget_before:
        forget(destination, index, _day(forget_before), key, result)
        index.save()
    if prune_before:
        prune(store, destination, prune_before, index, result)
    fold(store, fold_before)
    result.problems += collected.refused
    result.unreachable = collected.unreachable
    return result


def _day(moment: datetime) -> str:
    return day_of(time_key(moment))


def _collect(workspace: Workspace, hosts: list[Host], seconds: float, *, pull: bool, sweep: bool) -> IntakeResult:
    """Pull from and snapshot the hosts. Failures are returned, so that what is there is still archived."""
    collected = IntakeResult()
    try:
        if pull:
            collected = pull_from(workspace, hosts, seconds)
        if sweep:
            reachable = [h for h in with_local(workspace, hosts, always=False) if h.name not in collected.unreachable]
            recordings = snapshot_all(workspace, reachable, seconds)
            collected.unreachable |= {done.host.name: done.error for done in recordings if done.error}
    except StoreError as error:
        collected.refused.append(str(error))
    return collected
