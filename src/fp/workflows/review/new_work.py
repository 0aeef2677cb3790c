"""Judges what a change adds: its new tests, its changed code and its edits to the project's bars."""

from collections.abc import Iterable, Sequence

from fp.checks import change as checks
from fp.runners.ids import function_of
from fp.workflows.review import shortcuts
from fp.workflows.review.changed_code import ChangedCode, is_among
from fp.workflows.review.comparison import TestComparison
from fp.workflows.review.outcome import ReviewOutcome
from fp.workflows.review.runs import RunResult
from fp.workflows.review.sources import Sources


def report_new_tests(
    outcome: ReviewOutcome, comparison: TestComparison, head: RunResult, sources: Sources, code: ChangedCode
) -> None:
    """Report the added tests that cannot fail, or do not run."""
    for function, test in {function_of(test): test for test in comparison.added_functions}.items():
        source = sources.of("new", test)
        if source and (name := shortcuts.mocked_subject(source, code.function_names)):
            summary = f"{function} replaces {name}, and then checks its result"
            outcome.add(checks.MOCKED(function, summary), sources.as_added(test))
        elif source and head.outcomes[test] == "passed" and shortcuts.checks_nothing(source):
            outcome.add(checks.EMPTY_TEST(function, f"The new {function} checks nothing"), sources.as_added(test))
    for test in comparison.added:
        if head.outcomes[test] == "xfailed":
            outcome.add(checks.NEW_SKIP(test, f"The new {test} is expected to fail"))
        elif head.outcomes[test] == "skipped":
            outcome.add(checks.NEW_SKIP(test, f"The new {test} is skipped ({head.reasons[test] or 'no reason'})"))


def report_new_code(
    outcome: ReviewOutcome, red_before: Sequence[str], head: RunResult, sources: Sources, code: ChangedCode
) -> None:
    """Report the changed code that looks written for the tests, or that no test runs."""
    green_now = {test: source for test in red_before if (source := sources.of("new", test))}
    for file in code.files.values():
        for finding, lines in shortcuts.in_code(file, green_now):
            outcome.add(finding, lines)
    if head.run.is_green:
        for finding, lines in code.findings(head.coverage):
            outcome.add(finding, lines)


def evidence_among(red_before: Iterable[str], head: RunResult, sources: Sources, code: ChangedCode) -> list[str]:
    """Keep the tests that run a changed line and check something, as far as fp can tell."""
    reaching = code.tests_that_reach(head.coverage)
    found = []
    for test in red_before:
        source = sources.of("new", test)
        if source and (shortcuts.checks_nothing(source) or shortcuts.mocked_subject(source, code.function_names)):
            continue
        if reaching is None or is_among(test, reaching):
            found.append(test)
    return found
