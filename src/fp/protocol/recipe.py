"""What the controller tells a host of the environment that it is to build."""

from typing import Any, Mapping, NamedTuple, Sequence


class ToolchainRecipe(NamedTuple):
    """For an ecosystem whose own tool installs from the lock."""

    programs: Mapping[str, str] = {}  # those that are needed, each with a version or ""
    vendored: Sequence[str] = ()  # the ignored `vendor` folders


class Recipe(NamedTuple):
    is_exact: bool = False  # the model is a run of this very commit, and not just the controller's checkout
    parts: Mapping[str, Any] = {}  # by ecosystem, a NamedTuple of its own
    tools: Mapping[str, str] = {}  # versions, by program
    products: Sequence[str] = ()  # ignored files that a build makes, and the tests may import
    ignored_locks: Mapping[str, str] = {}  # their text, by path
