"""For `fp pull`: sends the receipts that the one-file collector left in a checkout."""

import fcntl
import os

from . import hashing, kinds
from .repository import find_root
from .scene import Scene
from .snapshot import require_workdir
from .wire import Wire


def pull_job(wire: Wire, scene: Scene) -> None:
    require_workdir(scene)
    folders = {os.path.join(folder, kinds.STORE) for folder in (scene.workdir, find_root(scene.workdir)) if folder}
    found = {
        name: os.path.join(folder, name)
        for folder in folders
        if os.path.isdir(folder)
        for name in os.listdir(folder)
        if name.endswith(".json") and not os.path.islink(os.path.join(folder, name))
    }
    for name in wire.ask("offer-files", sorted(found)):
        try:
            fd, status = hashing.open_regular(found[name])
            with os.fdopen(fd, "rb") as file:
                fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
                if status.st_size > scene.request["largest"]:
                    wire.tell("skipped", [name, "it is too large"])
                else:
                    wire.send_file(file, name)
        except (BlockingIOError, FileNotFoundError):
            continue  # its command is still running, or has just finished
        except OSError as error:
            wire.tell("skipped", [name, error.strerror])
