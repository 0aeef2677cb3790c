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
    candidates = [[source, cached, is_small or doubt == "suspect"] for source, cached, doubt, _ in own]
    candidates = candidates if is_small else [c for c, (_, _, doubt, _) in zip(candidates, own) if doubt]
    for site in installed.sites:
        found = caches.in_use(site.disk.root, site.disk.sources, in_checkout=False)
        candidates += [[source, cached, state == "suspect"] for source, cached, state, _ in found if state]
    stale = set(ask_interpreter(scene, "stale_bytecode", candidates) if candidates else ())
    return sorted(stale.union(_stale_for_pytest(scene, caches)))


def _stale_for_pytest(scene: Scene, caches: "_Caches") -> Iterator[str]:
    """pytest caches tests with their asserts rewritten, so compiling proves nothing; the times must do."""
    checkout, sources = checkout_of(scene), contents_of(scene).sources
    for folder in (path for path in checkout.leftovers["cache"] if path.endswith("__pycache__")):
        for entry in os.scandir(checkout.absolute(folder)) if os.access(checkout.absolute(folder), os.R_OK) else ():
            stem, marker, _ = entry.name.partition(caches.suffix[:-4] + "-pytest-")
            times = sources.get(folder[: -len("__pycache__")] + stem + ".py") if marker else None
            if times and caches.doubt(entry.path, times, in_checkout=False) == "suspect":
                yield entry.path


class _Caches:
    def __init__(self, report: Dict[str, Any]) -> None:
        self.magic, self.suffix = bytes.fromhex(report["magic"]), ".{}.pyc".format(report["cache_tag"])
        self.prefix: Optional[str] = report["pycache_prefix"]
        self.has_flags = not report["version"].startswith("3.6")

    def in_use(
        self, root: str, sources: Dict[str, SourceTimes], in_checkout: bool
    ) -> Iterator[Tuple[str, str, str, int]]:
        """Source, cache, doubt and size of each cache that Python would load."""
        last, cache_folder = None, ""
        for path, times in sources.items():
            folder, _, name = path.rpartition("/")
            if folder != last:
                last, source_folder = folder, os.path.join(root, folder, "")
                cache_folder = self.prefix + source_folder if self.prefix else source_folder + "__pycache__/"
                cache_folder = cache_folder if os.path.isdir(cache_folder) else ""
            cached = cache_folder + name[:-3] + self.suffix
            doubt = self.doubt(cached, times, in_checkout) if cache_folder else None
            if doubt is not None:
                yield root + "/" + path, cached, doubt, times[1]

    def doubt(self, cached: str, times: SourceTimes, in_checkout: bool) -> Optional[str]:
        """None if Python would not load it. Else "", "hashed" (only the interpreter can tell) or "suspect"."""
        try:
            fd = os.open(cached, hashing.READ)
            try:
                header, status = os.read(fd, 16), os.fstat(fd)
            finally:
                os.close(fd)
        except OSError:
            return None
        if len(header) < 16 or header[:4] != self.magic:
            return None
        if self.has_flags and header[4] & _HASH_BASED:
            return "hashed"
        mtime, size, changed, links = times
        if _STAMP.unpack_from(header, 8 if self.has_flags else 4) != (mtime & 0xFFFFFFFF, size & 0xFFFFFFFF):
            return None
        # The source was written after its cache, with the old mtime and size. Copying an environment, or
        # linking to one of its files, looks the same, so installed files count only if neither happened.
        if changed > status.st_ctime and (in_checkout or (links == 1 and status.st_ctime - status.st_mtime < 1)):
            return "suspect"
        return ""
