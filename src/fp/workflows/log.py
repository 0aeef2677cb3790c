"""`fp log`: finds receipts by host, commit and time."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TypeVar

from fp.documents.receipts import ReceiptLog
from fp.receipts.model import StoredReceipt
from fp.shared.errors import ExpectedError, UsageError
from fp.store.filter import ReceiptFilter
from fp.workflows import describe
from fp.workflows.ages import moment_from
from fp.workspace.model import Workspace

T = TypeVar("T")


def log(
    workspace: Workspace,
    *,
    hosts: Sequence[str] = (),
    commit: str | None = None,
    since: str | datetime | None = None,
    limit: int = 500,
) -> ReceiptLog:
    """List receipts, newest first. `since` is a datetime, or text such as "30d" or "2026-01-31".

    A `limit` of 0 lists all.
    """
    listed, has_more = first_few(search(workspace, hosts, commit, since), limit)
    return ReceiptLog(receipts=[describe.receipt_summary(stored) for stored in listed], more=has_more)


def search(
    workspace: Workspace,
    hosts: Sequence[str],
    commit: str | None,
    since: str | datetime | None,
    *,
    with_repeats: bool = True,
) -> Iterator[StoredReceipt]:
    wanted = ReceiptFilter(
        since=moment_from(since, "--since") if since else None,
        commit=_commit(workspace, commit) if commit else "",
        hosts=workspace.names(hosts),
        with_repeats=with_repeats,
    )
    return workspace.store.search(wanted)


def first_few(items: Iterable[T], limit: int) -> tuple[list[T], bool]:
    """Return at most `limit` items, and whether there are more."""
    if limit < 0:
        raise UsageError("A limit is a number of entries, or 0 for all.")
    taken = list(itertools.islice(items, limit + 1 if limit else None))
    return taken[: limit or None], 0 < limit < len(taken)


def _commit(workspace: Workspace, revision: str) -> str:
    try:
        found = workspace.repository.resolve(revision) if workspace.repository else None
    except ExpectedError:
        found = None
    if not found and not re.fullmatch(r"[0-9a-f]{4,64}", revision):
        raise UsageError(f"`{revision}` is not a commit in this checkout.")
    return found or revision
