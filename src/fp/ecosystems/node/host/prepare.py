"""Installs a fresh checkout's Node packages, and builds what its tests import."""

import json
import os
import re
from typing import Any, Dict, List, Mapping, Optional, Sequence, Tuple

from fp.collector.interface import Preparer, search_path_of
from fp.collector.probes.tools import settings_of_tool
from fp.collector.sandbox.preparation import Preparation
from fp.collector.sandbox.toolbox import Toolbox
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.node import NODE_TOOL_OF_LOCK, SPEC, NodeRecipe
from fp.ecosystems.node.host.borrowing import borrow_node_modules, has_copied_sources
from fp.ecosystems.node.host.probe import modules_of
from fp.protocol.requests import NO_SETUP
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import is_within, read_text, upward
from fp.util.text import abbreviate, text_of

_QUIET_NPM = ("--no-audit", "--no-fund")
_INSTALLS_FROM_SOURCES = re.compile(
    r'"((pre|post)?(install|prepare|publish)|injected|patchedDependencies)"|"(file|patch):'
)
_VERSION_OF_LOCK = {"5": "7", "6": "8"}  # of pnpm; the newest reads only its own format


class NodePreparer(Preparer):
    _has_borrowed = False

    def after_setup(self) -> None:
        preparation = self.preparation
        if preparation.old_root:
            may_borrow = preparation.source.setup != NO_SETUP
            borrowed = borrow_node_modules(preparation, preparation.old_root) if may_borrow else []
            preparation.note("borrowed_node_modules", borrowed)
            self._has_borrowed = bool(borrowed)

    def install(self) -> None:
        preparation = self.preparation
        has_manifest = any(path.endswith("package.json") for path in worktree_of(preparation.context).files)
        if has_manifest and not self._has_borrowed:
            preparation.restore_ignored_locks()
            folders = preparation.recipe_for("node", NodeRecipe).folders
            install(preparation, self.toolbox, folders)
            if folders or preparation.recipe.is_exact:
                preparation.products += preparation.recipe.products
        for program in set(SPEC.script_runners).intersection(preparation.programs):
            if not subprocesses.which(program, search_path_of(preparation.context), preparation.workdir):
                _get_package_manager(preparation, self.toolbox, program)

    def build(self) -> None:
        build(self.preparation, self.toolbox, sorted(set(self.preparation.products)))


def install(preparation: Preparation, toolbox: Toolbox, folders: Mapping[str, Mapping[str, object]]) -> None:
    """Install in each folder that has nothing yet. A workspace's root comes before its members, and serves them."""
    done: List[str] = []
    for path, packages in sorted(folders.items()):
        folder = _install_root(preparation, os.path.normpath(os.path.join(preparation.root, path)))
        if folder and folder not in done and not os.path.isdir(folder + "/node_modules"):
            toolbox.node(preparation.recipe_for("node", NodeRecipe).version)
            _install_in(preparation, toolbox, folder, packages)
            done.append(folder)
    if done:
        preparation.depend_on(preparation.which("node") or "")
        manifests = (path for path in worktree_of(preparation.context).files if path.endswith("package.json"))
        texts = (read_text(f"{preparation.root}/{path}") for path in manifests)
        preparation.change()
        # A dependency's install script can read the checkout too, as Prisma's does.
        has_scripts = any(package.get("builds") for package in modules_of(preparation.context).packages.values())
        preparation.used_sources |= has_scripts or any(map(has_copied_sources, done))
        preparation.used_sources |= any(map(_INSTALLS_FROM_SOURCES.search, texts))


def _projects_upward(preparation: Preparation, folder: str) -> List[str]:
    return [f for f in upward(folder) if is_within(f, preparation.root) and os.path.isfile(f + "/package.json")]


def _install_root(preparation: Preparation, folder: str) -> Optional[str]:
    above = _projects_upward(preparation, folder)
    roots = [path for path in above if _lock_in(path) or _is_workspace(path)]
    if above and roots and (roots[0] == above[0] or _is_workspace(roots[0])):
        return roots[0]
    return next(iter(above), None)


def _is_workspace(folder: str) -> bool:
    return "workspaces" in _manifest(folder) or os.path.exists(folder + "/pnpm-workspace.yaml")


def _lock_in(folder: str) -> Optional[str]:
    locks = [name for name in NODE_TOOL_OF_LOCK if os.path.isfile(f"{folder}/{name}")]
    named = str(_manifest(folder).get("packageManager", "")).partition("@")[0]
    return min(locks, key=lambda name: NODE_TOOL_OF_LOCK[name] != named, default=None)


def _manifest(folder: str) -> Dict[str, Any]:
    try:
        manifest = json.loads(text_of(folder + "/package.json"))
    except ValueError:
        return {}  # the package manager will say what is wrong
    return manifest if isinstance(manifest, dict) else {}


def _manager(folder: str) -> Tuple[str, Optional[str]]:
    """Return the package manager's name, and a version that can read the lock."""
    named = re.match(r"(npm|pnpm|yarn|bun)@([\d.]+)", str(_manifest(folder).get("packageManager", "")))
    lock = _lock_in(folder)
    name = NODE_TOOL_OF_LOCK.get(lock or "") or (named.group(1) if named else "npm")
    text = read_text(f"{folder}/{lock}")[:1000]
    if named and named.group(1) == name:
        return name, named.group(2)
    if name == "pnpm":
        lock_format = re.search(r"lockfileVersion: '?(\d+)", text)
        return name, _VERSION_OF_LOCK.get(lock_format.group(1) if lock_format else "", "10")
    return name, "4" if "__metadata:" in text else None


def _install_in(preparation: Preparation, toolbox: Toolbox, folder: str, packages: Mapping[str, object]) -> None:
    name, version = _manager(folder)
    program = toolbox.program(name, version)
    lock = _lock_in(folder)
    variables = {"HUSKY": "0", "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0"}
    if lock:
        is_berry = "__metadata:" in read_text(f"{folder}/{lock}")[:1000]
        flag = "--immutable" if is_berry else "--frozen-lockfile"
        frozen = ["ci", *_QUIET_NPM] if name == "npm" else ["install", flag]
        where = os.path.relpath(f"{folder}/{lock}", preparation.root)
        return preparation.run("installing from " + where, [program, *frozen], folder, variables)
    _require_same_registries(preparation)
    purpose = "installing from " + os.path.relpath(folder + "/package.json", preparation.root)
    if name != "npm":
        return preparation.run(purpose, [program, "install", "--no-save" if name == "bun" else "--no-lockfile"], folder)
    # npm keeps the versions of a lock in its first format, and looks up the rest.
    with open(folder + "/package-lock.json", "w") as file:
        json.dump({"lockfileVersion": 1, "requires": True, "dependencies": packages}, file)
    try:
        argv = [program, "install", "--package-lock", "--no-save", "--loglevel=error", *_QUIET_NPM]
        return preparation.run(purpose + (", at the original's versions" if packages else ""), argv, folder, variables)
    finally:
        os.unlink(folder + "/package-lock.json")


def build(preparation: Preparation, toolbox: Toolbox, products: Sequence[str]) -> None:
    """Run the script that makes each missing product. A workspace's own knows the order of its members."""
    tried: List[str] = []
    for product in products:
        location = os.path.join(preparation.root, product)
        is_nodes = product.endswith(("/", "js", ".node"))
        packages = _projects_upward(preparation, os.path.dirname(location)) if is_nodes else []
        for folder in [*filter(_is_workspace, packages), *packages[:1]]:
            script = _script_for(product, _manifest(folder).get("scripts") or {})
            if script and folder not in tried and not os.path.exists(location):
                tried.append(folder)
                preparation.used_sources |= "node_modules/" in product  # which is kept with the environment
                name, version = _manager(_install_root(preparation, folder) or folder)
                argv = [toolbox.program(name, version), "run", script]
                preparation.run(f"running the `{script}` script", argv, folder)


def _script_for(product: str, scripts: Mapping[str, object]) -> Optional[str]:
    """Choose the script that makes a product. For node_modules/.prisma, that is one with `prisma generate`."""
    tool = re.search(r"node_modules/\.(\w+)/$", product)
    if tool:
        fitting = [name for name, code in scripts.items() if tool.group(1) + " generate" in str(code)]
        return min(fitting, key=lambda name: len(str(scripts[name])), default=None)
    return next((name for name in ("build", "compile") if name in scripts), None)


def _get_package_manager(preparation: Preparation, toolbox: Toolbox, program: str) -> None:
    """Get a package manager that the command names, at the version that the project asks for."""
    folder = _install_root(preparation, preparation.workdir)
    name, version = _manager(folder) if folder else ("", None)
    toolbox.program(program, version if name == program else None)


def _require_same_registries(preparation: Preparation) -> None:
    """Raise if the host lacks a registry of the original. Without a lock, nothing else ensures the same bytes."""
    own = {setting["url"].rstrip("/") for setting in settings_of_tool(preparation.context, "npm")}
    lacking = [url for url in preparation.recipe_for("node", NodeRecipe).registries if url not in own]
    if lacking:
        raise StepError(f"there is no Node lock, and the host does not use {abbreviate(lacking)}, as the original did")


PART = NodePreparer
