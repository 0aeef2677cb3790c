"""Installed conda packages: versions, builds and bytes."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from fp.checks.model import Cause, Finding, Repair, Side
from fp.ecosystems import lockfiles
from fp.ecosystems.conda import remedies
from fp.ecosystems.conda.lock_match import conda_lock_match, subdir_of
from fp.ecosystems.interface import ecosystem_named
from fp.ecosystems.packages import ABSENT, BUILD, METADATA, UNCHECKED, UNREADABLE, Comparison, damaged_files
from fp.ecosystems.python import normalise
from fp.ecosystems.python.environment import ENVIRONMENT_CAUSE
from fp.ecosystems.python.installed import SEEDS, is_conda_python
from fp.ecosystems.python.lock_checks import package_cause
from fp.receipts.facts.python import Conda, CondaPackage

_SAME_BUILDS = "Pin builds in a lock, as conda-lock and pixi do, and install from that on both sides."


def check_single(side: Side) -> Iterator[Finding]:
    conda = side.facts.conda
    if not conda:
        return
    for name, package in conda.packages.items():
        cause = Cause("package bytes", normalise(name), "python")
        for finding in damaged_files(name, package, "its record in conda-meta", cause):
            command = remedies.reinstall(conda, name, is_edited=bool(package.altered))
            yield finding.mended_by(Repair(command, side.folder))
    for name, problem in conda.broken.items():
        # With no record at all, nothing is known of the package.
        check = METADATA if name in conda.packages else UNREADABLE
        yield check(name, problem, cause=package_cause(name), advice="Remove that environment, and build it again.")
    for path in conda.unreadable:
        yield UNREADABLE(path, f"{path} cannot be read")


def similarity_keys(side: Side) -> set[Hashable]:
    conda = side.facts.conda
    return {(name, p.version, p.build, p.files) for name, p in conda.packages.items()} if conda else set()


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.facts.conda, side.facts.conda
    if baseline and observed:
        yield from _CondaComparison(base, side, baseline, observed).findings()
    elif baseline and observed is None:
        yield from _report_one_sided_environment(base, side, side.place)
    elif observed and baseline is None:
        for finding in _report_one_sided_environment(side, base, f"on {base.name}"):
            yield replace(finding, repair=None)


def _report_one_sided_environment(having: Side, lacking: Side, where: str) -> Iterator[Finding]:
    if lacking.has_no_environment and having.facts.python:
        return  # which Python's check reports
    path = conda_lock_match(having).path
    python = lacking.facts.python
    is_another_set_up = is_conda_python(having) and python and python.prefix != python.base_prefix
    if path and not is_another_set_up:
        summary = f"No conda environment has been built from {path} {where}"
        yield ABSENT(path, summary, cause=ENVIRONMENT_CAUSE).mended_by(
            Repair(remedies.create(lacking, path), lacking.folder)
        )
    else:
        yield UNCHECKED("conda packages", f"The conda packages were not compared, as conda is not in use {where}")


class _CondaComparison(Comparison):
    def __init__(self, base: Side, side: Side, baseline: Conda, observed: Conda) -> None:
        super().__init__(base, side, ecosystem_named("conda"), lock_findings=())  # those come first anyway
        self._baseline = baseline
        self._observed = observed
        self._base_match = conda_lock_match(base)
        self._match = conda_lock_match(side)
        self._is_same_platform = subdir_of(base, baseline) == subdir_of(side, observed)
        old_path, new_path = self._base_match.path, self._match.path
        is_explicit = new_path.endswith(".lock") and not new_path.endswith("pixi.lock")  # each platform has its file
        is_same_text = lockfiles.paths(base).get(old_path) == lockfiles.paths(side).get(new_path)
        self._is_same_lock = is_same_text or (is_explicit and old_path != new_path)

    def pinned_by(self, side: Side, name: str) -> str | None:
        match = self._match if side is self.side else self._base_match
        return match.path if match.pins(name) else None

    def is_as_locked(self, name: str) -> bool:
        return self._is_same_lock and self._match.pins(name) and self._base_match.pins(name)

    def is_seed(self, name: str) -> bool:
        """Return whether it is pip or the like and no file names it, so its version depends on the day."""
        is_locked = any(name in match.satisfied or name in match.other for match in (self._match, self._base_match))
        return name in SEEDS and not is_locked and name in self.before and name in self.after

    def differences(self, name: str) -> Iterator[Finding]:
        old, new = self._baseline.packages.get(name), self._observed.packages.get(name)
        advice = _SAME_BUILDS if self._is_same_platform and not self.is_as_locked(name) else None
        if name in self._baseline.broken or name in self._observed.broken:
            return
        if not old or not new:
            if not self._is_for_one_platform(name):
                yield self.one_sided(name)
        elif old.version != new.version:
            yield self.other_version(name, advice)
        elif old.build != new.build:
            yield self.other_build(name, old.build, new.build, advice)
        elif old.files != new.files and not (old.replaced or new.replaced):  # else Python's checks compare it
            yield self._compare_files(name, old, new)

    def _is_for_one_platform(self, name: str) -> bool:
        having, lacking = (self._match, self._base_match) if name in self.after else (self._base_match, self._match)
        return not self._is_same_platform and self._is_same_lock and having.pins(name) and name not in lacking.missing

    def _compare_files(self, name: str, old: CondaPackage, new: CondaPackage) -> Finding:
        if old.subdir != new.subdir or (old.sha256 and new.sha256 and old.sha256 != new.sha256):
            ours, theirs = (f"{package.channel}/{package.subdir}" for package in (new, old))
            summary = f"{name} {new.version} is from another archive ({ours}; {self.base.name} has {theirs})"
            return BUILD(name, summary, old.sha256, new.sha256, cause=self.cause(name))
        is_theirs = (old.altered or old.missing) and not (new.altered or new.missing)
        finding = self.other_files(name, self.before[name], self.after[name])
        if is_theirs:
            command = remedies.reinstall(self._baseline, name, is_edited=True)
            return replace(finding, advice=f"Run `{command}` on {self.base.name}.")
        return finding.mended_by(Repair(remedies.reinstall(self._observed, name, is_edited=True), self.side.folder))
