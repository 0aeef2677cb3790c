"""Common tools on PATH, and the command's own program."""

from collections.abc import Iterator

from fp.checks.findings import Check, Finding, Side, differing
from fp.collector.probes.tools import TOOLS

TOOL = Check(
    "env.tool",
    "warn",
    "A tool on PATH, or the command's program, is another one or is on one side only.",
    "If the build or the tests use it, install the same one on both sides, or fix PATH with `init`.",
    many="{} tools differ",
    fold_over=1,
)


def compare(base: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = base.facts.tools, side.facts.tools
    if not isinstance(ours, dict) or not isinstance(theirs, dict):
        return
    runs = [one.receipt.run for one in (base, side)]
    same_program = runs[0] and runs[1] and runs[0].argv[0] == runs[1].argv[0]
    for name in differing(*({name: tool.identity for name, tool in tools.items()} for tools in (ours, theirs))):
        old, new = ours.get(name), theirs.get(name)
        if name.startswith("python") or (name not in TOOLS and not same_program):
            continue
        if not old or not new:
            where = f"on PATH ({new.path}), but not on {base.name}" if new else f"on {base.name}, but not on PATH here"
            yield TOOL(name, f"{name} is {where}", old and old.path, new and new.path)
        elif " " in old.identity and " " in new.identity:
            before, after = (tool.identity.partition(" ")[2] for tool in (old, new))
            yield TOOL(name, f"{name} is {after}; {base.name} has {before}", before, after)
        else:
            summary = f"{name} is {new.resolved}, another program than {base.name}'s {old.resolved}"
            yield TOOL(name, summary, old.resolved, new.resolved)
