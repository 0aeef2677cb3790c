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

    node = programs.which("node", scene.environ.get("PATH", ""), scene.workdir)
    prefix = configured("prefix") or (os.path.dirname(os.path.dirname(os.path.realpath(node))) if node else "")
    files = [configured("globalconfig") or prefix + "/etc/npmrc", configured("userconfig") or scene.home + "/.npmrc"]
    settings = {}
    for path in filter(os.path.isfile, [*files, scene.workdir + "/.npmrc"]):
        for key, equals, value in re.findall(r"(?m)^\s*({})[ \t]*(?:(=)([^;#\n]*)|$)".format(_KEY), text_of(path)):
            settings[key] = value.strip().strip("\"'") if equals else "true", checkout_of(scene).shown(path)
    for key, name in variables.items():
        key = key if key.startswith("@") else key.replace("_", "-")
        if scene.environ[name] and re.fullmatch(_KEY, key):
            settings[key] = scene.environ[name], name
    return settings
