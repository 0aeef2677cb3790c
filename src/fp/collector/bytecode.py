"""Finds cached bytecode that Python would run although its source says something else."""

import os
import struct
from typing import Any, Dict, Iterator, List, Optional

from . import hashing
from .checkout import checkout_of
from .contents import contents_of
from .distributions import Installed
from .folders import SourceTimes
from .probes.python import ask_interpreter
from .scene import Scene, once

# Compiling is the only proof, and it is slow. A checkout with less cached source than this gets it in full.
COMPILE_ALL_BYTES = 300000
_HASHED = "hashed"  # only the interpreter can tell whether it is current
_SUSPECT = "suspect"
_HASH_BASED = 1
_STAMP = struct.Struct("<II")


def stale_bytecode(scene: Scene, report: Dict[str, Any], installed: Installed) -> List[str]:
    if report["optimize"]:
        return []
    caches = _Caches(report)
    root, sources = checkout_of(scene).root, contents_of(scene).sources
    own = caches.in_use(root, sources, in_checkout=True)
    if sum(sources[path][1] for path in own) <= COMPILE_ALL_BYTES:
        own = dict.fromkeys(own, _SUSPECT)
    doubts = [(root, own)]
    doubts += [(s.disk.root, caches.in_use(s.disk.root, s.disk.sources, in_checkout=False)) for s in installed.sites]
    candidates = [
        [folder + "/" + path, caches.location(folder + "/" + path), doubt == _SUSPECT]
        for folder, found in doubts
        for path, doubt in found.items()
        if doubt
    ]
    stale = set(ask_interpreter(scene, "stale_bytecode", candidates) if candidates else ())
    return sorted(stale.union(_stale_for_pytest(scene, caches)))


def _stale_for_pytest(scene: Scene, caches: "_Caches") -> Iterator[str]:
    """pytest caches tests with their asserts rewritten, so compiling proves nothing; the times must do."""
    checkout, sources = checkout_of(scene), contents_of(scene).sources
    marker = caches.suffix[:-4] + "-pytest-"
    for folder, names in bytecode_folders(scene).items():
        for name in (name for name in names if marker in name):
            cached = checkout.absolute(folder + "/" + name)
            times = sources.get(folder[: -len("__pycache__")] + name.partition(marker)[0] + ".py")
            if times and caches.doubt(cached, times, in_checkout=False) == _SUSPECT:
                yield cached


@once
def bytecode_folders(scene: Scene) -> Dict[str, List[str]]:
    """The names in each `__pycache__` of the checkout."""
    checkout, found = checkout_of(scene), {}
    for folder in (path for path in checkout.leftovers["cache"] if path.endswith("__pycache__")):
        try:
            found[folder] = os.listdir(checkout.absolute(folder))
        except OSError:
            found[folder] = []
    return found


class _Caches:
    def __init__(self, report: Dict[str, Any]) -> None:
        self.magic, self.suffix = bytes.fromhex(report["magic"]), ".{}.pyc".format(report["cache_tag"])
        self.prefix: Optional[str] = report["pycache_prefix"]
        self.has_flags = not report["version"].startswith("3.6")

    def location(self, source: str) -> str:
        folder, _, name = source.rpartition("/")
        return self._folder_for(folder) + name[:-3] + self.suffix

    def _folder_for(self, folder: str) -> str:
        return self.prefix + folder + "/" if self.prefix else folder + "/__pycache__/"

    def in_use(self, root: str, sources: Dict[str, SourceTimes], in_checkout: bool) -> Dict[str, str]:
        """The doubt about each source whose cache Python would load."""
        doubts, last, cache_folder = {}, None, ""
        for path, times in sources.items():
            folder, _, name = path.rpartition("/")
            if folder != last:
                last, cache_folder = folder, self._folder_for(root + "/" + folder if folder else root)
                cache_folder = cache_folder if os.access(cache_folder, os.F_OK) else ""
            doubt = self.doubt(cache_folder + name[:-3] + self.suffix, times, in_checkout) if cache_folder else None
            if doubt is not None:
                doubts[path] = doubt
        return doubts

    def doubt(self, cached: str, times: SourceTimes, in_checkout: bool) -> Optional[str]:
        """None if Python would not load it. Else "", _HASHED or _SUSPECT."""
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
            return _HASHED
        mtime, size, changed, links = times
        if _STAMP.unpack_from(header, 8 if self.has_flags else 4) != (mtime & 0xFFFFFFFF, size & 0xFFFFFFFF):
            return None
        # The source was written after its cache, with the old mtime and size. Copying an environment, or
        # linking to one of its files, looks the same, so installed files count only if neither happened.
        if changed > status.st_ctime and (in_checkout or (links == 1 and status.st_ctime - status.st_mtime < 1)):
            return _SUSPECT
        return ""
