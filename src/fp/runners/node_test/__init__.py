"""Node's own test runner."""

from fp.runners.runner import Runner

RUNNER = Runner(
    "node:test",
    "node",
    command=r"(node|tsx)( \S+)* --test",
    closing_line=r"[#\u2139] tests \d+$",
)
