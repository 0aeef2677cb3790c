"""The variables and npm settings that can make one command line run something else: the runners', and the rest."""

import re
from fnmatch import fnmatchcase
from typing import List, Optional

from fp.runners import RUNNERS
from fp.runners.runner import PRELOADS, REPLACES, SELECTS, SILENCES, RunOption

_HARMLESS_TO_NODE = r"""
    --max[-_]\w+[-_]space[-_]size[ =]\d+
    | --(stack-trace-limit|dns-result-order|disable-warning|max-http-header-size)=\S+
    | --(no-warnings|no-deprecation|trace-[\w-]+|enable-source-maps|openssl-legacy-provider|use-\w+-ca|expose[-_]gc)
    | --experimental-vm-modules | --no-network-family-autoselection
"""
_OPTIONS = {
    "PYTHONOPTIMIZE": RunOption("turns `assert` off", "python"),
    "PYTHONWARNINGS": RunOption(SILENCES, "python", "error|default|always"),
    "PYTHONPATH": RunOption(REPLACES, "python", r"(:?((<checkout>|\.)(/src|/lib)?|src|lib))+:?"),
    "PYTHONHOME": RunOption(REPLACES, "python"),
    "UV_ENV_FILE": RunOption(SELECTS, "python"),
    "NODE_OPTIONS|node-options": RunOption("can load code or select tests", "node", _HARMLESS_TO_NODE),
    "script-shell": RunOption(
        "runs in place of each script", "node", r"(/usr(/local)?|/opt/homebrew)?(/bin/)?(ba|da|z)?sh"
    ),
    "ignore-scripts": RunOption("leaves `pretest` and `posttest` out", "node"),
    "if-present": RunOption("lets a missing script pass", "node"),
    "SHELLOPTS": RunOption(REPLACES, "shell", r"(?!\S*noexec)\S+"),
    "BASH_ENV": RunOption(PRELOADS, "shell"),
    "LD_PRELOAD|LD_AUDIT|DYLD_INSERT_LIBRARIES": RunOption(PRELOADS, None),
    **{pattern: option for runner in RUNNERS for pattern, option in runner.variables.items()},
}
_BY_NAME = {name: option for names, option in _OPTIONS.items() for name in names.split("|")}
_WILDCARDS = [name for name in _BY_NAME if "*" in name]


def option_named(name: str) -> Optional[RunOption]:
    return _BY_NAME.get(next((pattern for pattern in _WILDCARDS if fnmatchcase(name, pattern)), name))


def effective_part(name: str, value: Optional[str]) -> List[str]:
    """Return the words of a value that may change what runs."""
    option = option_named(name)
    if not option or not value:
        return []
    return re.sub(rf"(?x) (?<!\S) ({option.harmless}) (?!\S)", "", " ".join(value.split())).split()
