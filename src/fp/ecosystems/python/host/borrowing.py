"""Copies a host's Python environment for a fresh checkout, and points its variables there.

Sharing it would not do: an editable install would import the old checkout, and a command that installs something
would change the host's own environment.
"""

import hashlib
import os
import re
import shutil
from typing import Callable, Dict, List, NamedTuple, Optional

from fp.collector.context import ProbeContext, unless_failed
from fp.collector.interface import search_path_of
from fp.collector.parallel import in_parts
from fp.collector.sandbox.checkout import checkout_around, moved_environ, spellings
from fp.collector.sandbox.preparation import Preparation
from fp.ecosystems.python import normalise
from fp.ecosystems.python.host.distributions import record_digest
from fp.ecosystems.python.host.environments import is_conda, is_environment
from fp.ecosystems.python.host.interpreter import ask_interpreter, interpreter_of
from fp.ecosystems.python.host.own_packages import installed_from
from fp.ecosystems.python.host.project import is_another_language, project_modules, project_names
from fp.git.repository import find_root
from fp.project.python_layout import is_venv, prefix_of
from fp.util import subprocesses
from fp.util.files import children, first_block, is_within, path_replacer, read_bytes

_LARGEST_SCRIPT = 32 << 20
_NAMES_A_CHECKOUT = re.compile(r".*\.pth|.*\.egg-link|_.*editable.*\.py|direct_url\.json")


class HostPython(NamedTuple):
    path: str
    rule: str

    @property
    def prefix(self) -> str:
        return prefix_of(self.path)

    @property
    def is_venv(self) -> bool:
        return is_venv(self.prefix)

    @property
    def is_conda(self) -> bool:
        return is_conda(self.prefix) and is_environment(self.prefix)


def host_python(old: ProbeContext) -> Optional[HostPython]:
    chosen = unless_failed(interpreter_of, old)  # one may yet be built
    return HostPython(*chosen) if chosen else None


def usual_place(preparation: Preparation, old: ProbeContext, venv: str) -> Optional[str]:
    """Return the counterpart in the fresh checkout of a venv that is in the old one."""
    old_root = checkout_around(old)
    return preparation.root + venv[len(old_root) :] if is_within(venv, old_root) else None


def copy_venv(preparation: Preparation, old: ProbeContext, venv: str, copy: str) -> None:
    checkouts = [*spellings(old, checkout_around(old)), *_clones_in(preparation, venv)]
    moves = [(checkout, preparation.root) for checkout in checkouts]
    moves += [(spelling, copy) for spelling in spellings(old, venv)]
    preparation.depend_on(venv)
    copy_environment(os.path.realpath(venv), copy, path_replacer(moves))


def _clones_in(preparation: Preparation, venv: str) -> List[str]:
    """List the clones that the venv has the project from. For an active venv, that may not be the workdir."""
    editables = {folder: d.name for folder, d in installed_from(venv, "/").items() if d and d.editable}
    names = project_names(preparation.context) if editables else set()
    roots = (find_root(folder) for folder, name in editables.items() if normalise(name) in names)
    return [root for root in roots if root]


def replace_venv(preparation: Preparation, old: ProbeContext, venv: str, new: str) -> None:
    """Point the variables that named the host's venv at another."""
    olds = [*spellings(old, venv), *filter(None, [usual_place(preparation, old, venv)])]
    replacer = path_replacer([(path, new) for path in olds])
    preparation.change(environ=moved_environ(preparation.context.environ, replacer))


def stand_in_for(preparation: Preparation, old: ProbeContext, python: HostPython, prefix: str) -> str:
    """Return a Python at `prefix` that has the packages of the host's, and can be changed without changing that."""
    if python.is_venv or python.is_conda:
        copy_venv(preparation, old, python.prefix, prefix)
        replace_venv(preparation, old, python.prefix, prefix)
        if python.is_conda:
            preparation.add({"CONDA_PREFIX": prefix})
        return f"{prefix}/bin/{os.path.basename(python.path)}"
    if is_another_language(preparation.context):
        return python.path
    preparation.may_be_kept = False  # it depends on all the machine's packages and scripts
    _put_fresh_sources_first(preparation, old)
    return make_overlay(preparation, old, python.path, prefix)


def _put_fresh_sources_first(preparation: Preparation, old: ProbeContext) -> None:
    """Add the fresh sources to PYTHONPATH, as the machine's Python may have the old ones installed as editable."""
    if not os.path.isdir(old.workdir):
        return
    old_root, root = checkout_around(old), preparation.root
    report = ask_interpreter(old, "describe", sorted(project_modules(old)))
    folders = [os.path.realpath(entry) for entry in report["sys_path"]]
    for origin in filter(None, report["modules"].values()):
        is_package = os.path.basename(origin).startswith("__init__.")
        folders.append(os.path.realpath(os.path.join(origin, "../.." if is_package else "..")))
    ours = [root + f[len(old_root) :] for f in dict.fromkeys(folders) if is_within(f, old_root)]
    ours = [folder for folder in ours if os.path.isdir(folder)]
    if ours:
        have = preparation.context.environ.get("PYTHONPATH")
        preparation.add({"PYTHONPATH": os.pathsep.join(filter(None, [have, *ours]))})


def make_overlay(preparation: Preparation, old: ProbeContext, python: str, prefix: str) -> str:
    """Make a venv that sees the machine's packages and takes any new ones, and return its Python.

    If the machine's own Python can make no venv, that is returned, and pip then refuses to install.
    """
    preparation.add({"PIP_REQUIRE_VIRTUALENV": "1", "PYTHONUSERBASE": _copy_user_site(old, preparation.scratch)})
    argv = [python, "-I", "-m", "venv", "--without-pip", "--system-site-packages", prefix]
    if subprocesses.call(argv, "/", old.environ).code:
        return python
    seen = set(os.listdir(prefix + "/bin"))
    for program in children(*dict.fromkeys(search_path_of(old).split(os.pathsep))):
        name = os.path.basename(program)
        if name not in seen and _is_script_of(python, program):
            with open(os.open(f"{prefix}/bin/{name}", os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
                file.write(re.sub(rb"\A#! *\S+", lambda _: os.fsencode(f"#!{prefix}/bin/python"), read_bytes(program)))
        seen.add(name)
    return prefix + "/bin/python"


def _copy_user_site(old: ProbeContext, scratch: str) -> str:
    """Return a base for `pip install --user` that has what the account's own has."""
    base = scratch + "/user"
    site: Optional[str] = ask_interpreter(old, "describe", [])["user_site"]
    if site and os.path.isdir(site):
        shutil.copytree(site, base + site[site.rindex("/lib/") :], symlinks=True)
    return base


def _is_script_of(python: str, program: str) -> bool:
    """Return whether a script names this Python, in this folder: a venv's Python is a link to the same file."""
    is_small = os.path.isfile(program) and os.path.getsize(program) < 1 << 14
    first_line = re.match(rb"#! *(/\S*python[\d.]*)\s", first_block(program)) if is_small else None
    if not first_line:
        return False
    named = os.fsdecode(first_line.group(1))
    places = ((os.path.realpath(path), os.path.realpath(os.path.dirname(path))) for path in (named, python))
    return len(set(places)) == 1


def copy_environment(old: str, new: str, move: Callable[[str], str]) -> None:
    paths = _copy_folders_and_links(old, new)
    in_parts(lambda part: [shutil.copy2(old + path, new + path) for path in part], paths)
    rehashed: Dict[str, str] = {}
    records: List[str] = []
    for path in paths:
        folder, _, name = path.rpartition("/")
        if name == "RECORD" or (folder == "/conda-meta" and name.endswith(".json")):
            records.append(new + path)
        elif (folder == "/bin" or _NAMES_A_CHECKOUT.fullmatch(name)) and not os.path.islink(new + path):
            _rewrite(new + path, move, rehashed)
    # Only a hash that RECORD had right is replaced, so a file that was edited still shows.
    pattern = re.compile("|".join(map(re.escape, rehashed)) or "(?!)")

    def update_record(text: str) -> str:
        text = move(text) if re.search('(?m)^"?/', text) else text  # poetry writes absolute paths
        return pattern.sub(lambda match: rehashed[match.group()], text)

    for record in records:
        _rewrite(record, update_record, {})


def _copy_folders_and_links(old: str, new: str) -> List[str]:
    """Make the folders and links. Return the files, by what follows `old` in their paths."""
    paths = []
    pending = [""]
    while pending:
        folder = pending.pop()
        os.makedirs(new + folder, exist_ok=True)
        if not os.access(old + folder, os.R_OK):
            continue
        for entry in list(os.scandir(old + folder)):
            path = folder + "/" + entry.name
            if entry.is_symlink() and entry.name != "RECORD":
                os.symlink(_target_in_copy(entry.path, old, new), new + path)
            elif entry.is_dir(follow_symlinks=False):
                pending.append(path)
            elif entry.is_file():
                paths.append(path)
    return paths


def _target_in_copy(link: str, old: str, new: str) -> str:
    written = os.readlink(link)
    target = os.path.normpath(os.path.join(os.path.dirname(link), written))
    if not is_within(target, old):
        return target
    return new + target[len(old) :] if os.path.isabs(written) else written


def _rewrite(path: str, change: Callable[[str], str], rehashed: Dict[str, str]) -> None:
    if os.path.getsize(path) > _LARGEST_SCRIPT:
        return
    before = read_bytes(path)
    after = before if b"\0" in before else os.fsencode(change(os.fsdecode(before)))
    if after != before:
        mode = os.stat(path).st_mode
        os.unlink(path)
        with open(path, "wb") as file:
            file.write(after)
        os.chmod(path, mode)
        rehashed.update(zip(_digests(before), _digests(after)))


def _digests(data: bytes) -> List[str]:
    """Return its digest as RECORD spells it, and as conda-meta does."""
    digest = hashlib.sha256(data).hexdigest()
    return [record_digest(digest).partition("=")[2], digest]
