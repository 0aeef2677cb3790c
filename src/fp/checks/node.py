"""Installed Node packages. Most checks are those of `packages`."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from msgspec import UNSET

from fp.checks import lockfiles, locks, node_pins, unknowns
from fp.checks.findings import Check, Finding, Side, change_of, difference, differing, some, whereabouts
from fp.checks.packages import ABSENT, BUILD, BYTES, METADATA, ONE_SIDED, UNREADABLE, VERSION
from fp.receipts.facts import Node, NodePackage

OUTER = Check(
    "packages.outer",
    "warn",
    "A `node_modules` above the checkout has packages that the project can import without declaring them.",
    "Remove that folder; it is often left by an `npm install` in the wrong place.",
)
NPM_SETTING = Check(
    "env.npm_setting",
    "stop",
    "npm's `node-options` or `script-shell` differs.",
    "Take it out of the file or variable that sets it, or put it in the project's own .npmrc.",
)
NPM_SCRIPTS = Check(
    "env.npm_scripts",
    "warn",
    "npm's `ignore-scripts` or `if-present` is on for one side only.",
    "Accept it, unless the tests need a `pretest` or install script.",
)

_SOURCE = re.compile(r"(?!build/).*\.(c?js|mjs|ts|json)")


def alone(side: Side) -> Iterator[Finding]:
    if node := side.facts.node:
        for path, problem in node.broken.items():
            yield broken(path, problem)
        for path in node.unreadable:
            yield UNREADABLE(path, f"{path} cannot be read")
        has_manifest = any(lockfiles.name_of(path) == "package.json" for path in lockfiles.paths(side))
        if has_manifest and UNSET in (node.npm_settings, node.outer):
            summary = "The receipt does not record npm's settings, or what Node can import from above the checkout"
            yield unknowns.PACKAGES("node", summary, advice="Record it again.")
        for folder, names in (node.outer or {}).items():
            yield OUTER(folder, f"Node can import {some(names)} from {folder}, above the checkout")


def broken(path: str, problem: str) -> Finding:
    return METADATA(path, f"{path} {problem}", cause=f"node {path.rpartition('node_modules/')[2]}")


def traits(side: Side) -> set[Hashable]:
    return {package.files for package in side.facts.node.packages.values()} if side.facts.node else set()


def _by_name(node: Node, skipped: tuple[str, ...]) -> dict[str, dict[str, list[NodePackage]]]:
    """By name and version, since each package manager lays the same packages out differently."""
    found: dict[str, dict[str, list[NodePackage]]] = defaultdict(lambda: defaultdict(list))
    for path, package in node.packages.items():
        if not path.startswith(skipped):
            found[package.name][package.version].append(package)
    return found


def compare(base: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = base.facts.node, side.facts.node
    if not ours or not theirs or ours == theirs:
        return
    yield from _settings(base, side, ours, theirs)
    base_fits, fits = node_pins.fits_of(base)[0], node_pins.fits_of(side)[0]
    lonely = tuple(folder + "/" for folder in _filled(ours) ^ _filled(theirs))
    for folder in sorted(lonely):
        is_here = folder[:-1] in _filled(theirs)
        fit = next((fit for fit in fits if folder == lockfiles.folder_of(fit.path) + "node_modules/"), None)
        change = change_of(not is_here, is_here)
        advice = f"{locks.remedy(fit.lock, fit.path)}." if fit and not is_here else None
        yield ABSENT(
            folder, f"{folder} {difference(change, base, side)}", cause=folder[:-1], change=change, advice=advice
        )
    before, after = _by_name(ours, lonely), _by_name(theirs, lonely)
    same_lock = lockfiles.paths(base) == lockfiles.paths(side)
    for name in differing(before, after):
        old, new = (", ".join(sorted(versions.get(name, ()))) for versions in (before, after))
        both_locked = same_lock and all(any(fit.pins(name) for fit in each) for each in (base_fits, fits))
        cause = f"node {name}"
        if not old or not new:
            change = change_of(old, new)
            where = whereabouts(change, base, side)
            check = BUILD if both_locked and base.platform != side.platform else ONE_SIDED
            for fit in (fit for fit in fits if name in fit.outside):
                check, where = locks.OUTSIDE, f"{side.place}, but is not in {fit.path}"
            summary = f"{name} {old or new} is installed {where}"
            yield check(name, summary, old or None, new or None, cause=cause, change=change)
        elif old != new:
            summary, advice = f"{name} is {new}; {base.name} has {old}", None
            for fit in (fit for fit in fits if name in fit.other):
                summary, advice = locks.off_node_pin(name, fit)
            yield (BUILD if both_locked else VERSION)(name, summary, old, new, cause=cause, advice=advice)
        for version in before.get(name, {}).keys() & after.get(name, {}).keys():
            yield from _bytes(base, side, before[name][version], after[name][version])
    for path in (path for path in differing(ours.generated, theirs.generated) if not path.startswith(lonely)):
        yield BUILD(path, f"{path}, which a tool generates, differs from {base.name}'s")
    yield from _resolution(base, ours, theirs)


def _settings(base: Side, side: Side, ours: Node, theirs: Node) -> Iterator[Finding]:
    if ours.npm_settings is UNSET or theirs.npm_settings is UNSET:
        return  # `alone` says that they are not recorded
    before = {key: base.neutral(setting.value) for key, setting in ours.npm_settings.items()}
    after = {key: side.neutral(setting.value) for key, setting in theirs.npm_settings.items()}
    for key in differing(before, after):
        settings = (ours.npm_settings.get(key), theirs.npm_settings.get(key))
        old, new = (f'"{setting.value}" ({setting.source})' if setting else "not set" for setting in settings)
        check = NPM_SCRIPTS if key in ("ignore-scripts", "if-present") else NPM_SETTING
        summary = f"npm's {key} is {new}; on {base.name} it is {old}"
        yield check(key, summary, before.get(key), after.get(key), cause=f"variable npm_config_{key.replace('-', '_')}")


def _filled(node: Node) -> set[str]:
    return {path.partition("node_modules/")[0] + "node_modules" for path in node.packages} & set(node.folders)


def _resolution(base: Side, ours: Node, theirs: Node) -> Iterator[Finding]:
    """Both sides may hold the same versions, and still give the project different ones."""
    for place in sorted((ours.packages.keys() | ours.links) & (theirs.packages.keys() | theirs.links)):
        old, new = (node.packages.get(place) or node.packages.get(node.links[place]) for node in (ours, theirs))
        if old and new and (old.name, old.version) != (new.name, new.version):
            summary = f"{place} is {new.name} {new.version}; {base.name} has {old.version}"
            yield VERSION(new.name, summary, old.version, new.version, cause=f"node {new.name}")
        elif (
            not (old and new)
            and "/.pnpm/" not in ours.links.get(place, "") + theirs.links.get(place, "")
            and ours.links.get(place) != theirs.links.get(place)
        ):
            old_target, new_target = (node.links.get(place, "a copy") for node in (ours, theirs))
            yield BYTES(place, f"{place} is {new_target}; on {base.name} it is {old_target}", old_target, new_target)


def _bytes(base: Side, side: Side, olds: list[NodePackage], news: list[NodePackage]) -> Iterator[Finding]:
    ours, theirs = {package.files for package in olds}, {package.files for package in news}
    if ours == theirs:
        return
    old, new, package = min(ours - theirs or ours), min(theirs - ours or theirs), news[0]
    before, after = base.objects.listing(old), side.objects.listing(new)
    paths = differing(before, after) if before is not None and after is not None else []
    title, cause = f"{package.name} {package.version}", f"node bytes {package.name}"
    # An install script compiles or fetches for its platform. That does not excuse an edit to a source file.
    edited = [path for path in paths if _SOURCE.fullmatch(path) and path in (before or ()) and path in (after or ())]
    if package.builds and paths and not edited:
        yield BUILD(package.name, f"{title} was built apart from {base.name}'s: {some(paths)}", cause=cause)
    else:
        yield BYTES(
            package.name, f"{title}: {some(paths) or 'a file'} differs from {base.name}'s", old, new, cause=cause
        )
