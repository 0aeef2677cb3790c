"""`fp import` and `fp pull`: receipts that this controller did not witness."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fp.errors import HostError, ReceiptError
from fp.inventory.model import Host
from fp.receipts import codec, exchange
from fp.receipts.entries import host_key
from fp.receipts.model import Stored
from fp.receipts.store import ARCHIVE_MARKER
from fp.transport.connector import INTERRUPTED
from fp.transport.conversation import read_json
from fp.workflows.visit import with_data
from fp.workflows.workspace import Workspace


@dataclass
class Taken:
    new: list[Stored] = field(default_factory=list)
    known: int = 0
    refused: list[str] = field(default_factory=list)
    unreachable: dict[str, str] = field(default_factory=dict)


def _take(space: Workspace, loose: exchange.Loose, had: set[str], taken: Taken) -> None:
    stored = space.store.put(loose.document, is_seen=False, objects=loose.objects)
    if stored.id in had:
        taken.known += 1
    else:
        had.add(stored.id)
        taken.new.append(stored)


def _files_in(path: Path) -> list[Path]:
    """Those of a store, an archive or any folder of receipts. A folder with a host.txt is one capture."""
    if not path.is_dir() or (path / "host.txt").exists():
        return []
    return sorted(file for file in (*path.glob("*.json"), *path.glob("receipts/*.json")) if file.name != ARCHIVE_MARKER)


def import_files(space: Workspace, paths: Sequence[Path], host: str | None) -> Taken:
    taken, had = Taken(), {entry.id for entry in space.store.entries()}
    with space.store.writing():
        for path in paths:
            for file in _files_in(path) or [path]:
                try:
                    _take(space, exchange.read_path(file).renamed(host), had, taken)
                except ReceiptError as error:
                    taken.refused.append(str(error))
    return taken


def pull(space: Workspace, hosts: list[Host], seconds: float) -> Taken:
    entries = list(space.store.entries())
    taken, had = Taken(), {entry.id for entry in entries}
    # The one-file collector names its file by the receipt's time, so what was pulled before need not travel.
    pulled = {(entry.host_key, entry.time + ".json") for entry in entries if not entry.is_seen}

    def work(host: Host) -> bool:
        space.observer.progress(host.name, "pulling")
        try:
            with space.connector.talk(host, space.request(host, "pull", largest=codec.LARGEST_FILE), seconds) as talk:
                for frame, data in with_data(talk):
                    if frame.kind == "offer-files":
                        names = read_json(frame, list[str])
                        wanted = [name for name in names if (host_key(host.name), name) not in pulled]
                        taken.known += len(names) - len(wanted)
                        talk.tell("want", wanted)
                    elif frame.kind == "skipped":
                        name, reason = read_json(frame, tuple[str, str])
                        taken.refused.append(f"Cannot read {name} on {host.name}: {reason}.")
                    elif frame.kind == "file":
                        name = read_json(frame, str)
                        try:
                            _take(
                                space,
                                exchange.from_bytes(data, name.removesuffix(".json"), 0).renamed(host.name),
                                had,
                                taken,
                            )
                        except ReceiptError as error:
                            taken.refused.append(f"Cannot read {name} on {host.name}: {error}.")
        except HostError as error:
            taken.unreachable[host.name] = str(error)
        space.observer.progress(host.name, None)
        return True

    with space.store.writing():
        for host, is_done in zip(hosts, space.connector.each(hosts, work), strict=True):
            if not is_done:
                taken.unreachable[host.name] = f"no answer {INTERRUPTED}"
    return taken
