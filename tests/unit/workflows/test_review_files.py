"""Telling tests from code, by file and within one."""

import json
import tomllib

import pytest

from fp.runners.ids import function_of
from fp.runners.paths import looks_like_test
from fp.workflows.review import grafts, split


@pytest.mark.parametrize(
    "path",
    [
        "tests/data/a.csv",
        "pkg/a_test.go",
        "pkg/testdata/in.txt",
        "src/a.spec.tsx",
        "src/__snapshots__/a.js.snap",
        "src/conftest.py",
        "pytest.ini",
        "jest.config.js",
    ],
)
def test_what_is_a_test(path):
    assert looks_like_test(path)


@pytest.mark.parametrize("path", ["src/latest.py", "src/click/testing.py", "contest/a.go", "pyproject.toml"])
def test_what_is_not(path):
    assert not looks_like_test(path)


def test_the_last_glob_that_fits_decides():
    globs = ["checks/", "!checks/**/make.py"]
    assert [split.role_from_inventory(path, globs) for path in ("checks/a/b", "checks/make.py", "src/a")] == [
        True,
        False,
        None,
    ]


def test_only_the_commands_own_script_steers():
    assert split.test_drivers_among(["ci/test.sh", "ci/other.sh", "Makefile"], ["sh", "test.sh"], "ci") == {
        "ci/test.sh"
    }


def test_pyproject_keeps_the_codes_dependencies():
    code, tests = (f'[project]\ndependencies = ["{x}"]\n\n[tool.pytest.ini_options]\naddopts = "{x}"\n' for x in "ab")
    assert tomllib.loads(grafts.graft_settings("pyproject.toml", code, tests)) == {
        "project": {"dependencies": ["a"]},
        "tool": {"pytest": {"ini_options": {"addopts": "b"}}},
    }


def test_a_damaged_file_cannot_be_split():
    assert grafts.graft_settings("pyproject.toml", "[project]\n", "[damaged") is None


def test_package_json_keeps_the_codes_build():
    code, tests = (json.dumps({"version": x, "jest": x, "scripts": {"build": x, "test": x}}) for x in "ab")
    grafted = json.loads(grafts.graft_settings("package.json", code, tests))
    assert grafted == {"version": "a", "jest": "b", "scripts": {"build": "a", "test": "b"}}


@pytest.mark.parametrize(
    ("test", "family"),
    [("a.py::test_x[1-2]", "a.py::test_x"), ("pkg::TestX/case", "pkg::TestX"), ("a.js::a/b #2", "a.js::a/b")],
)
def test_the_cases_of_a_function_are_one_family(test, family):
    assert function_of(test) == family
