"""For `fp explain`: rebuilds one side in a throwaway checkout, with some things changed, and runs the command."""

import contextlib
import io
import os
import signal
import tempfile
from typing import Any, Dict, List, Optional

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.execution.observer import RunObserver
from fp.collector.experiments import packages, place, survey
from fp.collector.experiments.conditions import AppliedConditions
from fp.collector.experiments.departures import Departures
from fp.collector.experiments.rewind import Rewind
from fp.collector.probes.sockets import served_addresses
from fp.collector.sandbox.checkout import apply_changes, inside, scratch_folder
from fp.collector.sandbox.environment import prepare_environment, refuse_old_paths
from fp.collector.sandbox.services import running_services
from fp.collector.secret_files import secrets_of
from fp.collector.workdir import require_workdir
from fp.collector.worktree.walk import root_of
from fp.project import file_kinds
from fp.protocol.experiment import IN_WORKDIR, OUTPUT_KEPT, Conditions, Observation, key_of
from fp.protocol.messages import Message
from fp.protocol.requests import Command, ExtractFiles, RunExperiment, Services
from fp.redaction import redact
from fp.redaction.known import as_printed, distinctive, secret_values
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import is_within, stamp

LARGEST_MOVED_FILE = 16 << 20
_MOST_LISTED = 8  # folders whose entries an observation has


def extract_job(channel: ControllerChannel, old: ProbeContext, request: ExtractFiles) -> None:
    """Send this side's version of some files, unless they may hold secrets, and of some packages."""
    known = secret_values(old.environ)
    with scratch_folder(old) as scratch, contextlib.ExitStack() as cleanup:
        root = place.rebuild(channel, old, request.source, Conditions(), scratch, cleanup)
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
        if not request.packages:
            return
        context = prepare_environment(channel, old, root, scratch, request.source, _forget).context
        for package in request.packages:
            archive = packages.zip_package(context, package)
            if archive:
                channel.send_file(io.BytesIO(archive), ["/" + package, "100644"])


def _forget(name: str, value: object) -> None:
    """Drop a note of the preparation, for which an experiment has no receipt."""


def experiment_job(channel: ControllerChannel, login: ProbeContext, request: RunExperiment) -> None:
    """Answer with what each try of the command showed. The first also has what was seen of the throwaway itself."""
    conditions = request.conditions
    recorded = set(conditions.only_variables or login.environ)
    old = login.at(login.target._replace(environ={n: v for n, v in login.environ.items() if n in recorded}))
    if conditions.umask:
        os.umask(int(conditions.umask, 8))
    with scratch_folder(old) as scratch, contextlib.ExitStack() as cleanup:
        experiment = _Experiment(channel, old, request, scratch)
        first, *rest = experiment.run(cleanup)
    lost = sorted(recorded - {*login.environ, *conditions.variables})
    channel.tell(Message.ANSWER, [first._replace(lost_variables=lost, above=place.entries_above(old)), *rest])


class _Experiment:
    def __init__(self, channel: ControllerChannel, old: ProbeContext, request: RunExperiment, scratch: str) -> None:
        self._channel = channel
        self._old = old
        self._request = request
        self._scratch = scratch
        self._earlier = list(served_addresses(old))
        self._of_the_throwaway: Dict[str, Any] = {}  # fields of the first observation
        self._changed_files: Dict[str, Optional[int]] = {}  # each with its stamp

    def run(self, cleanup: contextlib.ExitStack) -> List[Observation]:
        request, schedule = self._request, self._request.schedule
        applied = AppliedConditions(request.conditions, self._channel, self._prepare(cleanup), self._scratch, cleanup)
        for asked in request.surveys:
            states, variables = survey.states(applied.context, asked), survey.variables(applied.context, asked)
            self._of_the_throwaway.update(surveyed=states, variables=variables)
        rewind = self._rewind(applied.context)
        first = self._try(applied, schedule.traced[0])
        seen = [
            first._replace(not_held={**applied.not_held, **self._rewritten(applied.context)}, **self._of_the_throwaway)
        ]
        if schedule.stops_if_green == (first.exit_code == 0):
            return seen
        for is_traced in schedule.traced[1:]:
            if self._channel.stop.is_set() or not (rewind and rewind.rewind()):
                break
            seen.append(self._try(applied, is_traced))
        return seen

    def _prepare(self, cleanup: contextlib.ExitStack) -> ProbeContext:
        channel, old, request, conditions = self._channel, self._old, self._request, self._request.conditions
        if conditions.place == IN_WORKDIR:
            require_workdir(old)
            return old
        refuse_old_paths(old, request.command)
        root = place.rebuild(channel, old, request.source, conditions, self._scratch, cleanup)
        departures = Departures(old, root)
        folders = ["", *(path for path in conditions.as_it_is[:_MOST_LISTED] if path != ".git")]
        if request.schedule.compares_workdir:
            self._of_the_throwaway["departures"] = departures.find()
        if request.schedule.compares_workdir or conditions.as_it_is:
            self._of_the_throwaway["entries"] = {folder: departures.entries(folder) for folder in folders}
        place.copy_from_workdir(old, root, conditions, self._scratch)
        apply_changes(channel, root, request.source.changes)
        self._changed_files = {path: _stamp(inside(root, path)) for path in request.source.changes}
        return prepare_environment(channel, old, root, self._scratch, request.source, _forget).context

    def _rewind(self, context: ProbeContext) -> Optional[Rewind]:
        request, root = self._request, root_of(context)
        if len(request.schedule.traced) < 2 or request.conditions.place == IN_WORKDIR:
            return None
        own = [*request.source.from_workdir, *request.source.carry, *request.conditions.as_it_is, ".git/index"]
        folders = [self._scratch] if is_within(root, self._scratch) else [self._scratch, root]
        try:
            return Rewind(folders, [f"{root}/{path}" for path in own], tempfile.mkdtemp(dir=self._scratch))
        except OSError:
            return None

    def _rewritten(self, context: ProbeContext) -> Dict[str, str]:
        """Return the keys of the changed files that are no longer as the experiment left them."""
        root, reason = root_of(context), "the build or the command wrote that file again"
        paths = (path for path, before in self._changed_files.items() if _stamp(f"{root}/{path}") != before)
        return {key_of("files", path): reason for path in paths}

    def _try(self, applied: AppliedConditions, is_traced: bool) -> Observation:
        request = self._request
        services = Services() if request.conditions.without_services else request.source.services
        with running_services(self._channel, applied.context, services, self._earlier, _forget) as context:
            folder = tempfile.mkdtemp(prefix="fp-watch-", dir=self._scratch)
            with applied.checking(context):
                return _observe(self._channel, context, request.command._replace(trace=is_traced), folder)


def _stamp(path: str) -> Optional[int]:
    return stamp(os.lstat(path)) if os.path.lexists(path) else None


def _observe(channel: ControllerChannel, context: ProbeContext, command: Command, folder: str) -> Observation:
    cwd = os.path.realpath(os.path.join(root_of(context), command.cwd or "."))
    if not is_within(cwd, root_of(context)):
        raise StepError(f"the folder {command.cwd} is not in this checkout")
    observer = RunObserver(context, command, cwd, folder)
    result = observer.run(channel, secrets_of(context), command.timeout)
    trace = observer.tracer.trace() if observer.tracer else None
    if result.group:
        subprocesses.signal_group(result.group, signal.SIGKILL)
    known = as_printed(distinctive(context.secrets))
    tests = {redact.scrub(test, known): outcome for test, (outcome, _) in observer.results(result.output).tests.items()}
    output = (result.output[-OUTPUT_KEPT:].decode(errors="replace") or result.reason or "").replace(cwd + "/", "")
    more = {**(trace._asdict() if trace else {}), **observer.surroundings(result, trace)}
    return Observation(result.outcome, result.exit_code, result.signal, tests, output, [], {}, {}, **more)
