"""jest."""

from fp.runners.runner import Runner

RUNNER = Runner(
    "jest",
    "node",
    command="jest",
    closing_line=r"Tests: +\d+ .*total|No tests found, exiting",
    config_files=r"jest\.(config|setup|workspace)\..*",
)
