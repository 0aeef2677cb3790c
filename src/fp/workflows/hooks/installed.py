"""What fp has installed in a clone. That is kept in its git folder, where a machine's paths are never committed."""

import os
import shlex
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

from fp.git.repository import Repository, find_root
from fp.util.errors import FpError
from fp.workflows.hooks.files import read_lossless, replace_text

# For files that others share. The shell finds the folder, in any worktree.
FOLDER_IN_SHELL = "$(git rev-parse --git-common-dir)/fp-hooks"


class Hook(Struct, frozen=True):
    """One project's hook, as its command line describes it."""

    name: str
    project: str = "."  # the folder of the tests' command, from the checkout's root
    inventory: str | None = None  # from that folder, if fp would not find it
    argv: tuple[str, ...] = ()

    def options(self) -> str:
        """Return the end of its command line."""
        words = ["--project", self.project] if self.project != "." else []
        if self.inventory:
            words += ["-i", self.inventory]
        if self.argv:
            words += ["--", *self.argv]
        return "".join(" " + shlex.quote(word) for word in words)

    def reinstalling(self) -> str:
        """Return the advice to install it again."""
        command = shlex.join(["fp", "hook", "install", self.name, *(["--", *self.argv] if self.argv else [])])
        return f"Run `{command}`" + ("." if self.project == "." else f" in {self.project}.")


class InstalledHook(Struct, frozen=True):
    hook: Hook
    checkout: str  # whose settings have it; empty for git's hook, which all worktrees share
    program: str
    outer_inventory: str | None = None  # one outside the checkout, which a shared file must not name


class InstalledHooks:
    def __init__(self, repository: Repository) -> None:
        self.folder = Path(os.path.realpath(repository.common_folder()), "fp-hooks")
        self._file = self.folder / "installed.json"
        try:
            self.all = msgspec.json.decode(read_lossless(self._file) or "[]", type=list[InstalledHook])
        except (msgspec.DecodeError, UnicodeError):
            fix = "Delete it, and run `fp hook install` again"
            raise FpError(f"{self._file}, which lists fp's hooks, is damaged. {fix}.") from None

    def named(self, name: str, checkout: str = "") -> list[InstalledHook]:
        return [each for each in self.all if (each.hook.name, each.checkout) == (name, checkout)]

    def replace(self, old: list[InstalledHook], new: list[InstalledHook]) -> bool:
        """Save the list with these changes, and return whether it is different."""
        kept = [each for each in self.all if each not in old or each in new]
        after = kept + [each for each in new if each not in kept]
        is_changed, self.all = after != self.all, after
        replace_text(self._file, msgspec.json.format(msgspec.json.encode(after)).decode() + "\n" if after else "")
        link = self.folder / "fp"
        if new or not after:
            link.unlink(missing_ok=True)
        if new and os.path.isabs(new[0].program):
            link.symlink_to(new[0].program)
        return is_changed


def inventory_for(hook: Hook, folder: str) -> str | None:
    """Return the inventory that a hook names, or that it was installed with. None leaves fp to find one."""
    if hook.inventory or not (root := find_root(folder)):
        return hook.inventory
    return next(
        (each.outer_inventory for each in InstalledHooks(Repository(root, os.environ)).all if each.hook == hook), None
    )


def own_program() -> str:
    beside = os.path.join(os.path.dirname(sys.executable), "fp")
    return beside if os.path.exists(beside) else "fp"
