"""What the probes of Go and Rust share: where the project is, asking its tools, and reading a package's files."""

import os
import re
from typing import Dict, List, Mapping, Optional, Sequence

from fp.collector.context import ProbeContext
from fp.collector.worktree.walk import worktree_of
from fp.project import file_kinds
from fp.util import hashing, subprocesses
from fp.util.errors import StepError
from fp.util.files import is_within

MOST_DIFFERING = 20
# Asking a version manager must not make it fetch or write anything.
NO_DOWNLOADS = {
    "RUSTUP_AUTO_INSTALL": "0",
    "RUSTUP_DIST_SERVER": "file:///nonexistent",
    "GOTOOLCHAIN": "local",
    "TEST_TELEMETRY_DIR": os.devnull + "/none",  # where go keeps its counters
    "COREPACK_ENABLE_NETWORK": "0",
    "MISE_NOT_FOUND_AUTO_INSTALL": "0",
    "NODE_OPTIONS": "",
}


def files_named(context: ProbeContext, name: str) -> List[str]:
    """Return the project's own files of this name, the shallowest first. Ignored ones count, as a lock may be."""
    worktree = worktree_of(context)
    named = (path for path in (*worktree.files, *worktree.ignored) if path.endswith(name))
    own = (path for path in named if os.path.basename(path) == name and file_kinds.is_the_projects(path))
    folders = tuple(folder + "/" for folder in worktree.ignored_folders)
    return sorted((path for path in own if not path.startswith(folders)), key=lambda path: (path.count("/"), path))


def start_folder(context: ProbeContext) -> str:
    cwd = context.command.cwd if context.command else None
    return os.path.normpath(os.path.join(worktree_of(context).root, cwd or context.workdir))


def project_folder(context: ProbeContext, manifest: str) -> Optional[str]:
    """Return where the tool would be started: the command's folder if it is in a project, else the first project."""
    worktree = worktree_of(context)
    folders = [worktree.absolute(os.path.dirname(path)) for path in files_named(context, manifest)]
    start = start_folder(context)
    if os.path.isdir(start) and any(is_within(start, folder) for folder in folders):
        return start
    return min(folders, key=lambda folder: not is_within(folder, start), default=None)


def program_of(context: ProbeContext, name: str) -> Optional[str]:
    """Return where a tool is: beside the command's own `go` or `cargo`, or else on PATH."""
    first = context.command.argv[0] if context.command and context.command.argv else ""
    path = context.full_environ.get("PATH", os.defpath)
    beside = os.path.join(os.path.dirname(first), name) if re.fullmatch(r".*/(go|cargo)", first) else name
    return subprocesses.which(beside, path, context.workdir) or subprocesses.which(name, path, context.workdir)


def ask(context: ProbeContext, argv: Sequence[str], folder: str, variables: Mapping[str, str] = {}) -> str:
    """Return what a tool prints in a folder, with its downloads turned off. Raise if it fails."""
    environ = {**context.full_environ, **NO_DOWNLOADS, "PWD": folder, **variables}
    done = subprocesses.call(argv, folder, environ, seconds=20)
    if done.code:
        raise StepError(f"{os.path.basename(argv[0])} does not start in this checkout: {done.complaint}")
    return os.fsdecode(done.out)


def paths_below(root: str) -> List[str]:
    """Return the files below a folder. Anything but a real folder counts, so a link in a file's place is noticed."""
    paths, pending = [], [""]
    while pending:
        folder = pending.pop()
        for entry in list(os.scandir(f"{root}/{folder}")):
            if entry.is_dir(follow_symlinks=False):
                pending.append(folder + entry.name + "/")
            elif entry.name != ".DS_Store":
                paths.append(folder + entry.name)
    return paths


def digests_below(root: str) -> Dict[str, str]:
    paths = paths_below(root)
    return {**dict.fromkeys(paths, "unreadable"), **hashing.digests_of(root, paths)}
