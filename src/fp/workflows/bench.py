"""For `fp explain`: runs one side's command in a throwaway checkout on its own host."""

import functools
import io
from dataclasses import dataclass
from typing import Any

from msgspec import Struct

from fp.checks import tree
from fp.checks.findings import Side
from fp.errors import HostError, UsageError
from fp.inventory.model import LOCAL, Host
from fp.receipts.model import Outcome, Run
from fp.transport.conversation import read_json
from fp.workflows import commits
from fp.workflows.commits import Commit
from fp.workflows.planning import commit_of
from fp.workflows.suspects import File, State, recorded_state
from fp.workflows.visit import ask, with_data
from fp.workflows.workspace import Workspace

MOST_FILE_BYTES = 256 << 20


class _Ending(Struct, frozen=True):
    outcome: Outcome
    exit_code: int | None
    signal: int | None


@dataclass(frozen=True)
class Bench:
    space: Workspace
    side: Side
    host: Host
    commit: Commit
    argv: list[str]
    timeout: float | None

    @classmethod
    def of(cls, space: Workspace, side: Side, argv: list[str], timeout: float | None) -> "Bench":
        receipt, git, title = side.receipt, side.facts.git, side.stored.id
        if receipt.host != LOCAL and receipt.host not in space.inventory.hosts:
            raise UsageError(f"{title} is of {receipt.host}, which is not in the inventory, so it cannot be run again.")
        if not git or not side.facts.tree or git.dirty_count > len(git.dirty):
            raise UsageError(f"{title} does not list its uncommitted changes in full, so its files cannot be rebuilt.")
        return cls(space, side, space.host(receipt.host), commit_of(space, side.stored), argv, timeout)

    def _request(self, job: str, **more: Any) -> dict[str, Any]:
        facts, replay = self.side.facts, self.side.receipt.replay
        assert facts.git and facts.tree
        is_fresh = replay is not None and not replay.in_place
        uncommitted = [path for path, state in facts.git.dirty.items() if state not in ("moved", "empty")]
        own = [*uncommitted, *(tree.ignored_paths(self.side) or ()), *facts.tree.test_config]
        from_workdir = [path for path in own if not path.startswith("../")] if not is_fresh else []
        if replay and replay.with_changes and is_fresh:
            raise UsageError(f"{self.side.stored.id} was a replay with changes, which are not on its host any more.")
        setup = self.host.setup if is_fresh else None
        return self.space.request(
            self.host, job, parcels=self.commit.parcels, from_workdir=from_workdir, setup=setup, **more
        )

    def files(self, paths: list[str]) -> dict[str, File]:
        """This side's versions of those paths that may leave their host."""
        found: dict[str, File] = {}
        if paths:
            supply, room = commits.supplier_of(self.space, self.commit, {}), MOST_FILE_BYTES
            with self.space.connector.talk(self.host, self._request("extract", paths=paths), None) as talk:
                for frame, data in with_data(talk):
                    if frame.kind != "file":
                        supply(talk, frame)
                    elif (room := room - len(data)) >= 0:
                        path, mode = read_json(frame, tuple[str, str])
                        found[path] = mode, data
        return found

    def run(self, change: State) -> str:
        """How the command ends. Raises HostError if the experiment itself fails."""
        state, recorded = recorded_state(self.side) | change, self.side.receipt.run
        assert recorded
        request = self._request(
            "experiment",
            argv=self.argv,
            cwd=recorded.cwd,
            timeout=self.timeout,
            variables=state.variables,
            umask=state.umask or "022",
            limits=state.limits,
            install=state.install,
            changes={path: file and file[0] for path, file in state.files.items()},
        )
        files = {path: functools.partial(io.BytesIO, file[1]) for path, file in state.files.items() if file}
        supplier = commits.supplier_of(self.space, self.commit, files)

        def work(host: Host) -> _Ending:
            ending: _Ending = ask(self.space, host, request, _Ending, None, supplier)
            return ending

        (ending,) = self.space.connector.each([self.host], work)
        if not ending or self.space.connector.interrupted:
            raise HostError("interrupted")
        return Run(argv=self.argv, outcome=ending.outcome, exit_code=ending.exit_code, signal=ending.signal).ending
