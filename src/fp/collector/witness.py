"""Loaded by each Python that a command starts, to note which interpreter ran and what pytest reported.

It gets in as `sitecustomize`, hands over to the real one, and prints nothing. PYTEST_DONT_REWRITE
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NAME = "_fp_witness"
FOLDER = os.path.dirname(__file__)
COLLECTION = "(pytest's collection)"  # stands for the tests of a session that never got to them
_session = ""  # tells the sessions of one command apart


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
    """Makes this module one of pytest's own plugins as pytest is imported, so no other process inherits that."""

    is_attached = False

    @classmethod
    def find_spec(cls, name: str, path: object = None, target: object = None) -> None:
        if not cls.is_attached and hasattr(sys.modules.get("_pytest.config"), "default_plugins"):
            import re

            cls.is_attached = True
            _load_with_pytest(True)
            ours = r" ?('--junitxml=[^']*|--junitxml=\S*)/fp-watch-\w+/junit\.xml'?"
            _set_or_unset("PYTEST_ADDOPTS", re.sub(ours, "", os.environ.get("PYTEST_ADDOPTS", "")))


def _load_with_pytest(is_wanted: bool) -> None:
    config: "Any" = sys.modules["_pytest.config"]
    others = tuple(name for name in config.default_plugins if name != NAME)
    config.default_plugins = (*others, NAME) if is_wanted else others


def _set_or_unset(name: str, value: str) -> None:
    if value:
        os.environ[name] = value
    else:
        os.environ.pop(name, None)


def pytest_load_initial_conftests(early_config: "Any") -> None:
    """Until the session ends, fp is out of sight: of the tests, and of any pytest that they start."""
    global _session
    _session = os.urandom(8).hex()
    path = os.environ.get("PYTHONPATH", "")
    _set_or_unset("PYTHONPATH", os.pathsep.join(entry for entry in path.split(os.pathsep) if "/fp-watch-" not in entry))
    _load_with_pytest(False)
    early_config.add_cleanup(lambda: _set_or_unset("PYTHONPATH", path))
    early_config.add_cleanup(lambda: _load_with_pytest(True))
    note("pytest", sys.executable, sys.prefix)
    if not any(getattr(early_config.known_args_namespace, name, False) for name in ("help", "version", "markers")):
        note("planned", _session, [COLLECTION])


def pytest_sessionstart(session: "Any") -> None:
    note("plugins", [dist.project_name for _, dist in session.config.pluginmanager.list_plugin_distinfo()])


def pytest_deselected(items: "Any") -> None:
    note("deselected", [item.nodeid for item in items])


def pytest_runtestloop(session: "Any") -> None:
    is_dry = any(getattr(session.config.option, name, False) for name in ("collectonly", "setuponly"))
    note("planned", _session, [] if is_dry else [item.nodeid for item in getattr(session, "items", ())])


def pytest_runtest_teardown(item: "Any") -> None:
    note("finished", _session, item.nodeid)  # a plugin may give its report another name


def pytest_sessionfinish(session: "Any", exitstatus: int) -> None:
    """A plugin, such as xdist, may have run the tests in a loop of its own."""
    nothing_to_run = 5
    if exitstatus in (0, nothing_to_run) or session.testsfailed:
        note("finished", _session, COLLECTION)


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
