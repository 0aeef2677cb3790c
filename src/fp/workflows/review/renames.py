"""Follows a test that moved or was renamed to its new id."""

import difflib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from fp.workflows.review.sources import Sources, family_of

_MOST_PAIRS = 250_000  # past this, only equal names and equal bodies are followed
_ENOUGH = 0.7
_TELLING_LENGTH = 30  # words


def follow(gone: Collection[str], added: Collection[str], sources: Sources) -> dict[str, str]:
    """Map old ids to new ones. A test function is followed first, and then each of its cases."""
    old_families, new_families = _by_family(gone), _by_family(added)
    renamed: dict[str, str] = {}
    for old, new in _Matcher(sources, old_families, new_families).pairs().items():
        old_cases = {test.removeprefix(old): test for test in old_families[old]}
        new_cases = {test.removeprefix(new): test for test in new_families[new]}
        cases = {case: case for case in old_cases if case in new_cases}
        cases |= _best_pairs(old_cases.keys() - cases, new_cases.keys() - cases, lambda a, b: _ENOUGH + _likeness(a, b))
        renamed |= {old_cases[case]: new_cases[other] for case, other in cases.items()}
    return renamed


def _by_family(tests: Collection[str]) -> dict[str, list[str]]:
    families = defaultdict(list)
    for test in sorted(tests):
        families[family_of(test)].append(test)
    return families


def _likeness(one: "str | list[str]", other: "str | list[str]") -> float:
    matcher = difflib.SequenceMatcher(None, one, other, autojunk=False)
    return matcher.ratio() if matcher.real_quick_ratio() > 0.4 and matcher.quick_ratio() > 0.4 else 0


def _best_pairs(old: Collection[str], new: Collection[str], score: Callable[[str, str], float]) -> dict[str, str]:
    if len(old) * len(new) > _MOST_PAIRS:
        return {}
    pairs: dict[str, str] = {}
    taken = set()
    for points, one, other in sorted((-score(one, other), one, other) for one in old for other in new):
        if -points >= _ENOUGH and one not in pairs and other not in taken:
            pairs[one] = other
            taken.add(other)
    return pairs


class _Matcher:
    def __init__(self, sources: Sources, old: Collection[str], new: Collection[str]) -> None:
        self._old = {test: _words(sources.lines("old", test), test) for test in old}
        self._new = {test: _words(sources.lines("new", test), test) for test in new}

    def pairs(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for key in self._keys():
            taken = set(found.values())
            groups: dict[object, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
            for side, tests in enumerate((self._old, self._new)):
                for test in (test for test in tests if test not in (taken if side else found)):
                    groups[key(test, tests[test])][side].append(test)
            groups.pop(None, None)
            for old, new in groups.values():
                found |= _best_pairs(old, new, lambda one, other: _ENOUGH + _likeness(one, other))
        rest = self._old.keys() - found.keys(), self._new.keys() - set(found.values())
        return found | _best_pairs(*rest, self._score)

    def _keys(self) -> Iterator[Callable[[str, list[str] | None], object]]:
        """Yield the ways in which two tests are surely one, surest first."""
        yield lambda test, words: test
        yield lambda test, words: test.partition("::")[2] or None
        yield lambda test, words: tuple(words) if words else None

    def _score(self, old: str, new: str) -> float:
        (old_parent, _, old_name), (new_parent, _, new_name) = old.rpartition("::"), new.rpartition("::")
        names = _likeness(old_name.removeprefix("test"), new_name.removeprefix("test"))
        before, after = self._old[old], self._new[new]
        if not before or not after:  # a loop made them, so there are only the names to go by
            return names if old_parent == new_parent or names == 1 else 0
        bodies = _likeness(before, after)
        if len(before) >= _TELLING_LENGTH:  # a test may have grown, and still hold most of what it was
            bodies *= max(1, (len(before) + len(after)) / (2 * len(before)))
        return max(bodies, (bodies + names) / 2 + 0.1 * (bodies > 0.3))


def _words(lines: list[str] | None, test: str) -> list[str] | None:
    """Return a test's text without its name, and without the words that every test has."""
    if not lines:
        return None
    text = "\n".join(lines).replace(test.rpartition("::")[2], "", 1)
    return [word for word in re.findall(r"\w+", text) if word not in _COMMON][:400]


_COMMON = frozenset("def self func fn function async it test t testing T".split())
