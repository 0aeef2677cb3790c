"""For `fp explain`: rebuilds one side in a throwaway checkout, with some things changed, and runs the command."""

import io
import os
import resource
import shutil
import signal
from typing import Mapping, Optional, Sequence

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.execution.command import execute
from fp.collector.probes.python.interpreter import interpreter_of, search_path_of
from fp.collector.sandbox.checkout import apply_changes, check_out, clear, inside, scratch_folder
from fp.collector.sandbox.environment import refuse_old_paths, stage
from fp.shared import file_kinds, subprocesses
from fp.shared.errors import ExpectedError
from fp.shared.git.repository import find_root
from fp.shared.machine import LIMITS
from fp.shared.paths import is_within
from fp.shared.pip_wheel import pip_wheel_of
from fp.shared.protocol.messages import Message
from fp.shared.protocol.requests import ExtractFiles, RunExperiment, Source
from fp.shared.redaction import redact

LARGEST_MOVED_FILE = 16 << 20


def _rebuild(channel: ControllerChannel, old: ProbeContext, source: Source, scratch: str) -> str:
    """Check the commit out, and add the workdir's own uncommitted and ignored files without their leaving the host."""
    root = check_out(channel, old, source.commits, scratch)
    old_root = find_root(old.workdir) or old.workdir
    for path in source.from_workdir:
        original, target = inside(old_root, path), inside(root, path)
        clear(target)
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.isdir(original) and not os.path.islink(original):
            shutil.copytree(original, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        elif os.path.lexists(original):
            shutil.copy2(original, target, follow_symlinks=False)
    return root


def extract_job(channel: ControllerChannel, old: ProbeContext, request: ExtractFiles) -> None:
    """Send this side's version of some files, unless they may hold secrets."""
    known = redact.secret_values(old.environ)
    with scratch_folder(old) as scratch:
        root = _rebuild(channel, old, request.source, scratch)
        for path in request.paths:
            location = inside(root, path)
            if os.path.islink(location):
                channel.send_file(io.BytesIO(os.fsencode(os.readlink(location))), [path, "120000"])
            elif os.path.isfile(location) and os.path.getsize(location) <= LARGEST_MOVED_FILE:
                if file_kinds.may_hold_secrets(path):
                    continue
                with open(location, "rb") as file:
                    data = file.read()
                if redact.holds_credential(data.decode("latin-1"), known):
                    continue
                channel.send_file(io.BytesIO(data), [path, "100755" if os.access(location, os.X_OK) else "100644"])


def experiment_job(channel: ControllerChannel, old: ProbeContext, request: RunExperiment) -> None:
    command = request.command
    refuse_old_paths(old, command)
    os.umask(int(request.umask, 8))
    with scratch_folder(old) as scratch:
        root = _rebuild(channel, old, request.source, scratch)
        apply_changes(channel, root, request.source.changes)
        context = stage(channel, old, root, scratch, request.source, lambda name, value: None)
        environ = {**context.full_environ, "PATH": search_path_of(context)}
        for name, value in request.variables.items():
            environ.pop(name, None)
            if value is not None:
                environ[name] = value.replace("<checkout>", root).replace("<home>", context.home)
        if request.install:
            overlay = _install(context, request.install, os.path.join(scratch, "overlay"))
            environ["PYTHONPATH"] = os.pathsep.join(filter(None, [environ.get("PYTHONPATH"), overlay]))
        _set_limits(request.limits)
        cwd = environ["PWD"] = os.path.realpath(os.path.join(root, command.cwd or "."))
        if not is_within(cwd, root):
            raise ExpectedError(f"the folder {command.cwd} is not in this checkout")
        outcome = execute(channel, command.argv, cwd, environ, redact.secret_values(environ), command.timeout)
        if outcome.group:
            subprocesses.signal_group(outcome.group, signal.SIGKILL)
    channel.tell(Message.ANSWER, {"outcome": outcome.outcome, "exit_code": outcome.exit_code, "signal": outcome.signal})


def _set_limits(limits: Mapping[str, Optional[int]]) -> None:
    for name, soft in limits.items():
        hard = resource.getrlimit(LIMITS[name])[1]
        try:
            resource.setrlimit(LIMITS[name], (resource.RLIM_INFINITY if soft is None else soft, hard))
        except ValueError:
            raise ExpectedError(f"the {name} limit cannot be raised that far on this host") from None


def _install(context: ProbeContext, pins: Sequence[str], folder: str) -> str:
    chosen = interpreter_of(context)
    if not chosen:
        raise ExpectedError("there is no interpreter to install {} for".format(", ".join(pins)))
    uv = subprocesses.which("uv", search_path_of(context), context.workdir)
    options = ["install", "--quiet", "--no-deps", "--target", folder, *pins]
    wheel = pip_wheel_of(chosen.path, context.environ)
    attempts = [[chosen.path, *([wheel + "/pip"] if wheel else ["-m", "pip"]), *options]]
    if uv:
        attempts.append([uv, "pip", *options, "--python", chosen.path])
    complaints = []
    for argv in attempts:
        done = subprocesses.call(argv, os.path.dirname(folder), context.environ, seconds=600)
        if done.code == 0:
            return folder
        complaints.append(done.complaint)
    raise ExpectedError(
        "cannot install {}: {}".format(", ".join(pins), context.scrub("; ".join(dict.fromkeys(complaints))))
    )
