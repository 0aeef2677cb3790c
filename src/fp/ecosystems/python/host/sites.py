"""Finds which distribution each file in site-packages belongs to, and checks the files against RECORD."""

import hashlib
import os
from typing import Any, Dict, List, Optional, Set, Tuple

from fp.collector.context import ProbeContext, encode_listing
from fp.collector.hashed_directory import HashedDirectory
from fp.ecosystems.python import REPACKAGERS, normalise
from fp.ecosystems.python.host.distributions import (
    InstalledDistribution,
    metadata_entries,
    mismatched_paths,
    record_digest,
    top_level_name,
)
from fp.protocol.entries import WITHHELD
from fp.util import hashing
from fp.util.files import blocks, children, read_bytes

_OTHER_ALGORITHMS = hashlib.algorithms_guaranteed - {"sha256", "shake_128", "shake_256"}


class DistributionFiles:
    """The files of one distribution, by path from its site."""

    def __init__(self) -> None:
        self.files: Dict[str, str] = {}  # the digests that two honest installs have in common
        self.paths: Set[str] = set()
        self.outside: List[str] = []  # the locations of its scripts and data
        self.altered: List[str] = []
        self.missing: List[str] = []
        self.has_record = False


class Site:
    """One folder on the import path that holds installed distributions.

    While none of its files changes, an earlier snapshot's summary stands, and a RECORD is read only on demand.
    """

    def __init__(self, context: ProbeContext, folder: str, stdlib: str) -> None:
        self.disk = HashedDirectory(context, folder)
        self.distributions = [InstalledDistribution(folder, entry) for entry in metadata_entries(folder)]
        self._stdlib = stdlib
        self._contents: Dict[str, DistributionFiles] = {}
        self._records: Optional[List[Dict[str, str]]] = None
        premise = (self.disk.token, folder, stdlib, [(d.entry, d.installer) for d in self.distributions])
        self.unowned: List[str]
        self.unowned, rows = context.digests.remembered("site", folder, self._summarize, premise)
        for d, row in zip(self.distributions, rows):
            d.listing, d.tops, d.altered, d.missing, has_record = row
            if d.entry.endswith(".dist-info") and not has_record and d.installer not in REPACKAGERS:
                d.problem = d.problem or f"{d.entry} has no RECORD, so its files cannot be checked"

    def _summarize(self) -> Tuple[Any, Optional[List[str]]]:
        every = [self.contents_of(distribution) for distribution in self.distributions]
        metadata = tuple(distribution.entry + "/" for distribution in self.distributions)
        owned: Set[str] = set().union(*(contents.paths for contents in every))
        unowned = sorted(path for path in self.disk.files.keys() - owned if not path.startswith(metadata))
        rows = []
        for contents in every:
            listing = hashing.digest_of(encode_listing(contents.files))
            tops = {path.partition("/")[0] for path in contents.paths}
            rows.append((listing, tops, contents.altered, contents.missing, contents.has_record))
        outside = [os.path.relpath(location, self.disk.root) for contents in every for location in contents.outside]
        return (unowned, rows), outside if self.disk.token else None

    def owner_of(self, path: str) -> Optional[InstalledDistribution]:
        """Return the distribution that has a file, or has a file in a folder."""
        near = (d for d in self.distributions if path.partition("/")[0] in d.tops)
        if "/" not in path:
            return next(near, None)
        return next((d for d in near if any((p + "/").startswith(path + "/") for p in self.contents_of(d).paths)), None)

    def contents_of(self, distribution: InstalledDistribution) -> DistributionFiles:
        if distribution.entry not in self._contents:
            record = distribution.record()
            found = self._claim_by_name(distribution) if record is None else self._check_record(distribution, record)
            self._contents[distribution.entry] = found
        return self._contents[distribution.entry]

    def _check_record(self, distribution: InstalledDistribution, record: Dict[str, str]) -> DistributionFiles:
        contents, on_disk = DistributionFiles(), self.disk.files
        contents.has_record = True
        own = distribution.entry + "/"
        is_checked = distribution.installer not in REPACKAGERS
        found = {path: on_disk[path] for path in record if path in on_disk}
        contents.files = {path: digest for path, digest in found.items() if not path.startswith(own)}
        if own + "entry_points.txt" in found:
            contents.files[own + "entry_points.txt"] = found[own + "entry_points.txt"]
        for path in record.keys() - found.keys():  # scripts and data, outside site-packages
            location = os.path.normpath(os.path.join(self.disk.root, path))
            contents.outside.append(location)
            try:
                found[path] = hashing.sha256_of(location)
                if next(blocks(location), b"")[:2] != b"#!":  # installers write scripts their own way
                    contents.files[os.path.relpath(location, self.disk.root)] = found[path]
            except OSError:
                if record[path] and is_checked:
                    contents.missing.append(path)
        contents.paths = {*found, *contents.files}
        if is_checked:
            if WITHHELD in found.values():
                found = {path: digest for path, digest in found.items() if digest != WITHHELD}
            suspects = [path for path in mismatched_paths(record, found) if record[path]]
            suspects = [path for path in suspects if not self._is_in_any_record(path, found[path])]
            contents.altered = [p for p in suspects if not _is_as_python_ships(self._stdlib, distribution, p, found[p])]
        return contents

    def _is_in_any_record(self, path: str, digest: str) -> bool:
        """Return whether RECORD has this digest in another spelling, or a later package that owns the path has it."""
        if self._records is None:
            self._records = [distribution.record() or {} for distribution in self.distributions]
        for expected in (record.get(path, "").rstrip("=") for record in self._records):
            algorithm = expected.partition("=")[0]
            if algorithm in _OTHER_ALGORITHMS:
                other = hashlib.new(algorithm, read_bytes(os.path.join(self.disk.root, path))).hexdigest()
                if expected == record_digest(other, algorithm):
                    return True
            elif expected in (record_digest(digest), "sha256=" + digest):
                return True
        return False

    def _claim_by_name(self, distribution: InstalledDistribution) -> DistributionFiles:
        contents = DistributionFiles()
        listed = distribution.read("installed-files.txt").splitlines()
        paths = {os.path.normpath(os.path.join(distribution.entry, line)) for line in listed}
        names = set(distribution.read("top_level.txt").split()) or {normalise(distribution.name).replace("-", "_")}
        is_egg = distribution.entry.endswith(".egg")
        for path, digest in self.disk.files.items():
            top = path.partition("/")[0]
            is_listed = path in paths if paths else top_level_name(path) in names and not top.endswith("-info")
            if top == distribution.entry or is_listed:
                contents.paths.add(path)
                if is_egg or top != distribution.entry:
                    contents.files[path] = digest
        return contents


def _is_as_python_ships(stdlib: str, distribution: InstalledDistribution, path: str, digest: str) -> bool:
    """Return whether a file is from Python's own wheel of pip or setuptools, which a vendor may have patched."""
    wheels = children("/usr/share/python-wheels", stdlib + "/ensurepip/_bundled")
    stem = "/" + distribution.entry.rpartition(".")[0] + "-"
    for wheel in (wheel for wheel in wheels if stem in wheel and wheel.endswith(".whl")):
        import zipfile  # which most snapshots do not need

        with zipfile.ZipFile(wheel) as archive:
            return path in archive.namelist() and hashlib.sha256(archive.read(path)).hexdigest() == digest
    return False
