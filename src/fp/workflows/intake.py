"""`fp import` and `fp pull`: receipts that this controller did not witness."""

from collections.abc import Sequence
from pathlib import Path

from fp.documents.storage import IntakeResult
from fp.inventory.model import Host
from fp.protocol.messages import Message
from fp.protocol.requests import PullReceipts
from fp.receipts import codec
from fp.receipts.formats.portable import PortableReceipt, checked, from_bytes
from fp.remote import jobs
from fp.remote.client import Handlers, run_on_host
from fp.remote.revisions import keep_commit_of, resolve
from fp.store import commits
from fp.store.exchange import read_path, repeats_in
from fp.store.index import WITHOUT_REPEATS, entry_for, host_key
from fp.store.published.fetching import records_of
from fp.store.store import ARCHIVE_MARKER, Store
from fp.transport.connector import INTERRUPTED
from fp.transport.session import HostSession, Received
from fp.util.errors import HostError, ReceiptError, UsageError
from fp.workflows import HOST_SECONDS, describe
from fp.workspace.arguments import require_seconds
from fp.workspace.commits import tree_of
from fp.workspace.model import Workspace


def import_receipts(workspace: Workspace, paths: Sequence[str | Path], *, host: str | None = None) -> IntakeResult:
    """Take receipts in from files, folders of them, stores or archives. `host` renames their host."""
    intake = _Intake(workspace)
    paths = [paths] if isinstance(paths, str | Path) else paths
    with workspace.store.writing():
        for path in map(Path, paths):
            for file in _files_in(path) or [path]:
                try:
                    intake.take(read_path(file).renamed(host))
                except ReceiptError as error:
                    intake.result.refused.append(str(error))
            for receipt in repeats_in(path, intake.result.refused):
                intake.take(receipt.renamed(host))
            if path.is_dir():
                commits.copy_bundles(Store.at(str(path)), workspace.store)
    return intake.result


def pull(
    workspace: Workspace,
    patterns: Sequence[str] = (),
    *,
    timeout: float = HOST_SECONDS,
    remote: str | None = None,
    commit: str | None = None,
) -> IntakeResult:
    """Fetch the receipts that the one-file collector left on hosts, or that were published to `remote` for `commit`."""
    require_seconds(timeout)
    if (remote and patterns) or (commit and not remote):
        raise UsageError("Pull either from hosts, or with --from REMOTE and perhaps --commit REV.")
    if remote:
        return _pull_published(workspace, remote, commit or "HEAD")
    hosts = workspace.hosts(patterns)
    if not hosts:
        raise UsageError("There are no hosts to pull from. `fp init HOST` names one; `fp import` takes files.")
    return pull_from(workspace, hosts, timeout)


def _pull_published(workspace: Workspace, remote: str, revision: str) -> IntakeResult:
    commit, repository = resolve(workspace, revision), workspace.repository
    assert repository
    tree = tree_of(repository, commit)
    intake = _Intake(workspace)
    with workspace.store.writing():
        for contents, _ in records_of(repository, remote, tree, None, intake.result.refused):
            for data in contents.receipts.values():
                intake.take(checked(codec.parse(data), dict(contents.objects)))
    return intake.result


def pull_from(workspace: Workspace, hosts: list[Host], seconds: float) -> IntakeResult:
    intake = _Intake(workspace)
    with workspace.store.writing():
        if workspace.local not in hosts:
            intake.result.receipts += map(describe.receipt_summary, jobs.collect(workspace, workspace.local, seconds))
        finished = workspace.connector.each(hosts, lambda host: intake.pull(host, seconds))
    for host, is_done in zip(hosts, finished, strict=True):
        if not is_done:
            intake.result.unreachable[host.name] = f"no answer {INTERRUPTED}"
    return intake.result


def _files_in(path: Path) -> list[Path]:
    """Return the files of a store, an archive or any folder of receipts. A folder with a host.txt is one capture."""
    if not path.is_dir() or (path / "host.txt").exists():
        return []
    return sorted(file for file in (*path.glob("*.json"), *path.glob("receipts/*.json")) if file.name != ARCHIVE_MARKER)


class _Intake:
    def __init__(self, workspace: Workspace) -> None:
        self.result = IntakeResult()
        self._workspace = workspace
        entries = list(workspace.store.entries(WITHOUT_REPEATS))
        self._known_ids = {entry.id for entry in entries}
        # The one-file collector names its file by the receipt's time, so what was pulled before need not travel.
        self._pulled = {(entry.host_key, entry.time + ".json") for entry in entries if not entry.is_seen}

    def take(self, receipt: PortableReceipt) -> None:
        stored = self._workspace.store.put(receipt.document, is_seen=False, objects=receipt.objects)
        is_folded = self._workspace.store.repeats.read(entry_for(stored.receipt, stored.id, is_seen=True).name)
        if stored.id in self._known_ids or is_folded:
            self.result.known_count += 1
        else:
            self._known_ids.add(stored.id)
            self.result.receipts.append(describe.receipt_summary(stored))

    def pull(self, host: Host, seconds: float) -> bool:
        def ask_for_new_files(session: HostSession, message: Received) -> None:
            names = message.json(list[str])
            wanted = [name for name in names if (host_key(host.name), name) not in self._pulled]
            self.result.known_count += len(names) - len(wanted)
            session.tell(Message.WANT, wanted)

        def refuse(name: str, reason: object) -> None:
            self.result.refused.append(f"Cannot read {name} on {host.name}: {reason}.")

        def import_file(session: HostSession, message: Received) -> None:
            name = message.json(str)
            try:
                self.take(from_bytes(message.data, name.removesuffix(".json"), 0).renamed(host.name))
            except ReceiptError as error:
                refuse(name, error)

        handlers: Handlers = {
            Message.OFFER_FILES: ask_for_new_files,
            Message.FILE: import_file,
            Message.SKIPPED_FILE: lambda _, message: refuse(*message.json(tuple[str, str])),
        }
        self._workspace.observer.progress(host.name, "pulling")
        try:
            self.result.receipts += map(describe.receipt_summary, jobs.collect(self._workspace, host, seconds))
            run_on_host(self._workspace, host, PullReceipts(codec.LARGEST_FILE), seconds, handlers)
        except HostError as error:
            self.result.unreachable[host.name] = str(error)
        for commit in {each.commit for each in list(self.result.receipts) if each.host == host.name and each.run}:
            keep_commit_of(self._workspace, host, commit)
        self._workspace.observer.progress(host.name, None)
        return True
