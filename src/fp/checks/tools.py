"""Common tools on PATH, and the command's own program."""

from collections.abc import Iterator

from msgspec import UNSET

from fp.checks.model import Check, Finding, Side, change_of
from fp.checks.unknowns import NOT_RECORDED
from fp.checks.wording import whereabouts
from fp.receipts.facts.common import Tool
from fp.shared.machine import TOOLS

TOOL = Check(
    "env.tool",
    "warn",
    "A tool on PATH, or the command's program, is another one or is on one side only.",
    "If the build or the tests use it, install the same one on both sides, or fix PATH with `init`.",
    many="{} tools differ",
    fold_over=1,
)
NO_VERSION = Check(
    "env.tool_version",
    "warn",
    "A tool that only starts another, such as rustup's `cargo`, did not say its version.",
    "If the build or the tests use it, make its `--version` work. If not, accept it.",
    many="{} tools did not say their version",
    fold_over=1,
)
_STUBS = ("npm", "cargo")  # whose digest says nothing of their version


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.facts.tools, side.facts.tools
    if not isinstance(baseline, dict) or not isinstance(observed, dict):
        return
    runs = [one.receipt.run for one in (base, side)]
    same_program = runs[0] and runs[1] and runs[0].argv[0] == runs[1].argv[0]
    is_older = any(tool.version is UNSET for tool in (*baseline.values(), *observed.values()))
    for name in sorted(baseline.keys() | observed.keys()):
        old, new = baseline.get(name), observed.get(name)
        if name.startswith("python") or (name not in TOOLS and not same_program):
            continue
        if is_older and _lacks_version(name, old, new):
            yield NOT_RECORDED(name, f"An older fp did not record the version of {name}, so it was not compared")
        elif old and new:
            yield from _identities(base, name, old, new)
        else:
            change = change_of(old, new)
            paths = (old and old.path, new and new.path)
            yield TOOL(name, f"{name} is on PATH {whereabouts(change, base, side)}", *paths, change=change)


def _lacks_version(name: str, old: Tool | None, new: Tool | None) -> bool:
    """Whether an older fp's record of this tool says too little to compare."""
    if not old or not new or name == "rustc":
        return name == "rustc"
    if name == "go":
        return old.identity.startswith("go ") != new.identity.startswith("go ")
    return name in _STUBS and old.identity == new.identity


def _identities(base: Side, name: str, old: Tool, new: Tool) -> Iterator[Finding]:
    before, after = (tool.version or tool.identity.partition(" ")[2] for tool in (old, new))
    if before and after and before != after:
        yield TOOL(name, f"{name} is {after}; {base.name} has {before}", before, after)
    elif old.identity != new.identity:
        summary = f"{name} is {new.resolved}, another program than {base.name}'s {old.resolved}"
        yield TOOL(name, summary, old.resolved, new.resolved)
    elif None in (old.version, new.version) or new.identity == "unreadable":
        yield NO_VERSION(name, f"{name} ({new.path}) did not say its version, so it may be another than {base.name}'s")
