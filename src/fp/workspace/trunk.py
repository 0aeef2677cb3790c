"""Where a commit left its trunk."""

from fp.shared.git.repository import Repository

_NAMES = ("main", "master", "trunk", "develop")


def branch_point(repository: Repository, commit: str) -> str | None:
    """The remote's trunk is asked first, since a local one may have been moved. On the trunk, that is the parent."""
    remote = [f"refs/remotes/origin/{name}" for name in ("HEAD", *_NAMES)]
    for trunk in (*remote, *(f"refs/heads/{name}" for name in _NAMES)):
        if found := merge_base(repository, trunk, commit):
            return found if found != commit else repository.resolve(commit + "^")
    return repository.resolve(commit + "^")


def merge_base(repository: Repository, one: str, other: str) -> str | None:
    return repository.attempt("merge-base", one, other).out.decode().strip() or None
