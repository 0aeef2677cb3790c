"""Gaps in the chain from a conda lock to the files, for `--verify-packages`.

Every snapshot follows that chain: the lock's hash is that of a package's record, which has one for each file.
"""

from collections.abc import Iterator

from fp.checks.model import Side
from fp.ecosystems.conda.formats.model import Pin
from fp.ecosystems.conda.lock_match import conda_lock_match


def gaps(side: Side) -> Iterator[tuple[str, str, str]]:
    """Yield the name and version of each package that cannot be verified, and why."""
    match = conda_lock_match(side)
    for name, package in side.facts.conda.packages.items() if side.facts.conda else ():
        pin = match.satisfied.get(name)
        if name in match.other:
            continue
        if not (isinstance(pin, Pin) and pin.sha256):
            yield name, package.version, "no lock has a SHA-256 for it"
        elif not package.sha256.strip("0") or "" in (side.objects.listing(package.files) or {"": ""}).values():
            yield name, package.version, "its record in conda-meta lacks a hash"
