"""`fp init`."""

import itertools
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from fp.collector.kinds import INVENTORIES
from fp.errors import FpError, UsageError
from fp.inventory.hosts import objection_to, parse_destination


def write_inventory(root: str, path: Path | None, destinations: Sequence[str], workdir: str | None) -> Path:
    folder = Path(root)
    for existing in [path] if path else [folder / name for name in INVENTORIES]:
        if os.path.lexists(existing):
            raise UsageError(f"{existing} exists already, and was left as it is. Add hosts to it under `hosts:`.")
    path = path or folder / INVENTORIES[0]
    hosts = _named(destinations)
    home = os.path.expanduser("~")
    guess = "~" + root[len(home) :] if root.startswith(home + "/") else f"~/{folder.name}"
    entries = "".join(f"  {_scalar(name)}: {_scalar(text)}\n" for name, text in hosts.items())
    text = _TEMPLATE.format(workdir=_scalar(workdir or guess), hosts=entries or "  # scratch1: dev@box1.example.com\n")
    if (folder / "package.json").exists() and not (folder / "pyproject.toml").exists():
        text = text.replace("uv sync --frozen", "npm ci").replace("[pytest, -q]", "[npm, test]")
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise FpError(f"Cannot write {path}: {error.strerror}.") from None
    return path


def _named(destinations: Sequence[str]) -> dict[str, str]:
    """Give each host a name that is free and allowed: the first label of its address, or else a number."""
    hosts: dict[str, str] = {}
    for text in dict.fromkeys(destinations):
        address = parse_destination(text)["address"]
        short = address if re.fullmatch(r"[\d.]+", address) else address.partition(".")[0]
        names = itertools.chain([short], (f"scratch{number}" for number in itertools.count(len(hosts) + 1)))
        hosts[next(name for name in names if name not in hosts and ":" not in name and not objection_to(name))] = text
    return hosts


def _scalar(text: str) -> str:
    is_plain = re.fullmatch(r"[\w/.][\w/.@:-]*\w|~/[\w/.-]+", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


_TEMPLATE = """\
# The hosts that fp compares with this checkout. `fp hosts` tests them.
defaults:
  workdir: {workdir}  # the checkout on each host
  # init: . ~/.profile  # runs first, to get the environment that the work had
  # setup: uv sync --frozen  # prepares the fresh checkout of a replay

hosts:  # NAME: [user@]address[:port], or an alias from ~/.ssh/config
{hosts}
# command: [pytest, -q]  # what `fp replay` and `fp gate` take when none is given
"""
