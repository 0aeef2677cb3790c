"""Files that hold both code and tests. A graft has the code of one version and the tests of another."""

import json
import posixpath
import re

from fp.documents.review import Age
from fp.ecosystems.syntax import toml_document
from fp.runners.paths import SHARED_SETTINGS
from fp.workflows.review.change import OTHER, Change

_RUNNER_TOOLS = ("pytest", "coverage", "tox")
_INI_SECTION = re.compile(r"(?m)^(?=\[)")
_RUNNER_SECTIONS = re.compile(r"\[(tool:pytest|coverage:|tox:|testenv)")
_RUNNER_KEYS = ("jest", "mocha", "vitest", "ava", "nyc", "c8")


def can_graft(change: Change, path: str) -> bool:
    return posixpath.basename(path) in SHARED_SETTINGS or any(test_modules(change, age, path) for age in OTHER)


def graft(change: Change, path: str, *, tests_of: Age) -> str | None:
    """Return a file with one side's tests and the other's code, or None if the parts cannot be told apart."""
    code = change.text(OTHER[tests_of], path)
    if posixpath.basename(path) in SHARED_SETTINGS:
        return graft_settings(posixpath.basename(path), code, change.text(tests_of, path))
    modules = test_modules(change, tests_of, path)
    is_same = modules == test_modules(change, OTHER[tests_of], path)
    return code if is_same else "\n".join([code_of(change, OTHER[tests_of], path), *modules, ""])


def code_of(change: Change, age: Age, path: str) -> str:
    """Return a file without its test part, to compare two versions by."""
    text, name = change.text(age, path), posixpath.basename(path)
    if name in SHARED_SETTINGS:
        placeholder = {"package.json": '{"jest": 0}', "pyproject.toml": "tool.tox = 0"}.get(name, "")
        return graft_settings(name, text, placeholder) or text
    for module in test_modules(change, age, path):
        text = text.replace(module, "")
    return text


def test_modules(change: Change, age: Age, path: str) -> list[str]:
    """Return the text of the tests that a file of code holds, as Rust's do."""
    source = change.source(age, path)
    spans = source.language.test_modules(source.root) if source else ()
    return [source.content[start:end].decode("utf-8", "surrogateescape") for start, end in spans if source]


def graft_settings(name: str, code: str, tests: str) -> str | None:
    """Return a manifest with the runners' settings of another version, or None if either is damaged."""
    try:
        return {"package.json": _package_json, "pyproject.toml": _pyproject, "setup.cfg": _setup_cfg}[name](code, tests)
    except (ValueError, AttributeError, TypeError, RecursionError):  # its own tool will say what is wrong
        return None


def _setup_cfg(code: str, tests: str) -> str:
    own, theirs = (list(filter(_RUNNER_SECTIONS.match, _INI_SECTION.split(text))) for text in (code, tests))
    if [part.strip() for part in own] == [part.strip() for part in theirs]:
        return code
    return "\n".join([*(part for part in _INI_SECTION.split(code) if part not in own), *theirs])


def _pyproject(code: str, tests: str) -> str:
    own, theirs = toml_document(code), toml_document(tests)
    tools = own.setdefault("tool", {})
    wanted = {name: table for name, table in theirs.get("tool", {}).items() if name in _RUNNER_TOOLS}
    if wanted == {name: table for name, table in tools.items() if name in _RUNNER_TOOLS}:
        return code
    own["tool"] = {name: table for name, table in tools.items() if name not in _RUNNER_TOOLS} | wanted
    import tomlkit  # slow to import

    return tomlkit.dumps(own)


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
