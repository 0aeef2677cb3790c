"""Test runners, one to a folder. This is sent to hosts: standard library only, Python 3.6."""

import re

from fp.runners import (
    bun,
    cargo,
    gotest,
    jest,
    mocha,
    nextest,
    node_test,
    nox,
    others,
    pytest,
    tasks,
    tox,
    unittest,
    vitest,
)

RUNNERS = (
    pytest.RUNNER,
    unittest.RUNNER,
    jest.RUNNER,
    vitest.RUNNER,
    mocha.RUNNER,
    node_test.RUNNER,
    bun.RUNNER,
    gotest.RUNNER,
    cargo.RUNNER,
    nextest.RUNNER,
    tox.RUNNER,
    nox.RUNNER,
    others.RUNNER,
    tasks.RUNNER,
)
_CONFIG_FILES = "|".join(runner.config_files for runner in RUNNERS)


def is_test_config(name: str) -> bool:
    return re.fullmatch(_CONFIG_FILES, name) is not None
