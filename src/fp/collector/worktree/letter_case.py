"""Where the file system ignores letter case, a tracked file may be listed under another spelling."""

import os
from typing import Dict, Iterable


def other_spellings(root: str, missing: Iterable[str], strangers: Iterable[str]) -> Dict[str, str]:
    """For each tracked path that no folder listed, the listed path that is the very same file, if there is one."""
    listed = {path.casefold(): path for path in strangers}
    pairs = ((path, listed.get(path.casefold())) for path in missing)
    return {path: other for path, other in pairs if other and _is_one_file(f"{root}/{path}", f"{root}/{other}")}


def _is_one_file(first: str, second: str) -> bool:
    try:
        return os.path.samestat(os.lstat(first), os.lstat(second))
    except OSError:
        return False
