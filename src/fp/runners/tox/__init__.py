"""tox, unless it is asked for an environment that is named like a linter's."""

from fp.runners.runner import REPLACES, SELECTS, Runner, RunOption

RUNNER = Runner(
    "tox",
    None,
    command=r"tox(?!.* -e ?(lint|type|doc|style|format|mypy|ruff)[\w-]*( |$))",
    config_files=r"tox\.(ini|toml)",
    variables={"TOXENV|TOX_SKIP_ENV": RunOption(SELECTS, "python"), "TOX_OVERRIDE": RunOption(REPLACES, "python")},
)
