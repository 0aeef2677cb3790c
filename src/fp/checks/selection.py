"""For `fp gate`: the same argv can be made to run fewer tests."""

import re
import shlex
from collections.abc import Mapping

from fp.receipts.model import Receipt

# A path, a setting or a plugin can select tests as well as `-k` can, so only these are taken not to.
_HARMLESS_TO_PYTEST = re.compile(
    r"""(?x) (?<!\S) (
        -[qvsxl]+ | -r[a-zA-Z]+ | -n[ =]?\w+ | -p[ ]?no:cacheprovider
        | --(color|tb|durations|maxfail|capture|junit-?xml|basetemp|cov|cov-report|numprocesses)[ =][^-\s]\S*
        | --(quiet|verbose|showlocals|exitfirst|no-header|strict-\w+|cov)
    ) (?!\S)"""
)
_SELECTS_IN_NODE = re.compile(r"--test[-_](only|name[-_]pattern|skip[-_]pattern|shard)")


def narrowing(receipt: Receipt, environ: Mapping[str, str]) -> str | None:
    """How it may have left tests out. A variable does not count if the asker's `environ` has the same value."""
    run, facts = receipt.run, receipt.before
    values = facts.environment.values if facts.environment else {}
    selecting = {
        "PYTEST_ADDOPTS": _HARMLESS_TO_PYTEST.sub("", values.get("PYTEST_ADDOPTS", "")).strip(),
        "NODE_OPTIONS": _SELECTS_IN_NODE.search(values.get("NODE_OPTIONS", "")),
    }
    for name in (name for name, selects in selecting.items() if selects and values[name] != environ.get(name)):
        return f"ran with {name}={shlex.quote(values[name])}, which is not set here"
    options = facts.node.npm_settings.get("node-options") if facts.node else None
    is_committed = options and facts.tree and facts.tree.withheld.get(options.source) == "committed"
    if options and _SELECTS_IN_NODE.search(options.value) and not is_committed:
        return f"ran with node-options={shlex.quote(options.value)} from {options.source}"
    return "has no test that passed" if run and run.tests and not run.tests.counts.get("passed") else None
