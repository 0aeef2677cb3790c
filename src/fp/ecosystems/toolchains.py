"""What Go and Rust share: the checks of a tool chain and its settings, and a lock's hashes."""

import re
from collections.abc import Collection, Iterator, Mapping

from fp.checks import gate_rules, runners
from fp.checks.ignored import ignored_paths
from fp.checks.model import Check, Finding, Repair, Side
from fp.checks.tools import TOOL
from fp.ecosystems import lockfiles
from fp.ecosystems.interface import Ecosystem, ReplayModel
from fp.ecosystems.locks import Lock
from fp.project.argv import commands_in
from fp.protocol.recipe import ToolchainRecipe
from fp.receipts.facts.common import CheckedPackage

TOOLCHAIN = Check(
    "env.toolchain",
    "stop",
    "The checkout resolves to another minor version or channel of Go or Rust than on the baseline.",
    "Use one version on both sides. A `toolchain` line in go.mod, or a rust-toolchain.toml, settles it.",
    gate_rule=gate_rules.allow,
)
SETTING = Check(
    "env.build_setting",
    "stop",
    "A setting of Go or Cargo differs that changes what is built, or which tests run.",
    "Remove it, or set it alike on both sides. If the project needs it, commit it.",
    gate_rule=gate_rules.if_in_the_run,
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
    many="{} settings of the machine's Go or Cargo differ",
)
WORKSPACE = Check(
    "env.workspace",
    "stop",
    "A `go.work` or a Cargo workspace that is not part of the tree differs, and can replace any dependency.",
    "Remove it, move the checkout out from under it, or commit it.",
    gate_rule=gate_rules.if_in_the_run,
)
_VENDOR = re.compile(r"((?:\w[\w.-]*/)*?vendor)/")


def is_in_use(base: Side, side: Side, ecosystem: str) -> bool:
    """Return whether an ecosystem is judged: always in a sweep, and in a run if its command may have started it."""
    run = side.receipt.run or base.receipt.run
    return not run or runners.may_run(run, ecosystem)


def versions(base: Side, tool: str, old: str | None, new: str | None) -> Iterator[Finding]:
    """Report another version of a tool. A tool that is on one side only is reported with the other tools."""
    if old and new and old != new:
        is_patch = old.split(".")[:2] == new.split(".")[:2] and old.partition("-")[2] == new.partition("-")[2]
        check = TOOL if is_patch else TOOLCHAIN
        yield check(tool, f"{tool} is {new} in the checkout; {base.name} has {old}", old, new)


class Toolchain(Ecosystem):
    """An ecosystem whose own tool installs from the lock, into a cache that all projects share."""

    packages_are: str  # what to call them, as in "Go modules"
    test_programs: Collection[str]  # the programs and the runners that show that a command needs the tool

    def unchecked_manifests(self, side: Side) -> Mapping[str, str]:
        is_verified = self.spec.name in (side.facts.artifacts or ())
        return {} if is_verified else dict.fromkeys(self.spec.project_marks, self.packages_are)

    def fetch_again(self, package: CheckedPackage) -> str:
        """Return the shell code that replaces the cache's copy of a package."""
        raise NotImplementedError

    def reinstall(self, side: Side, name: str) -> Repair | None:
        """Return what fetches a package again. A vendored copy is among the checkout's files, so fp leaves it."""
        checked = (side.facts.artifacts or {}).get(self.spec.name, ())
        package = next((package for package in checked if package.name == name), None)
        if not package:
            return None
        folder = lockfiles.folder_of(package.lock)
        is_vendored = any(
            path.startswith(folder + "vendor/") for path in (*(side.files or ()), *(ignored_paths(side) or ()))
        )
        return None if is_vendored else Repair(self.fetch_again(package), folder)

    def locked_digests(self, side: Side, package: CheckedPackage) -> Collection[str]:
        lock = lockfiles.lock(side, package.lock)
        entries = lock.packages if isinstance(lock, Lock) else ()
        own = (locked for locked in entries if (locked.name, locked.version) == (package.name, package.version))
        return {locked.source for locked in own if "://" not in locked.source}

    def recipe(self, model: ReplayModel) -> ToolchainRecipe | None:
        """Ask for the tool if the command starts it. A script may, unless the model saw it start only other runners."""
        fact = getattr(model.side.facts, self.spec.name)
        version = (fact.version if fact else None) or ""
        run = model.side.receipt.run if model.is_exact else None
        may_start_anything = None in model.needs and not (run and run.tests)
        if started_by(model).isdisjoint(self.test_programs) and not (may_start_anything and version):
            return None
        programs = {self.spec.name: version if re.fullmatch(r"\d+(\.\d+)*", version) else ""}
        vendored = {found[1] for path in ignored_paths(model.side) or () if (found := _VENDOR.match(path))}
        manifests = {folder: folder.removesuffix("vendor") + self.spec.project_marks[0] for folder in sorted(vendored)}
        files = model.side.files or {}
        return ToolchainRecipe(programs, [folder for folder, manifest in manifests.items() if manifest in files])


def started_by(model: ReplayModel) -> set[str]:
    """Name the programs in the command, and the runners that the model saw it start."""
    run = model.side.receipt.run if model.is_exact else None
    seen = run.test_sources if run else []
    return {*seen, *(words[0] for words in commands_in(model.argv))}
