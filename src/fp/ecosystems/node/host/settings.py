"""The settings of npm and of a workspace. Tokens sit in the same files, so only known keys are read."""

import os
import re
from typing import Dict, Optional, Tuple

from fp.collector.context import ProbeContext, known_secrets, once
from fp.collector.worktree.walk import worktree_of
from fp.ecosystems.node import NODE_WORKSPACE_SETTINGS
from fp.redaction import redact
from fp.util import subprocesses
from fp.util.files import read_bytes
from fp.util.text import NotTextError, decode, text_of

SCRIPT_SETTINGS = ("node-options", "script-shell", "ignore-scripts", "if-present")  # these change what `npm test` does
_PREFIX = "npm_config_"
_KEY = r"(?:@[\w.-]+:)?registry|cache|" + "|".join(SCRIPT_SETTINGS)
_WANTED = re.compile(r"""["']?(packages|overrides|catalogs?)["']? *:""")


@once
def npm_settings(context: ProbeContext) -> Dict[str, Tuple[str, str]]:
    """Return each key's value, with the file or variable that set it last."""
    variables = {name[len(_PREFIX) :].lower(): name for name in context.environ if name.lower().startswith(_PREFIX)}

    def configured(key: str) -> str:
        return context.environ.get(variables.get(key, ""), "")

    user = configured("userconfig") or context.home + "/.npmrc"
    node = subprocesses.which("node", context.environ.get("PATH", ""), context.workdir)
    prefix = configured("prefix") or _read_npmrc(user, "prefix").get("prefix", "")
    prefix = prefix or (os.path.dirname(os.path.dirname(os.path.realpath(node))) if node else "")
    prefix = re.sub(r"^(~|\$\{HOME\})", lambda _: context.home, prefix)
    pnpm = context.config_home + "/pnpm/rc"
    files = [(path, "|".join(SCRIPT_SETTINGS)) for path in ("/etc/npmrc", pnpm, context.home + "/.yarnrc")]
    system = configured("globalconfig") or prefix + "/etc/npmrc"
    files += [(path, _KEY) for path in (system, user, context.workdir + "/.npmrc")]
    settings = {}
    for path, keys in files:
        for key, value in _read_npmrc(path, keys).items():
            settings[key] = value, worktree_of(context).shown(path)
    for key, name in variables.items():
        key = key if key.startswith("@") else key.replace("_", "-")
        if context.environ[name] and re.fullmatch(_KEY, key):
            settings[key] = context.environ[name], name
    return settings


def _read_npmrc(path: str, keys: str) -> Dict[str, str]:
    """Read these keys. A key alone means true, and Yarn's file has a space where the others have `=`."""
    lines = re.findall(rf"""(?m)^\s*["']?({keys})["']?(?:[ \t]*(=)|[ \t]|$)([^;#\n]*)""", text_of(path))
    return {key: value.strip().strip("\"'") or ("" if equals else "true") for key, equals, value in lines}


def workspace_settings(context: ProbeContext) -> Dict[str, Optional[str]]:
    worktree = worktree_of(context)
    names = NODE_WORKSPACE_SETTINGS
    paths = [p for p in (*worktree.files, *worktree.ignored) if p.endswith(names) and os.path.basename(p) in names]
    return {path: _keep_excerpt(context, worktree.absolute(path)) for path in sorted(paths)}


def _keep_excerpt(context: ProbeContext, location: str) -> Optional[str]:
    try:
        text = excerpt(decode(read_bytes(location)))
    except (OSError, NotTextError):
        return None
    if text is None:
        return None
    scrubbed = redact.scrub_file(text, handwritten=False, known=known_secrets(context))
    return context.keep(scrubbed.encode("utf-8", "replace"))


def excerpt(text: str) -> Optional[str]:
    """Return the wanted top-level blocks without their comments, or None for YAML that is not in blocks."""
    lines = [re.sub(r"(^|\s)#.*", "", line).rstrip() for line in text.splitlines()]
    lines = [line for line in lines if line and line != "---"]
    if lines and lines[0][0] in "{ \t":
        return None
    kept = []
    is_wanted = False
    for line in lines:
        if line[0] not in " \t-]}":
            is_wanted = _WANTED.match(line) is not None
        if is_wanted:
            kept.append(line + "\n")
    return "".join(kept)
