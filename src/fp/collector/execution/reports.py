"""Reads reports as a command writes them, so that a later runner cannot overwrite an earlier one's results."""

import contextlib
import glob
import os
import re
import select
import stat
import time
from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

from fp.collector.execution.background import in_background
from fp.runners import RUNNERS, junit
from fp.runners.results import JUNIT, Case, Results, flat_id, numbered
from fp.runners.runner import LARGEST_REPORT, Launch, ParsedReport
from fp.util.errors import StepError, reason_for
from fp.util.files import read_bytes

_POLL_SECONDS = 0.05
_TIME_SHARE = 30  # searching for reports takes one part in so many of a run's time, at most
_CLOCK_SKEW_SECONDS = 60  # that a file server may have
_DECLARATION = b"<?xml "


class ReportFiles:
    """Each version of the files that match some globs, except the version that was there before the run."""

    def __init__(self, globs: Sequence[str], parse: Callable[[str], List[Case]], not_before: float = 0) -> None:
        self.reports: List[ParsedReport] = []  # in the order in which they were written
        self.problems: Dict[str, str] = {}  # by path, why its last version cannot be read
        self._globs = globs
        self._parse = parse
        self._not_before = not_before
        self._stamps = self._search()
        self._next_look = 0.0

    def _search(self) -> Dict[str, Tuple[float, int, int]]:
        stamps = {}
        for path in {os.path.normpath(path) for pattern in self._globs for path in glob.glob(pattern, recursive=True)}:
            with contextlib.suppress(OSError):
                status = os.stat(path)
                if stat.S_ISREG(status.st_mode):
                    stamps[path] = status.st_mtime, status.st_ino, status.st_size
        return stamps

    def look(self, is_last: bool) -> None:
        started = time.monotonic()
        if started < self._next_look and not is_last:
            return
        changed = [(stamp, path) for path, stamp in self._search().items() if self._stamps.get(path) != stamp]
        self._next_look = started + _TIME_SHARE * (time.monotonic() - started)
        for stamp, path in sorted(changed):
            self._stamps[path] = stamp
            try:
                if stamp[0] < self._not_before:
                    raise StepError("it is older than this run, so it may be a copy of an earlier run's")
                self._add(ParsedReport(path, self._parse(path)))
                self.problems.pop(path, None)
            except (StepError, OSError) as error:  # it may be half written, and then changes again
                self.problems[path] = reason_for(error)

    def _add(self, report: ParsedReport) -> None:
        """Add a version. Surefire writes a file again after each retry, which takes back the failure in it."""
        retried = {case.test for case in report.cases if case.is_retried and case.outcome == "passed"}
        for earlier in self.reports:
            if retried and earlier.path == report.path:
                earlier.cases[:] = [case for case in earlier.cases if case.test not in retried]
        self.reports.append(report)

    def first_problem(self, cwd: str) -> Optional[str]:
        for path, reason in sorted(self.problems.items()):
            return f"{os.path.relpath(path, cwd)} cannot be read: {reason}"
        return None


class ReportWatch:
    """Follows the reports that `--junit` names, those that runners write anyway, and those that go to fp's pipe."""

    def __init__(self, launch: Launch, promised: Optional[str]) -> None:
        """`promised` is a file, a folder or a glob."""
        os.mkfifo(launch.junit_pipe)
        self._launch = launch
        self._promised = promised
        self._piped = bytearray()
        globs = []
        if promised:
            for name in {promised, glob.escape(promised)}:
                pattern = os.path.join(glob.escape(launch.cwd), name)
                globs += [pattern, pattern + "/**/*.xml"]
        self._promised_files = ReportFiles(globs, lambda path: junit.parse(read_bytes(path, LARGEST_REPORT)))
        self._files_of = {
            runner.name: ReportFiles(
                runner.report_globs(launch), runner.parse_report, launch.started_at - _CLOCK_SKEW_SECONDS
            )
            for runner in RUNNERS
        }

    @contextlib.contextmanager
    def reading(self) -> Iterator[None]:
        fd = os.open(self._launch.junit_pipe, os.O_RDWR | os.O_NONBLOCK)  # as a writer too, so that it never ends

        def follow(ended: int) -> None:
            while ended not in select.select([fd, ended], [], [], _POLL_SECONDS)[0]:
                self._look(fd, is_last=False)

        try:
            with in_background(follow):
                yield
        finally:
            self._look(fd, is_last=True)
            os.unlink(self._launch.junit_pipe)
            os.close(fd)

    def _look(self, fd: int, is_last: bool) -> None:
        with contextlib.suppress(BlockingIOError):
            self._piped += os.read(fd, 1 << 20)
        for files in (self._promised_files, *self._files_of.values()):
            files.look(is_last)

    def _piped_reports(self) -> List[bytes]:
        return [_DECLARATION + document for document in bytes(self._piped).split(_DECLARATION) if document]

    def add_runners_results(self, launch: Launch, results: Results) -> None:
        """Have each runner read its notes and its reports."""
        launch = launch._replace(piped=self._piped_reports())
        for runner in RUNNERS:
            files = self._files_of[runner.name]
            runner.read(launch._replace(reports=files.reports), results)
            problem = files.first_problem(launch.cwd)
            if problem:
                results.unwatched[runner.name] = problem

    def add_junit_results(self, results: Results) -> None:
        """Add the promised reports and pytest's piped ones. Only a test that pytest's plugin noted keeps its id."""
        problem = self._promised_files.first_problem(self._launch.cwd)
        if problem:
            results.problems.append(problem)
        elif self._promised and not self._promised_files.reports:
            results.problems.append(f"this run did not write {self._promised}")
        reports = _with_distinct_ids(self._promised_files.reports)
        _drop_duplicates(results, [case for report in reports for case in report])
        for document in self._piped_reports():
            if junit.BUN_SIGN not in document[:200]:
                try:
                    reports.append(numbered(junit.parse(document)))
                except StepError as error:
                    results.problems.append(f"a report from pytest cannot be read: {error}")
        known = {flat_id(test): test for test in results.tests}
        if reports and not results.sources:
            results.sources.add(JUNIT)
        for test, outcome, reason, is_retried in (case for report in reports for case in report):
            if flat_id(test) not in known:
                results.sources.add(JUNIT)
            results.add(known.get(flat_id(test), test), outcome, reason)
            if is_retried and outcome == "passed":
                results.retried.add(test)


def _with_distinct_ids(reports: List[ParsedReport]) -> List[List[Case]]:
    """Return each file's first version as one numbered list, then each file's second version, and so on."""
    rounds: Dict[int, List[Case]] = {}
    versions: Dict[str, int] = {}
    for path, cases in sorted(reports, key=lambda report: report.path):
        versions[path] = versions.get(path, 0) + 1
        rounds.setdefault(versions[path], []).extend(cases)
    return [numbered(cases) for cases in rounds.values()]


def _drop_duplicates(results: Results, reported: List[Case]) -> None:
    """Drop the results of each runner that the report is from, so that no test counts twice.

    Reporters spell ids in many ways, and agree only on the last word of a test's own name.
    """

    def last_word(test: str) -> str:
        return "".join(re.findall(r"\w+", re.sub(r" #\d+$", "", test))[-1:])

    if not reported:
        return
    words = {last_word(case.test) for case in reported}
    has_failure = any(case.outcome == "failed" for case in reported)
    for source in results.sources - {"pytest"}:
        own = {test: results.tests[test][0] for test, other in results.source_of.items() if other == source}
        is_hiding = not has_failure and {"failed", "not_run"}.intersection(own.values())
        if not is_hiding and 10 * sum(last_word(test) in words for test in own) >= 9 * len(own):
            results.sources.remove(source)
            for test in own:
                del results.tests[test]
