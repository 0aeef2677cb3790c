"""Gets the installers and runtimes that a host lacks. They come from its own indexes, and go with the checkout."""

import contextlib
import functools
import glob
import os
import sys
from typing import Dict, List, Optional

from fp.collector.context import ProbeContext
from fp.collector.probes.tools import ask_version
from fp.collector.sandbox.preparation import InstallError, Preparation, first_that_works
from fp.ecosystems import SPECS
from fp.project.python_layout import pip_wheel_of, prefix_of, python_in
from fp.protocol.messages import Message
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import remove_tree

_SPECS = {spec.name: spec for spec in SPECS}
_ON_PYPI = [name for name in _SPECS["python"].launchers if name != "rye"]
_ON_CONDA_FORGE = _SPECS["conda"].launchers
_CONDA_PROGRAMS = [name for name in _ON_CONDA_FORGE if name != "pixi"]
_WITH_NODE = (*_SPECS["node"].tools, "npx")
_ON_NPM = _SPECS["node"].script_runners
_PYTHON_SEARCH_DIRS = ("~/.pyenv/versions/*", "~/.local/share/uv/python/*", "/usr/local", "/opt/homebrew", "/usr")
_RATTLER = "fp/collector/sandbox/assets/get_micromamba.py"


def python_candidates(context: ProbeContext, version: str) -> List[str]:
    """List the host's Pythons that may be of this minor version, or with "" of any."""
    home, search_path = glob.escape(context.home), context.environ.get("PATH", os.defpath)
    patterns = (f"{folder.replace('~', home)}/bin/python{version}" for folder in _PYTHON_SEARCH_DIRS)
    elsewhere = (path for pattern in patterns for path in sorted(glob.glob(pattern)))
    named = (subprocesses.which(name, search_path, context.workdir) for name in ("python3", "python" + version))
    return list(dict.fromkeys(filter(None, [*named, sys.executable, *elsewhere])))


class Toolbox:
    def __init__(self, preparation: Preparation) -> None:
        self._preparation = preparation
        self._folder = preparation.scratch + "/tools"
        self._pythons: Dict[str, str] = {}
        self._micromamba: Optional[str] = None

    def can_get(self, program: str) -> bool:
        return program in (*_ON_PYPI, *_ON_CONDA_FORGE, *_WITH_NODE, *_ON_NPM)

    def program(self, name: str, version: Optional[str] = None) -> str:
        """Get a program onto PATH unless it is there, and return its location."""
        preparation = self._preparation
        if not preparation.which(name):
            version = version or preparation.recipe.tools.get(name)
            if name in _WITH_NODE:
                self.node(preparation.recipe.tools.get("node", ""))
            elif name in _ON_PYPI:
                # tox, nox and hatch make environments with the Python that they run on.
                python = preparation.recipe.tools.get("python", "") if name in ("tox", "nox", "hatch") else ""
                package = "uv" if name == "uvx" else name
                self._link(self._install_from_pypi(package, version, self.python(python)), name, package)
            elif name in _ON_NPM:
                self._link(self._install_from_npm(name, version), name)
            else:
                self._link(self.from_conda_forge(name, version), name)
        found = preparation.which(name)
        assert found
        return found

    def pip(self, python: str) -> List[str]:
        """Return the command line of a pip for this Python, which does not count among its packages."""
        wheel = pip_wheel_of(python, self._preparation.context.environ) or self._folder + "/pip.whl"
        if not os.path.exists(wheel):
            os.makedirs(self._folder, exist_ok=True)
            with open(wheel, "wb") as file:
                file.writelines(self._preparation.channel.fetch(Message.NEED_PIP, None))
        if not os.path.getsize(wheel):
            raise InstallError("neither the host's Python nor fp's has a wheel of pip; install python3-venv there")
        return [python, wheel + "/pip", "--disable-pip-version-check", "--no-input"]

    def venv(self, base: str, prefix: str, owner: str = "the project") -> str:
        """Make a venv, and return its Python. Without pip, this works even where Debian's python3-venv is missing."""
        argv = [base, "-I", "-m", "venv", "--clear", "--without-pip", prefix]
        self._preparation.run("making a venv for " + owner, argv)
        return python_in(prefix)

    def python(self, version: str = "") -> str:
        """Return a Python of this minor version, or any."""
        if version not in self._pythons:
            found = self._installed_python(version)
            try:
                self._pythons[version] = found or python_in(self.from_conda_forge("python", version))
            except InstallError as failure:
                fix = "to replay with another, set `python` to it"
                raise StepError(f"the host has no Python {version} ({fix}), and {failure}") from None
            if not found:
                self._link(prefix_of(self._pythons[version]), "python" + version)
        return self._pythons[version]

    def _installed_python(self, version: str) -> Optional[str]:
        for path in python_candidates(self._preparation.context, version):
            found = self._version_of(path)
            if found and (found + ".").startswith(version + "." if version else "3."):
                return path
        return None

    def node(self, version: str) -> None:
        """Put a Node of the same major version first on PATH, unless that is there. npm comes with it."""
        preparation = self._preparation
        major = version.partition(".")[0]
        have = self._version_of(preparation.which("node"))
        if have and preparation.which("npm") and major in ("", have.partition(".")[0]):
            return
        preparation.put_on_path(self.from_conda_forge("nodejs", version) + "/bin", first=True)
        npm = preparation.recipe.tools.get("npm")
        if npm and npm != self._version_of(preparation.which("npm")):
            with contextlib.suppress(InstallError):
                preparation.put_on_path(self._install_from_npm("npm", npm) + "/bin", first=True)

    def conda(self, only_mamba: bool = False) -> str:
        """Return a program that takes `create --prefix`. conda itself cannot read every kind of file."""
        preparation = self._preparation
        names = ["micromamba"] if only_mamba else _CONDA_PROGRAMS
        found = next(filter(None, map(preparation.which, names)), self._micromamba)
        if not found:
            python = python_in(self._install_from_pypi("py-rattler", None, self.python()))
            prefix, script = self._folder + "/first-micromamba", self._folder + "/get_micromamba.py"
            with open(script, "wb") as file:
                file.write(preparation.context.assets[_RATTLER].encode())
            preparation.run("getting micromamba", [python, "-I", script, prefix, self._folder + "/rattler"])
            found = self._micromamba = prefix + "/bin/micromamba"
        return found

    def create_with_conda(self, purpose: str, prefix: str, arguments: List[str], only_mamba: bool = False) -> None:
        program = self.conda(only_mamba)
        variables = {"CONDA_REGISTER_ENVS": "false", "MAMBA_REGISTER_ENVS": "false"}
        if program == self._micromamba:
            variables["MAMBA_ROOT_PREFIX"] = self._folder + "/mamba"
        remove_tree(prefix)  # an earlier attempt may have left some of it
        argv = [program, "create", "--yes", "--quiet", "--prefix", prefix, *arguments]
        self._preparation.run(purpose, argv, variables=variables)

    def _install_from_pypi(self, package: str, version: Optional[str], base: str) -> str:
        prefix = f"{self._folder}/{package}"
        python = self.venv(base, prefix, package)
        wanted = f"{package}=={version}" if version else package
        self._preparation.run("getting " + wanted, [*self.pip(python), "install", "--quiet", wanted], prefix)
        return prefix

    def _install_from_npm(self, name: str, version: Optional[str]) -> str:
        is_berry = name == "yarn" and not (version or "1.").startswith("1.")
        wanted = "{}@{}".format("@yarnpkg/cli-dist" if is_berry else name, version or "latest")
        prefix = f"{self._folder}/{name}"
        argv = [self.program("npm"), "install", "--global", "--no-audit", "--no-fund", "--prefix", prefix, wanted]
        self._preparation.run("getting " + wanted, argv, self._preparation.scratch)
        return prefix

    def from_conda_forge(self, package: str, version: Optional[str]) -> str:
        """Install a package, and return its prefix. If the channel lacks that release, the nearest is taken."""
        prefix = f"{self._folder}/{package}"
        parts = version.split(".") if version else []
        loosest = {"python": parts[:2], "nodejs": parts[:1], "go-nocgo": parts[:2], "rust": parts[:2]}.get(package, [])
        specs = dict.fromkeys("=".join(filter(None, [package, ".".join(kept)])) for kept in (parts, loosest))
        self.conda()
        create = functools.partial(self.create_with_conda, prefix=prefix)
        ways = [
            functools.partial(create, "getting " + spec, arguments=["--channel", "conda-forge", spec]) for spec in specs
        ]
        first_that_works(*ways)
        return prefix

    def _link(self, prefix: str, *programs: str) -> None:
        """Put these programs on PATH, and not the Python or the libraries' scripts that are beside them."""
        folder = self._folder + "/bin"
        if not os.path.isdir(folder):
            os.makedirs(folder)
            self._preparation.put_on_path(folder)
        for program in programs:
            if not os.path.lexists(f"{folder}/{program}"):
                os.symlink(f"{prefix}/bin/{program}", f"{folder}/{program}")
        self._preparation.run(f"trying {programs[0]}", [f"{folder}/{programs[0]}", "--version"], self._folder)

    def _version_of(self, program: Optional[str]) -> Optional[str]:
        environ = self._preparation.context.environ
        return program and ask_version([program, "--version"], "/", environ, seconds=20, pattern=r"\d+\.\d+\.\d+")
