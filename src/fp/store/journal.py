"""Evidence is written down as it arrives. A receipt is a sealed journal, whether or not all went well.

Sealing the same journal twice gives the same bytes, so a crash at any point loses and doubles nothing.
"""

import contextlib
import copy
import fcntl
import io
import json
import os
import secrets
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import msgspec

from fp.protocol.capped_log import CappedLog
from fp.protocol.messages import assign
from fp.protocol.portable import portable
from fp.receipts import codec
from fp.receipts.model import Receipt, StoredReceipt
from fp.store import jobs
from fp.store.backends.local import TEMPORARY_PREFIX, LocalBackend
from fp.store.jobs import OpenJob, read_job
from fp.store.store import Store
from fp.util.errors import ReceiptError, StoreError
from fp.util.hashing import digest_of

_LOGS = {"log": "run", "setup_log": "replay"}  # each with its section of the receipt
_JOB_SIZE = 2048
_CUT_SHORT = "fp stopped before the host had finished"


class Journal:
    def __init__(self, store: Store, path: Path, file: IO[bytes]) -> None:
        self._store = store
        self._path = path
        self._file = file
        self._logs: dict[str, CappedLog] = {}
        self._files = contextlib.ExitStack()
        self._files.callback(file.close)
        self.document: codec.Document = {}
        self.id = path.stem
        self.job: OpenJob | None = None  # while its host may have more
        self._header: codec.Document = {}
        self._job_file: IO[bytes] | None = None

    @classmethod
    def begin(cls, store: Store, header: codec.Document) -> "Journal":
        folder = store.folder.path / "journal"
        with store.folder.reporting_errors("write to"):
            store.folder.make_folder(folder)
            fd, temporary = tempfile.mkstemp(prefix=TEMPORARY_PREFIX, dir=folder)
            with contextlib.suppress(OSError):  # a file system without locks is never recovered from
                fcntl.flock(fd, fcntl.LOCK_EX)
            path = folder / f"j-{secrets.token_hex(4)}.jsonl"
            os.rename(temporary, path)  # only now can others see it, and it is already locked
        journal = cls(store, path, open(fd, "wb", buffering=0))  # noqa: SIM115
        journal._header = header
        journal.start_again()
        return journal

    @classmethod
    def resume(cls, store: Store, job_id: str) -> "Journal | None":
        """Open the journal of an open job, unless another fp has it."""
        path = store.folder.path / "journal" / f"{job_id}.jsonl"
        if not (file := _locked(path)):
            return None
        journal = cls(store, path, file)
        if not (job := read_job(store, job_id)):
            file.close()
            return None
        journal.job, journal.document = job, _document_in(file.read())
        file.write(b"\n")  # the last line may be cut short
        if job.offset:
            journal._log("log").size = job.log_size  # what came after that comes again
        return journal

    def start_again(self) -> None:
        """Forget all but the header."""
        with self._store.folder.reporting_errors("write to"):
            self._file.truncate(self._file.seek(0))
        self.document = {}
        for log in self._logs.values():
            log.size = 0
        for key, value in copy.deepcopy(self._header).items():
            self.record([key], value)

    def save_job(self, job: OpenJob, *, syncs: bool = False) -> None:
        """Write down how far the job's stream has come. A kill cannot leave half of one small write."""
        with self._store.folder.reporting_errors("write to"):
            if not self._job_file:
                self._store.folder.make_folder(self._path.parent)
                fd = os.open(self._path.with_suffix(jobs.SUFFIX), os.O_WRONLY | os.O_CREAT, 0o600)
                self._job_file = self._files.enter_context(open(fd, "wb", buffering=0))  # noqa: SIM115
            if syncs:
                self.sync()
            os.pwrite(self._job_file.fileno(), msgspec.json.encode(job).ljust(_JOB_SIZE), 0)
            if syncs:
                os.fsync(self._job_file.fileno())
        self.job = job

    def close_job(self, error: str | None) -> None:
        """Note that the host has nothing more. From now on any fp seals this journal if this one does not."""
        self.record(["error"] if error else ["complete"], portable(error) if error else True)
        self.sync()
        self._path.with_suffix(jobs.SUFFIX).unlink(missing_ok=True)
        self.job = None

    def leave_open(self, error: str | None) -> StoredReceipt:
        """Let go of an open job's journal, and return what it has so far."""
        with self._files:
            assert self.job
            self.save_job(self.job, syncs=True)
            return _as_stored(self.id, self.document, error)

    @property
    def log_size(self) -> int:
        return self._logs["log"].size if "log" in self._logs else 0

    def read_log(self) -> bytes:
        return self._logs["log"].read() if "log" in self._logs else b""

    def record(self, path: Sequence[str], value: Any) -> None:
        assign(self.document, path, value)
        line = memoryview(msgspec.json.encode([path, value]) + b"\n")
        with self._store.folder.reporting_errors("write to"):
            while line:
                line = line[self._file.write(line) :]

    def sync(self) -> None:
        with self._store.folder.reporting_errors("write to"):
            os.fsync(self._file.fileno())

    def write_log(self, name: str, data: bytes) -> None:
        with self._store.folder.reporting_errors("write to"):
            self._log(name).write(data)

    def _log(self, name: str) -> CappedLog:
        if name not in self._logs:
            self._store.folder.make_folder(self._path.parent)
            fd = os.open(self._path.with_suffix("." + name), os.O_RDWR | os.O_CREAT, 0o600)
            self._logs[name] = CappedLog(self._files.enter_context(open(fd, "r+b", buffering=0)))  # noqa: SIM115
        return self._logs[name]

    @property
    def was_removed(self) -> bool:
        """As by a command that runs `git clean -x`. What is in memory can still be sealed."""
        return not self._path.exists()

    def seal(self) -> StoredReceipt | None:
        """Store the receipt, unless nothing came back. If that fails, the journal stays for the next try."""
        with self._files, self._store.folder.reporting_errors("write to"):
            stored = None
            if self.document.keys() & {"before", "run"}:
                objects = self._finish_document()
                stored = self._store.put(self.document, is_seen=True, objects=objects)
            self._path.unlink(missing_ok=True)
            for name in (*_LOGS, "job"):
                self._path.with_suffix("." + name).unlink(missing_ok=True)
            return stored

    def _finish_document(self) -> dict[str, bytes]:
        document, objects = self.document, {}
        if not document["complete"] and not document.get("error"):
            document["error"] = _CUT_SHORT
        for name, section in _LOGS.items():
            if section in document and (name in self._logs or self._path.with_suffix("." + name).exists()):
                data = self._log(name).read()
                objects[digest_of(data)] = data
                document[section][name] = digest_of(data)
                if name == "log":
                    document[section]["log_bytes"] = self._log(name).size
        if "run" in document:
            document["run"].setdefault("outcome", "lost")
        return objects


def recover(store: Store) -> None:
    """Seal each journal whose writer is gone."""
    if not isinstance(store.backend, LocalBackend) or not os.access(store.backend.path / "journal", os.W_OK):
        return
    for name in store.backend.names("journal"):
        if name.endswith(".jsonl"):
            try:
                _recover_journal(store, store.backend.path / "journal" / name)
            except (StoreError, ReceiptError, KeyError, TypeError) as error:
                store.problems[name] = f"Cannot seal the journal {name}, which is kept: {error}"


def _recover_journal(store: Store, path: Path) -> None:
    """Seal a journal, unless it is being written or its job may still have a result on its host."""

    def is_open() -> bool:
        job = read_job(store, path.stem)
        return bool(job and not job.is_expired)

    if not is_open() and (file := _locked(path)):
        with file:
            if path.exists() and not is_open():
                journal = Journal(store, path, file)
                journal.document = _document_in(file.read())
                with store.writing():
                    journal.seal()


def _locked(path: Path) -> IO[bytes] | None:
    """Open and lock a journal, unless it is being written or has just been sealed."""
    with contextlib.ExitStack() as stack, contextlib.suppress(OSError):
        file = stack.enter_context(path.open("r+b", buffering=0))
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        stack.pop_all()
        return file
    return None


def is_held(store: Store, job_id: str) -> bool:
    """Return whether some fp is writing a job's journal."""
    if file := _locked(store.folder.path / "journal" / f"{job_id}.jsonl"):
        file.close()
    return not file


def document_of(store: Store, job_id: str) -> codec.Document:
    return _document_in(store.backend.read(f"journal/{job_id}.jsonl") or b"")


def log_of(store: Store, job_id: str) -> bytes:
    return CappedLog(io.BytesIO(store.backend.read(f"journal/{job_id}.log") or b"")).read()


def preview(store: Store, job_id: str) -> StoredReceipt | None:
    """Return what an open job's journal has so far, under the job's id."""
    with contextlib.suppress(ReceiptError):
        return _as_stored(job_id, document_of(store, job_id), f"its result is not in yet; `fp wait {job_id}` gets it")
    return None


def _as_stored(job_id: str, document: codec.Document, error: str | None) -> StoredReceipt:
    return StoredReceipt(job_id, codec.validate(document | {"error": error}), witnessed=True)


def _document_in(journal: bytes) -> codec.Document:
    document: codec.Document = {}
    for line in io.BytesIO(journal):
        with contextlib.suppress(ValueError):  # the last line may be cut short
            assign(document, *json.loads(line))
    return document


def unsealed_runs(store: Store) -> dict[str, Receipt | None]:
    """Return each journal whose command has started, as far as it goes. One that cannot be read gives None."""
    found: dict[str, Receipt | None] = {}
    for name in (name for name in store.backend.names("journal") if name.endswith(".jsonl")):
        try:
            document = document_of(store, name.removesuffix(".jsonl"))
            if document.get("run", {}).get("started_at"):
                found[name] = codec.validate(document)
        except (StoreError, ReceiptError, AttributeError, TypeError):
            found[name] = None
    return found
