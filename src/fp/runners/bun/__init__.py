"""`bun test`."""

from fp.runners.runner import SELECTS, Runner, RunOption

RUNNER = Runner(
    "bun test",
    "node",
    command="bun test",
    closing_line=r"Ran \d+ tests? across ",
    variables={"BUN_OPTIONS": RunOption(SELECTS, "node")},
)
