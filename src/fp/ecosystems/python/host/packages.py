"""The distributions that the project's interpreter can import."""

import functools
import os
import re
from typing import Dict, List, Optional

from fp.collector.context import Fact, ProbeContext, encode_listing, once
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.python import REPACKAGERS, normalise
from fp.ecosystems.python.host.distributions import InstalledDistribution, metadata_entries
from fp.ecosystems.python.host.interpreter import interpreter_info
from fp.ecosystems.python.host.project import project_names
from fp.ecosystems.python.host.sites import Site
from fp.project import file_kinds
from fp.redaction import redact
from fp.util import hashing
from fp.util.errors import StepError
from fp.util.files import is_within

MOST_PATHS = 100
MOST_LOOSE_FILES = 50000
# What environment builders put in site-packages without a RECORD.
_FROM_THE_BUILDER = re.compile(r"_virtualenv\.(py|pth)|README(\.txt)?|easy-install\.pth|.*\.egg-link|(.*/)?\.DS_Store")


class ImportPath:
    """The entries of `sys.path`, and the distributions in them."""

    def __init__(self) -> None:
        self.sites: List[Site] = []
        self.other_entries: List[str] = []  # on the import path, but neither a site nor the standard library
        self.by_name: Dict[str, InstalledDistribution] = {}  # of each name, the one that an import finds
        self.problems: Dict[str, str] = {}

    def add(self, distribution: InstalledDistribution) -> None:
        name = normalise(distribution.name)
        first = self.by_name.setdefault(name, distribution)
        if first is distribution:
            if distribution.problem:
                self.problems[name] = distribution.problem
        elif first.folder == distribution.folder and first.version != distribution.version:
            self.problems[name] = f"{first.entry} and {distribution.entry} are both installed"
            self.by_name[name] = min(first, distribution, key=lambda d: (bool(d.problem), len(d.altered + d.missing)))

    def owner_of(self, location: str) -> Optional[InstalledDistribution]:
        for site in self.sites:
            owner = is_within(location, site.disk.root) and site.owner_of(os.path.relpath(location, site.disk.root))
            if owner:
                return owner
        return None


@once
def import_path_of(context: ProbeContext) -> Optional[ImportPath]:
    report = interpreter_info(context)
    if report is None:
        return None
    installed, seen = ImportPath(), set()
    stdlib = os.path.realpath(report["stdlib"])
    for entry in report["sys_path"]:
        entry = os.path.realpath(os.path.join(context.workdir, entry))
        if entry in seen or entry == stdlib or entry.endswith("/lib-dynload") or not os.path.exists(entry):
            continue
        seen.add(entry)
        if entry.endswith(".egg") and os.path.dirname(entry).endswith("-packages"):
            continue  # read as part of the site that holds it
        metadata = metadata_entries(entry)
        is_target = any(name.endswith(".dist-info") for name in metadata) and entry != worktree_of(context).root
        if entry.endswith(("/site-packages", "/dist-packages")) or is_target:
            installed.sites.append(Site(context, entry, stdlib))
            found = installed.sites[-1].distributions
        else:
            installed.other_entries.append(entry)
            found = [InstalledDistribution(entry, name) for name in metadata if name.endswith(".egg-info")]
            for distribution in found:  # `setup.py develop`
                distribution.editable = entry
        for distribution in found:
            installed.add(distribution)
    return installed


def probe(context: ProbeContext) -> Optional[Fact]:
    installed = import_path_of(context)
    if installed is None:
        return None
    for site in installed.sites:
        for distribution in site.distributions:
            if distribution in installed.by_name.values() and not distribution.editable:
                context.objects[distribution.listing] = functools.partial(_listing, site, distribution)
    unowned = {path: site.disk.files[path] for site in installed.sites for path in _unowned_files(site)}
    return {
        "distributions": {name: _describe(context, d) for name, d in sorted(installed.by_name.items())},
        "broken": installed.problems,
        "unowned": dict(sorted(unowned.items())[:MOST_PATHS]),
        "unowned_files": context.keep_listing(unowned) if len(unowned) > MOST_PATHS else None,
        "unreadable": [path for site in installed.sites for path in site.disk.unreadable][:MOST_PATHS],
    }


def _listing(site: Site, distribution: InstalledDistribution) -> bytes:
    return encode_listing(site.contents_of(distribution).files)


def _unowned_files(site: Site) -> List[str]:
    paths = [path for path in site.unowned if not _FROM_THE_BUILDER.fullmatch(path)]
    paths = [path for path in paths if not (path.endswith(".pyc") and path[:-1] in site.disk.files)]
    if any(d.installer in REPACKAGERS for d in site.distributions):
        # Without a RECORD for everything, only a file inside a package that has one is known to be unowned.
        recorded = {top for d in site.distributions if d.installer not in REPACKAGERS for top in d.tops}
        paths = [path for path in paths if path.partition("/")[0] in recorded]
    return paths


def _describe(context: ProbeContext, distribution: InstalledDistribution) -> Fact:
    editable = distribution.editable
    if not editable:
        files: Optional[str] = distribution.listing
    elif worktree_of(context).covers(editable) or not os.path.isdir(editable):
        files = None
    else:
        files = context.keep_listing(code_files(editable))
    fact = {
        "name": distribution.name,
        "version": distribution.version,
        "installer": distribution.installer,
        "build": _build(distribution),
        "files": files,
        "url": redact.scrub(distribution.url) if distribution.url else None,
        "commit": distribution.commit,
        "revision": context.scrub(distribution.revision),
        "editable": editable,
        "is_project": normalise(distribution.name) in project_names(context) or bool(editable and not files),
        "altered": sorted(distribution.altered)[:MOST_PATHS],
        "missing": sorted(distribution.missing)[:MOST_PATHS],
    }
    return {key: value for key, value in fact.items() if value or key == "version"}


def _build(distribution: InstalledDistribution) -> str:
    """Return what tells two builds of one version apart: the wheel's tags, or who repackaged it."""
    if distribution.installer in REPACKAGERS:
        return distribution.installer
    wheel = distribution.read("WHEEL")
    tags = sorted(set(re.findall(r"(?m)^Tag:\s*(\S+)", wheel)))
    return " ".join([*tags, *("build-" + number for number in re.findall(r"(?m)^Build:\s*(\S+)", wheel))])


def code_files(root: str) -> Dict[str, str]:
    """Return the digest of each importable file in a source folder, or of the one file `root`."""
    if not os.path.isdir(root):
        return {os.path.basename(root): hashing.sha256_of(root)} if os.path.isfile(root) else {}
    found = {}
    seen = 0
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [
            name
            for name in subfolders
            if name.isidentifier() and name != "build" and not file_kinds.folder_kind(name, folder + "/" + name)
        ]
        seen += len(names) + 1
        if seen > MOST_LOOSE_FILES:
            raise StepError(f"{root} is on the import path and has too many files to read")
        for name in names:
            location = folder + "/" + name
            if name.endswith((".py", ".pyc", *file_kinds.NATIVE_SUFFIXES)) and os.path.isfile(location):
                found[location[len(root) + 1 :]] = hashing.sha256_of(location)
    return found
