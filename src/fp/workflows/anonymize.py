"""Takes the addresses and paths of machines out of a result that others will read."""

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import msgspec

from fp.documents.fleet import CheckResult
from fp.documents.gate import GateResult
from fp.inventory.patterns import is_address
from fp.receipts.model import Receipt
from fp.util.files import path_replacer

Shown = TypeVar("Shown", GateResult, CheckResult)


def anonymize(result: Shown, receipts: Iterable[Receipt]) -> Shown:
    """Replace the addresses and the home paths that these receipts have, wherever a result names them."""
    names: dict[str, str] = {}
    paths: dict[str, str] = {}
    for receipt in receipts:
        if is_address(receipt.host):
            names.setdefault(receipt.host, f"host-{len(names) + 1}")
        address = receipt.connection.address or ""
        bare = re.sub(r"^.*@|:\d+$|[][]", "", address)
        names |= {name: "<address>" for name in (address, bare) if name and name != receipt.host and name not in names}
        system, tree = receipt.before.system, receipt.before.tree
        if system and system.home:
            paths[system.home] = "~"
        if tree:
            paths[tree.root] = "<checkout>"
    move = path_replacer([*paths.items(), *names.items()])
    return msgspec.convert(_map_strings(msgspec.to_builtins(result), move), type(result))


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(item, change) for item in value]
    return change(value) if isinstance(value, str) and not value.isalpha() else value
