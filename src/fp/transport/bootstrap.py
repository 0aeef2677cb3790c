"""The collector as bytes: to push down a pipe, or to save as one file."""

import functools
import json
import os
import re
import shlex
import zlib
from importlib import resources
from importlib.resources.abc import Traversable

from fp.collector.hashing import digest_of
from fp.inventory.model import Host

# The only thing that a login shell parses. It has no `!`, backslash or newline, so tcsh and fish take it too.
COMMAND = (
    "sh",
    "-c",
    'while read -r FP_STAGE_LINE; do case $FP_STAGE_LINE in fp:*) eval "${FP_STAGE_LINE#fp:}";; esac; done',
)
# Unbuffered, to leave what follows on the pipe. zlib checks the digest.
_BOOTSTRAP = (
    "import json,os,zlib;d=bytearray();"
    "any(map(d.extend,iter(lambda:os.read(0,{size}-len(d)),b'')));"
    "s=json.loads(zlib.decompress(d).decode());g={{}};exec(s['loader.py'],g);g['start'](s,'serve')"
)
_SPARE_LINES = b"\n" * 8  # for startup files that read a line or two


def _read_package(folder: Traversable, prefix: str = "") -> dict[str, str]:
    found = {}
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.name.endswith(".py"):
            found[prefix + entry.name] = entry.read_text("utf-8")
        elif entry.is_dir() and entry.name != "__pycache__":
            found |= _read_package(entry, f"{prefix}{entry.name}/")
    return found


@functools.cache
def sources() -> dict[str, str]:
    return _read_package(resources.files("fp.collector"))


@functools.cache
def collector_digest() -> str:
    return digest_of(json.dumps(sources(), sort_keys=True).encode())


@functools.cache
def _payload() -> bytes:
    return zlib.compress(json.dumps(sources()).encode())


@functools.cache
def _stage() -> str:
    return re.sub(r"(?m)^\s*#.*\n", "", resources.files("fp.transport").joinpath("stage.sh").read_text())


def opening(host: Host, nonce: str, patience: float | None, *, needs_workdir: bool) -> bytes:
    """What goes to COMMAND's standard input: a line of sh, then the collector."""
    variables = {
        "NONCE": nonce,
        "PATIENCE": str(patience or 0),
        "WORKDIR": host.workdir or ".",
        "PYTHON": host.python or "python3",
        "INIT": host.init or "",
        "INIT_ANYWHERE": "" if needs_workdir else "yes",
        "BOOTSTRAP": _BOOTSTRAP.format(size=len(_payload())),
    }
    script = "".join(f"FP_STAGE_{name}={shlex.quote(value)}\n" for name, value in variables.items()) + _stage()
    one_line = re.sub(rb"[^ -~]|['\\]", lambda match: b"\\0%03o" % match[0][0], os.fsencode(script))
    return _SPARE_LINES + b"fp:eval \"$(printf %b '" + one_line + b"')\"\n" + _payload()


def one_file() -> str:
    """The same sources, readable, with the loader that imports them."""
    entries = []
    for name, text in sources().items():
        lines = "".join(f"        {line!a}\n" for line in text.splitlines(keepends=True))
        entries.append(f"    {name!a}: (\n{lines}    ),\n")
    template = resources.files("fp.transport").joinpath("one_file.py").read_text()
    return template.replace("SOURCES = {}", "SOURCES = {\n" + "".join(entries) + "}", 1)
