"""The facts of a Go or a Rust project."""

from msgspec import Struct


class GoWorkspace(Struct, frozen=True):
    path: str
    digest: str  # of its modules and replacements, with paths from the checkout's root
    is_in_tree: bool


class Go(Struct, frozen=True):
    version: str | None  # of the tool chain that go.mod and GOTOOLCHAIN choose; None on a host without Go
    settings: dict[str, str]  # as `go env` has them, less the empty ones
    saved: list[str]  # those that `go env -w` set
    workspace: GoWorkspace | None


class CargoSetting(Struct, frozen=True):
    value: str
    source: str


class Cargo(Struct, frozen=True):
    version: str | None  # of rustc, as it resolves in the checkout; None on a host without Rust
    host: str  # its target triple
    settings: dict[str, CargoSetting]  # those that come from no file of the tree
    outer_workspace: str | None  # the manifest of a workspace above the checkout
