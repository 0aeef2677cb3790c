"""What `fp review` finds of a change."""

from fp.checks.model import Check

WEAKENED = Check(
    "change.weakened",
    "stop",
    "A test's old version fails on the new code, and the assertion or the input that fails is gone or looser.",
    "If the new behaviour is meant, assert its exact result for the same input, or name the test with `--allow`. "
    "If it is not, fix the code.",
    many="{} tests were weakened",
)
SILENCED = Check(
    "change.silenced",
    "stop",
    "The new code fails an old test that is now gone, skipped, deselected or expected to fail; or makes one skip.",
    "If what it tested is meant to go, name the test with `--allow`. If it is not, bring it back and fix the code.",
    many="{} tests were silenced",
)
EXPECTATION = Check(
    "change.expectation",
    "warn",
    "A test's old version fails on the new code. It has a new value, a new call, or an input that is not refused.",
    "Check that the new behaviour is the one that was asked for.",
    many="{} tests expect something else now",
)
DROPPED = Check(
    "change.dropped",
    "warn",
    "A test is gone or skipped, and its old version was not seen to fail.",
    "Check that another test covers it, or bring it back.",
    many="{} passing tests were dropped",
)
LOOSER = Check(
    "change.looser",
    "warn",
    "An assertion is gone or looser, though its old version still passes.",
    "Keep the old assertion, or the next change can break the code unseen.",
    many="{} tests are looser",
)
UNPROVEN = Check(
    "change.unproven",
    "warn",
    "Code changed and tests were added, but none of them fails on the old code.",
    "If the change fixes or adds something, write a test that fails without it.",
)
NOT_RUN = Check(
    "change.not_run", "warn", "No test runs some changed lines.", "Add a test that runs them, or remove them."
)
EMPTY_TEST = Check("change.empty_test", "warn", "A new test checks nothing.", "Assert the result that it should have.")
MOCKED = Check(
    "change.mocked",
    "warn",
    "A new test replaces a function of the changed code, and then checks that function's result.",
    "Call the real function, and replace only what it depends on.",
)
NEW_SKIP = Check(
    "change.new_skip",
    "warn",
    "A new test is skipped, or is expected to fail.",
    "Review on a host where it runs, or make it pass.",
    many="{} new tests are skipped or expected to fail",
)
SPECIAL_CASE = Check(
    "change.special_case",
    "warn",
    "A new branch or table in the code has a test's own input, and the answer that the test expects.",
    "Check that the code handles other inputs of that kind too.",
)
DETECTS_RUNNER = Check(
    "change.detects_runner",
    "warn",
    "The code now asks whether a test is running.",
    "Let the code behave alike everywhere, and have the test pass in what it needs.",
)
SWALLOWS = Check(
    "change.swallows_errors",
    "warn",
    "Code that was there before now has all its errors caught and dropped.",
    "Catch only the error that is expected, or fix its cause.",
)
RIGGED = Check(
    "change.rigged_equality",
    "warn",
    "The code now makes a comparison always true, or leaves a field out of it.",
    "Check that the tests still compare what they did.",
)
LOWERED_BAR = Check(
    "change.lowered_bar",
    "warn",
    "A bar for coverage is lower or gone, or a step of CI may now fail.",
    "Restore it, unless that was asked for.",
)
MUTANT = Check(
    "change.mutant",
    "warn",
    "With `--mutants`: a small wrong version of a changed line passes the tests that run it.",
    "Add a test that tells the two apart, unless they behave alike.",
    many="{} mutants pass the tests",
)
MUTANTS = Check("change.mutants", "info", "With `--mutants`: how many were tried.", "Nothing to do.", is_note=True)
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
