"""Copies the host's own `node_modules` into a fresh checkout, if installing there would give the same."""

import glob
import os
import re
from typing import List

from fp.collector.context import ProbeContext, unless_failed
from fp.collector.sandbox.preparation import Preparation
from fp.ecosystems.node import NODE_LOCKS
from fp.ecosystems.node.host.packages import is_generated
from fp.ecosystems.node.host.verify import written_by_install_scripts
from fp.project import file_kinds
from fp.util.files import is_within, read_text, remove_tree, upward

# How npm, pnpm, Yarn and bun record such a package. A link is spelled otherwise, and an archive is pinned by its hash.
_COPIED_FOLDER = re.compile(r'type: directory|("resolved": "file:|@file:|@\.\.?/)(?![^\s"]*\.(tgz|tar))')


def borrow_node_modules(preparation: Preparation, old_root: str) -> List[str]:
    """Copy each `node_modules` that the checkout lacks and that was built from the same lock, and list them."""
    root, folders = preparation.root, []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [n for n in subfolders if n != ".git" and not file_kinds.folder_kind(n, folder + "/" + n)]
        old = old_root + folder[len(root) :]
        if "package.json" in names and os.path.isdir(old + "/node_modules"):
            deciding = [os.path.relpath(path, root) for path in _locks_or_manifest(folder, root)]
            is_same = all(read_text(old_root + "/" + path) == read_text(root + "/" + path) for path in deciding)
            if is_same and not os.path.lexists(folder + "/node_modules"):
                folders.append((old, folder))
    # An experiment wants the host's state as it is. A workspace's folders serve each other, so all go or none.
    if preparation.source.may_build:
        generated = [path[len(old_root) + 1 :] + "/" for old, _ in folders for path in _generated_code(old)]
        preparation.products += generated
        if generated or any(_uses_patch_package(old) or has_copied_sources(old) for old, _ in folders):
            return []
        if folders and _has_modules_from_scripts(preparation.old):
            return []
    for old, new in folders:
        preparation.copy_from_host(old + "/node_modules", new + "/node_modules")
        if preparation.source.may_build:
            # vitest orders the files by its last results, and an environment in which it rewrote them is not kept.
            remove_tree(new + "/node_modules/.vite")
    return [os.path.relpath(new + "/node_modules", root) for _, new in folders]


def _locks_or_manifest(package_folder: str, root: str) -> List[str]:
    for folder in upward(package_folder):
        locks = [folder + "/" + name for name in NODE_LOCKS if os.path.exists(folder + "/" + name)]
        if locks and is_within(folder, root):
            return locks
    return [package_folder + "/package.json"]


def _uses_patch_package(project: str) -> bool:
    """Return whether its packages are patched. Unlike pnpm's and Yarn's, those patches are not in the lock."""
    return "patch-package" in read_text(project + "/package.json")


def _has_modules_from_scripts(host: ProbeContext) -> bool:
    """Return whether an install script wrote a module, which it may have made from the project's files."""
    written = unless_failed(written_by_install_scripts, host) or ()
    return any(path.endswith((".js", ".cjs", ".mjs", ".ts", ".json")) for path in written)


def _generated_code(project: str) -> List[str]:
    """List the folders of modules that a tool wrote beside the packages, as Prisma does from the project's schema."""
    places = (glob.escape(project) + "/node_modules" + place for place in ("/.*", "/.*/*/node_modules/.*"))
    folders = (path for place in places for path in glob.glob(place) if is_generated(os.path.basename(path)))
    return [path for path in folders if any(glob.glob(glob.escape(path) + js) for js in ("/*.*js", "/*/*.*js"))]


def has_copied_sources(project: str) -> bool:
    """Return whether a folder of the checkout is installed as a copy, going by the lock and the installer's notes."""
    notes = ("node_modules/.package-lock.json", "node_modules/.pnpm/lock.yaml", "node_modules/.yarn-integrity")
    return any(_COPIED_FOLDER.search(read_text(f"{project}/{name}")) for name in (*NODE_LOCKS, *notes))
