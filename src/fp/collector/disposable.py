"""Temporary folders that go even if their process is killed, as the next one to be made removes them."""

import contextlib
import fcntl
import os
import subprocess
import tempfile
import time
from typing import IO, Iterator, List, Optional

from fp.protocol.requests import RemoveKept
from fp.util.errors import StepError
from fp.util.files import remove_tree

_KEPT = "fp-kept-"
_PREFIXES = ("fp-replay-", "fp-watch-", "fp-services-", _KEPT)
_KEPT_SECONDS = 3600  # for which a kept folder waits for its next job
_REMOVAL_SECONDS = 0.1
# Some folders are read-only, such as Go's modules. The lock goes last, so a later job can finish the removal.
_REMOVE = r'rm -rf "$1"/* || { find "$1" -type d -exec chmod u+rwx {} \; ; rm -rf "$1"/*; }; rm -rf "$1"'
_LOCK = ".in-use"  # locked for as long as the folder's process lives


@contextlib.contextmanager
def disposable_folder(prefix: str, parent: str) -> Iterator[str]:
    _remove_abandoned(parent)
    folder = kept_folder(prefix, parent)
    try:
        lock = open(os.path.join(folder, _LOCK + "-soon"), "w")  # noqa: SIM115 - `discard` closes it
    except OSError:
        remove_tree(folder)
        raise
    try:
        with contextlib.suppress(OSError):  # without locks, nothing shows that a folder is abandoned
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.rename(lock.name, os.path.join(folder, _LOCK))
        yield folder
    finally:
        discard(folder, lock)


def discard(folder: str, lock: IO[str]) -> None:
    """Remove a folder, and close its lock. If that takes long, it goes on after the job has given its answer."""
    with lock:
        if not os.path.lexists(folder):
            return
        with contextlib.suppress(OSError):
            quiet = subprocess.DEVNULL
            argv = ["/bin/sh", "-c", _REMOVE, "fp", folder]
            remover = subprocess.Popen(argv, stdin=lock, stdout=quiet, stderr=quiet, cwd="/", start_new_session=True)
            try:
                remover.wait(_REMOVAL_SECONDS)
            except subprocess.TimeoutExpired:
                return
        remove_tree(folder)  # on a host without `rm`


def lock_if_free(folder: str) -> Optional[IO[str]]:
    """Return the lock of a folder that no process uses. Closing that frees the folder again."""
    with contextlib.suppress(OSError), contextlib.ExitStack() as cleanup:
        lock = cleanup.enter_context(open(os.path.join(folder, _LOCK), "r+"))
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        cleanup.pop_all()
        return lock
    return None


@contextlib.contextmanager
def folder_kept_as(name: str, parent: str) -> Iterator[str]:
    """Yield the folder that the jobs of one review share under a name, and make it for the first of them."""
    _remove_abandoned(parent)
    token, _, own = name.partition("-")
    shared = os.path.join(parent, _KEPT + token)
    try:
        os.makedirs(shared, 0o700, exist_ok=True)
        if os.path.islink(shared) or os.stat(shared).st_uid != os.getuid():
            raise StepError(f"{shared} belongs to another user")
        os.makedirs(os.path.join(shared, own), exist_ok=True)
    except OSError as error:
        raise StepError(f"cannot write to {parent}: {error.strerror}; set TMPDIR in `init`") from None
    with open(os.path.join(shared, _LOCK), "w") as lock:
        with contextlib.suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield os.path.join(shared, own)
        finally:
            os.utime(lock.name)


def temporary_parents() -> List[str]:
    return [os.path.realpath(parent) for parent in (tempfile.gettempdir(), "/tmp", "/var/tmp")]


def remove_kept_job(channel: object, context: object, request: RemoveKept) -> None:
    for parent in temporary_parents():
        remove_tree(os.path.join(parent, _KEPT + request.token))


def kept_folder(prefix: str, parent: str) -> str:
    try:
        return tempfile.mkdtemp(prefix=prefix, dir=parent)
    except OSError as error:
        raise StepError(f"cannot write to {parent}: {error.strerror}; set TMPDIR in `init`") from None


def _remove_abandoned(parent: str) -> None:
    with contextlib.suppress(OSError):
        for folder in [os.path.join(parent, name) for name in os.listdir(parent) if name.startswith(_PREFIXES)]:
            with contextlib.suppress(OSError):
                is_own = os.lstat(folder).st_uid == os.getuid() and not os.path.islink(folder)
                lock = lock_if_free(folder) if is_own else None
                if lock:
                    with lock:
                        is_waiting = time.time() - os.stat(lock.name).st_mtime < _KEPT_SECONDS
                        if not (os.path.basename(folder).startswith(_KEPT) and is_waiting):
                            remove_tree(folder)
