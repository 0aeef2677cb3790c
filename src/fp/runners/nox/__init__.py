"""nox, unless it is asked for a session that is named like a linter's."""

from fp.runners.runner import SELECTS, Runner, RunOption

RUNNER = Runner(
    "nox",
    None,
    command=r"nox(?!.* -s (lint|type|doc|style|format|mypy|ruff)[\w-]*( |$))",
    config_files=r"noxfile\.py",
    variables={"NOXSESSION": RunOption(SELECTS, "python")},
)
