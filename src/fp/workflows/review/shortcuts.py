"""Signs of a shortcut that reading alone can find: in the changed code, in new tests, and in the project's bars."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from tree_sitter import Node

from fp.checks import change as checks
from fp.checks.model import Finding
from fp.project.file_kinds import dependency_kind, is_code
from fp.runners.paths import is_prose
from fp.syntax.source_file import Statement, TestSource
from fp.syntax.tokens import Tokens, as_call, field, is_name, literals, number_in, parts_of, text_of, tokens_of, walk
from fp.workflows.review.change import Change
from fp.workflows.review.changed_code import ChangedFile
from fp.workflows.review.sources import changed_lines

Shown = tuple[Finding, list[str]]  # with the lines that it is about

_BRANCHES = (
    "if_statement",
    "elif_clause",
    "conditional_expression",
    "ternary_expression",
    "switch_case",
    "case_clause",
)
_MOCKING = re.compile(r"patch|object|setattr|stub|method|spyOn")
_BAR = re.compile(
    r"""(?ix) \b(fail[-_]under|fail[-_]below|lines|branches|functions|statements|minimum_coverage|threshold)\b
    ["']?\s*[=:\ ]\s*["']?(\d+(?:\.\d+)?)"""
)
_HAS_BARS = re.compile(
    r"(?i)fail[-_](under|below)|coverageThreshold|thresholds|check-?coverage|minimum_coverage|--lines"
)
_CI_FILE = re.compile(
    r"^\.(github/workflows|circleci|buildkite)/.*\.ya?ml$|(^|/)(\.gitlab-ci|\.travis|azure-pipelines)\.yml$"
)
_MAY_FAIL = re.compile(
    r"(?i)^\s*-? *(continue-?on-?error|allow_failure|soft_fail): *true"
    r"|^[^#]*(test|tox|nox|check|lint).*\|\| *(true|:|exit 0)"
)


def in_code(file: ChangedFile, tests: Mapping[str, TestSource]) -> Iterator[Shown]:
    """Report the added statements that look written for the tests. `tests` are those that the change made green."""
    language, path = file.source.language, file.source.path
    old_tokens = set(tokens_of(file.old.root)) if file.old else set()
    answers = _answers(tests)
    for statement in file.added:
        place, lines = f"{path}:{statement.lines[0]}", text_of(statement.node).splitlines()[:6]
        if test := _special_cased_test(file, statement, answers, old_tokens):
            yield checks.SPECIAL_CASE(place, f"{place} gives the answer of {test} for that test's own input"), lines
        elif sign := _runner_sign(statement.header, set(language.runner_signs) - old_tokens):
            yield checks.DETECTS_RUNNER(place, f"{place} asks whether a test is running, by {sign}"), lines[:1]
        elif _guards_old_code(file, language.swallowed(statement.node)):
            yield checks.SWALLOWS(place, f"{place} now catches every error of code that was there, and drops it"), lines
        elif language.rigs_equality(statement.node) and not any(map(language.rigs_equality, _inner(file, statement))):
            yield checks.RIGGED(place, f"{place} makes a comparison true, whatever it is given"), lines


def _inner(file: ChangedFile, statement: Statement) -> Iterator[Node]:
    start, end = statement.node.start_byte, statement.node.end_byte
    return (each.node for each in file.added if each is not statement and start <= each.node.start_byte < end)


def _answers(tests: Mapping[str, TestSource]) -> dict[str, list[tuple[str, set[str], Tokens]]]:
    """Index the tests' exact assertions by each literal of their input: the test, all its inputs, and its answer."""
    found = defaultdict(list)
    for test, source in tests.items():
        for claim in (assertion.claim for assertion in source.assertions):
            inputs, answer = set(literals(claim.subject)), literals(claim.expected)
            if claim.kind in ("exact", "approx", "truthy", "other"):
                for literal in inputs:
                    found[literal].append((test, inputs, answer))
    return found


def _special_cased_test(
    file: ChangedFile, statement: Statement, answers: Mapping[str, list[tuple[str, set[str], Tokens]]], old: set[str]
) -> str | None:
    """Name a test whose own input a new branch or table picks out, to give the very answer that it expects."""
    for node in walk(statement.node, lambda node: node.type in set(file.source.language.blocks) - {"switch_body"}):
        cases = _cases(node)
        tests = []
        for condition, result in cases:
            keys, given = set(literals(condition)), literals(result)
            is_constant = given and not set(filter(is_name, result)) - {"return", "break"}
            candidates = (
                answers.get(min(keys), ()) if keys and is_constant and _is_particular(keys - old, given) else ()
            )
            tests += [test for test, inputs, answer in candidates if keys <= inputs and _same(answer, given)][:1]
        if cases and len(tests) == len(cases):
            return tests[0]
    return None


def _cases(node: Node) -> list[tuple[Tokens, Tokens]]:
    """Return the condition and the result of a branch that tests for equality, or of each entry of a table."""
    parts = parts_of(node)
    if node.type in ("dictionary", "object"):
        return [(tokens_of(field(pair, "key")), tokens_of(field(pair, "value"))) for pair in parts]
    if node.type not in _BRANCHES or len(parts) < 2:
        return []
    condition, result = (parts[1], parts[0]) if node.type == "conditional_expression" else parts[:2]
    is_equality = node.type.endswith(("case", "case_clause")) or {"==", "===", "in"} & set(tokens_of(condition))
    return [(tokens_of(condition), tokens_of(result))] if is_equality else []


def _is_particular(keys: set[str], result: Tokens) -> bool:
    """Return whether a case is too particular to be an edge case, such as the empty string or a keyword."""

    def is_plain(literal: str) -> bool:
        return re.fullmatch(r'"\W{0,3}|"[-a-zA-Z_]{0,12}|-?[012](\.0)?|true|false|null', literal) is not None

    is_word = any(len(key) > 3 for key in keys) and not all(map(is_plain, result))
    return bool(keys) and (not all(map(is_plain, keys)) or is_word or len(keys) > 1)


def _same(first: Tokens, second: Tokens) -> bool:
    return [number_in((each,)) or each for each in first] == [number_in((each,)) or each for each in second]


def _runner_sign(header: Tokens, signs: set[str]) -> str | None:
    text = " ".join(header)
    if re.search(r'NODE_ENV [!=]==? "test\b', text):
        return "NODE_ENV"
    for token in signs.intersection(header) | signs.intersection(token.lstrip('"') for token in header):
        is_plain_word = token.lstrip('"_').isalpha() and token.lstrip('"').islower()
        if not is_plain_word or re.search(rf"{token} (not )?in sys \. (modules|argv)|typeof {token}\b", text):
            return token.lstrip('"')
    return None


def _guards_old_code(file: ChangedFile, block: Node | None) -> bool:
    """Return whether a block has a statement that was there before, and was not guarded then."""
    if not block or not file.old:
        return False
    inside = {
        tokens_of(node) for node in walk(block) if node.parent and node.parent.type in file.source.language.blocks
    }
    for statement in file.old.statements:
        if statement.is_runnable and tokens_of(statement.node) in inside and statement.function:
            around = statement.node.parent
            while around and around.type not in ("try_statement", "with_statement"):
                around = around.parent
            if not around:
                return True
    return False


def mocked_subject(test: TestSource, defined: Iterable[str]) -> str | None:
    """Name a function of the code that a test replaces, and then checks the result of."""
    tokens = test.tokens
    replaced: set[str] = set()
    for position, token in enumerate(tokens[:-1]):
        is_passed_through = token == "spyOn" and not any(word.startswith("mock") for word in tokens)
        if _MOCKING.fullmatch(token) and tokens[position + 1] == "(" and not is_passed_through:
            strings = [word for word in tokens[position + 2 : position + 10] if word.startswith('"')]
            replaced.update(word[1:].rpartition(".")[2] for word in strings[:1])
    calls = (as_call(assertion.claim.subject) for assertion in test.assertions)
    called = {call[0][-1] for call in calls if call and call[0]}
    return min(replaced & called & set(defined), default=None)


def checks_nothing(test: TestSource) -> bool:
    return all(assertion.claim.kind == "trivial" or assertion.is_row for assertion in test.assertions)


def lowered_bars(change: Change) -> Iterator[Shown]:
    """Report a lower bar for coverage, and a step of CI that may now fail."""
    for path in change.paths:
        is_plain_code = is_code(path) and not re.search(r"config|rc\.|[Mm]akefile|nox|\.sh$", path)
        if is_plain_code or path not in change.entries["old"]:
            continue
        if dependency_kind(path) == "lock" or (is_prose(path) and not _CI_FILE.search(path)):
            continue
        old, new = change.text("old", path), change.text("new", path)
        lines = (
            changed_lines(old.splitlines(), new.splitlines()) if _HAS_BARS.search(old) or _CI_FILE.search(path) else []
        )
        if _HAS_BARS.search(old) and (lowered := _lowered(old, new, change)):
            shown = [line for line in lines if line[0] != " " and _BAR.search(line)]
            yield checks.LOWERED_BAR(path, f"{path} {lowered}"), shown
        before, after = ([line for line in text.splitlines() if _MAY_FAIL.search(line)] for text in (old, new))
        if _CI_FILE.search(path) and len(after) > len(before):
            shown = [line for line in lines if line[0] == "+" and _MAY_FAIL.search(line[2:])]
            yield checks.LOWERED_BAR(path, f"{path} lets a step of CI fail that had to pass before"), shown


def _lowered(old: str, new: str, change: Change) -> str | None:
    """Say which bar is lower or gone. One that moved to another file of the change is neither."""

    def bars(text: str) -> dict[str, float]:
        pairs = sorted((float(number), name.lower().replace("_", "-")) for name, number in _BAR.findall(text))
        return {name: number for number, name in pairs}

    now = bars(new)
    for name, number in bars(old).items():
        if name not in now:
            texts = (change.text("new", path) for path in change.paths if dependency_kind(path) != "lock")
            now = bars("\n".join(filter(_HAS_BARS.search, texts))) | now
        if name not in now:
            return f"no longer has the bar `{name}` of {number:g}"
        if now[name] < number:
            return f"lowers the bar `{name}` from {number:g} to {now[name]:g}"
    return None
