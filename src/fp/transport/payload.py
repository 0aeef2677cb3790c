"""The collector as bytes: to push down a pipe, or to save as one file."""

import bz2
import functools
import importlib.util
import itertools
import marshal
import os
import re
import shlex
import sys
import threading
import zlib

from fp.inventory.model import Host
from fp.protocol.messages import Message
from fp.protocol.requests import CollectorJob
from fp.store.cache import CachedFile
from fp.transport import shipping
from fp.transport.shipping import LOADER, files_for, is_asset, lean, own_file, shipped_files, without_runner_code
from fp.util.hashing import digest_of

# The only thing that a login shell parses. It has no `!`, backslash or newline, so tcsh and fish take it too.
COMMAND = (
    "sh",
    "-c",
    'while read -r FP_STAGE_LINE; do case $FP_STAGE_LINE in fp:*) eval "${FP_STAGE_LINE#fp:}";; esac; done',
)
_lean = functools.cache(lean)
_SPARE_LINES = b"\n" * 8  # for startup files that read a line or two
_building = threading.Lock()  # one thread fills a cache, and the others wait for it


def collector_digest() -> str:
    with _building:
        return _digest()


@functools.cache
def _digest() -> str:
    return digest_of("\0".join(itertools.chain(*sorted(shipped_files().items()))).encode())


@functools.cache
def _collector(job: CollectorJob, wanted: Message | None) -> bytes:
    """Return `_packed`, from this machine's cache if an earlier command has made it. That saves a tenth of a second."""
    packers = [(path, os.path.getmtime(path)) for path in (shipping.__file__, __file__)]
    file = CachedFile("collectors", (_digest(), job, wanted, importlib.util.MAGIC_NUMBER, packers))
    if not (packed := file.read()):
        file.write(packed := _packed(job, wanted))
    return packed


def _packed(job: CollectorJob, wanted: Message | None) -> bytes:
    """Return a job's files as bytecode or source in zlib, or, unasked, as source in bzip2, which is smaller."""
    files = shipped_files() if "run" in job.parts else without_runner_code()
    texts = {path: _lean(files[path]) if path.endswith(".py") else files[path] for path in files_for(job, files)}
    compiled = {}
    if wanted is Message.NEED_BYTECODE:
        modules = [path for path in texts if path != LOADER and not is_asset(path)]
        compiled = {path: marshal.dumps(compile(texts[path], path, "exec")) for path in modules}
        texts |= dict.fromkeys(modules, "")
    # One string compresses better than a dictionary of many.
    data = marshal.dumps(("\0".join(f"{path}\0{text}" for path, text in texts.items()), compiled), 2)
    return zlib.compress(data) if wanted else bz2.compress(data)


def collector_as(job: CollectorJob, wanted: Message) -> bytes:
    """Return the collector as the bootstrap asked for it."""
    with _building:
        data = _collector(job, wanted)
    return b"%010d" % len(data) + data


@functools.cache
def _launchers() -> tuple[str, str]:
    """Return stage.sh and bootstrap.py, both shortened, since the shell reads them a byte at a time."""
    stage, bootstrap = own_file("fp/transport/stage.sh"), own_file("fp/transport/bootstrap.py")
    return re.sub(r"(?m)^\s*(#.*\n)?", "", stage), re.sub(r"\n+", "\n", lean(bootstrap)).replace("\t", " ")


def first_upload(host: Host, job: CollectorJob, nonce: str, silence_limit: float | None, request: bytes) -> bytes:
    """Return COMMAND's standard input: a line of sh, the request, and the collector unless the host is local."""
    with _building:
        source = b"" if host.via == "local" else _collector(job, None)
    made_for = (sys.implementation.cache_tag, importlib.util.MAGIC_NUMBER)
    stage, bootstrap = _launchers()
    bootstrap = bootstrap.replace("(0,0)", str((len(request), len(source))), 1).replace('("",b"")', str(made_for), 1)
    variables = {
        "NONCE": nonce,
        "PATIENCE": str(silence_limit or 0),
        "WORKDIR": host.workdir or "",
        "PYTHON": host.python or "python3",
        "VERSION": "python{}.{}".format(*sys.version_info),
        "INIT": host.init or "",
        "INIT_ANYWHERE": "yes" if job.builds_checkout else "",
        "BOOTSTRAP": bootstrap,
    }
    script = "".join(f"FP_STAGE_{name}={shlex.quote(value)}\n" for name, value in variables.items()) + stage
    escaped = re.sub(rb"[^\n -~]|['\\]", lambda match: b"\\0%03o" % match[0][0], os.fsencode(script))
    return _SPARE_LINES + b"fp:eval \"$(printf %b '" + escaped.replace(b"\n", rb"\n") + b"')\"\n" + request + source


def one_file() -> str:
    """Return the same sources as one readable script, with the loader that imports them."""
    entries = []
    for name, text in shipped_files().items():
        lines = "".join(f"        {line!a}\n" for line in text.splitlines(keepends=True) or [""])
        entries.append(f"    {name!a}: (\n{lines}    ),\n")
    template = own_file("fp/transport/one_file.py")
    return template.replace("SOURCES = {}", "SOURCES = {\n" + "".join(entries) + "}", 1)
