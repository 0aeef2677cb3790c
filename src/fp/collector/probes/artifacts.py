"""For `--verify-packages`: sets installed files against the artifacts that the host's own caches hold."""

from typing import Optional

from fp.collector.context import Fact, ProbeContext
from fp.shared.protocol.requests import VERIFIERS


def probe(context: ProbeContext) -> Optional[Fact]:
    """By ecosystem, the fields of a `CheckedPackage` for every package that is installed from a lock."""
    if not context.settings.verifies_packages:
        return None
    modules = {ecosystem: __import__(name, fromlist=["verify"]) for ecosystem, name in VERIFIERS.items()}
    return {ecosystem: module.verify(context) for ecosystem, module in modules.items()}
