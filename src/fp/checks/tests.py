"""Per-test results: what an exit status hides, and how two runs of one command differ."""

import re
from collections.abc import Iterator

from fp.checks.model import Check, Finding, Side, differing
from fp.checks.runners import unseen_runners
from fp.receipts.model import Tests
from fp.runners import results as sources
from fp.shared.words import abbreviate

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
    "Give the other side what the test needs. An equal exit code can hide this.",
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
    "The report named by `--junit` was not written by this run, or cannot be read.",
    "Have the command write it to that path.",
)
TESTS_UNKNOWN = Check(
    "run.tests_unknown",
    "unknown",
    "The two sides' per-test results cannot be compared.",
    "Run both with the same `--junit PATH`.",
)

EXIT_ONLY = Check(
    "run.exit_only",
    "info",
    "There are no per-test results, or none from one runner. `fp gate` warns if a test runner ran.",
    "If the runner can write a JUnit report, name that with `--junit PATH`.",
    is_note=True,
)

Results = dict[str, tuple[str, str]]
_PLATFORM_WORDS = re.compile(r"(?i)\b(linux|mac ?os|os ?x|darwin|bsd|arm(64)?|aarch64|x86(_64)?|musl|glibc|platform)\b")


def alone(side: Side) -> Iterator[Finding]:
    run = side.receipt.run
    if not run:
        return
    if run.tests_unknown:
        yield NO_REPORT(run.junit or "report", f"Per-test results are missing: {run.tests_unknown}")
    if run.exited_zero and run.tests and not run.is_green:
        outcome = "failed" if run.count("failed") else "not_run"
        results = side.objects.decode(run.tests.results, Results) or {}
        names = abbreviate(name for name, result in results.items() if result[0] == outcome) or "a test"
        yield HIDDEN_FAILURE(outcome, f"The command exited with 0, but {names} {_past(outcome)}")
    if run.has_outcome and ((unseen := unseen_runners(side, run)) or not run.tests):
        whose = f" from {abbreviate(unseen)}" if unseen else ""
        summary = f"fp saw no per-test results{whose}, so only the exit status counts"
        yield EXIT_ONLY("tests", summary, observed=", ".join(unseen) or None)


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.receipt.run, side.receipt.run
    if not (baseline and observed and baseline.argv == observed.argv and baseline.has_outcome and observed.has_outcome):
        return
    if (
        not (baseline.tests or observed.tests or baseline.tests_unknown or observed.tests_unknown)
        or base.receipt.converted_from
    ):
        return
    if not baseline.tests or not observed.tests:
        yield TESTS_UNKNOWN(
            "tests", f"There are no per-test results from {'this side' if baseline.tests else base.name}"
        )
    elif baseline.tests.results != observed.tests.results:
        yield from _differences(base, side, baseline.tests, observed.tests)


def _differences(base: Side, side: Side, baseline: Tests, observed: Tests) -> Iterator[Finding]:
    before, after = base.objects.decode(baseline.results, Results), side.objects.decode(observed.results, Results)
    if before is None or after is None:
        lacking = base.name if before is None else "this side"
        yield TESTS_UNKNOWN("tests", f"The per-test results of {lacking} are not in the store")
        return
    if baseline.source != observed.source:
        if sources.FLAT_JUNIT not in (baseline.source, observed.source):
            yield TESTS_UNKNOWN("tests", "The per-test results come from different reports")
            return
        before, after = _flattened(before, baseline.source), _flattened(after, observed.source)
    for name in differing(before, after):
        (old, old_reason), (new, new_reason) = (results.get(name, ("not collected", "")) for results in (before, after))
        if old == new or "passed" not in (old, new):
            continue
        reason = old_reason or new_reason
        is_explained = base.platform != side.platform and _PLATFORM_WORDS.search(reason)
        summary = f"{name} {_past(new)} here, but {_past(old)} on {base.name}" + (f" ({reason})" if reason else "")
        yield (PLATFORM_SKIP if is_explained else TEST)(name, summary, old, new)


def _flattened(results: Results, source: str) -> Results:
    """Give results the ids that an older fp read from a JUnit report."""
    if source == sources.FLAT_JUNIT:
        return results
    flat = sources.Results()
    for test, (outcome, reason) in results.items():
        flat.add(re.sub(r" #\d+$", "", sources.flat_id(test)), outcome, reason)
    return {test: (outcome, reason) for test, (outcome, reason) in flat.tests.items()}


def _past(outcome: str) -> str:
    return outcome if outcome.endswith("ailed") or outcome == "passed" else f"was {outcome.replace('_', ' ')}"
