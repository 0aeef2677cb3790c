"""What Python would really import: hooks, modules from outside any package, and the project itself."""

import os
import re
from typing import Any, Dict, Optional

from .. import hashing, kinds, portable, programs
from ..bytecode import stale_bytecode
from ..checkout import checkout_of
from ..distributions import Installed, installed_of, top_level_name
from ..folders import code_files
from ..project import normalise, project_modules, project_names
from ..scene import Fact, Scene
from .python import report_of

MOST_PATHS = 100
_SYSTEM_HOOK = re.compile(r"/etc/python[\d.]*/|/nix/store/|/(opt/homebrew|usr/local|home/linuxbrew/[^/]*)/Cellar/")


def probe(scene: Scene) -> Optional[Fact]:
    report, installed = report_of(scene), installed_of(scene)
    if report is None or installed is None:
        return None
    root = checkout_of(scene).root
    stale = stale_bytecode(scene, report, installed)
    return {
        "project": _project(scene, report, installed),
        "hooks": _hooks(report, installed),
        "loose": _loose_modules(root, report, installed),
        "stale_bytecode": [_shown(path, root) for path in stale[:MOST_PATHS]],
    }


def _shown(path: str, root: str) -> str:
    return os.path.relpath(path, root) if programs.is_within(path, root) else path


def _project(scene: Scene, report: Dict[str, Any], installed: Installed) -> Dict[str, Fact]:
    """For each module of the project that the interpreter can find: where, and whether that is this checkout."""
    checkout, names = checkout_of(scene), project_names(scene)
    found: Dict[str, Fact] = {}
    for module, origin in report["modules"].items():
        if not origin or not os.path.isabs(origin):
            continue
        origin = os.path.dirname(origin) if os.path.basename(origin).startswith("__init__.") else origin
        origin = os.path.join(os.path.realpath(os.path.dirname(origin)), os.path.basename(origin))
        if any(programs.is_within(origin, site.disk.root) for site in installed.sites):
            owner = installed.owner_of(origin)
            if owner and normalise(owner.name) not in (names or {normalise(module)}):
                continue  # someone else's module of the same name
            theirs, ours = code_files(origin), code_files(checkout.absolute(project_modules(scene)[module]))
            differing = [path for path in sorted(ours) if path.endswith(".py") and _is_stale(path, ours, theirs)]
            differing += [path for path in sorted(theirs) if _is_left_over(path, ours)]
            found[module] = {"where": "copy", "path": origin, "differing": differing[:MOST_PATHS]}
        elif _is_own(os.path.realpath(origin), checkout.absolute(project_modules(scene)[module]), checkout.root):
            found[module] = {"where": "checkout", "path": origin}
        elif not programs.is_within(origin, os.path.realpath(report["stdlib"])):
            found[module] = {"where": "outside", "path": origin}
    for name in names:  # covers namespace packages, whose modules have no name above
        editable = installed.by_name[name].editable if name in installed.by_name else None
        if editable and not programs.is_within(editable, checkout.root):
            if not any(entry["where"] == "outside" for entry in found.values()):
                found[name] = {"where": "outside", "path": editable}
    return found


def _is_own(origin: str, expected: str, root: str) -> bool:
    """A worktree or a clone nested in the checkout is another checkout."""
    if origin == os.path.realpath(expected):
        return True
    folder = origin
    while programs.is_within(folder, root) and folder != root:
        if os.path.lexists(folder + "/.git"):
            return False
        folder = os.path.dirname(folder)
    return folder == root


def _is_stale(path: str, ours: Dict[str, str], theirs: Dict[str, str]) -> bool:
    # Builds often leave a package's tests out.
    return theirs[path] != ours[path] if path in theirs else not re.search(r"(^|/)(tests?|conftest)[/_.]", path)


def _is_left_over(path: str, ours: Dict[str, str]) -> bool:
    # Builds often write a version file.
    return path.endswith(".py") and path not in ours and not re.search(r"version|__config__|_build", path)


def _hooks(report: Dict[str, Any], installed: Installed) -> Dict[str, Fact]:
    """Code that runs when the interpreter starts."""
    hooks: Dict[str, Fact] = {}

    def add(location: str, code: str, shipped_by: Optional[str]) -> None:
        owner = installed.owner_of(location)
        hooks[os.path.basename(location)] = {
            "path": location,
            "digest": hashing.digest_of(os.fsencode(code)),
            "package": normalise(owner.name) if owner else None,
            "shipped_by": shipped_by,
        }

    for site in reversed(installed.sites):
        for name in (name for name in site.disk.files if name.endswith(".pth") and "/" not in name):
            location = os.path.join(site.disk.root, name)
            code = "\n".join(re.findall(r"(?m)^import[ \t].*", hashing.read_text(location).lstrip("\ufeff")))
            if name == "_virtualenv.pth" and code.strip() == "import _virtualenv":
                add(location, site.disk.files.get("_virtualenv.py", ""), _builder(report["prefix"]))
            elif code:
                add(location, code, "the system" if site.disk.root.startswith("/usr/lib/") else None)
    for location in report["customize"]:
        real = os.path.realpath(location)
        location = os.path.join(os.path.realpath(os.path.dirname(location)), os.path.basename(location))
        add(location, hashing.read_text(real), os.path.dirname(real) if _SYSTEM_HOOK.match(real) else None)
    return hooks


def _builder(prefix: str) -> str:
    match = re.search(r"(?m)^(uv|virtualenv) *= *(\S+)", hashing.read_text(prefix + "/pyvenv.cfg"))
    return " ".join(match.groups()) if match else "virtualenv"


def _loose_modules(root: str, report: Dict[str, Any], installed: Installed) -> Dict[str, Fact]:
    """Modules that neither the checkout nor a package accounts for, and that an import would find."""
    owners = {m: name for name, d in installed.by_name.items() if not d.editable for m in d.modules()}
    sources = [d.editable for d in installed.by_name.values() if d.editable]
    loose: Dict[str, Fact] = {}

    def add(folder: str, entry: str) -> None:
        name, location = top_level_name(entry), os.path.join(folder, entry)
        is_module = entry.endswith((".py", ".pyc", *kinds.NATIVE_SUFFIXES)) or entry == name
        if name in loose or not name.isidentifier() or not is_module or name == "__pycache__":
            return
        files = code_files(location) if entry != name or os.path.isdir(location) else {}
        if files:
            in_stdlib = any(os.path.exists(os.path.join(report["stdlib"], name + end)) for end in (".py", ""))
            loose[name] = {
                "path": location,
                "digest": hashing.digest_of(portable.dumps(sorted(files.items()))),
                "hides": owners.get(name) or ("the standard library" if in_stdlib else None),
            }

    for folder in installed.other_entries:
        if any(programs.is_within(folder, covered) for covered in (root, *sources)):
            continue
        if os.path.isdir(folder):
            for entry in sorted(os.listdir(folder)):
                add(folder, entry)
        else:
            loose[os.path.basename(folder)] = {"path": folder, "digest": hashing.file_digest(folder)}
    for site in installed.sites:
        owned = {top for distribution in site.distributions for top in distribution.tops()}
        for entry in sorted({path.partition("/")[0] for path in site.unowned} - owned):
            if top_level_name(entry) in owners:
                add(site.disk.root, entry)
    return loose
