"""Finds the ignored files that a command used, and that a fresh checkout would therefore lack."""

import os
import re
from typing import Container, Dict, Iterable, List, Optional, Set

from fp.collector.context import Fact, ProbeContext
from fp.collector.execution.file_watch import FileWatch
from fp.collector.probes.build_products import sorter_of
from fp.collector.readers import has_other_reader, listen_for_readers
from fp.collector.worktree.walk import Worktree, worktree_of
from fp.project import file_kinds
from fp.protocol.entries import GENERATED, OUTDATED
from fp.runners import RUNNERS
from fp.runners.paths import is_prose, looks_like_test
from fp.util.text import text_of

MOST_NEWER = 200
# Caches, and the files that choose a tool. The tool that was chosen is judged in their place.
_NOT_INPUT = re.compile(
    r"""(?x) (.*/)? (
        \.(python|node|ruby|java|go)-version | \.tool-versions | \.nvmrc | \.?mise(\.\w+)?\.toml | \.npmrc | \.yarnrc.*
        | poetry\.toml | \.?pdm\.toml | go\.work(\.sum)? | \.gitignore | \.gitattributes | MANIFEST
        | (\.[^/]*cache[^/]* | (\.[^/]+|tmp)/cache | \.swc | \.vite | \.nx) (/.*)?
    )"""
)
_COMPILED = (".rs", ".c", ".cc", ".cpp", ".h", ".hpp", ".java")  # a build that is up to date does not open them
_NAMED_BY_FOLDER = ("__init__", "index", "mod")


class IgnoredFileWatch:
    """Watches the ignored files. Where it cannot see reads, a file counts as used if committed ones may lead to it."""

    def __init__(self, context: ProbeContext, folder: str) -> None:
        """`folder` is the run's own temporary one."""
        self._context = context
        self._folder = folder
        self._worktree = worktree = worktree_of(context)
        ignored = worktree.ignored_files()
        self._listed_as = {path: listed for path, listed in ignored.items() if not _NOT_INPUT.fullmatch(path)}
        self.watch = FileWatch(worktree.root, self._listed_as)
        listen_for_readers(folder, worktree.root)

    def fact(self, runners: Container[str]) -> Fact:
        """Return the used files that no build is known to have made, and stale builds. `runners` are those that ran."""
        is_indexed = any(runner.reads_every_file and runner.name in runners for runner in RUNNERS)
        files: Dict[str, str] = {}
        paths = []
        for path in sorted(self._used(is_exact=not is_indexed and not has_other_reader(self._folder))):
            listed = self._listed_as.get(path, path)
            kind = sorter_of(self._context).kind_once_read(path) or self._worktree.ignored[listed]
            if kind in ("ignored", "personal", OUTDATED):
                files.setdefault(listed, kind)
                paths.append(path)
        files = self._context.with_names_masked(files)
        return {"files": files, "guessed": self.watch.problem, "newer": self._newer_inputs(paths)}

    def _used(self, is_exact: bool) -> Set[str]:
        watch = self.watch
        unseen = self._listed_as.keys() - watch.read - watch.replaced
        if not self._listed_as:
            return set()
        names = Mentions(self._worktree, self._context.command.argv if self._context.command else ())
        sorter = sorter_of(self._context)

        def may_be_used(path: str) -> bool:
            return names.may_lead_to(path) and sorter.kind_of(path) != GENERATED

        read = watch.read if is_exact else filter(may_be_used, watch.read)
        doubtful = [path for path in unseen if watch.problem or path.endswith(_COMPILED)]
        doubtful += self._worktree.unsearched
        return {*read, *filter(may_be_used, doubtful), *names.spelled_in_tests(unseen)}

    def _newer_inputs(self, used: List[str]) -> Optional[List[str]]:
        """Return the committed files that are newer than a used one, and may be what it is made from."""
        if not used:
            return []
        worktree = self._worktree
        oldest = min(map(worktree.modified_at, used))
        suffixes = {os.path.splitext(path)[1] for path in used}
        own_language = suffixes.pop() if len(suffixes) == 1 else None
        inputs = (path for path in worktree.files if not (looks_like_test(path) or is_prose(path)))
        others = (path for path in inputs if os.path.splitext(path)[1] != own_language)
        newer = [path for path in others if worktree.modified_at(path) > oldest]
        return sorted(newer) if len(newer) <= MOST_NEWER else None


class Mentions:
    """What the command and the committed files spell out."""

    def __init__(self, worktree: Worktree, argv: Iterable[str]) -> None:
        self._worktree = worktree
        self._argv = " ".join(argv)
        self._words: Set[str] = set()
        self._code = [path for path in worktree.files if file_kinds.is_code(os.path.basename(path))]
        self._languages = {(os.path.dirname(path), os.path.splitext(path)[1]) for path in self._code}

    def _has(self, word: str) -> bool:
        if not self._words:
            manifests = filter(file_kinds.dependency_kind, self._worktree.files)
            for text in (self._argv, *(text_of(self._worktree.absolute(path)) for path in (*self._code, *manifests))):
                self._words.update(re.findall(r"[\w.-]+", text), re.findall(r"\w+", text))
        return word in self._words

    def may_lead_to(self, path: str) -> bool:
        folder, name = os.path.split(path.rstrip("/"))
        stem, suffix = name.partition(".")[0], os.path.splitext(name)[1]
        if looks_like_test(path) or (folder, suffix) in self._languages or self._has(name):
            return True
        if file_kinds.is_code(name):
            return self._has(os.path.basename(folder) if stem in _NAMED_BY_FOLDER else stem)
        return name.startswith(".env") and self._has("dotenv")

    def spelled_in_tests(self, paths: Set[str]) -> Set[str]:
        """Return those of the paths that a test quotes. It may only ask whether one exists, which no watch sees."""
        tests = filter(looks_like_test, self._code if paths else ())
        texts = (text_of(self._worktree.absolute(path)) for path in tests)
        quoted = {found for text in texts for found in re.findall(r"""["'](?:\./)?([^"'\s]+)["']""", text)}
        return {path for path in paths & quoted if not file_kinds.is_secret_path(path)}
