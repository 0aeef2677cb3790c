#!/usr/bin/env python3
"""The fp collector in one file, for Python 3.6 and later. `fp collector` prints it.

python3 FILE            records a snapshot of this checkout in .receipts/
python3 FILE -- ARGV    records a run of ARGV there, and exits as ARGV did
"""

import sys

SOURCES = {}  # type: ignore[var-annotated]

if __name__ == "__main__":
    if sys.version_info < (3, 6):  # noqa: UP036
        sys.exit("fp: the collector needs Python 3.6 or later")
    sys.dont_write_bytecode = True
    # The project's own modules must not stand in for the standard library's.
    stdlib = str(__import__("os").__file__).rpartition("/")[0]
    sys.path[:] = [stdlib] + [entry for entry in sys.path if entry.endswith("/lib-dynload")]
    loader = {"__name__": "loader"}
    exec(SOURCES["fp/collector/loader.py"], loader)
    loader["start"]("fp.collector.standalone", SOURCES, {})  # type: ignore[operator]
