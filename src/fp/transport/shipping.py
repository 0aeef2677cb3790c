"""Which of fp's own files a job needs on a host, and their source shortened for a slow link, line for line."""

import ast
import functools
import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase

from fp.ecosystems import NAMES
from fp.protocol.requests import CollectorJob
from fp.runners import RUNNERS
from fp.runners.runner import SNAPSHOT_FIELDS
from fp.util.grouping import reachable

SHIPPED_PACKAGES = ("collector", "git", "project", "protocol", "redaction", "runners", "util")
LOADER = "fp/collector/loader.py"
_INSTALLED_IN = __file__.removesuffix("fp/transport/shipping.py")
_RUNNER_LIST = "fp/runners/__init__.py"
# Patterns shorten the source, since `ast` or `tokenize` would slow every command. They rely on ruff's formatting,
# so a test compares the syntax tree of every shipped file before and after.
_STRING, _DOCSTRING = "\0", "\1"  # these stand in for them while the code is shortened
_COMMENT_OR_STRING = re.compile(
    r"""(\#.* | "{3}(?s:[^"\\]+|\\.|"(?!""))*+"{3} | '{3}(?s:[^'\\]+|\\.|'(?!''))*+'{3}
              | "(?:[^"\\]+|\\.)*+" | '(?:[^'\\]+|\\.)*+')""",
    re.VERBOSE,
)
_SIGNATURE = re.compile(r"def \w+\((?:[^:>]+|: (?=\S))*+> [^:]*:")
# A name, and a subscript of up to three levels. An annotation that has a string or a line break stays.
_TYPE = r"[\w.]++(?:\[(?:[\w., ]|\[(?:[\w., ]|\[[\w., ]*\])*\])*\])?"
_ANNOTATION = re.compile(rf"(lambda\b[^:]*:)|(?::| ->) {_TYPE}(?=[,):\n]| =)")
_LOCAL_ANNOTATION = re.compile(rf"(\n {{8,}}+[\w.]++): {_TYPE}(?= = )")  # too deep for a NamedTuple's field
_NEEDLESS_SPACE = re.compile(r" (?:(?<=[^\w\0] )|(?![\w\0]))")


@functools.cache
def shipped_files() -> dict[str, str]:
    """Return the text of every file that can go to a host, by its path from `fp/`."""
    found = {"fp/__init__.py": ""}  # the real one is the controller's API
    for folder in (*SHIPPED_PACKAGES, *(f"ecosystems/{name}/host" for name in NAMES)):
        found |= _read_folder(f"fp/{folder}/")
    for name in ("__init__.py", "spec.py", *(f"{name}/__init__.py" for name in NAMES)):
        found[f"fp/ecosystems/{name}"] = own_file(f"fp/ecosystems/{name}")
    return found


def own_file(path: str) -> str:
    """Return the text of one of fp's files. `importlib.resources` would take three times as long."""
    with open(_INSTALLED_IN + path, "rb", buffering=0) as file:
        return file.read().decode().replace("\r\n", "\n")  # git may have checked it out with those


def _read_folder(folder: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for entry in sorted(os.scandir(_INSTALLED_IN + folder), key=lambda entry: entry.name):
        if entry.is_dir() and entry.name != "__pycache__":
            found |= _read_folder(f"{folder}{entry.name}/")
        elif entry.name.endswith(".py") or (entry.is_file() and is_asset(folder) and not entry.name.startswith(".")):
            found[folder + entry.name] = own_file(folder + entry.name)
    return found


def is_asset(path: str) -> bool:
    return "/assets/" in path


def without_runner_code() -> dict[str, str]:
    """Return the files as a job that runs no tests gets them. It needs no experiment, and of each runner only data."""
    data = [{name: getattr(runner, name) for name in SNAPSHOT_FIELDS} for runner in RUNNERS]
    imports = "from fp.runners.runner import ConfigSearch, Runner, RunOption\n"
    listing = f"{imports}RUNNERS = [Runner(ecosystem=None, command='', **fields) for fields in {data}]"
    files = {
        path: "" if re.fullmatch(r"fp/runners/\w+/__init__.py", path) else text
        for path, text in shipped_files().items()
    }
    start, _, rest = files[_RUNNER_LIST].partition("from fp.runners import")
    files["fp/protocol/experiment.py"] = "Conditions = Schedule = Survey = object\n"  # which only annotations name
    return files | {_RUNNER_LIST: start + re.sub(r"(?s).*\nRUNNERS[^\n]*", lambda _: listing, rest)}


def files_for(job: CollectorJob, files: Mapping[str, str]) -> list[str]:
    """Return the paths of the job's module, of all that it imports, and of its assets."""
    modules = ("fp.collector.serve", f"fp.{job.module}", *job.extras)
    start = [LOADER, *(path for module in modules for path in _paths_of(module))]
    needed = reachable(start, lambda path: (found for name in _imports(files[path]) for found in _paths_of(name)))
    assets = (path for path in files if any(fnmatchcase(path, pattern) for pattern in job.assets))
    return sorted({*needed, *assets})


def _imports(source: str) -> Iterator[str]:
    """Yield each name that may be an imported module.

    Shipped code imports fp's modules at its top. Parsing only that far saves a twentieth of a second.
    """
    for node in ast.parse(re.split(r"\n\n\n(?=def |class |@)", source, maxsplit=1)[0]).body:
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def _paths_of(name: str) -> Iterator[str]:
    """Yield the file of each package and module along a dotted name."""
    parts = name.split(".")
    for stem in ("/".join(parts[:length]) for length in range(1, len(parts) + 1)):
        yield from (path for path in (f"{stem}/__init__.py", f"{stem}.py") if path in shipped_files())


def lean(source: str) -> str:
    """Remove comments, docstrings, needless spaces, the annotations of functions, and what only those import."""
    pieces = _COMMENT_OR_STRING.split("\n" + source)
    strings = []
    for index in range(1, len(pieces), 2):
        before, text, after = pieces[index - 1 : index + 2]
        if text[0] == "#":
            pieces[index] = ""
        elif re.match(r'"""[A-Z`(a-z]', text) and before.rstrip(" ").endswith("\n") and after.startswith("\n"):
            pieces[index] = _DOCSTRING + "\n" * text.count("\n")
        else:
            pieces[index] = _STRING
            strings.append(text)
    annotated = "".join(pieces)
    code = _SIGNATURE.sub(lambda signature: _ANNOTATION.sub(r"\1", signature[0]), annotated)
    code = _NEEDLESS_SPACE.sub("", _LOCAL_ANNOTATION.sub(r"\1", code).replace("    ", "\t"))
    code = re.sub(rf"\n(\t*){_DOCSTRING}(?=\s*\n\1\S)", "\n", code).replace(_DOCSTRING, '""')  # a body needs one line
    code = re.sub(r"\t+\n", "\n", code)
    code = re.sub(r"\n(?<=[,([{]\n)\t+", "\n", code)  # a line that continues another needs no indent
    code = "".join(map(str.__add__, code.split(_STRING), [*strings, ""]))

    def used_imports(statement: re.Match[str]) -> str:
        """Keep each name that is still used, or never was, as that is imported for its effect."""
        names = ",".join(name for name in statement[2].split(",") if code.count(name) > 1 or annotated.count(name) == 1)
        return statement[1] + names if names else "\n"

    return re.sub(r"(\nfrom \S+ import )([\w,]+)(?=\n)", used_imports, code)[1:]
