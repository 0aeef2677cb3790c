"""What a run used that its commit and its lock do not give. This needs no other machine to compare with.

The receipt is compared with a plain machine: a copy of itself, less all that could change what its command runs.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

from msgspec import structs

from fp.checks import application, git_setups, ignored, runners, tools, tree
from fp.checks.ignored import ignored_paths
from fp.checks.model import Cause, Finding, Side
from fp.ecosystems.interface import ecosystem_named, ecosystems
from fp.ecosystems.lock_checks import OUTSIDE
from fp.judge import topics
from fp.project.file_kinds import is_secret_path
from fp.protocol.entries import OUTDATED, IgnoredEntry
from fp.receipts.objects import Listing
from fp.runners import options
from fp.runners.paths import is_prose, looks_like_test
from fp.util.text import abbreviate

_REMOVE_IT = "Remove it, and run the command again. If the project needs it, commit it or make it part of the command."
_COMMIT_IT = "Commit it. If it is generated or not needed, a green `fp replay` shows that."
_NOT_RUN_BY_TESTS = re.compile(r"(^|/)(docs?|examples?|scripts?|tools|bench(marks?)?)/")


def differences_from_plain(side: Side) -> Iterator[Finding]:
    """Yield what the gate counts of a run's differences from a plain machine."""
    plain = _plain_machine(side)
    for difference in topics.compare_sides(plain, side):
        if rule := difference.check.gate_rule:
            yield from (replace(finding, advice=_REMOVE_IT) for finding in rule(difference, plain, side))
    yield from _ignored_files(side)
    carried = (application.in_the_gate(finding, side) for finding in application.check_single(side))
    yield from (finding for finding in carried if finding.check is application.CARRIED and finding.severity != "info")


def _ignored_files(side: Side) -> Iterator[Finding]:
    """Report the ignored files that the run used. A file of secrets can never be committed, so it only warns."""
    verb = "used" if ignored.were_reads_seen(side) else "may have used"
    for path, kind in ignored.used_paths(side).items():
        if kind != OUTDATED:  # which is a stop everywhere
            summary = f"The command {verb} {path}, which git ignores"
            finding = ignored.IGNORED(path, summary, cause=Cause("path", path), advice=_COMMIT_IT)
            yield finding if is_secret_path(path) else replace(finding, severity="stop")


def _plain_machine(side: Side) -> Side:
    """Return a copy of the side, without all that could change what its command runs."""
    facts = side.facts
    plain: dict[str, object] = {}
    if variables := facts.environment:
        names = [name for name in variables.names if not options.option_named(name)]
        values = {name: value for name, value in variables.values.items() if name in names}
        plain["environment"] = structs.replace(variables, names=names, values=values, set_by={})
    if facts.tree and facts.tree.tool_config:
        plain["tree"] = structs.replace(facts.tree, tool_config={})
    if facts.tools:
        plain["tools"] = {name: tool for name, tool in facts.tools.items() if not tools.is_stand_in(name, tool)}
    for ecosystem in ecosystems():
        plain |= ecosystem.plain_facts(side)
    receipt = structs.replace(side.receipt, before=structs.replace(facts, **plain), after=None)
    return replace(side, name="a plain machine", stored=structs.replace(side.stored, receipt=receipt))


def rebuilt_by(replays: Iterable[Side], side: Side) -> set[str]:
    """Return the ignored files that a run used, and that one of these green replays made with the same bytes.

    A replay counts only if no file was deleted since, and each that was edited after they were made is as that replay
    had it.
    """
    run = side.receipt.run
    if not (run and run.ignored and run.ignored.files) or run.ignored.newer is None:
        return set()
    used, committed = ignored_paths(side) or {}, side.files or {}
    found = set()
    for replay in replays:
        then, made = replay.files or {}, _made_by(replay)
        deleted = [path for path in then.keys() - committed if not (looks_like_test(path) or is_prose(path))]
        if then and not deleted and all(then.get(path) == committed.get(path) for path in run.ignored.newer):
            found |= {path for path in run.ignored.files if _has_same_bytes(used.get(path, ""), made.get(path, ""))}
    return found


def _made_by(replay: Side) -> Listing:
    after = replay.receipt.after
    later = replay.objects.listing(after.tree.ignored if after and after.tree else None)
    listing = (later or {}) | (ignored_paths(replay) or {})
    return {path: entry for path, entry in listing.items() if not application.is_carried(replay, path)}


def _has_same_bytes(first: str, second: str) -> bool:
    old, new = IgnoredEntry.parse(first), IgnoredEntry.parse(second)
    return bool(old.digest) and not old.is_by_size and old.digest == new.digest


class CommittedFiles(Protocol):
    def committed_paths(self) -> list[str]: ...

    def files_matching(self, pattern: str, *globs: str) -> list[str]:
        """Return those with a line that an extended regular expression matches."""


def differences_from_a_clone(side: Side, sources: CommittedFiles) -> Iterator[Finding]:
    """Report what a run's checkout had or lacked that a fresh clone would not, and that git calls clean."""
    run = side.receipt.run
    if not run:
        return
    if places := tuple(git_setups.sparse_places(side)):
        folder = "" if run.cwd == "." else run.cwd + "/"
        lacking = [path for path in sources.committed_paths() if path.startswith(places) and path.startswith(folder)]
        if tests := list(filter(looks_like_test, lacking)):
            yield git_setups.RAN_WITHOUT("sparse", f"It ran in a sparse checkout, without {abbreviate(tests)}")
    submodules = side.facts.git.submodules if side.facts.git else ()
    for path in submodules:
        declaration = "path *= *.?" + re.sub(r"[^\w@/-]", ".", path)
        if path in sources.committed_paths() and not sources.files_matching(declaration, ".gitmodules"):
            advice = "Add it with `git submodule add`, or commit its files."
            yield tree.SUBMODULE(path, f"{path} is a repository that is not in .gitmodules", advice=advice)
    for path, how in git_setups.overlooked_files(side).items():
        if how == "mode" and posixpath.basename(path) in runners.programs(side, run):
            advice = f"Commit its mode with `git update-index --chmod=+x {path}`."
            yield tree.MODE(path, f"The command starts {path}, which is not committed as executable", advice=advice)


def stop_if_imported(finding: Finding, side: Side, sources: CommittedFiles) -> Finding:
    """Make a stop of a package that the lock does not have, if the code or the tests need it."""
    if finding.check is not OUTSIDE or not finding.cause or not side.receipt.run:
        return finding
    name, ecosystem, run = finding.cause.name, ecosystem_named(finding.cause.ecosystem), side.receipt.run
    if ecosystem.spec.script_runners and name in runners.programs(side, run):
        return replace(finding, severity="stop", summary=f"{finding.summary}, and the command starts it")
    search = ecosystem.import_search(side, name) if runners.may_run(run, ecosystem.spec.name) else None
    files = sources.files_matching(search[0], *search[1]) if search else []
    if users := [path for path in files if not _NOT_RUN_BY_TESTS.search(path)]:
        return replace(finding, severity="stop", summary=f"{finding.summary}, and {users[0]} imports it")
    return finding
