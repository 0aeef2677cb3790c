"""What Node's lock formats share."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import convert

from fp.ecosystems.locks import MAIN, Lock, LockedPackage, LockError

DEV = "dev"
OPTIONAL = "optional"  # also the group of whatever depends on the platform


def lock_of(rows: Iterable[tuple[LockedPackage, str]], remedy: str, declared: dict[str, str]) -> Lock:
    groups: dict[str, list[LockedPackage]] = {MAIN: [], DEV: [], OPTIONAL: []}
    for package, group in rows:
        groups[group].append(package)
    packages = tuple(package for group in groups.values() for package in group)
    return Lock("node", packages, remedy, lambda _: groups, declared=declared)


def split_spec(spec: str) -> tuple[str, str]:
    """Split `@scope/name@1.0` into its name and the rest."""
    at = spec.find("@", 1)
    if at < 0:
        raise LockError(f"`{spec[:60]}` lacks a version")
    return spec[:at], spec[at + 1 :]


def last_yaml_document(text: str) -> dict[str, Any]:
    """Every scalar stays text, and a top key without a value is left out."""
    import yaml

    if re.search(r"[\[{]{100}|(?:- ){100}| {400}", text):
        raise LockError("it is nested too deeply")
    try:
        documents = list(yaml.load_all(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        raise LockError(f"it is not valid YAML: {' '.join(str(error).split())[:150]}") from None
    document = convert(documents[-1] if documents else None, dict[str, Any])
    return {key: value for key, value in document.items() if value != ""}


def groups_of(starts: dict[str, list[str]], needs: dict[str, list[str]], optional: set[str]) -> dict[str, str]:
    """Give each key of `needs` the first group whose packages cannot do without it."""
    groups: dict[str, str] = {}
    for group in (MAIN, DEV):
        pending = list(starts.get(group, []))
        while pending:
            key = pending.pop()
            if key in needs and key not in groups and key not in optional:
                groups[key] = group
                pending += needs[key]
    return {key: groups.get(key, OPTIONAL) for key in needs}
