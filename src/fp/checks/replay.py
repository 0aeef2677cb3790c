"""What can undermine a replay: code from another checkout, or a faulty original, or a lack on the host."""

import re
from collections.abc import Iterator

from fp.checks.ignored import ignored_with_builds
from fp.checks.model import Check, Finding, Side
from fp.checks.tree import lfs_pointers
from fp.ecosystems import SPECS
from fp.protocol.entries import IgnoredEntry
from fp.runners.notes import UNBUILT
from fp.util.files import path_replacer
from fp.util.text import abbreviate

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


UNPREPARED = Check(
    "replay.unprepared",
    "unknown",
    "The replay failed for want of a program, a package or a build product.",
    "Install what is missing on the host, or give the host a `setup` that provides it.",
    comes_first=True,
)
# How shells, make and C compilers say that they lack something.
_MISSING_ANYWHERE = r"""
    :\ (command\ )?not\ found$ | command\ not\ found: | ^(g?make(\[\d+\])?|(/usr/bin/)?env):\ \S+:\ No\ such\ file
    | (?i:failed\ to\ (download|fetch)) | pkg-config.*(not\ be\ found|exited\ with)
    | fatal\ error:\ \S+\.h:\ No\ such\ file | (cannot\ find|unable\ to\ find\ library)\ -l
"""
_MISSING = [
    re.compile(rf"(?xm) ^.{{0,300}}({pattern}).*")
    for pattern in (*(spec.missing_dependency for spec in SPECS), _MISSING_ANYWHERE)
]


def check_single(side: Side) -> Iterator[Finding]:
    replay, run = side.receipt.replay, side.receipt.run
    if not replay or not run or replay.in_place:
        return
    if run.old_modules:
        yield OLD_CHECKOUT(
            run.old_modules[0], f"The command imported {abbreviate(run.old_modules, 2)} from the host's workdir"
        )


def compare(base: Side, side: Side) -> Iterator[Finding]:
    replay = side.receipt.replay
    run = side.receipt.run
    tree = base.facts.tree
    if replay and (missing := _what_was_missing(base, side)):
        yield UNPREPARED("command", missing)
    if not replay or not run or not tree or not side.facts.tree or tree.root == side.facts.tree.root:
        return
    if any(path_replacer([(tree.root, "")])(argument) != argument for argument in run.argv):
        summary = f"The command names {tree.root}, which is not the fresh checkout"
        yield OLD_CHECKOUT(tree.root, summary)


def _what_was_missing(base: Side, side: Side) -> str | None:
    """Say what a failed replay lacked on its host that the original had, if that can be seen."""
    original, run = base.receipt.run, side.receipt.run
    if not (original and run and run.has_outcome) or run.exited_zero or run.ending == original.ending:
        return None
    if _build_products(base) and not _build_products(side):
        names = abbreviate(sorted(_build_products(base)))
        return f"The original had the build product {names}, which was not made {side.place}"
    if pointers := sorted(lfs_pointers(side) - lfs_pointers(base)):
        return f"Neither this host nor the controller has the Git LFS content of {abbreviate(pointers)}"
    failed = [test for test, outcome in side.outcomes.items() if outcome == "failed"]
    is_unbuilt = bool(failed) and all(test.endswith(UNBUILT) for test in failed)
    if run.tests and any(run.tests.counts.values()) and not is_unbuilt:
        return None
    known = _complaints(base.log)
    new = [line for line in _complaints(side.log) if line not in known]
    return f"The command lacked something {side.place}: {new[0][:300]}" if new else None


def _complaints(output: str) -> list[str]:
    return [found[0].strip() for pattern in _MISSING for found in pattern.finditer(output)]


def _build_products(side: Side) -> set[str]:
    built = {path for path, entry in (ignored_with_builds(side) or {}).items() if IgnoredEntry.parse(entry).is_built}
    return built.union(side.facts.node.generated) if side.facts.node else built
