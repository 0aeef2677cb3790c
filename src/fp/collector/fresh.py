"""Builds a fresh checkout of a commit. Its objects come from a cache on the host, which is topped up first."""

import contextlib
import os
import shutil
import stat
import tempfile
from typing import IO, Any, Dict, Iterator, List, Optional

from . import parcels, programs
from .parcels import Parcel
from .recorder import Failure
from .repository import Repository, find_root
from .scene import Scene
from .wire import Wire


@contextlib.contextmanager
def scratch_folder(scene: Scene, keep: bool = False) -> Iterator[str]:
    root = find_root(scene.workdir) or scene.workdir
    for parent in (tempfile.gettempdir(), "/tmp", "/var/tmp"):
        if not programs.is_within(os.path.realpath(parent), root):
            break
    folder = os.path.realpath(tempfile.mkdtemp(prefix="fp-replay-", dir=parent))
    try:
        yield folder
    finally:
        if not keep:
            _remove(folder)


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent, subfolders, _ in os.walk(folder):  # whatever was made read-only, such as Go's modules
        for path in (os.path.join(parent, name) for name in subfolders):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def check_out(wire: Wire, scene: Scene, scratch: str) -> str:
    """Returns the new checkout's root."""
    if not programs.which("git", scene.environ.get("PATH", os.defpath), "/"):
        raise Failure("a replay needs git on the host, and it is not on PATH; install it there")
    old_root = find_root(scene.workdir)
    root = os.path.join(scratch, "checkout", os.path.basename(old_root or scene.workdir) or "project")
    pending: List[Parcel] = list(scene.request["parcels"])
    while pending:
        parcel = pending.pop(0)
        if "lineage" not in parcel:  # a submodule that the sender lacks; the workdir may have it
            parcel, *inner = parcels.describe(old_root, parcel["commit"], scene.environ, parcel["path"])
            pending += inner
        if "lineage" in parcel:
            folder = inside(root, parcel["path"]) if parcel["path"] else root
            workdir = parcels.repository_at(old_root, parcel["path"], scene.environ)
            for is_retry in (False, True):
                cache = _cache_for(scene, parcel, scratch)
                try:
                    _stock(wire, cache, parcel, workdir)
                    _populate(scene, folder, cache, parcel)
                    break
                except Failure:
                    if is_retry:
                        raise
                    _remove(cache.root)  # a cleaner may have been at it
                    _remove(folder)
    return root


def _own_repository(scene: Scene, folder: str) -> Repository:
    """The user's git settings could convert or filter files, so they are left out."""
    environ = {name: value for name, value in scene.environ.items() if not name.startswith("GIT_CONFIG")}
    hidden = {"HOME": os.devnull, "XDG_CONFIG_HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return Repository(folder, {**environ, **hidden})


def _init(repo: Repository, parcel: Parcel, *options: str) -> None:
    wide = ["--object-format=sha256"] if len(parcel["commit"]) == 64 else []
    repo.read("init", "--quiet", "--template=", *options, *wide)
    if parcel["shallow"]:
        with open(os.path.join(repo.root, "" if options else ".git", "shallow"), "w") as file:
            file.writelines(commit + "\n" for commit in parcel["shallow"])


def _cache_for(scene: Scene, parcel: Parcel, scratch: str) -> Repository:
    parent = os.path.join(scene.environ.get("XDG_CACHE_HOME") or scene.home + "/.cache", "fp")
    name = parcel["lineage"] + ("-shallow.git" if parcel["shallow"] else ".git")
    try:
        if programs.is_within(os.path.realpath(parent), find_root(scene.workdir) or scene.workdir):
            raise PermissionError
        os.makedirs(parent, 0o700, exist_ok=True)
        new = tempfile.mkdtemp(dir=parent)
    except OSError:  # a read-only home costs only the saving
        parent, new = scratch, tempfile.mkdtemp(dir=scratch)
    try:
        if not os.path.isdir(os.path.join(parent, name)):
            _init(_own_repository(scene, new), parcel, "--bare")
            with contextlib.suppress(OSError):  # another replay was first
                os.rename(new, os.path.join(parent, name))
    finally:
        shutil.rmtree(new, ignore_errors=True)
    return _own_repository(scene, os.path.join(parent, name))


def _stock(wire: Wire, cache: Repository, parcel: Parcel, workdir: Optional[Repository]) -> None:
    """A ref is written only after its pack, so each ref in the cache stands for a whole history."""

    def tips() -> List[str]:
        return cache.read("for-each-ref", "--count=500", "--sort=-committerdate", "--format=%(objectname)").split()

    def take(file: IO[bytes], commit: str) -> None:
        cache.read("index-pack", "--stdin", stdin=file)
        cache.attempt("update-ref", "refs/fp/" + commit, commit)

    def is_stocked() -> bool:
        wanted = parcels.needs(parcel)
        return bool(cache.resolve("refs/fp/" + parcel["commit"])) and parcels.present(cache, wanted) == wanted

    if is_stocked():
        return
    with contextlib.suppress(Failure), tempfile.TemporaryFile() as file:
        near = workdir and (workdir.resolve(parcel["commit"]) or workdir.resolve("HEAD"))
        if workdir and near and parcels.lineage(parcels.roots_of(workdir, near)) == parcel["lineage"]:
            tags = parcels.present(workdir, list(parcel["tags"].values())) if near == parcel["commit"] else []
            parcels.write_pack(workdir, [near, *tags], tips(), file)
            take(file, near)
    if not is_stocked():
        wire.tell("need-pack", {"path": parcel["path"], "had": tips()})
        with tempfile.TemporaryFile() as file:
            file.writelines(wire.receive_stream())
            file.seek(0)
            take(file, parcel["commit"])


def _populate(scene: Scene, folder: str, cache: Repository, parcel: Parcel) -> None:
    os.makedirs(folder, exist_ok=True)
    repo = _own_repository(scene, folder)
    _init(repo, parcel)
    with open(folder + "/.git/objects/info/alternates", "wb") as file:
        file.write(os.fsencode(cache.root + "/objects\n"))
    tags = "".join("create {} {}\n".format(name, target) for name, target in parcel["tags"].items())
    if tags:
        repo.read("update-ref", "--stdin", stdin=os.fsencode(tags))
    repo.read("checkout", "--quiet", "--detach", parcel["commit"])


def inside(root: str, path: str) -> str:
    """The location of `path`, which may come from a receipt, provided that it stays in the checkout."""
    location = os.path.normpath(os.path.join(root, path))
    if not programs.is_within(os.path.realpath(os.path.dirname(location)), root) or ".git" in path.split("/"):
        raise Failure("{} is not a path in the checkout".format(path))
    return location


def clear(location: str) -> None:
    if os.path.isdir(location) and not os.path.islink(location):
        shutil.rmtree(location)
    elif os.path.lexists(location):
        os.unlink(location)


def apply_changes(wire: Wire, root: str, changes: Dict[str, Any]) -> None:
    """`changes` maps each path to a git mode, or to None to remove it. The controller has the bytes."""
    for path, mode in sorted(changes.items(), key=lambda change: change[1] is not None):
        location = inside(root, path)
        clear(location)
        if mode is None:
            continue
        os.makedirs(os.path.dirname(location), exist_ok=True)
        wire.tell("need-file", path)
        if mode == "120000":
            os.symlink(os.fsdecode(b"".join(wire.receive_stream())), location)
        else:
            fd = os.open(location, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o777 if mode == "100755" else 0o666)
            with os.fdopen(fd, "wb") as file:
                file.writelines(wire.receive_stream())
