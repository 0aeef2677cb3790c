"""Finds and runs the helper programs that probes need."""

import contextlib
import os
import signal
import subprocess
from typing import IO, Dict, NamedTuple, Optional, Sequence, Union

from .recorder import Failure

# For `python -c`. Python carries a wheel of pip, even where a venv was made without it.
BUNDLED_PIP = (
    "import ensurepip, glob, runpy, sys;"
    "sys.path += glob.glob(ensurepip.__path__[0] + '/_bundled/pip-*.whl');"
    "sys.path += glob.glob('/usr/share/python-wheels/pip-*');"
    "runpy.run_module('pip', run_name='__main__')"
)


class Finished(NamedTuple):
    code: int
    out: bytes
    err: bytes

    @property
    def complaint(self) -> str:
        lines = os.fsdecode(self.err).strip().splitlines()
        fatal = [line for line in lines if line.startswith(("fatal:", "error:"))]
        return (fatal or lines[-1:] or ["exit status {}".format(self.code)])[0][:300]


def which(name: str, search_path: str, cwd: str) -> Optional[str]:
    for folder in [""] if "/" in name else search_path.split(os.pathsep):
        candidate = os.path.normpath(os.path.join(cwd, folder, name))
        if os.access(candidate, os.X_OK) and os.path.isfile(candidate):
            return candidate
    return None


def signal_group(leader: int, number: int) -> bool:
    """Whether the group still had a member."""
    try:
        os.killpg(leader, number)
    except OSError:
        return False
    return True


def call(
    argv: Sequence[str],
    cwd: str,
    environ: Dict[str, str],
    stdin: Union[bytes, IO[bytes]] = b"",
    seconds: float = 1800,
    stdout: Optional[IO[bytes]] = None,
) -> Finished:
    pipe = subprocess.PIPE
    source = pipe if isinstance(stdin, bytes) else stdin
    try:
        process = subprocess.Popen(
            argv, cwd=cwd, env=environ, stdin=source, stdout=stdout or pipe, stderr=pipe, start_new_session=True
        )
    except OSError as error:
        raise Failure("cannot start {}: {}".format(argv[0], error.strerror)) from None
    try:
        out, err = process.communicate(stdin if isinstance(stdin, bytes) else None, timeout=seconds)
    except BaseException as error:
        signal_group(process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
        if isinstance(error, subprocess.TimeoutExpired):
            raise Failure("{} gave no answer in {:g} s".format(argv[0], seconds)) from None
        raise
    return Finished(process.returncode, out or b"", err)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")
