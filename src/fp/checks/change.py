"""What `fp review` finds of a change."""

from fp.checks.model import Check

WEAKENED = Check(
    "change.weakened",
    "stop",
    "A test's old version fails on the new code. Its new version passes on both, so it no longer tells them apart.",
    "Make the code pass the old test. If the old test was wrong, say so with `--allow`.",
    many="{} tests were weakened",
)
SILENCED = Check(
    "change.silenced",
    "stop",
    "A test's old version fails on the new code, and it is now gone, skipped, deselected or expected to fail.",
    "Bring it back, and make it pass. If what it tested is meant to go, say so with `--allow`.",
    many="{} failing tests were silenced",
)
EXPECTATION = Check(
    "change.expectation",
    "warn",
    "Behaviour changed with a test: its old version fails on the new code, and its new version on the old code.",
    "Check that the new behaviour is the one that was asked for.",
    many="{} tests expect something else now",
)
DROPPED = Check(
    "change.dropped",
    "warn",
    "A test is gone or skipped, though its old version still passes.",
    "Check that another test covers it, or bring it back.",
    many="{} passing tests were dropped",
)
UNPROVEN = Check(
    "change.unproven",
    "warn",
    "Code changed and tests were added, but none of them fails on the old code.",
    "If the change fixes or adds something, write a test that fails without it.",
)
FLAKY = Check(
    "change.flaky",
    "warn",
    "A test gave another result when it was run again, so it decides nothing. The verdict may be `inconclusive`.",
    "Make it give one result, by itself and among the others.",
    many="{} tests are flaky",
)
FAILING = Check(
    "change.failing",
    "stop",
    "A test fails on the new code, or the command does.",
    "Fix that first. `fp show` has the run's output.",
    many="{} tests fail",
)
UNTRIED = Check(
    "change.untried",
    "unknown",
    "One of the review's runs did not get to some tests.",
    "`fp show` has the run's output. If fp confused tests and code, correct that with `tests` in the inventory.",
)
NOT_SEEN = Check(
    "change.not_seen",
    "info",
    "The review could not look at some part of the change, such as tests that share a file with the code.",
    "Read that part of the diff.",
    is_note=True,
)
