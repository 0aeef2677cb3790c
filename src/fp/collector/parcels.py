"""A commit as something to send: its history, its tags, and the same for each submodule.

The controller uses this on its own repository; a host uses it on its workdir.
"""

import os
import tempfile
from typing import IO, Any, Dict, List, Optional, Sequence

from . import hashing
from .recorder import Failure
from .repository import GITLINK, Repository, find_root
from .scene import Scene
from .wire import Wire

Parcel = Dict[str, Any]


def repository_at(root: Optional[str], path: str, environ: Dict[str, str]) -> Optional[Repository]:
    folder = os.path.normpath(os.path.join(root, path)) if root else ""
    return Repository(folder, environ) if folder and os.path.lexists(folder + "/.git") else None


def describe(root: Optional[str], commit: str, environ: Dict[str, str], path: str = "") -> List[Parcel]:
    """Parents come before their submodules. A parcel without a `lineage` is not to be had from here."""
    repo = repository_at(root, path, environ)
    if not repo or not repo.resolve(commit):
        return [{"path": path, "commit": commit}]
    roots = roots_of(repo, commit)
    shallow_file = os.path.join(repo.root, repo.read("rev-parse", "--git-path", "shallow").strip())
    tags = repo.read("for-each-ref", "--merged", commit, "--format=%(refname) %(objectname)", "refs/tags")
    parcels = [
        {
            "path": path,
            "commit": commit,
            "tree": repo.read("rev-parse", commit + "^{tree}").strip(),
            "lineage": lineage(roots),
            "shallow": sorted(set(hashing.read_text(shallow_file).split()).intersection(roots)),
            "tags": dict(line.split(" ") for line in tags.splitlines()),
        }
    ]
    for inner, (mode, recorded) in repo.entries(commit).items():
        if mode == GITLINK:
            parcels += describe(root, recorded, environ, os.path.join(path, inner))
    return parcels


def roots_of(repo: Repository, commit: str) -> List[str]:
    return sorted(repo.read("rev-list", "--max-parents=0", commit).split())


def lineage(roots: Sequence[str]) -> str:
    """Histories with the same first commits, or cut at the same place, can share what was sent before."""
    return hashing.digest_of(" ".join(roots).encode())[7:27]


def present(repo: Repository, object_ids: Sequence[str]) -> List[str]:
    lines = repo.read("cat-file", "--batch-check", stdin="".join(i + "\n" for i in object_ids).encode())
    return [line.split()[0] for line in lines.splitlines() if not line.endswith(" missing")]


def write_pack(repo: Repository, wanted: Sequence[str], had: Sequence[str], file: IO[bytes]) -> None:
    revisions = [*wanted, *("^" + commit for commit in present(repo, had))]
    request = "".join(revision + "\n" for revision in revisions).encode()
    repo.read("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", stdin=request, stdout=file)
    file.seek(0)


def needs(parcel: Parcel) -> List[str]:
    return [parcel["commit"], *parcel["tags"].values()]


def describe_job(wire: Wire, scene: Scene) -> None:
    root = find_root(scene.workdir)
    repo = repository_at(root, "", scene.environ)
    commit = repo.resolve(scene.request["revision"]) if repo else None
    wire.tell("answer", describe(root, commit, scene.environ) if commit else None)


def pack_job(wire: Wire, scene: Scene) -> None:
    parcel = scene.request["parcel"]
    repo = repository_at(find_root(scene.workdir), parcel["path"], scene.environ)
    if not repo:
        raise Failure("the repository in {} is gone".format(scene.workdir))
    with tempfile.TemporaryFile() as file:
        write_pack(repo, needs(parcel), scene.request["had"], file)
        wire.send_file(file, "pack")
