"""`fp why`: one import, from the file that it loads up to the line that asked for it."""

from dataclasses import dataclass

from msgspec import Struct

from fp.checks import lockfiles
from fp.collector.project import normalise
from fp.errors import HostError, UsageError
from fp.inventory.model import Host
from fp.locks import reading
from fp.locks.model import MAIN, LockError
from fp.receipts import codec
from fp.receipts.facts import Locks
from fp.transport.conversation import read_json
from fp.workflows.visit import with_data
from fp.workflows.workspace import Workspace


class Located(Struct, frozen=True):
    module: str | None
    origin: str | None
    place: str | None
    distribution: str | None
    version: str | None
    is_project: bool
    required_by: list[str]
    folder: str
    locks: Locks


@dataclass(frozen=True)
class Mention:
    file: str
    detail: str  # a version, or a range
    group: str | None = None


@dataclass(frozen=True)
class Why:
    name: str
    host: str
    located: Located
    declared: list[Mention]
    locked: list[Mention]
    unreadable: dict[str, str]


def why(space: Workspace, host: Host, name: str, seconds: float) -> Why:
    if not name or not all(part.replace("-", "_").isidentifier() for part in name.split(".")):
        raise UsageError(f"`{name}` is not the name of a module or a distribution.")
    located, texts = None, {}
    with space.connector.talk(host, space.request(host, "why", name=name), seconds) as talk:
        for frame, data in with_data(talk):
            if frame.kind == "offer":
                talk.tell("want", read_json(frame, list[str]))
            elif frame.kind == "object":
                texts[read_json(frame, str)] = codec.unpack(data, read_json(frame, str))
            elif frame.kind == "answer":
                located = read_json(frame, Located)
    if not located:
        raise HostError("the collector gave no answer")
    result, wanted = Why(name, host.name, located, [], [], {}), located.distribution or normalise(name)
    folders = set(lockfiles.folders_upward("" if located.folder == "." else located.folder + "/"))
    for path, digest in located.locks.files.items():
        if lockfiles.folder_of(path).removesuffix("requirements/") in folders and digest in texts:
            try:
                _look_in(path, texts[digest], wanted, result)
            except LockError as error:
                result.unreadable[path] = str(error)
    return result


def _look_in(path: str, data: bytes, wanted: str, result: Why) -> None:
    name = lockfiles.name_of(path)
    if name in ("pyproject.toml", "Pipfile"):
        for declared in reading.read_manifest(name, data).dependencies:
            if declared.name == wanted:
                result.declared.append(
                    Mention(path, declared.specifier, None if declared.group == MAIN else declared.group)
                )
    elif name != "package.json":
        lock = reading.read_lock(name, data)
        for package in (p for p in lock.packages if p.name == wanted and lock.ecosystem == "python"):
            # A compiled requirements file lists everything; a written one lists what was asked for.
            if reading.is_requirements(name) and not lock.is_complete and b"# via" not in data:
                result.declared.append(Mention(path, package.specifier))
            if package.version and not name.endswith(".in"):
                result.locked.append(Mention(path, package.version))
