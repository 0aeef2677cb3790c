"""What a snapshot sees of Node: the runtime, and what is in each `node_modules`."""

import os
import re
import struct
import sys
from typing import Dict, List, Optional

from fp.collector.context import Fact, ProbeContext, once
from fp.collector.interface import IndexSettings, Prober, search_path_of
from fp.collector.probes.build_products import sorter_of
from fp.collector.worktree.walk import Worktree, worktree_of
from fp.ecosystems.node.host.build_output import output_folders, sources_of_bundle
from fp.ecosystems.node.host.packages import NodeModules, installation_in
from fp.ecosystems.node.host.settings import SCRIPT_SETTINGS, npm_settings, workspace_settings
from fp.project.argv import TOOLS
from fp.project.file_kinds import IMPORTABLE_SUFFIXES
from fp.protocol.entries import BUILT, GENERATED, OUTDATED
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import blocks, names_in, upward

_ELF_MACHINES = {3: "ia32", 21: "ppc64", 22: "s390x", 40: "arm", 62: "x64", 183: "arm64", 243: "riscv64"}


def probe(context: ProbeContext) -> Fact:
    modules = modules_of(context)
    manifests = _manifests(worktree_of(context))
    installations = {folder: installation_in(modules.location(folder)) for folder in modules.folders}
    return {
        "runtime": runtime_of(context),
        "folders": modules.folders,
        "packages": dict(sorted(modules.packages.items())),
        "links": dict(sorted(modules.links.items())),
        "store_links": context.keep_listing(modules.store_links),
        "installations": {folder: notes for folder, notes in installations.items() if notes},
        "workspace_settings": workspace_settings(context),
        "generated": modules.generated,
        "broken": _not_committed(modules.broken, worktree_of(context)),
        "unreadable": modules.unreadable[:100],
        "outer": _outer_packages(modules.root) if manifests else {},
        "npm_settings": {
            key: {"value": context.scrub(value), "source": source}
            for key, (value, source) in sorted(npm_settings(context).items())
            if manifests and key in SCRIPT_SETTINGS and value not in ("", "false")
        },
    }


@once
def modules_of(context: ProbeContext) -> NodeModules:
    worktree = worktree_of(context)
    folders = [path[: -len("package.json")] + "node_modules" for path in _manifests(worktree)]
    folders += sorted(set(_folders_among_sources(worktree)) - set(folders))
    modules = NodeModules(context, worktree.root, [f for f in folders if os.path.isdir(worktree.absolute(f))])
    modules.read_all()
    return modules


def _not_committed(broken: Dict[str, str], worktree: Worktree) -> Dict[str, str]:
    """Leave out the fixtures in a committed node_modules, which are part of the tree and no installer's work."""
    committed = [path + "/" for path in worktree.files if "node_modules/" in path] if broken else []
    return {path: why for path, why in broken.items() if not any(file.startswith(path + "/") for file in committed)}


def _manifests(worktree: Worktree) -> List[str]:
    return sorted(path for path in worktree.files if path.endswith("/package.json") or path == "package.json")


def _folders_among_sources(worktree: Worktree) -> List[str]:
    """List every node_modules outside ignored folders. Node reads one even without a package.json beside it."""
    ignored = tuple(folder + "/" for folder in worktree.ignored_folders)
    found = (path for path in worktree.leftovers["environment"] if path.rpartition("/")[2] == "node_modules")
    return [path for path in found if not path.startswith(ignored)]


def _outer_packages(root: str) -> Dict[str, List[str]]:
    """Return what Node would find above the checkout, by folder."""
    found = {}
    for folder in list(upward(root))[1:]:
        modules = os.path.join(folder, "node_modules")
        names = names_in(modules)
        names = [n for n in names if n[0] != "." and (n[0] == "@" or not os.path.exists(root + "/node_modules/" + n))]
        if names:
            found[modules] = names[:100]
    return found


@once
def runtime_of(context: ProbeContext) -> Optional[Fact]:
    search_path = search_path_of(context)
    path = subprocesses.which("node", search_path, context.workdir)
    if not path:
        return None
    environ = {**context.environ, "PATH": search_path, "NODE_OPTIONS": ""}
    header = next(blocks(path), b"")[:20]
    machine = _ELF_MACHINES.get(struct.unpack("<H", header[18:])[0]) if header[:4] == b"\x7fELF" else None
    # --version answers without starting V8, ten times sooner.
    question = ["--version"] if machine else ["-p", "[process.version,process.platform,process.arch].join(' ')"]
    try:
        done = subprocesses.call([path, *question], context.workdir, environ, seconds=20)
    except StepError:
        return {"path": path}
    answer = os.fsdecode(done.out).split() + ([sys.platform, machine] if machine else [])
    if done.code or len(answer) != 3:
        return {"path": path}
    return {"path": path, "version": answer[0].lstrip("v"), "platform": answer[1], "architecture": answer[2]}


class NodeProber(Prober):
    probes = {"node": probe}

    def add_indexes(self, context: ProbeContext, settings: IndexSettings) -> None:
        for key, (url, source) in npm_settings(context).items():
            if key.endswith("registry") and url:
                settings["npm", key] = [(url, source)]

    def may_have_packages(self, context: ProbeContext) -> bool:
        return bool(modules_of(context).folders or _manifests(worktree_of(context)))

    def tool_identity(self, context: ProbeContext, path: str) -> Optional[str]:
        folder, name = os.path.split(path)
        if folder.endswith("node_modules/.bin") and (name not in TOOLS or name in ("uv", "npm")):
            return "package"  # generated by an installer, and covered with its package
        runtime = runtime_of(context) if name == "node" else None
        return "node " + str(runtime["version"]) if runtime and "version" in runtime else None

    def product_kind(self, context: ProbeContext, path: str, was_read: bool) -> Optional[str]:
        for folder, output in output_folders(context).items():
            if path.startswith(folder) and was_read:
                return OUTDATED if output.is_stale(path) else BUILT
            if path.startswith(folder):
                return BUILT if output.is_imported and path.endswith(("/", *IMPORTABLE_SUFFIXES)) else GENERATED
        script = re.fullmatch(r"(.*)\.([cm]?js|d\.[cm]?ts)(\.map)?", path)
        if not script:
            return None
        sorter = sorter_of(context)
        beside = sorter.files.intersection(script.group(1) + suffix for suffix in (".ts", ".tsx", ".mts", ".cts"))
        kind = sorter.built_from(path, list(beside) or sources_of_bundle(sorter.worktree, path))
        return GENERATED if kind and not path.endswith("js") else kind


PART = NodeProber()
