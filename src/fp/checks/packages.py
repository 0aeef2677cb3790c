"""Installed Python packages: versions, builds and bytes."""

import re
from collections.abc import Hashable, Iterator

from fp.checks import lockfiles, locks, pins
from fp.checks.findings import Check, Finding, Side, change_of, differing, some, whereabouts
from fp.collector.distributions import REPACKAGERS
from fp.collector.folders import WITHHELD
from fp.collector.kinds import NATIVE_SUFFIXES
from fp.locks.model import same_version
from fp.receipts.facts import Distribution, Packages
from fp.receipts.objects import Listing

_REINSTALL = "Reinstall it, without the installer's cache. If the edit is meant, put it in the repository."

VERSION = Check(
    "packages.version",
    "stop",
    "A package is at another version than on the baseline.",
    "Pin it in a lock, and install from that on both sides.",
    many="{} packages are at another version",
)
BYTES = Check(
    "packages.bytes",
    "stop",
    "The same build of a package has other files than on the baseline.",
    _REINSTALL,
    many="{} packages have other files",
)
RECORD = Check(
    "packages.record",
    "stop",
    "Installed files differ from the package's RECORD, or are missing.",
    _REINSTALL,
    many="{} packages differ from their RECORD",
)
WHEEL = Check(
    "packages.wheel",
    "stop",
    "With `--verify-wheels`: installed files differ from the wheel that the lock names.",
    _REINSTALL,
    many="{} packages differ from their locked wheel",
)
ABSENT = Check(
    "packages.absent",
    "stop",
    "One side has an environment for a lock, and the other has none.",
    "Install from the lock on both sides.",
)
ONE_SIDED = Check(
    "packages.one_sided",
    "warn",
    "A package is installed on one side only.",
    "Install the same groups and extras on both sides, or uninstall it.",
    many="{} packages are on one side only",
)
BUILD = Check(
    "packages.build",
    "warn",
    "A package is another build, or another version that the same lock gives this platform.",
    "Expected between platforms. Suspect it first if native code fails on one side.",
    many="{} packages are another build",
    fold_over=1,
)
UNOWNED_CODE = Check(
    "packages.unowned_code",
    "stop",
    "Both sides have a module that belongs to no package, and its bytes differ.",
    "Remove it on both sides, or put it in a package or in the repository.",
    many="{} modules that belong to no package differ",
)
UNOWNED = Check(
    "packages.unowned",
    "warn",
    "A file among the installed packages belongs to none of them.",
    "Remove it, or build the environment again.",
    many="{} files among the packages belong to none",
)
METADATA = Check(
    "packages.metadata",
    "warn",
    "A package's metadata is missing, damaged or there twice.",
    "Remove what is left of it, and install it again.",
    many="{} packages have broken metadata",
)
INSTALLER = Check(
    "packages.installer",
    "info",
    "The installer, or its own seed packages, differ.",
    "Nothing to do.",
    many="The installer or its seeds differ for {} packages",
)
NO_WHEEL = Check(
    "packages.no_wheel",
    "warn",
    "With `--verify-wheels`: the lock has no hashed wheel that this install could have come from.",
    "Lock it with hashes. If it is built from source, accept it.",
    many="{} packages have no locked wheel to compare with",
)
UNREADABLE = Check(
    "packages.unreadable",
    "unknown",
    "Installed files, or a locked wheel, cannot be read.",
    "Fix the cause that the summary gives.",
    many="{} files or wheels cannot be read",
)
NOT_LOCKED = ""  # in Side.wheels, for a package that has no wheel to fetch

_NATIVE = re.compile(r"\.(so[.\d]*|dylib|pyd|a|o|c|cpp)$|^\.\./|/(__config__|_build_config|_build_info)\.py$")


def alone(side: Side) -> Iterator[Finding]:
    packages = side.facts.packages
    if not packages:
        return
    for name, distribution in packages.distributions.items():
        faults = [f"{some(distribution.altered)} differs from its RECORD"] if distribution.altered else []
        faults += [f"{some(distribution.missing)} is missing"] if distribution.missing else []
        if faults:
            yield RECORD(name, f"{name} {distribution.version}: {'; '.join(faults)}", cause=f"bytes {name}")
        if not (distribution.files or distribution.editable or side.receipt.converted_from):
            yield UNREADABLE(name, f"The receipt does not record the files of {name}")
    for name, problem in packages.broken.items():
        yield METADATA(name, problem, cause=f"package {name}")
    for path in packages.unowned:
        yield UNOWNED(path, f"{path} is in site-packages, but no package owns it", cause=_stray_cause(side, path))
    for path in packages.unreadable:
        yield UNREADABLE(path, f"{path} cannot be read")
    for name, wheel in side.wheels.items():
        yield from _against_wheel(side, name, packages.distributions[name], wheel)


def traits(side: Side) -> set[Hashable]:
    packages = side.facts.packages
    return {(name, d.version, d.files) for name, d in packages.distributions.items()} if packages else set()


def _stray_cause(side: Side, path: str) -> str:
    is_hook = side.facts.imports and path in side.facts.imports.hooks
    return f"hook {path}" if is_hook else f"module {re.split('[/.]', path)[0]}"


def all_unowned(side: Side, packages: Packages) -> Listing:
    return side.objects.listing(packages.unowned_files or None) or packages.unowned


def _against_wheel(side: Side, name: str, installed: Distribution, wheel: dict[str, str] | str) -> Iterator[Finding]:
    files = side.objects.listing(installed.files)
    if wheel == NOT_LOCKED:
        yield NO_WHEEL(name, f"{name} {installed.version} has no locked wheel to compare with")
    elif isinstance(wheel, str) or files is None:
        reason = wheel if isinstance(wheel, str) else "its file list is not in the store"
        yield UNREADABLE(name, f"{name} {installed.version} cannot be compared with its wheel: {reason}")
    else:
        # Files outside site-packages go to places that differ between environments, so those go by digest.
        outside = {digest for path, digest in wheel.items() if path.startswith("../")}
        wrong = [
            path
            for path in differing({p: d for p, d in wheel.items() if not p.startswith("../")}, files)
            if not (path.startswith("../") and files[path] in outside) and files.get(path) != WITHHELD
        ]
        if wrong:
            yield WHEEL(
                name, f"{name} {installed.version}: {some(wrong)} differs from the locked wheel", cause=f"bytes {name}"
            )


def compare(base: Side, side: Side) -> Iterator[Finding]:
    if not base.facts.packages or not side.facts.packages:
        return
    base_fit, fit = pins.fit_of(base), pins.fit_of(side)
    if base_fit.expectation and fit.expectation and base_fit.is_installed != fit.is_installed:
        path, run = fit.expectation.path, locks.remedy(fit.expectation.lock, fit.expectation.path)
        summary = f"No environment has been built from {path} " + (f"on {base.name}" if fit.is_installed else "here")
        yield ABSENT(path, summary, cause="python", advice=None if fit.is_installed else f"{run}, or set `python`.")
        return
    old_strays, strays = all_unowned(base, base.facts.packages), all_unowned(side, side.facts.packages)
    for path in differing(old_strays, strays):
        if path in old_strays and path in strays and path.endswith((".py", ".pyc", *NATIVE_SUFFIXES)):
            summary = f"{path} in site-packages belongs to no package, and differs from {base.name}'s"
            yield UNOWNED_CODE(path, summary, cause=_stray_cause(side, path))
    ours, theirs = base.facts.packages.distributions, side.facts.packages.distributions
    same_lock = bool(fit.expectation) and lockfiles.paths(base) == lockfiles.paths(side)
    for name in differing(ours, theirs):
        old, new = ours.get(name), theirs.get(name)
        is_seed = name in pins.SEEDS and not (name in fit.satisfied or name in base_fit.satisfied or name in fit.other)
        if not old or not new:
            present = old or new
            assert present
            change = change_of(old, new)
            where = whereabouts(change, base, side)
            check, versions = INSTALLER if is_seed else ONE_SIDED, (old and old.version, new and new.version)
            if name in fit.outside and fit.expectation:
                check, where = locks.OUTSIDE, f"{side.place}, but is not in {fit.expectation.path}"
            summary = f"{name} {present.version} is installed {where}"
            yield check(name, summary, *versions, cause=f"package {name}", change=change)
        elif old.is_project and new.is_project and (old.editable or new.editable or old.version != new.version):
            continue  # the tree and the import checks cover it, and its version may come from git
        elif not same_version(old.version, new.version):
            yield _version(base, name, old, new, fit, is_seed, same_lock and fit.follows_same_pin(base_fit, name))
        elif old.commit and new.commit and old.commit != new.commit:
            summary = f"{name} is at commit {new.commit[:7]}; {base.name} has {old.commit[:7]}"
            yield VERSION(name, summary, old.commit, new.commit, cause=f"package {name}")
        else:
            yield from _bytes(base, side, name, old, new)


def _version(
    base: Side, name: str, old: Distribution, new: Distribution, fit: pins.Fit, is_seed: bool, both_locked: bool
) -> Finding:
    summary, advice = f"{name} is {new.version}; {base.name} has {old.version}", None
    if fit.expectation and name in fit.other:
        summary, advice = locks.off_pin(name, new, fit.other[name], fit.expectation)
    elif fit.expectation and fit.pins(name) and not both_locked:
        path = fit.expectation.installed_by(fit.satisfied[name])
        advice = f"This side follows {path}. Install from the same lock on {base.name}."
    check = INSTALLER if is_seed else BUILD if both_locked else VERSION
    return check(name, summary, old.version, new.version, cause=f"package {name}", advice=advice)


def _bytes(base: Side, side: Side, name: str, old: Distribution, new: Distribution) -> Iterator[Finding]:
    if old.installer != new.installer and old.installer and new.installer:
        summary = f"{name} was installed by {new.installer}; on {base.name}, by {old.installer}"
        yield INSTALLER(name, summary, old.installer, new.installer)
    is_legacy = base.receipt.converted_from or side.receipt.converted_from
    if old.files == new.files or is_legacy:
        return
    before, after = base.objects.listing(old.files), side.objects.listing(new.files)
    paths = differing(before, after) if before is not None and after is not None else []
    title, cause = f"{name} {new.version}", f"bytes {name}"
    is_repackaged = new.build in REPACKAGERS or old.build in REPACKAGERS
    # What is compiled on the spot differs from one compiler run to the next. No index takes a `linux_` wheel.
    is_home_made = is_repackaged or not new.build or "-linux_" in new.build or new.commit
    if old.editable or new.editable:
        where = new.editable or old.editable
        yield BYTES(
            name, f"{title} is an editable install of {where}, and {some(paths) or 'its code'} differs", cause=cause
        )
    elif old.build != new.build or (is_repackaged and _distribution(base) != _distribution(side)):
        builds = (_short_build(old.build), _short_build(new.build))
        yield BUILD(name, f"{title} is another build ({builds[1]}; {base.name} has {builds[0]})", *builds, cause=cause)
    elif paths and is_home_made and all(map(_NATIVE.search, paths)):
        yield BUILD(name, f"{title} was compiled apart from {base.name}'s: {some(paths)}", cause=cause)
    else:
        yield BYTES(
            name, f"{title}: {some(paths) or 'a file'} differs from {base.name}'s", old.files, new.files, cause=cause
        )


def _distribution(side: Side) -> str | None:
    return side.facts.system.distribution if side.facts.system else None


def _short_build(build: str) -> str:
    return build.partition(" ")[0] or "no wheel"
