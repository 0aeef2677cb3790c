"""For `--verify-packages`: follows each checksum in Cargo.lock to the cached `.crate`, and on to its files."""

import contextlib
import glob
import hashlib
import json
import os
import re
import tarfile
import zlib
from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from fp.collector.context import Fact, ProbeContext
from fp.collector.interface import Verifier
from fp.collector.probes.compiled import MOST_DIFFERING, digests_below, files_named, paths_below
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.cargo.host.probe import settings_of
from fp.util import hashing
from fp.util.archives import files_in_tar
from fp.util.errors import reason_for
from fp.util.files import read_bytes, read_text

# Cargo writes the first two. Opening a crate in an editor leaves the others, which no dependent's build reads.
_NOT_THE_CRATES = re.compile(r"\.cargo-ok|\.cargo-checksum\.json|Cargo\.lock|target/.*|(.*/)?\.DS_Store")
_LARGEST = 1 << 30


class Crate(NamedTuple):
    name: str
    version: str
    source: str
    checksum: str
    lock: str

    @property
    def stem(self) -> str:
        return f"{self.name}-{self.version}"

    def checked(self, digest: Optional[str], differing: List[str], problem: Optional[str] = None) -> Fact:
        fields = {"name": self.name, "version": self.version, "lock": self.lock, "digest": digest}
        return {**fields, "differing": sorted(differing)[:MOST_DIFFERING], "problem": problem}


def verify(context: ProbeContext) -> List[Fact]:
    crates = {crate[:4]: crate for crate in reversed(list(_locked_crates(context)))}
    if not crates:
        return []
    home = os.path.join(context.workdir, context.full_environ.get("CARGO_HOME") or context.home + "/.cargo")
    caches = glob.glob(glob.escape(home) + "/registry/*/*")
    registries = sorted({os.path.basename(cache) for cache in caches})
    vendored = _vendored_folders(context)
    checked = []
    for crate in sorted(crates.values()):
        copies = vendored.get((crate.name, crate.version), [])
        if crate.source.startswith("git+"):
            revision = glob.escape(crate.source.rpartition("#")[2][:7])
            if copies or glob.glob(f"{glob.escape(home)}/git/checkouts/*/{revision}*"):
                checked.append(crate.checked(None, [], "it comes from git, and Cargo.lock has no checksum for it"))
        else:
            checked += _verify_copies(crate, home + "/registry", registries, copies, worktree_of(context).root)
    return checked


def _locked_crates(context: ProbeContext) -> Iterator[Crate]:
    for lock in files_named(context, "Cargo.lock"):
        for table in read_text(worktree_of(context).absolute(lock)).split("[[package]]")[1:]:
            fields = dict(re.findall(r'(?m)^(\w+) = "(.*)"', table.partition("\n[")[0]))
            name, version, source, checksum = (fields.get(key, "") for key in Crate._fields[:4])
            if source and "/" not in name + version:
                yield Crate(name, version, source, checksum, lock)


def _vendored_folders(context: ProbeContext) -> Dict[Tuple[str, str], List[str]]:
    """Return the folders in each directory source, by name and version."""
    worktree = worktree_of(context)
    sources = {worktree.absolute(lock[: -len("Cargo.lock")] + "vendor") for lock in files_named(context, "Cargo.lock")}
    for key, value, origin in settings_of(context):
        if re.fullmatch(r"source\..*\.directory", key):
            sources.add(os.path.join(os.path.dirname(os.path.dirname(origin)), value))
    found: Dict[Tuple[str, str], List[str]] = {}
    for source in sorted(set(map(os.path.realpath, sources))):
        for listing in sorted(glob.glob(glob.escape(source) + "/*/.cargo-checksum.json")):
            folder = os.path.dirname(listing)
            package = re.split(r"(?m)^\[(?:package|project)\]", read_text(folder + "/Cargo.toml"))[-1]
            fields = dict(reversed(re.findall(r"""(?m)^\s*(name|version)\s*=\s*["']([^"']*)""", package)))
            found.setdefault((fields.get("name", ""), fields.get("version", "")), []).append(folder)
    return found


def _verify_copies(crate: Crate, top: str, registries: List[str], vendored: List[str], root: str) -> Iterator[Fact]:
    archives = {}
    for registry in registries:
        with contextlib.suppress(OSError):
            archives[registry] = read_bytes(f"{top}/cache/{registry}/{crate.stem}.crate", _LARGEST)
    digests = {registry: hashlib.sha256(packed).hexdigest() for registry, packed in archives.items()}
    unpacked = [registry for registry in registries if os.path.isdir(f"{top}/src/{registry}/{crate.stem}")]
    # Another registry may have another crate of this name and version.
    own = [name for name in unpacked if digests.get(name) == crate.checksum or _is_indexed(top, name, crate)]
    matching = next((registry for registry in digests if digests[registry] == crate.checksum), None)
    for registry in own or ([] if vendored else unpacked):
        chosen = matching or registry
        if chosen in archives:
            folder = f"{top}/src/{registry}/{crate.stem}"
            yield _compare_with_archive(crate, archives[chosen], digests[chosen], folder, "")
        else:
            yield crate.checked(None, [], "its .crate is no longer in Cargo's cache; `cargo fetch` gets it again")
    for folder in vendored:
        shown = (folder[len(root) + 1 :] if folder.startswith(root + "/") else folder) + "/"
        if matching:
            yield _compare_with_archive(crate, archives[matching], crate.checksum, folder, shown)
        else:
            yield _compare_with_checksums(crate, folder, shown)


def _is_indexed(top: str, registry: str, crate: Crate) -> bool:
    name = crate.name.lower()
    folder = {1: "1", 2: "2", 3: "3/" + name[:1]}.get(len(name), f"{name[:2]}/{name[2:4]}")
    return bool(crate.checksum) and crate.checksum in read_text(f"{top}/index/{registry}/.cache/{folder}/{name}")


def _compare_with_archive(crate: Crate, packed: bytes, digest: str, folder: str, shown: str) -> Fact:
    """Compare a folder with its `.crate`. `shown` names a vendored copy, which lacks what `cargo vendor` omits."""
    try:
        original = files_in_crate(packed)
        present = paths_below(folder)
    except (ValueError, OSError) as error:
        return crate.checked(digest, [], f"its .crate or its folder cannot be read: {reason_for(error)}")
    installed = hashing.digests_of(folder, [path for path in present if path in original])
    same = {path for path in installed if installed[path] == original[path]}
    differing = {path for path in (*present, *original) if path not in same and not _NOT_THE_CRATES.fullmatch(path)}
    if shown:
        differing = {path for path in differing if path in present or re.fullmatch(r"([^./][^/]*/)*[^.].*\.rs", path)}
    return crate.checked(digest, [shown + path for path in differing])


def _compare_with_checksums(crate: Crate, folder: str, shown: str) -> Fact:
    """Compare a vendored crate with its own hashes. Those can be edited too, so this can only show damage."""
    try:
        listing = json.loads(read_text(folder + "/.cargo-checksum.json"))
        listed, files = dict(listing["files"]), digests_below(folder)
    except (ValueError, KeyError, TypeError, OSError):
        return crate.checked(None, [], f"{shown}.cargo-checksum.json cannot be read")
    differing = [shown + path for path in listed if listed[path] != files.get(path) and path[-9:] != ".DS_Store"]
    if differing or listing.get("package") not in (None, crate.checksum):
        return crate.checked(str(listing.get("package")), differing)
    return crate.checked(None, [], f"Cargo's cache has no .crate to compare {shown} with; `cargo vendor` gets one")


def files_in_crate(packed: bytes) -> Dict[str, str]:
    """Return the SHA-256 of each file in a `.crate`, below its first folder. Raise ValueError if it is damaged."""
    unpacker = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        data = unpacker.decompress(packed, _LARGEST)
        if not unpacker.eof:
            raise ValueError("it is cut short, or unpacks to more than 1 GB")
        return {path: hashlib.sha256(content).hexdigest() for path, content in files_in_tar(data)}
    except (zlib.error, tarfile.TarError) as error:
        raise ValueError(str(error)) from None


PART: Verifier = verify
