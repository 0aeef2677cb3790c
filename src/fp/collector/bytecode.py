"""Finds cached bytecode that Python would run although its source says something else."""

import os
import struct
from typing import Any, Dict, Iterator, List, Optional, Tuple

from .checkout import checkout_of
from .distributions import Installed
from .folders import SourceTimes, source_times
from .probes.python import ask_interpreter
from .scene import Scene

# Compiling is the only proof, and it is slow. A checkout with less cached source than this gets it in full.
COMPILE_ALL_BYTES = 300000
_HASH_BASED = 1


def stale_bytecode(scene: Scene, report: Dict[str, Any], installed: Installed) -> List[str]:
    if report["optimize"]:
        return []
    magic, suffix = bytes.fromhex(report["magic"]), ".{}.pyc".format(report["cache_tag"])
    has_flags = not report["version"].startswith("3.6")
    candidates: List[List[Any]] = []
    own: List[Tuple[str, str, int]] = []
    for source, cached, times, in_checkout in _caches(scene, installed, suffix, report["pycache_prefix"]):
        verdict = _inspect(cached, times, magic, has_flags, in_checkout)
        if verdict in ("suspect", "hashed"):
            candidates.append([source, cached, verdict == "suspect"])
        if verdict in ("current", "hashed") and in_checkout:
            own.append((source, cached, times[1]))
    if sum(size for _, _, size in own) <= COMPILE_ALL_BYTES:
        candidates += [[source, cached, True] for source, cached, _ in own]
    return sorted(set(ask_interpreter(scene, "stale_bytecode", candidates))) if candidates else []


def _caches(
    scene: Scene, installed: Installed, suffix: str, prefix: Optional[str]
) -> Iterator[Tuple[str, str, SourceTimes, bool]]:
    def cached(source: str) -> str:
        folder, _, name = source.rpartition("/")
        return (prefix + folder + "/" if prefix else folder + "/__pycache__/") + name[:-3] + suffix

    checkout = checkout_of(scene)
    with_cache = {path[: -len("__pycache__")] for path in checkout.leftovers["cache"]}
    for path in checkout.files:
        if path.endswith(".py") and (prefix or path[: path.rfind("/") + 1] in with_cache):
            source = checkout.root + "/" + path
            try:
                yield source, cached(source), source_times(os.stat(source)), True
            except OSError:
                continue
    for site in installed.sites:
        with_cache = set(site.disk.bytecode_folders)
        for path, times in site.disk.sources.items():
            if prefix or path[: path.rfind("/") + 1] in with_cache:
                source = site.disk.root + "/" + path
                yield source, cached(source), times, False


def _inspect(cached: str, times: SourceTimes, magic: bytes, has_flags: bool, in_checkout: bool) -> str:
    """One of "unused", "current", "hashed" (only the interpreter can tell) and "suspect"."""
    try:
        fd = os.open(cached, os.O_RDONLY | os.O_NONBLOCK)
        try:
            header, status = os.read(fd, 16), os.fstat(fd)
        finally:
            os.close(fd)
    except OSError:
        return "unused"
    if len(header) < 16 or header[:4] != magic:
        return "unused"
    if has_flags and header[4] & _HASH_BASED:
        return "hashed"
    mtime, size, changed, links = times
    if struct.unpack_from("<II", header, 8 if has_flags else 4) != (mtime & 0xFFFFFFFF, size & 0xFFFFFFFF):
        return "unused"
    # The source was written after its cache, with the old mtime and size. Copying an environment, or
    # linking to one of its files, looks the same, so installed files count only if neither happened.
    if in_checkout:
        return "suspect" if changed >= status.st_ctime else "current"
    undisturbed = links == 1 and status.st_ctime - status.st_mtime < 1
    return "suspect" if undisturbed and changed > status.st_ctime else "current"
