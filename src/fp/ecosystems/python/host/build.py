"""Builds a venv, or a conda or pixi environment, for a fresh checkout."""

import contextlib
import hashlib
import os
import zipfile
from functools import partial
from typing import Dict, Optional, Sequence

from fp.collector.probes import tools
from fp.collector.sandbox.checkout import inside
from fp.collector.sandbox.preparation import InstallError, Preparation, first_that_works
from fp.collector.sandbox.toolbox import Toolbox
from fp.ecosystems.conda import CondaRecipe
from fp.ecosystems.python import PythonRecipe, code_digest, normalise
from fp.ecosystems.python.host import environments
from fp.ecosystems.python.host.interpreter import project_dir_of
from fp.ecosystems.python.host.own_packages import (
    install_projects,
    installed_from,
    project_around,
    sites_of,
)
from fp.ecosystems.python.host.syncing import TOOL_OF_LOCK, sync_arguments, uv_group_options
from fp.project.python_layout import prefix_of, python_in
from fp.util.errors import StepError
from fp.util.files import children, is_within, read_text, upward
from fp.util.text import abbreviate

USUAL_LOCKS = (*TOOL_OF_LOCK, "pylock.toml", "requirements.txt")
_FIX = "give the host the original's index, or a `setup`"
_PLATFORMS = {
    "Linux x86_64": "linux-64",
    "Linux aarch64": "linux-aarch64",
    "Linux ppc64le": "linux-ppc64le",
    "Darwin x86_64": "osx-64",
    "Darwin arm64": "osx-arm64",
}


def build_venv(preparation: Preparation, toolbox: Toolbox, base: Optional[str]) -> str:
    """Return its Python. `base` is the one to build it on, if the inventory names one."""
    recipe = recipe_of(preparation)
    base = base or toolbox.python(recipe.version)
    is_inside = not recipe.place.startswith(("~", "/", ".tox/", ".nox/"))
    prefix = os.path.normpath(os.path.join(preparation.workdir, recipe.place or ".venv"))
    if not is_inside or not is_within(prefix, preparation.root) or os.path.lexists(prefix):
        prefix = preparation.scratch + "/venv"
    python = toolbox.venv(base, prefix)
    lock = _lock_in(preparation, recipe)

    def from_the_lock() -> None:
        assert lock
        _install_lock(preparation, toolbox, python, lock)
        install_pins(preparation, toolbox, python, recipe.unlocked)

    def from_the_list() -> None:
        assert base
        if lock:
            toolbox.venv(base, prefix)  # without what the failed attempt left
        install_pins(preparation, toolbox, python, list(recipe.pins))

    has_list = recipe.pins and (preparation.recipe.is_exact or not lock)
    ways = [way for way, is_possible in ((from_the_lock, lock), (from_the_list, has_list)) if is_possible]
    if ways:
        first_that_works(*ways)
    install_project_and_seeds(preparation, toolbox, python, has_lock=bool(lock))
    return python


def install_pins(preparation: Preparation, toolbox: Toolbox, python: str, names: Sequence[str]) -> None:
    recipe = recipe_of(preparation)
    have = versions_in(sites_of(prefix_of(python)))
    pins = [recipe.pins[name] for name in names if name not in have]
    # Another platform may need packages that the list lacks.
    exactly = ["--no-deps"] if recipe.platform == _this_platform() and preparation.recipe.is_exact else []
    if pins:
        require_same_code(preparation, toolbox, python, [name for name in names if name not in have])
        what = pins[0] if len(pins) == 1 else f"{len(pins)} packages by their versions"
        preparation.run("installing " + what, [*toolbox.pip(python), "install", "--quiet", *exactly, *pins])


def install_project_and_seeds(preparation: Preparation, toolbox: Toolbox, python: str, has_lock: bool) -> None:
    """Add the project itself, and pip and setuptools if the model had them."""
    recipe = recipe_of(preparation)
    root, prefix = preparation.root, prefix_of(python)
    pip = [*toolbox.pip(python), "install", "--quiet"] if recipe.seeds or not recipe.version else []
    if not recipe.version and not has_lock and project_dir_of(preparation.context).has("pyproject.toml", "setup.py"):
        runner = ["pytest"] if "pytest" in preparation.programs else []
        preparation.run("installing the project with its dependencies", [*pip, "--editable", ".", *runner])
    have = installed_from(prefix, root)
    lacking = {}
    for path, is_editable in recipe.projects.items():
        folder = project_around(os.path.normpath(f"{root}/{path}"), root)
        if folder not in have and is_within(folder, root) and os.path.isdir(folder):
            lacking[folder] = is_editable
    if lacking:
        install_projects(preparation, toolbox, python, lacking)
    versions = versions_in(sites_of(prefix))
    seeds = [pin for pin in recipe.seeds if pin.partition("=")[0] not in versions]
    if seeds:
        with contextlib.suppress(InstallError):  # few tests use them
            preparation.run("adding " + ", ".join(seeds), [*pip, "--no-deps", "--ignore-installed", *seeds])


def _lock_in(preparation: Preparation, recipe: PythonRecipe) -> Optional[str]:
    if recipe.lock and os.path.isfile(inside(preparation.root, recipe.lock)):
        return inside(preparation.root, recipe.lock)
    if preparation.recipe.is_exact:
        return None
    folders = [folder for folder in upward(preparation.workdir) if is_within(folder, preparation.root)]
    return next(filter(os.path.isfile, (f"{folder}/{name}" for folder in folders for name in USUAL_LOCKS)), None)


def _install_lock(preparation: Preparation, toolbox: Toolbox, python: str, lock: str) -> None:
    recipe = recipe_of(preparation)
    folder, name = os.path.split(lock)
    prefix = prefix_of(python)
    is_modelled = lock == os.path.join(preparation.root, recipe.lock)
    if name in TOOL_OF_LOCK:
        tool = TOOL_OF_LOCK[name]
        argv = [toolbox.program(tool), *sync_arguments(tool, recipe if is_modelled else None)]
    elif name.endswith(".toml"):
        argv = [toolbox.program("uv"), "pip", "sync", name, *uv_group_options(recipe.groups if is_modelled else ())]
    else:
        more = [inside(preparation.root, path) for path in recipe.groups] if is_modelled else []
        files = [word for path in dict.fromkeys([lock, *more]) if os.path.isfile(path) for word in ("-r", path)]
        has_hashes = any("--hash" in read_text(path) for path in files[1::2])
        if not has_hashes:
            require_same_code(preparation, toolbox, python, list(recipe.pins))
        # A range in the file gets the model's version.
        ranges = [recipe.pins[name] for name in recipe.unlocked if is_modelled and not has_hashes]
        argv, folder = [*toolbox.pip(python), "install", "--quiet", *files, *ranges], preparation.workdir
    variables = {
        "VIRTUAL_ENV": prefix,
        "UV_PROJECT_ENVIRONMENT": prefix,
        "UV_PYTHON": python,
        "PATH": os.pathsep.join([prefix + "/bin", preparation.context.environ.get("PATH", os.defpath)]),
    }
    preparation.run("installing from " + os.path.relpath(lock, preparation.root), argv, folder, variables)


def recipe_of(preparation: Preparation) -> PythonRecipe:
    return preparation.recipe_for("python", PythonRecipe)


def require_same_code(preparation: Preparation, toolbox: Toolbox, python: Optional[str], names: Sequence[str]) -> None:
    """Raise if the host has another index than the original, and its code for these packages differs.

    Only wheels are fetched for this, since even downloading a source archive runs its code.
    """
    recipe = recipe_of(preparation)
    own = tools.settings_of_tool(preparation.context, "pip")
    pins = {name: recipe.pins[name] for name in names if "==" in recipe.pins[name]}
    if not pins or {setting["url"].rstrip("/") for setting in own} == set(recipe.indexes):
        return
    folder = preparation.scratch + "/wheels"
    options = ["--{setting}={url}".format(**setting) for setting in own if setting["source"].endswith(".txt")]
    argv = [*toolbox.pip(python or toolbox.python(recipe.version)), "download", "--quiet", "--no-deps"]
    argv += ["--only-binary=:all:", "--dest", folder, *options, *pins.values()]
    where = "the original had " + (abbreviate(recipe.indexes) or "the default one")
    try:
        preparation.run("comparing this index's wheels with the original's packages", argv)
    except InstallError as failure:
        raise StepError(f"the host has another index, and {failure}; {where}; {_FIX}") from None
    wheels = {normalise(os.path.basename(path).partition("-")[0]): path for path in children(folder)}
    differing = [pin for name, pin in pins.items() if not _has_original_code(preparation, name, wheels.get(name))]
    if differing:
        raise StepError(f"the host's index has other code for {abbreviate(differing)}; {where}; {_FIX}")


def _has_original_code(preparation: Preparation, name: str, wheel: Optional[str]) -> bool:
    """Return whether a wheel has the original's code. Another platform's build passes if that came from PyPI."""
    recipe = recipe_of(preparation)
    if wheel and recipe.platform != _this_platform() and not wheel.endswith("-any.whl") and not recipe.indexes:
        return True
    with contextlib.suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(wheel or "") as archive:
        files = {path: hashlib.sha256(archive.read(path)).hexdigest() for path in archive.namelist()}
        return code_digest(files) == recipe.digests.get(name)
    return False


def build_with_pixi(preparation: Preparation, toolbox: Toolbox) -> str:
    """Return the environment's prefix."""
    place = recipe_of(preparation).place
    name = os.path.basename(place) if ".pixi/envs/" in place else "default"
    frozen = ["--frozen"] if project_dir_of(preparation.context).has("pixi.lock") else []
    argv = [toolbox.program("pixi"), "install", *frozen, "--environment", name]
    preparation.run("installing with pixi", argv)
    return f"{preparation.workdir}/.pixi/envs/{name}"


def build_with_conda(preparation: Preparation, toolbox: Toolbox) -> str:
    """Return the environment's prefix. It has the model's name or place, which the command may spell out."""
    recipe, project = preparation.recipe_for("conda", CondaRecipe), project_dir_of(preparation.context)
    place = recipe_of(preparation).place
    name = os.path.basename(place) or environments.conda_name(project) or "project"
    is_inside = place[:1] not in ("", "~", "/") and ".." not in place.split("/")
    prefix = project.path(place) if is_inside else f"{preparation.scratch}/conda/{name}"
    preparation.add({"CONDA_ENVS_PATH": preparation.scratch + "/conda"})
    ways = [
        partial(toolbox.create_with_conda, "installing from " + file, prefix, ["--file", project.path(file)], True)
        for file in environments.CONDA_FILES
        if project.has(file)
    ]
    if recipe.specs and recipe.platform == _PLATFORMS.get(_this_platform()):
        channels = [word for channel in recipe.channels for word in ("--channel", channel)]
        purpose = f"installing {len(recipe.specs)} conda packages by their builds"
        from_list = partial(toolbox.create_with_conda, purpose, prefix, [*channels, *recipe.specs])
        ways.insert(1 if project.has("conda-lock.yml") else 0, from_list)  # after a lock, and before a manifest
    if not ways:
        raise StepError("the project has no environment.yml, and the original's packages are for another platform")
    first_that_works(*ways)
    if os.path.exists(python_in(prefix)):
        install_pins(preparation, toolbox, python_in(prefix), list(recipe_of(preparation).pins))
        install_project_and_seeds(preparation, toolbox, python_in(prefix), has_lock=True)
    return prefix


def versions_in(sites: Sequence[str]) -> Dict[str, str]:
    """Return the installed versions, from the folders' names, which is quick."""
    stems = (os.path.basename(entry).rpartition(".")[0] for entry in children(*sites) if entry.endswith("-info"))
    return {normalise(name): version for name, version, *_ in ([*stem.split("-"), ""] for stem in stems)}


def _this_platform() -> str:
    return "{0.sysname} {0.machine}".format(os.uname())
