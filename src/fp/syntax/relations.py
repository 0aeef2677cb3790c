"""Compares a test's old assertions with its new ones."""

import enum
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import filterfalse
from typing import NamedTuple

from fp.syntax.claims import NULL, Claim, Kind
from fp.syntax.source_file import Assertion
from fp.syntax.tokens import Tokens, is_literal, literals, number_in

_STRENGTH: dict[Kind, int] = {
    "exact": 4,
    "raises": 4,
    "other": 4,
    "approx": 3,
    "bound": 2,
    "partial": 2,
    "negative": 1,
    "truthy": 1,
    "trivial": 0,
}
_ANY_ERROR = {"Exception", "BaseException", "Error"}
_ROUNDING = 1e-4  # a tolerance up to this allows for floating point, and for little else
_MOST_PAIRS = 1_000_000


class Relation(enum.IntEnum):
    """What became of an old assertion, from the most harmless."""

    SAME = enum.auto()
    NEW_CALL = enum.auto()  # the same inputs and expected value, through another call
    NEW_VALUE = enum.auto()  # another expected value, which is no looser
    NEW_INPUT = enum.auto()  # the same expected value, for another input
    LOOSER = enum.auto()
    GONE = enum.auto()


class Edit(NamedTuple):
    relation: Relation
    old: Assertion
    new: Assertion | None


def edits(old: Sequence[Assertion], new: Sequence[Assertion]) -> list[Edit]:
    """Pair each old assertion that is not kept with the new one that took its place, if one did."""
    removed, added = without(old, new), without(new, old)
    pairs = []
    if len(removed) * len(added) <= _MOST_PAIRS:
        pairs = [(relation(a, b), i, j) for i, a in enumerate(removed) for j, b in enumerate(added)]
    found = {position: Edit(Relation.GONE, assertion, None) for position, assertion in enumerate(removed)}
    taken = set()
    # An assertion of the very same subject is the counterpart, even if a more harmless pair could be made.
    pairs.sort(key=lambda pair: (removed[pair[1]].claim.subject != added[pair[2]].claim.subject, pair))
    for kind, i, j in pairs:
        if kind is not Relation.GONE and not found[i].new and j not in taken:
            found[i] = Edit(kind, removed[i], added[j])
            taken.add(j)
    return [edit for edit in found.values() if edit.relation is not Relation.SAME]


def without(assertions: Sequence[Assertion], others: Iterable[Assertion]) -> list[Assertion]:
    """Return the assertions that are not among the others. One that is there twice needs two there."""
    counts = Counter((other.claim, other.guards) for other in others)
    left = []
    for assertion in assertions:
        counts[assertion.claim, assertion.guards] -= 1
        if counts[assertion.claim, assertion.guards] < 0:
            left.append(assertion)
    return left


def relation(old: Assertion, new: Assertion) -> Relation:
    before, after = old.claim, new.claim
    expects_the_same = before._replace(subject=()) == after._replace(subject=())
    if after.kind == "trivial" and before.kind != "trivial":
        return Relation.GONE
    if expects_the_same and before.subject == after.subject:
        return Relation.LOOSER if new.guards > old.guards else Relation.SAME
    if expects_the_same:
        return Relation.NEW_CALL if keeps_inputs(before.subject, after.subject) else Relation.NEW_INPUT
    has_inputs = bool(literals(before.subject)) and keeps_inputs(before.subject, after.subject)
    if before.subject == after.subject or old.written == new.written or has_inputs:
        return Relation.LOOSER if is_looser(before, after) else Relation.NEW_VALUE
    return Relation.GONE


def keeps_inputs(old: Tokens, new: Tokens) -> bool:
    """Return whether new code has all the literals of the old. Within one call, their order counts too."""
    if list(filterfalse(is_literal, old)) == list(filterfalse(is_literal, new)):
        return old == new
    return not Counter(literals(old)) - Counter(literals(new))


def is_looser(old: Claim, new: Claim) -> bool:
    """Return whether a new claim about the same subject lets more results pass."""
    if old.kind == new.kind == "approx":
        return new.tolerance > max(old.tolerance, _ROUNDING)
    if old.kind == new.kind == "bound":
        before, after = number_in(old.expected[1:]), number_in(new.expected[1:])
        if before is None or after is None or old.expected[0][0] != new.expected[0][0]:
            return False
        return after < before if old.expected[0][0] == ">" else after > before
    if old.kind == new.kind == "raises":
        is_any_error = _ANY_ERROR.issuperset(new.expected) and not _ANY_ERROR.issuperset(old.expected)
        return is_any_error or set(new.expected) < set(old.expected)
    is_flipped = old.expected == new.expected and (old.expected == NULL or old.kind == "partial")
    is_rounding = new.kind == "approx" and new.tolerance <= _ROUNDING
    is_error_gone = old.kind == "raises" and new.kind == "truthy" and new.expected == ("false",)
    return _STRENGTH[new.kind] < _STRENGTH[old.kind] and not (is_flipped or is_rounding or is_error_gone)
