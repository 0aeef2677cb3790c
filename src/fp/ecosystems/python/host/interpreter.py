"""The project's interpreter: which one it is, and what it says about itself."""

import json
import os
from typing import Any, Dict, Optional

from fp.collector.context import Fact, Interpreter, ProbeContext, once, unless_failed
from fp.ecosystems.python.host import environments
from fp.ecosystems.python.host.environments import FoundEnvironment, ProjectDir, find_environment
from fp.ecosystems.python.host.project import is_another_language, project_modules
from fp.project.argv import launcher_in
from fp.project.python_layout import python_in
from fp.util import subprocesses
from fp.util.errors import StepError

ANSWER_SECONDS = 60
_CHOSEN_BY_THE_USER = ("inventory", "workdir", "active")
_QUERY = "fp/ecosystems/python/host/assets/query.py"
_PUBLIC = """
    executable version implementation soabi abi_flags prefix base_prefix stdlib sys_path
    user_site markers openssl sqlite
    """.split()


def probe(context: ProbeContext) -> Optional[Fact]:
    chosen, report = interpreter_of(context), interpreter_info(context)
    if not chosen or not report:
        return None
    resolved = os.path.realpath(report["executable"] or chosen.path)
    fact = {key: report[key] for key in _PUBLIC}
    fact.update(path=chosen.path, rule=chosen.rule, resolved=resolved, digest=context.digests.of_program(resolved))
    return dict(fact, environment=_environment(context, report["prefix"]))


def _environment(context: ProbeContext, prefix: str) -> Fact:
    place = project_dir_of(context)
    maker = environments.maker_of(prefix, place)
    every = (other for manager in environments.MANAGERS for other in manager.environments(place))
    return {
        "maker": maker,
        "follows_lock": maker not in environments.BY_NAME or environments.BY_NAME[maker].follows_lock(place),
        "main_manager": environments.main_manager(place),
        "others": sorted({other for other in every if os.path.realpath(other) != os.path.realpath(prefix)}),
    }


def project_dir_of(context: ProbeContext) -> ProjectDir:
    return ProjectDir(context.workdir, context.full_environ)


@once
def found_environment(context: ProbeContext) -> Optional[FoundEnvironment]:
    """Find the project's environment. For a command, that is not tox's or nox's, which it would start itself."""
    if not os.path.isdir(context.workdir) and not context.full_environ.get("VIRTUAL_ENV"):
        return None
    return find_environment(project_dir_of(context), context.settings.environment, per_run=not context.command)


@once
def interpreter_of(context: ProbeContext) -> Optional[Interpreter]:
    if context.target.interpreter:
        return context.target.interpreter
    search_path = context.environ.get("PATH", os.defpath)
    given = context.settings.python
    if given:
        expanded = context.home + given[1:] if given.startswith("~/") else given
        program = subprocesses.which(expanded, search_path, context.workdir)
        if not program:
            raise StepError(f"`python` is set to {given}, which is not a program in {context.workdir}")
        return Interpreter(program, "inventory")
    found = found_environment(context)
    if found and os.path.lexists(python_in(found.prefix)):
        if found.rule in _CHOSEN_BY_THE_USER or not is_another_language(context):
            return Interpreter(python_in(found.prefix), found.rule)
    program = subprocesses.which("python3", search_path, context.workdir)
    return Interpreter(program, "path") if program and not is_another_language(context) else None


def with_interpreter(context: ProbeContext, search_path: str) -> str:
    """Return PATH with the interpreter's folder in it."""
    chosen = unless_failed(interpreter_of, context)
    # One that PATH found stays in place: moving /usr/bin up would change which node and make run.
    if not chosen or chosen.rule == "path":
        return search_path
    folder = os.path.dirname(chosen.path)
    if _goes_first(context, chosen):
        return search_path if search_path.split(os.pathsep)[0] == folder else folder + os.pathsep + search_path
    return search_path if folder in search_path.split(os.pathsep) else search_path + os.pathsep + folder


def _goes_first(context: ProbeContext, chosen: Interpreter) -> bool:
    """Return whether it leads PATH. One that fp only found overrules neither the user's shell nor a launcher."""
    if context.target.interpreter or chosen.rule in _CHOSEN_BY_THE_USER:
        return True
    return context.settings.is_bare_login and context.command is not None and not launcher_in(context.command.argv)


@once
def interpreter_info(context: ProbeContext) -> Optional[Dict[str, Any]]:
    return ask_interpreter(context, "describe", sorted(project_modules(context))) if interpreter_of(context) else None


def ask_interpreter(context: ProbeContext, question: str, argument: object) -> Any:
    """Call a function of `assets/query.py` in the project's interpreter."""
    chosen = interpreter_of(context)
    assert chosen
    if not os.path.exists(chosen.path):
        raise StepError(f"{chosen.path} is a broken link; build the environment again")
    marker = os.urandom(8).hex()
    call = f"\nanswer({marker!r}, {question}, {_as_bytes(argument)!a})\n"
    script = (context.assets[_QUERY] + call).encode()
    environ = {k: v for k, v in context.full_environ.items() if k not in ("PYTHONINSPECT", "PYTHONVERBOSE")}
    done = subprocesses.call([chosen.path, "-B", "-"], context.workdir, environ, script, ANSWER_SECONDS)
    parts = done.out.split(marker.encode())
    if len(parts) != 3:
        too_old = b"SyntaxError" in done.err
        problem = "it is older than Python 3.6" if too_old else done.complaint
        raise StepError(f"{chosen.path} cannot describe itself: {problem}")
    return json.loads(os.fsdecode(parts[1]))


def _as_bytes(value: object) -> object:
    """Encode each name, as the other interpreter may decode names differently, like 3.6 without a locale."""
    if isinstance(value, list):
        return list(map(_as_bytes, value))
    return os.fsencode(value) if isinstance(value, str) else value
