"""Files that hold both code and tests. A graft has the code of one version and the tests of another."""

import json
import posixpath
import re
from typing import Any

from fp.ecosystems.syntax import toml_document

_TOML_TABLE = re.compile(r"(?m)^(?=\[\[?[\w\"'. -]+\]\]?\s*(?:#.*)?$)")
_RUNNER_TABLES = re.compile(r"\[tool\.(pytest|coverage|tox)\b")
_INI_SECTION = re.compile(r"(?m)^(?=\[)")
_RUNNER_SECTIONS = re.compile(r"\[(tool:pytest|coverage:|tox:|testenv)")
_RUNNER_KEYS = ("jest", "mocha", "vitest", "ava", "nyc", "c8")
# As rustfmt lays it out: a module ends at the first brace that is as far indented as its attribute.
_RUST_TESTS = re.compile(
    r"(?m)^#\[cfg\((?:all\()?test\b.*\]\r?\n(?:(?:#\[|//).*\n)*(?:pub\S* )?mod \w+"
    r"(?:;| \{\}| \{\r?\n(?:.*\n)*?\})\r?(?:\n|\Z)"
)


def can_graft(path: str) -> bool:
    return path.endswith(".rs") or posixpath.basename(path) in ("pyproject.toml", "setup.cfg", "package.json")


def graft(path: str, code: str, tests: str) -> str | None:
    """Return `code` with the test part of `tests`, or None if the parts cannot be told apart."""
    name = posixpath.basename(path)
    try:
        if name == "package.json":
            return _package_json(code, tests)
        if name == "pyproject.toml":
            return _pyproject(code, tests)
    except (ValueError, AttributeError, RecursionError):  # one of them is damaged, as its tool will say
        return None
    return _sections(code, tests, _INI_SECTION, _RUNNER_SECTIONS) if name == "setup.cfg" else _rust(code, tests)


def code_of(path: str, text: str) -> list[str]:
    """Return the words of a file without its test part, to compare two versions by."""
    bare = graft(path, text, "{}" if path.endswith(".json") else "")
    return (text if bare is None else bare).split()


def _sections(code: str, tests: str, header: re.Pattern[str], wanted: re.Pattern[str]) -> str:
    own, theirs = ([part for part in header.split(text) if wanted.match(part)] for text in (code, tests))
    if [part.strip() for part in own] == [part.strip() for part in theirs]:
        return code
    return "\n".join([*(part for part in header.split(code) if not wanted.match(part)), *theirs])


def _pyproject(code: str, tests: str) -> str | None:
    def parts(text: str) -> tuple[dict[str, Any], list[Any]]:
        document = toml_document(text)
        tools = document.setdefault("tool", {})
        return document, [tools.pop(name, None) for name in ("pytest", "coverage", "tox")]

    if parts(code)[1] == parts(tests)[1]:
        return code
    grafted = _sections(code, tests, _TOML_TABLE, _RUNNER_TABLES)
    return grafted if parts(grafted) == (parts(code)[0], parts(tests)[1]) else None


def _package_json(code: str, tests: str) -> str:
    own, theirs = json.loads(code), json.loads(tests)
    grafted = {key: value for key, value in own.items() if key not in _RUNNER_KEYS}
    grafted |= {key: theirs[key] for key in _RUNNER_KEYS if key in theirs}
    own_scripts, their_scripts = own.get("scripts", {}), theirs.get("scripts", {})
    if own_scripts or their_scripts:
        runs_tests = r"test|\b(jest|mocha|ava)\b"
        names = [
            n for scripts in (own_scripts, their_scripts) for n in scripts if re.search(runs_tests, f"{n} {scripts[n]}")
        ]
        grafted["scripts"] = {name: text for name, text in own_scripts.items() if name not in names}
        grafted["scripts"] |= {name: their_scripts[name] for name in names if name in their_scripts}
    return code if {"scripts": {}} | grafted == {"scripts": {}} | own else json.dumps(grafted, indent=2) + "\n"


def rust_tests(text: str) -> list[str]:
    return _RUST_TESTS.findall(text)


def without_rust_tests(text: str) -> str:
    return _RUST_TESTS.sub("", text)


def _rust(code: str, tests: str) -> str:
    theirs = rust_tests(tests)
    return code if rust_tests(code) == theirs else "\n".join([without_rust_tests(code), *theirs])
