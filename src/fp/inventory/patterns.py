"""Names hosts on the command line: by a pattern, or by an address."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from fp.inventory.model import ALL, LOCAL, MAJORITY, PREVIOUS, Host, Inventory
from fp.util.errors import UsageError

_DESTINATION = re.compile(
    r"(?:ssh://)?(?:(?P<user>[^\s:]+)@)?"
    r"(?:\[(?P<bracketed>[^\]\s]+)\](?::(?P<ipv6_port>\S+))?"
    r"|(?P<ipv6>[0-9a-fA-F]*:[0-9a-fA-F]*:[\w:.%]*)"
    r"|(?P<name>[^\s:@/]+)(?::(?P<port>[^\s:]+))?)"
)
_UNSAFE = re.compile(r"""^-|[\s\x00-\x1f'"`$\\;&<>|(){}]""")  # as OpenSSH has it


def select(inventory: Inventory, patterns: Sequence[str]) -> list[Host]:
    """Return the hosts that match, or all if there is no pattern. `local` is among them only if it is named."""
    patterns = as_patterns(patterns)
    if patterns and not _terms(patterns):
        raise UsageError("An empty pattern matches no host.")
    addresses = [term for term in _terms(patterns) if is_address(term) and term not in inventory.hosts]
    typed = {term: host_at(term, inventory.defaults) for term in addresses}
    inventory = replace(inventory, hosts=inventory.hosts | typed)
    names = _combine_terms(patterns, set(inventory.hosts), lambda term: _names_matching(inventory, term))
    if patterns and not names:
        raise UsageError(f"No host is left by `{' '.join(patterns)}`.")
    return [host for host in (inventory.local, *inventory.hosts.values()) if host.name in names]


def as_patterns(patterns: Sequence[str]) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns)


def picks(patterns: Sequence[str], name: str, tags: Sequence[str]) -> bool:
    """Return whether the patterns pick this one host, which need not be in the inventory."""
    return bool(_combine_terms(patterns, {name}, lambda term: {name} if _matches(term, name, tags) else set()))


def _terms(patterns: Sequence[str]) -> list[str]:
    return [term.strip() for pattern in patterns for term in pattern.split(",") if term.strip()]


def _combine_terms(patterns: Sequence[str], everyone: set[str], matching: Callable[[str], set[str]]) -> set[str]:
    terms = _terms(patterns)
    unions = [matching(term) for term in terms if term[0] not in "!&"]
    names = set().union(*unions) if unions else everyone
    names = names.intersection(*(matching(term[1:]) for term in terms if term[0] == "&"))
    return names.difference(*(matching(term[1:]) for term in terms if term[0] == "!"))


def _matches(pattern: str, name: str, tags: Sequence[str]) -> bool:
    return pattern in (ALL, name) or any(fnmatchcase(word, pattern) for word in (name, *tags))


def _names_matching(inventory: Inventory, term: str) -> set[str]:
    if term == LOCAL:
        return {LOCAL}
    found = {name for name, host in inventory.hosts.items() if _matches(term, name, host.tags)}
    if found:
        return found
    if not inventory.path:
        fix = f"Write it as `USER@{term}` or `ssh://{term}`, or have `fp init {term}` write an inventory"
        raise UsageError(f"No host matches `{term}`, because there is no inventory. {fix}.")
    known = list(dict.fromkeys([*inventory.hosts, *(tag for host in inventory.hosts.values() for tag in host.tags)]))
    close = difflib.get_close_matches(term, known, 1)
    hint = f"Did you mean `{close[0]}`?" if close else f"It has: {', '.join(known[:12]) or 'no hosts'}."
    raise UsageError(f"No host or tag in {inventory.path} matches `{term}`. {hint}")


def parse_destination(text: str) -> dict[str, Any]:
    """Return the fields of a Host that the short form sets."""
    match = _DESTINATION.fullmatch(text.strip())
    address = match and (match["bracketed"] or match["ipv6"] or match["name"])
    if not match or not address or _UNSAFE.search(address):
        raise UsageError(f"`{text}` is not a host. Write it as [user@]name[:port], with IPv6 in brackets.")
    settings: dict[str, Any] = {"address": address}
    if user := match["user"]:
        if not is_user_name(user):
            raise UsageError(f"`{user}` is not a user name.")
        settings["user"] = user
    if port := match["port"] or match["ipv6_port"]:
        if not is_port(port):
            raise UsageError(f"The port in `{text}` must be a number from 1 to 65535, but it is `{port}`.")
        settings["port"] = int(port)
    return settings


def is_user_name(text: str) -> bool:
    return not _UNSAFE.search(text.replace("\\", ""))


def is_port(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) <= 5 and 0 < int(text) < 65536


def name_problem(name: str) -> str | None:
    """Return why a host cannot have this name, or None if it can."""
    if name == LOCAL:
        return "`local` is the name of the checkout that you are in. Call this host something else."
    if name in (ALL, PREVIOUS, MAJORITY):
        return f"`{name}` has a meaning as a pattern or a baseline. Call this host something else."
    if not re.fullmatch(r"[^\s,!&*?\x00-\x1f\x7f]{1,255}", name) or re.fullmatch(r"r-[0-9a-f]{4,}", name):
        return f"`{name}` cannot be a host's name: it would read as a pattern or a receipt id."
    return None


def is_address(text: str) -> bool:
    """Return whether the text names a host by itself. A bare word does not, as it may be a misspelt name."""
    return ("@" in text or text.startswith("ssh://")) and not name_problem(text)


def host_at(address: str, defaults: dict[str, Any]) -> Host:
    """Return the host that `address` names. A default `via` other than ssh is dropped, as it ignores the address."""
    usable = {key: value for key, value in defaults.items() if key != "via" or value == "ssh"}
    return Host(address, **usable | parse_destination(address))
