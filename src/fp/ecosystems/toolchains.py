"""What Go and Rust share: the checks of a tool chain and its settings, and a lock's hashes."""

from collections.abc import Collection, Iterator

from fp.checks import runners
from fp.checks.model import Check, Finding, Side
from fp.checks.tools import TOOL
from fp.ecosystems import lockfiles
from fp.ecosystems.locks import Lock
from fp.receipts.facts.artifacts import CheckedPackage

TOOLCHAIN = Check(
    "env.toolchain",
    "stop",
    "The checkout resolves to another minor version or channel of Go or Rust than on the baseline.",
    "Use one version on both sides. A `toolchain` line in go.mod, or a rust-toolchain.toml, settles it.",
)
SETTING = Check(
    "env.build_setting",
    "stop",
    "A setting of Go or Cargo differs that changes what is built, or which tests run.",
    "Remove it, or set it alike on both sides. If the project needs it, commit it.",
)
OPTION = Check(
    "env.build_option",
    "warn",
    "A setting of Go or Cargo differs that may change how the code behaves, such as `-race` or an `[env]` entry.",
    "Set it alike on both sides, or accept it.",
    many="{} settings of Go or Cargo differ",
)
PREFERENCE = Check(
    "env.build_preference",
    "info",
    "A setting of Go or Cargo differs that belongs to the machine, such as a mirror, a cache or a linker.",
    "Nothing to do.",
    many="{} settings of the machine's Go or Cargo differ",
)
WORKSPACE = Check(
    "env.workspace",
    "stop",
    "A `go.work` or a Cargo workspace that is not part of the tree differs, and can replace any dependency.",
    "Remove it, move the checkout out from under it, or commit it.",
)


def is_in_use(base: Side, side: Side, ecosystem: str) -> bool:
    """A sweep judges the whole project, and a run only what its command may have started."""
    run = side.receipt.run or base.receipt.run
    return not run or runners.may_run(run, ecosystem)


def versions(base: Side, tool: str, old: str | None, new: str | None) -> Iterator[Finding]:
    """A tool that is on one side only is reported with the other tools."""
    if old and new and old != new:
        is_patch = old.split(".")[:2] == new.split(".")[:2] and old.partition("-")[2] == new.partition("-")[2]
        yield (TOOL if is_patch else TOOLCHAIN)(
            tool, f"{tool} is {new} in the checkout; {base.name} has {old}", old, new
        )


def quoted(value: str | None) -> str:
    return f'"{value}"' if value else "not set"


def locked_digests(side: Side, package: CheckedPackage) -> Collection[str]:
    lock = lockfiles.lock(side, package.lock) if package.lock in lockfiles.paths(side) else None
    entries = lock.packages if isinstance(lock, Lock) else ()
    own = (one for one in entries if (one.name, one.version) == (package.name, package.version))
    return {one.source for one in own if "://" not in one.source}
