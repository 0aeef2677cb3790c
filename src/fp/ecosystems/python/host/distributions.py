"""Reads an installed Python distribution from its metadata."""

import binascii
import csv
import json
import os
import re
from typing import Dict, List, Optional, Set

from fp.protocol import portable
from fp.util.files import names_in, read_text

_URL_SAFE = bytes.maketrans(b"+/", b"-_")


class InstalledDistribution:
    def __init__(self, folder: str, entry: str) -> None:
        self.folder = folder
        self.entry = entry
        self.location = os.path.join(folder, entry)
        inner = {"dist-info": "METADATA", "egg": "EGG-INFO/PKG-INFO"}.get(entry.rpartition(".")[2], "PKG-INFO")
        text = self.read(inner) if os.path.isdir(self.location) else read_text(self.location)
        self.headers = re.split(r"\r?\n\r?\n", text, maxsplit=1)[0]
        guessed_name, guessed_version, *_ = [*entry.rpartition(".")[0].split("-"), ""]
        self.name = self.header("Name") or guessed_name
        self.version = self.header("Version") or guessed_version
        self.installer = self.read("INSTALLER").strip() or _system_installer(folder)
        self.problem = ""
        if not (self.header("Name") and self.header("Version")) and not entry.endswith(".egg"):
            self.problem = f"{entry} has no name or version in its metadata"
        self.url: Optional[str] = None
        self.commit: Optional[str] = None
        self.revision = ""
        self.editable: Optional[str] = None
        if self.installer != "conda":  # whose direct_url.json names its build farm
            self._read_origin()
        # Its site fills these in.
        self.listing = ""  # the digest of its list of files
        self.tops: Set[str] = set()  # the files and folders that it has directly in site-packages
        self.altered: List[str] = []
        self.missing: List[str] = []

    def record(self) -> Optional[Dict[str, str]]:
        return parse_record(self.read("RECORD"))

    def read(self, name: str) -> str:
        return read_text(os.path.join(self.location, name))

    def header(self, name: str) -> str:
        match = re.search(rf"(?mi)^{name}:[ \t]*(\S.*?)\s*$", self.headers)
        return match.group(1) if match else ""

    def _read_origin(self) -> None:
        from_json = self.read("direct_url.json")
        try:
            origin = json.loads(from_json) if from_json else {}
            self.url = str(origin["url"]) if "url" in origin else None
            self.commit = str(origin.get("vcs_info", {}).get("commit_id") or "") or None
            self.revision = str(origin.get("vcs_info", {}).get("requested_revision") or "")
            if self.url and origin.get("dir_info", {}).get("editable"):
                self.editable = os.path.realpath(path_in(self.url))
        except (ValueError, AttributeError, TypeError):
            self.problem = f"{self.entry}/direct_url.json cannot be read"

    def modules(self) -> Set[str]:
        return {top_level_name(top) for top in self.tops if top not in (self.entry, "..")}


def path_in(url: str) -> str:
    """Return the path of a `file:` URL."""
    path = portable.to_bytes(re.sub(r"^[\w+.-]+:(//[^/]*)?|[?#].*", "", portable.portable(url)))
    if b"%" in path:
        from urllib.parse import unquote_to_bytes  # importing it adds a hundredth to a snapshot

        path = unquote_to_bytes(path)
    return os.fsdecode(path)


def _system_installer(folder: str) -> str:
    if folder == "/usr/lib/python3/dist-packages":
        return "debian"
    if folder.startswith(("/usr/lib/", "/usr/lib64/", "/nix/store/", "/System/", "/opt/homebrew/Cellar/")):
        return "system"
    return "conda" if os.path.isdir(folder + "/../../../conda-meta") else ""


def top_level_name(path: str) -> str:
    return path.partition("/")[0].partition(".")[0]


def parse_record(text: str) -> Optional[Dict[str, str]]:
    """Return each path but cached bytecode, with its digest or ""; or None if there are no paths."""
    try:
        rows = list(filter(None, csv.reader(text.splitlines())))
    except csv.Error:
        return None
    digests = {row[0]: row[1] if len(row) > 1 else "" for row in rows}
    return {p: d for p, d in digests.items() if p[-4:] != ".pyc" or (d and "__pycache__/" not in p)} or None


def record_digest(digest: str, algorithm: str = "sha256") -> str:
    """Return a hexadecimal digest as RECORD has it: `sha256=` and unpadded URL-safe base64."""
    encoded = binascii.b2a_base64(bytes.fromhex(digest), newline=False)
    return algorithm + "=" + encoded.translate(_URL_SAFE).decode().rstrip("=")


def mismatched_paths(record: Dict[str, str], digests: Dict[str, str]) -> List[str]:
    """List the paths among `digests` whose SHA-256 is not what `record` has for them."""
    return [path for path, digest in digests.items() if record[path] != record_digest(digest)]


def metadata_entries(folder: str) -> List[str]:
    return [name for name in names_in(folder) if name.endswith((".dist-info", ".egg-info", ".egg"))]
