"""Installed Python distributions, each with the digest of a list of its files."""

import os
import re
from typing import Optional

from .. import programs, redact
from ..checkout import checkout_of
from ..distributions import REPACKAGERS, Distribution, installed_of
from ..folders import code_files
from ..scene import Fact, Scene

MOST_PATHS = 100
# What environment builders put in site-packages without a RECORD.
_FURNITURE = re.compile(r"_virtualenv\.(py|pth)|README(\.txt)?|easy-install\.pth|.*\.egg-link|(.*/)?\.DS_Store")


def probe(scene: Scene) -> Optional[Fact]:
    installed = installed_of(scene)
    if installed is None:
        return None
    unowned = {
        path: "sha256:" + site.disk.files[path]
        for site in installed.sites
        # Without a RECORD for everything, there is no telling what is unowned.
        if not any(d.installer in REPACKAGERS for d in site.distributions)
        for path in site.unowned
        if not _FURNITURE.fullmatch(path) and not _is_leftover_bytecode(path, site.disk.root)
    }
    return {
        "distributions": {name: _describe(scene, d) for name, d in sorted(installed.by_name.items())},
        "broken": installed.problems,
        "unowned": dict(sorted(unowned.items())[:MOST_PATHS]),
        "unreadable": [path for site in installed.sites for path in site.disk.unreadable][:MOST_PATHS],
    }


def _is_leftover_bytecode(path: str, site: str) -> bool:
    return path.endswith(".pyc") and os.path.exists(os.path.join(site, path[:-1]))


def _describe(scene: Scene, distribution: Distribution) -> Fact:
    editable = distribution.editable
    if not editable:
        files: Optional[str] = scene.keep_listing(distribution.files)
    elif programs.is_within(editable, checkout_of(scene).root) or not os.path.isdir(editable):
        files = None  # the tree covers it
    else:
        files = scene.keep_listing(code_files(editable))
    fact = {
        "name": distribution.name,
        "version": distribution.version,
        "installer": distribution.installer,
        "build": _build(distribution),
        "files": files,
        "url": redact.scrub(distribution.url) if distribution.url else None,
        "commit": distribution.commit,
        "editable": editable,
        "altered": sorted(distribution.altered)[:MOST_PATHS],
        "missing": sorted(distribution.missing)[:MOST_PATHS],
    }
    return {key: value for key, value in fact.items() if value or key == "version"}


def _build(distribution: Distribution) -> str:
    """What tells two builds of one version apart: the wheel's tags, or who repackaged it."""
    if distribution.installer in REPACKAGERS:
        return distribution.installer
    wheel = distribution.read("WHEEL")
    tags = sorted(set(re.findall(r"(?m)^Tag:\s*(\S+)", wheel)))
    return " ".join([*tags, *("build-" + number for number in re.findall(r"(?m)^Build:\s*(\S+)", wheel))])
