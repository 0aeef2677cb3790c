"""Sets a witness on a command, and reads afterwards which interpreters and tests it saw."""

import ast
import glob
import os
import re
import shlex
from typing import Dict, List, Optional, Sequence, Set, Tuple

from . import hashing, programs
from .recorder import Failure
from .scene import Scene

Tests = Dict[str, List[str]]  # a test's id, to its outcome and the reason for a skip

# These prepare an environment of their own, and start the real command in it.
LAUNCHERS = frozenset("uv uvx poetry pdm pipenv hatch rye pixi tox nox conda".split())
_VERBS = frozenset("run test pip sync install add remove lock update uninstall venv".split())
_SHIM = "import sys\nif sys.version_info >= (3, 6):\n    import _fp_witness\n    _fp_witness.arrive()\n"
_WORST_LAST = ("passed", "xfailed", "skipped", "failed")


def launcher_in(argv: Sequence[str]) -> Optional[str]:
    """Directly, or through `env`, `python -m` or `sh -c`. `uv run` is one, and `uv pip install` is not."""
    words = [os.path.basename(word) for word in " ".join(argv).split()]
    is_wrapped = words[:1] and words[0] in ("sh", "bash", "zsh", "env", "time", "nice", "timeout")
    for place in range(len(words)) if is_wrapped else [2 if words[1:2] == ["-m"] else 0]:
        name, *rest = words[place:] or [""]
        verb = next((word for word in rest if word in _VERBS), None)
        if name in ("uvx", "tox", "nox") or (name in LAUNCHERS and verb in ("run", "test")):
            return name
    return None


class Watch:
    def __init__(self, scene: Scene, folder: str, argv: Sequence[str], cwd: str) -> None:
        self.folder = folder
        files = {"sitecustomize.py": _SHIM, "_fp_witness.py": scene.sources["witness.py"], "notes": ""}
        for name, text in files.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(text.encode())
        self.started_ns = os.stat(folder + "/notes").st_mtime_ns
        environ = scene.full_environ
        self.variables = {"PYTHONPATH": os.pathsep.join(filter(None, [folder, environ.get("PYTHONPATH")]))}
        junit = scene.request.get("junit")
        self.junit = os.path.join(cwd, junit) if junit else None
        words = " ".join(argv)
        shuts_witness_out = re.search(r"\bPYTHONPATH=|python[\d.]* -\w*[IE]", words)
        if not junit and shuts_witness_out and "pytest" in words and "junit" not in words:
            self.junit = folder + "/junit.xml"
            options = [environ.get("PYTEST_ADDOPTS"), shlex.quote("--junitxml=" + self.junit)]
            self.variables["PYTEST_ADDOPTS"] = " ".join(filter(None, options))
        self.junit_stamp = _stamp(self.junit)
        self.pythons: Dict[str, str] = {}  # prefix to executable
        self.pytests: Dict[str, str] = {}
        self.old_modules: Set[str] = set()
        self._tests: Tests = {}
        self._unfinished: Set[str] = set()

    def read_notes(self) -> None:
        for line in hashing.read_bytes(self.folder + "/notes", 1 << 30).decode().splitlines():
            try:
                kind, *fields = ast.literal_eval(line)
            except (ValueError, SyntaxError):
                continue  # cut short by a kill
            if kind == "test":
                _merge(self._tests, *fields)
            elif kind == "planned":
                self._unfinished.update(fields[0])
            elif kind == "finished":
                self._unfinished.discard(fields[0])
            elif kind == "pytest":
                self.pytests[os.path.realpath(fields[1])] = fields[0]
            elif kind == "old-module":
                self.old_modules.add(fields[0])
            elif not LAUNCHERS.intersection(fields[2]):
                self.pythons[os.path.realpath(fields[1])] = fields[0]

    def tests(self) -> Optional[Tuple[str, Tests]]:
        """Who reported, and what. Raises if a report was promised and this run wrote none."""
        is_promised = self.junit and not programs.is_within(self.junit, self.folder)
        if self.pytests and not is_promised:
            return "pytest", {**{name: ["not_run", ""] for name in self._unfinished}, **self._tests}
        if self.junit and _stamp(self.junit) not in (None, self.junit_stamp):
            return "junit", _read_junit(self.junit)
        if is_promised:
            raise Failure("this run did not write {}".format(self.junit))
        return None

    def interpreter(self, own_prefix: Optional[str], root: str, launcher: Optional[str]) -> Optional[str]:
        """The interpreter that ran, if that is not the project's. Raises if there is no telling."""
        lasting = {prefix: path for prefix, path in self.pythons.items() if os.path.exists(path)}
        seen = self.pytests or self._tox_environments(root) or lasting  # the best evidence that there is
        if not seen and launcher not in (None, "uv"):  # uv's is the workdir's venv, whatever it runs there
            raise Failure("the command prepares its own environment, and started no Python that fp could see")
        if not seen or list(seen) == [own_prefix]:
            return None
        if own_prefix in seen and not self.pytests and not launcher:
            return None  # the others were helpers
        if len(seen) > 1:
            raise Failure("the command ran several interpreters: " + ", ".join(sorted(seen.values())))
        (path,) = seen.values()
        if not os.path.exists(path):
            raise Failure("the command ran {}, which was removed before fp could look at it".format(path))
        return path

    def _tox_environments(self, root: str) -> Dict[str, str]:
        """tox gives its commands a clean environment, so the witness is shut out; but it leaves logs."""
        logs = glob.glob(glob.escape(root) + "/.tox/*/log/*.log")
        used = {os.path.dirname(os.path.dirname(log)) for log in logs if os.stat(log).st_mtime_ns >= self.started_ns}
        return {os.path.realpath(folder): folder + "/bin/python" for folder in used}


def _stamp(path: Optional[str]) -> Optional[int]:
    return hashing.stamp(os.stat(path)) if path and os.path.isfile(path) else None


def _merge(tests: Tests, name: str, outcome: str, reason: str) -> None:
    if name not in tests or _WORST_LAST.index(outcome) > _WORST_LAST.index(tests[name][0]):
        tests[name] = [outcome, reason]


def _read_junit(path: str) -> Tests:
    from xml.etree import ElementTree

    tests: Tests = {}
    try:
        for _, element in ElementTree.iterparse(path):
            if element.tag == "testcase":
                name = "::".join(filter(None, [element.get("classname"), element.get("name")]))
                skip = element.find("skipped")
                if element.find("failure") is not None or element.find("error") is not None:
                    _merge(tests, name, "failed", "")
                elif skip is None:
                    _merge(tests, name, "passed", "")
                else:
                    outcome = "xfailed" if skip.get("type") == "pytest.xfail" else "skipped"
                    _merge(tests, name, outcome, skip.get("message", "")[:200])
                element.clear()
    except ElementTree.ParseError as error:
        raise Failure("{} is not JUnit XML: {}".format(path, error)) from None
    return tests
