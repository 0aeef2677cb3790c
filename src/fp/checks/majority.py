"""Picks the side that stands for a fleet."""

from collections import Counter
from collections.abc import Hashable

from fp.checks import environment
from fp.checks.findings import Side
from fp.checks.python import minor
from fp.collector.probes.environment import BEHAVIOUR


def typical(sides: list[Side]) -> Side | None:
    """The host with the fewest differences from all the others."""
    whole = [side for side in sides if side.receipt.complete] or sides
    counts = Counter(trait for side in whole for trait in _traits(side))
    return max(whole, key=lambda side: sum(2 * counts[trait] - len(whole) for trait in _traits(side)), default=None)


def _traits(side: Side) -> set[Hashable]:
    facts = side.facts
    traits: set[Hashable] = set()
    if facts.tree:
        traits |= {facts.tree.files, facts.tree.ignored, *facts.tree.test_config.items()}
    if facts.python:
        traits |= {minor(facts.python.version), facts.python.version}
    if facts.packages:
        traits |= {(name, d.version, d.files) for name, d in facts.packages.distributions.items()}
    if facts.node:
        traits |= {package.files for package in facts.node.packages.values()}
    if facts.imports:
        traits |= {hook.digest for hook in facts.imports.hooks.values()} | {
            m.digest for m in facts.imports.loose.values()
        }
    if facts.environment:
        valued = BEHAVIOUR.union(facts.environment.watched)
        traits |= {(n, environment.effective_value(side, n) if n in valued else None) for n in facts.environment.names}
    if facts.system and facts.clock:
        traits |= {
            side.platform,
            facts.system.umask,
            facts.clock.july_offset,
            *facts.clock.locale.items(),
            *facts.system.limits.items(),
        }
    return traits
