"""Runners of which fp knows only the name."""

from fp.runners.runner import Runner

RUNNER = Runner(
    "a test runner",
    None,
    command="ava|tap|jasmine|karma|rspec|phpunit|ctest|prove|bats|cypress run",
    config_files=r"(playwright|karma)\.(config|setup|workspace)\..*",
)
