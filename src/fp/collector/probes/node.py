"""Node itself, and what is in each `node_modules`."""

import json
import os
import re
import struct
import sys
from typing import Dict, List, Optional

from .. import hashing, programs
from ..checkout import Checkout, checkout_of
from ..folders import Folder
from ..npm_config import RUN_SETTINGS, npm_settings
from ..recorder import Failure
from ..scene import Fact, Scene, once
from .python import search_path_of

_ELF_MACHINES = {3: "ia32", 21: "ppc64", 22: "s390x", 40: "arm", 62: "x64", 183: "arm64", 243: "riscv64"}
_TOOL_STATE = re.compile(r"\.(bin|cache|tmp|ignored.*|vite.*|yarn.*|astro|nitro|svelte.*|pnpm.*|mf|nx)")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall")


def probe(scene: Scene) -> Fact:
    checkout = checkout_of(scene)
    manifests = [path for path in checkout.files if path.rpartition("/")[2] == "package.json"]
    folders = [path[: -len("package.json")] + "node_modules" for path in sorted(manifests)]
    folders += sorted(set(_among_sources(checkout)) - set(folders))
    modules = _Modules(scene, checkout.root)
    present = [folder for folder in folders if os.path.isdir(checkout.absolute(folder))]
    for folder in present:
        modules.read(folder)
    return {
        "runtime": runtime_of(scene),
        "folders": present,
        "packages": dict(sorted(modules.packages.items())),
        "links": dict(sorted(modules.links.items())),
        "generated": modules.generated,
        "broken": modules.broken,
        "unreadable": modules.unreadable[:100],
        "outer": _outer_packages(checkout.root) if manifests else {},
        "npm_settings": {
            key: {"value": scene.scrub(value), "source": source}
            for key, (value, source) in sorted(npm_settings(scene).items())
            if manifests and key in RUN_SETTINGS and value not in ("", "false")
        },
    }


def _among_sources(checkout: Checkout) -> List[str]:
    """Node looks for a node_modules in every folder, with or without a package.json beside it."""
    ignored = tuple(folder + "/" for folder in checkout.ignored_folders)
    found = (path for path in checkout.leftovers["environment"] if path.rpartition("/")[2] == "node_modules")
    return [path for path in found if not path.startswith(ignored)]


def _outer_packages(root: str) -> Dict[str, List[str]]:
    """What Node would find above the checkout, by folder."""
    found, folder = {}, root
    while folder != "/":
        folder = os.path.dirname(folder)
        modules = os.path.join(folder, "node_modules")
        names = os.listdir(modules) if os.access(modules + "/", os.R_OK) else []
        names = [n for n in names if n[0] != "." and (n[0] == "@" or not os.path.exists(root + "/node_modules/" + n))]
        if names:
            found[modules] = sorted(names)[:100]
    return found


@once
def runtime_of(scene: Scene) -> Optional[Fact]:
    search_path = search_path_of(scene)
    path = programs.which("node", search_path, scene.workdir)
    if not path:
        return None
    environ = {**scene.environ, "PATH": search_path, "NODE_OPTIONS": ""}
    header = next(hashing.blocks(path), b"")[:20]
    machine = _ELF_MACHINES.get(struct.unpack("<H", header[18:])[0]) if header[:4] == b"\x7fELF" else None
    # --version answers without starting V8, ten times sooner.
    question = ["--version"] if machine else ["-p", "[process.version,process.platform,process.arch].join(' ')"]
    try:
        done = programs.call([path, *question], scene.workdir, environ, seconds=20)
    except Failure:
        return {"path": path}
    answer = os.fsdecode(done.out).split() + ([sys.platform, machine] if machine else [])
    if done.code or len(answer) != 3:
        return {"path": path}
    return {"path": path, "version": answer[0].lstrip("v"), "platform": answer[1], "architecture": answer[2]}


class _Modules:
    def __init__(self, scene: Scene, root: str) -> None:
        self.scene, self.root = scene, root
        self.packages: Dict[str, Fact] = {}
        self.links: Dict[str, str] = {}
        self.generated: Dict[str, str] = {}
        self.broken: Dict[str, str] = {}
        self.unreadable: List[str] = []

    def read(self, folder: str, is_store: bool = False) -> None:
        for name in self._names(folder):
            path = folder + "/" + name
            if name in (".pnpm", ".store", ".bun"):
                for slot in self._names(path):
                    self.read(path + "/" + slot + "/node_modules", is_store=True)
            elif name.startswith("@"):
                for inner in self._names(path):
                    self._entry(path + "/" + inner, is_store)
            elif not name.startswith("."):
                self._entry(path, is_store)
            elif name == ".bin" and folder.count("node_modules") == 1:
                self._programs(path)
            elif not _TOOL_STATE.fullmatch(name) and os.path.isdir(self.root + "/" + path):
                self.generated[path] = self.scene.keep_listing(Folder(self.root + "/" + path).files)

    def _programs(self, folder: str) -> None:
        """Each is a link into a package, or a shim that pnpm wrote, with this machine's paths in it."""
        for path in (folder + "/" + name for name in self._names(folder)):
            if os.path.islink(self.root + "/" + path):
                self._entry(path, is_store=False)
            elif "basedir" not in hashing.read_text(self.root + "/" + path):
                self.broken[path] = "is not the link or shim that an installer writes"

    def _names(self, folder: str) -> List[str]:
        try:
            return sorted(os.listdir(self.root + "/" + folder))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _entry(self, path: str, is_store: bool) -> None:
        location = self.root + "/" + path
        if not os.path.islink(location):
            self._package(path, location)
        elif not is_store:
            target = os.path.realpath(location)
            modules = os.path.realpath(self.root + "/" + path.partition("node_modules")[0] + "node_modules")
            if programs.is_within(target, modules):  # holds even if node_modules is itself a link
                self.links[path] = path.partition("node_modules")[0] + "node_modules" + target[len(modules) :]
            elif programs.is_within(target, self.root):
                self.links[path] = os.path.relpath(target, self.root)
            else:
                self.links[path] = target
                if os.path.isdir(target):  # `npm link`: nothing else covers these bytes
                    self._package(path, target, nested=False)

    def _package(self, path: str, location: str, nested: bool = True) -> None:
        if not os.path.isdir(location):
            self.broken[path] = "is a loose file"
            return
        disk = Folder(location, self.scene.stamps, skip=("node_modules", ".git"))
        self.unreadable += disk.unreadable
        try:
            manifest = json.loads(hashing.read_bytes(location + "/package.json").decode("utf-8-sig", "replace"))
            has_script = any(name in (manifest.get("scripts") or ()) for name in _INSTALL_SCRIPTS)
            fact: Fact = {
                "name": str(manifest.get("name") or path.rpartition("node_modules/")[2]),
                "version": str(manifest.get("version", "")),
                "files": self.scene.keep_listing(disk.files),
            }
        except (OSError, ValueError, AttributeError, TypeError):
            if disk.files:
                self.broken[path] = "has no readable package.json"
        else:
            self.packages[path] = dict(fact, builds=True) if has_script or "binding.gyp" in disk.files else fact
        if nested:
            self.read(path + "/node_modules")
