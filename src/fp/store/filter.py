"""Which receipts to look for."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from fp.receipts.model import Kind, StoredReceipt
from fp.store.index import IndexEntry, host_key, time_key

RUNS: tuple[Kind, ...] = ("run", "replay")


@dataclass(frozen=True, kw_only=True)
class ReceiptFilter:
    """A field that is left empty admits any receipt. `id`, `commit` and `tree` may be the start of one."""

    id: str = ""
    hosts: Collection[str] = ()
    commit: str = ""
    tree: str = ""
    kinds: Collection[Kind] = ()
    witnessed: bool = False
    since: datetime | None = None
    with_trials: bool = True  # the runs that a review makes of other code or tests than a commit has
    with_repeats: bool = True  # the snapshots that were folded, as they are like both their neighbours

    def name_parts(self) -> list[str]:
        """Return texts that the file's name must have. Looking for them is quicker than parsing every name."""
        only_host = [host_key(host) for host in self.hosts] if len(self.hosts) == 1 else []
        return ["_" + part for part in (self.id, self.commit[:8], self.tree[:8], *only_host) if part]

    def may_admit(self, entry: IndexEntry) -> bool:
        return (
            entry.id.startswith(self.id)
            and entry.commit_key.startswith(self.commit[:8])
            and entry.content_key.startswith(self.tree[:8])
            and (not self.hosts or entry.host_key in map(host_key, self.hosts))
            and (not self.kinds or entry.kind in self.kinds)
            and (not self.witnessed or entry.is_seen)
            and (not self.since or entry.time >= time_key(self.since))
        )

    def admits(self, stored: StoredReceipt) -> bool:
        """Check what a name holds only in part."""
        receipt = stored.receipt
        return (
            (receipt.commit or "").startswith(self.commit)
            and (receipt.content or "").startswith(self.tree)
            and (not self.hosts or receipt.host in self.hosts)
            and (not self.witnessed or stored.witnessed)
            and (self.with_trials or not receipt.trial)
        )


EVERYTHING = ReceiptFilter()
WITHOUT_REPEATS = ReceiptFilter(with_repeats=False)
