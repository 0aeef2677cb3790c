"""Reads the packages and links in each `node_modules`, in any layout, and the notes that its installer keeps."""

import json
import os
import re
from typing import Any, Dict, List, Optional

from fp.collector.context import Fact, ProbeContext
from fp.collector.hashed_directory import HashedDirectory
from fp.project.file_kinds import IMPORTABLE_SUFFIXES, is_desktop_litter
from fp.util.files import is_within, read_bytes, read_text

_STORES = (".pnpm", ".store", ".bun")  # each has a slot for a package, with links to its dependencies beside it
_TOOL_STATE = re.compile(r"\.(bin|cache|tmp|ignored.*|vite.*|yarn.*|astro|nitro|svelte.*|pnpm.*|mf|nx)")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")
_PNPM_NOTES = ".modules.yaml"  # YAML or JSON, by version


class NodeModules:
    """Paths are relative to the checkout. A slot of a store elsewhere gets the path it would have in `.pnpm`."""

    def __init__(self, context: ProbeContext, root: str, folders: List[str]) -> None:
        self.context = context
        self.root = root
        self.folders = folders
        self.packages: Dict[str, Fact] = {}
        self.files: Dict[str, Dict[str, str]] = {}  # of each package
        self.links: Dict[str, str] = {}
        self.store_links: Dict[str, str] = {}
        self.generated: Dict[str, str] = {}
        self.broken: Dict[str, str] = {}
        self.unreadable: List[str] = []
        real_paths = ((os.path.realpath(root + "/" + folder), folder) for folder in folders)
        self._moved = {real: folder for real, folder in real_paths if real != root + "/" + folder}
        stores = ((pnpm_folder("virtualStoreDir", root + "/" + folder), folder + "/.pnpm") for folder in folders)
        self._far_stores = {s: path for s, path in stores if s and s != os.path.realpath(root + "/" + path)}
        self._far_slots: Dict[str, str] = {}  # where each really is
        self._pending: List[str] = []

    def read_all(self) -> None:
        for folder in self.folders:
            self._read(folder)
        # A store that is elsewhere may be shared with other projects, so only the slots that are linked to are read.
        while self._pending:
            self._read(self._pending.pop() + "/node_modules", is_store=True)

    def location(self, path: str) -> str:
        slot = re.match(r".*?/\.pnpm/[^/]+", path) if self._far_slots else None
        if slot and slot.group() in self._far_slots:
            return self._far_slots[slot.group()] + path[slot.end() :]
        return self.root + "/" + path

    def _read(self, folder: str, is_store: bool = False) -> None:
        for name in self._names(folder):
            path = folder + "/" + name
            if name in _STORES:
                self._read_store(path)
            elif name.startswith("@"):
                for inner in self._names(path):
                    self._read_entry(path + "/" + inner, is_store)
            elif not name.startswith("."):
                self._read_entry(path, is_store)
            elif name == ".bin" and folder.count("node_modules") == 1:
                self._read_programs(path)
            elif is_generated(name) and os.path.isdir(self.location(path)):
                disk = HashedDirectory(self.context, self.location(path), is_generated=True)
                self.generated[path] = self.context.keep_listing(_files_of(disk))

    def _read_store(self, folder: str) -> None:
        for name in self._names(folder):
            slot = folder + "/" + name
            inside = self._names(slot)
            if name == "node_modules":  # what pnpm offers to every package in the store
                self._read(slot, is_store=True)
            elif "package" in inside or "node_modules" in inside:
                if "package" in inside:  # Yarn's
                    self._read_package(slot + "/package")
                self._read(slot + "/node_modules", is_store=True)
            elif name.startswith("@"):  # npm's slots for one scope
                self._read_store(slot)

    def _read_programs(self, folder: str) -> None:
        """Read `.bin`. Each program is a link into a package, or pnpm's shim with this machine's paths in it."""
        for path in (folder + "/" + name for name in self._names(folder)):
            if os.path.islink(self.location(path)):
                self._read_entry(path, is_store=False)
            elif "basedir" not in read_text(self.location(path)):
                self.broken[path] = "is not the link or shim that an installer writes"

    def _names(self, folder: str) -> List[str]:
        try:
            return sorted(name for name in os.listdir(self.location(folder)) if not is_desktop_litter(name))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _read_entry(self, path: str, is_store: bool) -> None:
        location = self.location(path)
        if not os.path.islink(location):
            self._read_package(path)
            return
        target = os.path.realpath(location)
        inner = self._path_of(target)
        (self.store_links if is_store else self.links)[path] = inner or target
        if not inner and not is_store and os.path.isdir(target):  # `npm link`: nothing else covers these bytes
            self._read_package(path, nested=False)

    def _path_of(self, target: str) -> Optional[str]:
        """Return the path by which a real one is known here, even if a node_modules is itself a link."""
        for store, stand_in in self._far_stores.items():
            slot, modules, rest = target[len(store) + 1 :].partition("/node_modules/")
            if modules and is_within(target, store):
                path = stand_in + "/" + slot.replace("/", "+")
                if path not in self._far_slots:
                    self._far_slots[path] = store + "/" + slot
                    self._pending.append(path)
                return path + modules + rest
        for real, folder in self._moved.items():
            if is_within(target, real):
                return folder + target[len(real) :]
        return os.path.relpath(target, self.root) if is_within(target, self.root) else None

    def _read_package(self, path: str, nested: bool = True) -> None:
        location = self.location(path) if nested else os.path.realpath(self.location(path))
        if not os.path.isdir(location):
            self.broken[path] = "is a loose file"
            return
        disk = HashedDirectory(self.context, location, skip=("node_modules", ".git"))
        files = self.files[path] = _files_of(disk)
        self.unreadable += disk.unreadable
        try:
            manifest = json.loads(read_bytes(location + "/package.json").decode("utf-8-sig", "replace"))
            self.packages[path] = dict(_describe(path, manifest, files), files=self.context.keep_listing(files))
        except (OSError, ValueError, AttributeError, TypeError):
            if files:
                self.broken[path] = "has no readable package.json"
        if nested:
            self._read(path + "/node_modules")


def is_generated(name: str) -> bool:
    """Return whether a hidden folder in node_modules is a tool's output, and neither a store nor a cache."""
    return name not in _STORES and not _TOOL_STATE.fullmatch(name)


def _files_of(disk: HashedDirectory) -> Dict[str, str]:
    """Return a package's files, less litter and the hook scripts that husky may be told to write inside a package."""
    hooks = tuple(path[: -len("husky.sh")] for path in disk.files if ("/" + path).endswith("/_/husky.sh"))
    return {
        path: digest
        for path, digest in disk.files.items()
        if not (is_desktop_litter(path) or (path.startswith(hooks) and not path.endswith(IMPORTABLE_SUFFIXES)))
    }


def _describe(path: str, manifest: Any, files: Dict[str, str]) -> Fact:
    name = manifest.get("name") or path.rpartition("node_modules/")[2]
    fact: Fact = {"name": str(name), "version": str(manifest.get("version", ""))}
    if "binding.gyp" in files or any(name in (manifest.get("scripts") or ()) for name in _INSTALL_SCRIPTS):
        fact["builds"] = True
    bundled = manifest.get("bundleDependencies") or manifest.get("bundledDependencies")
    bundled = manifest.get("dependencies") if bundled is True else bundled
    if bundled and isinstance(bundled, (list, dict)):
        fact["bundles"] = sorted(map(str, bundled))
    return fact


def installation_in(modules: str) -> Optional[Fact]:
    """Return what the last installer noted in a `node_modules` about what it was asked for."""
    readers = {_PNPM_NOTES: _pnpm_notes, ".package-lock.json": _npm_notes, ".yarn-integrity": _yarn_classic_notes}
    of_yarn_berry = (".yarn-state.yml", ".package-map.json")
    present = [name for name in (*readers, *of_yarn_berry) if os.path.isfile(modules + "/" + name)]
    if len(present) > 1 and ".package-map.json" in present:  # not Yarn's alone
        present.remove(".package-map.json")
    if not present:
        return None
    name = max(present, key=lambda name: os.path.getmtime(modules + "/" + name))
    if name in of_yarn_berry:
        return {"tool": "yarn", "has_optional": True}
    return readers[name](modules, read_text(modules + "/" + name))


def installed_at(folder: str) -> float:
    """Return when an installer last finished in a project's folder, its packages' scripts included."""
    notes = [f"node_modules/{name}" for name in (_PNPM_NOTES, ".package-lock.json", ".yarn-integrity")]
    paths = [f"{folder}/{name}" for name in (*notes, ".yarn/install-state.gz")]
    return max((os.path.getmtime(path) for path in paths if os.path.exists(path)), default=float("inf"))


def pnpm_folder(key: str, modules: str) -> Optional[str]:
    setting = re.search(rf"""(?m)^\s*"?{key}"?: *["']?(.+?)["']?,?$""", read_text(modules + "/" + _PNPM_NOTES))
    return os.path.realpath(os.path.join(modules, setting.group(1))) if setting else None


def _flag(name: str, text: str) -> Optional[bool]:
    found = re.search(rf'(?m)^\s*"?{name}"?: *(true|false)\b', text)
    return found.group(1) == "true" if found else None


def _pnpm_notes(modules: str, notes: str) -> Fact:
    state = read_text(modules + "/.pnpm-workspace-state-v1.json") or read_text(modules + "/.pnpm-workspace-state.json")
    is_filtered = _flag("filteredInstall", state)
    return {
        "tool": "pnpm",
        "has_dev": _flag("devDependencies", notes),
        "has_optional": _flag("optionalDependencies", notes),
        "is_whole": None if is_filtered is None else not is_filtered,
    }


def _npm_notes(modules: str, notes: str) -> Fact:
    """Read npm's list of what it installed. Having none of a kind does not say that it was told to omit them."""
    has_dev, has_optional = (f'\n      "{kind}": true' in notes or None for kind in ("dev", "optional"))
    return {"tool": "npm", "has_dev": has_dev, "has_optional": has_optional}


def _yarn_classic_notes(modules: str, notes: str) -> Fact:
    flags = re.search(r'"flags": \[([^]]*)', notes)
    return {"tool": "yarn", "has_dev": '"production"' not in flags.group(1) if flags else None, "is_whole": True}
