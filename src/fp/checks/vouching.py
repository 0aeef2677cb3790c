"""What only `fp gate` asks of a receipt: did tests pass, and did its host change what the command ran?

The second is answered from the sweep's comparison with this machine. A `stop` there counts, unless it is listed
here as honest or has a rule.
"""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace

from fp.checks import (
    environment,
    imports,
    lock_changes,
    node,
    overrides,
    packages,
    pins,
    python,
    runners,
    tests,
    tools,
    topics,
    tree,
    unknowns,
)
from fp.checks.findings import Check, Finding, Severity, Side, some
from fp.collector.kinds import NATIVE_SUFFIXES
from fp.collector.project import normalise

NOTHING_PASSED = Check(
    "run.nothing_passed",
    "stop",
    "For `fp gate`: there are per-test results, and no test passed.",
    "Give the tests what they need, or select some.",
)
EARLIER_RED = Check(
    "run.earlier_red",
    "warn",
    "For `fp gate`: the same command failed on this content elsewhere, and has not passed there since.",
    "`fp explain` finds which difference decides it. A green replay on that host clears this.",
)
PLUGIN = Check(
    "run.plugin",
    "warn",
    "For `fp gate`: a package that loads itself took part in the run, and is neither locked nor on this machine.",
    "Uninstall it there, or declare and lock it.",
    many="{} packages that load themselves are neither locked nor on this machine",
)
NO_ORIGINAL = Check(
    "replay.no_original",
    "unknown",
    "For `fp gate`: the run that a replay repeats is not in the store, or cannot be read.",
    "Import it from the archive, or run the command and replay it again.",
)
NOT_COMPARED = Check(
    "packages.not_compared",
    "info",
    "For `fp gate`: this machine has no copy of some Node packages, so an edit to them would not show.",
    "Install from the lock here.",
    is_note=True,
)

# This checkout may be at another commit, and have other versions. The receipt's own are checked against its lock.
_HONEST = (
    *(
        tree.CONTENT,
        tree.MODE,
        tree.SUBMODULE,
        tree.TEST_CONFIG,
        lock_changes.CHANGED,
        packages.VERSION,
        packages.ABSENT,
    ),
    *(python.VERSION, python.IMPLEMENTATION, python.ABI),
)
_FACTS_IN_USE = ("environment", "tree", "packages", "imports", "node")


def as_the_gate_sees(finding: Finding) -> Finding:
    if finding.check is tests.EXIT_ONLY and finding.observed:  # a test runner ran
        return replace(finding, severity="warn")
    return replace(finding, severity="info") if finding.check is unknowns.NOT_RECORDED else finding


def tampering(here: Side, side: Side) -> Iterator[Finding]:
    """Yield what the receipt's host has that changes what the command ran, and that this machine does not."""
    gaps = here.facts.gaps("it was not read")
    for fact in [fact for fact in _FACTS_IN_USE if fact in gaps][:1]:
        yield unknowns.BASELINE("local", f"It cannot be compared with this machine's {fact}: {gaps[fact]}")
    for finding in topics.found_between(here, side):
        if rule := _RULES.get(finding.check):
            yield from rule(finding, here, side)
        elif finding.severity == "stop" and finding.check not in _HONEST:
            yield finding
    yield from _plugins(here, side)
    yield from _node_modules(here, side)


def _counting(finding: Finding, severity: Severity, why: str = "") -> Finding:
    return replace(finding, severity=severity, summary=finding.summary + (f". It {why}" if why else ""))


def _setting(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    name, run = finding.subject, side.receipt.run
    override, effective = overrides.override_named(name), overrides.effective_part(name, finding.observed)
    if override and run and effective and effective != overrides.effective_part(name, finding.baseline):
        if runners.may_run(run, override.ecosystem):
            yield _counting(finding, "stop", override.effect)
    elif finding.check is environment.WATCHED:
        yield _counting(finding, "warn")


def _npm_setting(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    assert side.facts.node
    setting = (side.facts.node.npm_settings or {}).get(finding.subject)
    if setting and not (side.facts.tree and side.facts.tree.withheld.get(setting.source) == "committed"):
        yield from _setting(finding, here, side)


def _unrecorded_variable(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """An older fp recorded some of these variables by name only."""
    name, recorded = finding.subject, side.facts.environment
    if recorded and name in recorded.names and name not in recorded.values and overrides.override_named(name):
        yield replace(finding, severity="warn", summary=f"{name} was set {side.place}, and its value is not on record")


def _other_bytes(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = (
        one.facts.packages.distributions.get(finding.subject) if one.facts.packages else None for one in (here, side)
    )
    if ours and theirs and finding.cause == f"bytes {finding.subject}":
        is_edited_here = ours.altered or ours.missing or (ours.editable and not theirs.editable)
        if theirs.is_project or is_edited_here:
            return
    yield replace(finding, advice="Reinstall it on the side that has the edit, without the installer's cache.")


def _on_its_side(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    if finding.change != "removed":
        yield finding


def _loose_module(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """One that hides nothing is at most a dependency that nobody declared. One that hides a source is a build."""
    if side.facts.imports and (module := side.facts.imports.loose.get(finding.subject)):
        replaces = module.hides not in (None, "the checkout") or finding.change == "changed"
        yield _counting(finding, "stop" if replaces else "warn")


def _ignored_file(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    is_built_on_both = finding.change == "changed" and finding.subject.endswith(NATIVE_SUFFIXES)
    if finding.change != "removed" and not is_built_on_both:
        yield finding


def _personal_file(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """People keep their notes and their editor's settings out of git this way."""
    if finding.change != "removed" and not (finding.subject.startswith(".") or finding.subject.endswith(".md")):
        yield _counting(finding, "warn")


def _stand_in(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """Another version of a tool is honest. A script that is no version of it, or a link to `true`, is not."""
    run, tool = side.receipt.run, (side.facts.tools or {}).get(finding.subject)
    if not run or not tool:
        return
    own = (here.facts.tools or {}).get(finding.subject)
    is_stand_in = tool.version is None or posixpath.basename(tool.resolved) in ("true", "echo")
    if is_stand_in and not (own and own.identity == tool.identity) and finding.subject in runners.programs(side, run):
        summary = f"{finding.subject} was {tool.resolved} {side.place}, which is not a version of {finding.subject}"
        yield replace(finding, severity="stop", summary=summary)


def _unread_file(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    assert here.facts.tree and side.facts.tree
    if side.receipt.is_remote or here.facts.tree.root != side.facts.tree.root:
        yield replace(finding, severity="warn", summary=f"{finding.summary}, so it may differ")


_RULES: dict[Check, Callable[[Finding, Side, Side], Iterator[Finding]]] = {
    environment.BEHAVIOUR_CHANGED: _setting,
    environment.WATCHED: _setting,
    environment.ONE_SIDED: _unrecorded_variable,
    node.NPM_SETTING: _npm_setting,
    node.NPM_SCRIPTS: _npm_setting,
    packages.BYTES: _other_bytes,
    imports.HOOK: _on_its_side,
    imports.SHADOW: _loose_module,
    tree.IGNORED: _ignored_file,
    tree.PERSONAL: _personal_file,
    tree.NOT_READ: _unread_file,
    tools.TOOL: _stand_in,
}


def _plugins(here: Side, side: Side) -> Iterator[Finding]:
    run, ours, theirs = side.receipt.run, here.facts.packages, side.facts.packages
    if not (run and ours and theirs and side.facts.imports):
        return
    loaded = {hook.package for hook in side.facts.imports.hooks.values() if hook.package}
    loaded |= set(map(normalise, run.plugins or ())) if "pytest" in ours.distributions else set()
    own = {name for name, distribution in theirs.distributions.items() if distribution.is_project}
    for name in sorted(loaded - own - ours.distributions.keys() - pins.fit_of(side).satisfied.keys() - pins.SEEDS):
        summary = f"{name} loaded itself {side.place}, and is neither locked nor on {here.name}"
        yield PLUGIN(name, summary, cause=f"package {name}")


def _node_modules(here: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = here.facts.node, side.facts.node
    if not ours or not theirs:
        return
    for path in sorted(theirs.broken.keys() - ours.broken.keys()):
        if "/.bin/" in path or path in ours.packages:
            yield replace(node.broken(path, theirs.broken[path]), severity="stop")
    copies = {(package.name, package.version) for package in ours.packages.values()}
    if lacking := sorted({p.name for p in theirs.packages.values() if (p.name, p.version) not in copies}):
        yield NOT_COMPARED("node_modules", f"Not compared, as {here.name} has no copy: {some(lacking)}")
