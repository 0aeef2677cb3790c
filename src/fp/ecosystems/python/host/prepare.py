"""Gives a fresh checkout its Python: the host's environment where that will do, and else a new one."""

import os
import re
from typing import Dict, Mapping, Optional

from fp.collector.context import Interpreter, ProbeContext
from fp.collector.interface import Preparer
from fp.collector.sandbox.checkout import checkout_around
from fp.collector.sandbox.preparation import Preparation
from fp.collector.sandbox.toolbox import Toolbox
from fp.ecosystems import conda
from fp.ecosystems.conda import CONDA_PROGRAMS
from fp.ecosystems.python import SPEC, VENV_NAMES
from fp.ecosystems.python.host import borrowing, build, environments, own_packages
from fp.ecosystems.python.host.borrowing import HostPython
from fp.ecosystems.python.host.build import recipe_of
from fp.ecosystems.python.host.interpreter import ask_interpreter, project_dir_of
from fp.ecosystems.python.host.project import is_another_language
from fp.project import file_kinds
from fp.project.python_layout import is_venv, prefix_of, python_in
from fp.protocol.requests import NO_SETUP
from fp.util.files import children, is_within, read_text, upward

# These build an environment for each checkout, from lists of their own.
SELF_BUILDING = ("tox", "nox", "hatch", "uvx")
_KEEPS_ENVIRONMENTS_IN = {
    "poetry": "POETRY_VIRTUALENVS_PATH",
    "pdm": "PDM_VENV_LOCATION",
    "pipenv": "WORKON_HOME",
    "hatch": "HATCH_DATA_DIR",
}


class PythonPreparer(Preparer):
    def __init__(self, preparation: Preparation, toolbox: Toolbox) -> None:
        super().__init__(preparation, toolbox)
        self._python = borrowing.host_python(preparation.old) if preparation.source.setup != NO_SETUP else None
        self._stand_in: Optional[str] = None  # for the host's Python, which `setup` works with

    def before_setup(self) -> None:
        preparation, python, source = self.preparation, self._python, self.preparation.source
        _redirect_environments(preparation)
        if source.may_build and not source.setup:
            _borrow_or_build(preparation, self.toolbox, preparation.old, python)
        elif not source.setup:
            borrow(preparation, preparation.old, python)
        elif python:
            copy = _scratch_place(preparation, python)  # which leaves the usual place free for a new venv
            self._stand_in = borrowing.stand_in_for(preparation, preparation.old, python, copy)
            preparation.first_in_setup = copy + "/bin" if os.path.isdir(copy) else None

    def after_setup(self) -> None:
        preparation, python = self.preparation, self._python
        has_setup = preparation.source.setup and preparation.source.setup != NO_SETUP
        built = _built_interpreter(preparation.context) if has_setup else None
        copy = os.path.dirname(preparation.first_in_setup or preparation.scratch + "/venv/bin")
        if built:
            borrowing.replace_venv(preparation, preparation.old, copy, prefix_of(built))
            preparation.use(built, "setup")
        elif python and self._stand_in:
            preparation.use(self._stand_in, "borrowed")
            link = borrowing.usual_place(preparation, preparation.old, python.prefix) if python.is_venv else None
            if link and not os.path.lexists(link):
                os.makedirs(os.path.dirname(link), exist_ok=True)
                os.symlink(copy, link)

    def install(self) -> None:
        chosen = self.preparation.context.target.interpreter
        if chosen and chosen.rule != "borrowed":
            self.preparation.products += self.preparation.recipe.products

    def build(self) -> None:
        preparation, chosen = self.preparation, self.preparation.context.target.interpreter
        if not chosen or preparation.launcher in SELF_BUILDING:
            return
        if chosen.rule == "borrowed" and is_venv(prefix_of(chosen.path)):
            own_packages.reinstall_projects(preparation, self.toolbox, chosen.path, preparation.products)
        own_packages.build_in_place(preparation, self.toolbox, chosen.path, preparation.products)
        preparation.used_sources |= own_packages.holds_the_project(prefix_of(chosen.path), preparation.root)

    def finish(self) -> None:
        """Keep the host's own Python in its place on PATH."""
        preparation, python, chosen = self.preparation, self._python, self.preparation.context.target.interpreter
        if python and chosen and chosen.path == python.path and (python.rule == "path" or preparation.launcher):
            preparation.add({"PATH": preparation.context.environ.get("PATH", os.defpath)})


def _built_interpreter(context: ProbeContext) -> Optional[str]:
    for candidate in (context.settings.python, *(name + "/bin/python" for name in VENV_NAMES)):
        if candidate and "/" in candidate and not candidate.startswith(("/", "~", "..")):
            if os.path.exists(os.path.join(context.workdir, candidate)):
                return os.path.normpath(os.path.join(context.workdir, candidate))
    return None


def borrow(preparation: Preparation, old: ProbeContext, python: Optional[HostPython]) -> None:
    if not python:
        return
    usual = borrowing.usual_place(preparation, old, python.prefix) if python.is_venv or python.is_conda else None
    copy = usual or _scratch_place(preparation, python)
    preparation.use(borrowing.stand_in_for(preparation, old, python, copy), "borrowed")
    if python.is_venv:
        _point_launchers_at(preparation, copy)


def _scratch_place(preparation: Preparation, python: HostPython) -> str:
    """Return where to copy an environment. conda is told to look there first, so `conda run -n NAME` gets it."""
    if not python.is_conda:
        return preparation.scratch + "/venv"
    preparation.add({"CONDA_ENVS_PATH": preparation.scratch + "/envs"})
    return f"{preparation.scratch}/envs/{os.path.basename(python.prefix)}"


def _borrow_or_build(
    preparation: Preparation, toolbox: Toolbox, old: ProbeContext, python: Optional[HostPython]
) -> None:
    has_environment = python is not None and (python.is_venv or python.is_conda)
    if preparation.launcher in SELF_BUILDING:
        build.require_same_code(preparation, toolbox, None, list(recipe_of(preparation).pins))
        pin_original_versions(preparation)
        is_theirs = python and has_environment and environments.maker_of(python.prefix, project_dir_of(old)) == "hatch"
        return borrow(preparation, old, None if is_theirs else python)  # the launcher itself may be in there
    if python and has_environment and _can_reuse_environment(preparation, old, python):
        return borrow(preparation, old, python)
    if not recipe_of(preparation).is_wanted or (is_another_language(preparation.context) and not preparation.launcher):
        return borrow(preparation, old, python)
    if python and not has_environment and _has_most_packages(preparation, python):
        return borrow(preparation, old, python)
    prefix = _build(preparation, toolbox, python)
    if python and has_environment:
        borrowing.replace_venv(preparation, old, python.prefix, prefix)
    if os.path.exists(python_in(prefix)):
        return preparation.use(python_in(prefix), "built")
    return preparation.put_on_path(prefix + "/bin", first=True)


def _build(preparation: Preparation, toolbox: Toolbox, python: Optional[HostPython]) -> str:
    """Return the new environment's prefix."""
    preparation.restore_ignored_locks()
    recipe = recipe_of(preparation)
    maker = (
        recipe.maker
        if recipe.version or recipe.maker
        else environments.main_manager(project_dir_of(preparation.context))
    )
    if "pixi" in (maker, preparation.launcher):
        return build.build_with_pixi(preparation, toolbox)
    if maker == "conda" or preparation.launcher in CONDA_PROGRAMS:
        return build.build_with_conda(preparation, toolbox)
    named = python.path if python and python.rule == "inventory" else None
    prefix = prefix_of(build.build_venv(preparation, toolbox, named))
    _point_launchers_at(preparation, prefix)
    return prefix


def _can_reuse_environment(preparation: Preparation, old: ProbeContext, python: HostPython) -> bool:
    """Return whether it was built from the same locks, or has the very packages of the original."""
    if preparation.launcher == "pixi":
        return False  # it takes no environment but the checkout's own
    if python.rule == "inventory" or not os.path.isdir(old.workdir):
        return True
    if _locks(preparation.workdir, preparation.root).items() <= _locks(old.workdir, checkout_around(old)).items():
        return True
    recipe = preparation.recipe
    have = build.versions_in(own_packages.sites_of(python.prefix))
    is_same = all(pin == f"{name}=={have.get(name)}" for name, pin in recipe_of(preparation).pins.items())
    return not recipe_of(preparation).is_wanted or (recipe.is_exact and is_same)


def _locks(workdir: str, root: str) -> Mapping[str, str]:
    folders = [folder for folder in upward(workdir) if is_within(folder, root)]
    paths = children(*folders, *(folder + "/requirements" for folder in folders))
    own = re.compile(f"{SPEC.locks}|{conda.SPEC.locks}")  # the environment may be conda's
    locks = [path for path in paths if own.fullmatch(os.path.basename(path))]
    locks += [path for path in paths if path.endswith(".txt") and file_kinds.dependency_kind(path)]
    return {os.path.relpath(path, root): read_text(path) for path in locks}


def _has_most_packages(preparation: Preparation, python: HostPython) -> bool:
    """Return whether the machine's own Python has most of the packages, as in a container."""
    wanted = set(recipe_of(preparation).pins) or {"pytest"}.intersection(preparation.programs)
    if preparation.launcher or not wanted:
        return False
    asked = preparation.context.at(preparation.context.target._replace(interpreter=Interpreter(*python)))
    have = build.versions_in(ask_interpreter(asked, "describe", [])["sys_path"])
    return 2 * len(wanted & have.keys()) > len(wanted)


def _is_in_use(preparation: Preparation, tool: str) -> bool:
    return tool in preparation.programs or bool(environments.BY_NAME[tool].is_used(project_dir_of(preparation.context)))


def _redirect_environments(preparation: Preparation) -> None:
    """Keep the tools' environments out of the home, where nobody would remove those of a temporary path."""
    tools = [tool for tool in _KEEPS_ENVIRONMENTS_IN if _is_in_use(preparation, tool)]
    preparation.add({_KEEPS_ENVIRONMENTS_IN[tool]: f"{preparation.scratch}/{tool}" for tool in tools})
    if "UV_PROJECT_ENVIRONMENT" in project_dir_of(preparation.context).environ:
        preparation.add({"UV_PROJECT_ENVIRONMENT": preparation.workdir + "/.venv"})


def _point_launchers_at(preparation: Preparation, venv: str) -> None:
    variables: Dict[str, str] = {}
    if any(_is_in_use(preparation, tool) for tool in ("poetry", "pdm", "pipenv")):
        variables.update(VIRTUAL_ENV=venv, PIPENV_VERBOSITY="-1")
    uv_would_miss_it = _is_in_use(preparation, "uv") and venv != preparation.workdir + "/.venv"
    if uv_would_miss_it or "UV_PROJECT_ENVIRONMENT" in project_dir_of(preparation.context).environ:
        variables["UV_PROJECT_ENVIRONMENT"] = venv
    preparation.add(variables)


def pin_original_versions(preparation: Preparation) -> None:
    """Constrain a tool that builds its own environment, which without a lock would take the newest releases."""
    recipe = preparation.recipe
    if not (recipe.is_exact and recipe_of(preparation).pins):
        return
    file = preparation.scratch + "/constraints.txt"
    with open(file, "wb") as out:
        out.write("".join(pin + "\n" for pin in recipe_of(preparation).pins.values() if "@" not in pin).encode())
    have = project_dir_of(preparation.context).environ
    preparation.add({name: f"{have.get(name, '')} {file}".strip() for name in ("PIP_CONSTRAINT", "UV_CONSTRAINT")})


PART = PythonPreparer
