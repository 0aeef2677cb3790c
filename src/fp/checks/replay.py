"""What can undermine a replay: code from another checkout, or a faulty original."""

from collections.abc import Iterator

from fp.checks.model import Check, Finding, Side
from fp.shared.paths import mover
from fp.shared.words import abbreviate

OLD_CHECKOUT = Check(
    "replay.old_checkout",
    "unknown",
    "The replay loaded, or may have loaded, code from another checkout than the fresh one.",
    "Give the host a `setup` that installs the fresh checkout, and use relative paths in the command.",
    many="The replay loads {} things from another checkout",
)
ORIGINAL = Check(
    "replay.original",
    "stop",
    "The original has a stop finding of its own, so there is nothing sound to confirm.",
    "Fix that, and record the run again.",
)


def alone(side: Side) -> Iterator[Finding]:
    replay, run = side.receipt.replay, side.receipt.run
    if not replay or not run or replay.in_place:
        return
    if run.old_modules:
        yield OLD_CHECKOUT(
            run.old_modules[0], f"The command imported {abbreviate(run.old_modules, 2)} from the host's workdir"
        )
    for place, target in side.facts.node.links.items() if side.facts.node else ():
        if target.startswith("/") and replay.borrowed_node_modules:
            yield OLD_CHECKOUT(place, f"{place} is a link to {target}")


def compare(base: Side, side: Side) -> Iterator[Finding]:
    replay = side.receipt.replay
    run = side.receipt.run
    tree = base.facts.tree
    if not replay or not run or not tree or not side.facts.tree or tree.root == side.facts.tree.root:
        return
    if any(mover([(tree.root, "")])(argument) != argument for argument in run.argv):
        summary = f"The command names {tree.root}, which is not the fresh checkout"
        yield OLD_CHECKOUT(tree.root, summary)
