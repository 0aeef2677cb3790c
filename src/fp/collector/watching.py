"""Sets a witness on a command, and reads afterwards which interpreters and tests it saw."""

import ast
import glob
import os
import shlex
from typing import Dict, Optional, Sequence, Set

from . import hashing, junit
from .argv import LAUNCHERS
from .probes.tree import pytest_settings
from .project import is_another_language
from .recorder import Failure
from .results import PYTEST, Results
from .scene import Scene

_SHIM = "import sys\nif sys.version_info >= (3, 6):\n    import _fp_witness\n    _fp_witness.arrive()\n"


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
        promised = scene.request.get("junit")
        self.reports = junit.Reports(os.path.join(cwd, promised) if promised else None, folder + "/junit.xml")
        # For a pytest that is started with a PYTHONPATH of its own. One that the witness reaches never sees this.
        own_options = [*argv, environ.get("PYTEST_ADDOPTS", ""), hashing.read_text(pytest_settings(cwd)[0] or "")]
        if not is_another_language(scene) and not any("junit" in text for text in own_options):
            options = [environ.get("PYTEST_ADDOPTS"), shlex.quote("--junitxml=" + folder + "/junit.xml")]
            self.variables["PYTEST_ADDOPTS"] = " ".join(filter(None, options))
        self.pythons: Dict[str, str] = {}  # prefix to executable
        self.pytests: Dict[str, str] = {}
        self.plugins: Set[str] = set()
        self.old_modules: Set[str] = set()
        self.results = Results()

    def read_notes(self) -> None:
        owed: Dict[str, Set[str]] = {}  # by pytest session, what it has yet to finish
        for line in hashing.read_bytes(self.folder + "/notes", 1 << 30).decode().splitlines():
            try:
                kind, *fields = ast.literal_eval(line)
            except (ValueError, SyntaxError):
                continue  # cut short by a kill
            if kind == "test":
                self.results.add(*fields)
            elif kind == "planned":
                owed[fields[0]] = set(fields[1])
                self.results.sources.add(PYTEST)
            elif kind == "finished":
                owed.get(fields[0], set()).discard(fields[1])
            elif kind == "deselected":
                self.results.deselected.update(fields[0])
            elif kind == "plugins":
                self.plugins.update(fields[0])
            elif kind == "pytest":
                self.pytests[os.path.realpath(fields[1])] = fields[0]
            elif kind == "old-module":
                self.old_modules.add(fields[0])
            elif not LAUNCHERS.intersection(fields[2]):
                self.pythons[os.path.realpath(fields[1])] = fields[0]
        for test in set().union(*owed.values()):
            self.results.add(test, "not_run")
        self.reports.add_to(self.results)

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
