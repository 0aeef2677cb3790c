"""Gives a fresh checkout an environment: the one that `setup` builds, else the host's, borrowed."""

import os
import re
import time
from typing import Any, Callable, Dict, List, Mapping, Optional, Tuple

from fp.collector.context import Interpreter, ProbeContext, Target
from fp.collector.execution.command import execute
from fp.collector.probes.python.interpreter import ask_interpreter, interpreter_of
from fp.collector.probes.python.project import project_modules
from fp.collector.recorder import Recorder
from fp.collector.sandbox import venv_copy
from fp.collector.sandbox.node_modules import copy_node_modules
from fp.shared import file_kinds
from fp.shared.errors import ExpectedError
from fp.shared.git.repository import find_root
from fp.shared.paths import is_within, mover
from fp.shared.protocol.messages import Message
from fp.shared.protocol.requests import Command
from fp.shared.redaction import redact

Note = Callable[[str, Any], None]  # records what was done

# These are about the account or the interpreter, even where that lives in the checkout.
_STAYING = ("HOME", "TMPDIR", "SHELL", "XDG_", "SSH_", "CONDA", "PIXI")
# A git hook sets these, and they would point the command's git at the user's own repository.
_GIT_PLACES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|.*OBJECT_DIRECTOR.*|(SHALLOW|GRAFT)_FILE)")


def _checkout_around(old: ProbeContext) -> str:
    return find_root(old.workdir) or old.workdir


def refuse_old_paths(old: ProbeContext, command: Command) -> None:
    """Refuse a command that names the host's own checkout. It would test that, and might change it."""
    old_root = _checkout_around(old)
    without_root = mover([(spelling, "") for spelling in _spellings(old, old_root)])
    if any(without_root(argument) != argument for argument in command.argv):
        raise ExpectedError(f"it names {old_root}, the host's own checkout; use relative paths, or --in-place")


def stage(
    recorder: Recorder, old: ProbeContext, root: str, scratch: str, setup: Optional[str], note: Note
) -> ProbeContext:
    """Prepare the fresh checkout at `root`, and return its context."""
    old_root = _checkout_around(old)
    workdir = os.path.normpath(os.path.join(root, os.path.relpath(old.workdir, old_root)))
    python, venv = _host_interpreter(old)

    # The copy goes where the venv was, unless `setup` may want that place.
    usual_place = root + venv[len(old_root) :] if venv and is_within(venv, old_root) else None
    copy = usual_place if usual_place and not setup else os.path.join(scratch, "venv")
    moves = [(spelling, root) for spelling in _spellings(old, old_root)]
    if venv:
        moves += [(spelling, copy) for spelling in _spellings(old, venv)]
        venv_copy.copy_venv(os.path.realpath(venv), copy, mover(moves))
    target = Target(workdir if os.path.isdir(workdir) else root, _moved_environ(old.environ, mover(moves)))

    if setup:
        _run_setup(recorder, old.at(target), setup, copy + "/bin" if venv else None, note)
    built = _built_interpreter(old.at(target)) if setup else None
    if built:
        environ = _moved_environ(target.environ, mover([(copy, os.path.dirname(os.path.dirname(built)))]))
        target = target._replace(environ=environ, interpreter=Interpreter(built, "setup"))
    elif python and venv:
        target = target._replace(interpreter=Interpreter(f"{copy}/bin/{os.path.basename(python)}", "borrowed"))
        if usual_place and not os.path.lexists(usual_place):
            os.makedirs(os.path.dirname(usual_place), exist_ok=True)
            os.symlink(copy, usual_place)
    elif python:
        added = _lend_without_venv(old, target, old_root, root)
        target = target._replace(added=added, interpreter=Interpreter(python, "borrowed"))

    if os.path.isdir(old_root) and not is_within(root, old_root):
        note("borrowed_node_modules", copy_node_modules(old_root, root))
        target = target._replace(added={**target.added, "FP_OLD_CHECKOUT": old_root})
    return old.at(target)


def _host_interpreter(old: ProbeContext) -> Tuple[Optional[str], Optional[str]]:
    try:
        chosen = interpreter_of(old)
    except ExpectedError:
        return None, None  # `setup` may yet build it
    if not chosen:
        return None, None
    prefix = os.path.dirname(os.path.dirname(chosen.path))
    return chosen.path, prefix if os.path.exists(prefix + "/pyvenv.cfg") else None


def _spellings(old: ProbeContext, folder: str) -> List[str]:
    """A folder may have been reached through a link, and be written down that way."""
    spellings = {folder, os.path.realpath(folder)}
    for hint in (old.environ.get("PWD", ""), old.environ.get("VIRTUAL_ENV", "")):
        while len(hint) > 1:
            if os.path.realpath(hint) == os.path.realpath(folder):
                spellings.add(hint)
            hint = os.path.dirname(hint)
    return sorted(spellings)


def _moved_environ(environ: Mapping[str, str], move: Callable[[str], str]) -> Dict[str, str]:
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


def _run_setup(recorder: Recorder, context: ProbeContext, setup: str, first: Optional[str], note: Note) -> None:
    environ = dict(context.environ, PWD=context.workdir)
    if first:
        environ["PATH"] = first + os.pathsep + environ.get("PATH", os.defpath)
    secrets = redact.secret_values(environ)
    started = time.monotonic()
    secrets += redact.masked_parts(setup, context.scrub(setup))
    argv = ["/bin/sh", "-ec", setup]
    timeout = context.command.timeout if context.command else None
    outcome = execute(recorder, argv, context.workdir, environ, secrets, timeout, [Message.SETUP_OUTPUT] * 2)
    seconds = round(time.monotonic() - started, 3)
    note("setup", {"code": context.scrub(setup), "exit_code": outcome.exit_code, "seconds": seconds})
    if outcome.exit_code != 0:
        how = f"exit status {outcome.exit_code}" if outcome.exit_code else outcome.reason or "a signal"
        raise ExpectedError(f"`setup` failed ({how}): {context.scrub(setup)}")


def _built_interpreter(context: ProbeContext) -> Optional[str]:
    for candidate in (context.settings.python, *(name + "/bin/python" for name in file_kinds.VENV_NAMES)):
        if candidate and "/" in candidate and not candidate.startswith(("/", "~", "..")):
            if os.path.exists(os.path.join(context.workdir, candidate)):
                return os.path.normpath(os.path.join(context.workdir, candidate))
    return None


def _lend_without_venv(old: ProbeContext, fresh: Target, old_root: str, root: str) -> Dict[str, str]:
    """Return the variables that put the fresh checkout ahead of the old one, for a Python that cannot be copied."""
    chosen = interpreter_of(old)
    added = {"PATH": fresh.environ.get("PATH", os.defpath)} if chosen and chosen.rule == "path" else {}
    if not os.path.isdir(old.workdir):
        return added
    report = ask_interpreter(old, "describe", sorted(project_modules(old)))
    folders = [os.path.realpath(entry) for entry in report["sys_path"]]
    for origin in filter(None, report["modules"].values()):
        is_package = os.path.basename(origin).startswith("__init__.")
        folders.append(os.path.realpath(os.path.join(origin, "../.." if is_package else "..")))
    ours = [root + f[len(old_root) :] for f in dict.fromkeys(folders) if is_within(f, old_root)]
    ours = [folder for folder in ours if os.path.isdir(folder)]
    if ours:
        added["PYTHONPATH"] = os.pathsep.join(filter(None, [fresh.environ.get("PYTHONPATH"), *ours]))
    return added
