"""A receipt: one host's snapshot, and for a command also its run and a second snapshot."""

import signal
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from fp.receipts.facts import Digest, GitId, Snapshot

SCHEMA = "fp.receipt/1"
Kind = Literal["snapshot", "run", "replay"]
Outcome = Literal["exited", "signalled", "timed_out", "not_started", "lost"]
_PYTHON_TOPICS = ("python", "packages", "imports")
_ENVIRONMENT_TOPICS = (*_PYTHON_TOPICS, "node")


class Connection(Struct, frozen=True):
    via: str  # "ssh", "openssh", "command", "local", or "file" for the one-file collector
    address: str | None = None
    host_key: str | None = None


class Tests(Struct, frozen=True):
    source: str
    counts: dict[str, int]
    results: Digest


class Run(Struct, frozen=True):
    argv: Annotated[list[str], Meta(min_length=1)]
    argv_masked: bool = False
    cwd: str = "."
    program: str | None = None
    junit: str | None = None
    added_env: dict[str, str] = {}
    started_at: str | None = None
    finished_at: str | None = None
    seconds: float | None = None
    outcome: Outcome = "lost"
    exit_code: int | None = None
    signal: int | None = None
    reason: str | None = None
    log: Digest | None = None
    log_bytes: int = 0
    tests: Tests | None = None
    tests_unknown: str | None = None
    environment: Literal["before", "after"] = "before"
    interpreter_unknown: str | None = None
    rewritten: list[str] = []
    left_behind: list[str] = []
    old_modules: list[str] = []

    @property
    def passed(self) -> bool:
        return self.outcome == "exited" and self.exit_code == 0

    @property
    def has_outcome(self) -> bool:
        """Whether the command ran to an end of its own."""
        return self.outcome == "exited" or (self.outcome == "signalled" and self.reason != "interrupted")

    @property
    def ending(self) -> str:
        """Two runs had the same outcome if this is the same."""
        if self.outcome == "exited":
            return f"exit {self.exit_code}"
        if self.outcome == "signalled":
            names = {member.value: member.name for member in signal.Signals}
            return "interrupted" if self.reason else names.get(self.signal or 0, f"signal {self.signal}")
        return self.outcome.replace("_", " ")


class Setup(Struct, frozen=True):
    code: str
    exit_code: int | None
    seconds: float


class Replay(Struct, frozen=True):
    commit: GitId
    tree: GitId
    original: str | None = None
    with_changes: bool = False
    in_place: bool = False
    kept: str | None = None
    setup: Setup | None = None
    setup_log: Digest | None = None
    borrowed_node_modules: list[str] = []


class Receipt(Struct, frozen=True):
    schema: Literal["fp.receipt/1"]
    kind: Kind
    host: Annotated[str, Meta(min_length=1, max_length=255)]
    recorded_at: Annotated[datetime, Meta(tz=True)]
    complete: bool
    connection: Connection
    collector: Digest | None = None
    converted_from: str | None = None
    digests: dict[str, str] = {}  # another tool's, by recipe
    clock_skew: float | None = None
    error: str | None = None
    before: Snapshot = msgspec.field(default_factory=Snapshot)
    run: Run | None = None
    after: Snapshot | None = None
    replay: Replay | None = None

    @property
    def subject(self) -> Snapshot:
        """What the result belongs to.

        That is the first snapshot, except when the command brought its own environment, as `uv run` does.
        """
        if self.run and self.run.interpreter_unknown:
            reasons = dict.fromkeys(_PYTHON_TOPICS, self.run.interpreter_unknown)
            unset = dict.fromkeys(_PYTHON_TOPICS, msgspec.UNSET)
            return msgspec.structs.replace(self.before, unknown=self.before.unknown | reasons, **unset)
        if not (self.run and self.run.environment == "after" and self.after):
            return self.before
        unknown = {topic: why for topic, why in self.before.unknown.items() if topic not in _ENVIRONMENT_TOPICS}
        unknown |= {topic: why for topic, why in self.after.unknown.items() if topic in _ENVIRONMENT_TOPICS}
        later = {topic: getattr(self.after, topic) for topic in _ENVIRONMENT_TOPICS}
        return msgspec.structs.replace(self.before, unknown=unknown, **later)

    @property
    def commit(self) -> str | None:
        return self.before.git.commit if self.before.git else self.replay.commit if self.replay else None

    @property
    def content(self) -> str | None:
        """The id of the git tree at HEAD, which a reworded commit keeps."""
        return self.before.git.tree if self.before.git else None

    def object_digests(self) -> set[str]:
        digests: list[str | None] = [self.replay.setup_log if self.replay else None]
        if self.run:
            digests += [self.run.log, self.run.tests.results if self.run.tests else None]
        for snapshot in filter(None, (self.before, self.after)):
            digests += [snapshot.tree.files, snapshot.tree.ignored] if snapshot.tree else []
            digests += snapshot.locks.files.values() if snapshot.locks else []
            digests += [d.files for d in snapshot.packages.distributions.values()] if snapshot.packages else []
            digests += [snapshot.packages.unowned_files] if snapshot.packages else []
            digests += snapshot.node.generated.values() if snapshot.node else []
            digests += [p.files for p in snapshot.node.packages.values()] if snapshot.node else []
        return {digest for digest in digests if digest}


class Stored(Struct, frozen=True):
    """A receipt with what only its place in a store can tell."""

    id: str
    receipt: Receipt
    witnessed: bool  # whether this controller saw it being made


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
