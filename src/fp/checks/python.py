"""The project's interpreter."""

from collections.abc import Hashable, Iterator

from msgspec import UNSET

from fp.checks.findings import Check, Finding, Side

_REBUILD = "Build the environment again with the same interpreter on both sides."

VERSION = Check("python.version", "stop", "The minor version differs, or one side has no Python.", _REBUILD)
IMPLEMENTATION = Check("python.implementation", "stop", "One is CPython and the other PyPy, say.", _REBUILD)
ABI = Check("python.abi", "stop", "The ABI flags differ, as for a debug or free-threaded build.", _REBUILD)
PATCH = Check(
    "python.patch",
    "warn",
    "The patch version differs.",
    "Pin it in .python-version if it may matter.",
    stops_if_audited=True,
)
OPENSSL = Check("python.openssl", "warn", "OpenSSL differs.", "Suspect it if TLS or hashing behaves differently.")
SQLITE = Check("python.sqlite", "warn", "SQLite differs.", "Suspect it if database tests behave differently.")
PATH = Check("python.path", "info", "The interpreter's path, or its binary, differs.", "Nothing to do.")


def minor(version: str) -> str:
    return ".".join(version.split(".")[:2])


def compare(base: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = base.facts.python, side.facts.python
    if ours is UNSET or theirs is UNSET or ours is theirs is None:
        return
    old, new = (python.version if python else "absent" for python in (ours, theirs))
    if not ours or not theirs or minor(old) != minor(new):
        yield VERSION("python", f"Python is {new}; {base.name} has {old}", old, new)
        return
    if old != new:
        yield PATCH("python", f"Python is {new}; {base.name} has {old}", old, new)
    fields = (
        (IMPLEMENTATION, "The implementation", ours.implementation, theirs.implementation),
        (ABI, "The ABI flag", ours.abi_flags, theirs.abi_flags),
    )
    for check, title, before, after in fields:
        if None not in (before, after) and before != after:
            yield check("python", f"{title} is {after or 'none'}; {base.name} has {before or 'none'}", before, after)
    if not ours.resolved or not theirs.resolved or not ours.markers or not theirs.markers:
        return  # converted from a script that recorded less
    for check, title, before, after in (
        (OPENSSL, "OpenSSL", ours.openssl, theirs.openssl),
        (SQLITE, "SQLite", ours.sqlite, theirs.sqlite),
    ):
        if before != after:
            old, new = ((text or "missing").removeprefix("OpenSSL ") for text in (before, after))
            yield check(title, f"{title} is {new}; {base.name} has {old}", before, after)
    if (base.neutral(ours.resolved), ours.digest) != (side.neutral(theirs.resolved), theirs.digest):
        same_place = ours.resolved == theirs.resolved
        summary = (
            "is another binary than on " + base.name if same_place else f"is in use; {base.name} has {ours.resolved}"
        )
        yield PATH("python", f"{theirs.resolved} {summary}", ours.resolved, theirs.resolved)


def traits(side: Side) -> set[Hashable]:
    python = side.facts.python
    return {minor(python.version), python.version} if python else set()
