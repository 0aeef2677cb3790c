"""For `fp why`: where one import would load from, and who asked for its distribution."""

import os
import re
from typing import List, Optional

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.probes import locks
from fp.collector.workdir import require_workdir
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.python import normalise
from fp.ecosystems.python.host import interpreter
from fp.ecosystems.python.host.distributions import InstalledDistribution
from fp.ecosystems.python.host.packages import ImportPath, import_path_of
from fp.ecosystems.python.host.project import project_modules, project_names
from fp.protocol.messages import Message
from fp.protocol.requests import IN_STDLIB, LocateImport
from fp.util.errors import StepError
from fp.util.files import in_real_folder, is_within


def why_job(channel: ControllerChannel, context: ProbeContext, request: LocateImport) -> None:
    require_workdir(context)
    name = request.name
    installed = import_path_of(context)
    report = interpreter.interpreter_info(context)
    if installed is None or report is None:
        raise StepError("`fp why` is about Python imports, and this project has no Python; `python` would name one")
    module: Optional[str] = name
    origin = interpreter.ask_interpreter(context, "locate", name)
    owner = installed.by_name.get(normalise(name))
    if not origin and owner:  # a distribution's name, such as PyYAML
        public = sorted(m for m in owner.modules() if m.isidentifier() and not m.startswith("_"))
        module = public[0] if public else None
        origin = interpreter.ask_interpreter(context, "locate", module) if module else None
    if not origin and name in project_modules(context):
        origin = worktree_of(context).absolute(project_modules(context)[name])
    if origin and os.path.isabs(origin):
        origin = in_real_folder(origin)
    if origin:
        owner = _owner(installed, origin)
    answer = {
        "module": module,
        "origin": origin,
        "place": _place(context, installed, report["stdlib"], origin),
        "distribution": normalise(owner.name) if owner else None,
        "version": owner.version if owner else None,
        "is_project": bool(owner and normalise(owner.name) in project_names(context)),
        "required_by": _required_by(installed, normalise(owner.name)) if owner else [],
        "folder": os.path.relpath(context.workdir, worktree_of(context).root),
        "locks": locks.probe(context),
    }
    channel.share(context.objects)
    channel.tell(Message.ANSWER, answer)


def _owner(installed: ImportPath, origin: str) -> Optional[InstalledDistribution]:
    if any(is_within(origin, site.disk.root) for site in installed.sites):
        return installed.owner_of(origin)
    editable = [d for d in installed.by_name.values() if d.editable and is_within(origin, d.editable)]
    return max(editable, key=lambda d: len(d.editable or ""), default=None)


def _place(context: ProbeContext, installed: ImportPath, stdlib: str, origin: Optional[str]) -> Optional[str]:
    if not origin:
        return None
    if any(is_within(origin, site.disk.root) for site in installed.sites):
        return "site-packages"
    if not os.path.isabs(origin) or is_within(origin, os.path.realpath(stdlib)):
        return IN_STDLIB
    return "checkout" if is_within(origin, worktree_of(context).root) else "elsewhere"


def _required_by(installed: ImportPath, wanted: str) -> List[str]:
    found = set()
    for name, distribution in installed.by_name.items():
        for required, rest in re.findall(r"(?m)^Requires-Dist:\s*([\w.-]+)(.*)", distribution.headers):
            extra = re.search(r"""extra\s*==\s*["']([^"']+)""", rest)
            if normalise(required) == wanted:
                found.add(f"{name}[{extra.group(1)}]" if extra else name)
    return sorted(found)
