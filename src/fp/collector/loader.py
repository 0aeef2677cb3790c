"""The first stage on a host: import the rest of the collector from a dictionary of sources."""

import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Dict, Optional

PACKAGE = "_fp_collector"


class MemoryImporter:
    """`sources` maps paths such as "probes/git.py" to their text."""

    def __init__(self, sources: Dict[str, str]) -> None:
        self.sources = sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> Optional[ModuleSpec]:
        top, *rest = name.split(".")
        if top != PACKAGE:
            return None
        for origin in ("/".join(rest) + ".py", "/".join([*rest, "__init__.py"])):
            if origin in self.sources:
                is_package = origin.endswith("__init__.py")
                return ModuleSpec(name, self, origin=origin, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ and module.__spec__.origin
        origin = module.__spec__.origin
        exec(compile(self.sources[origin], "<fp>/" + origin, "exec"), module.__dict__)


def start(sources: Dict[str, str], entry: str) -> None:
    """Call `main(sources)` in the module `entry`."""
    sys.meta_path.insert(0, MemoryImporter(sources))
    __import__(PACKAGE + "." + entry, fromlist=["main"]).main(sources)
