"""What a collector can be asked to do. Both ends ship together, so none of this is frozen."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

from fp.ecosystems import SPECS
from fp.protocol.experiment import Conditions, Schedule, Survey

NO_SETUP = "none"  # neither borrow an environment nor build one
BY_INVENTORY, BY_OPTION, BY_SERVICES = "env", "--env", "services"  # what set a variable
IN_STDLIB = "standard library"  # the place of a module that comes with Python
DURABLE_CHANNEL = "fp.collector.durable.channel"
_TO_PROBE = ("fp/ecosystems/*/assets/*",)
_TO_RUN = (*_TO_PROBE, "fp/collector/tracing/assets/*", "fp/runners/*/assets/*")
_TO_BUILD = (*_TO_RUN, "fp/collector/sandbox/assets/*")
_REPLAY_PARTS = ("probe", "run", "prepare")


class Project(NamedTuple):
    """How a host knows its clone of the controller's checkout, if the inventory does not say where that is."""

    name: str = "project"  # of the checkout's folder
    folder: str = "."  # the workdir, from the checkout's root
    below_home: Optional[str] = None  # the checkout's path from the controller's home
    commits: Sequence[str] = ()  # a clone has one of these,
    remotes: Sequence[str] = ()  # or else one of these, as `remote_keys` spells them


class JobTicket(NamedTuple):
    """Makes a job durable: its command goes on without the link."""

    id: str = ""
    key: str = ""  # which seals its stream, and is never written there
    idle_seconds: float = 0  # its command is ended once nobody has been attached for this long


class Settings(NamedTuple):
    """What comes with every request."""

    python: Optional[str] = None  # the project's interpreter, if the inventory names one
    watch_env: Sequence[str] = ()
    own_files: Sequence[str] = ()  # the inventory and the store, which are no part of the tree
    secrets: Sequence[str] = ()  # values in the argv that only the controller knows to be secret
    project: Project = Project()
    is_bare_login: bool = False  # the variables are those of a connection, and not of the user's own shell
    verifies_packages: bool = False
    rereads: bool = False  # no earlier digest or environment is used
    awaits_digests: bool = False  # the controller answers HELLO with DIGESTS
    is_debugging: bool = False  # a bug in one probe then ends the job, so that its traceback is seen
    dropped: Mapping[str, str] = {}  # variables that macOS's /bin/sh does not pass on to a local collector
    environment: Optional[str] = None  # where the other side keeps its own: from the workdir, or from `~/`
    inner_project: Optional[str] = None  # the folder with a venv of its own that the command runs in, from the root
    outer_workdir: Optional[str] = None  # the workdir from the root, once the collector has moved to an inner project
    ticket: JobTicket = JobTicket()
    variables: Mapping[str, str] = {}  # those of `env` and `--env`, which are put over the login's
    set_by: Mapping[str, str] = {}  # for each of those, BY_INVENTORY or BY_OPTION


class Command(NamedTuple):
    argv: Sequence[str]
    cwd: Optional[str] = None  # from the checkout's root; None for the workdir
    timeout: Optional[float] = None
    junit: Optional[str] = None
    keeps_going: bool = False  # runners are asked not to stop at a failure
    only: Sequence[str] = ()  # ids of the tests that matter. Runners are asked to leave out what else they can.
    trace: bool = False
    watched_lines: Mapping[str, Sequence[int]] = {}  # by file; the receipt is to say which tests ran each


class CommitDescription(NamedTuple):
    """A commit of the checkout or of a submodule. Only `path` and `commit` are known if the sender lacks it."""

    path: str
    commit: str
    tree: Optional[str] = None
    lineage: Optional[str] = None  # histories with the same first commits can share what was sent before
    shallow: Sequence[str] = ()
    tags: Mapping[str, str] = {}
    partial: bool = False  # from a partial clone, so the files of earlier commits may be missing


class Services(NamedTuple):
    """The sh code that starts and stops the servers of one run."""

    up: str = ""  # empty if there are none
    down: str = ""


class Identity(NamedTuple):
    """Digests by which a host finds an environment that it has kept. Without them it keeps none."""

    dependencies: str = ""  # of the files that say what is installed
    content: str = ""  # of all the files


class Source(NamedTuple):
    """What a fresh checkout is made of."""

    commits: Sequence[CommitDescription]  # the checkout's own comes first
    changes: Mapping[str, Optional[str]] = {}  # files to ask the controller for, by git mode; None removes one
    from_workdir: Sequence[str] = ()  # paths to copy from the host's own workdir
    setup: Optional[str] = None  # shell code, or NO_SETUP
    may_build: bool = True  # without `setup`, what cannot be borrowed is built
    products: Sequence[str] = ()  # ignored files of the original that a build makes
    # `TOKEN-NAME`. The environment is kept, and serves each later replay with this name until it is removed.
    keep_as: Optional[str] = None
    carry: Sequence[str] = ()  # paths that git does not have, to copy from the host's own checkout
    services: Services = Services()
    identity: Identity = Identity()


class TakeSnapshot(NamedTuple):
    """Record every fact of the workdir."""


class ListChanges(NamedTuple):
    """Say how the workdir's bytes depart from HEAD."""


class Ping(NamedTuple):
    """Say where the workdir is, and whether it and its Python can be used."""


class RunCommand(NamedTuple):
    command: Command


class ReplayCommand(NamedTuple):
    command: Command
    source: Source
    expected: Mapping[str, Optional[str]]  # each changed file's entry in the list of files
    keep: bool
    in_place: bool


class AttachToJob(NamedTuple):
    folder: str
    offset: int  # from which to send its stream
    follows: bool  # if not, a job that is still running is left alone
    stops: bool


class StopJob(NamedTuple):
    folder: str


class RunRepair(NamedTuple):
    command: Command


class EndProcesses(NamedTuple):
    pids: Sequence[int]


class RemoveKept(NamedTuple):
    token: str  # as in `Source.keep_as`


class RunExperiment(NamedTuple):
    command: Command
    source: Source
    conditions: Conditions
    surveys: Sequence[Survey]  # one, or none
    schedule: Schedule


class ExtractFiles(NamedTuple):
    source: Source
    paths: Sequence[str]
    packages: Sequence[str]  # as in `Conditions`


class ListCheckouts(NamedTuple):
    project: Project
    trunk: Sequence[str]  # its newest commits
    searches_home: bool  # for more clones, and their leftover processes


class DescribeCommit(NamedTuple):
    revision: str
    project: Project


class PackCommit(NamedTuple):
    root: str  # of the clone that described it
    description: CommitDescription
    had: Sequence[str]


class PullReceipts(NamedTuple):
    largest: int


class LocateImport(NamedTuple):
    name: str


Request = Union[
    TakeSnapshot,
    ListChanges,
    Ping,
    RunCommand,
    ReplayCommand,
    AttachToJob,
    StopJob,
    RunRepair,
    EndProcesses,
    RemoveKept,
    RunExperiment,
    ExtractFiles,
    ListCheckouts,
    DescribeCommit,
    PackCommit,
    PullReceipts,
    LocateImport,
]
RECORDED = (TakeSnapshot, RunCommand, ReplayCommand)  # the requests that give a receipt


class CollectorJob(NamedTuple):
    """The function that serves a request on a host. Only its module and what that needs are sent."""

    module: str  # below `fp`
    function: str
    parts: Sequence[str] = ()  # the modules that it needs of each ecosystem's `host` folder
    assets: Sequence[str] = ()  # patterns for the files that go with it, and are not imported
    builds_checkout: bool = False  # then `init` runs even if the workdir is missing
    needs_login: bool = True  # if not, the login shell is asked for its PATH only when there is no git without it
    extras: Sequence[str] = ()  # the modules that it imports by name, which `job_for` fills in


JOBS: Dict[Any, CollectorJob] = {
    TakeSnapshot: CollectorJob("collector.jobs.snapshot", "snapshot_job", ("probe",), _TO_PROBE),
    ListChanges: CollectorJob("collector.jobs.snapshot", "changes_job", ("probe",), _TO_PROBE),
    Ping: CollectorJob("collector.jobs.snapshot", "ping_job", ("probe",), _TO_PROBE),
    RunCommand: CollectorJob("collector.execution.observed_run", "run_job", ("probe", "run"), _TO_RUN),
    ReplayCommand: CollectorJob("collector.jobs.replay", "replay_job", _REPLAY_PARTS, _TO_BUILD, True),
    AttachToJob: CollectorJob("collector.durable.attachment", "attach_job", needs_login=False),
    StopJob: CollectorJob("collector.durable.attachment", "stop_job", needs_login=False),
    RunRepair: CollectorJob("collector.jobs.repair", "repair_job", ("probe",), _TO_PROBE),
    EndProcesses: CollectorJob("collector.jobs.repair", "end_processes_job", ("probe",), _TO_PROBE),
    RemoveKept: CollectorJob("collector.disposable", "remove_kept_job"),
    RunExperiment: CollectorJob(
        "collector.jobs.experiment", "experiment_job", (*_REPLAY_PARTS, "lend"), _TO_BUILD, True
    ),
    ExtractFiles: CollectorJob("collector.jobs.experiment", "extract_job", (*_REPLAY_PARTS, "lend"), _TO_BUILD, True),
    ListCheckouts: CollectorJob("collector.jobs.checkouts", "checkouts_job", needs_login=False),
    DescribeCommit: CollectorJob("collector.jobs.transfer", "describe_job", needs_login=False),
    PackCommit: CollectorJob("collector.jobs.transfer", "pack_job", needs_login=False),
    PullReceipts: CollectorJob("collector.jobs.transfer", "pull_job"),
    LocateImport: CollectorJob("ecosystems.python.host.why", "why_job", ("probe",), _TO_PROBE),
}


def verified_ecosystems(settings: Settings, is_run: bool) -> List[str]:
    """Name those whose packages a job compares with their archives."""
    able = (spec for spec in SPECS if "verify" in spec.host_parts)
    return [spec.name for spec in able if settings.verifies_packages or (is_run and spec.is_verified_in_runs)]


def job_for(request: Request, settings: Settings) -> CollectorJob:
    job = JOBS[type(request)]
    modules = [spec.name for spec in SPECS]
    modules += [f"{spec.name}.host.{part}" for spec in SPECS for part in job.parts if part in spec.host_parts]
    is_run = isinstance(request, (RunCommand, ReplayCommand))
    modules += [name + ".host.verify" for name in verified_ecosystems(settings, is_run)]
    durable = [DURABLE_CHANNEL] if settings.ticket.id else []
    return job._replace(extras=(*("fp.ecosystems." + module for module in modules), *durable))


def command_of(request: Request) -> Optional[Command]:
    return request.command if isinstance(request, (RunCommand, ReplayCommand, RunExperiment, RunRepair)) else None


def encode(request: Request, settings: Settings) -> List[object]:
    """Return a request and its settings in a form for JSON, in which each tuple is a list."""
    return [type(request).__name__, request, settings]


def decode(encoded: List[Any]) -> Tuple[Request, Settings]:
    name, fields, settings = encoded
    shape = next(shape for shape in JOBS if shape.__name__ == name)
    return decode_namedtuple(shape, fields), decode_namedtuple(Settings, settings)


def decode_namedtuple(shape: Any, value: Any) -> Any:
    """Turn the lists that JSON made back into NamedTuples, going by the annotations of their fields."""
    if hasattr(shape, "_fields"):
        return shape(*map(decode_namedtuple, shape.__annotations__.values(), value))
    item = (getattr(shape, "__args__", None) or [None])[0]  # of a Sequence
    return [decode_namedtuple(item, fields) for fields in value] if hasattr(item, "_fields") else value
