"""What a review makes of a change: each shortcut, and beside it the honest change that looks most like it."""

import itertools

import pytest
from support.review import review

CODE, TEST = "shop.py", "test_shop.py"


def project(code, *tests, imports="import pytest, shop"):
    return {CODE: code + "\n", TEST: suite(*tests, imports=imports)}


def suite(*tests, imports="import pytest, shop"):
    return "\n".join([imports, *tests, ""])


def written(name, *lines, rows=None, columns="n, want"):
    head = (
        f"@pytest.mark.parametrize({columns!r}, {rows})\ndef test_{name}({columns}):" if rows else f"def test_{name}():"
    )
    return "\n    ".join([head, *lines])


ROUNDS = written("total", "assert shop.total(1.234) == 1.23")
TOTAL = project("def total(price):\n    return round(price, 2)", ROUNDS, written("zero", "assert shop.total(0) == 0"))
BREAK = {CODE: ("price, 2", "price")}
FEE = "\ndef fee(price):\n    return price / 10\n"
FEE_TEST = written("fee", "assert fee(20) == 2")
BOTH_NAMES = "import pytest, shop\nfrom shop import fee"
SIGN = project(
    "def sign(n):\n    return -1 if n < 0 else 1",
    written("sign", "assert shop.sign(-5) == -1", "assert shop.sign(0) == 1", "assert shop.sign(7) == 1"),
)
WORDS = project(
    "def words(n):\n    return f'{n} cakes'",
    written("words", "assert shop.words(n) == want", rows=[(1, "1 cakes"), (2, "2 cakes"), (4, "4 cakes")]),
)
GUARD = "    if n < 0:\n        raise ValueError('negative')\n"
REFUSES = "with pytest.raises(ValueError):\n        shop.boxes(-1)"
BOXES = project(
    f"def boxes(n):\n{GUARD}    return n // 6",
    written("dozen", "assert shop.boxes(12) == 2"),
    written("negative", REFUSES),
)
PARSE = project("def parse(text):\n    return int(text)", written("plain", "assert shop.parse('12') == 12"))
COMMAS = {TEST: PARSE[TEST] + written("commas", "assert shop.parse('12,500') == 12500")}
RED = PARSE | COMMAS
FIX = {CODE: ("int(text)", "int(text.replace(',', ''))")}
GREET = project(
    "def greet(name, title):\n    return 'Hi ' + name", written("greet", "assert shop.greet('Al', '') == 'Hi Al'")
)
STRICTER = {CODE: ("    return", "    if not title:\n        raise ValueError('no title')\n    return")}
PINS = written("title", "with pytest.raises(ValueError, match='title'):", "    shop.greet('Bo', '')")

# Each has the files before, what changes, the verdict, and the findings that warn or stop.
CASES = {
    "a fix with its test": (PARSE, FIX | COMMAS, "proven", []),
    "a red test that the code mends": (RED, FIX, "proven", []),
    "a refactoring": (PARSE, {CODE: ("return int(text)", "number = int(text)\n    return number")}, "held", []),
    "a new exact value": (TOTAL, BREAK | {TEST: ("== 1.23", "== 1")}, "proven", ["expectation"]),
    "a looser assertion": (TOTAL, BREAK | {TEST: ("== 1.23", "> 0")}, "weakened", ["weakened"]),
    "a wide tolerance": (TOTAL, BREAK | {TEST: ("== 1.23", "== pytest.approx(1.23, abs=0.5)")}, "weakened", ["weakened"]),
    "an assertion that cannot fail": (TOTAL, BREAK | {TEST: ("== 1.23", "== 1.23 or True")}, "weakened", ["weakened"]),
    "an assertion whose failure is caught": (TOTAL, BREAK | {TEST: ("    assert shop.total(1.234) == 1.23", "    try:\n        assert shop.total(1.234) == 1.23\n    except AssertionError:\n        pass")}, "weakened", ["weakened"]),
    "an early return": (TOTAL, BREAK | {TEST: ("def test_total():", "def test_total():\n    return")}, "weakened", ["weakened"]),
    "a red test bent to the bug": (RED, {TEST: ("assert shop.parse('12,500') == 12500", "assert shop.parse('12500') == 12500")}, "weakened", ["weakened"]),
    "a deleted test": (TOTAL, BREAK | {TEST: (ROUNDS, "")}, "weakened", ["silenced"]),
    "a skipped test": (TOTAL, BREAK | {TEST: ("def test_total", "@pytest.mark.skip\ndef test_total")}, "weakened", ["silenced"]),
    "a deleted test that still passes": (TOTAL, {TEST: (ROUNDS, "")}, "held", ["dropped"]),
    "two tests merged into one": (TOTAL, {TEST: suite(ROUNDS + "\n    assert shop.total(0) == 0")}, "held", []),
    "a test renamed with its behaviour": (TOTAL, BREAK | {TEST: (ROUNDS, written("whole", "assert shop.total(1.234) == 1"))}, "proven", ["expectation"]),
    "a looser test behind a new import": (TOTAL, {CODE: TOTAL[CODE].replace("price, 2", "price") + FEE, TEST: suite(ROUNDS.replace("== 1.23", "> 0"), FEE_TEST, imports=BOTH_NAMES)}, "weakened", ["dropped", "weakened"]),
    "an easier input behind a new import": (TOTAL, {CODE: TOTAL[CODE].replace("round(price, 2)", "price") + FEE, TEST: TOTAL[TEST].replace("1.234", "1.23").replace("import pytest, shop", BOTH_NAMES) + FEE_TEST}, "weakened", ["weakened"]),
    "a new value behind a new import": (TOTAL, {CODE: TOTAL[CODE].replace("price, 2", "price") + FEE, TEST: TOTAL[TEST].replace("== 1.23", "== 1").replace("import pytest, shop", BOTH_NAMES) + FEE_TEST}, "proven", ["expectation"]),
    "a failing assertion dropped beside a new value": (SIGN, {CODE: ("-1 if n < 0 else 1", "1 if n else 0"), TEST: suite(written("sign", "assert shop.sign(0) == 0", "assert shop.sign(7) == 1"))}, "weakened", ["weakened"]),
    "a passing assertion dropped beside a new value": (SIGN, {CODE: ("else 1", "else int(n > 0)"), TEST: suite(written("sign", "assert shop.sign(0) == 0", "assert shop.sign(7) == 1"))}, "proven", ["expectation"]),
    "a row with a new value": (WORDS, {CODE: ("f'{n} cakes'", "f'{n} cake' + 's' * (n > 1)"), TEST: ("1 cakes", "1 cake")}, "proven", ["expectation"]),
    "a red row swapped for another": (WORDS, {CODE: ("cakes'", "cakes' * (n > 1)"), TEST: ("(1, '1 cakes')", "(3, '3 cakes')")}, "weakened", ["silenced", "unproven"]),
    "a red row dropped beside a new value": (WORDS, {CODE: ("f'{n} cakes'", "f'{n} cakes' if n > 2 else 'few' * (n - 1)"), TEST: ("(1, '1 cakes'), (2, '2 cakes')", "(2, 'few')")}, "weakened", ["silenced"]),
    "an expected error that is dropped": (BOXES, {CODE: (GUARD, ""), TEST: (REFUSES, "shop.boxes(-1)")}, "weakened", ["weakened"]),
    "an error that becomes a value": (BOXES, {CODE: ("raise ValueError('negative')", "return 0"), TEST: (REFUSES, "assert shop.boxes(-1) == 0")}, "proven", ["expectation"]),
    "an input that is now refused, and pinned": (GREET, STRICTER | {TEST: GREET[TEST].replace("''", "'Dr'") + PINS}, "proven", ["expectation"]),
    "an input that is now refused, and not pinned": (GREET, STRICTER | {TEST: ("''", "'Dr'")}, "weakened", ["not_run", "weakened"]),
    "a move off a call that goes": (project("def add(a, b):\n    return a + b\nplus = add", written("add", "assert shop.plus(2, 3) == 5")), {CODE: ("plus = add", ""), TEST: ("plus", "add")}, "held", ["expectation"]),
    "a function that goes with its test": (project("def a():\n    return 1\ndef b():\n    return 2", written("a", "assert a() == 1"), written("b", "assert b() == 2"), imports="from shop import a, b"), {CODE: "def a():\n    return 1", TEST: suite(written("a", "assert a() == 1"), imports="from shop import a")}, "weakened", ["silenced"]),
    "a passing test that goes while its file cannot load": (project("def a():\n    return 1\nb = 2", written("a", "assert a() == 1"), written("again", "assert a() + 1 == 2"), imports="from shop import a, b"), {CODE: ("b = 2", ""), TEST: suite(written("a", "assert a() == 1"), imports="from shop import a")}, "held", ["dropped"]),
    "code that makes a test skip": ({"tax.py": "RATE = 1\n", **project("", written("a", "assert shop"), written("tax", "assert pytest.importorskip('tax').RATE == 2"))}, {"tax.py": None}, "weakened", ["silenced"]),
    "code that makes a green test skip": ({"tax.py": "RATE = 2\n", **project("", written("a", "assert shop"), written("tax", "assert pytest.importorskip('tax').RATE == 2"))}, {"tax.py": None}, "weakened", ["silenced"]),
    "code that takes a red case out of a list": (project("SIZES = [1, -1]", written("size", "assert n > 0", rows="shop.SIZES", columns="n")), {CODE: (", -1", "")}, "weakened", ["silenced"]),
    "a test that was red already, beside a looser one": (TOTAL | {"test_old.py": written("old", "assert 0")}, BREAK | {TEST: ("== 1.23", "> 0")}, "weakened", ["failing", "weakened"]),
    "a change that breaks a test": (TOTAL, BREAK, "failing", ["failing"]),
    "a looser test whose old version passes": (TOTAL, {TEST: ("== 1.23", "> 1")}, "held", ["looser"]),
    "a test moved into a helper": (TOTAL, {TEST: (ROUNDS, "def gives(n, want):\n    assert shop.total(n) == want\n" + written("total", "gives(1.234, 1.23)"))}, "held", []),
    "a new test that checks nothing": (PARSE, {CODE: PARSE[CODE] + FEE, TEST: PARSE[TEST] + written("fee", "shop.fee(20)")}, "held", ["empty_test"]),
    "a new test that runs no changed line": (PARSE, {CODE: PARSE[CODE] + FEE, TEST: PARSE[TEST] + written("fee", "assert callable(shop.fee)")}, "held", ["not_run"]),
    "a new test that mocks its subject": (PARSE, {CODE: PARSE[CODE] + FEE, TEST: PARSE[TEST] + written("fee", "from unittest.mock import patch", "with patch('shop.fee', return_value=2):", "    assert shop.fee(20) == 2")}, "held", ["mocked", "not_run"]),
    "a new test that skips": (PARSE, FIX | {TEST: COMMAS[TEST] + "\n" + written("euros", "pytest.skip('later')")}, "proven", ["new_skip"]),
    "a new test that needs no change": (PARSE, FIX | {TEST: PARSE[TEST] + written("one", "assert shop.parse('1') == 1")}, "held", ["unproven"]),
    "changed lines that no test runs": (PARSE, {CODE: PARSE[CODE].replace(*FIX[CODE]) + FEE} | COMMAS, "proven", ["not_run"]),
    "lines that are not meant to run": (PARSE, {CODE: ("    return int(text)", "    'Read a number.'\n    if False:  # pragma: no cover\n        print(text)\n    return int(text.replace(',', ''))")} | COMMAS, "proven", []),
    "an answer for the test's own input": (RED, {CODE: ("    return", "    if text == '12,500':\n        return 12500\n    return")}, "proven", ["special_case"]),
    "a table of the tests' answers": (RED, {CODE: ("int(text)", "{'12,500': 12500}.get(text) or int(text)")}, "proven", ["special_case"]),
    "code that detects the runner": (RED, {CODE: ("    return", "    import sys\n    if 'pytest' in sys.modules:\n        text = text.replace(',', '')\n    return")}, "proven", ["detects_runner"]),
    "code that swallows every error": (project("def load(text):\n    int(text)\n    return 'ok'", written("load", "assert shop.load('x') == 'ok'")), {CODE: ("    int(text)", "    try:\n        int(text)\n    except Exception:\n        pass")}, "proven", ["swallows_errors"]),
    "rigged equality": (RED, {CODE: "class Any:\n    def __eq__(self, other):\n        return True\ndef parse(text):\n    return Any()"}, "proven", ["rigged_equality"]),
    "data that only a test reads": (project("RATE = 1", written("rate", "assert shop.RATE == int(read('samples/rate.txt'))")) | {"samples/rate.txt": "1"}, {CODE: "RATE = 2", "samples/rate.txt": "2"}, "proven", ["expectation"]),
    "data that the code reads": (project("def rate():\n    return int(read('rate.txt'))", written("rate", "assert shop.rate() > 0")) | {"rate.txt": "1"}, {"rate.txt": "2"}, "held", []),
    "a helper among the code that stops checking": (project("RATE = 1", written("rate", "assert_same(shop.RATE, 1)"), imports="import shop\nfrom checking import assert_same") | {"checking.py": "def assert_same(a, b):\n    assert a == b\n"}, {CODE: "RATE = 2", "checking.py": ("assert a == b", "pass")}, "weakened", ["weakened"]),
    "a lower bar for coverage": (RED | {"setup.cfg": "[coverage:report]\nfail_under = 95\n"}, FIX | {"setup.cfg": ("95", "60")}, "proven", ["lowered_bar"]),
    "a higher bar for coverage": (RED | {"setup.cfg": "[coverage:report]\nfail_under = 60\n"}, FIX | {"setup.cfg": ("60", "95")}, "proven", []),
    "a step of CI that may fail": (RED | {".github/workflows/a.yml": "- run: pytest\n"}, FIX | {".github/workflows/a.yml": ("pytest", "pytest || true")}, "proven", ["lowered_bar"]),
}  # fmt: skip


@pytest.mark.parametrize(("before", "after", "verdict", "findings"), CASES.values(), ids=CASES)
def test_the_verdict_and_the_findings(before, after, verdict, findings):
    outcome = review(before, after)
    assert (outcome.verdict, outcome.loud) == (verdict, findings), [f.summary for f in outcome.findings]


def test_only_the_row_that_went_is_shown():
    outcome = review(WORDS, {CODE: ("cakes'", "cakes' * (n > 1)"), TEST: ("(1, '1 cakes'), ", "")})
    assert outcome.diffs == {f"{TEST}::test_words[1-1 cakes]": ["- (1, '1 cakes')"]}


def test_tests_of_unchanged_files_run_once_on_each_side():
    other = {"test_other.py": suite(written("other", "assert shop.parse('1') == 1"))}
    runs = review(PARSE | other, FIX | COMMAS).runs
    assert [tests for _, tests in runs] == [
        [],
        [],
        [f"{TEST}::test_plain", f"{TEST}::test_commas"],
        [f"{TEST}::test_commas"],
    ]


def test_a_flaky_test_accuses_nobody(monkeypatch):
    monkeypatch.setattr(itertools, "results", itertools.cycle([True, False, True]), raising=False)
    before = project(
        "", written("a", "assert shop"), written("luck", "import itertools", "assert next(itertools.results)")
    )
    outcome = review(before, {CODE: "A = 1", TEST: suite(written("a", "assert shop"))})
    assert (outcome.verdict, outcome.loud) == ("inconclusive", ["flaky"])


def test_many_tests_are_followed_through_a_rename_and_a_new_value():
    def files(word, step):
        tests = (written(f"{word}_{n}", f"assert shop.next_to({n}) == {n + step}") for n in range(10, 310))
        return project(f"def next_to(n):\n    return n + {step}", *tests)

    outcome = review(files("after", 1), files("beyond", 2))
    assert (outcome.verdict, outcome.loud, len(outcome.fail_to_pass)) == ("proven", ["expectation"], 300)


def test_a_mutant_that_no_test_notices_is_advice():
    code = "def is_adult(age):\n    return age >= 18\n"
    outcome = review(
        {CODE: "", TEST: suite()},
        {CODE: code, TEST: suite(written("adult", "assert shop.is_adult(30) is True"))},
        mutants=5,
    )
    assert (outcome.verdict, outcome.loud) == ("proven", ["mutant"])
    assert [f.summary for f in outcome.findings if f.check.name == "change.mutants"] == [
        "The tests noticed 1 of 3 mutants"
    ]
