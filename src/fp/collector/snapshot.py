"""Runs the probes. Each fact is recorded as soon as it is known, and one failure costs one fact."""

import os
from typing import Callable, Dict, Optional

from .probes import (
    clock,
    environment,
    git,
    imports,
    indexes,
    leftovers,
    locks,
    node,
    packages,
    python,
    system,
    tools,
    tree,
)
from .recorder import Failure, Recorder, reason_for
from .scene import Fact, Scene
from .wire import Wire

# A probe returns None for something that is absent, and raises for something that it cannot tell.
PROBES: Dict[str, Callable[[Scene], Optional[Fact]]] = {
    "system": system.probe,
    "clock": clock.probe,
    "environment": environment.probe,
    "git": git.probe,
    "tree": tree.probe,
    "locks": locks.probe,
    "python": python.probe,
    "packages": packages.probe,
    "imports": imports.probe,
    "node": node.probe,
    "tools": tools.probe,
    "indexes": indexes.probe,
    "leftovers": leftovers.probe,
}


def require_workdir(scene: Scene) -> None:
    if not os.path.isdir(scene.workdir):
        problem = "is not a folder" if os.path.exists(scene.workdir) else "does not exist"
        raise Failure("the workdir {} {}; set `workdir` to the checkout".format(scene.workdir, problem))
    if not os.access(scene.workdir, os.R_OK | os.X_OK):
        raise Failure("this user may not read the workdir {}".format(scene.workdir))


def take_snapshot(recorder: Recorder, scene: Scene, name: str) -> None:
    for topic, probe in PROBES.items():
        try:
            recorder.record([name, topic], probe(scene))
        except Exception as error:
            recorder.record([name, "unknown", topic], scene.scrub(reason_for(error)))
    recorder.share(scene.objects)
    scene.objects.clear()


def snapshot_job(recorder: Recorder, scene: Scene) -> None:
    require_workdir(scene)
    take_snapshot(recorder, scene, "before")


def ping_job(wire: Wire, scene: Scene) -> None:
    try:
        if not scene.request["has_workdir"]:
            raise Failure("it has no workdir; set `workdir` to the checkout there, or pass --workdir")
        require_workdir(scene)
    except Failure as error:
        return wire.tell("answer", {"python": None, "workdir_problem": str(error)})
    report = python.report_of(scene)
    return wire.tell("answer", {"python": report["version"] if report else None, "workdir_problem": None})
