"""What Python would really import: hooks, modules from outside any package, and the project itself."""

import os
import re
from typing import Any, Callable, Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple

from fp.collector.context import Fact, ProbeContext
from fp.collector.worktree.walk import Worktree, worktree_of
from fp.ecosystems.python import HIDES_SOURCE, normalise
from fp.ecosystems.python.host.bytecode import stale_bytecode
from fp.ecosystems.python.host.distributions import top_level_name
from fp.ecosystems.python.host.interpreter import interpreter_info
from fp.ecosystems.python.host.packages import MOST_PATHS, ImportPath, code_files, import_path_of
from fp.ecosystems.python.host.project import project_modules, project_names
from fp.project import file_kinds
from fp.project.file_kinds import STARTUP_SUFFIXES
from fp.protocol import portable
from fp.util import hashing
from fp.util.files import children, in_real_folder, is_within, read_text

_MODULE_SUFFIXES = (".py", ".pyc", *file_kinds.NATIVE_SUFFIXES)
_SYSTEM_HOOK = re.compile(r"/etc/python[\d.]*/|/nix/store/|/(opt/homebrew|usr/local|home/linuxbrew/[^/]*)/Cellar/")
# Homebrew ships these parts of the standard library apart, and its `sitecustomize` puts them on the path.
_STDLIB_ADDITION = re.compile(r"/(opt|Cellar)/python-(tk|gdbm)@3[\d.]+/([^/]+/)?libexec$")


def probe(context: ProbeContext) -> Optional[Fact]:
    report, installed = interpreter_info(context), import_path_of(context)
    if report is None or installed is None:
        return None
    stale = stale_bytecode(context, report, installed)
    return {
        "project": _project(context, report, installed),
        "hooks": _hooks(report, installed),
        "loose": _loose_modules(worktree_of(context), report, installed),
        "stale_bytecode": [worktree_of(context).shown(path) for path in stale[:MOST_PATHS]],
    }


def _project(context: ProbeContext, report: Dict[str, Any], installed: ImportPath) -> Dict[str, Fact]:
    """Say where the interpreter finds each module of the project, and whether that is in this checkout."""
    worktree, names = worktree_of(context), project_names(context)
    places_for_copies = [worktree.root, *(site.disk.root for site in installed.sites)]  # build/lib, say
    found: Dict[str, Fact] = {}
    for module, origin in report["modules"].items():
        if not origin or not os.path.isabs(origin):
            continue
        origin = os.path.dirname(origin) if os.path.basename(origin).startswith("__init__.") else origin
        origin = in_real_folder(origin)
        own = worktree.absolute(project_modules(context)[module])
        owner = installed.owner_of(origin)
        if owner and normalise(owner.name) not in (names or {normalise(module)}):
            continue  # someone else's module of the same name
        if os.path.realpath(origin) == os.path.realpath(own) or worktree.covers(origin):
            found[module] = {"where": "checkout", "path": origin}
        elif any(is_within(origin, place) for place in places_for_copies):
            found[module] = {"where": "copy", "path": origin, "differing": _stale_files(own, origin)[:MOST_PATHS]}
        elif not is_within(origin, os.path.realpath(report["stdlib"])):
            found[module] = {"where": "outside", "path": origin}
    for name in names:  # covers namespace packages, whose modules have no name above
        editable = installed.by_name[name].editable if name in installed.by_name else None
        if editable and not is_within(editable, worktree.root):
            if not any(entry["where"] == "outside" for entry in found.values()):
                found[name] = {"where": "outside", "path": editable}
    return found


def _stale_files(own: str, copy: str) -> List[str]:
    ours, theirs = ({p: d for p, d in code_files(root).items() if p.endswith(".py")} for root in (own, copy))
    # Builds often leave a package's tests out, and write a version file.
    lacking = {path for path in ours.keys() - theirs if not re.search(r"(^|/)(tests?|conftest)[/_.]", path)}
    extra = {path for path in theirs.keys() - ours if not re.search(r"version|__config__|_build", path)}
    return sorted(lacking | extra | {path for path in ours.keys() & theirs if ours[path] != theirs[path]})


def _hooks(report: Dict[str, Any], installed: ImportPath) -> Dict[str, Fact]:
    """Describe the code that runs when the interpreter starts."""
    hooks: Dict[str, Fact] = {}

    def add(location: str, code: str, shipped_by: Optional[str]) -> None:
        owner = installed.owner_of(location)
        hooks[os.path.basename(location)] = {
            "path": location,
            "digest": hashing.digest_of(os.fsencode(code)),
            "package": normalise(owner.name) if owner else _conda_package_with(location, report["prefix"]),
            "shipped_by": shipped_by,
        }

    for site in reversed(installed.sites):
        for name in (name for name in site.disk.files if name.endswith(STARTUP_SUFFIXES) and "/" not in name):
            location = os.path.join(site.disk.root, name)
            # Since Python 3.15, each line of a .start file names a function to call.
            running = r"(?m)^import[ \t].*" if name.endswith(".pth") else r"(?m)^[ \t]*[^#\s].*"
            code = "\n".join(re.findall(running, read_text(location).lstrip("\ufeff")))
            if name == "_virtualenv.pth" and code.strip() == "import _virtualenv":
                add(location, site.disk.files.get("_virtualenv.py", ""), _builder(report["prefix"]))
            elif code:
                add(location, code, "the system" if site.disk.root.startswith("/usr/lib/") else None)
    for location in report["customize"]:
        real = os.path.realpath(location)
        location = in_real_folder(location)
        add(location, read_text(real), os.path.dirname(real) if _SYSTEM_HOOK.match(real) else None)
    return hooks


def _conda_package_with(location: str, prefix: str) -> Optional[str]:
    """Name the conda package that has a file in site-packages. It may have no RECORD."""
    listed = "site-packages/" + os.path.basename(location) + '"'
    record = next((path for path in children(prefix + "/conda-meta") if listed in read_text(path)), None)
    return normalise(os.path.basename(record).rsplit("-", 2)[0]) if record else None


def _builder(prefix: str) -> str:
    match = re.search(r"(?m)^(uv|virtualenv) *= *(\S+)", read_text(prefix + "/pyvenv.cfg"))
    return " ".join(match.groups()) if match else "virtualenv"


class _Candidate(NamedTuple):
    name: str
    location: str
    hides: Optional[str]  # a package, the standard library or the checkout


def _loose_modules(worktree: Worktree, report: Dict[str, Any], installed: ImportPath) -> Dict[str, Fact]:
    """Find the modules that neither the tree nor a package accounts for, and that an import would load."""
    owners = {m: name for name, d in installed.by_name.items() if not d.editable for m in d.modules()}

    def hidden_by(name: str) -> Optional[str]:
        in_stdlib = any(os.path.exists(os.path.join(report["stdlib"], name + end)) for end in (".py", ""))
        return owners.get(name) or ("the standard library" if in_stdlib else None)

    loose: Dict[str, Fact] = {}
    for name, location, hides in (
        *_elsewhere_on_the_path(worktree, installed, hidden_by),
        *_unowned_in_site_packages(installed, owners),
        *_ignored_in_the_checkout(worktree, hidden_by),
    ):
        files = {} if name in loose else code_files(location)
        if files:
            digest = hashing.digest_of(portable.dumps(sorted(files.items())))
            loose[name] = {"path": location, "digest": digest, "hides": hides}
    return loose


def _elsewhere_on_the_path(
    worktree: Worktree, installed: ImportPath, hidden_by: Callable[[str], Optional[str]]
) -> Iterator[_Candidate]:
    covered = [worktree.root, *(d.editable for d in installed.by_name.values() if d.editable)]
    elsewhere = (folder for folder in installed.other_entries if not _STDLIB_ADDITION.search(folder))
    for folder in (f for f in elsewhere if not any(is_within(f, place) for place in covered)):
        if not os.path.isdir(folder):  # a zip file
            yield _Candidate(os.path.basename(folder), folder, None)
            continue
        for entry in sorted(os.listdir(folder)):
            name = top_level_name(entry)
            location = os.path.join(folder, entry)
            is_module = os.path.isdir(location) if entry == name else entry.endswith(_MODULE_SUFFIXES)
            if is_module and name.isidentifier() and name != "__pycache__":
                yield _Candidate(name, location, hidden_by(name))


def _unowned_in_site_packages(installed: ImportPath, owners: Dict[str, str]) -> Iterator[_Candidate]:
    for site in installed.sites:
        for path, name in _modules_among(site.unowned):
            if name in owners or (name.replace(".", "/") + ".py" in site.disk.files and not _is_source(path)):
                yield _Candidate(name, os.path.join(site.disk.root, path), owners.get(name.partition(".")[0]))


def _ignored_in_the_checkout(worktree: Worktree, hidden_by: Callable[[str], Optional[str]]) -> Iterator[_Candidate]:
    sources = set(worktree.files) if worktree.ignored else set()
    for path, name in _modules_among(worktree.ignored):
        importable_as = re.sub(r"^src\.", "", name)
        if name.replace(".", "/") + ".py" in sources and not _is_source(path):
            yield _Candidate(importable_as, worktree.absolute(path), HIDES_SOURCE)
        elif hidden_by(importable_as):
            yield _Candidate(importable_as, worktree.absolute(path), hidden_by(importable_as))


def _is_source(path: str) -> bool:
    """Return whether it is a plain source, which a package or an extension of the same name wins over."""
    return path.endswith(".py") and not path.endswith("/__init__.py")


def _modules_among(paths: Iterable[str]) -> Iterator[Tuple[str, str]]:
    """Yield each source, extension or package, with its dotted name."""
    for path in paths:
        if path.endswith((".py", *file_kinds.NATIVE_SUFFIXES)):
            *folders, file = path.split("/")
            parts = folders if file == "__init__.py" else [*folders, top_level_name(file)]
            if parts and all(part.isidentifier() for part in parts):
                yield path, ".".join(parts)
