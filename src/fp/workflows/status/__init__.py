"""`fp status`: every clone and worktree of this repository, here and on the hosts."""

from collections.abc import Sequence

from msgspec import structs

from fp.documents.fleet import CheckedChange, Checkout, Leftover, Status
from fp.documents.report import RunSummary
from fp.inventory.model import LOCAL, Host
from fp.remote import jobs
from fp.store.index import RUNS, ReceiptFilter
from fp.transport.connector import INTERRUPTED
from fp.util.errors import HostError
from fp.workflows import STATUS_SECONDS, describe
from fp.workflows.hooks import problems_with_installed_hooks
from fp.workflows.jobs import open_jobs
from fp.workflows.status.distance import distance
from fp.workflows.status.sightings import SeenCheckout, Sighting, last_sighting, look_at
from fp.workflows.status.verdicts import recall
from fp.workflows.trunk import NO_TRUNK, trunk_of
from fp.workspace.arguments import require_seconds
from fp.workspace.model import Workspace
from fp.workspace.trunk import Trunk

_TRUNK_COMMITS = 50  # a host that has none of them sends more of its own history


def status(
    workspace: Workspace, patterns: Sequence[str] = (), *, onto: str | None = None, timeout: float = STATUS_SECONDS
) -> Status:
    """List the checkouts of this machine and the matching hosts. A host that does not answer is shown as last seen."""
    require_seconds(timeout)
    trunk = trunk_of(workspace, onto)
    hosts = list(dict.fromkeys([workspace.local, *workspace.hosts(patterns)]))
    assert workspace.repository
    recent = workspace.repository.read("rev-list", f"-{_TRUNK_COMMITS}", trunk.commit, "--").split() if trunk else []
    result = Status(trunk=trunk.name if trunk else None, checkouts=[], notes=[] if trunk else [NO_TRUNK])

    def look(host: Host) -> Sighting | None:
        workspace.observer.progress(host.name, "connecting")
        try:
            jobs.collect(workspace, host, timeout)
            return look_at(workspace, host, recent, timeout)
        except HostError as error:
            result.unreachable[host.name] = str(error)
            return None
        finally:
            workspace.observer.progress(host.name, None)

    rows = _Rows(workspace, trunk)
    for host, answer in zip(hosts, workspace.connector.each(hosts, look), strict=True):
        if answer:
            result.checkouts.extend(rows.row_for(host, answer, worktree) for worktree in answer.checkouts)
            result.notes.extend(f"On {host.name}, {problem}." for problem in answer.problems)
            result.leftovers.extend(
                Leftover(host=host.name, path=answer.short_path(each.path), pid=each.pid, command=each.command)
                for each in answer.leftovers
            )
            continue
        result.unreachable.setdefault(host.name, f"no answer {INTERRUPTED}")
        if last := last_sighting(workspace, host.name):
            found = (rows.row_for(host, last, worktree) for worktree in last.checkouts)
            result.checkouts.extend(structs.replace(checkout, last_seen=last.seen_at) for checkout in found)
    result.notes.extend(problems_with_installed_hooks(workspace))
    result.jobs.extend(open_jobs(workspace, [host.name for host in hosts] if patterns else ()))
    return result


class _Rows:
    """Describes checkouts. Many are at one commit, and git and the store are asked of each commit once."""

    def __init__(self, workspace: Workspace, trunk: Trunk | None) -> None:
        self._workspace = workspace
        self._trunk = trunk
        self._by_commit: dict[str, Checkout] = {}

    def row_for(self, host: Host, sighting: Sighting, worktree: SeenCheckout) -> Checkout:
        if worktree.commit not in self._by_commit:
            self._by_commit[worktree.commit] = self._row_for_commit(worktree)
        checkout = self._by_commit[worktree.commit]
        return structs.replace(
            checkout,
            host=host.name,
            path=sighting.short_path(worktree.path),
            branch=worktree.branch,
            uncommitted=worktree.uncommitted,
            only_there=checkout.only_there and host.name != LOCAL,
        )

    def _row_for_commit(self, worktree: SeenCheckout) -> Checkout:
        workspace, commit = self._workspace, worktree.commit
        assert workspace.repository
        onto = self._trunk.commit if self._trunk else None
        far = distance(workspace.repository, onto, commit, worktree.parents)
        checked = recall(workspace, commit, onto) if onto else None
        return Checkout(
            host="",
            path="",
            branch=None,
            commit=commit,
            uncommitted=None,
            **far._asdict(),
            verdict=checked.verdict if checked else "unchecked",
            reason=checked.reason if checked else None,
            run=_largest_run(checked) if checked else self._newest_run(commit),
        )

    def _newest_run(self, commit: str) -> RunSummary | None:
        """Return the newest run of a commit's own files that had tests."""
        wanted = ReceiptFilter(commit=commit, kinds=RUNS, with_trials=False, witnessed=True)
        for receipt in (stored.receipt for stored in self._workspace.store.search(wanted)):
            if receipt.run and receipt.run.tests and receipt.before.git and receipt.before.git.is_clean:
                return describe.run_summary(receipt.run)
        return None


def _largest_run(change: CheckedChange) -> RunSummary | None:
    """Return the run that had the most tests."""
    runs = [command.run for command in change.commands if command.run]
    return max(runs, key=lambda run: sum((run.tests or {}).values()), default=None)
