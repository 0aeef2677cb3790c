"""Hashes installed files, or takes their earlier digests if `change_times` shows that nothing has changed."""

import marshal
import os
import threading
import zlib
from typing import Any, Callable, Dict, NamedTuple, Optional, Sequence, Tuple

from fp.collector import change_times
from fp.collector.change_times import SIZE, FileState, Moment
from fp.collector.parallel import in_parts
from fp.protocol import digests as wire
from fp.protocol.messages import MAX_PAYLOAD
from fp.util import hashing
from fp.util.files import Failures
from fp.util.hashing import NOT_A_FILE


class Reading(NamedTuple):
    """The files below one folder, by path."""

    digests: Dict[str, str]
    states: Dict[str, FileState]
    failures: Failures
    token: bytes = b""  # names the one reading that these digests are from, if change times can vouch for it


class _Entry(NamedTuple):
    signature: bytes  # of the paths and their states
    moment: Tuple[str, float, float]  # just before they were read
    size: int  # of the files that were hashed
    data: bytes  # a digest of 32 bytes for each path, or what `remembered` keeps


class DigestCache:
    """Holds the entries that the controller sent, and those of this job. A folder is reused whole or not at all."""

    def __init__(self, rereads: bool = False, is_awaited: bool = False) -> None:
        self._rereads = rereads
        self._is_awaited = is_awaited
        self._arrived = threading.Event()
        self._sent = b""
        self._earlier: Optional[Dict[str, _Entry]] = None
        self._used: Dict[str, _Entry] = {}
        self._readings: Dict[bytes, Reading] = {}  # by token

    def receive(self, packed: bytes) -> None:
        self._sent = packed
        self._arrived.set()

    def read(self, root: str, paths: Sequence[str], name: str = "") -> Reading:
        """Read files below a folder. If several sets of its files are read, each needs a `name`."""
        key = root + "/" + name
        entry = self._take(key)
        states = change_times.states_of(root, paths) if entry else None
        if entry is None or states is None or change_times.signature(states) != entry.signature:
            return self._read_afresh(root, paths, key)
        self._used[key] = entry
        token = change_times.signature(entry[:2])
        if token not in self._readings:
            text = entry.data.hex()
            digests = dict(zip(paths, [text[start : start + 64] for start in range(0, len(text), 64)]))
            self._readings[token] = Reading(digests, states, {}, token)
        return self._readings[token]

    def of_program(self, location: str) -> str:
        """Return the digest of one installed file, as `hashing.file_digest` would."""
        folder, name = os.path.split(os.path.realpath(location))
        digest = self.read(folder, [name], name).digests.get(name, NOT_A_FILE)
        return hashing.file_digest(location) if digest == NOT_A_FILE else "sha256:" + digest  # which raises the cause

    def remembered(
        self, name: str, root: str, work: Callable[[], Tuple[Any, Optional[Sequence[str]]]], premise: object = None
    ) -> Any:
        """Return what `work` found earlier on the same `premise`, or else call it.

        `work` returns plain data, and the paths below `root` that it depends on, or None if it is not to be kept.
        """
        key = name + ":" + root
        entry = self._take(key)
        if entry:
            value, paths = marshal.loads(zlib.decompress(entry.data))
            if change_times.signature((premise, change_times.states_of(root, paths))) == entry.signature:
                self._used[key] = entry
                return value
        moment = change_times.now()
        value, paths = work()
        states = None if paths is None else change_times.states_of(root, paths)
        if paths is not None and states is not None and change_times.will_show_writes(root, states, moment):
            data = zlib.compress(marshal.dumps((value, list(paths)), 2), 1)
            self._used[key] = _Entry(change_times.signature((premise, states)), moment[:3], 0, data)
        return value

    def _take(self, key: str) -> Optional[_Entry]:
        """Return an entry that is recent enough to be checked. It is kept only if it is put back in `_used`."""
        entry = None if self._rereads else self._used.pop(key, None) or self._earlier_entries().get(key)
        return entry if entry and change_times.is_recent(Moment(*entry.moment), change_times.now()) else None

    def _earlier_entries(self) -> Dict[str, _Entry]:
        if self._is_awaited:
            self._arrived.wait()
        if self._earlier is None and self._arrived.is_set():
            table = wire.unpack(self._sent)
            self._earlier = {root: _Entry(*entry) for root, entry in marshal.loads(table).items()} if table else {}
        return self._earlier or {}

    def _read_afresh(self, root: str, paths: Sequence[str], key: str) -> Reading:
        moment = change_times.now()
        found = Reading({}, {}, {})
        for digests, states, failures in in_parts(lambda part: _hash(root, part), paths):
            found.digests.update(digests)
            found.states.update(states)
            found.failures.update(failures)
        is_whole = not found.failures and NOT_A_FILE not in found.digests.values()
        if not (is_whole and change_times.will_show_writes(root, found.states, moment)):
            return found
        in_order = {path: found.states[path] for path in paths}
        packed = bytes.fromhex("".join(map(found.digests.__getitem__, paths)))
        size = sum(state[SIZE] for state in in_order.values())
        entry = self._used[key] = _Entry(change_times.signature(in_order), moment[:3], size, packed)
        token = change_times.signature(entry[:2])
        self._readings[token] = found._replace(token=token)
        return self._readings[token]

    def oldest_reading(self) -> Optional[float]:
        """Return the time of the earliest hashing that this job relies on."""
        return min((Moment(*entry.moment).clock for entry in self._used.values() if entry.size), default=None)

    def for_the_controller(self) -> Optional[bytes]:
        """Return what the controller should keep for the next job, or None if it has that or could not use it."""
        if self._used == (self._earlier or {}):
            return None
        table = marshal.dumps({root: tuple(entry) for root, entry in self._used.items()}, 2)
        packed = wire.pack(table, sum(entry.size for entry in self._used.values()))
        is_wanted = self._arrived.is_set() or wire.is_worth_a_slow_link(packed)
        return packed if is_wanted and len(packed) <= MAX_PAYLOAD else None


def _hash(root: str, paths: Sequence[str]) -> Tuple[Dict[str, str], Dict[str, FileState], Failures]:
    digests, states = {}, {}
    failures: Failures = {}
    for path, digest, status in hashing.each_hashed(root, paths, failures):
        digests[path], states[path] = digest, change_times.state_of(status)
    return digests, states, failures
