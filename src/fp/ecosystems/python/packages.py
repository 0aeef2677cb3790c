"""Installed Python packages: versions, builds and bytes."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

from fp.checks.model import Cause, Check, Finding, Side, differing, differs
from fp.ecosystems import lockfiles
from fp.ecosystems.interface import ecosystem_named, ecosystems
from fp.ecosystems.lock_checks import remedy
from fp.ecosystems.locks import same_version
from fp.ecosystems.packages import ABSENT, BYTES, INSTALLER, METADATA, UNREADABLE, VERSION, Comparison, damaged_files
from fp.ecosystems.python import REPACKAGERS
from fp.ecosystems.python.environment import ENVIRONMENT_CAUSE, is_per_run, report_one_sided_environment
from fp.ecosystems.python.installed import SEEDS, conda_owned
from fp.ecosystems.python.lock_checks import package_findings
from fp.ecosystems.python.lock_match import python_lock_match
from fp.project.file_kinds import NATIVE_SUFFIXES
from fp.receipts.facts.python import Distribution, Packages
from fp.receipts.objects import Listing
from fp.util.text import abbreviate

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
_NATIVE = re.compile(r"\.(so[.\d]*|dylib|pyd|a|o|c|cpp)$|^\.\./|/(__config__|_build_config|_build_info)\.py$")


def check_single(side: Side) -> Iterator[Finding]:
    packages = side.facts.packages
    if not packages:
        return
    of_conda = conda_owned(side)  # which are checked against conda-meta
    for name, distribution in packages.distributions.items():
        if name not in of_conda:
            yield from damaged_files(name, distribution, "its RECORD", Cause("package bytes", name, "python"))
        if not (distribution.files or distribution.editable or side.receipt.converted_from):
            yield UNREADABLE(name, f"The receipt does not record the files of {name}")
    for name, problem in packages.broken.items():
        yield METADATA(name, problem, cause=Cause("package", name, "python"))
    for path in packages.unowned:
        yield UNOWNED(path, f"{path} is in site-packages, but no package owns it", cause=_unowned_cause(side, path))
    for path in packages.unreadable:
        yield UNREADABLE(path, f"{path} cannot be read")


def similarity_keys(side: Side) -> set[Hashable]:
    packages = side.facts.packages
    return {(name, d.version, d.files) for name, d in packages.distributions.items()} if packages else set()


def _unowned_cause(side: Side, path: str) -> Cause:
    is_hook = side.facts.imports and path in side.facts.imports.hooks
    return Cause("hook", path) if is_hook else Cause("module", re.split("[/.]", path)[0])


def compare(base: Side, side: Side) -> Iterator[Finding]:
    yield from report_one_sided_environment(base, side)
    if not base.facts.packages or not side.facts.packages:
        return
    base_match, match = python_lock_match(base), python_lock_match(side)
    if base_match.expectation and match.expectation and base_match.is_installed != match.is_installed:
        path = match.expectation.path
        where = f"on {base.name}" if match.is_installed else side.place
        finding = ABSENT(path, f"No environment has been built from {path} {where}", cause=ENVIRONMENT_CAUSE)
        if not match.is_installed:
            finding = finding.mended_by(remedy(match.expectation.lock, path), ", or set `python`.")
        yield finding
        return
    before, after = all_unowned(base, base.facts.packages), all_unowned(side, side.facts.packages)
    for path in differing(before, after):
        if path in before and path in after and path.endswith((".py", ".pyc", *NATIVE_SUFFIXES)):
            summary = f"{path} in site-packages belongs to no package, and {differs(base)}"
            yield UNOWNED_CODE(path, summary, cause=_unowned_cause(side, path))
    yield from _PythonComparison(base, side, base.facts.packages, side.facts.packages).findings()


def all_unowned(side: Side, packages: Packages) -> Listing:
    """Return the files in site-packages that belong to no package."""
    return side.objects.listing(packages.unowned_files or None) or packages.unowned


def pins_in_other_locks(side: Side) -> dict[str, str | None]:
    return {name: pin for other in ecosystems() for name, pin in other.pins_of_others(side, "python").items()}


class _PythonComparison(Comparison):
    def __init__(self, base: Side, side: Side, baseline: Packages, observed: Packages) -> None:
        super().__init__(base, side, ecosystem_named("python"), package_findings(side))
        self._baseline = baseline.distributions
        self._observed = observed.distributions
        self._matches = {id(base): python_lock_match(base), id(side): python_lock_match(side)}

    def pinned_by(self, side: Side, name: str) -> str | None:
        match = self._matches[id(side)]
        return match.expectation.installed_by(match.satisfied[name]) if match.expectation and match.pins(name) else None

    def is_as_locked(self, name: str) -> bool:
        if lockfiles.paths(self.base) != lockfiles.paths(self.side):
            return False
        if self._matches[id(self.side)].follows_same_pin(self._matches[id(self.base)], name):
            return True
        return all(pins_in_other_locks(side).get(name) for side in (self.base, self.side))

    def is_seed(self, name: str) -> bool:
        is_locked = any(name in match.satisfied for match in self._matches.values())
        return name in SEEDS and not is_locked and name not in self._matches[id(self.side)].other

    def findings(self) -> Iterator[Finding]:
        left = self._left_to_conda()
        for name in differing(self._baseline, self._observed):
            if name not in left:
                yield from self.differences(name)

    def _left_to_conda(self) -> set[str]:
        """Name the distributions that are a conda package on each side that has them."""
        if not (self.base.facts.conda and self.side.facts.conda):
            return set()
        baseline, observed = conda_owned(self.base), conda_owned(self.side)
        return (baseline | observed) - (self._baseline.keys() - baseline) - (self._observed.keys() - observed)

    def differences(self, name: str) -> Iterator[Finding]:
        old, new = self._baseline.get(name), self._observed.get(name)
        if not old or not new:
            yield self.one_sided(name)
        elif self._is_the_checkout(old, new):
            return
        elif not same_version(old.version, new.version):
            yield self.other_version(name)
        elif old.commit and new.commit and old.commit != new.commit:
            summary = f"{name} is at commit {new.commit[:7]}; {self.base.name} has {old.commit[:7]}"
            yield VERSION(name, summary, old.commit, new.commit, cause=self.cause(name))
        else:
            if old.installer and new.installer and old.installer != new.installer:
                summary = f"{name} was installed by {new.installer}; on {self.base.name}, by {old.installer}"
                yield INSTALLER(name, summary, old.installer, new.installer)
            if old.files != new.files and not (self.base.receipt.converted_from or self.side.receipt.converted_from):
                yield from self._compare_files(name, old, new)

    def _is_the_checkout(self, old: Distribution, new: Distribution) -> bool:
        """Return whether the checks of the tree and of imports cover it. A project's version may come from git."""
        is_reinstalled = is_per_run(self.side) or is_per_run(self.base)
        is_covered = old.editable or new.editable or old.version != new.version or is_reinstalled
        return old.is_project and new.is_project and bool(is_covered)

    def _compare_files(self, name: str, old: Distribution, new: Distribution) -> Iterator[Finding]:
        before, after = self.before[name], self.after[name]
        paths = self.differing_paths(before, after)
        if paths and all(path.endswith(".virtualenv") for path in paths):
            return  # virtualenv's mark on the packages that it seeds
        cause = self.cause(name, "package bytes")
        is_repackaged = new.build in REPACKAGERS or old.build in REPACKAGERS
        # What is compiled on the spot differs from one compiler run to the next. No index takes a `linux_` wheel.
        is_compiled_here = is_repackaged or not new.build or "-linux_" in new.build or new.commit
        os_releases = {side.facts.system.distribution if side.facts.system else None for side in (self.base, self.side)}
        if folder := new.editable or old.editable:
            what = abbreviate(paths) or "its code"
            summary = f"{name} {new.version} is an editable install of {folder}, and {what} differs"
            yield BYTES(name, summary, cause=cause)
        elif old.build != new.build or (is_repackaged and len(os_releases) > 1):
            old_tag, new_tag = (build.partition(" ")[0] or "no wheel" for build in (old.build, new.build))
            yield replace(self.other_build(name, old_tag, new_tag), cause=cause)
        elif paths and is_compiled_here and all(map(_NATIVE.search, paths)):
            yield self.built_apart(name, before, after)
        else:
            yield self.other_files(name, before, after)
