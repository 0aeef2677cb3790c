"""What Node's lock formats share."""

import re
from typing import Any

from msgspec import convert

from fp.ecosystems.locks import LockError

DEV = "dev"
OPTIONAL = "optional"
PEER = "peer"


def split_spec(spec: str) -> tuple[str, str]:
    """Split `@scope/name@1.0` into its name and the rest."""
    at = spec.find("@", 1)
    if at < 0:
        raise LockError(f"`{spec[:60]}` lacks a version")
    return spec[:at], spec[at + 1 :]


def name_in(selector: str) -> str:
    """Return the name in `name` or `name@range`."""
    return selector[:1] + selector[1:].partition("@")[0]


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


def fill_bare_keys(table: object) -> None:
    """Make each entry of a table an empty one if it has no value, and drop its fields that have none."""
    if isinstance(table, dict):
        for key, entry in table.items():
            if entry == "" or isinstance(entry, dict):
                table[key] = {name: value for name, value in (entry or {}).items() if value != ""}
