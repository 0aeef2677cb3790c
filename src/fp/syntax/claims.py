"""What an assertion claims, read from a condition or from the name of a function such as `assertEqual`."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from fp.syntax.tokens import Tokens, as_call, is_name, number_in, split, top_level, unwrap

# "other" is a helper that fp cannot look into, and "trivial" cannot fail.
Kind = Literal["exact", "raises", "other", "approx", "bound", "partial", "negative", "truthy", "trivial"]
TRUE, FALSE, NULL = ("true",), ("false",), ("null",)
NO_ERROR = ("no error",)
DEFAULT_TOLERANCE = 1e-6

_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">", "in": "not in", "not in": "in"}
_SPELLINGS = {"===": "==", "!==": "!=", "is": "==", "is not": "!=", "instanceof": "in"}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_WILDCARDS = re.compile(r"ANY|any|anything|\w+(Containing|Matching)")
_COMPARING_CALL = re.compile(r"(?i)equal|close|^(contains|includes|isinstance|has(pre|suf)fix)$|swith$")
# The words in an assertion's name, in the order in which they decide.
_KINDS: dict[str, Kind] = {
    r"throws?|raises|rejects?|rejected|panics?|warns|^error( is| as| contains)?$|equal error": "raises",
    r"almost|close|isclose|allclose|approx\w*|delta|epsilon": "approx",
    r"greater|less|above|below|least|most|gte?|lte?|within|positive|negative": "bound",
    r"snapshot|called with|called once with|called times|length|len": "exact",
    r"contains?|includes?|match\w*|in|regexp?|instance\w*|isinstance|type|property|subset|(starts|ends) ?with"
    r"|prefix|suffix|called|keys|an?": "partial",
    r"equals?|eql?|ne|same|^to be$|^is$|none|null|nil|undefined|true|false|empty|zero|nan": "exact",
    r"ok|truthy|falsy|defined|exists?": "truthy",
}
_IMPLIED = {"none": NULL, "null": NULL, "nil": NULL, "undefined": NULL, "true": TRUE, "false": FALSE, "falsy": FALSE}


class Claim(NamedTuple):
    kind: Kind
    subject: Tokens  # what is checked
    expected: Tokens  # for a bound, this starts with its operator
    tolerance: float = 0


def from_condition(tokens: Tokens, *, negated: bool = False) -> list[Claim]:
    """Read a condition that must hold, or with `negated` one that must not."""
    tokens = unwrap(tokens)
    conjunctions, disjunctions = ("and", "&&"), ("or", "||")
    if negated:
        conjunctions, disjunctions = disjunctions, conjunctions
    if len(split(tokens, *disjunctions)) > 1:
        return [Claim("truthy", tokens, TRUE)]
    if len(parts := split(tokens, *conjunctions)) > 1:
        return [claim for part in parts for claim in from_condition(part, negated=negated)]
    comparison = _comparison_in(tokens)
    if tokens[:1] == ("not",) or (tokens[:1] == ("!",) and not comparison):
        return from_condition(tokens[1:], negated=not negated)
    if comparison:
        left, operator, right = comparison
        return [_compared(left, _OPPOSITES[operator] if negated else operator, right)]
    if not any(map(is_name, tokens)):
        return [Claim("trivial", tokens, TRUE)]
    return [_predicate(tokens, negated=negated) or Claim("truthy", tokens, FALSE if negated else TRUE)]


def _comparison_in(tokens: Tokens) -> tuple[Tokens, str, Tokens] | None:
    in_type_arguments = False  # as in Rust's `parse::<u8>()`
    for position in top_level(tokens):
        if in_type_arguments or tokens[position - 1 : position + 1] == ("::", "<"):
            in_type_arguments = not tokens[position].endswith(">")
            continue
        for length in (2, 1):
            operator = " ".join(tokens[position : position + length])
            operator = _SPELLINGS.get(operator, operator)
            if operator in _OPPOSITES and position:
                return tokens[:position], operator, tokens[position + length :]
    return None


def _compared(left: Tokens, operator: str, right: Tokens) -> Claim:
    if operator in ("in", "not in"):
        is_search = not any(map(is_name, left))  # as in `"word" in output`
        subject, expected = (right, left) if is_search else (left, right)
        return Claim("partial" if operator == "in" else "negative", subject, expected)
    if not any(map(is_name, left)) or "approx" in left:
        left, operator, right = right, _MIRRORED.get(operator, operator), left
    if operator in _MIRRORED:
        return Claim("bound", left, (operator, *right))
    if operator == "!=":
        return Claim("negative", left, right)
    if (call := as_call(right)) and call[0][-1] == "approx" and call[1]:
        return Claim("approx", left, call[1][0], _tolerance(call[1][1:]))
    return _exact(left, right)


def _exact(subject: Tokens, expected: Tokens) -> Claim:
    if subject == expected or not any(map(is_name, (*subject, *expected))):
        return Claim("trivial", subject, expected)
    if expected in (TRUE, FALSE):
        return Claim("truthy", subject, expected)
    return Claim("partial" if any(map(_WILDCARDS.fullmatch, expected)) else "exact", subject, expected)


def _predicate(tokens: Tokens, *, negated: bool) -> Claim | None:
    """Read a call that compares, as `reflect.DeepEqual(a, b)` and `text.startswith("a")` do."""
    callee, arguments = as_call(tokens) or ((), [])
    if not callee or not _COMPARING_CALL.search(callee[-1]):
        return None
    if len(arguments) == 1 and len(callee) > 2:
        arguments.insert(0, callee[:-2])
    return from_name(("not " if negated else "") + callee[-1], arguments) if len(arguments) > 1 else None


def words_in(name: str) -> str:
    """Split a name such as `assertNotEqual` or `to.have.length` into words, less `assert` itself."""
    words = re.findall(r"[A-Z]?[a-z]+", name.replace("NaN", "Nan"))
    return " ".join(word for word in map(str.lower, words) if word not in ("assert", "debug"))


def from_name(name: str, arguments: Sequence[Tokens]) -> Claim | None:
    """Read a call of an assertion by its name. The subject is the first argument. Return None for an unknown name."""
    words = words_in(name)
    positive = re.sub(r"\b(not|no|does)\b ?", "", words).strip() or "is"
    is_negated = re.search(r"\b(not|no|ne)\b", words) is not None
    kind = next((kind for pattern, kind in _KINDS.items() if re.search(rf"\b({pattern})\b", positive)), None)
    if not kind or not arguments:
        return None
    subject, *rest = arguments
    last_word = positive.rpartition(" ")[2]
    if kind == "raises":
        expected = tuple(token for argument in rest for token in argument)
        body = body_of(subject)
        return Claim("truthy", body, NO_ERROR) if is_negated else Claim("raises", body, expected)
    if kind == "truthy" or last_word in ("true", "false"):
        return Claim("truthy", subject, FALSE if (_IMPLIED.get(last_word) == FALSE) != is_negated else TRUE)
    expected = _IMPLIED.get(last_word) or (rest[0] if rest else (last_word,))
    if is_negated:
        return Claim("negative", subject, expected)
    if kind == "approx":
        counts_digits = bool(re.search("almost|close to", words))
        return Claim(kind, subject, expected, _tolerance(rest[1:], counts_digits=counts_digits))
    if kind == "bound":
        return Claim(kind, subject, ("<" if re.search(r"less|below|most|lt|negative", words) else ">", *expected))
    if re.search(r"\blen(gth)?\b", words):
        subject = ("len", "(", *subject, ")")
    if kind == "partial" and not any(map(is_name, subject)):
        subject, expected = expected, subject
    return _exact(subject, expected) if kind == "exact" else Claim(kind, subject, expected)


def _tolerance(arguments: Sequence[Tokens], *, counts_digits: bool = False) -> float:
    found = []
    for argument in arguments:
        keyword, value = (argument[0], argument[2:]) if argument[1:2] == ("=",) else ("", argument)
        if (number := number_in(value)) is not None:
            is_digits = keyword in ("places", "decimal") or (counts_digits and not keyword)
            found.append(10 ** -min(max(number, -30), 30) if is_digits else number)
    return max(found, default=DEFAULT_TOLERANCE)


def body_of(tokens: Tokens) -> Tokens:
    """Return what a function without parameters does, or the tokens as they are if they are no such function."""
    if tokens[:1] == ("async",):
        tokens = tokens[1:]
    for start in (("(", ")", "=>"), ("function", "(", ")"), ("func", "(", ")"), ("lambda", ":"), ("||",)):
        if tokens[: len(start)] == start:
            body = tokens[len(start) :]
            return body[1:-1] if body[:1] == ("{",) else body
    return tokens


def from_helper(name: str, arguments: Sequence[Tokens]) -> Claim:
    """Read a call of a helper that checks something. Its last argument is taken for the expected value."""
    inputs, expected = (arguments[:-1], arguments[-1]) if len(arguments) > 1 else (arguments, ())
    return Claim("other", (name, *(token for argument in inputs for token in (",", *argument))), expected)
