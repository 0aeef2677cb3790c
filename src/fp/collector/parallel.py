"""Shares work on many files among processes. Threads would spend the time on waiting for each other."""

import marshal
import os
from typing import Callable, List, Optional, Sequence, TypeVar

T = TypeVar("T")
R = TypeVar("R")
FEWEST_EACH = 4000  # files; for fewer, a process costs more than it saves
MOST_PROCESSES = 4


def in_parts(work: Callable[[Sequence[T]], R], items: Sequence[T]) -> List[R]:
    """`work` returns what `marshal` can carry. A part whose process fails is done again in this one."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = max(1, min(cpus, MOST_PROCESSES, len(items) // FEWEST_EACH))
    parts = [items[start::count] for start in range(count)]
    waits = [_started(work, part) for part in parts[1:]]
    return [work(parts[0]), *(wait() for wait in waits)]


def _started(work: Callable[[Sequence[T]], R], part: Sequence[T]) -> Callable[[], R]:
    reading, writing = os.pipe()
    pid: Optional[int] = None
    try:
        pid = os.fork()
        if pid == 0:
            os.close(reading)
            with open(writing, "wb") as pipe:
                pipe.write(marshal.dumps(work(part)))  # type: ignore[arg-type]
            os._exit(0)
    except OSError:
        pass
    finally:
        if pid == 0:
            os._exit(1)
        os.close(writing)

    def wait() -> R:
        with open(reading, "rb") as pipe:
            data = pipe.read()
        return marshal.loads(data) if pid and os.waitpid(pid, 0)[1] == 0 else work(part)

    return wait
