"""TOML, JSON and YAML, within limits. A parser's memory grows with the number of values, and not with the size."""

import json
import re
from typing import Any

from msgspec import convert

MOST_JSON_VALUES = 4_000_000
MOST_VALUES = 1_000_000  # of TOML and YAML
LONGEST_KEY = 32
DEEPEST = 100


def _require_few(count: int, most: int) -> None:
    if count > most:
        raise ValueError(f"it has more than {most:,} values")


def _marks(text: str, marks: str) -> int:
    return sum(map(text.count, marks))


def json_document(text: str) -> Any:
    _require_few(_marks(text, ",[{"), MOST_JSON_VALUES)
    return json.loads(text)


def toml_document(text: str) -> dict[str, Any]:
    import tomli  # slow to import

    count = _marks(text, ",[{\n")
    _require_few(count, MOST_VALUES)
    # Each part of a dotted key makes a table, and costs as much again for each part before it.
    if re.search(rf"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]{{0,200}}+"|'[^'\n]{{0,200}}+')[ \t]*+){{{LONGEST_KEY}}}""", text):
        raise ValueError(f"it has a key of more than {LONGEST_KEY} parts")
    keys = re.finditer(r"(?m)(?:^|[,{])[^=,{\n.]*+\.[^=,{\n]*+(?:=|(?<=\]))", text)
    _require_few(count + sum(key[0].count(".") for key in keys), MOST_VALUES)
    return tomli.loads(text)


def last_yaml_document(text: str) -> dict[str, Any]:
    """Every scalar stays text, and a top key without a value is left out."""
    import yaml

    _require_few(_marks(text, ",[{\n") + text.count("- "), MOST_VALUES)
    try:
        documents = list(yaml.load_all(_shallow(text), getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML: {' '.join(str(error).split())[:150]}") from None
    document = convert(documents[-1] if documents else None, dict[str, Any])
    return {key: value for key, value in document.items() if value != ""}


def _shallow(text: str) -> str:
    """libyaml's composer recurses in C, where too deep a document is a crash."""
    depth = 0
    for bracket in re.findall(r"[\[\]{}]", text):
        depth = depth + 1 if bracket in "[{" else max(depth - 1, 0)
        if depth > DEEPEST:
            break
    if depth > DEEPEST or re.search(rf"(?:[-?] +){{{DEEPEST}}}| {{{4 * DEEPEST}}}", text):
        raise ValueError(f"it is nested deeper than {DEEPEST} levels")
    return text
