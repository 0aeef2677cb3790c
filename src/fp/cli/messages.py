"""fp's own words on standard error. Apart from `console`, so that an error needs no slow import."""

import sys

from fp.report.blocks import printable


def say(first: str, *more: str) -> None:
    print(*map(printable, (f"fp: {first}", *more)), sep="\n", file=sys.stderr, flush=True)
