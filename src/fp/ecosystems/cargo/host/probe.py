"""The Rust that would build the checkout, and the configuration that Cargo takes from outside the tree."""

import os
import re
from typing import Dict, List, Optional, Tuple

from fp.collector.context import Fact, ProbeContext, once
from fp.collector.interface import Prober
from fp.collector.probes.compiled import ask, program_of, project_folder, start_folder
from fp.collector.worktree.walk import worktree_of
from fp.redaction.names import is_secret_variable
from fp.redaction.redact import scrub_argv
from fp.runners.options import option_named
from fp.util.errors import StepError
from fp.util.files import is_within, upward

SettingRow = Tuple[str, str, str]  # a key, its value or one item of its list, and the file that has it

# Tokens sit in the same files, so only known tables are recorded.
_RECORDED = re.compile(
    r"(alias|build|env|patch|profile|resolver|target|host|unstable)\.|paths$"
    r"|source\..*\.(replace-with|registry|local-registry|directory)$|net\.offline$"
)
_STRING = r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*\''''
_ENTRY = rf"""(?ms)^(?:((?:[\w.-]|{_STRING})+) = (?:\[$|({_STRING}|\S+) # ([^\n]+))|    ({_STRING}), # ([^\n]+))"""


def parse_settings(text: str) -> List[SettingRow]:
    """Read `cargo config get --show-origin`. Each value, and each item of a list, has its file in a comment."""
    settings = []
    key = ""
    for name, value, origin, item, item_origin in re.findall(_ENTRY, text):
        key = name or key
        if value or item:
            settings.append((key, _unquote(value or item), origin or item_origin))
    return settings


def _unquote(value: str) -> str:
    quote = next((quote for quote in ('"""', "'''", '"', "'") if value.startswith(quote)), "")
    inner = value[len(quote) : len(value) - len(quote)].lstrip("\n")
    return re.sub(r'\\(["\\])', r"\1", inner) if '"' in quote else inner


@once
def settings_of(context: ProbeContext) -> List[SettingRow]:
    program, folder = program_of(context, "cargo"), project_folder(context, "Cargo.toml")
    if not program or not folder:
        return []
    argv = [program, "-Zunstable-options", "config", "get", "--show-origin"]
    return parse_settings(ask(context, argv, folder, {"RUSTC_BOOTSTRAP": "1"}))


def probe(context: ProbeContext) -> Optional[Fact]:
    folder = project_folder(context, "Cargo.toml")
    if not folder:
        return None
    try:
        return _describe(context, folder)
    except StepError as error:
        if folder == start_folder(context) or not re.search("rustup|is not installed", str(error)):
            raise
        # A crate in a corner of another project must not make a rustup without a tool chain matter.
        return {"version": None, "host": "", "settings": {}, "outer_workspace": None}


def _describe(context: ProbeContext, folder: str) -> Fact:
    worktree = worktree_of(context)
    rustc = program_of(context, context.full_environ.get("RUSTC") or "rustc")
    answer = dict(re.findall(r"(?m)^(\w+): (\S+)", ask(context, [rustc, "-vV"], folder))) if rustc else {}
    if rustc and "release" not in answer:
        raise StepError(f"`{rustc} -vV` did not print a version")
    values: Dict[str, List[str]] = {}
    origins: Dict[str, str] = {}
    tracked = {origin for _, _, origin in settings_of(context) if worktree.shown(origin) in worktree.files}
    for key, value, origin in settings_of(context):
        if _RECORDED.match(key) and origin not in tracked and not re.match(r"env\..*\.(force|relative)$", key):
            key, value = _redact_variable(context, key, value) if key.startswith("env.") else (key, value)
            values.setdefault(context.scrub(key), []).append(value)
            origins[context.scrub(key)] = worktree.shown(origin)
    return {
        "version": answer.get("release"),
        "host": answer.get("host", ""),
        "settings": {
            key: {"value": context.scrub(" ".join(scrub_argv(words))), "source": origins[key]}
            for key, words in values.items()
        },
        "outer_workspace": _outer_workspace(context, folder),
    }


def _redact_variable(context: ProbeContext, key: str, value: str) -> Tuple[str, str]:
    """Return an `[env]` entry, with its value only if that is known to matter, as for the login's variables."""
    name = re.sub(r"^env\.|\.value$", "", key)
    is_known = option_named(name) or name in context.settings.watch_env
    return "env." + name, value if is_known and not is_secret_variable(name) else "(set)"


def _outer_workspace(context: ProbeContext, folder: str) -> Optional[str]:
    """Return the manifest of a workspace above the checkout, which brings its own lock, patches and profiles."""
    root = worktree_of(context).root
    program = program_of(context, "cargo")
    if not program or not any(os.path.exists(above + "/Cargo.toml") for above in upward(os.path.dirname(root))):
        return None
    manifest = ask(context, [program, "locate-project", "--workspace", "--message-format=plain"], folder).strip()
    return None if is_within(manifest, root) else manifest


class CargoProber(Prober):
    probes = {"cargo": probe}


PART = CargoProber()
