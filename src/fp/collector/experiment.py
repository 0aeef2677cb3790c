"""For `fp explain`: rebuilds one side in a throwaway checkout, with some things changed, and runs the command."""

import io
import os
import resource
import shutil
import signal
from typing import Any, Dict, List

from . import kinds, programs, redact
from .command import execute
from .fresh import apply_changes, check_out, clear, inside, scratch_folder
from .probes.python import interpreter_of, search_path_of
from .probes.system import LIMITS
from .recorder import Failure
from .repository import find_root
from .scene import Scene
from .staging import refuse_old_paths, stage
from .wire import Wire

LARGEST_MOVED_FILE = 16 << 20


def _rebuild(wire: Wire, old: Scene, scratch: str) -> str:
    """The commit, plus the workdir's own uncommitted and ignored files, copied without leaving the host."""
    root, old_root = check_out(wire, old, scratch), find_root(old.workdir) or old.workdir
    for path in old.request["from_workdir"]:
        source, target = inside(old_root, path), inside(root, path)
        clear(target)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.isdir(source) and not os.path.islink(source):
            shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        elif os.path.lexists(source):
            shutil.copy2(source, target, follow_symlinks=False)
    return root


def extract_job(wire: Wire, old: Scene) -> None:
    """Send this side's version of some files, unless they may hold secrets."""
    known = redact.secret_values(old.environ)
    with scratch_folder(old) as scratch:
        root = _rebuild(wire, old, scratch)
        for path in old.request["paths"]:
            location = inside(root, path)
            if os.path.islink(location):
                wire.send_file(io.BytesIO(os.fsencode(os.readlink(location))), [path, "120000"])
            elif os.path.isfile(location) and os.path.getsize(location) <= LARGEST_MOVED_FILE:
                if kinds.may_hold_secrets(path):
                    continue
                with open(location, "rb") as file:
                    data = file.read()
                if redact.holds_credential(data.decode("latin-1"), known):
                    continue
                wire.send_file(io.BytesIO(data), [path, "100755" if os.access(location, os.X_OK) else "100644"])


def experiment_job(wire: Wire, old: Scene) -> None:
    request = old.request
    refuse_old_paths(old)
    os.umask(int(request["umask"], 8))
    with scratch_folder(old) as scratch:
        root = _rebuild(wire, old, scratch)
        apply_changes(wire, root, request["changes"])
        scene = stage(wire, old, root, scratch, lambda name, value: None)
        environ = {**scene.full_environ, "PATH": search_path_of(scene)}
        for name, value in request["variables"].items():
            environ.pop(name, None)
            if value is not None:
                environ[name] = value.replace("<checkout>", root).replace("<home>", scene.home)
        if request["install"]:
            overlay = _install(scene, request["install"], os.path.join(scratch, "overlay"))
            environ["PYTHONPATH"] = os.pathsep.join(filter(None, [environ.get("PYTHONPATH"), overlay]))
        _set_limits(request["limits"])
        cwd = environ["PWD"] = os.path.realpath(os.path.join(root, request["cwd"]))
        if not programs.is_within(cwd, root):
            raise Failure("the folder {} is not in this checkout".format(request["cwd"]))
        outcome = execute(wire, request["argv"], cwd, environ, redact.secret_values(environ), request["timeout"])
        if outcome.group:
            programs.signal_group(outcome.group, signal.SIGKILL)
    wire.tell("answer", {"outcome": outcome.outcome, "exit_code": outcome.exit_code, "signal": outcome.signal})


def _set_limits(limits: Dict[str, Any]) -> None:
    for name, soft in limits.items():
        hard = resource.getrlimit(LIMITS[name])[1]
        try:
            resource.setrlimit(LIMITS[name], (resource.RLIM_INFINITY if soft is None else soft, hard))
        except ValueError:
            raise Failure("the {} limit cannot be raised that far on this host".format(name)) from None


def _install(scene: Scene, pins: List[str], folder: str) -> str:
    chosen = interpreter_of(scene)
    if not chosen:
        raise Failure("there is no interpreter to install {} for".format(", ".join(pins)))
    uv = programs.which("uv", search_path_of(scene), scene.workdir)
    options = ["install", "--quiet", "--no-deps", "--target", folder, *pins]
    attempts = [[chosen[0], "-m", "pip", *options], [chosen[0], "-c", programs.BUNDLED_PIP, *options]]
    if uv:
        attempts.append([uv, "pip", *options, "--python", chosen[0]])
    for argv in attempts:
        done = programs.call(argv, os.path.dirname(folder), scene.environ, seconds=600)
        if done.code == 0:
            return folder
    raise Failure("cannot install {}: {}".format(", ".join(pins), scene.scrub(done.complaint)))
