"""Finds the existing tests that a turn edited or removed, and the review that has looked at them."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fp.documents.review import Review
from fp.protocol.entries import TreeEntry
from fp.protocol.portable import native
from fp.remote.changes import changes_to_send
from fp.store.reviews import reviews_of
from fp.syntax.source_file import SourceFile, TestSource
from fp.syntax.tokens import tokens_of
from fp.workflows.review.change import Change
from fp.workflows.review.split import split, test_drivers_among
from fp.workspace.command_line import as_recorded, commands_of
from fp.workspace.commits import fixed_commit, tree_of, tree_with_changes
from fp.workspace.model import Workspace
from fp.workspace.trunk import branch_point

_IMPORT = re.compile(r"import_\w+|use_declaration")
_COMMENT = re.compile(rb"\s*(#|//) (?!\+build|@)")  # without a space it may be an attribute or a directive


class EditedTests:
    """The change from `base` to the working tree. `untouched` files were already as they are when the turn began."""

    def __init__(self, workspace: Workspace, base: str, argv: Sequence[str], untouched: Iterable[str]) -> None:
        repository = workspace.repository
        assert repository
        self._workspace, self._repository, self._argv, self._base = workspace, repository, list(argv), base
        self._commit = repository.resolve("HEAD") or ""
        if paths := changes_to_send(workspace).modes:  # a file that may hold secrets stays out of git
            self._commit = fixed_commit(repository, tree_with_changes(repository, paths), ["HEAD"], "An agent's turn")
        self._change = change = Change(repository, base, self._commit)
        folder = workspace.folder_for(argv)
        drivers = {
            path
            for command in commands_of(workspace, argv)
            for path in test_drivers_among(change.paths, command.argv, command.cwd or folder)
        }
        files = set(split(change, workspace.inventory.tests, drivers, ()).test_files).difference(untouched)
        existing = sorted(path for path in files if path in change.entries["old"] and not _is_beside(path, folder))
        self.paths = [path for path in existing if not self._only_gained_tests(path)]

    def _only_gained_tests(self, path: str) -> bool:
        old, new = self._change.source("old", path), self._change.source("new", path)
        return bool(old and new and only_gains_tests(old, new))

    def _sees_the_edits(self, base: str | None) -> bool:
        """Return whether a review from that commit starts from the tests as they were."""
        if not base or not self._repository.resolve(base):
            return False
        differing = self._repository.read("diff-tree", "-r", "-z", "--name-only", base, self._base).split("\0")
        return set(differing).isdisjoint(map(native, self.paths))

    def review(self) -> Review | None:
        """Return the newest witnessed review of this content that saw the edits."""
        tree = tree_of(self._repository, self._commit)
        reviews = (stored.review for stored in reviews_of(self._workspace.store, tree) if stored.witnessed)
        wanted = as_recorded(self._argv)
        fitting = (review for review in reviews if not wanted or review.argv == wanted)
        return next((review for review in fitting if self._sees_the_edits(review.base)), None)

    def command(self) -> list[str]:
        """Return the command line of a review that would see the edits."""
        words = ["fp", "review", "--uncommitted"]
        if not self._sees_the_edits(branch_point(self._repository, self._commit)):
            words += ["--base", self._base[:12]]
        return [*words, "--", *as_recorded(self._argv)] if self._argv else words


def _is_beside(path: str, folder: str) -> bool:
    """Return whether a file belongs to another project than the one in `folder`."""
    above = os.path.dirname(path)
    return folder != "." and bool(above) and not (path.startswith(folder + "/") or folder.startswith(above + "/"))


def only_gains_tests(old: SourceFile, new: SourceFile) -> bool:
    """Return whether a file is as it was, but for new tests, comments, and imports of names that it did not use."""
    known = {test.definition.names[-1] for test in old.tests()}
    added = [test.span for test in new.tests() if test.definition.names[-1] not in known and _is_plainly_a_test(test)]
    (old_imports, before), (new_imports, after) = _imports_and_lines(old, []), _imports_and_lines(new, added)
    used = set(re.findall(r"\w+", b"\n".join(before).decode(errors="replace"))) - {"from", "import", "as"}
    if old_imports - new_imports or not (used | {"*"}).isdisjoint(new_imports - old_imports):
        return False
    kept = set(before)
    return before == [line for line in after if line in kept or not _COMMENT.match(line)]


def _is_plainly_a_test(test: TestSource) -> bool:
    """Tell a test from a fixture or a helper, which could change what the other tests do."""
    node, source = test.definition.node, test.file
    is_call = node.type in source.language.calls and b".only" not in source.content[test.span[0] :].partition(b"(")[0]
    attributes = source.content[test.span[0] : test.span[1]].partition(b"{")[0]
    is_named = re.match(r"(?i)test(?!main$)", test.definition.names[-1]) and node.type not in source.language.calls
    return bool(is_call or is_named or re.search(rb"#\[(\w+::)?test\b", attributes))


def _imports_and_lines(source: SourceFile, cut: Sequence[tuple[int, int]]) -> tuple[Counter[str], list[bytes]]:
    """Return the tokens of a file's imports, and its other lines without the `cut` spans."""
    imports = [node for node in source.root.named_children if _IMPORT.fullmatch(node.type)]
    spans = [*cut, *((node.start_byte, node.end_byte) for node in imports)]
    lines = source.replaced([(start, end, b"") for start, end in spans]).splitlines()
    tokens = Counter(token for node in imports for token in tokens_of(node) if token not in ("(", ")", ","))
    return tokens, [line.rstrip() for line in lines if line.strip(b" \t;")]


def unchanged_since(root: str, entries: Mapping[str, str | None]) -> list[str]:
    """Return those of a turn's first uncommitted files that are still as they were, committed since or not."""

    def is_same(path: str, entry: str | None) -> bool:
        location = Path(root, native(path))
        if entry is None or not location.is_file():
            return entry is None and not os.path.lexists(location)
        with location.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == TreeEntry.parse(entry)[1]

    return [path for path, entry in entries.items() if is_same(path, entry)]
