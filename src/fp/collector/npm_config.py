"""npm's settings. Tokens sit in the same files, so only known keys are read."""

import os
import re
from typing import Dict, Tuple

from . import programs
from .checkout import checkout_of
from .probes.locks import text_of
from .scene import Scene, once

RUN_SETTINGS = ("node-options", "script-shell", "ignore-scripts", "if-present")  # these change what `npm test` does
_PREFIX = "npm_config_"
_KEY = r"(?:@[\w.-]+:)?registry|" + "|".join(RUN_SETTINGS)


@once
def npm_settings(scene: Scene) -> Dict[str, Tuple[str, str]]:
    """Each key's value, with the file or variable that set it last."""
    variables = {name[len(_PREFIX) :].lower(): name for name in scene.environ if name.lower().startswith(_PREFIX)}

    def configured(key: str) -> str:
        return scene.environ.get(variables.get(key, ""), "")

    user = configured("userconfig") or scene.home + "/.npmrc"
    node = programs.which("node", scene.environ.get("PATH", ""), scene.workdir)
    prefix = configured("prefix") or _read(user, "prefix").get("prefix", "")
    prefix = prefix or (os.path.dirname(os.path.dirname(os.path.realpath(node))) if node else "")
    prefix = re.sub(r"^(~|\$\{HOME\})", lambda _: scene.home, prefix)
    pnpm = (scene.environ.get("XDG_CONFIG_HOME") or scene.home + "/.config") + "/pnpm/rc"
    files = [(path, "|".join(RUN_SETTINGS)) for path in ("/etc/npmrc", pnpm, scene.home + "/.yarnrc")]
    files += [
        (path, _KEY) for path in (configured("globalconfig") or prefix + "/etc/npmrc", user, scene.workdir + "/.npmrc")
    ]
    settings = {
        key: (value, checkout_of(scene).shown(path)) for path, keys in files for key, value in _read(path, keys).items()
    }
    for key, name in variables.items():
        key = key if key.startswith("@") else key.replace("_", "-")
        if scene.environ[name] and re.fullmatch(_KEY, key):
            settings[key] = scene.environ[name], name
    return settings


def _read(path: str, keys: str) -> Dict[str, str]:
    """A key alone means true. Yarn's file has a space where the others have `=`."""
    lines = re.findall(r"""(?m)^\s*["']?({})["']?(?:[ \t]*(=)|[ \t]|$)([^;#\n]*)""".format(keys), text_of(path))
    return {key: value.strip().strip("\"'") or ("" if equals else "true") for key, equals, value in lines}
