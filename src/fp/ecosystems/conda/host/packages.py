"""Reads the records in `conda-meta`, which conda, mamba and pixi each write their own way, and checks the files."""

import errno
import json
import os
import re
from typing import Any, Dict, Iterable, List, NamedTuple, Optional, Set, Tuple

from fp.collector.digest_cache import DigestCache
from fp.ecosystems.python import normalise
from fp.ecosystems.python.host.distributions import InstalledDistribution
from fp.ecosystems.python.host.packages import ImportPath
from fp.project import file_kinds
from fp.protocol.entries import WITHHELD
from fp.util.errors import reason_for
from fp.util.files import is_within, read_bytes
from fp.util.grouping import grouped

# Python rewrites its caches, and packages' own scripts rebuild these indexes and settings after an install.
_REGENERATED = re.compile(
    r"(^|/)__pycache__/|^(share/)?info/dir$|^share/mime/(?!packages/)|/gschemas\.compiled$"
    r"|/(loaders|icon-theme|giomodule|immodules|mimeinfo)\.cache$"
    r"|^lib/R/(etc/(ldpaths|Makeconf|javaconf)|doc/html/packages\.html)$"
)
_METADATA = re.compile(r"(.*?/site-packages/([^/-]+)[^/]*\.(?:dist-info|egg-info|egg))(?:/|$)")
_PIP_REMOVES = re.compile(r"(bin|etc|share)/|.*/site-packages/")


class RecordedFile(NamedTuple):
    path: str  # below the prefix
    name: str  # the same in every environment that has the package
    is_link: bool
    is_script: bool  # the installer wrote it, in its own way
    shipped: str  # its digest in the archive
    installed: str  # its digest once the prefix was written into it


class CondaRecord(NamedTuple):
    name: str
    version: str
    build: str
    channel: str
    subdir: str
    sha256: str
    entries: List[RecordedFile]


def read_records(prefix: str) -> Tuple[Dict[str, CondaRecord], Dict[str, str]]:
    """Return the records, and what is wrong with any, by package."""
    records: Dict[str, CondaRecord] = {}
    problems = {}
    for file in sorted(os.listdir(prefix + "/conda-meta")):
        if not file.endswith(".json") or file.startswith(".") or file.count("-") < 2:
            continue
        try:
            record = _parse_record(json.loads(read_bytes(f"{prefix}/conda-meta/{file}", 256 << 20)))
        except OSError as error:
            problems[file.rsplit("-", 2)[0]] = f"conda-meta/{file} cannot be read: {reason_for(error)}"
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            problems[file.rsplit("-", 2)[0]] = f"conda-meta/{file} is damaged"
        else:
            first = records.setdefault(record.name, record)
            if first is not record:
                both = f"{first.version} {first.build} and {record.version} {record.build}"
                problems[record.name] = f"conda-meta has two records of {record.name}: {both}"
    return records, problems


def _parse_record(raw: Dict[str, Any]) -> CondaRecord:
    url = str(raw.get("url") or "")
    subdir = str(raw.get("subdir") or "")
    channel = url.rsplit("/", 2)[0] if url.count("/") > 3 else str(raw.get("channel") or "")
    version, build, sha256 = str(raw["version"]), str(raw["build"]), str(raw.get("sha256") or "")
    return CondaRecord(raw["name"].lower(), version, build, channel, subdir, sha256, _parse_entries(raw))


def _parse_entries(raw: Dict[str, Any]) -> List[RecordedFile]:
    files = raw.get("files") or []
    listed = (raw.get("paths_data") or {}).get("paths") or [{"_path": path} for path in files]
    on_disk = set(files)
    # conda lists a noarch package's paths as they are in the archive, and only `files` says where they went.
    site = next((path[: path.index("site-packages/")] for path in files if "/site-packages/" in path), "")
    is_noarch = bool(raw.get("noarch")) or raw.get("subdir") == "noarch"
    entries = []
    for item in listed:
        path, kind = item["_path"], item.get("path_type") or ""
        if path not in on_disk and path.startswith(("site-packages/", "python-scripts/")):
            path = site + path if path[0] == "s" else "bin" + path[len("python-scripts") :]
        name = item.get("original_path") or path  # pixi sets a file aside if another package has the same path
        if kind in ("directory", "pyc_file") or _REGENERATED.search(name):
            continue
        if is_noarch and site and name.startswith(site + "site-packages/"):
            name = name[len(site) :]
        shipped = str(item.get("sha256") or "")
        installed = str(item.get("sha256_in_prefix") or ("" if item.get("prefix_placeholder") else shipped))
        entries.append(RecordedFile(path, name, kind == "softlink", kind.endswith("entry_point"), shipped, installed))
    return entries


class CheckedFiles(NamedTuple):
    files: Dict[str, str]
    altered: List[str]
    missing: List[str]
    distributions: List[str]
    replaced: List[str]


class Prefix:
    def __init__(
        self, root: str, records: Iterable[CondaRecord], python: Optional[ImportPath], cache: DigestCache
    ) -> None:
        self.root = root
        self.unreadable: List[str] = []
        self._owners = grouped((entry for record in records for entry in record.entries), lambda entry: entry.path)
        self._digests: Dict[str, str] = {}
        self._distributions: Dict[str, InstalledDistribution] = {}  # by the path of their metadata
        for site in python.sites if python else ():
            if is_within(site.disk.root, root):  # whose files are hashed already
                folder = site.disk.root[len(root) + 1 :] + "/"
                self._digests.update((folder + path, digest) for path, digest in site.disk.files.items())
                self._distributions.update((folder + d.entry, d) for d in site.distributions)
        self._hash_other_files(cache)
        own = {found.group(1) for found in map(_metadata_in, self._owners) if found}
        foreign = [d for path, d in self._distributions.items() if self._is_foreign(path, d, own)]
        self._foreign_names = {normalise(d.name) for d in foreign}
        locations = (os.path.join(d.folder, path) for d in foreign for path in d.record() or ())
        self._foreign_paths = {os.path.normpath(location)[len(root) + 1 :] for location in locations}

    def _hash_other_files(self, cache: DigestCache) -> None:
        files = (path for path, entries in self._owners.items() if not all(entry.is_link for entry in entries))
        wanted = [path for path in files if path not in self._digests]
        digests, _, failures, _ = cache.read(self.root, wanted)
        self._digests.update(digests)
        self.unreadable = sorted(p for p, code in failures.items() if code not in (errno.ENOENT, errno.ENOTDIR))

    def _is_foreign(self, path: str, distribution: InstalledDistribution, own: Set[str]) -> bool:
        """Return whether pip or uv installed it. INSTALLER does not tell, as some conda packages name pip."""
        note = path + "/INSTALLER"
        is_rewritten = note in self._digests and not (note in self._owners and self._is_as_recorded(note))
        return distribution.installer != "conda" and (path not in own or is_rewritten)

    def _is_as_recorded(self, path: str) -> bool:
        """Return whether a file matches any of its records. Of several owners, the last installed wins."""
        return any(entry.is_link or entry.installed in ("", self._digests[path]) for entry in self._owners[path])

    def check(self, record: CondaRecord) -> CheckedFiles:
        metadata = {m.group(1): m.group(2) for m in (_metadata_in(entry.path) for entry in record.entries) if m}
        names = {normalise(self._distributions[p].name if p in self._distributions else n) for p, n in metadata.items()}
        replaced = names & self._foreign_names
        result = CheckedFiles({}, [], [], sorted(names - replaced), sorted(replaced))
        unreadable = set(self.unreadable)
        for entry in record.entries:
            digest = self._describe_link(entry) if entry.is_link else self._digests.get(entry.path)
            is_pips = entry.path in self._foreign_paths  # and so is checked against its RECORD
            if digest is None:
                if not (is_pips or entry.path in unreadable or (replaced and _PIP_REMOVES.match(entry.path))):
                    result.missing.append(entry.path)
                continue
            is_altered = not (entry.is_link or is_pips or digest == WITHHELD or self._is_as_recorded(entry.path))
            if is_altered:
                result.altered.append(entry.path)
            if not entry.is_script:
                result.files[entry.name] = self._portable_digest(entry, digest, is_altered)
        return result

    def _describe_link(self, entry: RecordedFile) -> Optional[str]:
        location = os.path.join(self.root, entry.path)
        if not os.path.lexists(location):
            return None
        if len(self._owners[entry.path]) > 1 or not os.path.islink(location):
            return "a file" if len(self._owners[entry.path]) == 1 else ""
        return "a link to " + os.readlink(location).replace(self.root, "<prefix>")

    def _portable_digest(self, entry: RecordedFile, digest: str, is_altered: bool) -> str:
        """Return a digest that hosts can share. A sound file that holds its prefix counts as it was shipped."""
        if file_kinds.is_secret_path(entry.path):
            return WITHHELD
        return digest if is_altered or entry.is_link else entry.shipped


def _metadata_in(path: str) -> "Optional[re.Match[str]]":
    return _METADATA.match(path) if "-info" in path or ".egg" in path else None
