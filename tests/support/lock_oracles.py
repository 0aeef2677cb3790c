"""A small workspace for each tool that owns a lock, with the ways to install it and the edits to try on it."""

import json
import os
import re
from dataclasses import dataclass, field

import yaml

from support.programs import TOOLS, missing, need

ROOT, APP, LIB = "package.json", "packages/app/package.json", "packages/lib/package.json"
PNPM, BERRY = "pnpm-workspace.yaml", ".yarnrc.yml"
GONE = None
EVERY = bool(os.environ.get("FP_TEST_EVERY_LOCK"))


@dataclass
class NodeTool:
    program: str
    lock: str
    frozen: str  # it installs from the lock, or refuses
    member: str = "workspace:*"  # how one member asks for another
    files: dict = field(default_factory=dict)

    @property
    def path(self):
        berry = TOOLS / "berry/node_modules/.bin/yarn"
        return need(self.program) if self.program != "berry" else berry if berry.exists() else missing("yarn 4")


NODE_TOOLS = {
    "npm": NodeTool("npm", "install", "ci", "*", {ROOT: {"overrides": {"theme": "1.0.0"}}}),
    "pnpm": NodeTool(
        "pnpm",
        "install",
        "install --frozen-lockfile",
        files={
            PNPM: {"packages": ["packages/*"], "catalog": {"host": "^1.0.0"}, "overrides": {"theme": "1.0.0"}},
            APP: {"dependencies": {"host": "catalog:"}},
        },
    ),
    "yarn": NodeTool("yarn", "install", "install --frozen-lockfile", "*", {ROOT: {"resolutions": {"theme": "1.0.0"}}}),
    "bun": NodeTool("bun", "install", "install --frozen-lockfile", files={ROOT: {"overrides": {"theme": "1.0.0"}}}),
    "berry": NodeTool(
        "berry",
        "install --no-immutable",
        "install --immutable",
        files={
            BERRY: {"nodeLinker": "node-modules", "catalog": {"host": "^1.0.0"}},
            ROOT: {"resolutions": {"theme": "1.0.0"}},
            APP: {"dependencies": {"host": "catalog:"}},
        },
    ),
}


def _merged(old, new):
    if not isinstance(new, dict):
        return new
    old = old if isinstance(old, dict) else {}
    return {
        key: _merged(old.get(key), value) if key in new else value
        for key, value in (old | new).items()
        if value is not GONE
    }


def change(machine, files):
    """Merge values into JSON and YAML files. GONE removes a key, or a file."""
    for path, values in files.items():
        file = machine.repo / path
        if values is GONE:
            file.unlink()
            continue
        document = _merged(yaml.safe_load(file.read_text()) if file.exists() else {}, values)
        if path.endswith(".json"):  # Yarn sorts each table of dependencies
            machine.write(path, json.dumps(document, indent=2, sort_keys=True) + "\n")
        else:
            machine.write(path, yaml.safe_dump(document))


def node_workspace(machine, registry, tool, files=None):
    """Write, lock and commit a workspace. `pm` is then its tool."""
    machine.sh("rm -r .venv src tests pyproject.toml requirements.txt; printf '.yarn/\\n.pnp.*\\n' >> .gitignore")
    machine.write("../../home/.npmrc", f"registry={registry.url}\nupdate-notifier=false\naudit=false\nfund=false\n")
    machine.write("../../home/.yarnrc", f'registry "{registry.url}"\ndisable-self-update-check true\n')
    machine.login(f"export YARN_CACHE_FOLDER=$HOME/yarn PATH=$PATH:{os.path.dirname(need('node'))}")
    machine.sh(f"mkdir -p ~/bin; ln -s {tool.path} ~/bin/pm")
    root = {"private": True, "workspaces": ["packages/*"], "devDependencies": {"checker": "1.0.0"}}
    app = {"lib": tool.member, "plugin": "1.0.0", "host": "^1.0.0", "alias": "npm:pad@2.0.0"}
    lib = {"dependencies": {"pad": "^1.0.0", "native": "1.0.0", "theme": "^1.0.0"}}
    lib["optionalDependencies"] = {"bonus": "1.0.0"}
    for path, name, manifest in ((ROOT, "shop", root), (APP, "app", {"dependencies": app}), (LIB, "lib", lib)):
        change(machine, {path: {"name": name, "version": "1.0.0"} | manifest})
    if tool.program == "berry":
        settings = {"npmRegistryServer": registry.url, "unsafeHttpWhitelist": ["127.0.0.1"], "enableTelemetry": False}
        change(machine, {BERRY: settings})
        machine.write("yarn.lock", "")
    change(machine, tool.files)
    change(machine, files or {})
    machine.commit(f"pm {tool.lock}")


def accepts_lock(machine, tool):
    if tool.program != "yarn":
        return succeeds(machine, f"pm {tool.frozen}")

    # Yarn 1 looks only at the root when frozen, and installs a member's new needs unlocked. So see what it would add.
    def ranges():
        return set(re.findall(r"(?m)(?:^|, )\"?([@\w][^\",\n]*?)\"?(?=,|:$)", (machine.repo / "yarn.lock").read_text()))

    before = ranges()
    is_accepted = succeeds(machine, "pm install") and ranges() <= before
    machine.sh("git checkout -q yarn.lock")
    return is_accepted


def succeeds(machine, code):
    return machine.sh(f"if ({code}) > ~/oracle.log 2>&1; then echo yes; fi") == "yes"
