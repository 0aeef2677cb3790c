"""The first Python to run on a host. It reads the request and the collector from standard input, and starts that.

It runs on 3.6, under `-c`, with `SIZES` and `MADE_FOR` filled in. stage.sh reads the exit status.
"""

import gc
import marshal
import os
import sys
import time
import zlib

SIZES = (0, 0)  # of the request, and of the collector's source in bzip2
MADE_FOR = ("", b"")  # the Python that the controller has bytecode for


def say(kind: str) -> None:
    os.write(1, ("\n%s %s 0 0\n" % (sys.argv[1], kind)).encode())  # noqa: UP031


def read(size: int) -> bytes:
    """Read unbuffered, to leave what follows on the pipe. A beat tells the controller that bytes still flow."""
    data, said_at = b"", time.monotonic()
    while len(data) < size:
        piece = os.read(0, size - len(data))
        if not piece:
            raise EOFError("the collector was cut short")
        data += piece
        if time.monotonic() > said_at + 2:
            say("beat")
            said_at = time.monotonic()
    return data


def collector() -> bytes:
    """Return the marshalled collector. Bytecode saves compiling at five times the size, so it needs a fast link."""
    from _frozen_importlib_external import MAGIC_NUMBER

    started = time.monotonic()
    waiting = os.read(0, SIZES[1])
    small = waiting + read(SIZES[1] - len(waiting))
    # A busy host is slow to read even from a fast link, but then finds most of the source waiting.
    is_fast = len(waiting) > SIZES[1] / 2 or time.monotonic() < started + 0.03
    is_worth_it = is_fast and (sys.implementation.cache_tag, MAGIC_NUMBER) == MADE_FOR
    if small and not is_worth_it:
        try:
            from _bz2 import BZ2Decompressor

            return BZ2Decompressor().decompress(small)
        except ImportError:
            pass
    say("need-bytecode" if is_worth_it else "need-source")
    return zlib.decompress(read(int(read(10))))


def main() -> None:
    gc.disable()
    if sys.version_info < (3, 6):  # noqa: UP036
        sys.exit(1)
    try:
        request = read(SIZES[0])
        text, compiled = marshal.loads(collector())
        parts = text.split("\0")
        sources = dict(zip(parts[::2], parts[1::2]))  # noqa: B905
        loader = {"__name__": "loader"}
        exec(sources["fp/collector/loader.py"], loader)
        loader["start"]("fp.collector.serve", sources, compiled, request)  # type: ignore[operator]
    except Exception as error:
        sys.stderr.write(repr(error))
        sys.exit(128)


if __name__ == "__main__":
    main()
