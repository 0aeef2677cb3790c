"""What only `fp gate` asks of a receipt: did tests pass, and did its host change what the command ran?

The second is answered from the sweep's comparison with this machine. A `stop` there counts, unless it is listed
here as honest or has a rule.
"""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from fp.checks import environment, runners, tests, tools, tree, unknowns
from fp.checks.ignored import IGNORED, NOT_READ, PERSONAL, ignored_paths
from fp.checks.model import Cause, Check, Finding, Severity, Side
from fp.checks.outside_git import TEST_CONFIG, TOOL_CONFIG
from fp.ecosystems import lock_changes, toolchains
from fp.ecosystems.conda.lock_match import locked_distributions
from fp.ecosystems.node import node_modules
from fp.ecosystems.node.settings import NPM_SCRIPTS, NPM_SETTING
from fp.ecosystems.package_checks import ABSENT, BYTES, VERSION
from fp.ecosystems.python import imports, interpreter
from fp.ecosystems.python.lock_match import SEEDS, python_lock_match
from fp.judge import topics
from fp.receipts.model import Run
from fp.runners import options
from fp.runners.runner import SILENCES
from fp.shared.ecosystems import HIDES_SOURCE, normalise
from fp.shared.file_kinds import NATIVE_SUFFIXES
from fp.shared.ignored_entry import OUTDATED, IgnoredEntry
from fp.shared.words import abbreviate

NOTHING_PASSED = Check(
    "run.nothing_passed",
    "stop",
    "For `fp gate`: there are per-test results, and no test passed.",
    "Give the tests what they need, or select some.",
)
NARROWED = Check(
    "run.narrowed",
    "stop",
    "For `fp gate`: what was left on that host chose the tests, as with `--last-failed` or `--onlyChanged`.",
    "Run it again without that option.",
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
    tree.CONTENT,
    tree.MODE,
    tree.SUBMODULE,
    lock_changes.CHANGED,
    VERSION,
    ABSENT,
    interpreter.VERSION,
    interpreter.IMPLEMENTATION,
    interpreter.ABI,
    toolchains.TOOLCHAIN,
    TEST_CONFIG,  # which a condition of the gate judges
)
_FACTS_IN_USE = ("environment", "tree", "packages", "conda", "imports", "node", "go", "cargo")
_TEST_FILE = re.compile(r"(^|/)(tests?|spec)/[^/]+\.[cm]?[jt]sx?$|(^|/)tests?/test_[^/]+\.py$|_test\.go$")
_TASK_RUNNERS = frozenset({"make", "just", "task", "tox", "nox", "pre-commit"})  # which may start any linter


def as_the_gate_sees(finding: Finding) -> Finding:
    if finding.check is tests.EXIT_ONLY and finding.observed:  # a test runner ran
        return replace(finding, severity="warn")
    if finding.check in (tests.FOCUSED, tests.CACHED):
        return replace(finding, severity="stop")
    return replace(finding, severity="info") if finding.check is unknowns.NOT_RECORDED else finding


def doubts(run: Run) -> Iterator[Finding]:
    """Yield what keeps a green run's tests from vouching for anything."""
    if run.tests and not run.count("passed"):
        yield NOTHING_PASSED("tests", "It has no test that passed")
    if run.tests and run.tests.narrowed_by:
        yield NARROWED("tests", f"{run.tests.narrowed_by} chose the tests by what was left on that host")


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
    name = finding.subject
    run = side.receipt.run
    option = options.option_named(name)
    effective = options.effective_part(name, finding.observed)
    if option and run and effective and effective != options.effective_part(name, finding.baseline):
        if runners.may_run(run, option.ecosystem):
            yield _counting(finding, "stop", option.effect)
    elif finding.check is environment.WATCHED:
        yield _counting(finding, "warn")


def _npm_setting(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    assert side.facts.node
    setting = (side.facts.node.npm_settings or {}).get(finding.subject)
    if setting and not (side.facts.tree and side.facts.tree.withheld.get(setting.source) == "committed"):
        yield from _setting(finding, here, side)


def _unrecorded_variable(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """An older fp recorded some of these variables by name only."""
    name = finding.subject
    recorded = side.facts.environment
    if recorded and name in recorded.names and name not in recorded.values and options.option_named(name):
        yield replace(finding, severity="warn", summary=f"{name} was set {side.place}, and its value is not on record")


def _other_bytes(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    own = here.facts.conda.packages.get(finding.subject) if here.facts.conda else None
    if own and (own.altered or own.missing) and finding.is_about("package bytes"):
        return
    baseline, observed = (
        one.facts.packages.distributions.get(finding.subject) if one.facts.packages else None for one in (here, side)
    )
    if baseline and observed and finding.cause == Cause("package bytes", finding.subject):
        is_edited_here = baseline.altered or baseline.missing or (baseline.editable and not observed.editable)
        if observed.is_project or is_edited_here:
            return
    yield replace(finding, advice="Reinstall it on the side that has the edit, without the installer's cache.")


def _on_its_side(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    if finding.change != "removed":
        yield finding


def _loose_module(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """A module that hides nothing is at most an undeclared dependency, and one that hides a source is a build."""
    if side.facts.imports and (module := side.facts.imports.loose.get(finding.subject)):
        replaces = module.hides not in (None, HIDES_SOURCE) or finding.change == "changed"
        yield _counting(finding, "stop" if replaces else "warn")


def _ignored_file(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    path = finding.subject
    run = side.receipt.run
    entry = IgnoredEntry.parse((ignored_paths(side) or {}).get(path, ""))
    is_built_on_both = finding.change == "changed" and path.endswith(NATIVE_SUFFIXES) and entry.kind != OUTDATED
    is_report = run and run.junit and path == posixpath.normpath(posixpath.join(side.folder, run.cwd, run.junit))
    if finding.change == "removed" or is_built_on_both or is_report:
        return
    is_test = _TEST_FILE.search(path) and not _is_compiled(path, side)
    yield _counting(finding, "stop", "is among the tests, and can select or change them") if is_test else finding


def _is_compiled(path: str, side: Side) -> bool:
    """Whether its source is beside it, as `a.test.ts` is beside `a.test.js`."""
    files = side.objects.listing(side.facts.tree.files) if side.facts.tree else None
    return any(posixpath.splitext(other)[0] == posixpath.splitext(path)[0] for other in files or ())


def _personal_file(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """People keep their notes and their editor's folder out of git this way."""
    is_in_hidden_folder = finding.subject.startswith(".") and "/" in finding.subject
    if finding.change != "removed" and not (is_in_hidden_folder or finding.subject.endswith(".md")):
        yield _counting(finding, "warn")


def _tool_config(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    run = side.receipt.run
    if run and finding.change != "removed":
        programs = runners.programs(side, run)
        if finding.subject in programs or finding.subject in run.argv:
            yield _counting(finding, "stop", SILENCES)
        elif programs & _TASK_RUNNERS:
            yield _counting(finding, "warn")


def _stand_in(finding: Finding, here: Side, side: Side) -> Iterator[Finding]:
    """Another version of a tool is honest. A script that is no version of it, or a link to `true`, is not."""
    run = side.receipt.run
    tool = (side.facts.tools or {}).get(finding.subject)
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
    NPM_SETTING: _npm_setting,
    NPM_SCRIPTS: _npm_setting,
    BYTES: _other_bytes,
    imports.HOOK: _on_its_side,
    toolchains.SETTING: _on_its_side,
    toolchains.WORKSPACE: _on_its_side,
    imports.SHADOW: _loose_module,
    IGNORED: _ignored_file,
    PERSONAL: _personal_file,
    TOOL_CONFIG: _tool_config,
    NOT_READ: _unread_file,
    tools.TOOL: _stand_in,
}


def _plugins(here: Side, side: Side) -> Iterator[Finding]:
    run = side.receipt.run
    baseline = here.facts.packages
    observed = side.facts.packages
    if not (run and baseline and observed and side.facts.imports):
        return
    loaded = {hook.package for hook in side.facts.imports.hooks.values() if hook.package}
    loaded |= set(map(normalise, run.plugins or ())) if "pytest" in baseline.distributions else set()
    own = {name for name, distribution in observed.distributions.items() if distribution.is_project}
    locked = python_lock_match(side).satisfied.keys() | locked_distributions(side)
    for name in sorted(loaded - own - baseline.distributions.keys() - locked - SEEDS):
        summary = f"{name} loaded itself {side.place}, and is neither locked nor on {here.name}"
        yield PLUGIN(name, summary, cause=Cause("package", name))


def _node_modules(here: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = here.facts.node, side.facts.node
    if not baseline or not observed:
        return
    for path in sorted(observed.broken.keys() - baseline.broken.keys()):
        if "/.bin/" in path or path in baseline.packages:
            yield replace(node_modules.broken(path, observed.broken[path]), severity="stop")
    copies = {(package.name, package.version) for package in baseline.packages.values()}
    if lacking := sorted({p.name for p in observed.packages.values() if (p.name, p.version) not in copies}):
        yield NOT_COMPARED("node_modules", f"Not compared, as {here.name} has no copy: {abbreviate(lacking)}")
