"""Where pip, uv and poetry would get packages. Tokens sit in the same files, so only known keys are read."""

import contextlib
import os
import re
import sys
from typing import Dict, Iterator, List, Optional, Tuple

from fp.collector.context import ProbeContext
from fp.collector.interface import IndexSettings
from fp.collector.probes.locks import dependency_texts
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.python.host.interpreter import interpreter_of
from fp.project.python_layout import prefix_of
from fp.util.text import decode, text_of

_LISTS = ("extra-index-url", "find-links")
_PIP_KEYS = ("index-url", "extra-index-url", "find-links", "require-hashes")
_UV_VARIABLES = {
    "UV_INDEX_URL": "index-url",
    "UV_DEFAULT_INDEX": "index-url",
    "UV_INDEX": "extra-index-url",
    "UV_EXTRA_INDEX_URL": "extra-index-url",
    "UV_FIND_LINKS": "find-links",
    "UV_REQUIRE_HASHES": "require-hashes",
}
_STRING = re.compile(r"""["']([^"'\n]*)["']""")


def _pip_files(context: ProbeContext) -> List[str]:
    chosen = context.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return []
    system, user = (context.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), context.config_home
    files = [*(folder + "/pip/pip.conf" for folder in system), "/etc/pip.conf"]
    user_files = [context.home + "/.pip/pip.conf", user + "/pip/pip.conf"]
    if sys.platform == "darwin":
        files.append("/Library/Application Support/pip/pip.conf")
        user_files.append(context.home + "/Library/Application Support/pip/pip.conf")
    if not (chosen and os.path.exists(chosen)):
        files += user_files
    interpreter = interpreter_of(context)
    if interpreter:
        files.append(prefix_of(interpreter.path) + "/pip.conf")
    return [*files, chosen] if chosen else files


def _pip_conf(path: str) -> Dict[str, Dict[str, str]]:
    text = text_of(path)
    if not text:
        return {}
    import configparser  # which most hosts never need

    parser = configparser.RawConfigParser(strict=False)
    with contextlib.suppress(configparser.Error):  # pip would refuse the file; what could be read is kept
        parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def add_pip_settings(context: ProbeContext, settings: IndexSettings) -> None:
    files = [(path, _pip_conf(path)) for path in _pip_files(context)]
    for section in ("global", "install"):  # a command's section wins, whichever file it is in
        for path, sections in files:
            for name, value in sections.get(section, {}).items():
                key = name.lstrip("-").replace("_", "-")
                if key in _PIP_KEYS:
                    settings["pip", key] = [(word, worktree_of(context).shown(path)) for word in value.split()]
    for key in _PIP_KEYS:
        variable = "PIP_" + key.upper().replace("-", "_")
        if context.environ.get(variable):
            settings["pip", key] = [(word, variable) for word in context.environ[variable].split()]
    for path, requirements in sorted(dependency_texts(context).items()):
        if path.endswith((".txt", ".in")) and path.count("/") <= 1:
            option = r"(?m)^\s*(-i|-f|--(?:{}))(?:[= \t]+([^\s#]+))?".format("|".join(_PIP_KEYS))
            for flag, value in re.findall(option, decode(requirements.data)):
                key = {"-i": "index-url", "-f": "find-links"}.get(flag, flag[2:])
                earlier = settings.get(("pip", key), []) if key in _LISTS else []
                settings["pip", key] = [*earlier, (value or "true", path)]


def _tables(text: str) -> Iterator[Tuple[str, str]]:
    """Name and body of each TOML table. Python 3.6 has no TOML parser, and only a few keys are needed."""
    pieces = re.split(r"(?m)^\s*\[\[?\s*([\w.\"-]+)\s*\]\]?[ \t]*(?:#.*)?$", re.sub(r"(?m)^\s*#.*", "", text))
    return zip(["", *pieces[1::2]], pieces[0::2])


def _value(body: str, key: str) -> Optional[str]:
    match = re.search(rf"(?m)^\s*{key}\s*=\s*(\[[^\]]*\]|.*)", body)
    return match.group(1) if match else None


def add_uv_settings(context: ProbeContext, settings: IndexSettings) -> None:
    system, user = (context.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), context.config_home
    files = ["/etc/uv/uv.toml", *(folder + "/uv/uv.toml" for folder in system), user + "/uv/uv.toml"]
    for folder in dict.fromkeys([worktree_of(context).root, context.workdir]):
        files.append(folder + ("/uv.toml" if os.path.exists(folder + "/uv.toml") else "/pyproject.toml"))
    if context.environ.get("UV_CONFIG_FILE"):
        files = [context.environ["UV_CONFIG_FILE"]]
    elif context.environ.get("UV_NO_CONFIG", "0") not in ("0", "false"):
        files = []

    found = [(key, values, worktree_of(context).shown(path)) for path in files for key, values in _uv_file(path)]
    for variable, key in _UV_VARIABLES.items():
        words = re.split(r"[\s,]+", context.environ.get(variable, "").strip())
        found.append((key, [re.sub(r"^[\w-]+=", "", word) for word in words if word], variable))
    for key, values, source in found:
        if values:  # uv joins lists from all its sources
            earlier = settings.get(("uv", key), []) if key in _LISTS else []
            settings["uv", key] = earlier + [(value, source) for value in values]


def _uv_file(path: str) -> Iterator[Tuple[str, List[str]]]:
    top = "tool.uv" if path.endswith("pyproject.toml") else ""
    for table, body in _tables(text_of(path)):
        if table in (top, (top + ".pip").lstrip(".")):
            for key, value in ((key, _value(body, key) or "") for key in _PIP_KEYS):
                yield key, _STRING.findall(value) or value.split()
        inline = re.findall(r"\{[^}]*\}", _value(body, "index") or "") if table == top else []
        for index in [body] if table == (top + ".index").lstrip(".") else inline:
            key = "index-url" if re.search(r"\bdefault\s*=\s*true", index) else "extra-index-url"
            yield key, re.findall(r"""\burl\s*=\s*["']([^"']+)""", index)


def add_poetry_sources(context: ProbeContext, settings: IndexSettings) -> None:
    path = context.workdir + "/pyproject.toml"
    sources = [_value(body, "url") for table, body in _tables(text_of(path)) if table == "tool.poetry.source"]
    urls = [url for source in sources for url in _STRING.findall(source or "")]
    settings["poetry", "source"] = [(url, worktree_of(context).shown(path)) for url in urls]
