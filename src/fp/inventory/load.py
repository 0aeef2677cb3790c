"""Reads an inventory file."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from fp.inventory import application, yaml_nodes
from fp.inventory.ansible import ansible_hosts, ansible_plugins_for, is_ansible, list_groups
from fp.inventory.hosts import LOCAL_KEYS, MOST_HOSTS, command_from, destination, local_path, make_host, settings_from
from fp.inventory.model import LOCAL, Acceptance, Host, Inventory, NamedCommand
from fp.inventory.yaml_nodes import YamlNode

_TOP_KEYS = ("defaults", "hosts", "local", "command", "commands", "tests", "watch_env", "audited", "accept", "store")


def load_inventory(path: Path, *, is_named: bool = False) -> Inventory:
    """Read an inventory. Ansible, which may run it as a program, gets only one that the user named."""
    if is_named and (plugins := ansible_plugins_for(path)):
        return Inventory(path, ansible_hosts(list_groups(path, plugins)), needs_ansible=True)
    root = yaml_nodes.read(path)
    if isinstance(root.value, list):
        return Inventory(path, _hosts(root, {}))
    if isinstance(root.value, str):
        raise root.error("An inventory is YAML with `hosts:`. If this is INI, call it hosts.ini and name it with -i.")
    sections = root.mapping("The inventory")
    if is_ansible(sections, _TOP_KEYS):
        return Inventory(path, ansible_hosts(sections))
    spare = [key for key in sections if key.startswith("x-")]  # for holding anchors
    top = {key: node for key, node in root.mapping("the inventory", [*_TOP_KEYS, *spare]).items() if node.value}
    defaults = settings_from(top["defaults"], "`defaults`") if "defaults" in top else {}
    local = settings_from(top["local"], "`local`", LOCAL_KEYS) if "local" in top else {}
    return Inventory(
        path,
        hosts=_hosts(top["hosts"], defaults) if "hosts" in top else {},
        local=Host(LOCAL, via="local", **local | application.over_defaults(defaults, local)),
        commands=_commands(top),
        tests=_globs(top["tests"], "`tests`") if "tests" in top else (),
        watch_env=_variable_names(top["watch_env"]) if "watch_env" in top else (),
        audited="audited" in top and top["audited"].flag("`audited`"),
        accept=tuple(map(_acceptance, top["accept"].items("`accept`"))) if "accept" in top else (),
        store=_store(top["store"]) if "store" in top else None,
        defaults=defaults,
    )


def _hosts(node: YamlNode, defaults: dict[str, Any]) -> dict[str, Host]:
    hosts: dict[str, Host] = {}
    for name, entry in _named_entries(node):
        if name in hosts:
            raise entry.error(f"There are two hosts called `{name}`. Give each a name: `NAME: address`.")
        if len(hosts) == MOST_HOSTS:
            raise entry.error(f"An inventory may have at most {MOST_HOSTS:,} hosts.")
        hosts[name] = make_host(name, entry, defaults, settings_from(entry, f"the host `{name}`"))
    return hosts


def _named_entries(node: YamlNode) -> Iterator[tuple[str, YamlNode]]:
    if isinstance(node.value, dict):
        yield from node.value.items()
        return
    for item in [node] if isinstance(node.value, str) else node.items("`hosts`"):
        if isinstance(item.value, str):
            is_bare = destination(item) == {"address": item.value}  # then `defaults` may give the address
            yield destination(item)["address"], replace(item, value=None) if is_bare else item
            continue
        keys = dict(item.mapping("Each item of `hosts`"))
        if "name" in keys:
            yield keys.pop("name").text("`name`"), replace(item, value=keys)
        elif "host" in keys:
            yield destination(keys["host"])["address"], item
        elif len(keys) == 1:
            yield from keys.items()
        else:
            raise item.error("A host in a list needs a `name` or a `host`.")


def _commands(top: dict[str, YamlNode]) -> dict[str, NamedCommand]:
    if "commands" not in top:
        return {"": NamedCommand(command_from(top["command"], "`command`"))} if "command" in top else {}
    if "command" in top:
        raise top["command"].error("`command` is the short form of `commands`. Give it a name there.")
    return {name: _named_command(name, node) for name, node in top["commands"].mapping("`commands`").items()}


def _named_command(name: str, node: YamlNode) -> NamedCommand:
    what = f"the command `{name}`"
    if not re.fullmatch(r"\w[\w.:-]*", name):
        raise node.error(f"`{name}` cannot be a command's name. Use letters, digits and dashes.")
    keys = node.mapping(what, ("run", "dir", "paths")) if isinstance(node.value, dict) else {"run": node}
    keys = {key: child for key, child in keys.items() if child.value}
    if "run" not in keys:
        raise node.error(f"The command `{name}` needs a `run`.")
    folder = _path_in_checkout(keys["dir"], keys["dir"].text("`dir`")) if "dir" in keys else None
    paths = []
    if "paths" in keys:
        paths = [_path_in_checkout(keys["paths"], text) for text in _globs(keys["paths"], "`paths`")]
    if paths and folder and folder != ".":
        paths.append(folder)
    return NamedCommand(command_from(keys["run"], what), folder, () if "." in paths else tuple(sorted(set(paths))))


def _path_in_checkout(node: YamlNode, text: str) -> str:
    path = posixpath.normpath(re.sub(r"/\*+$", "", text))
    if path.startswith(("/", "~", "!")) or ".." in path.split("/") or re.search(r"[*?\n]", path):
        raise node.error(f"`{text}` must be a file or a folder, from the checkout's root. Patterns are not read.")
    return path


def _globs(node: YamlNode, what: str) -> tuple[str, ...]:
    """Read a list of globs. Text is split at commas, as YAML takes `a/, b/` without brackets for one value."""
    globs = node.value.split(",") if isinstance(node.value, str) else node.texts(what)
    return tuple(filter(None, map(str.strip, globs)))


def _variable_names(node: YamlNode) -> tuple[str, ...]:
    names = node.words("`watch_env`")
    for name in names:
        if not re.fullmatch(r"[\w.-]+", name):
            raise node.error(f"`watch_env` takes names of variables, and `{name}` is not one.")
    return names


def _acceptance(node: YamlNode) -> Acceptance:
    keys = node.mapping("an `accept` entry", ("check", "hosts", "subject", "reason"))
    for required in ("check", "reason"):
        if required not in keys or not keys[required].value:
            raise node.error(f"An `accept` entry needs a `{required}`.")
    hosts = keys["hosts"].texts("`hosts`") if "hosts" in keys else ("*",)
    subjects = keys["subject"].texts("`subject`") if "subject" in keys else ("*",)
    return Acceptance(keys["reason"].text("`reason`"), keys["check"].texts("`check`"), hosts, subjects)


def _store(node: YamlNode) -> str:
    text = node.text("`store`")
    return text if "://" in text else local_path(node, text)
