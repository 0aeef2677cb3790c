"""Where a job's evidence goes: over the wire, or into a file on the box."""

import threading
from typing import Any, Dict, Sequence


class Failure(Exception):
    """An expected failure, whose message is a reason fit for the report."""


def reason_for(error: Exception) -> str:
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return "{}: {}".format(error.filename, error.strerror) if error.filename else error.strerror
    return "{}: {}".format(type(error).__name__, error)


def assign(document: Dict[str, Any], path: Sequence[str], value: object) -> None:
    for key in path[:-1]:
        document = document.setdefault(key, {})
    document[path[-1]] = value


class Recorder:
    def __init__(self, sources: Dict[str, str]) -> None:
        self.sources = sources  # the collector's own, since parts of it run in other processes
        self.stop = threading.Event()  # set when the user interrupts
        self.stop_signal = 0

    def record(self, path: Sequence[str], value: object) -> None:
        """Set one field of the receipt, such as ["before", "git"]."""
        raise NotImplementedError

    def share(self, objects: Dict[str, bytes]) -> None:
        """Hand over objects, by digest."""
        raise NotImplementedError

    def output(self, stream: str, data: bytes) -> None:
        """Pass on output: "stdout", "stderr" or "setup"."""
        raise NotImplementedError

    def sync(self) -> None:
        """Wait until all that was recorded is safe."""

    def interrupt(self, number: int) -> None:
        self.stop_signal = number
        self.stop.set()
