"""The variables and npm settings that make one command line run something else."""

import re
from typing import NamedTuple

from fp.collector.probes.environment import CARGO_RUNNER

_SELECTS = "can select or skip tests"
_SILENCES = "can hide a failure"
_REPLACES = "can replace what runs"
_PRELOADS = "can load code ahead of the tests"


class Override(NamedTuple):
    effect: str
    ecosystem: str | None  # whose programs read it; None for any
    harmless: str = ""  # a pattern for the options that change nothing. Any other option is taken to.


_PYTEST = r"""
    -[qvsxl]+ | -r[a-zA-Z]+ | -n[ =]?\w+ | -p[ ]?no:cacheprovider
    | --(color|tb|durations|maxfail|capture|junit-?xml|basetemp|cov|cov-report|numprocesses)[ =][^-\s]\S*
    | --(quiet|verbose|showlocals|exitfirst|no-header|strict-\w+|cov)
"""
_NODE = r"""
    --max[-_]\w+[-_]space[-_]size[ =]\d+
    | --(stack-trace-limit|dns-result-order|disable-warning|max-http-header-size)=\S+
    | --(no-warnings|no-deprecation|trace-[\w-]+|enable-source-maps|openssl-legacy-provider|use-\w+-ca|expose[-_]gc)
    | --experimental-vm-modules | --no-network-family-autoselection
"""
_GO = r"--?(mod=\w+|modcacherw|buildvcs(=\w+)?|trimpath|race|v|x|json|failfast|p=\d+|count=[1-9]\d*|timeout=\w+)"
_RUST = r"""
    -[DWAF][ ]?[\w:-]+ | --(deny|warn|allow|cap-lints|remap-path-prefix)[ =]\S+ | -L[ ]?\S+
    | -C[ ]?(target-cpu|linker|link-args?|debuginfo|split-debuginfo|codegen-units|force-frame-pointers|strip)=\S+
"""
_MAKE = r"""
    -?[sw]+ | -[jl][ ]?[\d.]* | -O\w* | --
    | --(jobs|jobserver-\w+|load-average|output-sync|no-print-directory|silent)(=\S+)?
"""
_SHELL = r"(/usr(/local)?|/opt/homebrew)?(/bin/)?(ba|da|z)?sh"

_BY_NAME = {
    "PYTEST_ADDOPTS": Override(_SELECTS, "python", _PYTEST),
    "PYTEST_PLUGINS": Override(_PRELOADS, "python"),
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": Override(_SELECTS, "python"),
    "PYTHONOPTIMIZE": Override("turns `assert` off", "python"),
    "PYTHONWARNINGS": Override(_SILENCES, "python", "error|default|always"),
    "PYTHONPATH": Override(_REPLACES, "python", r"(:?((<checkout>|\.)(/src|/lib)?|src|lib))+:?"),
    "PYTHONHOME": Override(_REPLACES, "python"),
    "DJANGO_SETTINGS_MODULE": Override(_REPLACES, "python"),
    "HYPOTHESIS_PROFILE": Override(_SELECTS, "python"),
    "TOXENV": Override(_SELECTS, "python"),
    "TOX_SKIP_ENV": Override(_SELECTS, "python"),
    "TOX_OVERRIDE": Override(_REPLACES, "python"),
    "NOXSESSION": Override(_SELECTS, "python"),
    "UV_ENV_FILE": Override(_SELECTS, "python"),
    "NODE_OPTIONS": Override("can load code or select tests", "node", _NODE),
    "MOCHA_OPTIONS": Override(_SELECTS, "node", r"--(no-)?colou?rs? | (-R|--reporter)[ =]\w+"),
    "BUN_OPTIONS": Override(_SELECTS, "node"),
    "node-options": Override("can load code or select tests", "node", _NODE),
    "script-shell": Override("runs in place of each script", "node", _SHELL),
    "ignore-scripts": Override("leaves `pretest` and `posttest` out", "node"),
    "if-present": Override("lets a missing script pass", "node"),
    "GOFLAGS": Override(_SELECTS, "go", _GO),
    "GOWORK": Override(_REPLACES, "go", "off"),
    "RUSTFLAGS": Override(_SELECTS, "rust", _RUST),
    "RUSTDOCFLAGS": Override(_SELECTS, "rust", _RUST),
    "CARGO_BUILD_RUSTFLAGS": Override(_SELECTS, "rust", _RUST),
    "CARGO_ENCODED_RUSTFLAGS": Override(_SELECTS, "rust", _RUST),
    "NEXTEST_PROFILE": Override(_SELECTS, "rust"),
    "NEXTEST_RETRIES": Override(_SILENCES, "rust", "0"),
    "NEXTEST_NO_TESTS": Override(_SILENCES, "rust", "fail"),
    "MAKEFLAGS": Override("can skip recipes or hide their failure", "make", _MAKE),
    "GNUMAKEFLAGS": Override("can skip recipes or hide their failure", "make", _MAKE),
    "MAKEFILES": Override(_PRELOADS, "make"),
    "SHELLOPTS": Override(_REPLACES, "shell", r"(?!\S*noexec)\S+"),
    "BASH_ENV": Override(_PRELOADS, "shell"),
    "LD_PRELOAD": Override(_PRELOADS, None),
    "LD_AUDIT": Override(_PRELOADS, None),
    "DYLD_INSERT_LIBRARIES": Override(_PRELOADS, None),
}


def override_named(name: str) -> Override | None:
    return Override("runs in place of each test binary", "rust") if CARGO_RUNNER.fullmatch(name) else _BY_NAME.get(name)


def effective_part(name: str, value: str | None) -> list[str]:
    """Return the words of a value that may change what runs."""
    override = override_named(name)
    if not override or not value:
        return []
    return re.sub(rf"(?x) (?<!\S) ({override.harmless}) (?!\S)", "", " ".join(value.split())).split()
