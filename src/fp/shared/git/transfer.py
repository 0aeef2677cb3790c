"""A commit as something to send: its history, its tags, and the same for each submodule.

The controller uses this on its own repository; a host uses it on its workdir.
"""

import os
from typing import IO, List, Mapping, Optional, Sequence

from fp.shared import hashing
from fp.shared.files import read_text
from fp.shared.git.repository import GITLINK, Repository
from fp.shared.protocol.requests import CommitDescription


def repository_at(root: Optional[str], path: str, environ: Mapping[str, str]) -> Optional[Repository]:
    folder = os.path.normpath(os.path.join(root, path)) if root else ""
    return Repository(folder, environ) if folder and os.path.lexists(folder + "/.git") else None


def describe(root: Optional[str], commit: str, environ: Mapping[str, str], path: str = "") -> List[CommitDescription]:
    """Describe a commit, then each of its submodules."""
    repo = repository_at(root, path, environ)
    if not repo or not repo.resolve(commit):
        return [CommitDescription(path, commit)]
    roots = roots_of(repo, commit)
    tree = repo.read("rev-parse", commit + "^{tree}").strip()
    shallow_file = os.path.join(repo.root, repo.read("rev-parse", "--git-path", "shallow").strip())
    shallow = sorted(set(read_text(shallow_file).split()).intersection(roots))
    refs = repo.read("for-each-ref", "--merged", commit, "--format=%(refname) %(objectname)", "refs/tags")
    tags = {name: target for name, _, target in (line.partition(" ") for line in refs.splitlines())}
    descriptions = [CommitDescription(path, commit, tree, lineage(roots), shallow, tags)]
    for inner, (mode, recorded) in repo.entries(commit).items():
        if mode == GITLINK:
            descriptions += describe(root, recorded, environ, os.path.join(path, inner))
    return descriptions


def roots_of(repo: Repository, commit: str) -> List[str]:
    return sorted(repo.read("rev-list", "--max-parents=0", commit).split())


def lineage(roots: Sequence[str]) -> str:
    return hashing.digest_of(" ".join(roots).encode())[7:27]


def present(repo: Repository, object_ids: Sequence[str]) -> List[str]:
    lines = repo.read("cat-file", "--batch-check", stdin="".join(i + "\n" for i in object_ids).encode())
    return [line.split()[0] for line in lines.splitlines() if not line.endswith(" missing")]


def write_pack(repo: Repository, wanted: Sequence[str], had: Sequence[str], file: IO[bytes]) -> None:
    revisions = [*wanted, *("^" + commit for commit in present(repo, had))]
    request = "".join(revision + "\n" for revision in revisions).encode()
    repo.read("pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", stdin=request, stdout=file)
    file.seek(0)


def needs(description: CommitDescription) -> List[str]:
    return [description.commit, *description.tags.values()]
