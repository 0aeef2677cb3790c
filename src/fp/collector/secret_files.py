"""The values in a host's secret files. They are read only to be masked, and never leave the host."""

import contextlib
import os
import time
from typing import Container, Dict, Iterator, List, Optional, Set

from fp.collector.context import ProbeContext, known_secrets, once, unless_failed
from fp.collector.worktree.walk import worktree_of
from fp.project import file_kinds
from fp.redaction.files import decode_secrets, values_in_file
from fp.redaction.names import is_secret_variable
from fp.util.errors import StepError
from fp.util.files import children, read_bytes, stamp, upward

LARGEST = 8 << 20
MOST_VALUES = 20_000
_DEEPEST_WATCHED = 4
_TIME_SHARE = 20  # looking for new files takes one part in so many of a run's time
_IN_THE_HOME = """
    .env .pgpass .netrc .my.cnf .pypirc .npmrc .git-credentials .vault-token .aws/credentials .kube/config
    .docker/config.json .config/gh/hosts.yml .cargo/credentials.toml .gem/credentials .cache/huggingface/token
""".split()


@once
def secrets_of(context: ProbeContext) -> "Secrets":
    return Secrets(context)


class Secrets:
    """Every value that a command must not be seen to print. Raises if there are more than it can mask."""

    def __init__(self, context: ProbeContext) -> None:
        self._context = context
        self.values = context.secrets  # the longest first
        self._public: Set[str] = set()
        self._files: Dict[str, Optional[int]] = {}  # each with its stamp when it was read
        self._folders: Dict[str, Optional[int]] = {}  # where a command may write another
        self._root = ""
        self._committed: Container[str] = ()
        self._next_look = 0.0
        self.add(known_secrets(context))
        old_root = context.target.added.get("FP_OLD_CHECKOUT")  # a replay's `setup` may copy from there
        old = [context.at(context.target._replace(workdir=old_root))] if old_root else []
        paths = [path for checkout in (context, *old) for path in self._scan_checkout(checkout)]
        for path in dict.fromkeys([*paths, *_outside(context)]):
            self.read(path)

    def add(self, values: List[str]) -> None:
        if values:
            self.values[:] = sorted({*self.values, *values}, key=len, reverse=True)

    @property
    def is_due(self) -> bool:
        """Whether it is time to look for new secrets again."""
        return time.monotonic() >= self._next_look

    def look_again(self) -> None:
        """Take in the files that the command has written. No other is read, as that would count as its own use."""
        started = time.monotonic()
        for path in [path for path, known in self._files.items() if _stamp(path) != known]:
            self.read(path)
        for folder in [folder for folder, known in self._folders.items() if _stamp(folder) != known]:
            self._search(folder)
        self._next_look = started + _TIME_SHARE * (time.monotonic() - started)

    def _scan_checkout(self, context: ProbeContext) -> Iterator[str]:
        """Yield the files that may hold a checkout's secrets. Also note its public names, and the folders to watch."""
        worktree = unless_failed(worktree_of, context)
        if not worktree:
            return
        self._public.update(name for path in worktree.committed for name in path.split("/")[:2])
        self._public.add(os.path.basename(worktree.root))
        paths = [*worktree.files, *worktree.ignored_files()]
        yield from (worktree.absolute(path) for path in paths if _holds_secrets(path, path in worktree.committed))
        yield from (folder + "/.env" for folder in upward(worktree.root))  # as dotenv libraries look
        if context is self._context:
            self._root, self._committed = worktree.root, worktree.committed
            parts = {tuple(path.split("/")[:-1][:_DEEPEST_WATCHED]) for path in paths}
            inner = {names[:depth] for names in (*parts, ()) for depth in range(len(names) + 1)}
            self._folders = {folder: _stamp(folder) for folder in ("/".join([self._root, *names]) for names in inner)}

    def _search(self, folder: str) -> None:
        self._folders[folder] = _stamp(folder)
        for path in children(folder):
            inner, name = path[len(self._root) + 1 :], os.path.basename(path)
            if path in self._files or path in self._folders:
                continue
            if not os.path.isdir(path):
                if _holds_secrets(inner, inner in self._committed):
                    self.read(path)
            elif inner.count("/") < _DEEPEST_WATCHED and name != ".git":
                if not os.path.islink(path) and not file_kinds.folder_kind(name, path):
                    self._search(path)

    def read(self, path: str) -> None:
        """Take in the secrets of one file."""
        self._files[path] = _stamp(path)
        with contextlib.suppress(OSError):
            if os.path.isfile(path) and os.path.getsize(path) > LARGEST:
                raise StepError(f"{path} may hold secrets, and is too large to mask them; move it elsewhere")
            text = decode_secrets(read_bytes(path, LARGEST))
            if "\0" not in text:
                is_one_value = not file_kinds.is_secret_path(path)
                self.add(values_in_file(text, self._public, may_be_one_value=is_one_value))
        if len(self.values) > MOST_VALUES:
            raise StepError(f"with {path} there are over {MOST_VALUES:,} secrets, too many to mask; move some away")


def _holds_secrets(path: str, is_committed: bool) -> bool:
    """Return whether to read a file for secrets. A name such as `passwords.txt` counts only if it is not committed.

    Code is judged by its name, and not by its folder.
    """
    name = os.path.basename(path)
    if is_committed:
        return file_kinds.is_secret_path(path)
    return file_kinds.may_hold_secrets(name if file_kinds.is_code(name) else path)


def _outside(context: ProbeContext) -> Iterator[str]:
    """Yield the files outside the checkout that may hold secrets."""
    yield from (f"{context.home}/{name}" for name in _IN_THE_HOME)
    yield from children("/run/secrets")
    for name, value in context.environ.items():
        if name.endswith("FILE") and is_secret_variable(name[: -len("FILE")].rstrip("_")):
            yield value


def _stamp(path: str) -> Optional[int]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return hash((stamp(status), status.st_size))
