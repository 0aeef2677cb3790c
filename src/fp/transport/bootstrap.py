"""The collector as bytes: to push down a pipe, or to save as one file."""

import functools
import importlib.util
import json
import marshal
import os
import posixpath
import re
import shlex
import sys
import threading
import zlib
from importlib import resources
from importlib.abc import InspectLoader
from importlib.resources.abc import Traversable

from fp.collector.hashing import digest_of
from fp.collector.serve import JOBS
from fp.inventory.model import Host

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
 exec(sources["loader.py"], loader)
 loader["start"]("serve", sources, compiled)
except Exception as error:
 sys.stderr.write(repr(error))
 sys.exit(128)
"""
_SPARE_LINES = b"\n" * 8  # for startup files that read a line or two
_WITHOUT_WORKDIR = ("replay", "experiment", "extract")
_building = threading.Lock()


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


def collector_digest() -> str:
    with _building:
        return _digest()


@functools.cache
def _digest() -> str:
    return digest_of(json.dumps(sources(), sort_keys=True).encode())


def _needed_by(job: str) -> list[str]:
    """The job's module and all that it imports. A snapshot needs about half of the collector."""
    needed = ["loader.py", "__init__.py", "serve.py", JOBS[job][0] + ".py"]
    for path in needed:
        text, folder = sources()[path], posixpath.dirname(path)
        found = re.findall(r'sources\["(\w+\.py)"\]', text)
        for dots, module, names in re.findall(r"(?m)^ *from (\.+)([\w.]*) import (\([^)]*\)|.*)", text):
            base = posixpath.join("" if len(dots) == 2 else folder, module.replace(".", "/"))
            found += [base + ".py", posixpath.join(posixpath.dirname(base + ".py"), "__init__.py")]
            found += [posixpath.join(base, name + ".py") for name in ("__init__", *re.findall(r"\w+", names))]
        needed += [name for name in dict.fromkeys(found) if name in sources() and name not in needed]
    return needed


def _bytecode(path: str) -> bytes:
    name = "fp.collector." + path.removesuffix(".py").replace("/", ".").removesuffix("__init__")
    spec = importlib.util.find_spec(name.rstrip("."))
    assert spec and isinstance(spec.loader, InspectLoader)
    return marshal.dumps(spec.loader.get_code(spec.name))


@functools.cache
def _payload(job: str) -> bytes:
    """With bytecode too, since compiling is an eighth of a snapshot's time on a host with this same Python."""
    paths = _needed_by(job)
    compiled = {path: _bytecode(path) for path in paths if path not in ("loader.py", "inside.py", "witness.py")}
    made_for = (sys.implementation.cache_tag, importlib.util.MAGIC_NUMBER)
    return zlib.compress(marshal.dumps(({path: sources()[path] for path in paths}, {made_for: compiled}), 2), 3)


@functools.cache
def _stage() -> str:
    """Without comments or indents, since the shell reads it a byte at a time."""
    return re.sub(r"(?m)^\s*(#.*\n)?", "", resources.files("fp.transport").joinpath("stage.sh").read_text())


def opening(host: Host, job: str, nonce: str, patience: float | None) -> bytes:
    """What goes to COMMAND's standard input: a line of sh, then the collector."""
    with _building:
        payload = _payload(job)
    variables = {
        "NONCE": nonce,
        "PATIENCE": str(patience or 0),
        "WORKDIR": host.workdir or ".",
        "PYTHON": host.python or "python3",
        "VERSION": "python{}.{}".format(*sys.version_info),
        "INIT": host.init or "",
        "INIT_ANYWHERE": "yes" if job in _WITHOUT_WORKDIR else "",
        "BOOTSTRAP": _BOOTSTRAP.format(size=len(payload)),
    }
    script = "".join(f"FP_STAGE_{name}={shlex.quote(value)}\n" for name, value in variables.items()) + _stage()
    one_line = re.sub(rb"[^ -~]|['\\]", lambda match: b"\\0%03o" % match[0][0], os.fsencode(script))
    return _SPARE_LINES + b"fp:eval \"$(printf %b '" + one_line + b"')\"\n" + payload


def one_file() -> str:
    """The same sources, readable, with the loader that imports them."""
    entries = []
    for name, text in sources().items():
        lines = "".join(f"        {line!a}\n" for line in text.splitlines(keepends=True))
        entries.append(f"    {name!a}: (\n{lines}    ),\n")
    template = resources.files("fp.transport").joinpath("one_file.py").read_text()
    return template.replace("SOURCES = {}", "SOURCES = {\n" + "".join(entries) + "}", 1)
