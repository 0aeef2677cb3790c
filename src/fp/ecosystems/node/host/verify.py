"""Sets each installed Node package against the artifact that its installer unpacked."""

import hashlib
import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Dict, Iterable, Iterator, List, Optional, Tuple

from fp.collector.context import Fact, ProbeContext
from fp.collector.interface import Verifier
from fp.collector.probes.compiled import MOST_DIFFERING
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.node import NODE_TOOL_OF_LOCK
from fp.ecosystems.node.host import caches, patches
from fp.ecosystems.node.host.caches import Archive, Install
from fp.ecosystems.node.host.packages import installation_in, installed_at
from fp.ecosystems.node.host.probe import modules_of
from fp.util.files import read_bytes, read_text
from fp.util.grouping import grouped

_IN_PNPM_STORE = re.compile(r".*/\.pnpm/[^/]+/node_modules/(@[^/]+/)?[^/]+")


def verify(context: ProbeContext) -> List[Fact]:
    checked = list(_verified(context, modules_of(context).packages))
    for fact in checked:
        fact.update({key: fact[key][:MOST_DIFFERING] for key in ("differing", "rebuilt") if key in fact})
    return checked + list(_plug_n_play(context))


def written_by_install_scripts(context: ProbeContext) -> List[str]:
    """Return the files that packages' install scripts added or changed, as far as the installer's cache shows."""
    with_scripts = [place for place, package in modules_of(context).packages.items() if package.get("builds")]
    return [path for fact in _verified(context, with_scripts) for path in fact.get("rebuilt", ())]


def _verified(context: ProbeContext, packages: Iterable[str]) -> Iterator[Fact]:
    modules, worktree = modules_of(context), worktree_of(context)
    linked = {*modules.links.values(), *modules.store_links.values()}
    committed = set(worktree.files)
    by_folder: Dict[str, List[str]] = {}
    for place in packages:
        is_unused = _IN_PNPM_STORE.fullmatch(place) and place not in linked  # pnpm keeps old versions for a while
        if not is_unused and place + "/package.json" not in committed:
            by_folder.setdefault(place.partition("node_modules/")[0], []).append(place)
    by_lock: Dict[str, List[str]] = {}
    for folder, places in by_folder.items():
        by_lock.setdefault(_lock_for(worktree.root, folder), []).extend(places)
    for lock, places in by_lock.items():
        yield from _LockVerifier(context, lock, places).all()


def _lock_for(root: str, folder: str) -> str:
    """Return the nearest lock. Of several in one folder, that is the one of the tool that installed."""
    while True:
        locks = [name for name in NODE_TOOL_OF_LOCK if os.path.isfile(f"{root}/{folder}{name}")]
        notes = installation_in(f"{root}/{folder}node_modules")
        if locks and (notes or not folder or os.path.isdir(f"{root}/{folder}node_modules")):
            tool = notes["tool"] if notes else "bun"  # which alone keeps none
            return folder + min(locks, key=lambda name: NODE_TOOL_OF_LOCK[name] != tool)
        if not folder:
            return ""
        folder = folder[: folder.rfind("/", 0, -1) + 1]


def _artifacts(readers: Iterable[caches.Reader]) -> List[Archive]:
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:  # unpacking and hashing let other threads run
        return list(filter(None, pool.map(caches.read, readers)))


def _plug_n_play(context: ProbeContext) -> Iterator[Fact]:
    worktree = worktree_of(context)
    for lock in (path for path in worktree.files if os.path.basename(path) == "yarn.lock"):
        for artifact in _artifacts(caches.in_plug_n_play(os.path.dirname(worktree.absolute(lock)))):
            yield {"name": artifact.name, "version": artifact.version, "lock": lock, "digest": artifact.digest}


class _LockVerifier:
    """Verifies the packages of one lock."""

    def __init__(self, context: ProbeContext, lock: str, places: List[str]) -> None:
        self._context = context
        self._modules = modules_of(context)
        self._lock = lock
        self._places = sorted(places)
        location = worktree_of(context).absolute(lock)
        self._tool = NODE_TOOL_OF_LOCK.get(os.path.basename(lock))
        self._install = Install(context, os.path.dirname(location), read_text(location), set(map(self._key, places)))
        self._candidates = grouped(_artifacts(self._readers()), lambda artifact: (artifact.name, artifact.version))
        self._unpacked: Dict[str, Archive] = {}  # by place

    def _key(self, place: str) -> Tuple[str, str]:
        return self._modules.packages[place]["name"], self._modules.packages[place]["version"]

    def _readers(self) -> Iterable[caches.Reader]:
        if self._tool == "yarn":
            is_berry = "\n__metadata:" in self._install.lock_text
            return (caches.in_yarn_berry_cache if is_berry else caches.in_yarn_classic_cache)(self._install)
        cache = {"npm": caches.in_npm_cache, "pnpm": caches.in_pnpm_store}.get(self._tool or "")
        return cache(self._install) if cache else ()

    def all(self) -> Iterator[Fact]:
        for place in self._places:
            name, version = self._key(place)
            found = self._check(place) if version else None  # Yarn leaves a stub for another platform's build
            if found is not None:
                yield {"name": name, "version": version, "lock": self._lock, **found}

    def _check(self, place: str) -> Optional[Fact]:
        candidates = self._candidates.get(self._key(place), [])
        locked = [artifact for artifact in candidates if artifact.digest in self._install.lock_text]
        bundled = self._bundled(place)
        tried = [(self._differing(place, each), each) for each in [*(locked or candidates), bundled] if each]
        differing, artifact = min(tried, key=lambda pair: len(pair[0])) if tried else ([], None)
        differing, rebuilt = self._split_off_rebuilt(place, differing)
        if not artifact or (differing and artifact not in locked and artifact is not bundled):
            return {"problem": self._why_unverifiable()}
        self._unpacked[place] = artifact
        if artifact is bundled and not differing:
            return None  # the package that it came in has the hash
        if artifact is bundled and self._tool == "yarn" and artifact.files.keys().isdisjoint(differing):
            return {"problem": "it has extra files, as when Yarn unpacks a bundled copy over another version"}
        return {"digest": artifact.digest, "differing": differing, "rebuilt": rebuilt}

    def _why_unverifiable(self) -> str:
        if not self._tool:
            return "it has no lock"
        if self._tool == "bun":
            return "bun keeps no archive to compare it with"
        return f"{self._tool}'s cache does not have an archive with the lock's hash"

    def _bundled(self, place: str) -> Optional[Archive]:
        """Return the part of an enclosing package's artifact that is this package, if it came inside one."""
        for nesting in re.finditer("/node_modules/", place):
            outer, start = self._unpacked.get(place[: nesting.start()]), place[nesting.start() + 1 :] + "/"
            if outer and start + "package.json" in outer.files:
                return outer._replace(files={p[len(start) :]: d for p, d in outer.files.items() if p.startswith(start)})
        return None

    def _differing(self, place: str, artifact: Archive) -> List[str]:
        installed = self._modules.files[place]
        expected = {path: digest for path, digest in artifact.files.items() if not path.startswith("node_modules/")}
        if self._tool == "npm":  # it renames each .gitignore, unless that would replace a file
            for path in [path for path in expected if os.path.basename(path) == ".gitignore" and path not in installed]:
                renamed, digest = path[: -len("gitignore")] + "npmignore", expected.pop(path)
                if installed.get(renamed) == digest or renamed not in expected:
                    expected[renamed] = digest
        suspects = sorted(path for path in {*installed, *expected} if installed.get(path) != expected.get(path))
        return [p for p in suspects if not self._is_as_shipped(place, p, expected.get(p), artifact.algorithm)]

    def _is_as_shipped(self, place: str, path: str, expected: Optional[str], algorithm: str) -> bool:
        """Return whether a file is the archive's, once the installer's changes and any patches are undone."""

        def is_expected(data: bytes) -> bool:
            return hashlib.new(algorithm, data).hexdigest() == expected if expected else not data

        location = f"{self._modules.location(place)}/{path}"
        try:
            data = read_bytes(location, caches.LARGEST)
        except OSError:
            data = b""
        if expected and os.path.isfile(location):
            if is_expected(data) or is_expected(re.sub(rb"\A(#!.*)\n", rb"\1\r\n", data)):  # a program's first line
                return True
        known = patches.patches_of(self._context)
        names = {self._key(place)[0], place.rpartition("node_modules/")[2]}
        keys = (path, *(f"{name}/{path}" for name in names))
        for hunks in reversed([patch for key in keys for patch in known.get(key, ())]):
            before = patches.undone(data, hunks)
            if before is not None and is_expected(before):
                return True
            data = data if before is None else before
        return False

    def _split_off_rebuilt(self, place: str, differing: List[str]) -> Tuple[List[str], List[str]]:
        """Split files into edited and rebuilt. An install script may write any, until the installer finishes."""
        if not (differing and self._modules.packages[place].get("builds")):
            return differing, []
        finished = installed_at(self._install.folder)
        shipped = {path for archive in self._candidates.get(self._key(place), ()) for path in archive.files}

        def is_later(path: str) -> bool:
            location = f"{self._modules.location(place)}/{path}"
            return os.path.exists(location) and os.path.getmtime(location) > finished

        # `npm rebuild` runs a script again, which as a rule only adds files or copies in another package's.
        others = (files for other, files in self._modules.files.items() if other != place)
        copies = {digest for files in others for digest in files.values()}
        own = self._modules.files[place]
        edited = [path for path in differing if path in shipped and is_later(path) and own.get(path) not in copies]
        return edited, [path for path in differing if path not in edited]


PART: Verifier = verify
