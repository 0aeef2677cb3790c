"""The rule for when a file's change time can stand in for reading the file again.

Every write moves a file's change time, and no program can set it back. That holds only on some file systems, only
while the clock runs forward, and only once the clock has moved on from the last write.
"""

import functools
import hashlib
import marshal
import operator
import os
import re
import time
from typing import Callable, Dict, Iterable, List, NamedTuple, Optional, Sequence, Tuple

from fp.util.files import is_within, read_text

FileState = Tuple[int, int, int, int, int, int]  # the fields that the names below index; times are in nanoseconds
DEVICE, INODE, SIZE, MODIFIED, CHANGED, LINKS = range(6)

DAY = 24 * 3600
MARGIN = 0.1  # seconds. The kernel stamps files with a clock that ticks at least every 10 ms.
_WHOLE_SECONDS_MARGIN = 2.1
_CLOCK_NOISE = 0.02
_CLOCK_BOOTTIME = 7  # Linux's, which nobody can set
_MOUNTS = "/proc/self/mountinfo"
# Not tmpfs, where a write through mmap can leave the times as they were.
_RELIABLE = ("ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "overlay")


class Moment(NamedTuple):
    boot: str  # empty if the system does not say
    uptime: float
    clock: float


class Mount(NamedTuple):
    place: str
    kind: str
    layers: List[str]  # of an overlay


state_of: Callable[[os.stat_result], FileState] = operator.attrgetter(
    "st_dev", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns", "st_nlink"
)


def now() -> Moment:
    boot = boot_id()
    return Moment(boot, time.clock_gettime(_CLOCK_BOOTTIME) if boot else 0.0, time.time())


@functools.lru_cache(1)
def boot_id() -> str:
    return read_text("/proc/sys/kernel/random/boot_id").strip()


def is_recent(then: Moment, present: Moment) -> bool:
    """Return whether a moment was within the last day, with no reboot since, and no step back of the clock."""
    really_passed, seemingly_passed = present.uptime - then.uptime, present.clock - then.clock
    is_same_boot = bool(then.boot) and then.boot == present.boot
    return is_same_boot and 0 <= really_passed <= seemingly_passed + _CLOCK_NOISE and seemingly_passed < DAY


def will_show_writes(root: str, states: Dict[str, FileState], since: Moment) -> bool:
    """Return whether any write to these files below `root` after a moment would change their states."""
    newest = max((state[CHANGED] for state in states.values()), default=1)
    margin = MARGIN if newest % 10**9 else _WHOLE_SECONDS_MARGIN
    if not since.boot or newest / 1e9 > since.clock - margin:
        return False
    one_of_each_device = {state[DEVICE]: path for path, state in states.items()}
    return all(_is_reliable_device(device, root + "/" + path) for device, path in one_of_each_device.items())


_devices: Dict[int, bool] = {}


def _is_reliable_device(device: int, location: str) -> bool:
    if device not in _devices:
        _devices[device] = keeps_change_times(location)
    return _devices[device]


def keeps_change_times(location: str) -> bool:
    return is_reliable(os.path.realpath(location), parse_mounts(read_text(_MOUNTS)))


def is_reliable(location: str, mounts: Sequence[Mount]) -> bool:
    """Return whether a place is on a local file system that is known to keep change times."""
    found = _mounts_at(location, mounts)
    # A container cannot see an overlay's layers, whose paths then seem to be in the overlay itself.
    for layer in [layer for mount in found for layer in mount.layers]:
        found += _mounts_at(layer, mounts)
    return bool(found) and all(mount.kind in _RELIABLE for mount in found)


def _mounts_at(location: str, mounts: Sequence[Mount]) -> List[Mount]:
    """Return the deepest mount above a place, and any that was made later and may hide that one."""
    above = [mount for mount in mounts if is_within(location, mount.place)]
    deepest = max(range(len(above)), key=lambda index: (len(above[index].place), index), default=0)
    return above[deepest:]


def parse_mounts(mountinfo: str) -> List[Mount]:
    def unescaped(text: str) -> str:
        return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code.group(1), 8)), text)

    mounts = []
    for place, kind, options in re.findall(r"(?m)^(?:\S+ ){4}(\S+) .*? - (\S+) \S* (\S*)", mountinfo):
        layers = ":".join(re.findall(r"(?:lower|upper)dir\+?=([^,]+)", options)).split(":")
        mounts.append(Mount(unescaped(place), kind, [unescaped(layer) for layer in layers if layer]))
    return mounts


def states_of(root: str, paths: Iterable[str]) -> Optional[Dict[str, FileState]]:
    """Return the state of each path below `root`, or None if one cannot be looked at."""
    try:
        top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            return {path: state_of(os.stat(path, dir_fd=top)) for path in paths}
        finally:
            os.close(top)
    except OSError:
        return None


def signature(value: object) -> bytes:
    """Return a digest of plain data, such as files' states."""
    return hashlib.sha256(marshal.dumps(value, 2)).digest()  # type: ignore[arg-type]
