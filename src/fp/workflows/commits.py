"""Finds a commit, here or in a host's workdir, and supplies it to the hosts that need it."""

import contextlib
import io
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Annotated, Any, TypedDict

from msgspec import Meta

from fp.collector import parcels
from fp.collector.contents import contents_of
from fp.collector.frames import Frame
from fp.collector.kinds import is_secret
from fp.collector.parcels import Parcel
from fp.collector.portable import native
from fp.collector.recorder import Failure
from fp.collector.scene import Scene
from fp.errors import FpError, HostError, UsageError
from fp.inventory.model import LOCAL, Host
from fp.receipts.facts import GitId
from fp.transport.conversation import Conversation, read_json
from fp.workflows.visit import Supplier, ask
from fp.workflows.workspace import Workspace

LOOKUP_SECONDS = 60


class _Lacking(TypedDict):
    path: str
    commit: GitId


class _Parcel(_Lacking, total=False):
    """What a host may say of a commit. It goes on to other hosts, into file names and git's input."""

    tree: GitId
    lineage: Annotated[str, Meta(pattern=r"^[0-9a-f]{20}\Z")]
    shallow: list[GitId]
    tags: dict[Annotated[str, Meta(pattern=r"^refs/tags/\S+\Z")], GitId]


class _Need(TypedDict):
    path: str
    had: list[GitId]


@dataclass(frozen=True)
class Commit:
    parcels: list[Parcel]
    source: Host

    @property
    def id(self) -> str:
        return str(self.parcels[0]["commit"])

    @property
    def tree(self) -> str:
        return str(self.parcels[0]["tree"])


@dataclass(frozen=True)
class Changes:
    """Uncommitted changes of this checkout."""

    modes: dict[str, str | None] = field(default_factory=dict)  # None removes the file
    expected: dict[str, str | None] = field(default_factory=dict)  # each one's entry in the tree's list
    held_back: tuple[str, ...] = ()


@contextlib.contextmanager
def git_errors() -> Iterator[None]:
    try:
        yield
    except Failure as error:
        raise FpError(f"{error}.") from None


def find_commit(space: Workspace, revision: str, elsewhere: Callable[[], Sequence[Host]]) -> Commit:
    with git_errors():
        repository = space.repository
        if repository and (found := repository.resolve(revision)):
            return Commit(parcels.describe(space.root, found, dict(os.environ)), space.local)
        if repository:
            repository.head()  # a repository that git cannot read is not one that lacks the commit
    asked = []
    for host in (host for host in elsewhere() if host.name != LOCAL and host.workdir):
        request = space.request(host, "describe", revision=revision)
        try:
            if described := ask(space, host, request, list[_Parcel] | None, LOOKUP_SECONDS):
                is_id = re.fullmatch(r"[0-9a-f]{12,}", revision)
                if described[0].keys() == _Parcel.__annotations__.keys() and (
                    not is_id or described[0]["commit"].startswith(revision)
                ):
                    return Commit(described, host)
            asked.append(host.name)
        except HostError as error:
            raise FpError(f"`{revision}` is not in this checkout, and {host.name} cannot be asked: {error}.") from None
    where = f", nor in the workdir of {', '.join(asked)}" if asked else ""
    raise UsageError(f"`{revision}` is not a receipt id, nor a commit in this checkout{where}.")


def dirty_paths(space: Workspace) -> tuple[dict[str, str], dict[str, str]]:
    """The working tree's departures from HEAD, found from its bytes, and the list of its files."""
    with git_errors():
        contents = contents_of(Scene(space.workdir, dict(os.environ), space.request(space.local, "snapshot"), {}))
    return contents.dirty | dict.fromkeys(contents.unreadable, "unreadable"), contents.listing


def local_changes(space: Workspace) -> Changes:
    dirty, listing = dirty_paths(space)
    for path, state in dirty.items():
        if state in ("moved", "unreadable"):
            what = "is a submodule at another commit; commit that first" if state == "moved" else "cannot be read"
            raise UsageError(f"--with-changes cannot send {path}: it {what}.")
    held_back = tuple(path for path in dirty if is_secret(os.path.basename(path)))
    paths = [path for path, state in dirty.items() if state != "empty" and path not in held_back]
    modes = {path: listing[path].partition(" ")[0] if path in listing else None for path in paths}
    return Changes(modes, {path: listing.get(path) for path in paths}, held_back)


def open_local(space: Workspace, path: str) -> IO[bytes]:
    location = os.path.join(space.root, path)
    return io.BytesIO(os.fsencode(os.readlink(location))) if os.path.islink(location) else open(location, "rb")


def supplier_of(space: Workspace, commit: Commit, files: Mapping[str, Callable[[], IO[bytes]]]) -> Supplier:
    """A host gets the commit and these files, and nothing else that it may ask for."""

    def supply(talk: Conversation, frame: Frame) -> None:
        try:
            if frame.kind == "need-pack":
                need = read_json(frame, _Need)
                talk.upload(_pack(space, commit, need["path"], need["had"]))
            elif frame.kind == "need-file":
                path = read_json(frame, str)
                talk.upload((files.get(path) or files[native(path)])())
        except (KeyError, StopIteration):
            raise HostError("the host asked for something that was not offered") from None
        except (OSError, Failure) as error:
            raise HostError(f"cannot send what the host needs: {error}") from None

    return supply


def _pack(space: Workspace, commit: Commit, path: str, had: list[str]) -> IO[bytes]:
    parcel = next(p for p in commit.parcels if native(p["path"]) == native(path) and "lineage" in p)
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the conversation closes it
    if commit.source.name == LOCAL:
        repository = parcels.repository_at(space.root, parcel["path"], dict(os.environ))
        assert repository
        parcels.write_pack(repository, parcels.needs(parcel), had, file)
        return file
    request: dict[str, Any] = space.request(commit.source, "pack", parcel=parcel, had=had)
    with space.connector.talk(commit.source, request, None) as talk:
        file.writelines(frame.payload for frame in talk if frame.kind == "data")
    file.seek(0)
    return file
