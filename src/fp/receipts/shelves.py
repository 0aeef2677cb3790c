"""Where a store keeps its files: a folder, or a bucket. Files are written whole, and never changed."""

import contextlib
import fcntl
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

from fp.errors import StoreError, UsageError

TEMPORARY_PREFIX = ".tmp-"


class Shelf(Protocol):
    location: str

    def exists(self, name: str = "") -> bool: ...
    def names(self, folder: str) -> list[str]: ...
    def read(self, name: str) -> bytes | None: ...
    def write(self, name: str, data: bytes) -> None: ...
    def remove(self, name: str) -> None: ...


def open_shelf(location: str) -> Shelf:
    if location.startswith("s3://"):
        return Bucket(location)
    if "://" in location:
        raise UsageError(f"A store is a folder or an s3:// URL; {location.partition('://')[0]}:// is neither.")
    if re.match(r"[\w.@-]+:", location):
        fix = f"Mount it, or write ./{location} for a folder of that name"
        raise UsageError(f"A store is a folder or an s3:// URL, and {location} looks like another machine. {fix}.")
    return Folder(Path(location).expanduser().absolute())


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.location = str(path)

    @contextlib.contextmanager
    def explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(f"Cannot {action} {self.location}: {error.strerror or error}.") from None

    def exists(self, name: str = "") -> bool:
        return os.path.exists(f"{self.location}/{name}")

    def names(self, folder: str) -> list[str]:
        """The files and folders directly in `folder`."""
        with self.explained("read"), contextlib.suppress(FileNotFoundError):
            return [name for name in os.listdir(self.path / folder) if not name.startswith(".")]
        return []

    def read(self, name: str) -> bytes | None:
        with self.explained(f"read {name} in"), contextlib.suppress(FileNotFoundError):
            return (self.path / name).read_bytes()
        return None

    def write(self, name: str, data: bytes) -> None:
        target = self.path / name
        with self.explained("write to"):
            self.make_folder(target.parent)
            fd, temporary = tempfile.mkstemp(prefix=TEMPORARY_PREFIX, dir=target.parent)
            try:
                with open(fd, "wb") as file:
                    file.write(data)
                    file.flush()
                    os.fchmod(fd, target.parent.stat().st_mode & 0o666)
                    os.fsync(fd)
                os.replace(temporary, target)
            except BaseException:
                with contextlib.suppress(OSError):
                    os.unlink(temporary)
                raise
            _sync_folder(target.parent)

    def make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self.make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync_folder(folder.parent)

    def remove(self, name: str) -> None:
        with self.explained(f"remove {name} from"):
            (self.path / name).unlink(missing_ok=True)

    @contextlib.contextmanager
    def held(self, *, alone: bool) -> Iterator[bool]:
        """Writers share the folder. Removing objects needs it alone, and does not wait for that.

        The lock is on the folder itself, so it ends with its process and there is nothing to clean up.
        """
        with self.explained("write to"):
            self.make_folder(self.path)
            fd = os.open(self.path, os.O_RDONLY)
        try:
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB if alone else fcntl.LOCK_SH)
            except OSError:  # busy, or a file system without locks
                is_held = False
            else:
                is_held = True
            yield is_held
        finally:
            os.close(fd)


def _sync_folder(folder: Path) -> None:
    with contextlib.suppress(OSError):  # not every file system can
        fd = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)


class Bucket:
    """S3 and compatible servers. Credentials and the endpoint come from the usual AWS variables and files."""

    def __init__(self, url: str) -> None:
        self.location = url.rstrip("/")
        try:
            import fsspec

            patience = {"connect_timeout": 10, "read_timeout": 60, "retries": {"max_attempts": 2}}
            self._files: Any = fsspec.filesystem("s3", use_listings_cache=False, config_kwargs=patience)
        except ImportError:
            raise UsageError("s3:// needs the `s3` extra: install fp again with `[s3]` after its path.") from None
        self._files.retries = 2

    @contextlib.contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # botocore and aiohttp each have their own family
            raise StoreError(f"Cannot {action} {self.location}: {error or type(error).__name__}") from None

    def exists(self, name: str = "") -> bool:
        with self._explained("read"), contextlib.suppress(FileNotFoundError):
            return bool(self._files.info(f"{self.location}/{name}".rstrip("/")))
        return False

    def names(self, folder: str) -> list[str]:
        with self._explained("read"), contextlib.suppress(FileNotFoundError):
            paths = self._files.ls(f"{self.location}/{folder}", detail=False)
            return [path.rstrip("/").rpartition("/")[2] for path in paths]
        return []

    def read(self, name: str) -> bytes | None:
        with self._explained(f"read {name} in"), contextlib.suppress(FileNotFoundError):
            return bytes(self._files.cat_file(f"{self.location}/{name}"))
        return None

    def write(self, name: str, data: bytes) -> None:
        with self._explained("write to"):
            self._files.pipe_file(f"{self.location}/{name}", data)

    def remove(self, name: str) -> None:
        with self._explained(f"remove {name} from"), contextlib.suppress(FileNotFoundError):
            self._files.rm_file(f"{self.location}/{name}")
