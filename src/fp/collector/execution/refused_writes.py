"""Finds the places outside the checkout where a command was not allowed to write."""

import os
import re
from typing import Dict

from fp.collector.context import ProbeContext
from fp.collector.worktree.walk import root_of
from fp.util.files import is_within, upward, with_tilde

MOST = 10
_REFUSAL = re.compile(r"(?i)read-?only file system|permission denied|not permitted|no space left|EROFS|EACCES|ENOSPC")
_PATH = re.compile(r"""(?<![\w./~-])/[^\s'"`:,;()<>\u2018\u2019]+""")


def refused_writes(context: ProbeContext, output: str) -> Dict[str, str]:
    """Return why each path cannot be written, of those that the output complains of. The file system is asked too."""
    lines = dict.fromkeys(line[:1000] for line in output.splitlines() if _REFUSAL.search(line))
    found: Dict[str, str] = {}
    for path in dict.fromkeys(os.path.normpath(path) for line in list(lines)[:100] for path in _PATH.findall(line)):
        reason = "" if is_within(path, root_of(context)) or is_within(path, "/proc") else _obstacle(path)
        if reason and len(found) < MOST:
            found[context.scrub(with_tilde(path, context.home))] = reason
    return found


def _obstacle(path: str) -> str:
    if os.path.isfile(path) and os.access(path, os.X_OK):
        return ""  # the program that complains
    nearest = next(place for place in upward(path) if os.path.exists(place))
    try:
        status = os.statvfs(nearest)
    except OSError:
        return ""
    if status.f_flag & os.ST_RDONLY:
        return "is on a read-only file system"
    if not os.access(nearest, os.W_OK):
        return "is not writable for this user"
    return "is on a full disk" if status.f_blocks and not status.f_bavail else ""
