"""Per-test results: what an exit status hides, and how two runs of one command differ."""

import re
from collections.abc import Iterator

from msgspec import UNSET

from fp.checks.model import Check, Finding, Results, Side, differing
from fp.checks.runners import failure_in_output, silent_runners, unseen_runners
from fp.checks.unknowns import NOT_RECORDED
from fp.receipts.model import Run, Tests
from fp.runners import RUNNERS
from fp.runners import results as sources
from fp.util.text import abbreviate

HIDDEN_FAILURE = Check(
    "run.hidden_failure",
    "stop",
    "The command exited with 0, although a test failed, or was collected and never run.",
    "Make the command exit as its tests do: a pipe needs `set -o pipefail`, and no test may end the process.",
)
TEST = Check(
    "run.test",
    "stop",
    "A test passed on one side, and failed, was skipped or was not collected on the other.",
    "`fp explain` finds which difference decides it. If the code differs, the test may simply be right.",
    many="{} tests passed on one side only",
)
PLATFORM_SKIP = Check(
    "run.platform_skip",
    "warn",
    "A test was skipped on one side for a reason that names its platform.",
    "Run it on a platform that it supports.",
    many="{} tests were skipped for the platform",
)
NO_REPORT = Check(
    "run.no_report",
    "warn",
    "The report named by `--junit` was not written by this run, or cannot be read. For `fp gate` this is unknown.",
    "Have the command write it to that path.",
    gate_severity="unknown",
)
TESTS_UNKNOWN = Check(
    "run.tests_unknown",
    "unknown",
    "The two sides' per-test results cannot be compared.",
    "Run both with the same `--junit PATH`.",
)
UNWATCHED = Check(
    "run.unwatched",
    "unknown",
    "A test runner started, and fp could not read its results.",
    "Have the runner write a JUnit report, and name that with `--junit PATH`.",
)
FOCUSED = Check(
    "run.focused",
    "warn",
    "A test is focused, as with `.only`, which shuts others out. For `fp gate` this is a stop.",
    "Remove the focus, and run it again.",
    gate_severity="stop",
)
CACHED = Check(
    "run.cached",
    "warn",
    "A result was taken from a cache, and its tests did not run. For `fp gate` this is a stop.",
    "Turn the cache off: `-count=1` for go, `--rerun-tasks` for Gradle, `--force` for turbo, `--skip-nx-cache` for nx.",
    gate_severity="stop",
)
RETRIED = Check(
    "run.retried",
    "warn",
    "A test failed, and passed on a retry.",
    "It is flaky, so its pass says little. Fix it, or accept this finding.",
)

EXIT_ONLY = Check(
    "run.exit_only",
    "info",
    "There are no per-test results, or none from one runner. `fp gate` warns if a test runner ran.",
    "If the runner can write a JUnit report, name that with `--junit PATH`.",
    is_note=True,
)

_WATCHED = {runner.name for runner in RUNNERS if runner.ecosystem}
_PLATFORM_WORDS = re.compile(r"(?i)\b(linux|mac ?os|os ?x|darwin|bsd|arm(64)?|aarch64|x86(_64)?|musl|glibc|platform)\b")


def have_other_ids(first: Side, second: Side) -> bool:
    """Return whether two runs name one test differently, as a JUnit report and a runner do."""
    runs = (side.receipt.run for side in (first, second))
    used = [set(run.test_sources) for run in runs if run and run.tests]
    return len(used) == 2 and bool((used[0] ^ used[1]) & {sources.JUNIT, sources.FLAT_JUNIT})


def check_single(side: Side) -> Iterator[Finding]:
    run = side.receipt.run
    if not run:
        return
    if run.tests_unknown:
        yield NO_REPORT(run.junit or "report", f"Per-test results are missing: {run.tests_unknown}")
    if run.exited_zero and run.tests and not run.is_green:
        outcome = "failed" if run.count("failed") else "not_run"
        names = abbreviate(name for name, result in side.outcomes.items() if result == outcome) or "a test"
        yield HIDDEN_FAILURE(outcome, f"The command exited with 0, but {names} {in_past_tense(outcome)}")
    elif run.exited_zero and (line := failure_in_output(side, run)):
        yield HIDDEN_FAILURE("failed", f'The command exited with 0, but its output says "{line}"')
    if run.tests:
        yield from _marked_tests(run.tests)
    yield from _missing_results(side, run)


def _missing_results(side: Side, run: Run) -> Iterator[Finding]:
    has_report = run.junit and not run.tests_unknown
    if run.unwatched and not has_report:
        for runner, reason in run.unwatched.items():
            yield UNWATCHED(runner, f"The results of {runner} are unknown: {reason}")
    elif run.exited_zero and run.unwatched is not UNSET and (silent := silent_runners(side, run)):
        yield UNWATCHED(silent[0], f"The results of {silent[0]} are unknown: fp saw no test and no summary")
    elif run.has_outcome and ((unseen := unseen_runners(side, run)) or not run.tests):
        whose = f" from {abbreviate(unseen)}" if unseen else ""
        summary = f"fp saw no per-test results{whose}, so only the exit status counts"
        if run.unwatched is not UNSET and _WATCHED.intersection(unseen):
            summary += ". It ran no test, or its variables were replaced and fp's hook went with them"
        yield EXIT_ONLY("tests", summary, observed=", ".join(unseen) or None)


def _marked_tests(tests: Tests) -> Iterator[Finding]:
    """Report the tests that were focused, cached or retried."""
    for check, names, words in (
        (FOCUSED, tests.focused, "`.only` or the like in {} shut the other tests out"),
        (CACHED, tests.cached, "The result of {} came from a cache"),
        (RETRIED, tests.retried, "{} failed, and passed on a retry"),
    ):
        if names:
            yield check(names[0], words.format(abbreviate(names)))


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.receipt.run, side.receipt.run
    if not (baseline and observed and baseline.argv == observed.argv and baseline.has_outcome and observed.has_outcome):
        return
    has_results = baseline.tests or observed.tests or baseline.tests_unknown or observed.tests_unknown
    if not has_results or base.receipt.converted_from:
        return
    if _watched_fewer_runners(baseline, observed) or _watched_fewer_runners(observed, baseline):
        yield NOT_RECORDED("tests", "An older fp did not record every runner's tests, so those were not compared")
        if baseline.tests and observed.tests:
            yield from _differences(base, side, only_shared=True)
    elif not baseline.tests or not observed.tests:
        yield TESTS_UNKNOWN(
            "tests", f"There are no per-test results from {'this side' if baseline.tests else base.name}"
        )
    elif baseline.tests.results != observed.tests.results:
        yield from _differences(base, side)


def _watched_fewer_runners(older: Run, newer: Run) -> bool:
    """Return whether the fp that recorded `older` could not watch a runner whose results `newer` has."""
    if older.unwatched is not UNSET or newer.unwatched is UNSET or older.tests_unknown or not newer.tests:
        return False
    return not older.tests or bool(set(newer.test_sources) - {"pytest", sources.JUNIT})


def _differences(base: Side, side: Side, *, only_shared: bool = False) -> Iterator[Finding]:
    baseline, observed = (each.receipt.run.tests if each.receipt.run else None for each in (base, side))
    assert baseline and observed
    before, after = base.test_results, side.test_results
    if before is None or after is None:
        lacking = base.name if before is None else "this side"
        yield TESTS_UNKNOWN("tests", f"The per-test results of {lacking} are not in the store")
        return
    if sources.FLAT_JUNIT in (baseline.source, observed.source):
        before, after = _flattened(before, baseline.source), _flattened(after, observed.source)
    elif (sources.JUNIT in baseline.source) != (sources.JUNIT in observed.source):
        yield TESTS_UNKNOWN("tests", "The per-test results come from different reports")
        return
    for name in differing(before, after):
        (old, old_reason), (new, new_reason) = (results.get(name, ("not collected", "")) for results in (before, after))
        if "passed" not in (old, new) or (only_shared and "not collected" in (old, new)):
            continue
        if old == new:  # the reason of a test that passed is about its subtests
            here, there = (reason or "no subtest was skipped" for reason in (new_reason, old_reason))
            yield TEST(name, f"In {name}, {here} {side.place}; on {base.name}, {there}", there, here)
            continue
        reason = old_reason or new_reason
        is_explained = base.platform != side.platform and _PLATFORM_WORDS.search(reason)
        summary = f"{name} {in_past_tense(new)} {side.place}, but {in_past_tense(old)} on {base.name}" + (
            f" ({reason})" if reason else ""
        )
        yield (PLATFORM_SKIP if is_explained else TEST)(name, summary, old, new)


def _flattened(results: Results, source: str) -> Results:
    """Give results the ids that an older fp read from a JUnit report."""
    if source == sources.FLAT_JUNIT:
        return results
    flat = sources.Results()
    for test, (outcome, reason) in results.items():
        flat.add(re.sub(r" #\d+$", "", sources.flat_id(test)), outcome, reason)
    return {test: (outcome, reason) for test, (outcome, reason) in flat.tests.items()}


def in_past_tense(outcome: str) -> str:
    """Complete a sentence about a test, as in "was skipped"."""
    return outcome if outcome.endswith("ailed") or outcome == "passed" else f"was {outcome.replace('_', ' ')}"
