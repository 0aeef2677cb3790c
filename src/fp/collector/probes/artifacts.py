"""For `--verify-packages`: sets installed files against the artifacts that the host's own caches hold."""

from typing import Callable, Dict, List, Optional

from fp.collector.context import Fact, ProbeContext
from fp.collector.probes.cargo import crates
from fp.collector.probes.go import modules
from fp.collector.probes.node import verify as node

# By ecosystem. Each returns the fields of a `CheckedPackage` for every package that is installed from a lock.
_VERIFIERS: Dict[str, Callable[[ProbeContext], List[Fact]]] = {
    "node": node.verify,
    "go": modules.verify,
    "cargo": crates.verify,
}


def probe(context: ProbeContext) -> Optional[Fact]:
    if not context.settings.verifies_packages:
        return None
    return {ecosystem: verify(context) for ecosystem, verify in _VERIFIERS.items()}
