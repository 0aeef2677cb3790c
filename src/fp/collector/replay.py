"""Runs a command at an exact commit: in a fresh checkout, or in the workdir if it already holds that content."""

import os
from typing import Any, Optional

from . import programs
from .checkout import checkout_of
from .contents import contents_of
from .fresh import apply_changes, check_out, scratch_folder
from .probes.python import search_path_of
from .recorder import Failure, reason_for
from .run import announce, record_run, refuse
from .scene import Scene
from .snapshot import require_workdir
from .staging import refuse_old_paths, stage
from .wire import Wire


def replay_job(wire: Wire, old: Scene) -> None:
    def note(name: str, value: Any) -> None:
        wire.record(["replay", name], value)

    if old.request["in_place"]:
        require_workdir(old)
        return record_run(wire, old, _unexpected_content)
    announce(wire, old)
    with scratch_folder(old, old.request["keep"]) as scratch:
        try:
            refuse_old_paths(old)
            root = check_out(wire, old, scratch)
            if old.request["keep"]:
                note("kept", root)
            apply_changes(wire, root, old.request["changes"])
            scene = stage(wire, old, root, scratch, note)
        except (Failure, OSError) as error:
            return refuse(wire, reason_for(error))
        return record_run(wire, scene, _unexpected_content, end_leftovers=not old.request["keep"])


def _unexpected_content(scene: Scene) -> Optional[str]:
    """The last check before the command starts: are these the bytes that were asked for?"""
    checkout, contents, request = checkout_of(scene), contents_of(scene), scene.request
    parcel = request["parcels"][0]
    place = "the workdir" if request["in_place"] else "the fresh checkout"
    if checkout.head[1] != parcel["tree"]:
        found = checkout.git_failure or "it is at {}".format((checkout.head[0] or "no commit")[:7])
        return "{} does not hold {}: {}".format(place, parcel["commit"][:7], found)
    # What `setup` creates is left to the comparison with the original, as is a submodule that nobody has.
    excused = () if request["in_place"] else ("untracked", "empty")
    wrong = {path for path, state in contents.dirty.items() if state not in excused} - set(request["changes"])
    wrong.update(path for path, entry in request["expected"].items() if contents.listing.get(path) != entry)
    wrong.update(contents.unreadable)
    if wrong:
        more = " and {} more".format(len(wrong) - 5) if len(wrong) > 5 else ""
        return "{} departs from {} in {}{}".format(place, parcel["commit"][:7], ", ".join(sorted(wrong)[:5]), more)
    return _borrowed_program(scene)


def _borrowed_program(scene: Scene) -> Optional[str]:
    """PATH may lead to something that was built in the workdir, from other sources."""
    old_root, name = scene.added.get("FP_OLD_CHECKOUT"), scene.request["argv"][0]
    program = programs.which(name, search_path_of(scene), scene.workdir)
    is_interpreters = program and scene.python and os.path.dirname(program) == os.path.dirname(scene.python[0])
    if old_root and program and programs.is_within(program, old_root) and not is_interpreters:
        return "{} is {}, in the host's own checkout; have `setup` build it".format(name, program)
    return None
