"""What the stored runs say of one test: when it went red, and how flaky it is."""

from collections import defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase

from fp.checks.model import Side
from fp.documents.receipts import TestHistory
from fp.runners.ids import function_of


def is_named_by(test: str, name: str) -> bool:
    """Return whether a name is a test's id, a glob for it, or a part of it such as its function or its file."""
    return any(f"::{name}::" in f"::{each}::" for each in (test, function_of(test))) or fnmatchcase(test, name)


def histories(runs: Iterable[Side], name: str) -> list[TestHistory]:
    """Return the history of each test that has this name. The runs come newest first."""
    by_test: dict[str, list[tuple[Side, bool]]] = defaultdict(list)
    for side in runs:
        for test, outcome in side.outcomes.items():
            if outcome in ("passed", "failed") and is_named_by(test, name):
                by_test[test].append((side, outcome == "failed"))
    return [_history(test, results[::-1]) for test, results in sorted(by_test.items())]


def _history(test: str, results: list[tuple[Side, bool]]) -> TestHistory:
    reds = [position for position, (_, is_red) in enumerate(results) if is_red]
    by_setting = defaultdict(list)
    for side, is_red in results:
        tree = side.facts.tree
        by_setting[side.receipt.host, tree.files if tree else side.stored.id].append(is_red)
    mixed = [outcomes for outcomes in by_setting.values() if len(set(outcomes)) == 2]
    return TestHistory(
        test=test,
        runs=len(results),
        failures=len(reds),
        is_red_now=results[-1][1],
        first_red=results[reds[0]][0].stored.id if reds else None,
        green_before=results[reds[0] - 1][0].stored.id if reds and reds[0] else None,
        flaky_runs=sum(map(len, mixed)),
        flaky_failures=sum(map(sum, mixed)),
    )
