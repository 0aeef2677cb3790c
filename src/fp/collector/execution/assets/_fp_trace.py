"""Loaded by each Python that a command starts, to note which interpreter ran and to load the runners' hooks.

It gets in as `sitecustomize`, hands over to the real one, and prints nothing.
"""

import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every Python down
if TYPE_CHECKING:
    from typing import Callable

FOLDER = os.path.dirname(__file__)


def notebook(name: str) -> "Callable[..., None]":
    """Return a function that adds one line to the notes that `fp.runners.runner.notes` reads by this name."""

    def note(*fields: object) -> None:
        try:
            fd = os.open(f"{FOLDER}/{name}.notes", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)  # tests mock `open`
            try:
                os.write(fd, ascii(fields).encode() + b"\n")
            finally:
                os.close(fd)
        except OSError:
            pass

    return note


def arrive() -> None:
    for name in sorted(os.listdir(FOLDER)):
        if name.startswith("_fp_hook_") and name.endswith(".py"):
            __import__(name[:-3])
    sys.path[:] = [entry for entry in sys.path if "/fp-watch-" not in entry]  # a run within a run has two
    started_as = getattr(sys, "orig_argv", [""])[1:3] or getattr(sys, "argv", [])[:1]
    notebook("interpreters")(sys.executable, sys.prefix, [os.path.basename(word)[:40] for word in started_as])
    if os.environ.get("FP_OLD_CHECKOUT"):
        import atexit

        atexit.register(_note_old_modules, os.environ["FP_OLD_CHECKOUT"] + "/")
    shim = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize  # type: ignore[import-not-found] # noqa: F401
    except ImportError as error:
        sys.modules["sitecustomize"] = shim
        if error.name != "sitecustomize":
            raise


def _note_old_modules(old_checkout: str) -> None:
    for module in list(sys.modules.values()):
        # Not getattr, which would make a lazy module load.
        path = object.__getattribute__(module, "__dict__").get("__file__") if isinstance(module, type(sys)) else None
        if isinstance(path, str) and path.startswith(old_checkout) and "-packages/" not in path:
            if not path.startswith((sys.base_prefix + "/", sys.prefix + "/")):
                return notebook("old-modules")(path)
    return None
