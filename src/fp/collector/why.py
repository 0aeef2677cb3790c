"""For `fp why`: where one import would load from, and who asked for its distribution."""

import os
import re
from typing import List, Optional

from . import programs
from .checkout import checkout_of
from .distributions import Distribution, Installed, installed_of
from .probes import locks, python
from .project import normalise, project_modules, project_names
from .recorder import Failure
from .scene import Scene
from .snapshot import require_workdir
from .wire import Wire


def why_job(wire: Wire, scene: Scene) -> None:
    require_workdir(scene)
    name, installed, report = scene.request["name"], installed_of(scene), python.report_of(scene)
    if installed is None or report is None:
        raise Failure("`fp why` is about Python imports, and this project has no Python; `python` would name one")
    module: Optional[str] = name
    origin = python.ask_interpreter(scene, "locate", name)
    owner = installed.by_name.get(normalise(name))
    if not origin and owner:  # a distribution's name, such as PyYAML
        public = sorted(m for m in owner.modules() if m.isidentifier() and not m.startswith("_"))
        module = public[0] if public else None
        origin = python.ask_interpreter(scene, "locate", module) if module else None
    if not origin and name in project_modules(scene):
        origin = checkout_of(scene).absolute(project_modules(scene)[name])
    if origin and os.path.isabs(origin):
        origin = os.path.join(os.path.realpath(os.path.dirname(origin)), os.path.basename(origin))
    if origin:
        owner = _owner(installed, origin)
    answer = {
        "module": module,
        "origin": origin,
        "place": _place(scene, installed, report["stdlib"], origin),
        "distribution": normalise(owner.name) if owner else None,
        "version": owner.version if owner else None,
        "is_project": bool(owner and normalise(owner.name) in project_names(scene)),
        "required_by": _required_by(installed, normalise(owner.name)) if owner else [],
        "folder": os.path.relpath(scene.workdir, checkout_of(scene).root),
        "locks": locks.probe(scene),
    }
    wire.share(scene.objects)
    wire.tell("answer", answer)


def _owner(installed: Installed, origin: str) -> Optional[Distribution]:
    if any(programs.is_within(origin, site.disk.root) for site in installed.sites):
        return installed.owner_of(origin)
    editable = [d for d in installed.by_name.values() if d.editable and programs.is_within(origin, d.editable)]
    return max(editable, key=lambda d: len(d.editable or ""), default=None)


def _place(scene: Scene, installed: Installed, stdlib: str, origin: Optional[str]) -> Optional[str]:
    if not origin:
        return None
    if any(programs.is_within(origin, site.disk.root) for site in installed.sites):
        return "site-packages"
    if not os.path.isabs(origin) or programs.is_within(origin, os.path.realpath(stdlib)):
        return "standard library"
    return "checkout" if programs.is_within(origin, checkout_of(scene).root) else "elsewhere"


def _required_by(installed: Installed, wanted: str) -> List[str]:
    found = set()
    for name, distribution in installed.by_name.items():
        for required, rest in re.findall(r"(?m)^Requires-Dist:\s*([\w.-]+)(.*)", distribution.headers):
            extra = re.search(r"""extra\s*==\s*["']([^"']+)""", rest)
            if normalise(required) == wanted:
                found.add("{}[{}]".format(name, extra.group(1)) if extra else name)
    return sorted(found)
