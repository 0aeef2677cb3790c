"""Finds and installs Python packages for an experiment."""

import os
import re
from typing import Callable, List, Optional

from fp.collector.context import ProbeContext
from fp.collector.interface import InstalledFiles, Lender, search_path_of
from fp.collector.probes.tools import ask_version
from fp.collector.sandbox.checkout import clear
from fp.collector.sandbox.toolbox import python_candidates
from fp.ecosystems.python import normalise
from fp.ecosystems.python.host.distributions import InstalledDistribution
from fp.ecosystems.python.host.interpreter import interpreter_info, interpreter_of
from fp.project.python_layout import is_venv, pip_wheel_of
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import names_in, read_text


class PythonLender(Lender):
    def find(self, context: ProbeContext, name: str) -> Optional[InstalledFiles]:
        """Find a distribution by its name, or a start-up hook by that of its file."""
        for site in _sites(context):
            for entry in os.listdir(site):
                if entry == name and "." in name:
                    return InstalledFiles(site, [name])
                if entry.endswith(".dist-info") and normalise(entry.partition("-")[0]) == name:
                    paths = InstalledDistribution(site, entry).record() or {}
                    return InstalledFiles(site, [path for path in paths if not path.startswith(("../", "/"))])
        return None

    def folders_for(self, context: ProbeContext, name: str, overlay: str) -> List[str]:
        return [*_sites(context), overlay]

    def install(self, context: ProbeContext, pin: str, overlay: str) -> None:
        chosen = interpreter_of(context)
        if not chosen:
            raise StepError(f"there is no interpreter to install {pin} for")
        uv = subprocesses.which("uv", search_path_of(context), context.workdir)
        options = ["install", "--quiet", "--no-deps", "--target", overlay, pin]
        wheel = pip_wheel_of(chosen.path, context.environ)
        attempts = [[chosen.path, *([wheel + "/pip"] if wheel else ["-m", "pip"]), *options]]
        if uv:
            attempts.append([uv, "pip", *options, "--python", chosen.path])
        complaints = []
        for argv in attempts:
            done = subprocesses.call(argv, os.path.dirname(overlay), context.environ, seconds=600)
            if done.code == 0:
                return
            complaints.append(done.complaint)
        reasons = context.scrub("; ".join(dict.fromkeys(complaints)))
        raise StepError(f"cannot install {pin}: {reasons}")

    def switch_runtime(self, context: ProbeContext, version: str, is_a_copy: Callable[[str], bool]) -> None:
        """Point the venv at another interpreter, with the packages that it has."""
        info = interpreter_info(context)
        if not info or not is_venv(info["prefix"]) or not is_a_copy(info["prefix"] + "/bin"):
            raise StepError("its Python is not in a venv that fp can copy")
        prefix, old, new = info["prefix"], _minor(info["version"]), _minor(version)
        found = {_version_of(context, path): path for path in reversed(python_candidates(context, new))}
        nearest = [have for have in found if _minor(have) == new != old]
        if version not in found and not nearest:
            raise StepError(f"this host has no Python {version if new == old else new}")
        python = os.path.realpath(found.get(version) or found[nearest[0]])
        names = [name for name in names_in(prefix + "/bin") if re.fullmatch(r"python[\d.]*", name)]
        for name in {*names, "python" + new}:
            clear(f"{prefix}/bin/{name}")
            os.symlink(python, f"{prefix}/bin/{name}")
        settings = re.sub(r"(?m)^(home|executable|version\w*) *=.*\n?", "", read_text(prefix + "/pyvenv.cfg"))
        clear(prefix + "/pyvenv.cfg")  # which may be a link to the host's own
        with open(prefix + "/pyvenv.cfg", "wb") as file:
            file.write(os.fsencode(f"home = {os.path.dirname(python)}\nversion = {version}\n{settings}"))
        if not os.path.lexists(f"{prefix}/lib/python{new}"):
            os.symlink("python" + old, f"{prefix}/lib/python{new}")

    def runtime_version(self, context: ProbeContext) -> Optional[str]:
        return (interpreter_info(context) or {}).get("version")


def _minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def _version_of(context: ProbeContext, python: str) -> str:
    is_shim = "/shims/" in python  # which a venv cannot be built on
    return "" if is_shim else ask_version([python, "--version"], "/", context.environ, seconds=10) or ""


def _sites(context: ProbeContext) -> List[str]:
    search_path = (interpreter_info(context) or {}).get("sys_path", ())
    return [folder for folder in search_path if folder.endswith("-packages") and os.path.isdir(folder)]


PART = PythonLender()
