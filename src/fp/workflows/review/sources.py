"""Finds a test's source by its id, and shows how it changed."""

import difflib
import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from fp.documents.review import Age
from fp.runners.ids import function_of
from fp.syntax.relations import Edit
from fp.syntax.source_file import Assertion, SourceFile, TestSource
from fp.syntax.tokens import Tokens, text_of, tokens_of
from fp.workflows.review.change import OTHER, Change

MOST_DIFF_LINES = 12


class Sources:
    def __init__(self, change: Change) -> None:
        self._change = change
        self.changed = frozenset(change.paths)
        self.present = frozenset(change.entries["new"])
        self.of = functools.cache(self._find)
        self._file_called = functools.cache(self._find_file)
        self._changed_files_by_test = functools.cache(self._index)

    def path_of(self, age: Age, test: str) -> str | None:
        """Return a test's file. Where its id does not name one, only the files that changed are searched."""
        group, *names = function_of(test).split("::")
        if not group.endswith(".rs") and (path := self._file_called(age, group)):
            return path
        candidates = self._changed_files_by_test(age).get(names[-1], []) if names else []
        candidates = [path for path in candidates if _may_define(path, group, names)]
        return max(candidates, key=lambda path: len(set(names) & set(re.split(r"[/.]", path))), default=None)

    def _index(self, age: Age) -> dict[str, list[str]]:
        found = defaultdict(list)
        for source in filter(None, (self._change.source(age, path) for path in self._change.paths)):
            for test in source.tests():
                found[test.definition.names[-1]].append(source.path)
        return found

    def _find_file(self, age: Age, name: str) -> str | None:
        """Find the file that an id names, which it may do from a folder below the root, or as a module."""
        paths = self._change.entries[age]
        if name in paths:
            return name
        endings = ("/" + name, "/" + re.sub(r"^\[.*\] ", "", name).replace(".", "/") + ".py")
        return min((path for path in paths if ("/" + path).endswith(endings)), key=len, default=None)

    def _find(self, age: Age, test: str) -> TestSource | None:
        """Return a test's source, or None if its file cannot be read or does not spell it out."""
        path, names = self.path_of(age, test), function_of(test).split("::")[1:]
        source = self._change.source(age, path) if path and names else None
        repeated = re.search(r" #(\d+)$", test)
        return source.find_test(names, int(repeated[1]) - 1 if repeated else 0) if source else None

    def is_changed(self, old_test: str, new_test: str) -> bool:
        """Return whether the test's own text is, or may be, another."""
        if self.changed.isdisjoint([self.path_of("old", old_test), self.path_of("new", new_test)]):
            return False
        old, new = self.of("old", old_test), self.of("new", new_test)
        return not old or not new or old.tokens != new.tokens

    def only_adds_tests(self, path: str, added: Iterable[str]) -> bool:
        """Return whether a file is as it was, but for these tests and its imports."""
        old, new = self._change.source("old", path), self._change.source("new", path)
        if not old or not new:
            return False
        added_tests = [source for test in added if (source := self.of("new", test))]
        nodes = {test.definition.node for test in added_tests if not old.find_test(test.definition.names[-1:])}

        def rest(source: SourceFile) -> Tokens:
            return tokens_of(source.root, lambda node: node in nodes or node.type.startswith(("import_", "use_")))

        return rest(old) == rest(new)

    def as_added(self, new_test: str) -> list[str]:
        """Show a new test's lines as a diff adds them."""
        source = self.of("new", new_test)
        return changed_lines([], source.lines) if source else []

    def diff(self, old_test: str, new_test: str | None, support: Collection[str]) -> list[str]:
        """Show how a test changed. If it did not, show the rest of its file, or else the first of `support`."""
        old, new = self.of("old", old_test), self.of("new", new_test) if new_test else None
        if old and (not new or old.tokens != new.tokens):
            if lines := changed_lines(old.lines, new.lines if new else []):
                return shortened(lines)
        own = [path for age in OTHER if (path := self.path_of(age, old_test)) in self.changed]
        lines = []
        for path in own[:1] or list(support)[:3]:
            before, after = (self._change.text(age, path).splitlines() for age in OTHER)
            lines += [f"{path}:", *changed_lines(before, after)]
        return shortened(lines)


def _may_define(path: str, group: str, names: list[str]) -> bool:
    """Return whether a file may hold a test. A Go test's id has its package, and a Rust test's its modules."""
    folder = posixpath.dirname(path)
    if path.endswith("_test.go"):
        return not folder or group.endswith("/" + folder) or posixpath.basename(folder) in group.split("/")
    if not path.endswith(".rs") or not group.endswith(".rs"):
        return path.endswith(".rs")
    modules = set(re.split(r"[/.]", path.removeprefix(posixpath.dirname(group) + "/"))) - {"rs", "mod"}
    return path == group or modules <= set(names)


def diff_of(edits: Sequence[Edit]) -> list[str]:
    """Show only the assertions and the rows that changed."""

    def lines(assertion: Assertion | None) -> list[str]:
        return [line.strip() for line in text_of(assertion.node).splitlines()] if assertion else []

    pairs = dict.fromkeys((tuple(lines(edit.old)), tuple(lines(edit.new))) for edit in edits)
    return shortened([line for old, new in pairs for line in changed_lines(old, new)])


def changed_lines(before: Sequence[str], after: Sequence[str]) -> list[str]:
    lines = list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:]
    return [f"{line[0]} {line[1:]}"[:160].rstrip() for line in lines if not line.startswith("@@") and line[1:].strip()]


def shortened(lines: list[str]) -> list[str]:
    rest = len(lines) - MOST_DIFF_LINES
    return [*lines[:MOST_DIFF_LINES], f"and {rest:,} more lines"] if rest > 1 else lines
