"""Attaches each runner to a command, and reads afterwards which interpreters and tests it saw."""

import json
import os
import time
from typing import List, Mapping, Optional, Tuple

from fp.collector.channel import Recorder
from fp.collector.context import Fact, ProbeContext
from fp.collector.execution.command import CommandResult, execute
from fp.collector.execution.refused_writes import refused_writes
from fp.collector.execution.reports import ReportWatch
from fp.collector.execution.server_watch import ServerWatch
from fp.collector.interface import parts, search_path_of
from fp.collector.secret_files import Secrets
from fp.collector.tracing.tracer import Tracer, TraceResult
from fp.collector.worktree.walk import worktree_of
from fp.protocol.entries import ADDRESS
from fp.protocol.requests import Command
from fp.runners import RUNNERS, javascript, lines
from fp.runners.notes import notes
from fp.runners.results import Results
from fp.runners.runner import Launch
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.text import without_colour

_WHOLE = "notes-are-whole"  # a hook that cannot write a note removes this file


def _addition(old: str, new: str) -> Tuple[str, str]:
    """Return what was put before or after a variable's value, and the character between the two."""
    if old and new.startswith(old):
        return new[len(old) + 1 :], new[len(old) : len(old) + 1]
    if old and new.endswith(old):
        return new[: -len(old) - 1], new[-len(old) - 1]
    return new, " " if " " in new else os.pathsep


def _write_files(folder: str, texts: Mapping[str, str]) -> None:
    try:
        for name, text in texts.items():
            with open(os.path.join(folder, name), "wb") as file:
                file.write(text.encode())
    except OSError as error:
        raise StepError(f"cannot write to {os.path.dirname(folder)}: {error.strerror}; set TMPDIR in `init`") from None


class RunObserver:
    def __init__(self, context: ProbeContext, command: Command, cwd: str, folder: str) -> None:
        """`folder` is empty, and is removed after the run."""
        hooks = (path for path in context.assets if "/assets/" in path and (command.trace or "/tracing/" not in path))
        _write_files(folder, {_WHOLE: "", **{os.path.basename(path): context.assets[path] for path in hooks}})
        self._context = context
        self.folder = folder
        self.started_ns = os.stat(folder).st_mtime_ns
        environ = context.full_environ
        worktree = worktree_of(context)
        in_use = [name for name, watcher in parts("run").items() if watcher.is_in_use(context)]
        launch = Launch(
            command.argv, cwd, environ, folder, folder + "/junit.xml", in_use, worktree.root, worktree.files
        )
        self._launch = launch._replace(started_at=time.time(), watched_lines=command.watched_lines)
        self._reports = ReportWatch(self._launch, command.junit)
        self.variables = lines.attach(self._launch)
        environ.update(self.variables)  # so that these are not hidden with the runners' own
        self.variables["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, environ.get("PYTHONPATH")]))
        for prepare in (javascript.attach, *(runner.prepare for runner in RUNNERS)):
            self.variables.update(prepare(self._launch._replace(environ={**environ, **self.variables})))
        additions = {
            name: _addition(environ.get(name, ""), value)
            for name, value in self.variables.items()
            if environ.get(name) != value
        }
        _write_files(folder, {"additions.json": json.dumps(additions)})  # the hooks hide these from the tests
        self.tracer = Tracer(context, folder) if command.trace else None
        self._servers = ServerWatch(context, folder)
        self._is_narrowed = bool(command.only)
        files = sorted({test.partition("::")[0] for test in command.only})
        paths = [os.path.join(worktree.root, file) for file in files]
        wanted = {"tests": list(command.only), "files": paths if all(map(os.path.isfile, paths)) else []}
        _write_files(folder, {"options.json": json.dumps({"keeps_going": command.keeps_going, **wanted})})

    def run(self, recorder: Recorder, secrets: Secrets, timeout: Optional[float]) -> CommandResult:
        """Run the command. One that cannot be started must fail as it does without strace."""
        context, argv, cwd = self._context, list(self._launch.argv), self._launch.cwd
        if self.tracer and subprocesses.which(argv[0], search_path_of(context), cwd):
            argv = self.tracer.strace.wrap_argv(argv)
        environ = {**context.full_environ, **self.variables, "PWD": cwd}
        with self._reports.reading(), self._servers.watching():
            return execute(recorder, argv, cwd, environ, secrets, timeout)

    def results(self, output: bytes) -> Results:
        results = Results()
        self._reports.add_runners_results(self._launch._replace(output=output), results)
        if not os.path.exists(os.path.join(self._launch.folder, _WHOLE)):
            reason = f"the disk of {os.path.dirname(self._launch.folder)} filled up, or fp's notes there were removed"
            results.unwatched.update(dict.fromkeys(results.sources or ["the tests"], reason))
            results.tests = {test: result for test, result in results.tests.items() if result[0] == "failed"}
            results.sources = results.sources if results.tests else set()
            results.source_of = {test: results.source_of[test] for test in results.tests}
        self._reports.add_junit_results(results)
        lines.read(self._launch, results)
        if self._is_narrowed:
            results.narrowed_by = "fp's own selection"
        return results

    def surroundings(self, result: CommandResult, trace: Optional[TraceResult]) -> Fact:
        """Return the servers that the command used, and the writes that it was refused."""
        output = without_colour(result.output.decode(errors="replace"))
        has_failed = result.exit_code != 0
        traced = [item.name for item in trace.touched if item.kind == ADDRESS and item.is_there] if trace else []
        return {
            "servers": self._servers.servers(output, has_failed, traced),
            "refused_writes": refused_writes(self._context, output) if has_failed else {},
        }

    def old_modules(self) -> List[str]:
        """Return what a replay imported from the host's own checkout."""
        return sorted({path for (path,) in notes(self._launch.folder, "old-modules")})
