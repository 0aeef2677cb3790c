"""Brings about an experiment's conditions in a throwaway that is ready to run, and checks that each took hold."""

import contextlib
import locale
import os
import re
import resource
import socket
import tempfile
from typing import Callable, Dict, Iterator, Optional

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.execution.file_watch import FileWatch
from fp.collector.experiments.home import mirror_home
from fp.collector.experiments.packages import ThrowawayPackages
from fp.collector.experiments.programs import Programs
from fp.collector.interface import search_path_of
from fp.collector.probes.system import file_system_of
from fp.collector.worktree.walk import root_of
from fp.protocol.experiment import Conditions, key_of
from fp.protocol.machine import LIMITS
from fp.protocol.messages import Message
from fp.util import subprocesses
from fp.util.errors import StepError, reason_for
from fp.util.files import remove_tree

_ZONE_RULE = re.compile(r"(<[^>]+>|[A-Za-z]{3,})[+-]?\d.*|UTC|GMT|")  # which needs no file


class AppliedConditions:
    """`context` is the one to run in. A condition that cannot be brought about goes into `not_held`, by its key."""

    def __init__(
        self,
        conditions: Conditions,
        channel: ControllerChannel,
        context: ProbeContext,
        scratch: str,
        cleanup: contextlib.ExitStack,
    ) -> None:
        self.not_held: Dict[str, str] = {}
        self._conditions = conditions
        self._real = context
        self._packages = ThrowawayPackages(context, scratch)
        self._environ = _environ_under(context, conditions)
        self._programs = Programs(context, self._environ, scratch)
        self._change_packages(channel)
        self._change_variables(scratch, cleanup)
        self._change_this_process(cleanup)
        self.context = context.at(context.target._replace(environ=self._environ, added={"PATH": self._environ["PATH"]}))

    def _attempt(self, field: str, name: str, action: Callable[..., object], *arguments: object) -> None:
        try:
            action(*arguments)
        except (StepError, OSError) as error:
            self.not_held[key_of(field, name)] = self._real.scrub(reason_for(error))

    def _change_packages(self, channel: ControllerChannel) -> None:
        conditions, packages = self._conditions, self._packages
        for package in conditions.hidden_packages:
            self._attempt("hidden_packages", package, packages.hide, package)
        for package in conditions.lent_packages:
            archive = b"".join(channel.fetch(Message.NEED_FILE, "/" + package))
            self._attempt("lent_packages", package, packages.lend, package, archive)
        for package in conditions.install:
            self._attempt("install", package, packages.install, package)
        for ecosystem, version in conditions.runtimes.items():
            self._attempt("runtimes", ecosystem, packages.switch_runtime, ecosystem, version)

    def _change_variables(self, scratch: str, cleanup: contextlib.ExitStack) -> None:
        conditions, environ = self._conditions, self._environ
        if conditions.stands_in_home:
            environ.update(mirror_home(self._real, conditions, scratch))
        if conditions.temporary is not None:
            self._attempt("temporary", "", _set_temporary_folder, conditions.temporary, environ, cleanup)
        if conditions.import_path or os.path.isdir(self._packages.overlay):
            folders = [*conditions.import_path, environ.get("PYTHONPATH", ""), self._packages.overlay]
            environ["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
        for name, wanted in conditions.programs.items():
            self._attempt("programs", name, self._programs.replace, name, wanted)
        for name in conditions.hidden_programs:
            self._attempt("hidden_programs", name, self._programs.hide, name)
        for name in conditions.variables:
            self._attempt("variables", name, _require_data, name, environ)

    def _change_this_process(self, cleanup: contextlib.ExitStack) -> None:
        """Set the limits and CPUs, which the command inherits, and take the ports that it is to find held."""
        conditions = self._conditions
        for port in conditions.held_ports:
            self._attempt("held_ports", port, _hold_port, int(port), cleanup)
        if conditions.cpus:
            self._environ["PYTHON_CPU_COUNT"] = str(conditions.cpus)
            self._attempt("cpus", "", _narrow_cpus, conditions.cpus)
        for name, soft in conditions.limits.items():
            self._attempt("limits", name, _set_limit, name, soft)

    @contextlib.contextmanager
    def checking(self, context: ProbeContext) -> Iterator[None]:
        """Add to `not_held` what did not reach a command that runs in this context, or what the command undid."""
        conditions = self._conditions
        for name in conditions.variables:
            if context.environ.get(name) != self._environ.get(name):
                self._doubt("variables", name, "`services` sets it again")
        for key, value in conditions.git_settings.items():
            if _git_setting(context, key) != value:
                self._doubt("git_settings", key, "a variable or the repository's own settings overrule it")
            elif _git_setting(self._real, key) == value:
                self._doubt("git_settings", key, "it is the workdir's own setting, which a throwaway never had")
        watch = FileWatch(self._real.home, conditions.hidden_in_home)
        with watch.watching():
            yield
        for path in conditions.hidden_in_home:
            if path in watch.read or watch.problem:
                verb = "read" if path in watch.read else "may have read"
                self._doubt("hidden_in_home", path, f"the command {verb} the real file, as not all programs go by HOME")
        self._check_programs_and_packages()

    def _check_programs_and_packages(self) -> None:
        conditions = self._conditions
        for name in conditions.programs:
            self._doubt("programs", name, self._programs.doubt(name))
        for package in conditions.hidden_packages:
            self._doubt("hidden_packages", package, self._packages.doubt_of_hidden(package))
        for package in conditions.lent_packages:
            self._doubt("lent_packages", package, self._packages.doubt_of_lent(package))
        for ecosystem, version in conditions.runtimes.items():
            self._doubt("runtimes", ecosystem, self._packages.doubt_of_runtime(ecosystem, version))

    def _doubt(self, field: str, name: str, reason: Optional[str]) -> None:
        if reason:
            self.not_held.setdefault(key_of(field, name), reason)


def _environ_under(context: ProbeContext, conditions: Conditions) -> Dict[str, str]:
    environ = context.full_environ
    for name, value in conditions.variables.items():
        environ.pop(name, None)
        if value is not None:
            environ[name] = value.replace("<checkout>", root_of(context)).replace("<home>", context.home)
    return {**environ, "PATH": search_path_of(context)}


def _set_temporary_folder(kind: str, environ: Dict[str, str], cleanup: contextlib.ExitStack) -> None:
    for parent in ("/tmp", "/var/tmp", "/dev/shm"):
        if os.access(parent, os.W_OK) and kind in ("", file_system_of(parent)):
            environ["TMPDIR"] = tempfile.mkdtemp(prefix="fp", dir=os.path.realpath(parent))
            cleanup.callback(remove_tree, environ["TMPDIR"])
            return
    raise StepError(f"this host has no temporary folder on {kind or 'any file system'}")


def _narrow_cpus(number: int) -> None:
    if not hasattr(os, "sched_setaffinity"):
        raise StepError("this system cannot keep a process to some of its CPUs")
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:number])


def _set_limit(name: str, soft: Optional[int]) -> None:
    hard = resource.getrlimit(LIMITS[name])[1]
    try:
        resource.setrlimit(LIMITS[name], (resource.RLIM_INFINITY if soft is None else soft, hard))
    except ValueError:
        raise StepError(f"the {name} limit cannot be raised that far on this host") from None


def _hold_port(port: int, cleanup: contextlib.ExitStack) -> None:
    """Listen on a port of the loopback address, and accept nothing."""
    holder = cleanup.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    holder.listen(1)


def _require_data(name: str, environ: Dict[str, str]) -> None:
    """Raise if a variable names a time zone or a locale that this host lacks. Programs pass over that in silence."""
    value = environ.get(name, "").lstrip(":")
    if name == "TZ" and not _ZONE_RULE.fullmatch(value):
        if not os.path.isfile(os.path.join(environ.get("TZDIR") or "/usr/share/zoneinfo", value)):
            raise StepError(f"this host does not have the time zone {value}")
    elif value and (name == "LANG" or name.startswith("LC_")):
        own = locale.setlocale(locale.LC_COLLATE)
        try:
            locale.setlocale(locale.LC_COLLATE, value)
        except locale.Error:
            raise StepError(f"this host does not have the locale {value}") from None
        locale.setlocale(locale.LC_COLLATE, own)


def _git_setting(context: ProbeContext, key: str) -> Optional[str]:
    """Return a setting as the command's own git has it."""
    done = subprocesses.call(["git", "config", "--get", "--", key], root_of(context), context.environ, seconds=20)
    return None if done.code else os.fsdecode(done.out).rstrip("\n")
