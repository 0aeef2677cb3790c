"""Rebuilds a side's checkout, at a path and among files that are as like its workdir's as an experiment asks."""

import contextlib
import os
import shutil
import tempfile
from typing import Dict, List

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.experiments.departures import MOST_ENTRIES, Departures, is_environment
from fp.collector.sandbox.checkout import check_out, checkout_around, checkout_name, clear, inside
from fp.collector.tracing.states import digest_unless_secret
from fp.protocol.experiment import BESIDE, Conditions
from fp.protocol.requests import Source
from fp.util.errors import StepError
from fp.util.files import names_in, remove_tree, upward


def rebuild(
    channel: ControllerChannel,
    old: ProbeContext,
    source: Source,
    conditions: Conditions,
    scratch: str,
    cleanup: contextlib.ExitStack,
) -> str:
    """Check the commit out, and add the workdir's own uncommitted and ignored files without their leaving the host."""
    old_root = checkout_around(old)
    root = check_out(channel, old, source.commits, scratch, _root(old, conditions, scratch, cleanup))
    for path in source.from_workdir:
        copy_as_it_is(inside(old_root, path), inside(root, path))
    return root


def copy_from_workdir(old: ProbeContext, root: str, conditions: Conditions, scratch: str) -> None:
    """Add what an experiment asks for of the things that the workdir has, and a fresh checkout lacks."""
    old_root = checkout_around(old)
    for path in conditions.as_it_is:
        copy_as_it_is(*(folder + "/.git" if path == ".git" else inside(folder, path) for folder in (old_root, root)))
    for path, attribute in conditions.attributes:
        Departures(old, root).copy_attribute(path, attribute)
    for path in conditions.above:
        link = os.path.normpath(os.path.join(root, path))
        if link.startswith(scratch + "/") and not os.path.lexists(link):
            os.symlink(os.path.normpath(os.path.join(old_root, path)), link)


def _root(old: ProbeContext, conditions: Conditions, scratch: str, cleanup: contextlib.ExitStack) -> str:
    if conditions.place == BESIDE:
        root = tempfile.mkdtemp(prefix=checkout_name(old) + "-fp-", dir=os.path.dirname(checkout_around(old)))
        cleanup.callback(remove_tree, root)
        return root
    names = [*conditions.folders, conditions.name or checkout_name(old)]
    if any("/" in name or name in ("", ".", "..") for name in names):
        raise StepError("the receipt's path is not that of a checkout")
    depth = max([0, *(path.count("../") for path in conditions.above)])
    return os.path.join(scratch, "checkout", *["d"] * (depth - len(names)), *names)


def copy_as_it_is(original: str, target: str) -> None:
    """Copy a file or a folder with its modes and times, but without environments and repositories."""

    def left_out(folder: str, names: List[str]) -> List[str]:
        # A linked worktree's `.git` is a file that leads to the real repository.
        return [name for name in names if name == ".git" or is_environment(os.path.join(folder, name))]

    clear(target)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    if os.path.isdir(original) and not os.path.islink(original):
        shutil.copytree(original, target, symlinks=True, ignore=left_out, copy_function=_copy_file)
    elif os.path.lexists(original):
        _copy_file(original, target)


def _copy_file(original: str, target: str) -> None:
    if os.path.isfile(original) or os.path.islink(original):  # and not a socket or a pipe
        shutil.copy2(original, target, follow_symlinks=False)


def _likeliest_names(folder: str) -> List[str]:
    """Return a folder's names: files first, and then hidden folders, as settings are likelier among those."""
    names = [name for name in names_in(folder) if not name.startswith(("fp-replay-", "fp-watch-"))]
    return sorted(names, key=lambda name: (os.path.isdir(folder + "/" + name), name[0] != ".", name))[:MOST_ENTRIES]


def entries_above(old: ProbeContext) -> Dict[str, str]:
    """Return the digest of each entry in the folders above the checkout, by its path from there."""
    root = checkout_around(old)
    folders = list(upward(root)) if os.path.isdir(root) else []
    paths = (os.path.join(folder, name) for folder in folders[1:-1] for name in _likeliest_names(folder))
    return {os.path.relpath(path, root): digest_unless_secret(old, path) for path in paths if path not in folders}
