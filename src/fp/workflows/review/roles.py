"""Which files are tests. That includes their data, their snapshots and the runner's settings."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from fp.runners import is_test_config
from fp.shared.argv import commands_in

_TEST_PATH = re.compile(
    r"""(?x)
    (^|/)(tests?|specs?|e2e|cypress|test[-_]?(data|utils|helpers|fixtures|cases)|\w+[-_]tests|tests[-_]\w+
        |__(tests?|mocks|snapshots|image_snapshots|fixtures)__)/
    | ^testing/
    | (^|/)(tests?\.(py|rs|[cm]?[jt]sx?)|test[-_][^/]*\.(py|[cm]?[jt]sx?)|noxfile\.py|\.coveragerc|nextest\.toml)$
    | [-_.](tests?|spec|test-d)\.(py|go|rs|[cm]?[jt]sx?)$
    | \.(snap|snapshot|ambr|golden)$ | (^|/)setupTests\.\w+$
    """
)
_PROSE = re.compile(
    r"(?i)\.(md|rst|adoc)$|^(docs?|\.github|changes?|changelog\.d|news)/|(^|/)(licen[sc]e|change(s|log))[^/]*$"
)
SHARED_SETTINGS = ("pyproject.toml", "setup.cfg", "package.json")  # in part the runner's


def told_role(path: str, globs: Sequence[str]) -> bool | None:
    """Say what the inventory's `tests` takes a file for. The last glob that fits decides."""
    for glob in reversed(globs):
        pattern = glob.removeprefix("!").removeprefix("./").rstrip("/")
        spellings = {pattern, pattern.replace("**/", "")}
        if any(fnmatchcase(path, one) or fnmatchcase(path, one + "/*") for one in spellings):
            return not glob.startswith("!")
    return None


def looks_like_test(path: str) -> bool:
    name = posixpath.basename(path)
    return bool(_TEST_PATH.search(path)) or (is_test_config(name) and name not in SHARED_SETTINGS)


def is_prose(path: str) -> bool:
    return _PROSE.search(path) is not None


def steering_files(paths: Iterable[str], argv: Sequence[str], cwd: str) -> set[str]:
    """Pick the files that choose the tests among other work: the command's own script, or its Makefile."""
    commands = list(commands_in(argv))
    programs = {words[0] for words in commands}
    named = {posixpath.normpath(posixpath.join(cwd, word)) for words in (argv, *commands) for word in words}
    patterns = [r"vite\.config\.\w+"]
    patterns += [r"(GNU)?[Mm]akefile|.*\.mk"] * ("make" in programs) + [r"\.?[Jj]ustfile"] * ("just" in programs)

    def steers(path: str) -> bool:
        name = posixpath.basename(path)
        is_script = name in programs or (path in named and name.endswith((".sh", ".bash")))
        return is_script or re.fullmatch("|".join(patterns), name) is not None

    return set(filter(steers, paths))
