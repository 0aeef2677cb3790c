"""The project's interpreter: which one it is, and what it says about itself."""

import json
import os
from typing import Any, Dict, Optional

from fp.collector.context import Fact, Interpreter, ProbeContext, once
from fp.collector.probes.python.project import is_another_language, project_modules
from fp.shared import file_kinds, hashing, subprocesses
from fp.shared.errors import ExpectedError

ANSWER_SECONDS = 60
_QUERY = "fp/collector/probes/python/assets/query.py"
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
    return dict(fact, path=chosen.path, rule=chosen.rule, resolved=resolved, digest=hashing.file_digest(resolved))


@once
def interpreter_of(context: ProbeContext) -> Optional[Interpreter]:
    if context.target.interpreter:
        return context.target.interpreter
    search_path = context.environ.get("PATH", os.defpath)
    given = context.settings.python
    if given:
        expanded = context.home + given[1:] if given.startswith("~/") else given
        found = subprocesses.which(expanded, search_path, context.workdir)
        if not found:
            raise ExpectedError(f"`python` is set to {given}, which is not a program in {context.workdir}")
        return Interpreter(found, "inventory")
    for name in file_kinds.VENV_NAMES:
        if os.path.lexists(os.path.join(context.workdir, name, "bin/python")):
            return Interpreter(os.path.join(context.workdir, name, "bin/python"), "workdir")
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        active = os.path.join(context.workdir, context.environ.get(variable, ""), "bin/python")
        if context.environ.get(variable) and os.path.exists(active):
            return Interpreter(active, "active")
    found = subprocesses.which("python3", search_path, context.workdir)
    return Interpreter(found, "path") if found and not is_another_language(context) else None


def search_path_of(context: ProbeContext) -> str:
    """PATH as a command gets it, with the interpreter's folder first."""
    if "PATH" in context.target.added:
        return context.target.added["PATH"]
    search_path = context.environ.get("PATH", os.defpath)
    try:
        chosen = interpreter_of(context)
    except ExpectedError:
        return search_path
    # One that PATH found stays in place: moving /usr/bin up would change which node and make run.
    if not chosen or chosen.rule == "path":
        return search_path
    folder = os.path.dirname(chosen.path)
    return search_path if search_path.split(os.pathsep)[0] == folder else folder + os.pathsep + search_path


@once
def interpreter_info(context: ProbeContext) -> Optional[Dict[str, Any]]:
    chosen = interpreter_of(context)
    if not chosen:
        return None
    report: Dict[str, Any] = ask_interpreter(context, "describe", sorted(project_modules(context)))
    return report


def ask_interpreter(context: ProbeContext, question: str, argument: object) -> Any:
    """Call a function of `assets/query.py` in the project's interpreter."""
    chosen = interpreter_of(context)
    assert chosen
    if not os.path.exists(chosen.path):
        raise ExpectedError(f"{chosen.path} is a broken link; build the environment again")
    marker = os.urandom(8).hex()
    call = f"\nanswer({marker!r}, {question}, {_as_bytes(argument)!a})\n"
    script = (context.assets[_QUERY] + call).encode()
    environ = {k: v for k, v in context.full_environ.items() if k not in ("PYTHONINSPECT", "PYTHONVERBOSE")}
    done = subprocesses.call([chosen.path, "-B", "-"], context.workdir, environ, script, ANSWER_SECONDS)
    parts = done.out.split(marker.encode())
    if len(parts) != 3:
        too_old = b"SyntaxError" in done.err
        problem = "it is older than Python 3.6" if too_old else done.complaint
        raise ExpectedError(f"{chosen.path} cannot describe itself: {problem}")
    return json.loads(os.fsdecode(parts[1]))


def _as_bytes(value: object) -> object:
    """The other interpreter may decode names differently, as 3.6 does without a locale."""
    if isinstance(value, list):
        return list(map(_as_bytes, value))
    return os.fsencode(value) if isinstance(value, str) else value
