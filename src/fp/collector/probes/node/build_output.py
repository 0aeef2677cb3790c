"""The ignored folders that a Node package builds into, and whether its tests import from them."""

import os
import re
from typing import Dict, List, Sequence

from fp.collector.context import ProbeContext, once
from fp.collector.worktree.walk import Worktree, worktree_of
from fp.shared.text import text_of

_USUAL_NAMES = frozenset(
    "dist build lib out es esm cjs umd types typings distribution .output .tshy .tshy-build".split()
)
_SCRIPTS = tuple(".js .mjs .cjs .jsx .ts .mts .cts .tsx .vue .svelte".split())
_ABOUT_TESTS = r"(^|[/._-])(tests?|spec|e2e|jest|vitest|mocharc|ava)([/._-]|$)"
_IMPORT = r"""(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']([^"'\n]+)["']"""


@once
def output_folders(context: ProbeContext) -> Dict[str, bool]:
    """Return each folder, with a slash, and whether anything that is committed uses what is in it."""
    worktree = worktree_of(context)
    named = [folder for folder in worktree.ignored_folders if os.path.basename(folder) in _USUAL_NAMES]
    manifests = {
        folder: text_of(worktree.absolute(os.path.join(os.path.dirname(folder), "package.json"))) for folder in named
    }
    built = [
        folder
        for folder in named
        if re.search(r'"(build|compile|prepare|prepack|prepublish|pretest)', manifests[folder])
    ]
    uses = _Uses(worktree, context.command.argv if context.command else ()) if built else None
    return {folder + "/": bool(uses and uses.reach(folder, manifests[folder])) for folder in built}


class _Uses:
    def __init__(self, worktree: Worktree, argv: Sequence[str]) -> None:
        self.imported: Dict[str, List[str]] = {}  # by package or path, the files that import it
        self.in_tests = set(
            re.findall(r"[\w.-]+(?=/)", " ".join(argv))
        )  # folders that a test or its command spells out
        for path in (path for path in worktree.files if path.endswith(_SCRIPTS)):
            text = text_of(worktree.absolute(path))
            for name in re.findall(_IMPORT, text):
                target = os.path.normpath(os.path.join(os.path.dirname(path), name)) if name[0] == "." else name
                self.imported.setdefault(target, []).append(path)
            if re.search(_ABOUT_TESTS, path):
                self.in_tests.update(re.findall(r"""(?:\.\.?/|>/|(?:join|resolve)\(.*?["'])([\w.-]+)["'/]""", text))

    def reach(self, folder: str, manifest: str) -> bool:
        package, name = os.path.split(folder)
        if name in self.in_tests or re.search(rf'"test[^"]*"\s*:\s*"[^\n]*\b{re.escape(name)}/', manifest):
            return True
        ways_in = [folder]
        if re.search(
            rf'"(main|module|import|require|default|exports|\.)"\s*:\s*"(\./)?{re.escape(name)}[/"]', manifest
        ):
            ways_in += re.findall(r'"name"\s*:\s*"([^"]+)', manifest)[:1]
            if self._is_imported(package or "."):
                return True
        targets = (target for target in self.imported if (target + "/").startswith(tuple(way + "/" for way in ways_in)))
        return any(map(self._is_imported, targets))

    def _is_imported(self, target: str) -> bool:
        """Examples and benchmarks import the build too, and no test runs them."""
        files = self.imported.get(target, ())
        return any(
            not re.search(r"(^|/)(examples?|docs?|demos?|bench(marks?)?|playground)[/.]", file) for file in files
        )
