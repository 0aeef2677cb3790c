"""Makes trees and commits without touching the user's branches, index or files."""

import os
import tempfile
from collections.abc import Iterable, Sequence

from fp.git.repository import Repository
from fp.protocol.portable import native


def tree_with_changes(repository: Repository, paths: Iterable[str], *, is_kept: bool = True) -> str:
    """Return the tree that committing these paths would give. Unless it `is_kept`, git stores nothing."""
    with tempfile.TemporaryDirectory() as folder:
        apart = Repository(repository.root, repository.environ)
        if not is_kept:
            objects = os.path.join(repository.common_folder(), "objects")
            apart.environ |= {"GIT_OBJECT_DIRECTORY": folder, "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects}
        apart.environ["GIT_INDEX_FILE"] = folder + "/index"
        apart.read("read-tree", "HEAD")
        listed = b"".join(os.fsencode(native(path)) + b"\0" for path in paths)
        apart.read("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=listed)
        return apart.read("write-tree").strip()


def fixed_commit(repository: Repository, tree: str, parents: Sequence[str], message: str) -> str:
    """Make a commit that no ref names, whose id depends on nothing but its tree, its parents and its message."""
    date = repository.read("log", "-1", "--no-show-signature", "--format=%ct +0000", parents[0], "--").strip()
    maker = Repository(repository.root, repository.environ)
    for role in ("AUTHOR", "COMMITTER"):
        maker.environ |= {f"GIT_{role}_NAME": "fp", f"GIT_{role}_EMAIL": "fp@fp.example", f"GIT_{role}_DATE": date}
    options = [word for parent in parents for word in ("-p", parent)]
    return maker.read("commit-tree", "--no-gpg-sign", "-m", message, *options, tree).strip()


def tree_of(repository: Repository, commit: str) -> str:
    return repository.read("rev-parse", commit + "^{tree}").strip()
