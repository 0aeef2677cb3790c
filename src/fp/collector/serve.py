"""The entry point of a pushed collector: read one request, do its job, send the end frame."""

import gc
import os
import sys
import time
from typing import Dict

from .login import login_environment
from .recorder import reason_for
from .scene import Scene
from .wire import Lost, Wire

# Each job's module and function. Only that module, and what it imports, is sent and loaded.
# Every request has `python`, `watch_env`, `own_files` and `secrets`. Those that run a command add `argv`, `cwd`
# and `timeout`; those that build a checkout add `parcels` and `setup`. The rest is each job's own.
JOBS = {
    "snapshot": ("snapshot", "snapshot_job"),
    "ping": ("snapshot", "ping_job"),
    "run": ("run", "run_job"),
    "replay": ("replay", "replay_job"),
    "experiment": ("experiment", "experiment_job"),
    "extract": ("experiment", "extract_job"),
    "describe": ("parcels", "describe_job"),
    "pack": ("parcels", "pack_job"),
    "pull": ("left_receipts", "pull_job"),
    "why": ("why", "why_job"),
}


def main(sources: Dict[str, str]) -> None:
    nonce, patience, workdir, lc_ctype = sys.argv[1:5]
    try:
        os.chdir("/")  # so that this process is nobody's leftover
        wire = Wire(sources, nonce, float(patience) or None)
        wire.tell("hello", time.time())
        request = wire.receive()
        if request["job"] != "snapshot":
            gc.enable()  # the bootstrap turned it off: a snapshot makes many objects and no garbage
        try:
            module, function = JOBS[request["job"]]
            job = getattr(__import__("{}.{}".format(__package__, module), fromlist=[function]), function)
            job(wire, Scene(workdir, login_environment(lc_ctype), request, sources))
        except Exception as error:
            wire.tell("failure", reason_for(error))
        else:
            wire.send("end")
    except Lost:
        pass
    except Exception as error:  # before there is a wire to say it on
        os.write(2, os.fsencode(reason_for(error)))
    finally:
        os._exit(0)  # the wire's threads must not delay or disturb the exit
