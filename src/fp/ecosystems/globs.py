"""The globs with which a workspace names its members."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

_MOST_BRACES = 4  # each one multiplies the patterns


def matches_folder(patterns: Iterable[str], folder: str) -> bool:
    """`*` stays within one name, `**` crosses folders, and neither takes a name that starts with a dot."""
    names = folder.rstrip("/").split("/")
    return any(_matches(posixpath.normpath(one).split("/"), names) for pattern in patterns for one in _spelt(pattern))


def _spelt(pattern: str) -> Iterator[str]:
    """Yield each choice of `{a,b}`."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces or pattern.count("{") > _MOST_BRACES:
        yield pattern
        return
    for choice in braces[1].split(","):
        yield from _spelt(pattern[: braces.start()] + choice + pattern[braces.end() :])


def _matches(parts: list[str], names: list[str]) -> bool:
    taken = {0}  # how many names the parts so far can have used up
    for part in parts:
        if part == "**":
            for count, name in enumerate(names):
                taken |= {count + 1} if count in taken and not name.startswith(".") else set()
        else:
            taken = {count + 1 for count in taken if count < len(names) and _matches_name(part, names[count])}
    return len(names) in taken


def _matches_name(part: str, name: str) -> bool:
    return fnmatchcase(name, part) and (part.startswith(".") or not name.startswith("."))
