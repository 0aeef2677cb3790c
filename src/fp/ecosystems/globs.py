"""The globs with which a workspace names its members."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

_MOST_BRACES = 4  # each one multiplies the patterns


def matches_folder(patterns: Iterable[str], folder: str, *, with_hidden: bool = False) -> bool:
    """`*` stays within one name, `**` crosses folders, and by default neither takes a name with a leading dot."""
    names = folder.rstrip("/").split("/")
    choices = (posixpath.normpath(one).split("/") for pattern in patterns for one in _spelt(pattern))
    return any(_matches(parts, names, with_hidden) for parts in choices)


def _spelt(pattern: str) -> Iterator[str]:
    """Yield each choice of `{a,b}`."""
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if not braces or pattern.count("{") > _MOST_BRACES:
        yield pattern
        return
    for choice in braces[1].split(","):
        yield from _spelt(pattern[: braces.start()] + choice + pattern[braces.end() :])


def _matches(parts: list[str], names: list[str], with_hidden: bool) -> bool:
    def takes(part: str, name: str) -> bool:
        return fnmatchcase(name, part) and (with_hidden or part.startswith(".") or not name.startswith("."))

    taken = {0}  # how many names the parts so far can have used up
    for part in parts:
        if part == "**":
            for count, name in enumerate(names):
                taken |= {count + 1} if count in taken and takes("*", name) else set()
        else:
            taken = {count + 1 for count in taken if count < len(names) and takes(part, names[count])}
    return len(names) in taken
