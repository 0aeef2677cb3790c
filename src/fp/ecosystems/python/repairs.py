"""The commands that bring a Python environment back to its lock, with the project's own installer."""

import posixpath
import shlex
from collections.abc import Collection, Sequence

from fp.checks.model import Repair, Side
from fp.ecosystems import lockfiles
from fp.ecosystems.locks import MAIN, UNSURE
from fp.ecosystems.python import PythonRecipe
from fp.ecosystems.python.host.syncing import TOOL_OF_LOCK, sync_arguments, uv_group_options
from fp.ecosystems.python.lock_match import python_lock_match
from fp.ecosystems.python.resolved_locks import ResolvedLock
from fp.util.files import is_within


def from_the_lock(side: Side, edited: str | None = None) -> Repair | None:
    """Return what installs the missing and wrong packages, and puts an `edited` one back. It removes nothing."""
    match = python_lock_match(side)
    expected = match.expectation
    if not expected or (edited and edited not in (*match.satisfied, *match.other)):
        return _by_version(side, edited) if edited else None
    groups = _groups_with(expected, [*match.other, *match.missing, *filter(None, [edited])])
    folder, name = lockfiles.folder_of(expected.path), lockfiles.name_of(expected.path)
    if name in TOOL_OF_LOCK:
        return Repair(_sync_command(side, expected, TOOL_OF_LOCK[name], [*match.groups, *groups], edited), folder)
    folder = folder.removesuffix("requirements/")  # pip takes a path in the file from where it runs
    if expected.is_requirements:
        paths = [*([expected.path] if expected.groups[MAIN] or not groups else []), *groups]
        arguments = [word for path in paths for word in ("-r", posixpath.relpath(path, folder or "."))]
    else:
        arguments = ["-r", name, *uv_group_options(groups)]
    if edited and edited in match.satisfied and not match.pins(edited):
        arguments.append(_pin(side, edited))  # so that a range does not move it
    pip = _Pip(side, folder, needs_uv=not expected.is_requirements)
    return Repair(pip.reinstall(edited, arguments) if edited else pip.command("install", *arguments), folder)


def removal(side: Side, name: str) -> Repair:
    return Repair(_Pip(side, side.folder).uninstall(name), side.folder)


def _by_version(side: Side, name: str) -> Repair | None:
    """Return what reinstalls a package that no lock has. One from a URL or a folder is not on the index."""
    installed = side.facts.packages.distributions.get(name) if side.facts.packages else None
    if not installed or installed.url or installed.editable or installed.is_project:
        return None
    return Repair(_Pip(side, side.folder).reinstall(name, ["--no-deps", _pin(side, name)]), side.folder)


def _pin(side: Side, name: str) -> str:
    assert side.facts.packages
    return f"{name}=={side.facts.packages.distributions[name].version}"


def _groups_with(expected: ResolvedLock, names: Collection[str]) -> list[str]:
    """Name, for each of these packages that the project itself does not need, the smallest group that has it."""
    members = {group: {locked.name for locked in packages} for group, packages in expected.groups.items()}
    optional = sorted(members.keys() - {MAIN, UNSURE}, key=lambda group: (len(members[group]), group))
    having = (
        next((group for group in optional if name in members[group]), None) for name in set(names) - members[MAIN]
    )
    return sorted(set(filter(None, having)))


def _sync_command(side: Side, expected: ResolvedLock, tool: str, groups: Sequence[str], edited: str | None) -> str:
    assert side.facts.packages and side.facts.python
    members = expected.lock.projects
    own = [group for group in groups if group not in (MAIN, UNSURE) and group.partition(":")[0] not in members]
    has_project = any(each.is_project or each.editable for each in side.facts.packages.distributions.values())
    is_wanted = has_project or any(locked.is_local for locked in python_lock_match(side).missing.values())
    has_members = any(group.partition(":")[0] in members[1:] for group in groups)
    recipe = PythonRecipe(groups=sorted(set(own)), projects={".": True} if is_wanted else {}, has_members=has_members)
    words = [tool, *sync_arguments(tool, recipe)]
    if tool == "uv":
        prefix = _from_folder(side, side.facts.python.prefix or ".venv", lockfiles.folder_of(expected.path))
        words.append("--inexact")
        if edited:
            words += ["--no-cache", "--reinstall-package", edited]
        return ("" if prefix == ".venv" else f"UV_PROJECT_ENVIRONMENT={shlex.quote(prefix)} ") + shlex.join(words)
    if edited and tool == "pdm":
        return shlex.join([tool, "--no-cache", *words[1:], "--reinstall"])
    return (f"{tool} run pip uninstall -y {shlex.quote(edited)} && " if edited else "") + shlex.join(words)


def _from_folder(side: Side, location: str, folder: str) -> str:
    """Spell a place in the checkout from one of its folders, so that hosts with the same fault get the same advice."""
    root = side.facts.tree.root if side.facts.tree else None
    return posixpath.relpath(location, f"{root}/{folder}") if root and is_within(location, root) else location


class _Pip:
    """pip, or uv's stand-in for it where the environment was built by uv, or has no pip and the host has uv."""

    def __init__(self, side: Side, folder: str, *, needs_uv: bool = False) -> None:
        installed = side.facts.packages.distributions if side.facts.packages else {}
        self._has_own_pip = "pip" in installed
        is_from_uv = any(each.installer == "uv" for each in installed.values())
        self._is_uv = needs_uv or is_from_uv or (not self._has_own_pip and "uv" in (side.facts.tools or {}))
        self._python = _from_folder(side, (side.facts.python and side.facts.python.path) or "python3", folder)

    def command(self, action: str, *arguments: str) -> str:
        if self._is_uv:
            return shlex.join(["uv", "pip", action, "--python", self._python, *arguments])
        pip = [self._python, "-m", "pip"] if self._has_own_pip else ["pip", "--python", self._python]
        return shlex.join([*pip, action, *arguments])

    def uninstall(self, name: str) -> str:
        return self.command("uninstall", name) if self._is_uv else self.command("uninstall", "-y", name)

    def reinstall(self, name: str, arguments: Sequence[str]) -> str:
        """Return the command that reinstalls a package. uv must skip its cache, to which it links files."""
        if self._is_uv:
            return self.command("install", *arguments, "--no-cache", "--reinstall-package", name)
        return f"{self.uninstall(name)} && {self.command('install', *arguments)}"
