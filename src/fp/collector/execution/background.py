"""Runs a watcher in a thread for as long as a command runs."""

import contextlib
import os
import threading
from typing import Callable, Iterator


@contextlib.contextmanager
def in_background(watch: Callable[[int], None]) -> Iterator[None]:
    """Call `watch` with a descriptor that becomes readable when the block ends, and then wait for it to return."""
    ended, writing = os.pipe()
    thread = threading.Thread(target=watch, args=(ended,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        os.write(writing, b".")
        thread.join()
        os.close(ended)
        os.close(writing)
