"""package.json, and the version ranges in it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from fp.ecosystems.locks import MAIN
from fp.ecosystems.node.formats.common import DEV, OPTIONAL

_Section = dict[str, Any] | list[Any] | None  # npm takes an empty list too


class Dependencies(Struct, rename="camel"):
    """The three sections, which locks repeat. Their values are version ranges, if they are sound."""

    dependencies: _Section = None
    dev_dependencies: _Section = None
    optional_dependencies: _Section = None

    def each(self) -> Iterator[tuple[str, Any, str]]:
        """Yield each dependency's name, value and group."""
        sections = {MAIN: self.dependencies, DEV: self.dev_dependencies, OPTIONAL: self.optional_dependencies}
        for group, section in sections.items():
            if isinstance(section, dict):
                yield from ((name, value, group) for name, value in section.items())


class PackageJson(Dependencies):
    overrides: Any = None
    resolutions: Any = None
    pnpm: Any = None
    workspaces: Any = None

    def is_overridden(self, name: str) -> bool:
        """Whether the name is in npm's, yarn's or pnpm's overrides, at any depth."""
        return bool(re.search(rf"['/>]{re.escape(name)}['@]", str([self.overrides, self.resolutions, self.pnpm])))


def parse(text: str) -> PackageJson:
    return convert(json.loads(text), PackageJson)


def range_in(spec: str) -> str | None:
    """Return the versions that a dependency asks for, unless it names a tag, a folder or a URL."""
    import nodesemver  # slow to import, and needed only where a lock and its manifest disagree

    found: str | None = nodesemver.valid_range(re.sub(r"^npm:(@?[^@]+@)?", "", spec), loose=False)
    return found


def allows(wanted_range: str, version: str) -> bool:
    import nodesemver

    try:
        return wanted_range == "*" or bool(nodesemver.satisfies(version, wanted_range, loose=True))
    except ValueError:  # not a version at all
        return False
