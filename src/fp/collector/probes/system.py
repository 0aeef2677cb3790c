"""Which machine this is, and the limits that a process has on it."""

import os
import pwd
import re
import resource
from typing import Dict, Optional

from .. import hashing, programs
from ..recorder import Failure
from ..scene import Fact, Scene

LIMITS = {
    "open_files": resource.RLIMIT_NOFILE,
    "stack": resource.RLIMIT_STACK,
    "address_space": resource.RLIMIT_AS,
    "file_size": resource.RLIMIT_FSIZE,
    "cpu_seconds": resource.RLIMIT_CPU,
}


def probe(scene: Scene) -> Fact:
    uname = os.uname()
    umask = os.umask(0o022)
    os.umask(umask)
    return {
        "hostname": uname.nodename,
        "user": _user(),
        "uid": os.getuid(),
        "os": uname.sysname,
        "distribution": _distribution(),
        "kernel": uname.release,
        "architecture": uname.machine,
        "libc": _libc(),
        "shell": scene.environ.get("SHELL"),
        "workdir": scene.workdir,
        "home": scene.home,
        "umask": "{:03o}".format(umask),
        "limits": _limits(),
        "boot_id": _boot_id(scene),
        "machine": machine_digest(),
        "folds_case": _folds_case(scene.workdir),
    }


def machine_digest() -> Optional[str]:
    """The machine id itself is meant to stay private."""
    machine_id = hashing.read_text("/etc/machine-id").strip()
    return hashing.digest_of(b"fp " + os.fsencode(machine_id)) if machine_id else None


def _user() -> Optional[str]:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return None


def _distribution() -> Optional[str]:
    release = hashing.read_text("/etc/os-release") or hashing.read_text("/usr/lib/os-release")
    fields = dict(re.findall(r"""(?m)^(ID|VERSION_ID)=["']?([^"'\n]*)""", release))
    if fields:
        return "{} {}".format(fields.get("ID", "linux"), fields.get("VERSION_ID", "")).strip()
    plist = hashing.read_text("/System/Library/CoreServices/SystemVersion.plist")
    version = re.search(r"<key>ProductVersion</key>\s*<string>([^<]+)", plist)
    return "macOS " + version.group(1) if version else None


def _libc() -> Optional[str]:
    try:
        return os.confstr("CS_GNU_LIBC_VERSION")
    except (ValueError, OSError):
        return "musl" if os.path.exists("/lib/ld-musl-{}.so.1".format(os.uname().machine)) else None


def _limits() -> Dict[str, Optional[int]]:
    soft = {name: resource.getrlimit(number)[0] for name, number in LIMITS.items()}
    return {name: None if value == resource.RLIM_INFINITY else value for name, value in soft.items()}


def _boot_id(scene: Scene) -> Optional[str]:
    found = hashing.read_text("/proc/sys/kernel/random/boot_id")
    if not found:
        try:
            argv = ["/usr/sbin/sysctl", "-n", "kern.bootsessionuuid"]
            found = os.fsdecode(programs.call(argv, "/", scene.environ, seconds=5).out)
        except Failure:
            return None
    return found.strip() or None


def _folds_case(folder: str) -> Optional[bool]:
    """Asks for an existing name in the other case, so that nothing is written."""
    names = os.listdir(folder)
    for name in names:
        if name.swapcase() != name and re.fullmatch(r"[ -~]+", name):
            return name.swapcase() not in names and os.path.lexists(os.path.join(folder, name.swapcase()))
    return None
