"""What Node's lock formats share."""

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


def fill_bare_keys(table: object) -> None:
    """Make each entry of a table an empty one if it has no value, and drop its fields that have none."""
    if isinstance(table, dict):
        for key, entry in table.items():
            if entry == "" or isinstance(entry, dict):
                table[key] = {name: value for name, value in (entry or {}).items() if value != ""}
