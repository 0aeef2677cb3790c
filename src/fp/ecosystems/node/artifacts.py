"""The hashes that a Node lock has for its packages."""

from collections import defaultdict

from fp.checks.model import Side
from fp.ecosystems import lockfiles
from fp.ecosystems.locks import Lock
from fp.ecosystems.node.installed import plain
from fp.receipts.facts.artifacts import CheckedPackage


def locked_digests(side: Side, package: CheckedPackage) -> set[str]:
    if package.lock not in lockfiles.paths(side):
        return set()

    def index() -> dict[tuple[str, str], set[str]]:
        lock = lockfiles.lock(side, package.lock)
        found = defaultdict[tuple[str, str], set[str]](set)
        for locked in lock.packages if isinstance(lock, Lock) else ():
            found[locked.name, plain(locked.version or "")].update(locked.hashes)
        return found

    hashes = side.objects.remembered(("node hashes", lockfiles.paths(side)[package.lock]), index)
    # A lock may give no version for a package that is from a file or a URL.
    return hashes.get((package.name, plain(package.version)), set()) | hashes.get((package.name, ""), set())
