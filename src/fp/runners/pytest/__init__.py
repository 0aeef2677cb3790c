"""pytest. A plugin notes each test; where that is shut out, pytest writes a JUnit report to fp's pipe."""

import os
import shlex
from typing import Dict, Set

from fp.runners.pytest.settings import find_settings
from fp.runners.results import Results
from fp.runners.runner import PRELOADS, SELECTS, Launch, Runner, RunOption, notes
from fp.shared.files import read_text

_HARMLESS = r"""
    -[qvsxl]+ | -r[a-zA-Z]+ | -n[ =]?\w+ | -p[ ]?no:cacheprovider
    | --(color|tb|durations|maxfail|capture|junit-?xml|basetemp|cov|cov-report|numprocesses)[ =][^-\s]\S*
    | --(quiet|verbose|showlocals|exitfirst|no-header|strict-\w+|cov)
"""


def _prepare(launch: Launch) -> Dict[str, str]:
    """The plugin takes this option out again, so only a pytest with a PYTHONPATH of its own sees it."""
    options = launch.environ.get("PYTEST_ADDOPTS", "")
    settings = read_text(find_settings(launch.cwd)[0] or "")
    if not launch.has_python or any("junit" in text for text in (*launch.argv, options, settings)):
        return {}  # pytest writes one report, and the project's own must not be lost
    return {"PYTEST_ADDOPTS": " ".join(filter(None, [options, shlex.quote("--junitxml=" + launch.junit_pipe)]))}


def _read(launch: Launch, results: Results) -> None:
    unfinished: Dict[str, Set[str]] = {}  # by session
    narrowed: Dict[str, str] = {}
    for kind, *fields in notes(launch.folder, "pytest"):
        if kind == "test":
            results.add(*fields)
        elif kind == "planned":
            unfinished[fields[0]] = set(fields[1])
            results.sources.add("pytest")
        elif kind == "finished":
            unfinished.get(fields[0], set()).discard(fields[1])
        elif kind == "deselected":
            results.deselected.update(fields[0])
        elif kind == "narrowed":
            narrowed[fields[0]] = fields[1]
        elif kind == "plugins":
            results.plugins.update(fields[0])
        elif kind == "interpreter":
            results.interpreters[os.path.realpath(fields[1])] = fields[0]
    for test in set().union(*unfinished.values()):
        results.add(test, "not_run")
    if narrowed and narrowed.keys() >= unfinished.keys():  # after a whole session, another one is a retry
        results.narrowed_by = min(narrowed.values())


RUNNER = Runner(
    "pytest",
    "python",
    command=r"py\.?test",
    closing_line=r"=* ?\d+ (passed|failed|skipped|deselected|errors?)\b.* in [\d.]+s",
    config_files=r"conftest\.py|\.?pytest\.(ini|toml)|setup\.cfg|pyproject\.toml",
    variables={
        "PYTEST_ADDOPTS": RunOption(SELECTS, "python", _HARMLESS),
        "PYTEST_PLUGINS": RunOption(PRELOADS, "python"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": RunOption(SELECTS, "python"),
        "HYPOTHESIS_PROFILE": RunOption(SELECTS, "python"),
    },
    prepare=_prepare,
    read=_read,
)
