"""The checkout's tracked and untracked files."""

import unicodedata
from collections.abc import Hashable, Iterator
from typing import Literal, NamedTuple

from fp.checks import gate_rules, git_setups
from fp.checks.ignored import ignored_by_the_other
from fp.checks.model import Cause, Check, Finding, Side, change_of, difference, differing, differs
from fp.protocol.entries import TreeEntry
from fp.receipts.objects import Listing
from fp.util.text import abbreviate

CONTENT = Check(
    "tree.content",
    "stop",
    "A tracked or untracked file differs, or is on one side only.",
    "Commit or discard the change, so that both sides hold the same files.",
    many="{} files differ",
    gate_rule=gate_rules.allow,
)
MODE = Check(
    "tree.mode",
    "stop",
    "A file is executable, or a link, on one side only.",
    "Restore it with `git -c core.fileMode=true -c core.symlinks=true checkout -- FILE`, as git may overlook it.",
    many="{} files have another mode",
    gate_rule=gate_rules.allow,
)
SUBMODULE = Check(
    "tree.submodule",
    "stop",
    "A submodule holds other files, or is empty on one side.",
    "Run `git submodule update --init --recursive` on both sides.",
    gate_rule=gate_rules.allow,
)
ACCENTS = Check(
    "tree.accents",
    "info",
    "A file's name has its accents composed (NFC) on one side, and apart (NFD) on the other.",
    "Rename it to the spelling that the code uses. macOS takes either, and Linux does not.",
    many="{} names spell their accents otherwise",
)
LINE_ENDINGS = Check(
    "tree.line_endings",
    "warn",
    "A file differs in its line endings only.",
    "Set `core.autocrlf` alike on both sides, or fix `eol` in .gitattributes.",
    many="{} files differ in line endings only",
)
LFS = Check(
    "tree.lfs",
    "warn",
    "Files are Git LFS pointers on one side only.",
    "Run `git lfs pull` where the pointers are.",
    many="{} files are LFS pointers on one side",
)
UNREADABLE = Check(
    "tree.unreadable",
    "unknown",
    "A file cannot be read, or is a modified `.env`, so it cannot be compared.",
    "Make it readable, restore it, or take it out of git.",
    many="{} files cannot be compared",
)

_MODIFIED = ("modified", "masked and modified")  # among the states in `Tree.withheld`
FileChange = Literal["content", "mode", "line-endings", "added", "removed"]


def _with_nfc_names(listing: Listing) -> Listing:
    """Return the listing with its accents composed, as macOS may spell a name in NFD.

    Names that differ only that way within one tree stay apart.
    """
    if all(map(str.isascii, listing)):
        return listing
    composed = {unicodedata.normalize("NFC", path): entry for path, entry in listing.items()}
    return composed if len(composed) == len(listing) else listing


def changes_between(before: Listing, after: Listing) -> dict[str, FileChange]:
    before, after = _with_nfc_names(before), _with_nfc_names(after)
    changes: dict[str, FileChange] = {}
    for path in differing(before, after):
        if path not in before or path not in after:
            changes[path] = "added" if path in after else "removed"
            continue
        old, new = TreeEntry.parse(before[path]), TreeEntry.parse(after[path])
        if old.plain_digest != new.plain_digest:
            changes[path] = "content"
        else:
            changes[path] = "mode" if old.mode != new.mode else "line-endings"
    return changes


class _Differences(NamedTuple):
    """The differences on disk, with those set apart that git's settings account for."""

    changes: dict[str, FileChange]
    as_written: dict[str, FileChange]
    lacking_here: set[str]  # places that this side's sparse checkout leaves out
    lacking_there: set[str]


def changes(base: Side, side: Side) -> dict[str, FileChange] | None:
    """Say how each file differs, or return None if the file lists are not in the store."""
    found = _classify(base, side)
    return found.changes if found else None


def _classify(base: Side, side: Side) -> _Differences | None:
    """Set apart the differences on disk that git's settings account for."""
    on_disk = _on_disk(base, side)
    if on_disk is None:
        return None
    found = _Differences({}, {}, set(), set())
    lacks_here = git_setups.sparse_place_finder(side, holder=base)
    lacks_there = git_setups.sparse_place_finder(base, holder=side)
    is_one_blob = git_setups.same_blob_test(base, side)
    for path, change in on_disk.items():
        if change == "removed" and (place := lacks_here(path)):
            found.lacking_here.add(place)
        elif change == "added" and (place := lacks_there(path)):
            found.lacking_there.add(place)
        elif _git_may_account_for(base, side, path, change) and is_one_blob(path):
            found.as_written[path] = change
        else:
            found.changes[path] = change
    return found


def _git_may_account_for(base: Side, side: Side, path: str, change: FileChange) -> bool:
    if change == "mode":  # which counts between hosts, while a fresh checkout has the commit's own
        return bool(base.receipt.run and side.receipt.replay and not side.receipt.replay.in_place)
    is_masked = any(each.facts.tree and path in each.facts.tree.withheld for each in (base, side))
    return change == "content" and not is_masked and (path in lfs_pointers(base)) == (path in lfs_pointers(side))


def _on_disk(base: Side, side: Side) -> dict[str, FileChange] | None:
    """Say how each file's bytes or mode differ, whatever git makes of that."""
    baseline, observed = base.facts.tree, side.facts.tree
    if not baseline or not observed:
        return None

    def compute() -> dict[str, FileChange] | None:
        before, after = base.files, side.files
        return None if before is None or after is None else changes_between(before, after)

    return {} if baseline.files == observed.files else side.objects.cached((baseline.files, observed.files), compute)


def check_single(side: Side) -> Iterator[Finding]:
    if not side.facts.tree:
        return
    for path, reason in side.facts.tree.unreadable.items():
        yield UNREADABLE(path, f"{path} cannot be read ({reason.rpartition(': ')[2]})")


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.facts.tree, side.facts.tree
    if not baseline or not observed:
        return
    files = list(_files(base, side))
    yield from files
    yield from git_setups.letter_case_findings(base, side)
    yield from _accents(base, side)
    yield from _withheld(base, side, explained=any(finding.severity == "stop" for finding in files))


def similarity_keys(side: Side) -> set[Hashable]:
    tree = side.facts.tree
    return {tree.files, tree.ignored, *tree.test_config.items()} if tree else set()


def _accents(base: Side, side: Side) -> Iterator[Finding]:
    if not (base.facts.tree and side.facts.tree) or base.facts.tree.files == side.facts.tree.files:
        return
    before, after = base.files or {}, side.files or {}
    theirs = {unicodedata.normalize("NFC", path): path for path in before.keys() - after.keys()}
    for path in sorted(after.keys() - before.keys()):
        if other := theirs.get(unicodedata.normalize("NFC", path)):
            new, old = ("NFC" if unicodedata.is_normalized("NFC", name) else "NFD" for name in (path, other))
            yield ACCENTS(path, f"The name {path} spells its accents in {new}; {base.name} has {old}", other, path)


def _advice(base: Side, side: Side) -> str | None:
    baseline, observed = base.receipt.commit, side.receipt.commit
    if side.receipt.replay and baseline == observed and base.facts.git and not base.facts.git.is_clean:
        return "The original ran with changes that are not in the commit. Commit them if they are meant."
    if baseline and observed and baseline != observed:
        return f"This side is at {observed[:7]} and {base.name} at {baseline[:7]}. Check out the same commit."
    return None


def _files(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.facts.tree, side.facts.tree
    assert baseline and observed
    found, advice = _classify(base, side), _advice(base, side)
    if found is None:
        dirty = [path for each in (base, side) if each.facts.git for path in each.facts.git.dirty]
        hint = f"uncommitted: {abbreviate(dirty)}" if dirty else "the file lists are not in the store"
        yield CONTENT(
            ".", f"The files differ from {base.name}'s ({hint})", baseline.files, observed.files, advice=advice
        )
        return
    if found.lacking_here or found.lacking_there:
        yield from git_setups.sparse_finding(base, side, found.lacking_here, found.lacking_there)
    for path, change in found.as_written.items():
        what = "another mode" if change == "mode" else "other bytes"
        summary = f"{path} is as committed on both sides, but has {what} on disk than on {base.name}"
        yield git_setups.AS_WRITTEN(path, summary, cause=Cause("path", path))
    submodules = _moved_submodules(base, side)
    unread = (*baseline.unreadable, *observed.unreadable)
    excused = ignored_by_the_other(base, side) if found.changes else set()
    for path, change in found.changes.items():
        if submodule := next((name for name in submodules if path.startswith(name + "/")), None):
            submodules[submodule].append(path)
        elif change not in ("added", "removed") or not (path in excused or _is_under(path, unread)):
            yield _file(base, side, path, change, advice)
    for name, paths in submodules.items():
        if paths:
            old, new = (_submodule_head(each, name) for each in (base, side))
            summary = f"The submodule {name} is {new}, but {old} on {base.name}: {abbreviate(paths, 3)}"
            yield SUBMODULE(name, summary, old, new, cause=Cause("path", name))


def _file(base: Side, side: Side, path: str, change: FileChange, advice: str | None) -> Finding:
    cause = Cause("path", path)
    if change == "line-endings":
        return LINE_ENDINGS(path, f"{path} {differs(base)} in line endings only (CRLF)", cause=cause)
    if change == "mode":
        old, new = (_mode(each, path) for each in (base, side))
        return MODE(path, f"{path} is {new}, but {old} on {base.name}", old, new, cause=cause)
    if change == "content" and not advice and (path in lfs_pointers(base)) != (path in lfs_pointers(side)):
        if all(each.facts.git and path not in each.facts.git.dirty for each in (base, side)):
            return LFS(path, f"{path} is an LFS pointer on one side, and its content on the other", cause=cause)
    moved = change_of(change != "added", change != "removed")
    return CONTENT(path, f"{path} {difference(moved, base, side)}", cause=cause, change=moved, advice=advice)


def lfs_pointers(side: Side) -> set[str]:
    return set(side.facts.tree.lfs_pointers if side.facts.tree else ())


def _is_under(path: str, places: tuple[str, ...]) -> bool:
    return any(path == place or (place.endswith("/") and path.startswith(place)) for place in places)


def _mode(side: Side, path: str) -> str:
    mode = TreeEntry.parse(_with_nfc_names(side.files or {}).get(path, "")).mode
    return {"100755": "executable", "120000": "a link"}.get(mode, "not executable")


def _submodule_head(side: Side, name: str) -> str:
    submodule = side.facts.git.submodules.get(name) if side.facts.git else None
    if not submodule:
        return "absent"
    return f"at {submodule.head[:7]}" if submodule.head else "empty"


def _moved_submodules(base: Side, side: Side) -> dict[str, list[str]]:
    if not (base.facts.git and side.facts.git):
        return {}
    names = sorted(base.facts.git.submodules.keys() | side.facts.git.submodules.keys())
    return {name: [] for name in names if _submodule_head(base, name) != _submodule_head(side, name)}


def _withheld(base: Side, side: Side, *, explained: bool) -> Iterator[Finding]:
    """Compare the files that may hold secrets, whose bytes were not all hashed, by what git says of them.

    If another file has `explained` the drift, nothing is guessed about these.
    """
    baseline, observed = base.facts.tree, side.facts.tree
    assert baseline and observed
    base_git, git = base.facts.git, side.facts.git
    same_commit = base_git and git and base_git.tree == git.tree
    both_clean = base_git and git and base_git.is_clean and git.is_clean
    for path in sorted(baseline.withheld.keys() & observed.withheld.keys()):
        if baseline.withheld[path] == observed.withheld[path] == "untracked":
            continue  # compared by name, with the ignored files
        was_modified, is_modified = (tree.withheld[path] in _MODIFIED for tree in (baseline, observed))
        cause = Cause("path", path)
        if same_commit and was_modified != is_modified:
            before, after = ("modified", "as committed") if was_modified else ("as committed", "modified")
            yield CONTENT(path, f"{path} is {after}, but {before} on {base.name}", before, after, cause=cause)
        elif explained or (same_commit and not is_modified):
            continue
        elif both_clean:
            yield CONTENT(path, f"The commits differ, and only in what fp does not read, such as {path}", cause=cause)
        elif not baseline.withheld[path].startswith("masked"):  # of a masked file, all else was hashed
            yield UNREADABLE(path, f"{path} may hold secrets and is not read, and git cannot vouch for it", cause=cause)
