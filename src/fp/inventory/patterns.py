"""Picks hosts by name, glob and tag. As in Ansible, unions apply first, then `&`, then `!`."""

import difflib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from fp.errors import UsageError
from fp.inventory.model import LOCAL, Host, Inventory


def select(inventory: Inventory, patterns: Sequence[str]) -> list[Host]:
    """With no pattern, every host. `local` is among them only if it is named."""
    terms = [term.strip() for pattern in patterns for term in pattern.split(",") if term.strip()]
    if patterns and not terms:
        raise UsageError("An empty pattern matches no host.")
    unions = [term for term in terms if term[0] not in "!&"]
    names = {name for term in unions for name in _matching(inventory, term)} if unions else set(inventory.hosts)
    for term in terms:
        if term[0] == "&":
            names &= _matching(inventory, term[1:])
    for term in terms:
        if term[0] == "!":
            names -= _matching(inventory, term[1:])
    if terms and not names:
        raise UsageError(f"No host is left by `{' '.join(patterns)}`.")
    return [host for host in (inventory.local, *inventory.hosts.values()) if host.name in names]


def matches(pattern: str, name: str, tags: Iterable[str]) -> bool:
    return pattern in ("all", name) or any(fnmatchcase(word, pattern) for word in (name, *tags))


def _matching(inventory: Inventory, term: str) -> set[str]:
    if term == LOCAL:
        return {LOCAL}
    found = {name for name, host in inventory.hosts.items() if matches(term, name, host.tags)}
    if found:
        return found
    if not inventory.path:
        raise UsageError(f"No host matches `{term}`, because there is no inventory. `fp init {term}` writes one.")
    known = list(dict.fromkeys([*inventory.hosts, *(tag for host in inventory.hosts.values() for tag in host.tags)]))
    close = difflib.get_close_matches(term, known, 1)
    hint = f"Did you mean `{close[0]}`?" if close else f"It has: {', '.join(known[:12]) or 'no hosts'}."
    raise UsageError(f"No host or tag in {inventory.path} matches `{term}`. {hint}")
