"""A receipt: one host's snapshot, and for a command also its run and a second snapshot."""

import signal
from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from fp.ecosystems import SPECS
from fp.receipts.facts.common import Digest, GitId, ObjectDigest
from fp.receipts.facts.snapshot import Snapshot

SCHEMA = "fp.receipt/1"
LOCAL = "local"  # the host name of the checkout that fp runs in
Kind = Literal["snapshot", "run", "replay"]
Outcome = Literal["exited", "signalled", "timed_out", "not_started", "lost"]
_PYTHON_FACTS = ("python", "packages", "imports")
_ENVIRONMENT_FACTS = [fact for spec in SPECS if spec.has_environment for fact in spec.facts]


def describe_ending(outcome: Outcome, exit_code: int | None, number: int | None, reason: str | None) -> str:
    if outcome == "exited":
        return f"exit {exit_code}"
    if outcome == "signalled":
        names = {member.value: member.name for member in signal.Signals}
        return "interrupted" if reason else names.get(number or 0, f"signal {number}")
    return outcome.replace("_", " ")


class Connection(Struct, frozen=True):
    via: str  # "ssh", "openssh", "command", "local", or "file" for the one-file collector
    address: str | None = None
    host_key: str | None = None


class Tests(Struct, frozen=True):
    source: str
    counts: dict[str, int]
    results: ObjectDigest
    narrowed_by: str | None = None  # an option that chose the tests by an earlier run's results
    focused: list[str] = []  # the first of the tests or files that `.only` marks
    cached: list[str] = []  # of those whose result was taken from an earlier run
    retried: list[str] = []  # of those that passed after a failure
    snapshots: list[str] = []  # of those whose expected value this run wrote


class Trace(Struct, frozen=True):
    """What the command used from outside the checkout."""

    tracers: list[str]  # of "python", "node" and "strace", those that ran
    touched: ObjectDigest
    without_strace: str | None = None  # why


class IgnoredUse(Struct, frozen=True):
    """The ignored files that the command used. Version files, and builds that are up to date, are left out."""

    files: dict[str, str]  # by its path in the listing of ignored files: "ignored", "personal" or "outdated"
    guessed: str | None = None  # why reading could not be watched; `files` has then all that may have been used
    newer: list[str] | None = None  # tracked files that are newer than one, and may be its input; None if too many


class Server(Struct, frozen=True):
    """An address that the command used, and that neither it nor its `services` served."""

    address: str  # "localhost:PORT", "HOST:PORT", or the path of a socket
    use: Literal["connected", "held", "absent"]  # it was served; it could not be bound; or nothing listened there
    is_guessed: bool = False  # something connected during the run, and the project names that port
    program: str = ""  # that holds it, if it is on the same host and can be seen
    version: str = ""
    user: str = ""


class LineCoverage(Struct, frozen=True):
    """Which tests ran the lines that a review watched. Each mapping is by file."""

    watched: dict[str, list[int]]
    # A test may be given by its file alone, or as "" if it is not known. A file that is not here could not be watched.
    ran: dict[str, dict[int, list[str]]]
    unseen: dict[str, str]  # why, where that is known


class Run(Struct, frozen=True):
    argv: Annotated[list[str], Meta(min_length=1)]
    argv_masked: bool = False
    argv_digest: str | UnsetType = UNSET  # of a masked one as it was given, keyed by its controller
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
    log: ObjectDigest | None = None
    log_bytes: int = 0
    tests: Tests | None = None
    tests_unknown: str | None = None
    unwatched: dict[str, str] | UnsetType = UNSET  # by runner that started, why its results were not seen
    environment: Literal["before", "after"] = "before"
    interpreter_unknown: str | None = None
    rewritten: list[str] = []
    left_behind: list[str] = []
    old_modules: list[str] = []
    plugins: list[str] | UnsetType = UNSET  # the distributions whose plugins pytest loaded
    input_lost: bool | UnsetType = UNSET  # whether there was standard input, which a command never gets
    trace: Trace | None = None
    ignored: IgnoredUse | UnsetType = UNSET
    servers: list[Server] | UnsetType = UNSET
    refused_writes: dict[str, str] | UnsetType = UNSET  # by path, why the command could not write there
    coverage: ObjectDigest | UnsetType = UNSET  # a LineCoverage, in the first run of a review

    @property
    def exited_zero(self) -> bool:
        return self.outcome == "exited" and self.exit_code == 0

    @property
    def is_green(self) -> bool:
        """Whether it exited with 0, and no test failed or was left unrun."""
        return self.exited_zero and not self.count("failed") and not self.count("not_run")

    @property
    def is_red(self) -> bool:
        """Whether it shows a failure. A run that was cut short before any failure is neither red nor green."""
        has_ended = self.has_outcome or self.outcome == "timed_out"
        return (has_ended and not self.is_green) or self.count("failed") > 0

    @property
    def test_sources(self) -> list[str]:
        """The runners and reports that its per-test results came from."""
        return self.tests.source.split("+") if self.tests else []

    def count(self, outcome: str) -> int:
        return self.tests.counts.get(outcome, 0) if self.tests else 0

    @property
    def has_outcome(self) -> bool:
        """Whether the command ran to an end of its own."""
        return self.outcome == "exited" or (self.outcome == "signalled" and self.reason != "interrupted")

    @property
    def ending(self) -> str:
        """How it ended, in words. Two runs had the same outcome if this is the same."""
        return describe_ending(self.outcome, self.exit_code, self.signal, self.reason)


class Setup(Struct, frozen=True):
    code: str
    exit_code: int | None
    seconds: float


class ServicesRun(Struct, frozen=True):
    """The inventory's `services`, as they ran around a replay's command."""

    up: Setup
    down: Setup | None = None


class Step(Struct, frozen=True):
    """Something that a replay ran to prepare itself."""

    purpose: str
    code: str
    exit_code: int | None
    seconds: float


class Trial(Struct, frozen=True):
    """Why a replay was made that may be meant to fail. It says nothing for or against its commit."""

    purpose: str
    overlay: Digest  # of the files that were put over the commit
    selected: list[str] = []  # the tests that it was to run, if not all


class Replay(Struct, frozen=True):
    commit: GitId
    tree: GitId
    original: str | None = None
    with_changes: bool = False
    in_place: bool = False
    kept: str | None = None
    setup: Setup | None = None
    setup_log: ObjectDigest | None = None
    borrowed_node_modules: list[str] = []
    prepared: list[Step] = []
    environment_from: str | None = None  # when an earlier replay took the `prepared` steps, by the host's clock
    trial: Trial | None = None
    branch: str | None = None  # by which its commit was named
    is_strict: bool = False  # its report counts warnings, whoever prints it
    settings: str | None = None  # a digest of its host's `setup`, variables and the like, keyed by its controller
    carried: list[str] = []
    not_carried: list[str] = []  # files of secrets that only the host's own checkout has, and that the code may read
    services: ServicesRun | None = None


class Receipt(Struct, frozen=True):
    schema: Literal["fp.receipt/1"]
    kind: Kind
    host: Annotated[str, Meta(min_length=1, max_length=255)]
    recorded_at: Annotated[datetime, Meta(tz=True)]
    complete: bool
    connection: Connection
    collector: Digest | None = None
    controller: str | None = None  # the id of the one that saw it being made
    job: str | None = None  # the id under which its command could outlive the link
    converted_from: str | None = None
    digests: dict[str, str] = {}  # another tool's, by recipe
    clock_skew: float | None = None
    dependencies_read_at: str | None = None  # by the host's clock; earlier than the snapshot if digests were reused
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
            reasons = dict.fromkeys(_PYTHON_FACTS, self.run.interpreter_unknown)
            unset = dict.fromkeys((*_PYTHON_FACTS, "conda"), UNSET)
            return msgspec.structs.replace(self.before, unknown=self.before.unknown | reasons, **unset)
        if not (self.run and self.run.environment == "after" and self.after):
            return self.before
        unknown = {fact: why for fact, why in self.before.unknown.items() if fact not in _ENVIRONMENT_FACTS}
        unknown |= {fact: why for fact, why in self.after.unknown.items() if fact in _ENVIRONMENT_FACTS}
        later = {fact: getattr(self.after, fact) for fact in _ENVIRONMENT_FACTS}
        return msgspec.structs.replace(self.before, unknown=unknown, **later)

    @property
    def commit(self) -> str | None:
        if self.before.git:
            return self.before.git.commit
        return self.replay.commit if self.replay else None

    @property
    def branch(self) -> str | None:
        if self.replay and self.replay.branch:
            return self.replay.branch
        return self.before.git.branch if self.before.git else None

    @property
    def content(self) -> str | None:
        """The id of the git tree at HEAD, which a reworded commit keeps."""
        return self.before.git.tree if self.before.git else None

    @property
    def trial(self) -> Trial | None:
        return self.replay.trial if self.replay else None

    @property
    def is_fresh_replay(self) -> bool:
        """Whether it was made in a fresh checkout, and not in the host's workdir."""
        return self.replay is not None and not self.replay.in_place

    @property
    def is_remote(self) -> bool:
        """Whether it was made on another machine than its controller."""
        return self.connection.via != "local"


class StoredReceipt(Struct, frozen=True):
    """A receipt with what only its place in a store can tell."""

    id: str
    receipt: Receipt
    witnessed: bool  # whether this controller saw it being made, or a signer who is trusted did
    signer: str | None = None
    signed_tree: str | None = None  # the content that the signer found it to have


def iso_time(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def now() -> str:
    return iso_time(datetime.now(UTC))
