"""What the checkout's own Python distributions and top-level modules are called."""

import re
from typing import Dict, List, Set

from . import hashing, kinds
from .checkout import checkout_of
from .scene import Scene, once

_SOURCE_FOLDERS = ("src/", "lib/", "python/", "")
_NOT_THE_PRODUCT = frozenset(
    """
    test tests testing doc docs example examples sample samples script scripts tools benchmarks fixtures
    vendor third_party setup conftest noxfile tasks
    """.split()
)
_SIGN_OF_PYTHON = re.compile(
    "|".join([*map(re.escape, kinds.PYTHON_MANIFESTS), r"Pipfile|requirements.*\.txt|(__init__|test.*|.*_test)\.py"])
)
_MOST_MODULES = 200


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


@once
def project_folders(scene: Scene) -> List[str]:
    """The root, and each folder of a monorepo that has a manifest. Each is "" or ends in a slash."""
    folders = {""}
    for path in checkout_of(scene).files:
        if path.endswith(kinds.PYTHON_MANIFESTS) and path.rpartition("/")[2] in kinds.PYTHON_MANIFESTS:
            *parts, _ = path.split("/")
            if not _NOT_THE_PRODUCT.intersection(parts):
                folders.add("".join(part + "/" for part in parts))
    return sorted(folders)


@once
def is_another_language(scene: Scene) -> bool:
    """A Node, Rust or Go project with no sign of Python, to which the machine's own Python is nothing."""
    names = {path.rpartition("/")[2] for path in checkout_of(scene).files}
    is_other = not names.isdisjoint(kinds.OTHER_MANIFESTS)
    return is_other and not any(map(_SIGN_OF_PYTHON.fullmatch, names))


@once
def project_names(scene: Scene) -> Set[str]:
    patterns = {
        "pyproject.toml": r"""(?ms)^\[(?:project|tool\.poetry)\](?:(?!^\[).)*?^\s*name\s*=\s*["']([\w.-]+)""",
        "setup.cfg": r"(?ms)^\[metadata\](?:(?!^\[).)*?^name\s*=\s*([\w.-]+)",
        "setup.py": r"""(?s)setup\(.*?\bname\s*=\s*["']([\w.-]+)""",
    }
    names = set()
    for folder in project_folders(scene):
        for manifest, pattern in patterns.items():
            match = re.search(pattern, hashing.read_text(checkout_of(scene).absolute(folder + manifest)))
            if match:
                names.add(normalise(match.group(1)))
    return names


@once
def project_modules(scene: Scene) -> Dict[str, str]:
    """Each importable name, with its folder or file in the checkout."""
    bases = {folder + source for folder in project_folders(scene) for source in _SOURCE_FOLDERS}
    modules: Dict[str, str] = {}
    for path in checkout_of(scene).files:
        folder, slash, name = path.rpartition("/")
        if name != "__init__.py" and (folder + slash not in bases or not name.endswith(".py")):
            continue
        location, name = (folder, folder.rpartition("/")[2]) if name == "__init__.py" else (path, name[:-3])
        base = location[: location.rfind("/") + 1]
        if base not in bases or not name.isidentifier() or name in _NOT_THE_PRODUCT:
            continue
        # A loose script beside the manifest is the project's module only if it has the project's name.
        if location != path or base.endswith("src/") or normalise(name) in project_names(scene):
            modules[name] = min(location, modules.get(name, location), key=len)
    return dict(sorted(modules.items())[:_MOST_MODULES])
