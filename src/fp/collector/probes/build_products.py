"""Tells what builds and tools leave behind from what someone put among the ignored files."""

import os
import re
from typing import Dict, List, Optional, Set

from fp.collector.context import ProbeContext, once
from fp.collector.probes.node.build_output import output_folders
from fp.collector.probes.python.project import project_folders
from fp.collector.worktree.walk import Worktree, worktree_of
from fp.shared import file_kinds
from fp.shared.ignored_entry import BUILT, GENERATED, OUTDATED, VERSION_FILE
from fp.shared.text import text_of

_REPORT = r"""(?x) (.*/)? (
    ( coverage | htmlcov | (cov|coverage)[-_](html|reports?) | test-(results|reports) | (playwright|blob)-report
      | allure-(results|report) | storybook-static | docs?/_?build | _site | \.tap | \.docusaurus ) / (?!.*\.py$) .*
    | (coverage|cover|lcov|clover|cobertura)([-.].*)?\.(xml|json|lcov|info|out|txt) | junit.*\.xml
    | (nose)?tests?[-_]?(results?|report)?\.xml | \.testmondata.* | .*-(debug|error)\.log | .*\.(prof|gcda|gcno|o)
    | build/(lib(\.[^/]+)?|temp\.[^/]+|bdist\.[^/]+|scripts-[^/]+)/.* | dist/[^/]+\.(whl|tar\.gz|egg) | dist/\.gitignore
    | \.husky/_/.* | \.yarn/(cache|unplugged)/.* | Gemfile\.lock | composer\.lock
) | (logs?/)?[^/]+\.log"""
_TEST_DATA = r"(^|/)(tests?|spec|__tests__|(__)?fixtures(__)?|(test_?)?data)/(?!(.*/)?(coverage|htmlcov)/)"
_NATIVE_SOURCES = tuple(".c .cc .cpp .cxx .h .hpp .pyx .pxd .rs .f .f90 .zig .cu".split())
_NAMES_A_VERSION_FILE = r"""\b(?:write[-_]to|version[-_]file)["']?\s*[=:]\s*["']?([\w./-]+)"""
_BUILD_SYSTEM_FILES = ("CMakeCache.txt", "build.ninja")


@once
def products_of(context: ProbeContext) -> Dict[str, str]:
    """Return the kind of each ignored path that a build or a tool made."""
    worktree = worktree_of(context)
    paths = [path for path in worktree.ignored if not file_kinds.is_secret(os.path.basename(path))]
    if not paths:
        return {}
    sorter = _Sorter(context, worktree)
    kinds = ((path, sorter.kind_of(path)) for path in paths)
    return {path: kind for path, kind in kinds if kind}


class _Sorter:
    def __init__(self, context: ProbeContext, worktree: Worktree) -> None:
        self.worktree = worktree
        self.files = set(worktree.files)
        self.native_sources = [path for path in worktree.files if path.endswith(_NATIVE_SOURCES)]
        self.settings = {
            folder: "".join(text_of(worktree.absolute(folder + name)) for name in file_kinds.PYTHON_MANIFESTS)
            for folder in project_folders(context)
        }
        self.version_files = self._version_files()
        self.outputs = output_folders(context)
        tops = (folder + "/" for folder in worktree.ignored_folders)
        self.build_trees = tuple(filter(self._is_build_tree, tops))

    def _version_files(self) -> Set[str]:
        named = (
            (folder, name) for folder, text in self.settings.items() for name in re.findall(_NAMES_A_VERSION_FILE, text)
        )
        return {os.path.normpath(folder + source + name) for folder, name in named for source in ("", "src/")}

    def _is_build_tree(self, folder: str) -> bool:
        inside = (path for path in self.worktree.ignored if path.startswith(folder))
        return bool(self.native_sources) and any(path.endswith(_BUILD_SYSTEM_FILES) for path in inside)

    def kind_of(self, path: str) -> Optional[str]:
        if path in self.version_files:
            return VERSION_FILE
        output = next((folder for folder in self.outputs if path.startswith(folder)), None)
        if output:
            return (
                BUILT if self.outputs[output] and path.endswith(("/", *file_kinds.IMPORTABLE_SUFFIXES)) else GENERATED
            )
        if re.fullmatch(_REPORT, path) and not re.search(_TEST_DATA, path):
            return GENERATED
        if path.endswith(file_kinds.NATIVE_SUFFIXES):
            return self._extension(path)
        if path.startswith(self.build_trees) or file_kinds.is_parsed_lock(os.path.basename(path)):
            return GENERATED
        return self._beside_its_source(path)

    def _extension(self, path: str) -> Optional[str]:
        """Two compiler runs never give the same bytes, so only the times can tell that one is stale, as for make."""
        stem = _stem(path)
        sources = [source for source in self.native_sources if _stem(source) == stem] or self.native_sources
        if any(re.search("mypyc|[cC]ython", text) for text in self.settings.values()):
            sources = [stem + ".py"] if stem + ".py" in self.files else sources or [path]
        if not sources:
            return None
        return OUTDATED if self._newest(sources) > self._newest([path]) else BUILT

    def _newest(self, paths: List[str]) -> float:
        locations = filter(os.path.exists, map(self.worktree.absolute, paths))
        return max(map(os.path.getmtime, locations), default=0)

    def _beside_its_source(self, path: str) -> Optional[str]:
        """Cython and TypeScript write there."""
        if path.endswith((".c", ".cpp", ".html")) and _stem(path) + ".pyx" in self.files:
            return GENERATED
        script = re.fullmatch(r"(.*)\.([cm]?js|d\.[cm]?ts)(\.map)?", path)
        if script and any(script.group(1) + suffix in self.files for suffix in (".ts", ".tsx", ".mts", ".cts")):
            return BUILT if path.endswith("js") else GENERATED
        return None


def _stem(path: str) -> str:
    folder, slash, name = path.rpartition("/")
    return folder + slash + name.partition(".")[0]
