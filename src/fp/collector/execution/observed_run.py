"""Snapshot, run, snapshot."""

import contextlib
import os
import signal
import tempfile
import time
from typing import Callable, Dict, List, Optional

from fp.collector import processes
from fp.collector.channel import Recorder
from fp.collector.context import ProbeContext
from fp.collector.disposable import disposable_folder
from fp.collector.execution.command import CommandResult
from fp.collector.execution.ignored_use import IgnoredFileWatch
from fp.collector.execution.observer import RunObserver
from fp.collector.execution.rewritten import rewritten_files
from fp.collector.interface import parts, search_path_of
from fp.collector.secret_files import Secrets, secrets_of
from fp.collector.snapshot import take_snapshot
from fp.collector.tracing.tracer import TraceResult
from fp.collector.workdir import require_workdir
from fp.collector.worktree.walk import root_of
from fp.git.repository import find_root
from fp.protocol import portable
from fp.protocol.requests import Command, RunCommand
from fp.redaction import redact
from fp.redaction.known import as_printed, distinctive
from fp.runners.results import Results
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import is_within
from fp.util.text import utc_time

MOST = 100
LONGEST_REASON = 200
MARKS = ("focused", "cached", "retried", "snapshots")


def timestamp() -> str:
    """Return the time now, with its microseconds."""
    now = time.time()
    return utc_time(now).replace("Z", f".{int(now % 1 * 1e6):06d}Z")


def record_argv(recorder: Recorder, context: ProbeContext, command: Command) -> Secrets:
    """Record the argv, masked. Return every value that must not be seen in output."""
    secrets = secrets_of(context)
    masked = redact.scrub_argv(command.argv, distinctive(secrets.values))
    _record(recorder, argv=masked, argv_masked=masked != list(command.argv))
    secrets.add([part for pair in zip(command.argv, masked) for part in redact.masked_parts(*pair)])
    return secrets


def record_not_started(recorder: Recorder, reason: str) -> None:
    _record(recorder, reason=reason, outcome="not_started")


def _record(recorder: Recorder, **fields: object) -> None:
    for name, value in fields.items():
        recorder.record(["run", name], value)


def record_run(
    recorder: Recorder,
    context: ProbeContext,
    command: Command,
    find_obstacle: Callable[[ProbeContext], Optional[str]] = lambda context: None,
    end_leftovers: bool = False,
) -> None:
    """Record a snapshot, the run, and another snapshot. `find_obstacle` may give a reason not to start."""
    secrets = record_argv(recorder, context, command)
    root = root_of(context)
    cwd = os.path.realpath(os.path.join(root, command.cwd or context.workdir))
    if command.cwd == context.settings.project.folder and not os.path.isdir(cwd) and not find_root(context.workdir):
        cwd = context.workdir  # a copy of that folder alone
    search_path = search_path_of(context)
    program = subprocesses.which(command.argv[0], search_path, cwd)
    target = context.target._replace(added={**context.target.added, "PATH": search_path})
    for watcher in parts("run").values():
        target = watcher.before_run(context, target, program)
    before = context.at(target, keeps_stamps=True)

    _record(recorder, cwd=os.path.relpath(cwd, root), program=program and before.scrub(program), junit=command.junit)
    take_snapshot(recorder, before, "before")
    if not (is_within(cwd, root) and os.path.isdir(cwd)):
        return record_not_started(recorder, f"the folder {command.cwd} is not in this checkout")
    reason = find_obstacle(before)
    if reason:
        return record_not_started(recorder, reason)

    with contextlib.ExitStack() as cleanup:
        folder = cleanup.enter_context(disposable_folder("fp-watch-", tempfile.gettempdir()))
        observer = RunObserver(before, command, cwd, folder)
        ignored = IgnoredFileWatch(before, folder)
        with ignored.watch.watching():
            result = _execute(recorder, before, command, cwd, observer, secrets)
        if end_leftovers and result.group:
            cleanup.callback(subprocesses.signal_group, result.group, signal.SIGKILL)
        if result.outcome != "not_started":
            trace = observer.tracer.trace() if observer.tracer else None
            if trace:
                _record_trace(recorder, before, trace)
            _record(recorder, left_behind=_left_behind(before, result.group))
            results = observer.results(result.output)
            _record(recorder, ignored=ignored.fact(results.sources))
            _record(recorder, **observer.surroundings(result, trace))
            _record_results(recorder, before, observer, results)
    return None


def _execute(
    recorder: Recorder, context: ProbeContext, command: Command, cwd: str, observer: RunObserver, secrets: Secrets
) -> CommandResult:
    wanted = {**context.target.added, **observer.variables, "PWD": cwd}
    added = {name: value for name, value in wanted.items() if context.environ.get(name) != value}
    _record(recorder, added_env={name: context.scrub(value) for name, value in added.items()}, started_at=timestamp())
    recorder.started()
    result = observer.run(recorder, secrets, command.timeout)
    if result.exit_code == 127 and result.reason and context.target.login.problem:
        result = result._replace(reason=f"{result.reason} ({context.target.login.problem}, so PATH may lack folders)")
    _record(recorder, seconds=result.seconds, finished_at=timestamp())
    _record(recorder, exit_code=result.exit_code, signal=result.signal, reason=result.reason, outcome=result.outcome)
    return result


def _record_trace(recorder: Recorder, context: ProbeContext, trace: TraceResult) -> None:
    touched = context.keep(portable.dumps(trace.touched))
    _record(recorder, trace={"tracers": trace.tracers, "without_strace": trace.without_strace, "touched": touched})
    recorder.share(context.objects)


def _record_results(recorder: Recorder, before: ProbeContext, observer: RunObserver, results: Results) -> None:
    root = root_of(before)
    after = before.at(before.target)
    for watcher in parts("run").values():
        target, fields = watcher.after_run(before, observer, results)
        _record(recorder, **fields)
        if target != before.target:
            after = before.at(target)
    _record(recorder, old_modules=observer.old_modules()[:MOST], plugins=sorted(results.plugins))
    _record(recorder, **_test_results(after, results, root))
    take_snapshot(recorder, after, "after")
    _record(recorder, rewritten=rewritten_files(before, after)[:MOST])


def _test_results(context: ProbeContext, results: Results, root: str) -> Dict[str, object]:
    """Return the receipt's fields for the per-test results, masked."""
    known = as_printed(distinctive(context.secrets))

    def clean(text: str) -> str:
        return redact.scrub(text.replace(root, "<checkout>"), known)

    fields: Dict[str, object] = {"tests_unknown": clean(results.problems[0])} if results.problems else {}
    fields["unwatched"] = {runner: clean(reason)[: 2 * LONGEST_REASON] for runner, reason in results.unwatched.items()}
    if results.sources:
        cleaned = Results()  # masking can give two tests one id, and the worse must stand
        for test, (outcome, reason) in results.tests.items():
            cleaned.add(clean(test), outcome, clean(reason)[:LONGEST_REASON])
        tests = {"source": "+".join(sorted(results.sources)), "counts": results.counts()}
        marks = {mark: sorted(map(clean, getattr(results, mark)))[:MOST] for mark in MARKS}
        listing = context.keep_listing(cleaned.tests)
        fields["tests"] = {**tests, "results": listing, "narrowed_by": results.narrowed_by, **marks}
    if context.command and context.command.watched_lines:
        ran = {
            path: {line: sorted(map(clean, tests)) for line, tests in lines.items()}
            for path, lines in results.lines.items()
        }
        unseen = {path: clean(reason) for path, reason in results.unseen_lines.items()}
        coverage = {"watched": context.command.watched_lines, "ran": ran, "unseen": unseen}
        fields["coverage"] = context.keep(portable.dumps(coverage))
    return fields


def _left_behind(context: ProbeContext, group: Optional[int]) -> List[str]:
    """Return the command line of each process that is still in the command's group."""
    if group is None or not subprocesses.signal_group(group, 0):
        return []
    try:
        members = [process for process in processes.running(context) if process.group == group]
    except StepError:
        return [f"process group {group}"]
    return [processes.command_line(context, process) for process in members[:MOST]]


def run_job(recorder: Recorder, context: ProbeContext, request: RunCommand) -> None:
    require_workdir(context)
    record_run(recorder, context, request.command)
