"""Per-test results. Those of several sources and processes are merged, and the worst outcome of a test stands."""

import re
from typing import Dict, List, Optional, Set

_BADNESS = {"passed": 0, "xfailed": 1, "skipped": 2, "not_run": 3, "failed": 4}

JUNIT = "junit-suites"
FLAT_JUNIT = "junit"  # in older receipts, whose ids leave the suite out


class Results:
    def __init__(self) -> None:
        self.tests: Dict[str, List[str]] = {}  # a test's id, to its outcome and the reason for a skip
        self.deselected: Set[str] = set()
        self.sources: Set[str] = set()
        self.interpreters: Dict[str, str] = {}  # the Pythons that ran tests, by prefix
        self.plugins: Set[str] = set()
        self.narrowed_by: Optional[str] = None  # an option that chose the tests by an earlier run's results
        self.problems: List[str] = []  # why some results are missing

    def add(self, test: str, outcome: str, reason: str = "") -> None:
        if test not in self.tests or _BADNESS.get(outcome, 5) > _BADNESS.get(self.tests[test][0], 5):
            self.tests[test] = [outcome, reason]

    def counts(self) -> Dict[str, int]:
        outcomes = [outcome for outcome, _ in self.tests.values()]
        outcomes += ["deselected"] * len(self.deselected - self.tests.keys())
        return {outcome: outcomes.count(outcome) for outcome in sorted(set(outcomes))}


def flat_id(test: str) -> str:
    """Return `classname::name`, by which one test is known in pytest's own results and in a JUnit report."""
    if test.startswith("["):
        return test.partition("] ")[2]
    address, bracket, parameters = test.partition("[")
    file, *inner = address.split("::")
    *classes, name = [re.sub(r"\.py$", "", file).replace("/", "."), *inner]
    return "::".join(filter(None, [".".join(classes), name + bracket + parameters]))
