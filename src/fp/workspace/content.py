"""The bytes that a receipt must be of: a git tree, and any uncommitted changes to it."""

import functools
import hashlib
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence

from fp.git import transfer
from fp.git.repository import GITLINK, Repository
from fp.protocol.entries import WITHHELD, TreeEntry
from fp.protocol.portable import native, portable
from fp.receipts.model import Receipt, StoredReceipt
from fp.receipts.objects import Objects
from fp.receipts.sharing import SharedFacts
from fp.store.index import RUNS, ReceiptFilter
from fp.store.store import Store
from fp.workspace.commits import tree_of, tree_with_changes

RECENT = 100  # so many of the newest runs are searched for bytes that were committed afterwards
EMPTY = "an empty submodule"


class Content:
    def __init__(
        self,
        repository: Repository,
        commit: str,
        store: Store,
        changes: Mapping[str, str | None] = {},
        scope: Sequence[str] = (),
    ) -> None:
        """`changes` maps each uncommitted path to its entry in a list of files, or to None if it is deleted.

        With a `scope`, only those files and folders count. One that the commit lacks may be misspelt, so then all do.
        """
        self.tree = tree_of(repository, commit)
        self._repository = repository
        self._store = store
        self._objects = Objects(store.object)
        self._scope = scope
        self._ids_in_scope = self._ids_in([self.tree])[0] if scope else []
        if any(line.endswith(" missing") for line in self._ids_in_scope):
            self._scope = ()
        self._changed_paths = list(changes)
        self._changes = {path: _mode_and_digest(entry) for path, entry in changes.items() if self._counts(path)}
        self.has_changes = bool(self._changes)
        self._differences = functools.cache(self._differences_from)

    def _counts(self, path: str) -> bool:
        return not self._scope or any(f"{path}/".startswith(f"{each}/") for each in self._scope)

    def _ids_in(self, trees: Sequence[str]) -> list[list[str]]:
        """Return, for each tree, git's line for each path of the scope."""
        request = "".join(f"{tree}^{{tree}}:{native(path)}\n" for tree in trees for path in self._scope)
        lines = iter(self._repository.read("cat-file", "--batch-check", stdin=os.fsencode(request)).splitlines())
        return [[next(lines) for _ in self._scope] for _ in trees]

    def equals(self, tree: str) -> bool:
        """Return whether another tree has the same files, as far as they count."""
        return self._differences(tree, 0) == {}

    @functools.cached_property
    def trees(self) -> list[str]:
        """The trees by which this content's reviews are stored, or the starts of their ids."""
        if not self._changed_paths:
            return self.committed_trees
        own = tree_with_changes(self._repository, self._changed_paths, is_kept=False)
        return [own] if self._changes else [own, *self.committed_trees]

    @functools.cached_property
    def committed_trees(self) -> list[str]:
        """Its own tree, and the starts of the ids of those that have been run and are the same within the scope."""
        if not self._scope:
            return [self.tree]
        keys = sorted({entry.content_key for entry in self._store.entries(ReceiptFilter(kinds=RUNS))} - {self.tree[:8]})
        alike = (key for key, ids in zip(keys, self._ids_in(keys), strict=True) if ids == self._ids_in_scope)
        return [self.tree, *alike]

    def receipts(self) -> list[StoredReceipt]:
        """Return the runs that were made at these trees, and the recent ones that have these bytes. Newest first."""
        searches = (self._store.search(ReceiptFilter(tree=tree, kinds=RUNS)) for tree in self.committed_trees)
        shared = SharedFacts()
        found = {stored.id: shared.of(stored) for search in searches for stored in search}
        found |= {stored.id: stored for stored in self._recent_other_runs() if self.is_in(stored)}
        wanted = (stored for stored in found.values() if stored.receipt.run and not stored.receipt.trial)
        return sorted(wanted, key=lambda stored: stored.receipt.recorded_at, reverse=True)

    def committed_paths(self) -> list[str]:
        """List every path of the commit's tree, whatever the scope and the uncommitted changes."""
        return list(map(portable, self._repository.entries(self.tree)))

    def files_matching(self, pattern: str, *globs: str) -> list[str]:
        found = self._repository.attempt("grep", "-lzE", "-e", pattern, self.tree, "--", *globs).out
        return [portable(os.fsdecode(line).partition(":")[2]) for line in found.split(b"\0")[:-1]]

    def _recent_other_runs(self) -> Iterator[StoredReceipt]:
        for entry in itertools.islice(self._store.entries(ReceiptFilter(kinds=RUNS)), RECENT):
            if entry.content_key != self.tree[:8]:
                yield from self._store.readable(entry)

    def is_in(self, stored: StoredReceipt) -> bool:
        return (stored.signed_tree == self.tree and not self._changes) or self.was_run_in(stored.receipt)

    def was_run_in(self, receipt: Receipt) -> bool:
        git, tree = receipt.before.git, receipt.before.tree
        if not git or not git.tree:
            return False
        dirty = {path: state for path, state in git.dirty.items() if self._counts(path)}
        dirty_count = len(dirty) + git.dirty_count - len(git.dirty)  # a receipt lists only the first of very many
        if not dirty_count and not self._changes:
            return git.tree == self.tree or (bool(self._scope) and self.equals(git.tree))
        if not tree or {"moved", "unreadable"} & set(dirty.values()):
            return False
        wanted = self._differences(git.tree, dirty_count)
        if wanted is None or len(wanted) != dirty_count or not dirty.keys() <= wanted.keys():
            return False
        listing = self._objects.listing(tree.files)
        return listing is not None and all(
            entry == (EMPTY if git.dirty.get(path) == "empty" else _mode_and_digest(listing.get(path)))
            and not (entry or "").endswith(WITHHELD)
            for path, entry in wanted.items()
        )

    def _differences_from(self, tree: str, most: int) -> dict[str, str | None] | None:
        """Return the entries that differ from another tree, or None if it is unknown or more than `most` do."""
        done = self._repository.attempt("diff-tree", "-r", "-z", "--no-renames", tree, self.tree)
        fields = done.out.decode("utf-8", "surrogateescape").split("\0")
        pairs = {portable(path): line[1:].split(" ") for line, path in zip(fields[0::2], fields[1::2], strict=False)}
        pairs = {path: fields for path, fields in pairs.items() if self._counts(path)}
        if done.code or len(pairs.keys() ^ self._changes.keys()) > most:
            return None
        found = dict(self._changes)
        for path, (old_mode, new_mode, old_id, new_id, _) in pairs.items():
            if path not in found:
                found[path] = self._entry(new_mode, new_id)
            elif found[path] == self._entry(old_mode, old_id):
                del found[path]
        return found

    def _entry(self, mode: str, object_id: str) -> str | None:
        if not mode.strip("0"):
            return None
        if mode == GITLINK:
            return f"{mode} {object_id}"
        done = self._repository.attempt("cat-file", "blob", object_id)
        pointer = transfer.LFS_POINTER.match(done.out)
        digest = pointer[1].decode() if pointer else hashlib.sha256(done.out).hexdigest()
        return f"{mode} {WITHHELD if done.code else digest}"


def _mode_and_digest(entry: str | None) -> str | None:
    return entry if entry in (None, EMPTY) else " ".join(TreeEntry.parse(entry or "")[:2])
