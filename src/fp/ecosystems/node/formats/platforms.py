"""The machines that a Node package is for."""

import re
from typing import Any, NamedTuple

from fp.ecosystems.node.formats.package_json import excludes


class Platform(NamedTuple):
    """One machine, in Node's words."""

    os: str
    cpu: str
    libc: str | None
    node: str

    def is_named_by(self, package: str) -> bool:
        """Whether a name such as `@rollup/rollup-linux-x64-gnu` says that it is this machine's build."""
        libc = {"glibc": "-gnu|-glibc", "musl": "-musl"}.get(self.libc or "", "")
        return re.search(rf"[-/]{re.escape(self.os)}(-{re.escape(self.cpu)}({libc})?)?$", package) is not None


class Limits(NamedTuple):
    """The values that a package allows, and with `!` those that it forbids."""

    os: tuple[str, ...] = ()
    cpu: tuple[str, ...] = ()
    libc: tuple[str, ...] = ()
    node: str = ""  # a range; installers pass over an optional package that needs another Node

    @classmethod
    def of(cls, os: Any, cpu: Any, libc: Any, node: Any = None) -> "Limits":
        lists = (value if isinstance(value, list) else [value] if value else [] for value in (os, cpu, libc))
        systems, cpus, libcs = (tuple(map(str, values)) for values in lists)
        return cls(systems, cpus, libcs, node if isinstance(node, str) else "")

    @property
    def is_native(self) -> bool:
        return bool(self.os or self.cpu or self.libc)

    def allow(self, package: str, platform: Platform) -> bool:
        # Older locks leave the libc out, though installers go by it.
        libc = self.libc or (("musl",) if "musl" in package else ("glibc",) if "-gnu" in package else ())
        pairs = ((self.os, platform.os), (self.cpu, platform.cpu), (libc, platform.libc))
        return all(_allows(values, value) for values, value in pairs)

    def allow_node(self, platform: Platform) -> bool:
        return not (self.node and excludes(self.node, platform.node))


def _allows(values: tuple[str, ...], value: str | None) -> bool:
    allowed = [one for one in values if not one.startswith("!")]
    return f"!{value}" not in values and (not allowed or value in allowed or allowed == ["any"])
