"""The collector as bytes: to push down a pipe, or to save as one file."""

import functools
import importlib.util
import json
import marshal
import os
import re
import shlex
import sys
import threading
import zlib
from importlib import resources
from importlib.machinery import SourceFileLoader

from fp.inventory.model import Host
from fp.shared.hashing import digest_of
from fp.shared.protocol.requests import Job
from fp.transport.shipping import LOADER, files_for, is_asset, shipped_files

# The only thing that a login shell parses. It has no `!`, backslash or newline, so tcsh and fish take it too.
COMMAND = (
    "sh",
    "-c",
    'while read -r FP_STAGE_LINE; do case $FP_STAGE_LINE in fp:*) eval "${FP_STAGE_LINE#fp:}";; esac; done',
)
# Unbuffered, to leave what follows on the pipe. zlib checks the digest. stage.sh reads the exit status.
_BOOTSTRAP = """\
import gc, marshal, os, sys, zlib
gc.disable()
if sys.version_info < (3, 6): sys.exit(1)
try:
 payload = b""
 for piece in iter(lambda: os.read(0, {size} - len(payload)), b""): payload += piece
 sources, compiled = marshal.loads(zlib.decompress(payload))
 loader = {{}}
 exec(sources["fp/collector/loader.py"], loader)
 loader["start"]("fp.collector.serve", sources, compiled)
except Exception as error:
 sys.stderr.write(repr(error))
 sys.exit(128)
"""
_SPARE_LINES = b"\n" * 8  # for startup files that read a line or two
_building = threading.Lock()


def collector_digest() -> str:
    with _building:
        return _digest()


@functools.cache
def _digest() -> str:
    return digest_of(json.dumps(shipped_files(), sort_keys=True).encode())


def _bytecode(path: str) -> bytes:
    """Take it from this installation's cache, where there is one. The loader only reads the file."""
    if not shipped_files()[path]:
        return marshal.dumps(compile("", path, "exec"))
    location = str(resources.files("fp").joinpath(path.removeprefix("fp/")))
    return marshal.dumps(SourceFileLoader(path, location).get_code(path))


@functools.cache
def _payload(job: Job) -> bytes:
    """Bytecode goes too, since compiling is an eighth of a snapshot's time on a host with this same Python."""
    paths = files_for(job)
    compiled = {path: _bytecode(path) for path in paths if path != LOADER and not is_asset(path)}
    made_for = (sys.implementation.cache_tag, importlib.util.MAGIC_NUMBER)
    return zlib.compress(marshal.dumps(({path: shipped_files()[path] for path in paths}, {made_for: compiled}), 2), 3)


@functools.cache
def _stage() -> str:
    """Without comments or indents, since the shell reads it a byte at a time."""
    return re.sub(r"(?m)^\s*(#.*\n)?", "", resources.files("fp.transport").joinpath("stage.sh").read_text())


def opening(host: Host, job: Job, nonce: str, patience: float | None) -> bytes:
    """What goes to COMMAND's standard input: a line of sh, then the collector."""
    with _building:
        payload = _payload(job)
    variables = {
        "NONCE": nonce,
        "PATIENCE": str(patience or 0),
        "WORKDIR": host.workdir or "",
        "PYTHON": host.python or "python3",
        "VERSION": "python{}.{}".format(*sys.version_info),
        "INIT": host.init or "",
        "INIT_ANYWHERE": "yes" if job.builds_checkout else "",
        "BOOTSTRAP": _BOOTSTRAP.format(size=len(payload)),
    }
    script = "".join(f"FP_STAGE_{name}={shlex.quote(value)}\n" for name, value in variables.items()) + _stage()
    one_line = re.sub(rb"[^ -~]|['\\]", lambda match: b"\\0%03o" % match[0][0], os.fsencode(script))
    return _SPARE_LINES + b"fp:eval \"$(printf %b '" + one_line + b"')\"\n" + payload


def one_file() -> str:
    """Return the same sources as one readable script, with the loader that imports them."""
    entries = []
    for name, text in shipped_files().items():
        lines = "".join(f"        {line!a}\n" for line in text.splitlines(keepends=True) or [""])
        entries.append(f"    {name!a}: (\n{lines}    ),\n")
    template = resources.files("fp.transport").joinpath("one_file.py").read_text()
    return template.replace("SOURCES = {}", "SOURCES = {\n" + "".join(entries) + "}", 1)
