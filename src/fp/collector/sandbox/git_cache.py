"""A host's cache of git objects. It is topped up from the workdir, and then from the controller."""

import contextlib
import os
import shutil
import tempfile
from typing import IO, List, Optional

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.shared.errors import ExpectedError
from fp.shared.git import transfer
from fp.shared.git.repository import Repository, find_root
from fp.shared.paths import is_within
from fp.shared.protocol.messages import Message
from fp.shared.protocol.requests import CommitDescription


def own_repository(context: ProbeContext, folder: str) -> Repository:
    """The user's git settings could convert or filter files, so they are left out."""
    environ = {name: value for name, value in context.environ.items() if not name.startswith("GIT_CONFIG")}
    hidden = {"HOME": os.devnull, "XDG_CONFIG_HOME": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    return Repository(folder, {**environ, **hidden})


def init(repo: Repository, description: CommitDescription, *options: str) -> None:
    wide = ["--object-format=sha256"] if len(description.commit) == 64 else []
    repo.read("init", "--quiet", "--template=", *options, *wide)
    if description.shallow:
        with open(os.path.join(repo.root, "" if options else ".git", "shallow"), "w") as file:
            file.writelines(commit + "\n" for commit in description.shallow)


def cache_for(context: ProbeContext, description: CommitDescription, scratch: str) -> Repository:
    parent = os.path.join(context.environ.get("XDG_CACHE_HOME") or context.home + "/.cache", "fp")
    name = f"{description.lineage}{'-shallow' if description.shallow else ''}.git"
    try:
        if is_within(os.path.realpath(parent), find_root(context.workdir) or context.workdir):
            raise PermissionError
        os.makedirs(parent, 0o700, exist_ok=True)
        new = tempfile.mkdtemp(dir=parent)
    except OSError:  # a read-only home costs only the saving
        parent = scratch
        new = tempfile.mkdtemp(dir=scratch)
    try:
        if not os.path.isdir(os.path.join(parent, name)):
            init(own_repository(context, new), description, "--bare")
            with contextlib.suppress(OSError):  # another replay was first
                os.rename(new, os.path.join(parent, name))
    finally:
        shutil.rmtree(new, ignore_errors=True)
    return own_repository(context, os.path.join(parent, name))


def stock(
    channel: ControllerChannel, cache: Repository, description: CommitDescription, workdir: Optional[Repository]
) -> None:
    """A ref is written only after its pack, so each ref in the cache stands for a whole history."""

    def tips() -> List[str]:
        return cache.read("for-each-ref", "--count=500", "--sort=-committerdate", "--format=%(objectname)").split()

    def take(file: IO[bytes], commit: str) -> None:
        cache.read("index-pack", "--stdin", stdin=file)
        cache.attempt("update-ref", "refs/fp/" + commit, commit)

    def is_stocked() -> bool:
        wanted = transfer.needs(description)
        return bool(cache.resolve("refs/fp/" + description.commit)) and transfer.present(cache, wanted) == wanted

    if is_stocked():
        return
    with contextlib.suppress(ExpectedError), tempfile.TemporaryFile() as file:
        near = workdir and (workdir.resolve(description.commit) or workdir.resolve("HEAD"))
        if workdir and near and transfer.lineage(transfer.roots_of(workdir, near)) == description.lineage:
            tags = transfer.present(workdir, list(description.tags.values())) if near == description.commit else []
            transfer.write_pack(workdir, [near, *tags], tips(), file)
            take(file, near)
    if not is_stocked():
        with tempfile.TemporaryFile() as file:
            file.writelines(channel.fetch(Message.NEED_PACK, [description.path, tips()]))
            file.seek(0)
            take(file, description.commit)
