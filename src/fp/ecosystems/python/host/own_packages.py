"""Finds the project's own packages in an environment, and installs or builds them from a fresh checkout."""

import contextlib
import os
import re
from typing import Dict, List, Mapping, Optional, Sequence

from fp.collector.sandbox.preparation import InstallError, Preparation
from fp.collector.sandbox.toolbox import Toolbox
from fp.ecosystems.python import PYTHON_MANIFESTS
from fp.ecosystems.python.host.distributions import InstalledDistribution, path_in
from fp.project.python_layout import is_venv, prefix_of
from fp.util.files import children, is_within, read_text

_COMPILED = re.compile(r".*(\.(so|dylib)|_editable_loader\.py)")  # meson-python's loader points into a build folder


def sites_of(prefix: str) -> List[str]:
    return [folder + "/site-packages" for folder in children(prefix + "/lib")]


def installed_from(prefix: str, root: str) -> Dict[str, Optional[InstalledDistribution]]:
    """Return each folder of the checkout that is installed. `setup.py develop` leaves no distribution there."""
    found: Dict[str, Optional[InstalledDistribution]] = {}
    for entry in children(*sites_of(prefix)):
        if entry.endswith(".egg-link"):
            found[project_around(read_text(entry).partition("\n")[0], root)] = None
        elif os.path.exists(entry + "/direct_url.json"):
            distribution = InstalledDistribution(*os.path.split(entry))
            if (distribution.url or "").startswith("file:"):
                found[os.path.realpath(path_in(distribution.url or ""))] = distribution
    return {folder: d for folder, d in found.items() if is_within(folder, root) and os.path.isdir(folder)}


def holds_the_project(prefix: str, root: str) -> bool:
    """Return whether an environment has a copy or a build of code from the checkout, and not only a link to it."""
    return any(d and (not d.editable or _is_compiled(d)) for d in installed_from(prefix, root).values())


def _is_compiled(distribution: InstalledDistribution) -> bool:
    return any(map(_COMPILED.fullmatch, distribution.record() or ()))


def project_around(folder: str, root: str) -> str:
    """Return the nearest folder with a manifest, from `folder` upward."""
    while is_within(os.path.dirname(folder), root) and not _has_manifest(folder):
        folder = os.path.dirname(folder)
    return folder


def _has_manifest(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in PYTHON_MANIFESTS)


def install_projects(preparation: Preparation, toolbox: Toolbox, python: str, projects: Mapping[str, bool]) -> None:
    """Install each folder, as editable if `projects` says so. The environment must be a throwaway."""
    wanted = ["--editable=" + folder if is_editable else folder for folder, is_editable in projects.items()]
    prefix = prefix_of(python)
    if is_venv(prefix) and re.search(r"(?m)^uv *=", read_text(prefix + "/pyvenv.cfg")) and preparation.which("uv"):
        argv = ["uv", "pip", "install", "--python", python, "--reinstall"]  # it has its own index settings
    else:
        argv = [*toolbox.pip(python), "install", "--force-reinstall"]
    preparation.run("building the project", [*argv, "--quiet", "--no-deps", *wanted])


def reinstall_projects(preparation: Preparation, toolbox: Toolbox, python: str, products: Sequence[str]) -> None:
    """Make again what a borrowed environment has from the old checkout. `products` are the files that that had."""
    installed = installed_from(prefix_of(python), preparation.root)
    projects = {folder: not d or bool(d.editable) for folder, d in installed.items()}
    compiled = [f for f, d in installed.items() if d and _is_compiled(d)]
    lacking = [folder for folder in _projects_lacking(preparation.root, products) if folder in projects]
    needed = {folder: projects[folder] for folder in (*compiled, *lacking)}
    if needed:
        install_projects(preparation, toolbox, python, needed)
    copies = {f: projects[f] for f, d in installed.items() if f not in needed and not (d and d.editable)}
    if copies:
        with contextlib.suppress(InstallError):  # the copy may be current, which the snapshot will show
            install_projects(preparation, toolbox, python, copies)


def build_in_place(preparation: Preparation, toolbox: Toolbox, python: str, products: Sequence[str]) -> None:
    """Make the products that are still missing, as `setup.py build_ext --inplace` made them, and install nothing."""
    for folder in _projects_lacking(preparation.root, products):
        argv = [*toolbox.pip(python), "install", "--quiet", "--no-deps", "--ignore-installed"]
        preparation.run("building the project", [*argv, "--prefix", preparation.scratch + "/unused", "-e", folder])


def _projects_lacking(root: str, products: Sequence[str]) -> List[str]:
    """Name the projects whose extensions or version files are missing."""
    missing = [path for path in products if path.endswith((".py", ".so", ".dylib")) and not _is_built(root, path)]
    folders = (project_around(os.path.dirname(f"{root}/{path}"), root) for path in missing)
    return sorted(set(filter(_has_manifest, folders)))


def _is_built(root: str, product: str) -> bool:
    """Return whether a product exists. An extension's name differs with the platform."""
    folder, name = os.path.split(f"{root}/{product}")
    if not name.endswith(".so"):
        return os.path.exists(f"{folder}/{name}")
    stem = "{}/{}.".format(folder, name.partition(".")[0])
    return any(path.startswith(stem) and path.endswith(".so") for path in children(folder))
