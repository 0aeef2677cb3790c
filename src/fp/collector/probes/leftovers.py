"""What earlier work left behind: listeners, processes, environments and caches."""

from .. import processes
from ..bytecode import bytecode_folders
from ..checkout import checkout_of
from ..scene import Fact, Scene

MOST = 20


def probe(scene: Scene) -> Fact:
    checkout = checkout_of(scene)
    inside = [p for p in processes.running(scene, checkout.root) if not p.is_ours]
    owners = {p.pid: p for p in inside}
    listeners = sorted(processes.listeners(scene, list(owners)), key=lambda found: found.pid not in owners)
    caches, bytecode = checkout.leftovers["cache"], bytecode_folders(scene)
    return {
        "listeners": [
            {"address": address, "port": port, "pid": pid if pid in owners else None}
            for address, port, pid in listeners[:MOST]
        ],
        "processes": [
            {"pid": p.pid, "command": processes.command_line(scene, p), "orphan": p.is_orphan}
            for p in sorted(inside, key=lambda p: (all(p.pid != s.pid for s in listeners), not p.is_orphan))[:MOST]
        ],
        "environments": sorted(checkout.leftovers["environment"])[:MOST],
        "caches": sorted(set(caches) - set(bytecode))[:MOST],
        "litter": sorted(checkout.leftovers["litter"])[:MOST],
        "pyc_count": len([name for names in bytecode.values() for name in names if name[-4:] == ".pyc"]),
    }
