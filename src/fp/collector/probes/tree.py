"""The files of the checkout, the ignored ones, and test configuration that is in neither list."""

import os
import re
from typing import List, Optional, Tuple

from .. import hashing, kinds, programs
from ..checkout import Checkout, checkout_of
from ..contents import contents_of
from ..probes.locks import dependency_texts
from ..scene import Fact, Scene

# In the order that pytest tries them, each with what makes it count.
_PYTEST_FILES = {
    "pytest.toml": "",
    ".pytest.toml": "",
    "pytest.ini": "",
    ".pytest.ini": "",
    "pyproject.toml": r"(?m)^\s*\[tool\.pytest",
    "tox.ini": r"(?m)^\[pytest\]",
    "setup.cfg": r"(?m)^\[tool:pytest\]",
}


def probe(scene: Scene) -> Fact:
    checkout, contents = checkout_of(scene), contents_of(scene)
    settings, conftests = pytest_settings(scene.workdir)
    outer = [path for path in (settings, *conftests) if path and not programs.is_within(path, checkout.root)]
    test_config = {os.path.relpath(path, checkout.root): _digest(path) for path in outer}
    searched = _test_paths(checkout, settings)
    folders, texts = tuple(folder + "/" for folder in checkout.ignored_folders), dependency_texts(scene)
    ignored = {}
    for path, how in checkout.ignored.items():
        folder, _, name = path.rpartition("/")
        is_searched = any(f.startswith(folder + "/") or path.startswith(f) for f in searched) or not folder
        is_config = name == "conftest.py" or (kinds.is_test_config(name) and not path.startswith(folders))
        if is_config and is_searched and kinds.is_collected(path):
            is_masked = path in texts and texts[path].masked
            test_config[path] = hashing.digest_of(texts[path].data) if is_masked else _digest(checkout.absolute(path))
        elif name.endswith(kinds.IMPORTABLE_SUFFIXES) and not kinds.may_hold_secrets(path):
            ignored[path] = how + " " + _digest(checkout.absolute(path))
        else:
            ignored[path] = how
    return {
        "root": checkout.root,
        "files": scene.keep_listing(contents.listing),
        "file_count": len(contents.listing),
        "ignored": scene.keep_listing(ignored),
        "test_config": test_config,
        "withheld": contents.withheld,
        "lfs_pointers": sorted(contents.lfs_pointers)[:50],
        "unreadable": dict(sorted(contents.unreadable.items())[:50]),
    }


def _digest(path: str) -> str:
    try:
        return hashing.file_digest(path)
    except OSError:
        return "unreadable"


def pytest_settings(folder: str) -> Tuple[Optional[str], List[str]]:
    """pytest looks upward for its settings, and loads each conftest.py on the way down from there."""
    conftests = []
    while True:
        if os.path.isfile(os.path.join(folder, "conftest.py")):
            conftests.append(os.path.join(folder, "conftest.py"))
        for name, section in _PYTEST_FILES.items():
            path = os.path.join(folder, name)
            if os.path.isfile(path) and re.search(section, hashing.read_text(path)):
                return path, conftests
        if folder == os.path.dirname(folder):
            return None, []
        folder = os.path.dirname(folder)


def _test_paths(checkout: Checkout, settings: Optional[str]) -> List[str]:
    """The folders that pytest searches by default, each with a final slash; [""] for all."""
    found = re.search(r"(?m)^testpaths *= *(\[[^\]]*|.*(?:\n[ \t]+.*)*)", hashing.read_text(settings or os.devnull))
    names = re.findall(r"""[^\s,"'\[]+""", found.group(1)) if found and settings else []
    paths = [os.path.relpath(os.path.join(os.path.dirname(settings or ""), name), checkout.root) for name in names]
    is_plain = paths and all(os.path.isdir(checkout.absolute(p)) and not p.startswith(".") for p in paths)
    return [path + "/" for path in paths] if is_plain else [""]
