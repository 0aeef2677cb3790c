"""Finds cached bytecode that Python would run although its source says something else."""

import os
import struct
from typing import Any, Dict, Iterator, List, Optional, Tuple

from . import hashing
from .checkout import checkout_of
from .contents import contents_of
from .distributions import Installed
from .folders import SourceTimes
from .probes.python import ask_interpreter
from .scene import Scene

# Compiling is the only proof, and it is slow. A checkout with less cached source than this gets it in full.
COMPILE_ALL_BYTES = 300000
_HASH_BASED = 1
_STAMP = struct.Struct("<II")


def stale_bytecode(scene: Scene, report: Dict[str, Any], installed: Installed) -> List[str]:
    if report["optimize"]:
        return []
    caches = _Caches(report)
    own = list(caches.in_use(checkout_of(scene).root, contents_of(scene).sources, in_checkout=True))
    is_small = sum(size for _, _, _, size in own) <= COMPILE_ALL_BYTES
    candidates = [
        [source, cached, is_small or state == "suspect"] for source, cached, state, _ in own if is_small or state
    ]
    for site in installed.sites:
        found = caches.in_use(site.disk.root, site.disk.sources, in_checkout=False)
        candidates += [[source, cached, state == "suspect"] for source, cached, state, _ in found if state]
    return sorted(set(ask_interpreter(scene, "stale_bytecode", candidates))) if candidates else []


class _Caches:
    def __init__(self, report: Dict[str, Any]) -> None:
        self.magic, self.suffix = bytes.fromhex(report["magic"]), ".{}.pyc".format(report["cache_tag"])
        self.prefix: Optional[str] = report["pycache_prefix"]
        self.has_flags = not report["version"].startswith("3.6")

    def in_use(
        self, root: str, sources: Dict[str, SourceTimes], in_checkout: bool
    ) -> Iterator[Tuple[str, str, str, int]]:
        """Source, cache, doubt and size of each cache that Python would load.

        The doubt is "", "hashed" (only the interpreter can tell) or "suspect".
        """
        last, cache_folder = None, ""
        for path, (mtime, size, changed, links) in sources.items():
            folder, _, name = path.rpartition("/")
            if folder != last:
                last = folder
                cache_folder = "{}{}/{}/{}".format(
                    self.prefix or "", root, folder, "" if self.prefix else "__pycache__/"
                )
                cache_folder = cache_folder if os.path.isdir(cache_folder) else ""
            if not cache_folder:
                continue
            cached = cache_folder + name[:-3] + self.suffix
            try:
                fd = os.open(cached, hashing.READ)
                try:
                    header, status = os.read(fd, 16), os.fstat(fd)
                finally:
                    os.close(fd)
            except OSError:
                continue
            if len(header) < 16 or header[:4] != self.magic:
                continue
            if self.has_flags and header[4] & _HASH_BASED:
                yield root + "/" + path, cached, "hashed", size
            elif _STAMP.unpack_from(header, 8 if self.has_flags else 4) == (mtime & 0xFFFFFFFF, size & 0xFFFFFFFF):
                # The source was written after its cache, with the old mtime and size. Copying an environment,
                # or linking to one of its files, looks the same, so installed files count only if neither happened.
                is_telling = in_checkout or (links == 1 and status.st_ctime - status.st_mtime < 1)
                yield root + "/" + path, cached, "suspect" if is_telling and changed > status.st_ctime else "", size
