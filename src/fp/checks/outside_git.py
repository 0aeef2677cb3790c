"""Files that take effect and are not in git: ignored ones, and settings from outside the checkout."""

from collections.abc import Iterator

from msgspec import UNSET

from fp.checks.model import Cause, Check, Finding, Side, change_of, differing
from fp.checks.wording import difference
from fp.receipts.facts.common import Tree
from fp.receipts.objects import Listing
from fp.shared.file_kinds import is_secret, is_set_aside
from fp.shared.tree_entry import TreeEntry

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
IGNORED = Check(
    "tree.ignored",
    "warn",
    "An ignored file is on one side only, or an ignored module differs.",
    "If the tests read it, commit it or have `setup` make it. If not, remove it or accept it.",
    many="{} ignored paths differ",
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


def ignored_paths(side: Side) -> Listing | None:
    tree = side.facts.tree
    listing = side.objects.listing(tree.ignored) if tree else None
    if not tree or listing is None:
        return None
    return listing | {path: "ignored" for path, state in tree.withheld.items() if state == "untracked"}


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


def ignored_by_the_other(base: Side, side: Side) -> set[str]:
    """A copy without git cannot know what is ignored. What the other side ignores is compared by name."""
    if bool(base.facts.git) == bool(side.facts.git):
        return set()
    with_git, without = (base, side) if base.facts.git else (side, base)
    ignored = ignored_paths(with_git) or {}
    tree = without.facts.tree
    folders = tuple(path for path in ignored if path.endswith("/"))
    files = (without.objects.listing(tree.files) if tree else None) or {}
    tracked = (with_git.objects.listing(with_git.facts.tree.files) if with_git.facts.tree else None) or {}
    return set(filter(is_set_aside, tracked)) | {
        path
        for path, entry in files.items()
        if path.startswith(folders)
        or ignored.get(path, "") in ("ignored", "personal", f"ignored sha256:{TreeEntry.parse(entry).digest}")
    }


def _ignored(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = ignored_paths(base), ignored_paths(side)
    if baseline is None or observed is None:
        if base.facts.tree and side.facts.tree and base.facts.tree.ignored != side.facts.tree.ignored:
            yield IGNORED(".", f"The ignored files differ from {base.name}'s; their names are not in the store")
        return
    for path in sorted(path for path in baseline.keys() & observed.keys() if is_secret(path.rpartition("/")[2])):
        yield NOT_READ(path, f"{path} is on both sides, and was not read")
    excused = ignored_by_the_other(base, side)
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
