"""Adds fp's script to lefthook's settings, and keeps their comments and layout.

It is a script because lefthook skips a command when the current branch has no files to push. It is in the main
settings because a new worktree lacks the local ones.
"""

import json
import os
import re
import textwrap
import tomllib
from pathlib import Path
from typing import Any

import yaml

from fp.ecosystems.syntax import table_in
from fp.util.errors import UsageError
from fp.workflows.hooks.files import (
    FIRST,
    LAST,
    json_like,
    read_lossless,
    replace_text,
    with_line_ends_of,
    without_block,
)

_STEMS = ("lefthook", ".lefthook", ".config/lefthook")
_SUFFIXES = (".yml", ".yaml", ".json", ".jsonc", ".toml")
_KEYS: tuple[str, ...] = ("pre-push", "scripts", "fp")
_ENTRY = {"runner": "sh", "use_stdin": True}
_TOML = '[pre-push.scripts.fp]\nrunner = "sh"\nuse_stdin = true\n'
_UNREADABLE = (ValueError, yaml.YAMLError, RecursionError)


def find_settings(root: str) -> Path | None:
    if named := os.environ.get("LEFTHOOK_CONFIG"):
        return Path(root, named)
    paths = (Path(root, stem + local + suffix) for local in ("", "-local") for suffix in _SUFFIXES for stem in _STEMS)
    return next((path for path in paths if path.is_file()), None)


def script_path(root: str, settings: Path) -> Path:
    return Path(root, str(_read(settings).get("source_dir") or ".lefthook"), "pre-push", "fp")


def runs_script(settings: Path) -> bool:
    """Return whether the settings, with any local ones over them, have fp's script and do not skip it."""
    files = [settings, *(settings.with_name(f"{settings.stem}-local{suffix}") for suffix in _SUFFIXES)]
    documents = [_read(file) for file in files if file.is_file()]
    levels = [table_in(document, *_KEYS[:depth]) for document in documents for depth in (1, 3)]
    is_skipped = any(level.get("skip") is True for level in levels)
    return not is_skipped and any(table_in(document, *_KEYS).get("use_stdin") for document in documents)


def set_entry(settings: Path, *, is_wanted: bool) -> bool:
    """Add or remove fp's entry, and return whether the file changed."""
    before = read_lossless(settings)
    if is_wanted and table_in(_read(settings), *_KEYS).get("use_stdin"):
        return False
    if settings.suffix == ".json":
        after = _edited_json(before, _read(settings), is_wanted)
    else:
        after = _with_entry(settings, without_block(before)) if is_wanted else without_block(before)
    if after != before:
        replace_text(settings, after)
    return after != before


def _read(settings: Path) -> dict[str, Any]:
    try:
        return _parse(settings, read_lossless(settings))
    except _UNREADABLE as error:
        raise UsageError(f"fp cannot read lefthook's {settings}: {' '.join(str(error).split())[:200]}.") from None


def _parse(settings: Path, text: str) -> dict[str, Any]:
    text = text.removeprefix("\ufeff")
    if settings.suffix == ".toml":
        return tomllib.loads(text)
    if settings.suffix == ".jsonc":
        text = re.sub(r'(?s)("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=\s*[]}])', r"\1", text)
    document = json.loads(text) if settings.suffix.startswith(".json") else yaml.safe_load(text)
    if not isinstance(document, dict | None):
        raise ValueError("it is not a table of settings")
    return document or {}


def _merged(document: dict[str, Any], keys: tuple[str, ...], entry: object) -> dict[str, Any]:
    """Return the document with the entry under these keys. None removes it, and any table that is left empty."""
    inner = _merged(table_in(document, keys[0]), keys[1:], entry) if keys[1:] else entry
    return document | {keys[0]: inner} if inner else {key: value for key, value in document.items() if key != keys[0]}


def _edited_json(text: str, document: dict[str, Any], is_wanted: bool) -> str:
    if not is_wanted and not table_in(document, *_KEYS):
        return text
    return json_like(text, _merged(document, _KEYS, _ENTRY if is_wanted else None))


def _with_entry(settings: Path, text: str) -> str:
    """Insert the entry as text. If the result means anything but the old settings and the entry, refuse."""
    ended = text if text.endswith("\n") or not text else text + with_line_ends_of(text, "\n")
    try:
        position, column, lines = (len(ended), 0, _TOML) if settings.suffix == ".toml" else _place_in_yaml(ended)
        block = with_line_ends_of(text, textwrap.indent(f"{FIRST}\n{lines}{LAST}\n", " " * column))
        after = ended[:position] + block + ended[position:]
        if _parse(settings, after) == _merged(_parse(settings, text), _KEYS, _ENTRY):
            return after
    except _UNREADABLE:
        pass
    entry = json.dumps(_merged({}, _KEYS, _ENTRY))
    raise UsageError(f"fp cannot edit {settings} as it is laid out. Add {entry} to it, and install the hook again.")


def _place_in_yaml(text: str) -> tuple[int, int, str]:
    """Return where the entry goes, its indentation, and its lines with the keys above it that the file lacks."""
    node = yaml.compose(text, yaml.SafeLoader)
    position, column, keys = len(text), node.start_mark.column if node else 0, _KEYS
    while keys[1:] and isinstance(node, yaml.MappingNode):
        key, node = next((pair for pair in node.value if pair[0].value == keys[0]), (None, None))
        if key is None:
            break
        children = node.value if isinstance(node, yaml.MappingNode) else []
        position = text.index("\n", key.end_mark.index) + 1
        column = children[0][0].start_mark.column if children else key.start_mark.column + 2
        keys = keys[1:]
    return position, column, yaml.safe_dump(_merged({}, keys, _ENTRY))
