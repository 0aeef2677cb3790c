"""The values in a checkout's secret files. They are read only to be masked, and never leave the host."""

import contextlib
import os
from typing import List

from fp.collector.context import ProbeContext, known_secrets, once
from fp.collector.worktree.walk import worktree_of
from fp.shared import file_kinds
from fp.shared.errors import ExpectedError
from fp.shared.files import read_bytes
from fp.shared.redaction.known import values_in_file
from fp.shared.text import decode

LARGEST = 1 << 18
MOST_FILES = 200
MOST_VALUES = 1000


@once
def secrets_in_output(context: ProbeContext) -> List[str]:
    """Return every value that a command must not be seen to print, longest first."""
    old_root = context.target.added.get("FP_OLD_CHECKOUT")  # a replay's `setup` may copy from there
    old = context.at(context.target._replace(workdir=old_root)) if old_root and old_root != context.workdir else None
    values = [value for one in filter(None, (context, old)) for value in _in_checkout(one)]
    return sorted({*known_secrets(context), *values[:MOST_VALUES]}, key=len, reverse=True)


def _in_checkout(context: ProbeContext) -> List[str]:
    try:
        worktree = worktree_of(context)
    except ExpectedError:
        return []
    strangers = [path for path in (*worktree.files, *worktree.ignored) if path not in worktree.committed]
    paths = [*filter(file_kinds.is_secret_path, [*strangers, *worktree.committed])]
    paths += [path for path in strangers if file_kinds.may_hold_secrets(os.path.basename(path))]
    paths += ["../.env"]  # dotenv libraries look upward
    public = {os.path.basename(worktree.root), *(name for path in worktree.committed for name in path.split("/")[:2])}
    values = []
    for path in list(dict.fromkeys(paths))[:MOST_FILES]:
        with contextlib.suppress(OSError):
            values += values_in_file(decode(read_bytes(worktree.absolute(path), LARGEST)), public)
    return values
