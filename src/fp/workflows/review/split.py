"""Tells a change's tests from its code, by file and within a file."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from fp.documents.review import Age
from fp.project.argv import commands_in
from fp.project.file_kinds import dependency_kind, is_code
from fp.runners.paths import SHARED_SETTINGS, is_prose, looks_like_test
from fp.syntax.language import CHECKING_HELPER
from fp.syntax.relations import Relation, edits
from fp.workflows.review import grafts
from fp.workflows.review.change import OTHER, Change
from fp.workflows.throwaway import File

MOST_SEARCHES = 30  # of the commit, for the files that mention another
_DOCTEST = re.compile(r"(?m)^\s*>>> .*(?:\n[ \t]*[^\s\"'].*)*")
_RUST_DOCTEST = re.compile(r"(?m)^.*(#\[ignore|^\s*//[/!] *(```|assert)).*")
_CARGO_SWITCH = re.compile(r"(?m)^\s*(\[\[test\]\]|(doc|auto)?tests? *=|harness *=|(default-)?members *=).*")


@dataclass
class Split:
    # Each side's tests, to be put over the other side's commit.
    overlays: dict[Age, dict[str, File | None]] = field(default_factory=lambda: {"old": {}, "new": {}})
    code: list[str] = field(default_factory=list)
    test_drivers: set[str] = field(default_factory=set)  # taken for tests, though they may build the code too
    inseparable: list[str] = field(default_factory=list)  # taken for code, though they have tests too
    # Files of code with tests in them, which only this side has. Those tests cannot run on the other side's code.
    one_sided_files: dict[Age, set[str]] = field(default_factory=lambda: {"old": set(), "new": set()})

    @property
    def test_files(self) -> list[str]:
        return sorted({path for age in OTHER for path in (*self.overlays[age], *self.one_sided_files[age])})


def split(change: Change, globs: Sequence[str], test_drivers: set[str], test_ids: Collection[str]) -> Split:
    """Split a change. `globs` are the inventory's. `test_ids` are a real run's, which know better than any name."""
    found = Split()
    holders, documented = _holders(change, test_ids)
    known = holders | test_drivers | _support_among_code(change)
    for path in change.paths:
        is_test = role_from_inventory(path, globs)
        if is_test is None and (path in documented or posixpath.basename(path) in SHARED_SETTINGS):
            is_test = (looks_like_test(path) and not _has_lock_beside(change, path)) or None  # a fixture's
        elif is_test is None:
            is_test = path in known or looks_like_test(path) or None
        if is_test and not change.is_submodule(path):
            for age in OTHER:
                found.overlays[age][path] = change.file(age, path)
        elif is_test is None and grafts.can_graft(change, path):
            _add_shared_file(found, change, path)
        else:
            found.code.append(path)
            if is_test or (is_test is None and _hides_tests(change, path, documented)):
                found.inseparable.append(path)
    found.test_drivers = test_drivers.intersection(found.overlays["new"])
    return found


def role_from_inventory(path: str, globs: Sequence[str]) -> bool | None:
    """Return whether the inventory's `tests` takes a file for a test, if it says. The last glob that fits decides."""
    for rule in reversed(globs):
        from wcmatch import glob  # slow to import

        pattern = rule.removeprefix("!").removeprefix("./").rstrip("/")
        pattern = re.sub(r"(?<![^/])\*(?=[^*/])", "**/*", pattern)  # `*.t` is for any folder below
        if glob.globmatch(path, [pattern, pattern + "/**"], flags=glob.GLOBSTAR | glob.DOTGLOB):
            return not rule.startswith("!")
    return None


def test_drivers_among(paths: Iterable[str], argv: Sequence[str], cwd: str) -> set[str]:
    """Pick the files that choose the tests among other work: the command's own script, or its Makefile."""
    commands = list(commands_in(argv))
    programs = {words[0] for words in commands}
    named = {posixpath.normpath(posixpath.join(cwd, word)) for words in (argv, *commands) for word in words}
    by_program = {"make": r"(GNU)?[Mm]akefile|.*\.mk", "just": r"\.?[Jj]ustfile", "rake": "Rakefile"}
    patterns = [r"vite\.config\.\w+", *(by_program[name] for name in programs & by_program.keys())]

    def drives(path: str) -> bool:
        name = posixpath.basename(path)
        is_script = name in programs or (path in named and name.endswith((".sh", ".bash")))
        return is_script or re.fullmatch("|".join(patterns), name) is not None

    return set(filter(drives, paths))


def _support_among_code(change: Change) -> set[str]:
    """Find the edited files that only tests use, though their paths do not say so: data, and helpers that check."""
    edited = [path for path in change.paths if all(path in entries for entries in change.entries.values())]
    doubtful = [path for path in edited if not (looks_like_test(path) or is_prose(path) or dependency_kind(path))]
    found = set()
    for path in doubtful[:MOST_SEARCHES]:
        name = posixpath.basename(path)
        if is_code(name):
            name = _weakened_helper(change, path)
        elif name.startswith(".") or "." not in name:
            continue  # a tool's settings
        users = set(change.files_mentioning("new", name)) - {path} if name else set()
        if any(map(looks_like_test, users)) and all(looks_like_test(user) or is_prose(user) for user in users):
            found.add(path)
    return found


def _weakened_helper(change: Change, path: str) -> str:
    """Name a function such as `assert_same` whose text changed and that asserts less now, if a file has one."""
    old, new = change.source("old", path), change.source("new", path)
    if not old or not new:
        return ""
    for test in old.tests():
        name = test.definition.names[-1]
        now = new.find_test(test.definition.names) if CHECKING_HELPER.match(name) else None
        if now and any(edit.relation >= Relation.LOOSER for edit in edits(test.assertions, now.assertions)):
            return name
    return ""


def _has_lock_beside(change: Change, path: str) -> bool:
    folder = posixpath.dirname(path)
    return any(posixpath.dirname(each) == folder and dependency_kind(each) == "lock" for each in change.entries["new"])


def _holders(change: Change, test_ids: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the changed files that a run found tests in, and apart from those the modules that have doctests."""
    holders, documented = set[str](), set[str]()
    changed = set(change.paths)
    for test in test_ids:
        file, _, name = test.partition("::")
        if file in changed and file not in holders and not file.endswith(".rs"):
            module = posixpath.basename(file.removesuffix(".py").removesuffix("/__init__"))
            is_doctest = file.endswith(".py") and "[" not in name and module in name.split(".")
            (documented if is_doctest or "import.meta.vitest" in change.text("new", file) else holders).add(file)

    def kind(path: str) -> tuple[str, str]:
        return posixpath.dirname(path), posixpath.splitext(path)[1]

    kinds = {kind(file) for file in holders if "/" in file}
    removed = {path for path in changed - change.entries["new"].keys() if kind(path) in kinds}
    return holders | removed, documented - holders


def _hides_tests(change: Change, path: str, documented: set[str]) -> bool:
    """Return whether the change to a file of code may be a change to tests too."""
    if path in documented and path.endswith(".py"):
        pattern = _DOCTEST
    elif posixpath.basename(path) == "Cargo.toml":
        pattern = _CARGO_SWITCH
    elif path.endswith(".rs"):
        pattern = _RUST_DOCTEST
    else:
        return path in documented
    old, new = ({found[0] for found in pattern.finditer(grafts.code_of(change, age, path))} for age in OTHER)
    return not old <= new or (pattern is _CARGO_SWITCH and old != new)


def _add_shared_file(found: Split, change: Change, path: str) -> None:
    """Add a file that may hold both code and tests."""
    files = {age: file for age in OTHER if (file := change.file(age, path))}
    if len(files) == 1:
        (age,) = files
        found.code.append(path)
        if grafts.test_modules(change, age, path):
            found.one_sided_files[age].add(path)
        return
    grafted = {age: grafts.graft(change, path, tests_of=age) for age in OTHER}
    for age, text in grafted.items():
        if text is not None and text != change.text(OTHER[age], path):
            found.overlays[age][path] = File(files[OTHER[age]].mode, text.encode("utf-8", "surrogateescape"))
    if grafts.code_of(change, "old", path).split() != grafts.code_of(change, "new", path).split():
        found.code.append(path)
    if None in grafted.values() or _hides_tests(change, path, set()):
        found.inseparable.append(path)
