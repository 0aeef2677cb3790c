"""Commits and uncommitted changes. The bytes themselves are compared in `tree`."""

from collections.abc import Iterator
from dataclasses import replace

from msgspec import UNSET

from fp.checks import tree
from fp.checks.findings import Check, Finding, Side, differing

UNCOMMITTED = Check(
    "tree.uncommitted",
    "warn",
    "The bytes on disk are not those of the commit.",
    "Commit or discard it. Until then, a result here says nothing of the commit.",
    many="{} files are not as committed",
)
COMMIT = Check(
    "tree.commit",
    "warn",
    "The files are the same, but the commit is another, or one side is not a git checkout.",
    "Check out the same commit if the build reads its version from git.",
)
SHALLOW = Check(
    "tree.shallow",
    "warn",
    "One side is a shallow clone.",
    "Run `git fetch --unshallow` there if the build or the tests read history.",
)
BRANCH = Check("tree.branch", "info", "The branch differs.", "Nothing to do.")
REMOTE = Check("tree.remote", "info", "A remote's URL differs.", "Nothing to do.")

STATES = {
    "mode": "has another mode than committed",
    "line-endings": "has other line endings than committed",
    "moved": "is a submodule at another commit than recorded",
    "empty": "is an empty submodule",
}


def alone(side: Side) -> Iterator[Finding]:
    git = side.facts.git
    if not git:
        return
    for position, (path, state) in enumerate(git.dirty.items(), 1):
        summary = f"{path} {STATES.get(state, f'is {state}')}"
        finding = UNCOMMITTED(path, summary, observed=state, cause=f"path {path}")
        # The receipt lists only the first of very many; the last one stands for the rest.
        yield (
            replace(finding, count=1 + max(0, git.dirty_count - position)) if position == len(git.dirty) else finding
        )


def compare(base: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = base.facts.git, side.facts.git
    if ours is UNSET or theirs is UNSET or ours is theirs is None:
        return
    if not ours or not theirs:
        yield COMMIT("git", f"{'This side' if ours else base.name} is not a git checkout")
        return
    has_files = base.facts.tree and side.facts.tree
    if ours.commit != theirs.commit:
        old, new = ((git.commit or "no commit")[:7] for git in (ours, theirs))
        if not has_files:  # all that there is to go by
            yield tree.CONTENT("HEAD", f"HEAD is {new}; {base.name} has {old}", ours.commit, theirs.commit)
        elif tree.changes(base, side) == {}:
            yield COMMIT(
                "HEAD", f"HEAD is {new} and {base.name} has {old}, with the same files", ours.commit, theirs.commit
            )
    if ours.shallow != theirs.shallow and has_files:
        yield SHALLOW("history", f"{'This side' if theirs.shallow else base.name} is a shallow clone")
    if ours.branch != theirs.branch:
        old, new = (git.branch or "detached" for git in (ours, theirs))
        yield BRANCH("branch", f"The branch is {new}; {base.name} has {old}", old, new)
    for name in differing(ours.remotes, theirs.remotes):
        old, new = (git.remotes.get(name, "absent") for git in (ours, theirs))
        yield REMOTE(name, f"The remote {name} is {new}; {base.name} has {old}", old, new)
