"""Installed gems between two sides. The checks are those of `packages`."""

from collections.abc import Hashable, Iterator

from fp.checks.model import Cause, Finding, Repair, Side, change_of, on_which_side
from fp.ecosystems.interface import Package, ecosystem_named
from fp.ecosystems.lockfiles import folder_of
from fp.ecosystems.packages import ABSENT, BUILD, ONE_SIDED, UNREADABLE, Comparison
from fp.ecosystems.ruby import lock_match
from fp.receipts.facts.ruby import Gem

_ORIGINS = {"default": "Ruby's own", "system": "the system's", "git": "from git", "path": "from a folder"}


def as_package(gem: Gem) -> Package:
    return Package(gem.version, gem.files, build=gem.platform or _ORIGINS.get(gem.origin, "from a .gem"))


def gems_of(side: Side) -> dict[str, Gem]:
    match = lock_match.match_of(side)
    return (match.ruby.gems or {}) if match else {}


def check_single(side: Side) -> Iterator[Finding]:
    if not side.facts.ruby:
        return
    for path in side.facts.ruby.unreadable:
        yield UNREADABLE(path, f"{path} cannot be read")


def similarity_keys(side: Side) -> set[Hashable]:
    return {gem.files for gem in gems_of(side).values()}


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = lock_match.match_of(base), lock_match.match_of(side)
    if not baseline or not observed or not all(map(lock_match.are_gems_judged, (base, side))):
        return
    if baseline.is_installed and observed.is_installed:
        yield from _GemComparison(base, side).findings()
    elif baseline.is_installed or observed.is_installed:
        change = change_of(baseline.is_installed, observed.is_installed)
        summary = f"The gems of {observed.path} are installed {on_which_side(change, base, side)}"
        advice = f"Run `{lock_match.INSTALL}` on both sides."
        finding = ABSENT(
            observed.path, summary, cause=Cause("environment", observed.path), change=change, advice=advice
        )
        if not observed.is_installed:
            finding = finding.mended_by(Repair(lock_match.INSTALL, folder_of(observed.path)))
        yield finding


class _GemComparison(Comparison):
    def __init__(self, base: Side, side: Side) -> None:
        super().__init__(base, side, ecosystem_named("ruby"), lock_match.check_single(side))
        self._baseline, self._observed = gems_of(base), gems_of(side)
        self.before = {name: as_package(gem) for name, gem in self._baseline.items()}
        self.after = {name: as_package(gem) for name, gem in self._observed.items()}

    def pinned_by(self, side: Side, name: str) -> str | None:
        """Return the lock, which pins each gem, as only locked ones are recorded."""
        return side.facts.ruby.lock if side.facts.ruby else None

    def differences(self, name: str) -> Iterator[Finding]:
        old, new = self.before.get(name), self.after.get(name)
        if not old or not new:
            yield self.one_sided(name, ONE_SIDED if self.base.platform == self.side.platform else BUILD)
        elif (old.version, old.files) != (new.version, new.files):  # where the same files came from does not matter
            yield from super().differences(name)

    def other_files(self, name: str, old: Package, new: Package, advice: str | None = None) -> Finding:
        """Excuse what each machine makes for itself, unless a Ruby source differs too."""
        gem, paths = self._observed[name], self.differing_paths(old, new)
        is_rewritten = gem.origin == "git" and all(path.endswith(".gemspec") for path in paths)  # by Bundler
        is_edited = any(path.endswith(".rb") and not path.startswith("ext/") for path in paths)
        is_compiled = gem.builds or self._baseline[name].builds or gem.origin in ("default", "system")
        if paths and (is_rewritten or (is_compiled and not is_edited)):
            return self.built_apart(name, old, new)
        return super().other_files(name, old, new, f"Run `bundle pristine {name}` on the side that has the edit.")
