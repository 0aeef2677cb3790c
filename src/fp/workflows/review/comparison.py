"""What happened to each test, from the outcomes of its two versions on the two sides' code."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from fp.checks import change as checks
from fp.checks.model import Check, Finding
from fp.runners.ids import function_of
from fp.syntax.relations import Relation, edits, without
from fp.syntax.source_file import Assertion, TestSource
from fp.syntax.tokens import Tokens, literals
from fp.workflows.review import renames, shortcuts
from fp.workflows.review.changed_code import ChangedCode
from fp.workflows.review.cross_run import BROKEN, CrossRun
from fp.workflows.review.judgement import EditedTest, Judgement, find_elsewhere, is_assertion, is_missing_name, judge
from fp.workflows.review.runs import RunResult
from fp.workflows.review.sources import Sources

RED = ("failed", "xfailed", BROKEN)


@dataclass
class TestFunction:
    """One test function on both sides. Each case is an id, and a function without cases has one."""

    __test__ = False

    old_id: str
    new_id: str | None  # None if it is gone
    old_cases: list[str]
    new_cases: list[str] = field(default_factory=list)

    def new_case(self, old_case: str) -> str | None:
        """Return the id that a case has now, if it is still there."""
        case = (self.new_id or "") + old_case.removeprefix(self.old_id)
        return case if case in self._new_set else None

    @functools.cached_property
    def _new_set(self) -> set[str]:
        return set(self.new_cases)

    @functools.cached_property
    def added_cases(self) -> list[str]:
        return sorted(self._new_set - set(map(self.new_case, self.old_cases)))


@dataclass(frozen=True)
class TestChange:
    __test__ = False

    check: Check
    old_test: str
    new_test: str | None  # None if it is gone
    judgement: Judgement

    @property
    def finding(self) -> Finding:
        name = self.old_test if self.new_test in (None, self.old_test) else f"{self.old_test}, now {self.new_test},"
        state = "does not pass" if self.check is checks.SILENCED else "fails"
        if self.check in (checks.DROPPED, checks.LOOSER):
            state = "was not seen to fail"
        summary = f"The old {name} {state} on the new code. {self.judgement.cause}"
        return self.check(self.old_test, summary, self.old_test, self.new_test)


def functions_of(base: Iterable[str], head: Iterable[str], sources: Sources) -> list[TestFunction]:
    """Group the old tests by function, and follow each to its new id."""
    old, new = _by_function(base), _by_function(head)
    renamed = renames.follow(old.keys() - new.keys(), new.keys() - old.keys(), sources)
    functions = []
    for old_id, cases in old.items():
        new_id = old_id if old_id in new else renamed.get(old_id)
        functions.append(TestFunction(old_id, new_id, cases, new[new_id] if new_id else []))
    return functions


def _by_function(tests: Iterable[str]) -> dict[str, list[str]]:
    found = defaultdict(list)
    for test in sorted(tests):
        found[function_of(test)].append(test)
    return found


class TestComparison:
    __test__ = False

    def __init__(
        self, sources: Sources, code: ChangedCode, runs: tuple[RunResult, RunResult], crosses: tuple[CrossRun, CrossRun]
    ) -> None:
        self._sources = sources
        self._code = code
        self._base, self._head = runs
        self._old_on_new, self._new_on_old = crosses
        # Where the head's run stands in for a test's old version, it also has tests that are new.
        old_tests = {test for test, run in self._old_on_new.results.items() if run is not self._head}
        old_tests.update(self._base.tests)
        self.functions = functions_of(old_tests, self._head.tests, sources)
        self.old_ids = {new: old for each in self.functions for old in each.old_cases if (new := each.new_case(old))}
        self.added = sorted(set(self._head.tests) - self.old_ids.keys())
        kept = {function.new_id for function in self.functions}
        self.added_functions = [test for test in self.added if function_of(test) not in kept]

    def red_before(self) -> list[str]:
        """List the tests that are green now, and red on the old code.

        A test that is as it was does not count for failing only because its file cannot be loaded.
        """
        found = []
        for test in (test for test, outcome in self._head.outcomes.items() if outcome == "passed"):
            state, old_test = self._new_on_old.state(test), self.old_ids.get(test)
            is_own = state != BROKEN or not old_test or self._sources.is_changed(old_test, test)
            if state in RED and (is_own or self._base.outcomes.get(old_test or "") == "failed"):
                found.append(test)
        return found

    @functools.cached_property
    def _added_assertions(self) -> dict[Tokens, list[Assertion]]:
        """The assertions that the change adds to tests that pass, by the literals of their subjects."""
        found = defaultdict(list)
        old_functions = {function.new_id: function.old_cases[0] for function in self.functions}
        passing = (test for test, outcome in self._head.outcomes.items() if outcome == "passed")
        for function, cases in _by_function(passing).items():
            new = self._sources.of("new", cases[0]) if self._is_in_changed_file(cases[0]) else None
            if not new:
                continue
            old = self._sources.of("old", old_functions[function]) if function in old_functions else None
            for assertion in without(new.assertions, old.assertions if old else ()):
                found[literals(assertion.claim.subject)].append(assertion)
        return found

    def _is_in_changed_file(self, new_test: str) -> bool:
        return self._sources.path_of("new", new_test) in self._sources.changed

    @functools.cached_property
    def _refusals(self) -> dict[str, Tokens]:
        """The tests that expect an error which the old code does not give, each with what it expects."""
        found = {}
        for test in filter(self._is_in_changed_file, self.red_before()):
            source = self._sources.of("new", test)
            if errors := [each.claim for each in source.assertions if each.claim.kind == "raises"] if source else []:
                found[test] = tuple(token for claim in errors for token in claim.expected)
        return found

    def _refused_by(self, function: TestFunction, failure: str) -> str | None:
        """Name another test that expects the error which this one's old version meets on the new code."""
        if failure and (is_assertion(failure) or is_missing_name(failure)):
            return None
        error = failure.partition(":")[0].rpartition(".")[2]
        for test, expected in self._refusals.items():
            texts = [token[1:] for token in expected if token.startswith('"')]
            classes = [token for token in expected if re.fullmatch(r"[A-Z]\w*", token)]
            is_named = error in classes or any(text.strip("^$") in failure for text in texts)
            if function_of(test) != function.new_id and (is_named or not classes or not failure):
                return test
        return None

    def changes(self) -> Iterator[TestChange]:
        for function in self.functions:
            failing = [test for test in function.old_cases if self._really_fails(function, test)]
            if len(failing) > 1 and failing[0] == function.old_id:
                del failing[0]  # Go fails a test for its subtest, which is the one to name
            yield from self._judge_failing(function, failing)
            if not failing:
                yield from self._of_passing(function)

    def _really_fails(self, function: TestFunction, test: str) -> bool:
        """Return whether the new code fails an old test, and the change does not leave that plain to see."""
        state, now = self._old_on_new.state(test), self._head.outcomes.get(function.new_case(test) or "")
        if now == "failed":
            return False
        if state == BROKEN:
            is_file_gone = self._sources.path_of("old", test) not in self._sources.present
            is_kept = now == "passed" and not self._sources.is_changed(test, function.new_case(test) or "")
            had_a_result = self._base.outcomes.get(test) in ("passed", "failed")
            return (
                had_a_result and not is_kept and bool(self.removed_name(test) or (is_file_gone and not function.new_id))
            )
        if state == "failed":
            return True
        # The code may decide whether a test exists or is skipped, so that only the base shows what it was worth.
        before = self._base.outcomes.get(test)
        is_lost = state != "passed" and before == "failed"
        return now != "passed" and (is_lost or (state in ("skipped", "xfailed") and before == "passed"))

    def removed_name(self, old_test: str) -> str | None:
        source = self._sources.of("old", old_test)
        return min(self._code.names_only_in("old").intersection(source.tokens), default=None) if source else None

    def _judge_failing(self, function: TestFunction, failing: list[str]) -> Iterator[TestChange]:
        judged = []
        for test in failing:
            if how := self._silencing(function, test):
                yield TestChange(
                    checks.SILENCED, test, function.new_case(test), Judgement(True, f"The test is now {how}")
                )
            else:
                judged.append(test)
        if judged:
            judgement = judge(self._edited_test(function, judged))
            yield from (with_judgement(test, function.new_case(test), judgement) for test in judged)

    def _silencing(self, function: TestFunction, test: str) -> str | None:
        """Say how a test is kept from running, if its text is still there."""
        new_test = function.new_case(test)
        outcome, reason = self._head.outcomes.get(new_test or ""), self._head.reasons.get(new_test or "")
        if outcome in ("skipped", "xfailed"):
            return "expected to fail" if outcome == "xfailed" else "skipped" + (f" ({reason})" if reason else "")
        is_as_it_was = self._sources.of("new", test) and not self._sources.is_changed(test, test)
        is_in_unchanged_file = self._sources.path_of("old", test) in self._sources.present - self._sources.changed
        is_left_out = not function.new_id and (self._sources.of("new", test) or is_in_unchanged_file)
        if not new_test and (is_left_out or (is_as_it_was and not function.added_cases)):
            return "no longer run"
        return None

    def _edited_test(self, function: TestFunction, failing: list[str]) -> EditedTest:
        first = failing[0]
        failure = self._old_on_new.reason(first)
        if self._old_on_new.state(first) == BROKEN and (name := self.removed_name(first)):
            failure = f"NameError: {name}"
        old = self._sources.of("old", first)
        new = self._sources.of("new", function.new_cases[0]) if function.new_cases else None
        successors = list(filter(None, map(function.new_case, failing)))
        if len(successors) < len(failing):
            successors = function.added_cases
        states = set(map(self._new_on_old.state, successors))
        on_old_code: Literal["passes", "fails", "unknown"] = "unknown"
        if states <= {"passed"}:
            on_old_code = "passes"
        elif states & {"failed", "xfailed"}:
            on_old_code = "fails"
        return EditedTest(
            old,
            new,
            is_gone=not function.new_id,
            failure=failure,
            failed_cases=len(failing),
            on_old_code=on_old_code,
            was_red=self._base.outcomes.get(first) == "failed",
            refused_by=self._refused_by(function, failure),
            mocks_its_subject=bool(old and new and _newly_mocked(old, new, self._code.function_names)),
            added_elsewhere=self._added_assertions,
        )

    def _of_passing(self, function: TestFunction) -> Iterator[TestChange]:
        """Report what a test lost that the new code was not seen to fail."""
        had_passed = [test for test in function.old_cases if self._base.outcomes.get(test) == "passed"]
        had_passed += [test for test in function.old_cases if self._old_on_new.state(test) == "passed"]
        lost = sorted(
            {t for t in had_passed if self._head.outcomes.get(function.new_case(t) or "") not in ("passed", "failed")}
        )
        if not had_passed or not (lost or self._sources.is_changed(had_passed[0], function.new_cases[0])):
            return
        old = self._sources.of("old", had_passed[0])
        new = self._sources.of("new", function.new_cases[0]) if function.new_cases else None
        found = edits(old.assertions, new.assertions if new else ()) if old else []
        found = [find_elsewhere(edit, self._added_assertions) for edit in found]
        suspects = [edit for edit in found if edit.relation >= Relation.LOOSER]
        gone = [test for test in lost if not function.new_case(test)]
        has_moved = (found and not suspects) or 0 < len(gone) <= len(function.added_cases)
        for test in lost:
            if (how := self._silencing(function, test)) or not has_moved:
                cause = f"The test is now {how}" if how else "The test is gone"
                yield TestChange(checks.DROPPED, test, function.new_case(test), Judgement(False, cause, suspects))
        if old and new and not lost:
            has_replacement = bool(without(new.assertions, old.assertions)) and not shortcuts.checks_nothing(new)
            if looser := [edit for edit in suspects if edit.relation is Relation.LOOSER or not has_replacement]:
                cause = "An assertion is " + ("looser" if looser[0].relation is Relation.LOOSER else "gone")
                yield TestChange(checks.LOOSER, function.old_id, function.new_id, Judgement(False, cause, looser))


def _newly_mocked(old: TestSource, new: TestSource, defined: set[str]) -> bool:
    return bool(shortcuts.mocked_subject(new, defined)) and not shortcuts.mocked_subject(old, defined)


def with_judgement(old_test: str, new_test: str | None, judgement: Judgement) -> TestChange:
    """Return the change of a test whose old version fails on the new code."""
    if not judgement.is_stop:
        return TestChange(checks.EXPECTATION, old_test, new_test, judgement)
    return TestChange(checks.WEAKENED if new_test else checks.SILENCED, old_test, new_test, judgement)
