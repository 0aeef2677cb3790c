"""Which machine this is, and the limits and variables that a process has on it."""

import os
import re
import resource
from typing import Dict, Optional

from fp.collector import change_times
from fp.collector.context import Fact, ProbeContext
from fp.collector.probes.start_up_files import places_of_variables
from fp.protocol.machine import LIMITS, account, machine_digest
from fp.protocol.requests import BY_SERVICES
from fp.redaction.names import is_secret_variable
from fp.runners.options import BEHAVIOUR, SETTINGS, option_named
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import is_within, read_text


def probe(context: ProbeContext) -> Fact:
    uname, user = os.uname(), account()
    umask = os.umask(0o022)
    os.umask(umask)
    return {
        "hostname": uname.nodename,
        "user": user.pw_name if user else None,
        "uid": os.getuid(),
        "os": uname.sysname,
        "distribution": _distribution(),
        "kernel": uname.release,
        "architecture": uname.machine,
        "libc": _libc(),
        "shell": context.environ.get("SHELL"),
        "workdir": context.workdir,
        "home": context.home,
        "umask": f"{umask:03o}",
        "limits": _limits(),
        "boot_id": _boot_id(context),
        "machine": machine_digest(),
        "folds_case": _folds_case(context.workdir),
        "cpus": _cpus(),
        "file_systems": {"workdir": file_system_of(context.workdir), "TMPDIR": file_system_of(temporary_of(context))},
    }


def temporary_of(context: ProbeContext) -> str:
    return context.environ.get("TMPDIR") or "/tmp"


def file_system_of(path: str) -> Optional[str]:
    """Return the kind of a path's file system, such as "ext4" or "tmpfs noexec". Only Linux says."""
    path = os.path.realpath(path)
    mounts = (line.split(" ") for line in read_text("/proc/self/mounts").splitlines())
    holding = [mount for mount in mounts if len(mount) > 3 and is_within(path, mount[1].replace("\\040", " "))]
    if not holding:
        return None
    _, _, kind, options, *_ = max(reversed(holding), key=lambda mount: len(mount[1]))
    return kind + " noexec" if "noexec" in options.split(",") else kind


def _cpus() -> Optional[int]:
    """Count those that this process may use, by its affinity and its container's quota."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quota = re.match(r"(\d+) (\d+)", read_text("/sys/fs/cgroup/cpu.max"))
    return min(allowed, -(-int(quota.group(1)) // int(quota.group(2)))) if allowed and quota else allowed


def _distribution() -> Optional[str]:
    release = read_text("/etc/os-release") or read_text("/usr/lib/os-release")
    fields = dict(re.findall(r"""(?m)^(ID|VERSION_ID)=["']?([^"'\n]*)""", release))
    if fields:
        return "{} {}".format(fields.get("ID", "linux"), fields.get("VERSION_ID", "")).strip()
    plist = read_text("/System/Library/CoreServices/SystemVersion.plist")
    version = re.search(r"<key>ProductVersion</key>\s*<string>([^<]+)", plist)
    return "macOS " + version.group(1) if version else None


def _libc() -> Optional[str]:
    try:
        return os.confstr("CS_GNU_LIBC_VERSION")
    except (ValueError, OSError):
        return "musl" if os.path.exists(f"/lib/ld-musl-{os.uname().machine}.so.1") else None


def _limits() -> Dict[str, Optional[int]]:
    soft = {name: resource.getrlimit(number)[0] for name, number in LIMITS.items()}
    return {name: None if value == resource.RLIM_INFINITY else value for name, value in soft.items()}


def _boot_id(context: ProbeContext) -> Optional[str]:
    found = change_times.boot_id()
    if not found:
        try:
            argv = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
            found = os.fsdecode(subprocesses.call(argv, "/", context.environ, seconds=5).out)
        except StepError:
            return None
    return found.strip() or None


def _folds_case(folder: str) -> Optional[bool]:
    """Return whether the file system ignores letter case. An existing name is tried, so that nothing is written."""
    names = os.listdir(folder)
    for name in names:
        if name.swapcase() != name and re.fullmatch(r"[ -~]+", name):
            return name.swapcase() not in names and os.path.lexists(os.path.join(folder, name.swapcase()))
    return None


def probe_variables(context: ProbeContext) -> Fact:
    watched = sorted(context.settings.watch_env)
    set_by = {**context.settings.set_by, **dict.fromkeys(context.target.services.exported, BY_SERVICES)}
    wanted = BEHAVIOUR.union(SETTINGS, watched, set_by, filter(option_named, context.environ))
    return {
        "names": sorted(context.environ),
        "values": {
            name: context.scrub(value)
            for name, value in sorted(context.environ.items())
            if name in wanted and not is_secret_variable(name)
        },
        "watched": watched,
        "set_in": places_of_variables(context),
        **({"set_by": set_by} if set_by else {}),
    }
