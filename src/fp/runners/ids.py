"""What a test's id says, under any runner."""

import functools
import re

from fp.runners import RUNNERS

_CASE_SUFFIX = re.compile("|".join([r" #\d+$", *(runner.case_suffix for runner in RUNNERS)]))


@functools.lru_cache(1 << 16)
def function_of(test: str) -> str:
    """Return the id that a test shares with the other cases of its function."""
    found = _CASE_SUFFIX.search(test, max(test.find("::"), 0))
    return test[: found.start("case") if found.groupdict().get("case") else found.start()] if found else test
