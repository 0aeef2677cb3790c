"""The files of the checkout, the ignored ones, and test configuration that is in neither list."""

import os
import re
from typing import Dict, List

from .. import hashing, kinds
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
    ignored, test_config = {}, _outer_test_config(checkout, scene.workdir)
    folders = tuple(folder + "/" for folder in checkout.ignored_folders)
    texts = dependency_texts(scene)
    for path, how in checkout.ignored.items():
        name, is_loose = path.rpartition("/")[2], not path.startswith(folders)
        takes_effect = kinds.is_collected(path) and (is_loose or name == "conftest.py")
        if kinds.is_test_config(name) and takes_effect:
            masked = path in texts and texts[path].masked
            digest = hashing.digest_of(texts[path].data) if masked else _digest(checkout.absolute(path))
            test_config[path] = digest
        elif name.endswith(kinds.IMPORTABLE_SUFFIXES) and is_loose:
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


def _outer_test_config(checkout: Checkout, workdir: str) -> Dict[str, str]:
    """pytest looks upward for its settings, and loads each conftest.py on the way down from there."""
    conftests: List[str] = []
    folder = workdir
    while True:
        is_outer = len(folder) < len(checkout.root)
        if is_outer and os.path.isfile(os.path.join(folder, "conftest.py")):
            conftests.append(os.path.join(folder, "conftest.py"))
        for name, section in _PYTEST_FILES.items():
            path = os.path.join(folder, name)
            if os.path.isfile(path) and re.search(section, hashing.read_text(path)):
                found = [path, *conftests] if is_outer else []
                return {os.path.relpath(path, checkout.root): _digest(path) for path in found}
        if folder == os.path.dirname(folder):
            return {}
        folder = os.path.dirname(folder)
