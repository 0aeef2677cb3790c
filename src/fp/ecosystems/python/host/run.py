"""Finds out which Python a command ran."""

import glob
import os
import re
from typing import Dict, Optional, Tuple

from fp.collector.context import Fact, Interpreter, ProbeContext, Target, unless_failed
from fp.collector.execution.observer import RunObserver
from fp.collector.interface import RunWatcher
from fp.collector.worktree.walk import root_of
from fp.ecosystems.conda import CONDA_PROGRAMS
from fp.ecosystems.python.host import environments
from fp.ecosystems.python.host.environments import is_environment
from fp.ecosystems.python.host.interpreter import interpreter_info, interpreter_of, project_dir_of
from fp.ecosystems.python.host.project import is_another_language
from fp.project.argv import LAUNCHERS, is_python, launcher_in
from fp.project.python_layout import python_in
from fp.runners.notes import notes
from fp.runners.results import Results
from fp.util.errors import StepError
from fp.util.files import first_block


class PythonWatcher(RunWatcher):
    def is_in_use(self, context: ProbeContext) -> bool:
        return not is_another_language(context)

    def before_run(self, context: ProbeContext, target: Target, program: Optional[str]) -> Target:
        if not program or not context.command or launcher_in(context.command.argv):
            return target
        return target._replace(interpreter=_interpreter_named_by(context, program) or target.interpreter)

    def after_run(self, before: ProbeContext, observer: RunObserver, results: Results) -> Tuple[Target, Fact]:
        launcher = launcher_in(before.command.argv) if before.command else None
        try:
            other = _other_interpreter(before, observer, results, launcher)
        except StepError as error:
            return before.target, {"interpreter_unknown": str(error)}
        target = before.target._replace(interpreter=other or before.target.interpreter)
        return target, {"environment": "after" if other or launcher else "before"}


def _interpreter_named_by(context: ProbeContext, program: str) -> Optional[Interpreter]:
    """Return the Python that the program is, or that its first line names, unless that is the project's."""
    if not is_python(program):
        shebang = re.match(r"#! ?(/\S+)\s", os.fsdecode(first_block(program)[:500]))
        if not shebang or not is_python(shebang.group(1)):
            return None
        program = shebang.group(1)
    try:
        own = interpreter_of(context)
    except StepError:
        return None
    is_own = own and os.path.realpath(os.path.dirname(own.path)) == os.path.realpath(os.path.dirname(program))
    return None if is_own or "/shims/" in program else Interpreter(program, "command")


def _other_interpreter(
    before: ProbeContext, observer: RunObserver, results: Results, launcher: Optional[str]
) -> Optional[Interpreter]:
    """Return the interpreter that ran, if that is not the project's. Raise if there is no telling."""
    own = unless_failed(interpreter_info, before)
    own_prefix = os.path.realpath(own["prefix"]) if own else None
    seen = results.interpreters or _tox_environments(before, observer) or _started_interpreters(observer)
    if not seen and launcher not in (None, "uv"):  # uv's is the workdir's venv, whatever it runs there
        seen = _kept_by(before, launcher)
    if not seen or list(seen) == [own_prefix]:
        return None
    if own_prefix in seen and not results.interpreters and not launcher:
        return None  # the others were helpers
    if len(seen) > 1:
        raise StepError("the command ran several interpreters: " + ", ".join(sorted(seen.values())))
    (path,) = seen.values()
    if not os.path.exists(path):
        raise StepError(f"the command ran {path}, which was removed before fp could look at it")
    is_helper = not own and not results.interpreters and is_another_language(before)  # such as node-gyp
    return None if is_helper else Interpreter(path, "observed")


def _started_interpreters(observer: RunObserver) -> Dict[str, str]:
    """Return, by prefix, the Pythons that fp's hook saw, other than those that ran a launcher."""
    return {
        os.path.realpath(prefix): path
        for path, prefix, started_as in notes(observer.folder, "interpreters")
        if not LAUNCHERS.intersection(started_as) and os.path.exists(path)
    }


def _tox_environments(context: ProbeContext, observer: RunObserver) -> Dict[str, str]:
    """Return those that tox wrote a log in. It gives its commands a clean environment, which shuts fp's hook out."""
    logs = glob.glob(glob.escape(root_of(context)) + "/.tox/*/log/*.log")
    used = {os.path.dirname(os.path.dirname(log)) for log in logs if os.stat(log).st_mtime_ns >= observer.started_ns}
    return {os.path.realpath(folder): python_in(folder) for folder in used}


def _kept_by(context: ProbeContext, launcher: Optional[str]) -> Dict[str, str]:
    """Return the environment that a launcher keeps. One that sets PYTHONPATH shuts fp's hook out too."""
    place, argv = project_dir_of(context), context.command.argv if context.command else ()
    manager = environments.BY_NAME.get("conda" if launcher in CONDA_PROGRAMS else launcher or "")
    kept = manager.environments(place) if manager else []
    if launcher in CONDA_PROGRAMS:
        every = filter(is_environment, environments.conda_environments(place))
        kept = [prefix for prefix in every if os.path.basename(prefix) in argv][:1] or kept
    for names in (argv, ["default"]):
        kept = [prefix for prefix in kept if os.path.basename(prefix) in names] or kept
    if len(kept) != 1:
        raise StepError("the command prepares its own environment, and started no Python that fp could see")
    return {os.path.realpath(prefix): python_in(prefix) for prefix in kept if os.path.exists(python_in(prefix))}


PART = PythonWatcher()
