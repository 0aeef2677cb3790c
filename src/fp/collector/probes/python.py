"""The project's interpreter: which one it is, and what it says about itself."""

import json
import os
from typing import Any, Dict, Optional, Tuple

from .. import hashing, kinds, programs
from ..project import is_another_language, project_modules
from ..recorder import Failure
from ..scene import Fact, Scene, once

ANSWER_SECONDS = 60
_PUBLIC = """
    executable version implementation soabi abi_flags prefix base_prefix stdlib sys_path
    user_site markers openssl sqlite
    """.split()


def probe(scene: Scene) -> Optional[Fact]:
    chosen, report = interpreter_of(scene), report_of(scene)
    if not chosen or not report:
        return None
    resolved = os.path.realpath(report["executable"] or chosen[0])
    fact = {key: report[key] for key in _PUBLIC}
    return dict(fact, path=chosen[0], rule=chosen[1], resolved=resolved, digest=hashing.file_digest(resolved))


@once
def interpreter_of(scene: Scene) -> Optional[Tuple[str, str]]:
    """Its path, with links unresolved because a venv depends on that, and the rule that chose it."""
    if scene.python:
        return scene.python
    search_path = scene.environ.get("PATH", os.defpath)
    given = scene.request.get("python")
    if given:
        expanded = scene.home + given[1:] if given.startswith("~/") else given
        found = programs.which(expanded, search_path, scene.workdir)
        if not found:
            raise Failure("`python` is set to {}, which is not a program in {}".format(given, scene.workdir))
        return found, "inventory"
    for name in kinds.VENV_NAMES:
        if os.path.lexists(os.path.join(scene.workdir, name, "bin/python")):
            return os.path.join(scene.workdir, name, "bin/python"), "workdir"
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        active = os.path.join(scene.workdir, scene.environ.get(variable, ""), "bin/python")
        if scene.environ.get(variable) and os.path.exists(active):
            return active, "active"
    found = programs.which("python3", search_path, scene.workdir)
    return (found, "path") if found and not is_another_language(scene) else None


def search_path_of(scene: Scene) -> str:
    """PATH as a command gets it, with the interpreter's folder first."""
    if "PATH" in scene.added:
        return scene.added["PATH"]
    search_path = scene.environ.get("PATH", os.defpath)
    try:
        chosen = interpreter_of(scene)
    except Failure:
        return search_path
    # One that PATH found stays in place: moving /usr/bin up would change which node and make run.
    if not chosen or chosen[1] == "path":
        return search_path
    folder = os.path.dirname(chosen[0])
    return search_path if search_path.split(os.pathsep)[0] == folder else folder + os.pathsep + search_path


@once
def report_of(scene: Scene) -> Optional[Dict[str, Any]]:
    chosen = interpreter_of(scene)
    if not chosen:
        return None
    report: Dict[str, Any] = ask_interpreter(scene, "describe", sorted(project_modules(scene)))
    return report


def ask_interpreter(scene: Scene, question: str, argument: object) -> Any:
    """Call a function of `inside.py` in the project's interpreter."""
    chosen = interpreter_of(scene)
    assert chosen
    if not os.path.exists(chosen[0]):
        raise Failure("{} is a broken link; build the environment again".format(chosen[0]))
    marker = os.urandom(8).hex()
    call = "\nanswer({!r}, {}, {})\n".format(marker, question, ascii(_as_bytes(argument)))
    script = (scene.sources["inside.py"] + call).encode()
    environ = {k: v for k, v in scene.full_environ.items() if k not in ("PYTHONINSPECT", "PYTHONVERBOSE")}
    done = programs.call([chosen[0], "-B", "-"], scene.workdir, environ, script, ANSWER_SECONDS)
    parts = done.out.split(marker.encode())
    if len(parts) != 3:
        too_old = b"SyntaxError" in done.err
        problem = "it is older than Python 3.6" if too_old else done.complaint
        raise Failure("{} cannot describe itself: {}".format(chosen[0], problem))
    return json.loads(os.fsdecode(parts[1]))


def _as_bytes(value: object) -> object:
    """The other interpreter may decode names differently, as 3.6 does without a locale."""
    if isinstance(value, list):
        return list(map(_as_bytes, value))
    return os.fsencode(value) if isinstance(value, str) else value
