"""The machine: platform, umask and limits."""

from collections.abc import Hashable, Iterator

from fp.checks.findings import Check, Finding, Side, differing
from fp.receipts.facts import System

_NATIVE_CODE = "Native code may behave differently. Accept it if the project supports both."

OS = Check("system.os", "warn", "The operating system or its release differs.", _NATIVE_CODE)
ARCHITECTURE = Check("system.architecture", "warn", "The processor architecture differs.", _NATIVE_CODE)
LIBC = Check("system.libc", "warn", "The C library differs.", _NATIVE_CODE)
CASE = Check(
    "system.case",
    "warn",
    "The file system ignores case on one side only.",
    "An import or a path in the wrong case passes there only; check their spelling.",
)
UMASK = Check("system.umask", "warn", "The umask differs.", "Set it with `init` if tests check file modes.")
LIMITS = Check(
    "system.limits", "warn", "A resource limit differs.", "Set it with `ulimit` in `init` if tests come near it."
)
ROOT = Check(
    "system.root",
    "warn",
    "One side runs as root.",
    "Permission errors do not happen to root; run the tests as an ordinary user.",
)
IDENTITY = Check("system.identity", "info", "The host name, user, kernel or shell differs.", "Nothing to do.")

_SAME_PROCESSOR = {"arm64": "aarch64", "amd64": "x86_64"}


def compare(base: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = base.facts.system, side.facts.system
    if not ours or not theirs:
        return

    def differs(check: Check, title: str, old: str | None, new: str | None) -> Iterator[Finding]:
        if old is not None and new is not None and old != new:
            yield check(title, f"The {title} is {new}; {base.name} has {old}", old, new)

    if ours.os != theirs.os:
        yield from differs(OS, "OS", _os(ours), _os(theirs))
    else:
        yield from differs(OS, "OS", ours.distribution, theirs.distribution)
        yield from differs(LIBC, "C library", ours.libc, theirs.libc)
    old, new = (_SAME_PROCESSOR.get(s.architecture or "", s.architecture) for s in (ours, theirs))
    if old != new:
        yield from differs(ARCHITECTURE, "architecture", ours.architecture, theirs.architecture)
    yield from differs(UMASK, "umask", ours.umask, theirs.umask)
    if {ours.folds_case, theirs.folds_case} == {True, False}:
        yield CASE("case", f"The file system ignores case {'here' if theirs.folds_case else 'on ' + base.name} only")
    for name in differing(ours.limits, theirs.limits):
        if name in ours.limits and name in theirs.limits:
            old, new = (str("unlimited" if s.limits[name] is None else s.limits[name]) for s in (ours, theirs))
            yield LIMITS(name, f"The {name.replace('_', ' ')} limit is {new}; {base.name} has {old}", old, new)
    if None not in (ours.uid, theirs.uid) and (ours.uid == 0) != (theirs.uid == 0):
        yield ROOT("root", f"{'This side' if theirs.uid == 0 else base.name} runs as root", ours.uid, theirs.uid)
    for name in ("hostname", "user", "kernel", "shell"):
        yield from differs(IDENTITY, name, getattr(ours, name), getattr(theirs, name))


def _os(system: System) -> str | None:
    return f"{system.os} ({system.distribution})" if system.distribution else system.os


def traits(side: Side) -> set[Hashable]:
    system = side.facts.system
    return {side.platform, system.umask, *system.limits.items()} if system else set()
