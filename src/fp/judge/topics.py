"""The one list of what is judged. A fact that is missing from it can only ever be unknown."""

import functools
from collections import Counter
from collections.abc import Hashable

from fp.checks import (
    application,
    clock,
    environment,
    git,
    ignored,
    leftovers,
    outside_git,
    replay,
    run,
    servers,
    system,
    tests,
    tools,
    touched,
    tree,
    unknowns,
)
from fp.checks.model import Check, Finding, Side, Topic
from fp.ecosystems import artifacts, indexes, lock_changes, lock_checks, lockfiles, packages
from fp.ecosystems.interface import ecosystems
from fp.judge import legacy

# What two branches differ in as a matter of course.
_FOLLOW_THE_FILES = {
    tree.CONTENT,
    tree.MODE,
    tree.SUBMODULE,
    tree.LINE_ENDINGS,
    git.UNCOMMITTED,
    git.BRANCH,
    lock_changes.CHANGED,
}
_FOLLOW_THE_LOCK = {packages.VERSION, packages.ONE_SIDED, packages.BUILD}


@functools.cache
def all_topics() -> tuple[Topic, ...]:
    """List the topics. Of equally bad findings with one cause the first is kept, so the more telling comes first."""
    of_ecosystems = [topic for ecosystem in ecosystems() for topic in ecosystem.topics]
    return (
        Topic(
            "run",
            run.NO_OUTCOME,
            (run.check_single, packages.check_single, tests.check_single, servers.check_single),
            (run.compare, tests.compare, touched.compare),
        ),
        Topic(
            "replay",
            replay.OLD_CHECKOUT,
            (replay.check_single, application.check_single),
            (replay.compare, application.compare),
        ),
        *(topic for topic in of_ecosystems if topic.on_unknown is not unknowns.ENV),
        Topic("artifacts", unknowns.PACKAGES, (artifacts.check_single, packages.unchecked_kinds)),
        Topic("locks", unknowns.LOCK, (lock_checks.check_single,), (lock_changes.compare,)),
        Topic(
            "tree",
            unknowns.TREE,
            (tree.check_single, ignored.check_single),
            (tree.compare, outside_git.compare, ignored.compare),
            tree.similarity_keys,
        ),
        Topic("git", unknowns.TREE, (git.check_single,), (git.compare,)),
        Topic("digests", unknowns.OTHER, (), (legacy.compare,)),
        Topic("indexes", unknowns.LOCK, (), (indexes.compare,)),
        Topic(
            "environment",
            unknowns.ENV,
            (environment.check_single,),
            (environment.compare,),
            environment.similarity_keys,
        ),
        *(topic for topic in of_ecosystems if topic.on_unknown is unknowns.ENV),
        Topic("tools", unknowns.ENV, (), (tools.compare,)),
        Topic("system", unknowns.SYSTEM, (), (system.compare,), system.similarity_keys),
        Topic("clock", unknowns.SYSTEM, (), (clock.compare,), clock.similarity_keys),
        Topic("leftovers", unknowns.PROCESSES, (leftovers.check_single,)),
    )


@functools.cache
def checks_of_unknown_facts() -> dict[str, Check]:
    """Return, by fact, the check that reports it as unknown."""
    return {topic.name: topic.on_unknown for topic in all_topics()}


def run_checks(side: Side, base: Side | None) -> list[Finding]:
    """Check a side alone, and against `base` if there is one."""
    base, side = comparable(base, side) if base else (None, without_system_packages(side, None))
    findings = list(unknowns.check_single(side, checks_of_unknown_facts()))
    for topic in all_topics():
        for check in topic.check_single:
            findings += check(side)
        if base:
            for compare in topic.compare:
                findings += compare(base, side)
    if base and (branch := git.other_branch(base, side)):
        has_other_lock = lockfiles.paths(base) != lockfiles.paths(side)
        explained = _FOLLOW_THE_FILES | _FOLLOW_THE_LOCK if has_other_lock else _FOLLOW_THE_FILES
        return [branch, *(finding for finding in findings if finding.check not in explained)]
    return findings


def comparable(base: Side, side: Side) -> tuple[Side, Side]:
    """Return both sides, each without the system packages that do not stand in for the other's."""
    return without_system_packages(base, side), without_system_packages(side, base)


def without_system_packages(side: Side, other: Side | None) -> Side:
    """Leave the machine's own packages out of a side, if they do not stand in for the project's."""
    for ecosystem in ecosystems():
        side = ecosystem.without_system_packages(side, other)
    return side


def compare_sides(base: Side, side: Side) -> list[Finding]:
    return [finding for topic in all_topics() for check in topic.compare for finding in check(base, side)]


def most_typical(sides: list[Side]) -> Side | None:
    """Return the side with the fewest differences from all the others."""
    whole = [side for side in sides if side.receipt.complete] or sides
    counts = Counter(trait for side in whole for trait in _similarity_keys(side))
    return max(
        whole, key=lambda side: sum(2 * counts[trait] - len(whole) for trait in _similarity_keys(side)), default=None
    )


def _similarity_keys(side: Side) -> set[Hashable]:
    return {trait for topic in all_topics() for trait in topic.similarity_keys(side)}
