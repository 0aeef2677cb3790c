"""The entry point of the one-file collector, which leaves its receipt in the checkout."""

import argparse
import contextlib
import fcntl
import io
import json
import os
import signal
import sys
import tempfile
from typing import Any, Dict, Optional, Sequence

from fp.collector.channel import Objects, Recorder
from fp.collector.context import ProbeContext, Target
from fp.collector.execution.observed_run import run_job, timestamp
from fp.collector.jobs.snapshot import snapshot_job
from fp.git.repository import find_root, workdir_around
from fp.project import file_kinds
from fp.protocol import portable
from fp.protocol.capped_log import CappedLog
from fp.protocol.machine import exit_status, has_unread_input, lc_ctype_at_start, login_environment
from fp.protocol.messages import Message, assign
from fp.protocol.requests import Command, RunCommand, Settings, TakeSnapshot
from fp.util import hashing
from fp.util.errors import is_bug, reason_for


class FileRecorder(Recorder):
    def __init__(self, folder: str, receipt: Dict[str, Any]) -> None:
        super().__init__()
        self.folder = folder
        self.receipt = receipt
        self.objects: Dict[str, bytes] = {}
        self.log = CappedLog(io.BytesIO())
        self.name = receipt["recorded_at"].replace("-", "").replace(":", "")
        self.partial: Optional[str] = None

    def record(self, path: Sequence[str], value: object) -> None:
        assign(self.receipt, path, json.loads(portable.dumps(value).decode()))

    def started(self) -> None:
        self.partial = self.save(self.name + ".partial.json")  # so that a kill leaves something

    def share(self, objects: Objects) -> None:
        self.objects.update((digest, make()) for digest, make in objects.items())

    def output(self, stream: Message, data: bytes) -> None:
        self.log.write(data)
        target = sys.stdout.buffer if stream is Message.STDOUT else sys.stderr.buffer
        with contextlib.suppress(BrokenPipeError):
            target.write(data)
            target.flush()

    def finish(self) -> str:
        if "run" in self.receipt:
            log = self.log.read()
            self.objects[hashing.digest_of(log)] = log
            self.receipt["run"].update(log=hashing.digest_of(log), log_bytes=self.log.size)
        path = self.save(self.name + ".json")
        if self.partial and os.path.exists(self.partial):  # the command may have cleaned up
            os.unlink(self.partial)
        return path

    def save(self, name: str) -> str:
        os.makedirs(self.folder, exist_ok=True)
        with open(os.path.join(self.folder, ".gitignore"), "w") as ignore:
            ignore.write("*\n")
        objects = {digest: portable.to_text(data) for digest, data in sorted(self.objects.items())}
        fd, temporary = tempfile.mkstemp(dir=self.folder)
        fcntl.flock(fd, fcntl.LOCK_EX)  # held until this process ends; `fp pull` waits for that
        with open(fd, "w", closefd=False) as file:
            json.dump(dict(self.receipt, objects=objects), file, indent=2)
        os.fchmod(fd, 0o644)
        os.fsync(fd)
        os.rename(temporary, os.path.join(self.folder, name))
        return os.path.join(self.folder, name)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        usage="python3 %(prog)s [OPTIONS] [-- ARGV]",
        description="Record a snapshot of this checkout, or a run of ARGV, in .receipts/.",
    )
    parser.add_argument("--host", default=os.uname().nodename, help="the name to record (default: host name)")
    parser.add_argument("--python", help="the project's interpreter")
    parser.add_argument(
        "--junit", metavar="PATH", help="the JUnit reports that ARGV writes: a file, a folder or a glob"
    )
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="end ARGV after this long")
    parser.add_argument("--watch-env", action="append", default=[], metavar="NAME", help="record this value too")
    parser.add_argument("argv", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    options = parser.parse_args()
    options.argv = options.argv[1:] if options.argv[:1] == ["--"] else options.argv
    return options


def main(sources: Dict[str, str]) -> None:
    options = _options()
    cwd = os.getcwd()
    workdir = workdir_around(cwd)
    root = find_root(workdir) or workdir
    settings = Settings(options.python, options.watch_env, [os.path.relpath(os.path.realpath(sys.argv[0]), root)])
    command = Command(options.argv, cwd, options.timeout, options.junit) if options.argv else None
    receipt = {
        "schema": "fp.receipt/1",
        "kind": "run" if options.argv else "snapshot",
        "host": portable.portable(options.host),
        "recorded_at": timestamp(),
        "collector": hashing.digest_of(json.dumps(sources, sort_keys=True).encode()),
        "connection": {"via": "file"},
        "complete": False,
    }
    recorder = FileRecorder(os.path.join(root, file_kinds.STORE), receipt)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda number, _: recorder.interrupt(number))
    context = ProbeContext(Target(workdir, login_environment(lc_ctype_at_start())), settings, sources, command)
    try:
        if command:
            run_job(recorder, context, RunCommand(command))
            recorder.record(["run", "input_lost"], has_unread_input())
        else:
            snapshot_job(recorder, context, TakeSnapshot())
        receipt["complete"] = True
    except Exception as error:
        if is_bug(error) and os.environ.get("FP_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        lead = "This is a bug in fp: " if is_bug(error) else ""
        receipt["error"] = portable.portable(lead + reason_for(error))
    try:
        path = recorder.finish()
    except OSError as error:
        print("fp: cannot write the receipt: " + reason_for(error), file=sys.stderr)
        sys.exit(125)
    run = recorder.receipt.get("run", {})
    for message in (receipt.get("error"), run.get("reason"), "receipt in " + path):
        if message:
            print(f"fp: {message}", file=sys.stderr)
    if not receipt["complete"]:
        sys.exit(125)
    sys.exit(exit_status(run.get("outcome"), run.get("exit_code"), run.get("signal")) if command else 0)
