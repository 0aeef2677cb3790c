"""Runs the inventory's `services` around one command: `up` before it, and `down` after it however it ends."""

import contextlib
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import time
from typing import Any, Dict, Iterator, List, Mapping, Optional, Sequence

from fp.collector import processes
from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext, StartedServices
from fp.collector.disposable import disposable_folder, temporary_parents
from fp.collector.execution.command import SETUP_STREAMS, MaskedOutput, end_processes, execute
from fp.collector.interface import search_path_of
from fp.collector.sandbox.preparation import STEP_SECONDS, Note, complaint_in
from fp.collector.secret_files import secrets_of
from fp.collector.workdir import folder_for_scripts
from fp.protocol.messages import Message
from fp.protocol.requests import Services
from fp.redaction import redact
from fp.redaction.known import secret_values
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import read_text

DOWN_SECONDS = 45  # under the time that a collector has for its clean-up once the controller is gone
_LOG_BYTES = 1 << 20
_LONGEST_PARENT = 40  # a socket's whole path may have about 100 bytes
_SAVE_VARIABLES = "import json, os, sys; json.dump(dict(os.environ), open(sys.argv[1], 'w'))"
# The output goes to a file, as a server in the background would die of a closed pipe. The variables are saved before
# and after the code, by one program, so that what sh and Python add cancels out.
_UP = """exec >>{folder}/up.log 2>&1
fp_save() {{ {python} -I -S -c {save} {folder}/"$1".json; }}
fp_save before
trap 'fp_status=$?; fp_save after; exit $fp_status' EXIT
eval {code}
fp_save after
"""
# It waits on a pipe from the collector, so `down` runs even if that is killed.
_DOWN = """exec >>{folder}/down.log 2>&1
if read -r fp_word; then exec /bin/sh -c {code}; fi
/bin/sh -c {code}
kill -s TERM -- -{group}
"""


@contextlib.contextmanager
def running_services(
    channel: ControllerChannel, context: ProbeContext, services: Services, earlier: Sequence[str], note: Note
) -> Iterator[ProbeContext]:
    """Yield the context that the command runs in, with what `up` exported. Raise if `up` fails.

    `earlier` has the addresses that were served before the checkout was made.
    """
    context = context.at(context.target._replace(services=StartedServices(earlier=earlier)))
    if not services.up:
        yield context
        return
    parent = next(parent for parent in temporary_parents() if len(parent) <= _LONGEST_PARENT)
    with disposable_folder("fp-services-", parent) as folder:
        run = _ServicesRun(channel, context, services, folder, note)
        try:
            yield run.up()
        finally:
            run.down()


class _ServicesRun:
    def __init__(
        self, channel: ControllerChannel, context: ProbeContext, services: Services, folder: str, note: Note
    ) -> None:
        self._channel = channel
        self._context = context
        self._services = services
        self._note = note
        self._own, private = folder + "/own", folder + "/tmp"
        for path in (self._own, private):
            os.mkdir(path, 0o700)
        os.chmod(folder, 0o711)  # so that `up` can hand FP_TMP to the account that a server runs as
        self._started = context.target.services._replace(folder=private)
        self._environ = {**context.full_environ, "PATH": search_path_of(context), "PWD": folder_for_scripts(context)}
        self._environ.update(FP_TMP=private, FP_PORT=str(_free_port()))
        self._secrets = secrets_of(context)
        for code in services:
            self._secrets.add(redact.masked_parts(code, context.scrub(code)))
        self._steps: Dict[str, Any] = {}
        self._guard: "Optional[subprocess.Popen[bytes]]" = None

    def up(self) -> ProbeContext:
        context = self._context
        self._channel.tell(Message.STEP, "starting its services")
        words = {"folder": self._own, "python": sys.executable, "save": _SAVE_VARIABLES, "code": self._services.up}
        argv = ["/bin/sh", "-ec", _UP.format(**{name: shlex.quote(word) for name, word in words.items()})]
        seconds = (context.command.timeout if context.command else None) or STEP_SECONDS
        result = execute(
            self._channel, argv, folder_for_scripts(context), self._environ, self._secrets, seconds, SETUP_STREAMS
        )
        self._started = self._started._replace(group=result.group)
        exported = self._exported()
        self._secrets.add(secret_values({name: value or "" for name, value in (exported or {}).items()}))
        self._environ = _with_changes(self._environ, exported or {})
        self._start_guard()
        output = self._record("up", result.exit_code, result.seconds)
        if result.exit_code != 0:
            complaint = complaint_in(output) or "it printed nothing"
            raise StepError(f"`up` of `services` failed ({result.failure}): {complaint}")
        if exported is None:
            raise StepError(
                "`up` of `services` replaced its shell, so what it exports is lost; do not use `exec` there"
            )
        target = context.target
        added = _with_changes(target.added, {name: exported[name] for name in exported if name in target.added})
        if exported.get("PATH"):
            added["PATH"] = self._environ["PATH"]
        started = self._started._replace(exported=sorted(name for name in exported if exported[name] is not None))
        return context.at(
            target._replace(environ=_with_changes(target.environ, exported), added=added, services=started)
        )

    def _exported(self) -> Optional[Dict[str, Optional[str]]]:
        """Return the variables that `up` changed, with None for one that it unset; or None if they were not saved."""
        saved: List[Dict[str, str]] = []
        for path in (f"{self._own}/{name}.json" for name in ("before", "after")):
            with contextlib.suppress(ValueError, OSError):
                saved.append(json.loads(read_text(path)))
                os.unlink(path)  # as they may be secrets
        if len(saved) < 2:
            return None
        before, after = saved
        names = {*before, *after} - {"_", "PWD", "OLDPWD", "SHLVL"}
        return {name: after.get(name) for name in names if before.get(name) != after.get(name)}

    def _start_guard(self) -> None:
        """Start the shell that is to run `down`, once `up` has begun."""
        if self._guard or not os.path.exists(self._own + "/up.log"):
            return
        code = shlex.quote(self._services.down or ":")
        script = _DOWN.format(folder=shlex.quote(self._own), code=code, group=self._started.group or "$$")
        nothing = subprocess.DEVNULL
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", script],
            cwd=folder_for_scripts(self._context),
            env=self._environ,
            stdin=subprocess.PIPE,
            stdout=nothing,
            stderr=nothing,
            start_new_session=True,
        )

    def down(self) -> None:
        try:
            self._start_guard()  # if the link broke during `up`
            if self._guard:
                self._run_down(self._guard)
        finally:
            self._end_what_is_left()

    def _run_down(self, guard: "subprocess.Popen[bytes]") -> None:
        started = time.monotonic()
        exit_code = None
        try:
            guard.communicate(b"down\n", DOWN_SECONDS)
            exit_code = guard.returncode
        except subprocess.TimeoutExpired:
            subprocesses.signal_group(guard.pid, signal.SIGKILL)
            guard.wait()
        if self._services.down and self._steps:
            self._record("down", exit_code, round(time.monotonic() - started, 3))

    def _end_what_is_left(self) -> None:
        context = self._context.at(self._context.target._replace(services=self._started))
        end_processes(lambda: processes.of_services(context))

    def _record(self, step: str, exit_code: Optional[int], seconds: float) -> str:
        """Note a step, and pass on its output. Return that, masked."""
        code = self._context.scrub(getattr(self._services, step))
        self._steps[step] = {"code": code, "exit_code": exit_code, "seconds": seconds}
        self._note("services", self._steps)
        output = MaskedOutput(self._channel.output, {0: Message.SETUP_OUTPUT}, self._secrets)
        output.take(0, _last_lines(f"{self._own}/{step}.log"))
        return output.finish().decode(errors="replace")


def _with_changes(variables: Mapping[str, str], changes: Mapping[str, Optional[str]]) -> Dict[str, str]:
    return {name: value for name, value in {**variables, **changes}.items() if value is not None}


def _free_port() -> int:
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        return int(spare.getsockname()[1])


def _last_lines(path: str) -> bytes:
    """Return the end of a log. A line that is cut is left out, since half a secret would not be recognised."""
    try:
        with open(path, "rb") as file:
            start = file.seek(max(0, os.path.getsize(path) - _LOG_BYTES))
            data = file.read(_LOG_BYTES)
    except OSError:
        return b""
    return data.partition(b"\n")[2] if start else data
