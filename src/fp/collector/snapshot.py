"""Runs the probes. Each fact is recorded as soon as it is known, and one failure costs one fact."""

import time
from typing import Callable, Dict, Optional

from fp.collector.channel import Recorder
from fp.collector.context import Fact, ProbeContext
from fp.collector.interface import parts, probers
from fp.collector.probes import clock, git, leftovers, locks, system, tools, tree
from fp.collector.readers import announce_reader
from fp.ecosystems import load
from fp.git.repository import find_root
from fp.protocol.requests import verified_ecosystems
from fp.util.errors import is_bug, reason_for
from fp.util.text import utc_time


def probe_artifacts(context: ProbeContext) -> Optional[Fact]:
    """Compare each package that is installed from a lock with the host's cached archive, by ecosystem."""
    names = verified_ecosystems(context.settings, is_run=context.keeps_stamps)
    in_use = (name for name in names if parts("probe")[name].may_have_packages(context))  # the rest need no import
    found: Fact = {name: [] for name in names}
    found.update((name, load(name, "host.verify").PART(context)) for name in in_use)
    return found if context.settings.verifies_packages or any(found.values()) else None


# A probe returns None for something that is absent, and raises for something that it cannot tell.
PROBES: Dict[str, Callable[[ProbeContext], Optional[Fact]]] = {
    "system": system.probe,
    "clock": clock.probe,
    "environment": system.probe_variables,
    "git": git.probe,
    "tree": tree.probe,
    "locks": locks.probe,
    **{fact: probe for prober in probers() for fact, probe in prober.probes.items()},
    "artifacts": probe_artifacts,
    "tools": tools.probe,
    "indexes": tools.probe_indexes,
    "leftovers": leftovers.probe,
}


def take_snapshot(recorder: Recorder, context: ProbeContext, name: str) -> None:
    root = find_root(context.workdir) or context.workdir
    announce_reader(root)
    started_at = time.time()
    for topic, probe in PROBES.items():
        try:
            recorder.record([name, topic], probe(context))
        except Exception as error:
            if is_bug(error) and context.settings.is_debugging:
                raise
            reason = reason_for(error)
            if is_bug(error):
                reason = f"fp has a bug ({reason}); FP_DEBUG=1 shows where"
            recorder.record([name, "unknown", topic], context.scrub(reason))
    announce_reader(root)  # a run may have begun meanwhile
    if name == "before":
        read_at = min(started_at, context.digests.oldest_reading() or started_at)
        recorder.record(["dependencies_read_at"], utc_time(read_at))
        packed = context.digests.for_the_controller()
        if packed:
            recorder.keep_digests(packed)
    recorder.share(context.objects)
    context.objects.clear()
