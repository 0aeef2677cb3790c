"""Where the probes of one snapshot look, and what they share."""

import functools
import json
import os
from typing import Any, Callable, Dict, List, Mapping, NamedTuple, Optional, Sequence, TypeVar, cast

from fp.collector.channel import Objects
from fp.collector.digest_cache import DigestCache, Reading
from fp.collector.login_shell import Login
from fp.protocol import portable
from fp.protocol.requests import Command, Settings
from fp.redaction import redact
from fp.redaction.known import distinctive, secret_values
from fp.util import hashing
from fp.util.errors import StepError

T = TypeVar("T")
Fact = Dict[str, Any]


class Interpreter(NamedTuple):
    path: str  # with links unresolved, because a venv depends on that
    rule: str  # how it was chosen


class StartedServices(NamedTuple):
    """What tells the servers of a throwaway from those of its host."""

    folder: str = ""  # FP_TMP, if `services` ran
    group: Optional[int] = None  # that of `up`
    exported: Sequence[str] = ()
    earlier: Optional[Sequence[str]] = None  # the addresses that were served before the throwaway was made


class Target(NamedTuple):
    workdir: str
    environ: Mapping[str, str]  # as the host set it; this is what gets recorded
    added: Mapping[str, str] = {}  # the variables that fp sets on top
    interpreter: Optional[Interpreter] = None  # if that is settled already
    login: Login = Login()
    no_workdir: Optional[StepError] = None  # why none was found; `workdir` is then no folder
    services: StartedServices = StartedServices()


class ProbeContext:
    """Holds what has been found out about one target. Another target gets another context, and starts afresh."""

    def __init__(
        self,
        target: Target,
        settings: Settings,
        assets: Mapping[str, str],
        command: Optional[Command] = None,
        keeps_stamps: bool = False,
    ) -> None:
        self.workdir = os.path.realpath(target.workdir)
        self.target = target._replace(workdir=self.workdir)
        self.environ = target.environ
        self.home = self.environ.get("HOME") or os.path.expanduser("~")
        self.config_home = self.environ.get("XDG_CONFIG_HOME") or self.home + "/.config"
        self.settings = settings
        self.assets = assets  # the text of each file that was sent, by path
        self.command = command
        self.keeps_stamps = keeps_stamps  # before a run, to see which files it writes and puts back
        self.secrets: List[str] = []  # those that a job's contexts have found in files, longest first
        self.objects: Objects = {}
        self.memo: Dict[object, Any] = {}
        self.job_memo: Dict[object, Any] = {}  # a job's contexts share this, and the digests
        self.digests = DigestCache(settings.rereads)
        self.installed: Dict[str, Reading] = {}  # each folder of installed code that was hashed

    def at(self, target: Target, keeps_stamps: bool = False) -> "ProbeContext":
        """Return a new context for another target."""
        other = ProbeContext(target, self.settings, self.assets, self.command, keeps_stamps)
        other.secrets, other.job_memo, other.digests = self.secrets, self.job_memo, self.digests
        return other

    @property
    def full_environ(self) -> Dict[str, str]:
        return {**self.target.environ, **self.target.added}

    def keep(self, data: bytes) -> str:
        """Make an object of `data`, and return its digest."""
        digest = hashing.digest_of(data)
        self.objects[digest] = lambda: data
        return digest

    def keep_listing(self, listing: Dict[str, Any]) -> str:
        return self.keep(encode_listing(listing))

    def scrub(self, text: str) -> str:
        return redact.scrub(text, distinctive(self.secrets or known_secrets(self)))

    def with_names_masked(self, by_path: Dict[str, str]) -> Dict[str, str]:
        """Return a listing with known secrets masked in its paths, as a command may name a file after one."""
        paths = "\0".join(by_path)
        present = [value for value in distinctive(self.secrets) if len(value) >= 12 and value in paths]
        return {redact.scrub_known(path, present): entry for path, entry in by_path.items()} if present else by_path


def encode_listing(listing: Dict[str, Any]) -> bytes:
    """Return a listing as an object, with its names in byte order whatever the host's locale."""
    text = json.dumps(listing, separators=(",", ":"), sort_keys=True)
    if "\\u" not in text:  # all is ASCII, which is quicker to sort and to write
        return text.encode()
    names = sorted(listing, key=lambda name: name.encode("utf-8", "surrogateescape"))
    return portable.dumps({name: listing[name] for name in names})


def once(function: Callable[[ProbeContext], T]) -> Callable[[ProbeContext], T]:
    """Remember the result, or the failure, for as long as the context lives."""

    @functools.wraps(function)
    def remembered(context: ProbeContext) -> T:
        if function not in context.memo:
            try:
                context.memo[function] = function(context)
            except Exception as error:
                context.memo[function] = error
        result = context.memo[function]
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    return remembered


def unless_failed(look: Callable[[ProbeContext], T], context: ProbeContext) -> Optional[T]:
    """Return what `look` finds, or None if it cannot tell. The fact that depends on it reports why."""
    try:
        return look(context)
    except StepError:
        return None


@once
def known_secrets(context: ProbeContext) -> List[str]:
    """Return the values to mask: those of this login, and any that only the controller knows to be secret."""
    return [*context.settings.secrets, *secret_values(context.environ)]
