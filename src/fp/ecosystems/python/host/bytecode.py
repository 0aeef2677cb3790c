"""Finds cached bytecode that Python would run although its source says something else."""

import contextlib
import os
import struct
from typing import Any, Dict, List

from fp.collector.change_times import CHANGED, SIZE, FileState, state_of
from fp.collector.context import ProbeContext, once
from fp.collector.hashed_directory import HashedDirectory
from fp.collector.worktree.hashes import hashes_of
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.python.host.interpreter import ask_interpreter
from fp.ecosystems.python.host.packages import ImportPath
from fp.util.files import each_opened, names_in

# Compiling is the only proof, and it is slow. A checkout with less cached source than this gets it in full.
COMPILE_ALL_BYTES = 300000
_HASHED = "hashed"  # only the interpreter can tell whether it is current
_SUSPECT = "suspect"
_HASH_BASED = 1
_STAMP = struct.Struct("<II")
CacheStates = Dict[str, str]  # each cache that Python would load, with "", _HASHED or _SUSPECT


def stale_bytecode(context: ProbeContext, report: Dict[str, Any], installed: ImportPath) -> List[str]:
    if report["optimize"]:
        return []
    caches = _Caches(report, context.workdir)
    sources = _sources_in_checkout(context)
    candidates = caches.candidates(worktree_of(context).root, sources, in_checkout=True)
    for site in installed.sites:
        candidates += caches.candidates(site.disk.root, _cached_sources(site.disk, caches), in_checkout=False)
    stale = set(ask_interpreter(context, "stale_bytecode", candidates) if candidates else ())
    return sorted(stale.union(_stale_for_pytest(context, caches, sources)))


def _cached_sources(disk: HashedDirectory, caches: "_Caches") -> Dict[str, FileState]:
    """List the installed sources that may have bytecode."""
    if not (disk.with_bytecode or caches.prefix):
        return {}
    sources = (path for path in disk.reading.states if path[-3:] == ".py")
    wanted = (path for path in sources if caches.prefix or path[: path.rfind("/") + 1] in disk.with_bytecode)
    return {path: disk.reading.states[path] for path in wanted}


def _sources_in_checkout(context: ProbeContext) -> Dict[str, FileState]:
    """List the checkout's sources, with links and ignored modules, which Python imports like any other."""
    worktree = worktree_of(context)
    sources = dict(hashes_of(context).sources)
    for path in (path for path in (*worktree.links, *worktree.ignored) if path.endswith(".py")):
        with contextlib.suppress(OSError):
            state, link = state_of(os.stat(worktree.absolute(path))), os.lstat(worktree.absolute(path))
            sources[path] = (*state[:4], max(state[CHANGED], link.st_ctime_ns), state[-1])
    return sources


def _stale_for_pytest(context: ProbeContext, caches: "_Caches", sources: Dict[str, FileState]) -> List[str]:
    """List pytest's stale caches, going by times. Their asserts are rewritten, so compiling proves nothing."""
    root = worktree_of(context).root
    marker = caches.suffix[:-4] + "-pytest-"
    source_of = {}
    for folder, names in bytecode_folders(context).items():
        for name in [name for name in names if marker in name]:
            source = folder[: -len("__pycache__")] + name.partition(marker)[0] + ".py"
            if source in sources:
                source_of[folder + "/" + name] = source
    states = caches.states(root, source_of, sources, in_checkout=False)
    return [root + "/" + cache for cache, state in states.items() if state == _SUSPECT]


@once
def bytecode_folders(context: ProbeContext) -> Dict[str, List[str]]:
    """Return the names in each `__pycache__` of the checkout."""
    worktree = worktree_of(context)
    folders = (path for path in worktree.leftovers["cache"] if path.endswith("__pycache__"))
    return {folder: names_in(worktree.absolute(folder)) for folder in folders}


class _Caches:
    def __init__(self, report: Dict[str, Any], workdir: str) -> None:
        self.magic, self.suffix = bytes.fromhex(report["magic"]), ".{}.pyc".format(report["cache_tag"])
        self.prefix: str = os.path.join(workdir, report["pycache_prefix"]) if report["pycache_prefix"] else ""
        self.subfolder = "" if self.prefix else "__pycache__/"
        self.has_flags = not report["version"].startswith("3.6")

    def candidates(self, root: str, sources: Dict[str, FileState], in_checkout: bool) -> List[List[Any]]:
        """List what the interpreter is to look at, as `stale_bytecode` in `assets/query.py` takes it."""
        source_of = {}
        for source in sources:
            folder, slash, name = source.rpartition("/")
            source_of[folder + slash + self.subfolder + name[:-3] + self.suffix] = source
        states = self.states(self.prefix + root, source_of, sources, in_checkout)
        if in_checkout and sum(sources[source_of[cache]][SIZE] for cache in states) <= COMPILE_ALL_BYTES:
            states = dict.fromkeys(states, _SUSPECT)
        return [
            [root + "/" + source_of[cache], self.prefix + root + "/" + cache, state == _SUSPECT]
            for cache, state in states.items()
            if state
        ]

    def states(
        self, root: str, source_of: Dict[str, str], times: Dict[str, FileState], in_checkout: bool
    ) -> CacheStates:
        states = {}
        for cache, fd in each_opened(root, list(source_of), {}):
            try:
                header = os.read(fd, 16)
                status = os.fstat(fd)
            except OSError:
                continue
            if len(header) < 16 or header[:4] != self.magic:
                continue
            _, _, size, modified, changed, links = times[source_of[cache]]
            mtime = int(modified // 10**9 + modified % 10**9 * 1e-9)  # rounded as Python's importer does
            if self.has_flags and header[4] & _HASH_BASED:
                states[cache] = _HASHED
            elif _STAMP.unpack_from(header, 8 if self.has_flags else 4) == (mtime & 0xFFFFFFFF, size & 0xFFFFFFFF):
                # The source may have been written after its cache, with the old mtime and size. Copying an environment,
                # or linking to one of its files, looks the same, so installed files count only if neither happened.
                if in_checkout:
                    is_suspect = changed >= status.st_ctime_ns
                else:
                    is_suspect = changed > status.st_ctime_ns and links == 1 and status.st_ctime - status.st_mtime < 1
                states[cache] = _SUSPECT if is_suspect else ""
        return states
