"""Keeps a replay's environment in the host's cache, for the next replay that would prepare the same one.

An environment has its own path written into it, so its whole temporary folder is moved to the cache and back.
"""

import contextlib
import json
import os
import re
import shutil
import time
from typing import Any, Dict, Iterator, List, Mapping, Optional

from fp.collector import change_times
from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext, known_secrets
from fp.collector.disposable import discard, disposable_folder, lock_if_free
from fp.collector.interface import search_path_of
from fp.collector.probes.build_products import products_of
from fp.collector.sandbox import listing
from fp.collector.sandbox.checkout import checkout_around, scratch_parents
from fp.collector.sandbox.kept import Prepared, check_out_again, prepare, put_aside, put_back
from fp.collector.sandbox.preparation import Note, fetch_recipe
from fp.project.argv import commands_in, launcher_in
from fp.protocol.machine import cache_folder
from fp.protocol.requests import Source
from fp.redaction.known import distinctive
from fp.util.files import children, is_within, read_text, remove_tree
from fp.util.hashing import digest_of
from fp.util.text import utc_time

MOST = 4
LARGEST = 8 << 30  # bytes in all, and at most a quarter of the free disk
_STATE = "state.json"
_OF_ONE_LOGIN = re.compile(r"_|(OLD)?PWD|SHLVL|SSH_.*|XDG_SESSION_.*|DBUS_.*|FP_.*|TERM.*|TMUX.*|COLUMNS|LINES")


class EnvironmentCache:
    """The cache as one replay sees it."""

    def __init__(self, old: ProbeContext, source: Source, folder: str, parent: str) -> None:
        """`folder` is the cache, and `parent` is where a replay's temporary folder goes."""
        self._old = old
        self._source = source
        self._folder = folder
        self._parent = parent
        self._key = change_times.signature(json.dumps([parent, *_inputs(old, source)])).hex()[:24]

    @classmethod
    def for_replay(cls, old: ProbeContext, source: Source) -> Optional["EnvironmentCache"]:
        """Return None if this environment cannot be kept. `setup` may do more than build one, so it always runs."""
        folder = cache_folder(old.environ) + "/environments"
        if source.setup or not source.identity.dependencies or not change_times.now().boot:
            return None
        if is_within(os.path.realpath(folder), checkout_around(old)):
            return None
        try:
            os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
            os.makedirs(folder, 0o700, exist_ok=True)
            parents = scratch_parents(old)[: 1 if old.environ.get("TMPDIR") else None]
            parent = next((path for path in parents if os.stat(path).st_dev == os.stat(folder).st_dev), None)
        except OSError:
            return None
        return cls(old, source, folder, parent) if parent and change_times.keeps_change_times(folder) else None

    @contextlib.contextmanager
    def fresh_checkout(self, channel: ControllerChannel, note: Note) -> Iterator[ProbeContext]:
        """Yield the context of a fresh checkout with its environment, and keep that afterwards if it is unharmed."""
        with contextlib.ExitStack() as cleanup:
            state = None if self._old.settings.rereads else self._take(channel, cleanup)
            if state:
                scratch, prepared = state["scratch"], Prepared(*state["prepared"])
                context = check_out_again(channel, self._old, scratch, self._source, note, prepared)
                note("environment_from", utc_time(state["moment"][-1]))
            else:
                scratch = cleanup.enter_context(disposable_folder("fp-replay-", self._parent))
                context, prepared = prepare(channel, self._old, scratch, self._source, note)
                state = self._describe(scratch, prepared)
            yield context
            if state:
                with contextlib.suppress(OSError):
                    self._keep(scratch, prepared, state)

    def _take(self, channel: ControllerChannel, cleanup: contextlib.ExitStack) -> Optional[Dict[str, Any]]:
        """Move a fitting environment out of the cache, and return its state."""
        for entry in children(self._folder):
            lock = lock_if_free(entry) if os.path.basename(entry).startswith(self._key) else None
            if not lock:
                continue
            with contextlib.ExitStack() as held:
                held.enter_context(lock)
                state = _state_in(entry)
                if state and not self._fits(channel, state):
                    continue
                with contextlib.suppress(OSError):
                    if state and _is_current(state) and listing.restore(entry, Prepared(*state["prepared"]).made):
                        os.rename(entry, state["scratch"])
                        held.pop_all()
                        cleanup.callback(discard, state["scratch"], lock)
                        return state
                remove_tree(entry)
        return None

    def _fits(self, channel: ControllerChannel, state: Mapping[str, Any]) -> bool:
        prepared = Prepared(*state["prepared"])
        is_same_review = bool(self._source.keep_as) and state["keep_as"] == self._source.keep_as
        if not prepared.suits(self._source, is_same_review):
            return False
        return is_same_review or not prepared.recipe or prepared.recipe == digest_of(fetch_recipe(channel))

    def _describe(self, scratch: str, prepared: Prepared) -> Optional[Dict[str, Any]]:
        """Note the files of a new environment. Return its state, or None if it is not to be kept."""
        if prepared.is_for_one_review and not self._source.keep_as:
            return None
        text = json.dumps(prepared)
        if not prepared.is_worth_keeping or any(secret in text for secret in distinctive(known_secrets(self._old))):
            return None
        put_aside(scratch, prepared)
        time.sleep(change_times.MARGIN)
        moment = change_times.now()
        try:
            size = listing.take(scratch, prepared.made, moment)
        except OSError:
            size = None
        finally:
            put_back(scratch, prepared)
        state = {"scratch": scratch, "prepared": prepared, "moment": moment, "size": size}
        return state if size is not None else None

    def _keep(self, scratch: str, prepared: Prepared, state: Dict[str, Any]) -> None:
        put_aside(scratch, prepared)
        if state["size"] <= self._room() and listing.restore(scratch, prepared.made):
            with open(os.path.join(scratch, _STATE), "w") as file:
                json.dump(dict(state, keep_as=self._source.keep_as), file)
            os.rename(scratch, f"{self._folder}/{self._key}-{os.path.basename(scratch)}")
            self._evict()

    def _evict(self) -> None:
        """Remove the environments that are out of date, and the least recently used beyond the bounds."""
        room, kept = self._room(), 0
        for entry in sorted(children(self._folder), key=os.path.getmtime, reverse=True):
            state = _state_in(entry)
            if state and kept < MOST and state["size"] <= room and _is_recent(state):
                room, kept = room - state["size"], kept + 1
                continue
            lock = lock_if_free(entry)
            if lock:
                with lock:
                    remove_tree(entry)

    def _room(self) -> int:
        return min(LARGEST, shutil.disk_usage(self._folder).free // 4)


def _inputs(old: ProbeContext, source: Source) -> List[object]:
    """List what decides how a checkout is prepared, but for the recipe and for the files that are copied."""
    argv = old.command.argv if old.command else ()
    return [
        source.identity.dependencies,
        source.may_build,
        sorted(source.products),
        sorted(source.carry),
        launcher_in(argv),
        [words[0] for words in commands_in(argv)],
        old.workdir,
        old.settings.python,
        old.settings.project.folder,
        search_path_of(old),
        sorted(products_of(old)) if os.path.isdir(old.workdir) else [],
        sorted(pair for pair in old.environ.items() if not _OF_ONE_LOGIN.fullmatch(pair[0])),
    ]


def _state_in(entry: str) -> Optional[Dict[str, Any]]:
    try:
        return dict(json.loads(read_text(os.path.join(entry, _STATE))))
    except ValueError:
        return None


def _is_recent(state: Mapping[str, Any]) -> bool:
    return change_times.is_recent(change_times.Moment(*state["moment"]), change_times.now())


def _is_current(state: Mapping[str, Any]) -> bool:
    """Return whether an environment is of the last day, and all that it was copied from is as it was."""
    origins = Prepared(*state["prepared"]).origins
    return _is_recent(state) and all(listing.signature_of(path) == known for path, known in origins.items())
