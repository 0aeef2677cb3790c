"""Lists a host's clones and worktrees of the project, as git sees them. Nothing is hashed or written."""

import functools
import os
import re
from typing import Any, Dict, Iterator, List, Optional, Sequence

from fp.collector import processes
from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.workdir import clones_of, require_workdir
from fp.git.repository import Repository
from fp.project.file_kinds import INVENTORIES, folder_kind
from fp.protocol.messages import Message
from fp.protocol.requests import ListCheckouts
from fp.util.errors import StepError
from fp.util.files import is_within

MOST_COMMITS = 500
MOST_LEFTOVERS = 20
# A worktree or a clone inside a checkout is listed as a folder. Neither that nor fp's inventory is a change to it.
_NO_CHANGE = re.compile(r'\?\? (.*/"?|{})'.format("|".join(map(re.escape, INVENTORIES))))


def checkouts_job(channel: ControllerChannel, context: ProbeContext, request: ListCheckouts) -> None:
    checkouts: List[Dict[str, Any]] = []
    problems = []
    try:
        if not context.target.no_workdir:
            require_workdir(context)
    except StepError as error:
        problems.append(str(error))
    for clone in clones_of(context, request.project if request.searches_home else None):
        try:
            checkouts += _worktrees_of(clone, request.trunk)
        except StepError as error:
            problems.append(str(error))
    leftovers = _leftovers(context, [checkout["path"] for checkout in checkouts]) if request.searches_home else []
    home = os.path.realpath(context.home)
    channel.tell(Message.ANSWER, {"checkouts": checkouts, "leftovers": leftovers, "home": home, "problems": problems})


def _worktrees_of(clone: Repository, trunk: Sequence[str]) -> Iterator[Dict[str, Any]]:
    for path, commit, branch in clone.worktrees():
        if commit and os.path.lexists(path + "/.git"):
            yield {
                "path": os.path.realpath(path),
                "branch": branch,
                "commit": commit,
                "uncommitted": _count_changes(Repository(path, clone.environ)),
                "parents": {} if commit in trunk else _history(clone, commit, trunk),
            }


def _count_changes(worktree: Repository) -> Optional[int]:
    """Count the uncommitted files. Filters are turned off, since git would run them for a file that was touched."""
    filters = [key for key in worktree.settings() if key.startswith("filter.")]
    options = [word for key in filters for word in ("-c", key + ("=false" if key.endswith(".required") else "="))]
    wanted = ("--porcelain", "--untracked-files=all", "--ignore-submodules=dirty")
    done = worktree.attempt(*options, "status", *wanted)
    if done.code:
        return None

    @functools.lru_cache(None)
    def is_set_aside(folder: str) -> bool:
        """Return whether a folder is in an environment or a cache, which a snapshot leaves out too."""
        above, name = os.path.split(folder)
        return bool(name) and bool(is_set_aside(above) or folder_kind(name, worktree.root + "/" + folder))

    lines = (line for line in os.fsdecode(done.out).splitlines() if not _NO_CHANGE.fullmatch(line))
    return sum(not (line.startswith("??") and is_set_aside(os.path.dirname(line[3:].strip('"')))) for line in lines)


def _history(clone: Repository, commit: str, trunk: Sequence[str]) -> Dict[str, List[str]]:
    """Return the parents of each commit that is not known to be on the trunk."""
    revisions = "".join(f"{line}\n" for line in (commit, *("^" + each for each in trunk))).encode()
    listed = clone.read("rev-list", "--parents", f"-{MOST_COMMITS}", "--ignore-missing", "--stdin", stdin=revisions)
    return {child: parents for child, *parents in map(str.split, listed.splitlines())}


def _leftovers(context: ProbeContext, folders: Sequence[str]) -> List[Dict[str, Any]]:
    """Return the processes in these folders that listen on a port, or have outlived what started them."""
    innermost_first = sorted(folders, key=len, reverse=True)
    inside = [process for process in processes.running(context, folders) if not process.is_ours]
    serving = {socket.pid for socket in processes.listeners(context, [each.pid for each in inside])} if inside else ()
    return [
        {
            "pid": process.pid,
            "command": processes.command_line(context, process),
            "path": next(folder for folder in innermost_first if is_within(process.cwd, folder)),
        }
        for process in inside
        if process.is_orphan or process.pid in serving
    ][:MOST_LEFTOVERS]
