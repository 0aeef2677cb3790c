"""For `fp explain`: runs one side's command in a throwaway checkout on its own host."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import cast

from fp.checks.ignored import ignored_paths
from fp.checks.model import Side
from fp.ecosystems.interface import ReplayModel
from fp.inventory.model import Host
from fp.protocol.experiment import Conditions, Observation, Schedule, Survey
from fp.protocol.messages import Message
from fp.protocol.requests import Command, ExtractFiles, RunExperiment, Services, Source
from fp.remote.client import ignore, query, run_on_host
from fp.remote.commits import Commit
from fp.remote.recording import snapshot_in_memory
from fp.transport.session import HostSession, Received
from fp.util.errors import HostError, UsageError
from fp.workflows.explain.model import Overrides
from fp.workflows.explain.recorded import recorded_state
from fp.workflows.replay.planning import commit_of
from fp.workflows.throwaway import File, Overlay, Throwaway, changes_of, products_of
from fp.workspace.model import Workspace

MOST_FILE_BYTES = 256 << 20
_QUIET = dict.fromkeys((Message.STDOUT, Message.STDERR, Message.SETUP_OUTPUT, Message.STEP), ignore)


@dataclass(frozen=True)
class ExperimentRunner:
    workspace: Workspace
    side: Side
    host: Host
    commit: Commit
    argv: list[str]
    timeout: float | None
    given: Conditions = field(default_factory=Conditions)  # what `--env` adds to the recorded state

    @classmethod
    def of(cls, workspace: Workspace, side: Side, argv: list[str], timeout: float | None) -> "ExperimentRunner":
        """Make the runner of a side, or raise if that side cannot be rebuilt."""
        receipt = side.receipt
        git = side.facts.git
        title = side.stored.id
        if not (host := workspace.host_of(side.stored)):
            raise UsageError(f"{title} is of {receipt.host}, which is not in the inventory, so it cannot be run again.")
        if not git or not side.facts.tree or git.dirty_count > len(git.dirty):
            raise UsageError(f"{title} does not list its uncommitted changes in full, so its files cannot be rebuilt.")
        return cls(workspace, side, host, commit_of(workspace, side.stored), argv, timeout)

    def _throwaway(self, files: Overlay) -> Throwaway:
        model = ReplayModel(self.side, self.argv, ".", is_exact=True)
        return Throwaway(self.workspace, self.commit, changes_of(files), lambda: model, products_of(self.side))

    def _source(self, throwaway: Throwaway) -> Source:
        """Say what the checkout is made of. A run in a workdir also gets that workdir's own files."""
        facts = self.side.facts
        replay = self.side.receipt.replay
        assert facts.git and facts.tree
        if replay and not replay.in_place:
            if replay.with_changes:
                title = self.side.stored.id
                raise UsageError(f"{title} was a replay with changes, which are not on its host any more.")
            return throwaway.source(self.host)._replace(carry=replay.carried)
        uncommitted = [path for path, state in facts.git.dirty.items() if state not in ("moved", "empty")]
        own = [*uncommitted, *(ignored_paths(self.side) or ()), *facts.tree.test_config]
        inside = [path for path in own if not path.startswith("../")]
        return Source(
            self.commit.descriptions,
            throwaway.changes.modes,
            inside,
            may_build=False,
            services=self.host.services or Services(),
        )

    def files_changed_since(self) -> list[str]:
        """List the run's uncommitted files that its workdir no longer has as they were. Experiments copy from there."""
        git, then = self.side.facts.git, self.side.files
        if not git or not git.dirty or then is None or self.side.receipt.is_fresh_replay:
            return []
        try:
            now = Side(self.host.name, *snapshot_in_memory(self.workspace, self.host)).files
        except HostError:
            return []
        return [path for path in git.dirty if now is not None and now.get(path) != then.get(path)]

    def files(self, paths: list[str], packages: list[str]) -> dict[str, File]:
        """Fetch this side's versions of those that may leave their host."""
        found: dict[str, File] = {}

        def keep_file(session: HostSession, message: Received) -> None:
            if len(message.data) + sum(len(file.content) for file in found.values()) <= MOST_FILE_BYTES:
                path, mode = message.json(tuple[str, str])
                found[path] = File(mode, message.data)

        if paths or packages:
            throwaway = self._throwaway({})
            request = ExtractFiles(self._source(throwaway), paths, packages)
            run_on_host(
                self.workspace, self.host, request, None, {**throwaway.handlers(), **_QUIET, Message.FILE: keep_file}
            )
        return found

    def run(
        self, change: Overrides, only: Sequence[str], schedule: Schedule, survey: Survey | None = None
    ) -> list[Observation]:
        """Run the command with these overrides, and return what each try showed. The host may make fewer.

        It raises HostError if the experiment itself fails.
        """
        run = self.side.receipt.run
        assert run
        throwaway = self._throwaway(change.files)
        request = RunExperiment(
            Command(self.argv, run.cwd, self.timeout, run.junit, only=only),
            self._source(throwaway),
            recorded_state(self.side).plus(self.given).plus(change.conditions),
            [survey] if survey else [],
            schedule,
        )
        handlers = {**throwaway.handlers(), **_QUIET}
        (seen,) = self.workspace.connector.each(
            [self.host], lambda host: query(self.workspace, host, request, list[Observation], None, handlers)
        )
        if not seen or self.workspace.connector.interrupted:
            raise HostError("interrupted")
        return cast(list[Observation], seen[: len(schedule.traced)])
