"""The checkout's files, and the files around them that git was told to ignore."""

import unicodedata
from collections.abc import Hashable, Iterator
from typing import Literal

from msgspec import UNSET

from fp.checks.model import Cause, Check, Finding, Side, change_of, differing
from fp.checks.wording import difference
from fp.receipts.facts.common import Tree
from fp.receipts.objects import Listing
from fp.shared.file_kinds import is_secret, is_set_aside
from fp.shared.tree_entry import TreeEntry
from fp.shared.words import abbreviate

CONTENT = Check(
    "tree.content",
    "stop",
    "A tracked or untracked file differs, or is on one side only.",
    "Commit or discard the change, so that both sides hold the same files.",
    many="{} files differ",
)
MODE = Check(
    "tree.mode",
    "stop",
    "A file is executable, or a link, on one side only.",
    "Restore the mode with `git checkout -- FILE`; `core.fileMode=false` hides it from git.",
    many="{} files have another mode",
)
SUBMODULE = Check(
    "tree.submodule",
    "stop",
    "A submodule holds other files, or is empty on one side.",
    "Run `git submodule update --init --recursive` on both sides.",
)
TEST_CONFIG = Check(
    "tree.test_config",
    "stop",
    "A `conftest.py` or test configuration that is ignored, or above the checkout, takes effect.",
    "Commit it or remove it: it decides which tests run, and how.",
    many="{} test configuration files outside git differ",
)
TOOL_CONFIG = Check(
    "tree.tool_config",
    "info",
    "A linter or tox takes other settings from outside the checkout. `fp gate` counts it if the command runs the tool.",
    "Commit the settings that the project wants, or remove the file.",
)
LINE_ENDINGS = Check(
    "tree.line_endings",
    "warn",
    "A file differs in its line endings only.",
    "Set `core.autocrlf` alike on both sides, or fix `eol` in .gitattributes.",
    many="{} files differ in line endings only",
)
IGNORED = Check(
    "tree.ignored",
    "warn",
    "An ignored file is on one side only, or an ignored module differs.",
    "If the tests read it, commit it or have `setup` make it. If not, remove it or accept it.",
    many="{} ignored paths differ",
)
LFS = Check(
    "tree.lfs",
    "warn",
    "Files are Git LFS pointers on one side only.",
    "Run `git lfs pull` where the pointers are.",
    many="{} files are LFS pointers on one side",
)
PERSONAL = Check(
    "tree.personal",
    "info",
    "A file under a personal exclude is on one side only. It is not code or test configuration.",
    "If the command reads it, commit it or remove it.",
    many="{} personally excluded paths differ",
)
NOT_READ = Check(
    "tree.not_read",
    "info",
    "Both sides have an uncommitted file that may hold secrets, such as `.env`. It was not read.",
    "Compare it yourself if it may matter.",
)
UNREADABLE = Check(
    "tree.unreadable",
    "unknown",
    "A file cannot be read, or is a modified `.env`, so it cannot be compared.",
    "Make it readable, restore it, or take it out of git.",
    many="{} files cannot be compared",
)

FileChange = Literal["content", "mode", "line-endings", "added", "removed"]


def _composed(listing: Listing) -> Listing:
    """macOS may spell a name in NFD. Names that only differ that way within one tree stay apart."""
    if all(map(str.isascii, listing)):
        return listing
    composed = {unicodedata.normalize("NFC", path): entry for path, entry in listing.items()}
    return composed if len(composed) == len(listing) else listing


def changes_between(before: Listing, after: Listing) -> dict[str, FileChange]:
    before, after = _composed(before), _composed(after)
    changes: dict[str, FileChange] = {}
    for path in differing(before, after):
        if path not in before or path not in after:
            changes[path] = "added" if path in after else "removed"
            continue
        old, new = TreeEntry.parse(before[path]), TreeEntry.parse(after[path])
        changes[path] = (
            "content" if old.plain_digest != new.plain_digest else "mode" if old.mode != new.mode else "line-endings"
        )
    return changes


def changes(base: Side, side: Side) -> dict[str, FileChange] | None:
    """Say how each file differs, or return None if the file lists are not in the store."""
    baseline, observed = base.facts.tree, side.facts.tree
    if not baseline or not observed:
        return None

    def compute() -> dict[str, FileChange] | None:
        before, after = base.objects.listing(baseline.files), side.objects.listing(observed.files)
        return None if before is None or after is None else changes_between(before, after)

    return (
        {} if baseline.files == observed.files else side.objects.remembered((baseline.files, observed.files), compute)
    )


def ignored_paths(side: Side) -> Listing | None:
    tree = side.facts.tree
    listing = side.objects.listing(tree.ignored) if tree else None
    if not tree or listing is None:
        return None
    return listing | {path: "ignored" for path, state in tree.withheld.items() if state == "untracked"}


def alone(side: Side) -> Iterator[Finding]:
    for path, reason in side.facts.tree.unreadable.items() if side.facts.tree else ():
        yield UNREADABLE(path, f"{path} cannot be read ({reason.rpartition(': ')[2]})")


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.facts.tree, side.facts.tree
    if not baseline or not observed:
        return
    for path in differing(baseline.test_config, observed.test_config):
        how = "is above the checkout" if path.startswith("../") else "is ignored by git"
        change = change_of(path in baseline.test_config, path in observed.test_config)
        summary = f"{path} {difference(change, base, side)}; it {how}, but takes effect"
        yield TEST_CONFIG(path, summary, cause=Cause("path", path), change=change)
    yield from _tool_config(base, side, baseline, observed)
    files = list(_files(base, side))
    yield from files
    yield from _withheld(base, side, explained=any(finding.severity == "stop" for finding in files))
    yield from _ignored(base, side)


def _tool_config(base: Side, side: Side, baseline: Tree, observed: Tree) -> Iterator[Finding]:
    if baseline.tool_config is UNSET or observed.tool_config is UNSET:
        return
    before = {tool: file.digest for tool, file in baseline.tool_config.items()}
    after = {tool: file.digest for tool, file in observed.tool_config.items()}
    for tool in differing(before, after):
        path = (baseline.tool_config | observed.tool_config)[tool].path
        change = change_of(tool in before, tool in after)
        summary = f"{tool} takes its settings from {path}, which {difference(change, base, side)}"
        yield TOOL_CONFIG(tool, summary, change=change)


def traits(side: Side) -> set[Hashable]:
    tree = side.facts.tree
    return {tree.files, tree.ignored, *tree.test_config.items()} if tree else set()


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
    found, advice = changes(base, side), _advice(base, side)
    if found is None:
        dirty = [path for one in (base, side) if one.facts.git for path in one.facts.git.dirty]
        hint = f"uncommitted: {abbreviate(dirty)}" if dirty else "the file lists are not in the store"
        yield CONTENT(
            ".", f"The files differ from {base.name}'s ({hint})", baseline.files, observed.files, advice=advice
        )
        return
    submodules = _moved_submodules(base, side)
    unread = (*baseline.unreadable, *observed.unreadable)
    excused = _ignored_by_the_other(base, side) if found else set()
    for path, change in found.items():
        cause = Cause("path", path)
        submodule = next((name for name in submodules if path.startswith(name + "/")), None)
        if submodule:
            submodules[submodule].append(path)
        elif change in ("added", "removed") and (path in excused or _is_under(path, unread)):
            continue
        elif change == "line-endings":
            yield LINE_ENDINGS(path, f"{path} differs from {base.name}'s in line endings only (CRLF)", cause=cause)
        elif change == "mode":
            old, new = (_mode(one, path) for one in (base, side))
            yield MODE(path, f"{path} is {new}, but {old} on {base.name}", old, new, cause=cause)
        else:
            moved = change_of(change != "added", change != "removed")
            is_pointer = (path in baseline.lfs_pointers) != (path in observed.lfs_pointers) and change == "content"
            if (
                is_pointer
                and all(one.facts.git and path not in one.facts.git.dirty for one in (base, side))
                and not advice
            ):
                yield LFS(path, f"{path} is an LFS pointer on one side, and its content on the other", cause=cause)
            else:
                yield CONTENT(path, f"{path} {difference(moved, base, side)}", cause=cause, change=moved, advice=advice)
    for name, paths in submodules.items():
        if paths:
            old, new = (_submodule_head(one, name) for one in (base, side))
            summary = f"The submodule {name} is {new}, but {old} on {base.name}: {abbreviate(paths, 3)}"
            yield SUBMODULE(name, summary, old, new, cause=Cause("path", name))


def _is_under(path: str, places: tuple[str, ...]) -> bool:
    return any(path == place or (place.endswith("/") and path.startswith(place)) for place in places)


def _ignored_by_the_other(base: Side, side: Side) -> set[str]:
    """A copy without git cannot know what is ignored. What the other side ignores is compared by name."""
    if bool(base.facts.git) == bool(side.facts.git):
        return set()
    with_git, without = (base, side) if base.facts.git else (side, base)
    ignored, tree = ignored_paths(with_git) or {}, without.facts.tree
    folders = tuple(path for path in ignored if path.endswith("/"))
    files = (without.objects.listing(tree.files) if tree else None) or {}
    tracked = (with_git.objects.listing(with_git.facts.tree.files) if with_git.facts.tree else None) or {}
    return set(filter(is_set_aside, tracked)) | {
        path
        for path, entry in files.items()
        if path.startswith(folders)
        or ignored.get(path, "") in ("ignored", "personal", f"ignored sha256:{TreeEntry.parse(entry).digest}")
    }


def _mode(side: Side, path: str) -> str:
    listing = side.objects.listing(side.facts.tree.files) if side.facts.tree else None
    mode = TreeEntry.parse(_composed(listing or {}).get(path, "")).mode
    return {"100755": "executable", "120000": "a link"}.get(mode, "not executable")


def _submodule_head(side: Side, name: str) -> str:
    submodule = side.facts.git.submodules.get(name) if side.facts.git else None
    return "absent" if not submodule else f"at {submodule.head[:7]}" if submodule.head else "empty"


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
        before = _against_commit(baseline.withheld[path])
        after = _against_commit(observed.withheld[path])
        cause = Cause("path", path)
        if same_commit and before != after:
            yield CONTENT(path, f"{path} is {after}, but {before} on {base.name}", before, after, cause=cause)
        elif explained or (same_commit and before == "as committed"):
            continue
        elif both_clean:
            yield CONTENT(path, f"The commits differ, and only in what fp does not read, such as {path}", cause=cause)
        elif not baseline.withheld[path].startswith("masked"):  # of a masked file, all else was hashed
            yield UNREADABLE(path, f"{path} may hold secrets and is not read, and git cannot vouch for it", cause=cause)


def _against_commit(state: str) -> str:
    return "modified" if state in ("modified", "masked and modified") else "as committed"


def _ignored(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = ignored_paths(base), ignored_paths(side)
    if baseline is None or observed is None:
        if base.facts.tree and side.facts.tree and base.facts.tree.ignored != side.facts.tree.ignored:
            yield IGNORED(".", f"The ignored files differ from {base.name}'s; their names are not in the store")
        return
    for path in sorted(path for path in baseline.keys() & observed.keys() if is_secret(path.rpartition("/")[2])):
        yield NOT_READ(path, f"{path} is on both sides, and was not read")
    excused = _ignored_by_the_other(base, side)
    # A folder with too many files to list stands for all of them.
    crowded = tuple(path for path in (*baseline, *observed) if path.endswith("/"))
    names = [
        {next((folder for folder in crowded if path.startswith(folder)), path): how for path, how in listing.items()}
        for listing in (baseline, observed)
    ]
    for path in differing(*names):
        old, new = (listing.get(path) for listing in names)
        if path in excused or (old and new and old.partition(" ")[2] == new.partition(" ")[2]):
            continue
        change = change_of(old, new)
        if "personal" in (old, new) and not is_secret(path.rpartition("/")[2]):
            yield PERSONAL(path, f"The personally excluded {path} {difference(change, base, side)}", change=change)
        else:
            summary = f"The ignored {path} {difference(change, base, side)}"
            yield IGNORED(path, summary, cause=Cause("path", path), change=change)
