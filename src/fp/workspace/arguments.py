"""Checks and converts what a caller of the API passes: a command, variables and a timeout."""

import os
from collections.abc import Mapping, Sequence

from fp.inventory.model import is_variable_name
from fp.protocol.portable import portable
from fp.util.errors import UsageError


def as_argv(words: Sequence[str]) -> list[str]:
    """Check and convert a caller's command, whose strings may hold bytes that are not UTF-8."""
    if isinstance(words, str) and words:
        raise UsageError(f"A command is a list of words, as in {words.split()}. No shell reads it.")
    return [portable(os.fspath(word)) for word in words]


def as_variables(given: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    """Check and convert a caller's variables: a mapping, or words of the form NAME=VALUE."""
    words = [f"{name}={value}" for name, value in given.items()] if isinstance(given, Mapping) else given
    variables = {}
    for position, word in enumerate([words] if isinstance(words, str) else words, 1):
        name, has_value, value = word.partition("=")
        if not (has_value and is_variable_name(name)) or "\0" in value:
            # The word is not quoted, as it may be a secret that was meant as the value.
            raise UsageError(f"--env takes NAME=VALUE, as in `--env APP_MODE=test`, and number {position} is not that.")
        variables[name] = portable(value)
    return variables


def require_seconds(timeout: float | None) -> None:
    is_time_limit = isinstance(timeout, int | float) and 0 < timeout <= 1e8  # a timer cannot wait much longer
    if timeout is not None and not is_time_limit:
        raise UsageError(f"A timeout is a number of seconds above zero, and {timeout!r} is not.")
