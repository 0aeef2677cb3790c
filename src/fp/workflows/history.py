"""`fp log`: finds receipts by host, commit and time."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from fp.collector.recorder import Failure
from fp.errors import UsageError
from fp.receipts.entries import time_key
from fp.receipts.model import Stored
from fp.workflows.workspace import Workspace

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def moment_from(text: str, option: str) -> datetime:
    """An age such as "30d", or a date or time, which is local unless it says otherwise."""
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])", text.strip().lower()):
            return max(
                datetime.now(UTC) - timedelta(seconds=float(age[1]) * _UNITS[age[2]]), datetime.fromtimestamp(0, UTC)
            )
        return datetime.fromisoformat(text).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{option} takes an age such as 90m, 12h, 30d or 2w, or a date such as 2026-01-31; not `{text}`."
        ) from None


def receipts(space: Workspace, hosts: Sequence[str], revision: str | None, since: datetime | None) -> Iterator[Stored]:
    """Newest first, and read only as they are asked for."""
    commit = _commit(space, revision) if revision else ""
    names = space.names(hosts)
    found = space.store.search(
        *([f"_{commit[:8]}"] if commit else []), hosts=names, since=time_key(since) if since else ""
    )
    return (stored for stored in found if (stored.receipt.commit or "").startswith(commit))


def _commit(space: Workspace, revision: str) -> str:
    try:
        found = space.repository.resolve(revision) if space.repository else None
    except Failure:
        found = None
    if not found and not re.fullmatch(r"[0-9a-f]{4,64}", revision):
        raise UsageError(f"`{revision}` is not a commit in this checkout.")
    return found or revision
