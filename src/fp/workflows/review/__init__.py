"""`fp review`: runs old and new tests on old and new code, to see whether a change earned its green."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase

from fp.checks.change import NOT_SEEN
from fp.checks.model import SEVERITIES, Finding
from fp.documents.review import Review
from fp.git.repository import Repository
from fp.inventory.model import Host, Inventory
from fp.inventory.patterns import as_patterns
from fp.judge import engine
from fp.protocol.requests import Command
from fp.receipts.model import now
from fp.redaction import redact
from fp.remote.changes import commit_of_working_tree, uncommitted_changes
from fp.remote.commits import Commit
from fp.remote.revisions import find_commit, require_here, resolve
from fp.runners.ids import function_of
from fp.store.reviews import put_review
from fp.util.errors import UsageError
from fp.util.text import abbreviate
from fp.workflows import describe
from fp.workflows.assessor import assessor_for
from fp.workflows.replay import confirm_if_imported, planning
from fp.workflows.review.change import Change
from fp.workflows.review.inquiry import Inquiry
from fp.workflows.review.outcome import Rules
from fp.workflows.review.runs import ReviewRunner
from fp.workflows.review.settings import edited_inventory, rules_digest, trusted_inventory
from fp.workflows.review.split import test_drivers_among
from fp.workspace.arguments import require_seconds
from fp.workspace.command_line import CommandLine, as_recorded, command_of
from fp.workspace.model import Workspace
from fp.workspace.trunk import branch_point, merge_base


@dataclass(frozen=True)
class ReviewOptions:
    allow: Sequence[str] = ()
    strict: bool = False
    mutants: int = 0
    timeout: float | None = None
    junit: str | None = None
    is_trusted: bool = False  # an imported original may choose what is installed
    is_uncommitted: bool = False  # the commit is one that fp made of the working tree


def review(
    workspace: Workspace,
    revision: str | None = None,
    *,
    base: str | None = None,
    host: str | None = None,
    argv: Sequence[str] = (),
    command: str | None = None,
    allow: Sequence[str] = (),
    strict: bool = False,
    uncommitted: bool = False,
    mutants: int = 0,
    timeout: float | None = None,
    junit: str | None = None,
    yes: bool = False,
) -> Review:
    """Judge the change from `base` to `revision` in fresh checkouts. With `strict`, warnings decide too.

    `revision` defaults to HEAD, or with `uncommitted` to the working tree.
    """
    require_seconds(timeout)
    if not (repository := workspace.repository):
        raise UsageError(f"{workspace.root} is not a git checkout, so there is no change to review.")
    if uncommitted and revision:
        raise UsageError("--uncommitted reviews the working tree, so it takes no REV.")
    if mutants < 0:
        raise UsageError(f"--mutants is a number of mutants, and cannot be {mutants}.")
    made = commit_of_working_tree(workspace) if uncommitted else None
    target = workspace.host(host)
    commit = require_here(find_commit(workspace, made or revision or "HEAD", [target]))
    start = _start_of(repository, commit.id, base and resolve(workspace, base, [target]), base)
    trusted = replace(workspace, inventory=trusted_inventory(workspace, Change(repository, start, commit.id)))
    plan = planning.plan(trusted, commit, [target], command_of(trusted, argv, command))
    if not yes:
        confirm_if_imported(workspace, plan.command_from, str(plan.command))
    options = ReviewOptions(as_patterns(allow), strict, mutants, timeout, junit, yes, is_uncommitted=bool(made))
    return review_change(workspace, commit, start, target, plan.command, options)


def review_change(
    workspace: Workspace, commit: Commit, base: str, host: Host, line: CommandLine, options: ReviewOptions
) -> Review:
    """Review the change from `base` to a commit, and store the result."""
    repository = workspace.repository
    assert repository
    change = Change(repository, base, commit.id)
    workspace = replace(workspace, inventory=trusted_inventory(workspace, change))
    host = workspace.host(host.name)
    plan = planning.plan(workspace, commit, [host], line)
    cwd = line.cwd or "."
    junit = options.junit or (plan.original.receipt.run.junit if plan.original and plan.original.receipt.run else None)
    workspace.observer.notice(f"reviewing {base[:7]}..{commit.id[:7]} on {host.name}: {line}")

    command = Command(line.argv, cwd, options.timeout, junit)
    runner = ReviewRunner(workspace, plan, find_commit(workspace, base), command, change, is_trusted=options.is_trusted)
    assessor = assessor_for(workspace)
    rules = Rules(
        globs=workspace.inventory.tests,
        test_drivers=test_drivers_among(change.paths, command.argv, cwd),
        strict=options.strict,
        mutants=options.mutants,
        examine=lambda side: assessor.check_single(side).findings,
        accept=functools.partial(_accepted, options.allow, host.name, workspace.inventory),
    )
    inquiry = Inquiry(runner, change, rules)
    with contextlib.closing(runner):
        conclusion = inquiry.conclude()
    findings = [*conclusion.findings, *_notes(workspace, repository, change)]
    findings.sort(key=lambda f: (f.severity == "info", bool(f.accepted), SEVERITIES.index(f.severity), f.check.name))
    result = Review(
        verdict=conclusion.verdict,
        reason=conclusion.reason,
        base=base,
        commit=commit.id,
        tree=plan.commit.tree or "",
        host=host.name,
        argv=as_recorded(command.argv),
        cwd=cwd,
        reviewed_at=now(),
        fail_to_pass=conclusion.fail_to_pass,
        findings=[describe.reported(finding) for finding in findings],
        diffs={test: list(map(_shown, lines)) for test, lines in conclusion.diffs.items() if lines},
        test_files=inquiry.split.test_files,
        runs=runner.runs,
        causes={test: _shown(cause) for test, cause in conclusion.causes.items()},
        branch=commit.branch,
        uncommitted=options.is_uncommitted,
        rules=rules_digest(workspace.inventory, options.junit),
    )
    if not workspace.connector.interrupted:
        put_review(workspace.store, result)
    return result


def _start_of(repository: Repository, commit: str, base_commit: str | None, base: str | None) -> str:
    """Return the commit at which a change begins."""
    start = merge_base(repository, base_commit, commit) if base_commit else branch_point(repository, commit)
    if not start and not base and repository.resolve(commit + "^") and not repository.head().is_shallow:
        raise UsageError(f"fp cannot tell which branch {commit[:7]} is to be merged into. Name it with --base.")
    if not start:
        fix = "Run `git fetch --unshallow`" if repository.head().is_shallow else "Name an earlier commit with --base"
        raise UsageError(f"{commit[:7]} has no {'history in common with ' + base if base else 'parent'} here. {fix}.")
    if start == commit:
        raise UsageError(f"{base} has {commit[:7]} already, so there is no change. Name an earlier commit with --base.")
    return start


def _accepted(allow: Sequence[str], host: str, inventory: Inventory, finding: Finding) -> Finding:
    """Apply `--allow` and the inventory. A test is named by either id, a glob, its function or its file."""
    if finding.severity not in ("stop", "warn"):
        return engine.apply_accept_rules(finding, host, inventory)
    for test in filter(None, [finding.subject, finding.observed]):
        for pattern in allow:
            if pattern == function_of(test) or fnmatchcase(test, pattern) or f"{test}::".startswith(f"{pattern}::"):
                return replace(finding, accepted=f"--allow {pattern}")
    return engine.apply_accept_rules(finding, host, inventory)


def _notes(workspace: Workspace, repository: Repository, change: Change) -> Iterator[Finding]:
    if path := edited_inventory(workspace, change):
        yield NOT_SEEN(path, f"The change edits {path}. Its own rules, commands and settings were not applied")
    if repository.resolve("HEAD") == change.commits["new"] and (dirty := uncommitted_changes(workspace)):
        yield NOT_SEEN(
            "uncommitted",
            f"The uncommitted changes to {abbreviate(dirty)} were not reviewed",
            advice="Add --uncommitted.",
        )


def _shown(line: str) -> str:
    return redact.scrub(line.encode("utf-8", "replace").decode())
