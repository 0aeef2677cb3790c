"""Loaded by each Python that a command starts, to note which interpreter ran and what pytest reported.

It gets in as `sitecustomize`, hands over to the real one, and prints nothing. PYTEST_DONT_REWRITE
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, List

NAME = "_fp_witness"
FOLDER = os.path.dirname(__file__)
_earlier_plugins: "List[str]" = []


def note(*fields: object) -> None:
    try:
        fd = os.open(FOLDER + "/notes", os.O_WRONLY | os.O_APPEND)
        try:
            os.write(fd, ascii(fields).encode() + b"\n")
        finally:
            os.close(fd)
    except OSError:
        pass


def arrive() -> None:
    sys.path[:] = [entry for entry in sys.path if "/fp-watch-" not in entry]  # a run within a run has two
    started_as = getattr(sys, "orig_argv", [""])[1:3] or getattr(sys, "argv", [])[:1]
    note("python", sys.executable, sys.prefix, [os.path.basename(word)[:40] for word in started_as])
    sys.meta_path.insert(0, _PytestWatch)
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
                return note("old-module", path)
    return None


class _PytestWatch:
    """Names this module as a plugin at the last moment, so that no other process inherits the setting."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "_pytest.helpconfig" and not _earlier_plugins:
            _earlier_plugins.append(os.environ.get("PYTEST_PLUGINS", ""))
            os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [_earlier_plugins[0], NAME]))


def _set_or_unset(name: str, value: str) -> None:
    if value:
        os.environ[name] = value
    else:
        os.environ.pop(name, None)


def pytest_addoption() -> None:
    """The first hook to be called. Tests, and whatever they start, see the environment as it was."""
    _set_or_unset("PYTEST_PLUGINS", _earlier_plugins[0])
    entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    _set_or_unset("PYTHONPATH", os.pathsep.join(entry for entry in entries if "/fp-watch-" not in entry))
    note("pytest", sys.executable, sys.prefix)


def pytest_runtestloop(session: "Any") -> None:
    if not any(getattr(session.config.option, name, False) for name in ("collectonly", "setuponly")):
        note("planned", [item.nodeid for item in getattr(session, "items", ())])


def pytest_runtest_teardown(item: "Any") -> None:
    note("finished", item.nodeid)  # a plugin may give its report another name


def pytest_collectreport(report: "Any") -> None:
    if not report.passed:
        pytest_runtest_logreport(report)


def pytest_runtest_logreport(report: "Any") -> None:
    if hasattr(report, "wasxfail") and report.skipped:
        note("test", report.nodeid, "xfailed", "")
    elif report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else ""
        note("test", report.nodeid, "skipped", str(reason).replace("Skipped: ", "", 1)[:200])
    elif report.failed:
        note("test", report.nodeid, "failed", "")
    elif report.passed and report.when == "call":
        note("test", report.nodeid, "passed", "")
