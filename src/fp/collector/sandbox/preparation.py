"""A fresh checkout while it is given an environment: its variables so far, and the steps that were run."""

import os
import re
import shlex
import shutil
import signal
import time
from typing import Any, Callable, Dict, List, Mapping, Optional, Sequence, Type, TypeVar, cast

from fp.collector.channel import ControllerChannel
from fp.collector.context import Interpreter, ProbeContext, Target
from fp.collector.execution.command import SETUP_STREAMS, execute
from fp.collector.probes.compiled import program_of
from fp.collector.sandbox.checkout import checkout_around, inside, moved_environ, spellings
from fp.collector.sandbox.listing import signature_of
from fp.collector.secret_files import secrets_of
from fp.project.argv import commands_in, launcher_in
from fp.protocol import portable, requests
from fp.protocol.messages import Message
from fp.protocol.recipe import Recipe
from fp.protocol.requests import Source
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import is_within, path_replacer, remove_tree
from fp.util.hashing import digest_of
from fp.util.text import without_colour

Note = Callable[[str, Any], None]  # records what was done

T = TypeVar("T")

STEP_SECONDS = 1800
_COMPLAINT = re.compile(r"(?i)error|\berr[!_]|fatal|critical|failed|cannot|could not|not found|[\xd7\u2570]")
_ASIDE = re.compile(r"(?i)^(note|hint|warn)|complete log")


class InstallError(StepError):
    """An installer failed, and another way may yet work. A timeout or an interrupt is a plain StepError."""


class Preparation:
    def __init__(
        self, channel: ControllerChannel, old: ProbeContext, source: Source, root: str, scratch: str, note: Note
    ) -> None:
        """`old` is of the host's own workdir, and `root` is the fresh checkout's."""
        self.channel = channel
        self.old = old
        self.source = source
        self.context = context = old.at(_fresh_target(old, root))
        old_root = checkout_around(old)
        self.old_root = old_root if os.path.isdir(old_root) and not is_within(root, old_root) else None
        self.products = list(source.products)  # ignored files that a build makes, and the tests may import
        self.first_in_setup: Optional[str] = None  # a folder for the start of `setup`'s PATH
        self.root = root
        self.scratch = scratch
        self.note = note
        argv = context.command.argv if context.command else ()
        self.launcher = launcher_in(argv)
        self.programs = [words[0] for words in commands_in(argv)]
        self.origins: Dict[str, Optional[str]] = {}  # the signature of each file or folder that it depends on
        self.used_sources = False  # something was made from the project's own code, so it suits no other commit
        self.may_be_kept = True  # nothing but `origins` says whether a later replay would prepare the same
        self.recipe_digest = ""
        self._steps: List[Dict[str, object]] = []
        self._recipe: Optional[Recipe] = None

    @property
    def recipe(self) -> Recipe:
        """Return the recipe. It is fetched at first use, as a borrowed environment seldom needs it."""
        if self._recipe is None:
            text = fetch_recipe(self.channel)
            self.recipe_digest = digest_of(text)
            self._recipe = requests.decode_namedtuple(Recipe, portable.loads(text))
        return self._recipe

    @property
    def workdir(self) -> str:
        return self.context.workdir

    def recipe_for(self, ecosystem: str, shape: Type[T]) -> T:
        return cast(T, requests.decode_namedtuple(shape, self.recipe.parts.get(ecosystem) or []))

    def depend_on(self, location: str) -> None:
        """Note a file or a folder of the host before it is copied or used. A kept environment lapses if it changes."""
        if not is_within(os.path.realpath(location), self.scratch):
            self.origins[location] = signature_of(location)

    def copy_from_host(self, origin: str, target: str) -> None:
        self.depend_on(origin)
        if os.path.isdir(origin):
            shutil.copytree(origin, target, symlinks=True)
        else:
            shutil.copy2(origin, target)

    def which(self, program: str) -> Optional[str]:
        return subprocesses.which(program, self.context.environ.get("PATH", os.defpath), self.workdir)

    def add(self, variables: Mapping[str, str]) -> None:
        """Set variables for the steps and the command."""
        self.change(added={**self.context.target.added, **variables})

    def put_on_path(self, folder: str, first: bool = False) -> None:
        have = self.context.environ.get("PATH", os.defpath)
        folders = [folder, have] if first else [have, folder]
        self.change(environ=dict(self.context.environ, PATH=os.pathsep.join(folders)))

    def use(self, python: str, rule: str) -> None:
        self.change(interpreter=Interpreter(python, rule))

    def change(self, **fields: Any) -> None:
        """Start a new context with these fields of the target replaced, so that all is probed afresh."""
        self.context = self.context.at(self.context.target._replace(**fields))

    def restore_ignored_locks(self) -> None:
        """Write the original run's locks that are not in git, as a library's often is not."""
        for path, text in self.recipe.ignored_locks.items():
            location = inside(self.root, path)
            if os.path.isdir(os.path.dirname(location)) and not os.path.lexists(location):
                with open(location, "wb") as file:
                    file.write(os.fsencode(text))

    def run(
        self, purpose: str, argv: Sequence[str], cwd: Optional[str] = None, variables: Mapping[str, str] = {}
    ) -> None:
        """Run one step, and raise if it fails. `purpose` completes "the host is", as in "installing from uv.lock"."""
        context = self.context
        folder = cwd or self.workdir
        environ = {**context.full_environ, "PWD": folder, **variables}
        seconds = (context.command.timeout if context.command else None) or STEP_SECONDS
        self.channel.tell(Message.STEP, context.scrub(purpose))
        started = time.monotonic()
        result = execute(self.channel, argv, folder, environ, secrets_of(context), seconds, SETUP_STREAMS)
        if result.group:
            subprocesses.signal_group(result.group, signal.SIGKILL)
        code = " ".join(map(shlex.quote, argv)).replace(self.root, "<checkout>").replace(self.scratch, "<scratch>")
        step = {"purpose": context.scrub(purpose), "code": context.scrub(code), "exit_code": result.exit_code}
        self._steps.append({**step, "seconds": round(time.monotonic() - started, 3)})
        self.note("prepared", self._steps)
        if result.exit_code != 0:
            how = result.reason or complaint_in(os.fsdecode(result.output[-8192:])) or "it printed nothing"
            failure = StepError if result.outcome == "timed_out" or self.channel.stop.is_set() else InstallError
            raise failure(context.scrub(f"{purpose} failed: {how}"))


def fetch_recipe(channel: ControllerChannel) -> bytes:
    return b"".join(channel.fetch(Message.NEED_RECIPE, None))


def complaint_in(output: str) -> str:
    """Pick the lines of a failed installer's output that say why."""
    lines = [" ".join(line.split()) for line in without_colour(output).splitlines() if line.strip()]
    errors = [line for line in lines if _COMPLAINT.search(line) and not _ASIDE.search(line)]
    chosen = dict.fromkeys(errors[:2] + errors[-1:] if errors else lines[-2:])
    return " ".join(line[:200] for line in chosen)


def first_that_works(*ways: Callable[[], object]) -> None:
    """Try each way of installing in turn. Raise with all the failures if none works."""
    failures = []
    for way in ways:
        try:
            way()
            return
        except InstallError as failure:
            failures.append(str(failure))
    raise InstallError("; then ".join(dict.fromkeys(failures)))


def _fresh_target(old: ProbeContext, root: str) -> Target:
    old_root = checkout_around(old)
    folder = old.settings.project.folder if old.target.no_workdir else os.path.relpath(old.workdir, old_root)
    workdir = os.path.normpath(os.path.join(root, folder))
    environ = moved_environ(old.environ, path_replacer([(spelling, root) for spelling in spellings(old, old_root)]))
    return Target(workdir if os.path.isdir(workdir) else root, environ, login=old.target.login)


def program_in(preparation: Preparation, name: str) -> str:
    """Return where a tool is for the fresh checkout, or else its bare name."""
    return program_of(preparation.context, name) or name


def fill_vendor_folders(preparation: Preparation, paths: Sequence[str], argv: Sequence[str]) -> None:
    """Run the command that makes each from the lock. If that fails, borrow the host's own."""
    for path in paths:
        location = inside(preparation.root, path)
        if os.path.lexists(location):
            continue
        try:
            preparation.run(f"filling {path}", argv, os.path.dirname(location))
        except InstallError:
            if not preparation.old_root or not os.path.isdir(f"{preparation.old_root}/{path}"):
                raise
            remove_tree(location)
            preparation.copy_from_host(f"{preparation.old_root}/{path}", location)
        preparation.change()
