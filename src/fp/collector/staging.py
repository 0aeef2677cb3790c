"""Gives a fresh checkout an environment: the one that `setup` builds, else the host's, borrowed."""

import os
import re
import time
from typing import Any, Callable, Dict, List, Optional, Tuple

from . import borrow, kinds, programs, redact
from .command import execute
from .probes.python import ask_interpreter, interpreter_of
from .project import project_modules
from .recorder import Failure, Recorder
from .repository import find_root
from .scene import Scene

Note = Callable[[str, Any], None]  # records what was done

# These are about the account or the interpreter, even where that lives in the checkout.
_STAYING = ("HOME", "TMPDIR", "SHELL", "XDG_", "SSH_", "CONDA", "PIXI")
# A git hook sets these, and they would point the command's git at the user's own repository.
_GIT_PLACES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|.*OBJECT_DIRECTOR.*|(SHALLOW|GRAFT)_FILE)")


def root_of(old: Scene) -> str:
    return find_root(old.workdir) or old.workdir


def refuse_old_paths(old: Scene) -> None:
    """Such a command would test the workdir, and might change it."""
    without_root = borrow.mover([(spelling, "") for spelling in _spellings(old, root_of(old))])
    if any(without_root(argument) != argument for argument in old.request["argv"]):
        fix = "use relative paths, or --in-place"
        raise Failure("it names {}, the host's own checkout; {}".format(root_of(old), fix))


def stage(recorder: Recorder, old: Scene, root: str, scratch: str, note: Note) -> Scene:
    """The scene of the fresh checkout at `root`."""
    old_root, setup = root_of(old), old.request.get("setup")
    workdir = os.path.normpath(os.path.join(root, os.path.relpath(old.workdir, old_root)))
    python, venv = _host_interpreter(old)
    # The copy goes where the venv was, unless `setup` may want that place.
    usual_place = root + venv[len(old_root) :] if venv and programs.is_within(venv, old_root) else None
    copy = usual_place if usual_place and not setup else os.path.join(scratch, "venv")
    moves = [(spelling, root) for spelling in _spellings(old, old_root)]
    if venv:
        moves += [(spelling, copy) for spelling in _spellings(old, venv)]
        borrow.copy_venv(os.path.realpath(venv), copy, borrow.mover(moves))
    environ = _moved_environ(old.environ, borrow.mover(moves))
    scene = Scene(workdir if os.path.isdir(workdir) else root, environ, old.request, old.sources)
    if setup:
        _run_setup(recorder, scene, setup, copy + "/bin" if venv else None, note)

    built = _built_interpreter(scene) if setup else None
    if built:
        scene.python = built, "setup"
        scene.environ = _moved_environ(environ, borrow.mover([(copy, os.path.dirname(os.path.dirname(built)))]))
    elif python and venv:
        scene.python = os.path.join(copy, "bin", os.path.basename(python)), "borrowed"
        if usual_place and not os.path.lexists(usual_place):
            os.makedirs(os.path.dirname(usual_place), exist_ok=True)
            os.symlink(copy, usual_place)
    elif python:
        scene.python = python, "borrowed"
        _lend_without_venv(old, scene, old_root, root)
    if os.path.isdir(old_root) and not programs.is_within(root, old_root):
        note("borrowed_node_modules", borrow.copy_node_modules(old_root, root))
        scene.added["FP_OLD_CHECKOUT"] = old_root
    return scene


def _host_interpreter(old: Scene) -> Tuple[Optional[str], Optional[str]]:
    try:
        chosen = interpreter_of(old)
    except Failure:
        return None, None  # `setup` may yet build it
    if not chosen:
        return None, None
    prefix = os.path.dirname(os.path.dirname(chosen[0]))
    return chosen[0], prefix if os.path.exists(prefix + "/pyvenv.cfg") else None


def _spellings(old: Scene, folder: str) -> List[str]:
    """A folder may have been reached through a link, and be written down that way."""
    spellings = {folder, os.path.realpath(folder)}
    for hint in (old.environ.get("PWD", ""), old.environ.get("VIRTUAL_ENV", "")):
        while len(hint) > 1:
            if os.path.realpath(hint) == os.path.realpath(folder):
                spellings.add(hint)
            hint = os.path.dirname(hint)
    return sorted(spellings)


def _moved_environ(environ: Dict[str, str], move: Callable[[str], str]) -> Dict[str, str]:
    moved = {
        name: value if name.startswith(_STAYING) else move(value)
        for name, value in environ.items()
        if not _GIT_PLACES.fullmatch(name)
    }
    if "PATH" in environ:
        entries = environ["PATH"].split(os.pathsep)
        # An ignored folder of tools has no counterpart in the fresh checkout, and stays.
        moved["PATH"] = os.pathsep.join(
            move(entry) if os.path.isdir(move(entry)) or "node_modules" in entry else entry for entry in entries
        )
    return moved


def _run_setup(recorder: Recorder, scene: Scene, setup: str, first: Optional[str], note: Note) -> None:
    environ = dict(scene.environ, PWD=scene.workdir)
    if first:
        environ["PATH"] = first + os.pathsep + environ.get("PATH", os.defpath)
    secrets, started = redact.secret_values(environ), time.monotonic()
    secrets += redact.masked_parts(setup, scene.scrub(setup))
    argv, timeout = ["/bin/sh", "-ec", setup], scene.request.get("timeout")
    outcome = execute(recorder, argv, scene.workdir, environ, secrets, timeout, ("setup", "setup"))
    seconds = round(time.monotonic() - started, 3)
    note("setup", {"code": scene.scrub(setup), "exit_code": outcome.exit_code, "seconds": seconds})
    if outcome.exit_code != 0:
        how = "exit status {}".format(outcome.exit_code) if outcome.exit_code else outcome.reason or "a signal"
        raise Failure("`setup` failed ({}): {}".format(how, scene.scrub(setup)))


def _built_interpreter(scene: Scene) -> Optional[str]:
    for candidate in (scene.request.get("python"), *(name + "/bin/python" for name in kinds.VENV_NAMES)):
        if candidate and "/" in candidate and not candidate.startswith(("/", "~", "..")):
            if os.path.exists(os.path.join(scene.workdir, candidate)):
                return os.path.normpath(os.path.join(scene.workdir, candidate))
    return None


def _lend_without_venv(old: Scene, scene: Scene, old_root: str, root: str) -> None:
    """A system or conda interpreter cannot be copied, so the fresh checkout goes ahead of the old one."""
    chosen = interpreter_of(old)
    if chosen and chosen[1] == "path":
        scene.added["PATH"] = scene.environ.get("PATH", os.defpath)
    if not os.path.isdir(old.workdir):
        return
    report = ask_interpreter(old, "describe", sorted(project_modules(old)))
    folders = [os.path.realpath(entry) for entry in report["sys_path"]]
    for origin in filter(None, report["modules"].values()):
        is_package = os.path.basename(origin).startswith("__init__.")
        folders.append(os.path.realpath(os.path.join(origin, "../.." if is_package else "..")))
    ours = [root + f[len(old_root) :] for f in dict.fromkeys(folders) if programs.is_within(f, old_root)]
    ours = [folder for folder in ours if os.path.isdir(folder)]
    if ours:
        scene.added["PYTHONPATH"] = os.pathsep.join(filter(None, [scene.environ.get("PYTHONPATH"), *ours]))
