"""What a project asks for directly, in pyproject.toml or a Pipfile."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from fp.locks.model import MAIN


@dataclass(frozen=True)
class Declared:
    name: str
    specifier: str
    group: str  # MAIN, "[an extra]" or a group's name
    marker: str | None = None


@dataclass(frozen=True)
class Manifest:
    name: str | None
    dependencies: tuple[Declared, ...]
    overridden: frozenset[str] = frozenset()  # names whose declared range the lock may ignore


def parse_pyproject(text: str) -> Manifest:
    document = tomllib.loads(text)
    project, tools = document.get("project", {}), document.get("tool", {})
    poetry, uv, pdm = (tools.get(name, {}) for name in ("poetry", "uv", "pdm"))
    lists = [(MAIN, project.get("dependencies", [])), ("dev", uv.get("dev-dependencies", []))]
    lists += [(f"[{extra}]", lines) for extra, lines in project.get("optional-dependencies", {}).items()]
    lists += [*document.get("dependency-groups", {}).items(), *pdm.get("dev-dependencies", {}).items()]
    found = [declared for group, lines in lists for declared in _from_lines(lines, group)]
    tables = {MAIN: poetry.get("dependencies", {}), "dev": poetry.get("dev-dependencies", {})}
    for group, table in [
        *tables.items(),
        *((g, t.get("dependencies", {})) for g, t in poetry.get("group", {}).items()),
    ]:
        found += _from_table(table, group)
    overridden = {declared.name for declared in _from_lines(uv.get("override-dependencies", []), MAIN)}
    overridden |= set(map(canonicalize_name, pdm.get("resolution", {}).get("overrides", {})))
    overridden |= set(map(canonicalize_name, uv.get("exclude-dependencies", [])))
    name = project.get("name") or poetry.get("name")
    return Manifest(canonicalize_name(name) if name else None, tuple(found), frozenset(overridden))


def parse_pipfile(text: str) -> Manifest:
    document = tomllib.loads(text)
    groups = {"packages": MAIN, "dev-packages": "develop"}
    return Manifest(None, tuple(d for key, group in groups.items() for d in _from_table(document.get(key, {}), group)))


def _from_lines(lines: list[Any], group: str) -> Iterator[Declared]:
    for line in lines:
        with contextlib.suppress(InvalidRequirement):  # such as pdm's "-e ./folder"
            if isinstance(line, str):
                parsed = Requirement(line)
                marker = str(parsed.marker) if parsed.marker else None
                yield Declared(canonicalize_name(parsed.name), str(parsed.specifier), group, marker)


def _from_table(table: dict[str, Any], group: str) -> Iterator[Declared]:
    for name, value in table.items():
        details = value if isinstance(value, dict) else {"version": value if isinstance(value, str) else "*"}
        is_conditional = isinstance(value, list) or details.keys() & {"python", "platform", "sys_platform", "os_name"}
        marker = "os_name == ''" if is_conditional else details.get("markers")
        if name != "python":
            its_group = "[optional]" if details.get("optional") else group
            yield Declared(canonicalize_name(name), as_specifier(details.get("version", "*")), its_group, marker)


def as_specifier(constraint: str) -> str:
    """Spell one of Poetry's constraints in PEP 440. Its alternatives stay apart, with ` || ` between them."""
    terms = (re.findall(r"([\^~<>=!]*) *([\w.*+!-]+)", part) for part in re.split(r"\|\|?", constraint))
    alternatives = [",".join(filter(None, (_term(*term) for term in its))) for its in terms]
    return " || ".join(alternatives) if all(alternatives) else ""


def _term(operator: str, version: str) -> str:
    release = re.match(r"\d+(\.\d+)*", version)
    if not release:
        return ""
    if operator not in ("^", "~"):
        return (operator if operator not in ("", "=") else "==") + version
    numbers = [int(number) for number in release[0].split(".")]
    first_nonzero = next((place for place, number in enumerate(numbers) if number), len(numbers) - 1)
    place = first_nonzero if operator == "^" else min(1, len(numbers) - 1)
    return f">={version},<{'.'.join(map(str, [*numbers[:place], numbers[place] + 1]))}"
