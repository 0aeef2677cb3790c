"""Takes a review from its first run to its verdict."""

from fp.checks import change as checks
from fp.documents.review import ReviewVerdict
from fp.runners.ids import function_of
from fp.runners.paths import is_prose
from fp.util.errors import HostError
from fp.util.text import abbreviate, count
from fp.workflows.review import experiments, new_work, shortcuts
from fp.workflows.review.change import Change
from fp.workflows.review.changed_code import ChangedCode
from fp.workflows.review.comparison import TestChange, TestComparison, with_judgement
from fp.workflows.review.cross_run import BROKEN, CrossRun
from fp.workflows.review.judgement import unproved
from fp.workflows.review.mutants import try_mutants
from fp.workflows.review.outcome import ReviewOutcome, Rules, Undecided
from fp.workflows.review.runs import ReviewRunner, RunResult
from fp.workflows.review.sources import Sources, diff_of
from fp.workflows.review.split import split
from fp.workflows.review.trials import Trials, require_sound


class Inquiry:
    def __init__(self, runner: ReviewRunner, change: Change, rules: Rules) -> None:
        self._runner = runner
        self._change = change
        self._rules = rules
        self._sources = Sources(change)
        self._outcome = ReviewOutcome(rules)
        self._split_by({})

    def _split_by(self, outcomes: dict[str, str]) -> None:
        """Tell tests from code: at first by their names, and then by the files that a run found tests in."""
        self.split = split(self._change, self._rules.globs, self._rules.test_drivers, outcomes)
        self._code = ChangedCode(self._change, self.split.code)
        self._trials = Trials(self._runner, self._change, self._sources, self.split, self._outcome)

    def conclude(self) -> ReviewOutcome:
        outcome = self._outcome
        try:
            head = require_sound(self._runner.run_head(self._code.watched_lines()), outcome)
            if not head.run.tests and head.run.exited_zero:
                raise Undecided(
                    "The command gave no per-test results; if it writes a JUnit report, name that with --junit"
                )
            if not head.outcomes and not head.run.is_green:
                raise Undecided(f"The command ended with {head.run.ending} before any test ran")
            outcome.verdict, outcome.reason = self._review(head)
        except (Undecided, HostError) as error:
            outcome.reason = str(error)
        return outcome

    def _review(self, head: RunResult) -> tuple[ReviewVerdict, str]:
        outcome = self._outcome
        self._split_by(head.outcomes)
        for path in self.split.inseparable:
            summary = f"fp could not separate tests from code in {path}, so changes to its tests were not reviewed"
            outcome.add_not_seen(path, summary)
        base = self._trials.run_base()
        failing = self._failing_tests(head, base)
        if head.tests:
            self._compare(base, head)
        newly_failing = [test for test in failing if base.outcomes.get(test) != "failed"]
        stops = [f for f in outcome.findings if f.check in (checks.WEAKENED, checks.SILENCED) and not f.accepted]
        if stops and not newly_failing:
            return (
                "weakened",
                f"The change weakens or silences {count(len(stops), 'test')} that the new code does not pass",
            )
        if failing:
            earlier = len(failing) - len(newly_failing)
            before = f", of which {earlier} failed before too" if earlier else ""
            return "failing", f"{_are(len(failing))} red on the new code{before}"
        if not head.run.is_green:
            return "failing", "No test failed, but the command did not pass"
        if self._rules.mutants:
            try_mutants(outcome, self._runner, self._change, self._code, head)
        if outcome.doubt or not head.run.count("passed"):
            raise Undecided(outcome.doubt or "No test passed")
        if outcome.fail_to_pass:
            return "proven", f"{_are(len(outcome.fail_to_pass))} green now, and red on the old code"
        return "held", f"{_are(head.run.count('passed'))} green, and none shows that the change is needed"

    def _failing_tests(self, head: RunResult, base: RunResult) -> list[str]:
        """Report and return the tests that fail on the new code each time."""
        failed = [test for test, outcome in head.outcomes.items() if outcome == "failed"]
        if not failed and not head.run.is_green:
            summary = f"The command ended with {head.run.ending}, and some tests may not have run"
            self._outcome.add(checks.FAILING("command", summary))
        flaky = self._trials.find_flaky({test: head for test in failed if base.outcomes.get(test) != "failed"})
        steady = sorted(set(failed) - flaky)
        if failed and not steady:
            raise Undecided("The tests that failed on the new code passed when they were run again")
        words = {"passed": "passed before the change", "failed": "failed before the change too"}
        for test in steady:
            then = base.outcomes.get(test)
            summary = f"{test} fails, and {words.get(then or '', 'did not run before the change')}"
            self._outcome.findings.append(checks.FAILING(test, summary, then, "failed"))  # which nothing accepts
        return steady

    def _compare(self, base: RunResult, head: RunResult) -> None:
        old_on_new, new_on_old = self._trials.cross_run("old", base, head), self._trials.cross_run("new", head, base)
        comparison = TestComparison(self._sources, self._code, (base, head), (old_on_new, new_on_old))
        self._retry_edited_tests(comparison, old_on_new, new_on_old)
        changes = self._settled(list(comparison.changes()), old_on_new)
        flaky = self._flaky_among(changes, base, old_on_new)
        self._report_changes([each for each in changes if each.old_test not in flaky], base, head)
        red_before = comparison.red_before()
        new_work.report_new_tests(self._outcome, comparison, head, self._sources, self._code)
        new_work.report_new_code(self._outcome, red_before, head, self._sources, self._code)
        for finding, lines in shortcuts.lowered_bars(self._change):
            self._outcome.add(finding, lines)

        evidence = new_work.evidence_among(red_before, head, self._sources, self._code)
        results = {test: new_on_old.results[test] for test in evidence if test in new_on_old.results}
        flaky |= self._trials.find_flaky(results)
        self._outcome.fail_to_pass = [test for test in evidence if test not in flaky]
        if evidence and not self._outcome.fail_to_pass and not self._outcome.doubt:
            self._outcome.doubt = "The only tests that failed on the old code are flaky"
        tried = [test for test in comparison.added if new_on_old.state(test) == "passed"]
        is_any_red = not set(map(function_of, red_before)).isdisjoint(map(function_of, comparison.added))
        if tried and not is_any_red and not all(map(is_prose, self.split.code)):
            summary = f"The code changed, but no added test fails without that: {abbreviate(tried)}"
            self._outcome.add(checks.UNPROVEN(tried[0], summary), self._sources.as_added(tried[0]))

    def _retry_edited_tests(self, comparison: TestComparison, old_on_new: CrossRun, new_on_old: CrossRun) -> None:
        """Get an outcome for each edited test whose file could not be loaded on the other side's code."""
        cases = {old: function.new_case(old) for function in comparison.functions for old in function.old_cases}
        edited = {old: new for old, new in cases.items() if not new or self._sources.is_changed(old, new)}
        self._trials.retry_broken(old_on_new, edited, self._code.names_only_in("old"))
        failing = {new: old for old, new in edited.items() if new and old_on_new.state(old) == "failed"}
        self._trials.retry_broken(new_on_old, failing, self._code.names_only_in("new"))
        broken = [old for old, new in edited.items() if new and old_on_new.state(old) == BROKEN]
        if untried := [test for test in broken if not comparison.removed_name(test)]:
            summary = f"The old version of {abbreviate(untried, 3)} could not be loaded on the new code"
            self._outcome.add_not_seen(untried[0], summary)

    def _settled(self, changes: list[TestChange], old_on_new: CrossRun) -> list[TestChange]:
        """Run the experiments that some stops depend on. A stop that they do not bear out becomes a warning."""
        refuted: set[str] = set()
        for step, wanted in enumerate(("failed", "passed")):
            asked = [each for each in changes if each.judgement.experiments[step] and each.old_test not in refuted]
            variants = {}
            for change in asked:
                if source := self._sources.of("old", change.old_test):
                    variants[source] = change.judgement.experiments[step] or ()
            if variants:
                combination = experiments.without_assertions(old_on_new.combination, variants.items())
                result = self._trials.run(combination, [each.old_test for each in asked])
                refuted |= {each.old_test for each in asked if result.outcomes.get(each.old_test) != wanted}
        return [
            with_judgement(each.old_test, each.new_test, unproved(each.judgement)) if each.old_test in refuted else each
            for each in changes
        ]

    def _flaky_among(self, changes: list[TestChange], base: RunResult, old_on_new: CrossRun) -> set[str]:
        """Repeat the tests that would decide the review. A file that cannot be loaded does not go by chance."""
        results = {}
        for change in filter(self._decides, changes):
            result = old_on_new.results.get(change.old_test, base)
            if result.outcomes.get(change.old_test) == "failed":
                results[change.old_test] = result
        flaky = self._trials.find_flaky(results)
        # If a test's own file is as it was, chance is a likelier cause, so it gets a third run.
        unedited = filter(self._is_in_unchanged_file, sorted(results.keys() - flaky))
        flaky |= self._trials.find_flaky({test: results[test] for test in unedited})
        if flaky:
            self._outcome.doubt = f"{min(flaky)} would decide the review, and is flaky"
        return flaky

    def _is_in_unchanged_file(self, old_test: str) -> bool:
        return self._sources.path_of("old", old_test) not in self._sources.changed

    def _decides(self, change: TestChange) -> bool:
        if self._rules.accept(change.finding).accepted:
            return False
        return change.judgement.is_stop or self._rules.strict or self._is_in_unchanged_file(change.old_test)

    def _report_changes(self, changes: list[TestChange], base: RunResult, head: RunResult) -> None:
        holders = {self._sources.path_of("old", test) for test in base.tests}
        holders |= {self._sources.path_of("new", test) for test in head.tests}
        support = [path for path in self.split.test_files if path not in holders]
        for change in changes:
            lines = diff_of(change.judgement.edits) or self._sources.diff(change.old_test, change.new_test, support)
            self._outcome.add(change.finding, lines)
            self._outcome.causes[change.old_test] = change.judgement.cause


def _are(number: int) -> str:
    return f"{count(number, 'test')} {'is' if number == 1 else 'are'}"
