"""Snapshot, run, snapshot."""

import os
import re
import shutil
import signal
import tempfile
import time
from typing import Callable, Dict, List, Optional, Sequence

from . import hashing, processes, programs, redact
from .argv import is_python, launcher_in
from .checkout import checkout_of
from .command import execute
from .probes.python import interpreter_of, report_of, search_path_of
from .project import is_another_language
from .recorder import Failure, Recorder
from .results import Results
from .scene import Scene, known_secrets
from .snapshot import require_workdir, take_snapshot
from .watching import Watch

MOST = 100


def run_job(recorder: Recorder, scene: Scene) -> None:
    require_workdir(scene)
    record_run(recorder, scene)


def timestamp() -> str:
    now = time.time()
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(now)) + ".{:06d}Z".format(int(now % 1 * 1e6))


def announce(recorder: Recorder, scene: Scene) -> List[str]:
    """Record the argv, masked. Returns every value that must not be seen in output."""
    argv, secrets = scene.request["argv"], known_secrets(scene)
    masked = redact.scrub_argv(argv, redact.distinctive(secrets))
    recorder.record(["run", "argv"], masked)
    recorder.record(["run", "argv_masked"], masked != argv)
    return secrets + [part for pair in zip(argv, masked) for part in redact.masked_parts(*pair)]


def refuse(recorder: Recorder, reason: str) -> None:
    recorder.record(["run", "reason"], reason)
    recorder.record(["run", "outcome"], "not_started")


def record_run(
    recorder: Recorder,
    scene: Scene,
    objection: Callable[[Scene], Optional[str]] = lambda scene: None,
    end_leftovers: bool = False,
) -> None:
    """`objection` sees the first snapshot, and may give a reason not to start."""

    def record(**fields: object) -> None:
        for name, value in fields.items():
            recorder.record(["run", name], value)

    argv, secrets = scene.request["argv"], announce(recorder, scene)
    scene.stamps = {}
    root = checkout_of(scene).root
    cwd = os.path.realpath(os.path.join(root, scene.request.get("cwd") or scene.workdir))
    search_path = scene.added["PATH"] = search_path_of(scene)
    program = programs.which(argv[0], search_path, cwd)
    launcher = launcher_in(argv)
    if program and not launcher:
        _adopt_interpreter(scene, program)
    record(cwd=os.path.relpath(cwd, root), program=program and scene.scrub(program), junit=scene.request.get("junit"))
    take_snapshot(recorder, scene, "before")
    reason = objection(scene)
    if not (programs.is_within(cwd, root) and os.path.isdir(cwd)):
        reason = "the folder {} is not in this checkout".format(scene.request.get("cwd"))
    if reason:
        return refuse(recorder, reason)

    folder = tempfile.mkdtemp(prefix="fp-watch-")
    outcome = None
    try:
        watch = Watch(scene, folder, argv, cwd)
        added = {**scene.added, **watch.variables, "PWD": cwd}
        added = {name: value for name, value in added.items() if scene.environ.get(name) != value}
        record(added_env={name: scene.scrub(value) for name, value in added.items()}, started_at=timestamp())
        recorder.sync()
        started = time.monotonic()
        with watch.reports.reading():
            outcome = execute(recorder, argv, cwd, {**scene.environ, **added}, secrets, scene.request.get("timeout"))
        record(seconds=round(time.monotonic() - started, 3), finished_at=timestamp())
        record(exit_code=outcome.exit_code, signal=outcome.signal, reason=outcome.reason, outcome=outcome.outcome)
        if outcome.outcome == "not_started":
            return None
        watch.read_notes()
        after = scene.again()
        record(left_behind=_left_behind(scene, outcome.group), old_modules=sorted(watch.old_modules)[:MOST])
        record(**_test_results(after, watch.results, root, secrets), plugins=sorted(watch.plugins))
        record(**_settle_interpreter(scene, after, watch, launcher))
        record(rewritten=_rewritten(scene.stamps, root))
        take_snapshot(recorder, after, "after")
    finally:
        if end_leftovers and outcome and outcome.group:
            programs.signal_group(outcome.group, signal.SIGKILL)
        shutil.rmtree(folder, ignore_errors=True)
    return None


def _adopt_interpreter(scene: Scene, program: str) -> None:
    """If the program is a Python, or a script that names one, that is the interpreter to describe."""
    if not is_python(program):
        try:
            first = os.fsdecode(next(hashing.blocks(program), b"")[:500])
        except OSError:
            return
        match = re.match(r"#! ?(/\S*/(?:python|pypy)[\d.]*t?)\s", first)
        if not match:
            return
        program = match.group(1)
    try:
        own = interpreter_of(scene)
    except Failure:
        return
    is_shim = "/shims/" in program
    if not is_shim and (
        not own or os.path.realpath(os.path.dirname(own[0])) != os.path.realpath(os.path.dirname(program))
    ):
        scene.memo.clear()
        scene.python = program, "command"


def _settle_interpreter(before: Scene, after: Scene, watch: Watch, launcher: Optional[str]) -> Dict[str, object]:
    try:
        report = report_of(before)
    except Failure:
        report = None
    try:
        own_prefix = os.path.realpath(report["prefix"]) if report else None
        other = watch.interpreter(own_prefix, checkout_of(before).root, launcher)
    except Failure as error:
        return {"interpreter_unknown": str(error)}
    if other and not report and not watch.pytests and is_another_language(before):
        other = None  # a helper, such as node-gyp
    if other:
        after.python = other, "observed"
    return {"environment": "after" if other or launcher else "before"}


def _test_results(scene: Scene, results: Results, root: str, secrets: Sequence[str]) -> Dict[str, object]:
    def clean(text: str) -> str:
        return redact.scrub(text.replace(root, "<checkout>"), redact.distinctive(secrets))

    fields: Dict[str, object] = {"tests_unknown": clean(results.problems[0])} if results.problems else {}
    if results.sources:
        cleaned = Results()  # masking can give two tests one id, and the worse must stand
        for test, (outcome, reason) in results.tests.items():
            cleaned.add(clean(test), outcome, clean(reason))
        source, listing = "+".join(sorted(results.sources)), scene.keep_listing(cleaned.tests)
        fields["tests"] = {"source": source, "counts": results.counts(), "results": listing}
    return fields


def _left_behind(scene: Scene, group: Optional[int]) -> List[str]:
    if group is None or not programs.signal_group(group, 0):
        return []
    try:
        members = [process for process in processes.running(scene) if process.group == group]
    except Failure:
        return ["process group {}".format(group)]
    return [processes.command_line(scene, process) for process in members[:MOST]]


def _rewritten(stamps: Dict[str, int], root: str) -> List[str]:
    """Tracked and installed files that were written to, whatever they hold now."""
    written = []
    for location, stamp in stamps.items():
        try:
            if stamp not in (hashing.stamp(os.lstat(location)), hashing.stamp(os.stat(location))):
                written.append(os.path.relpath(location, root) if programs.is_within(location, root) else location)
        except OSError:
            continue  # gone, which the second snapshot shows
    return sorted(written, key=lambda path: ("-packages/" in path or "node_modules/" in path, path))[:MOST]
