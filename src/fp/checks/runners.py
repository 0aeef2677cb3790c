"""Which test runners a command ran, going by its argv, the project's scripts and the runners' closing lines."""

import functools
import itertools
import posixpath
import re
from collections.abc import Iterator

from msgspec import Struct

from fp.checks.model import Side
from fp.ecosystems import SPECS
from fp.project.argv import LAUNCHERS, commands_in, commands_in_script, is_python
from fp.receipts.model import Run
from fp.receipts.objects import Objects
from fp.runners import RUNNERS
from fp.runners.results import FLAT_JUNIT, JUNIT
from fp.runners.runner import Runner
from fp.util.text import without_colour

_SCRIPT_RUNNERS = [name for spec in SPECS for name in spec.script_runners]
_VERBS = ("run", "run-script", "exec")


class _Scripts(Struct):
    scripts: dict[str, object] = {}


def unseen_runners(side: Side, run: Run) -> list[str]:
    """Name the runners that ran, and whose per-test results are not in the receipt."""
    sources = run.test_sources
    if JUNIT in sources or FLAT_JUNIT in sources:
        return []  # a JUnit report may be any runner's
    ran = [runner for words in _commands(side, run) if (runner := _runner_of(words))]
    ran += [runner for runner in RUNNERS if _line_in_output(side, run, runner.closing_line)]
    if "nextest" in sources:  # it shows the output of a test that fails, which ends as `cargo test` does
        sources.append("cargo test")
    if sources:  # a task such as `make test` is taken to have started what was seen
        ran = [runner for runner in ran if runner.ecosystem and runner.name not in sources]
    return list(dict.fromkeys(runner.name for runner in ran))


def failure_in_output(side: Side, run: Run) -> str | None:
    """Return the line in which a runner whose results were not read says that a test failed."""
    unseen = unseen_runners(side, run)
    suspects = (runner for runner in RUNNERS if runner.name in unseen or not run.tests)
    return next(filter(None, (_line_in_output(side, run, runner.failure_line) for runner in suspects)), None)


def silent_runners(side: Side, run: Run) -> list[str]:
    """Name the runners in a script that left neither results nor a closing line, so that it may hide their failure."""
    if run.tests or not any(re.search(r"[|;\n]", word) for word in run.argv):
        return []
    named = (runner for words in _commands(side, run) if (runner := _runner_of(words)) and runner.ecosystem)
    return [runner.name for runner in named if not _line_in_output(side, run, runner.closing_line)]


def _line_in_output(side: Side, run: Run, start: str) -> str | None:
    found = re.search(f"(?m)^(?:{start}).*", _plain_text(side.objects, run.log))
    return found[0].strip(" =\r")[:200] if found else None


@functools.lru_cache(1)
def _plain_text(objects: Objects, log: str | None) -> str:
    return without_colour((objects.read(log) or b"").decode(errors="replace"))


def may_run(run: Run, ecosystem: str | None) -> bool:
    """Whether the command may have started a program of this ecosystem. Only a bare test runner rules that out."""
    direct = _runner_of([posixpath.basename(run.argv[0]), *run.argv[1:]]) or (
        run.argv[1:2] == ["-m"] and _runner_of(run.argv[2:])
    )
    return not direct or None in (direct.ecosystem, ecosystem) or direct.ecosystem == ecosystem


def programs(side: Side, run: Run) -> set[str]:
    return {words[0] for words in _commands(side, run)}


def ecosystems_of(side: Side, run: Run) -> set[str | None]:
    """Return the ecosystem of each program that the command starts. None is for one that may start anything."""
    return {ecosystem_of(words) for words in _commands(side, run)}


def ecosystem_of(words: list[str]) -> str | None:
    """Name the ecosystem of a command's program, or return None if it may start anything."""
    if words[0] in LAUNCHERS or is_python(words[0]):
        return "python"
    for spec in SPECS:
        if words[0] in spec.script_runners or (words[0] == spec.name and not spec.has_toolchain):
            return spec.name
    return runner.ecosystem if (runner := _runner_of(words)) else None


def has_lifecycle_scripts(side: Side) -> bool:
    """Whether a package.json has a script that npm runs around another, as `pretest` is run before `test`."""
    paths = (path for path in side.facts.locks.files if path.endswith("package.json")) if side.facts.locks else ()
    every = (_scripts(side, path) for path in paths)
    return any(f"pre{name}" in scripts or f"post{name}" in scripts for scripts in every for name in scripts)


def _scripts(side: Side, path: str) -> dict[str, object]:
    manifest = side.objects.decode(side.facts.locks.files.get(path) if side.facts.locks else None, _Scripts)
    return dict(manifest.scripts) if manifest else {}


def _runner_of(words: list[str]) -> Runner | None:
    line = " ".join(words[:50])
    return next((runner for runner in RUNNERS if re.match(f"(?:{runner.command})( |$)", line)), None)


def _commands(side: Side, run: Run) -> Iterator[list[str]]:
    """Yield each command of the argv, and those that it reaches through launchers and package.json."""
    scripts = _scripts(side, posixpath.normpath(f"{run.cwd}/package.json"))
    pending = list(commands_in(run.argv))
    for name, *arguments in pending:
        yield [name, *arguments]
        words = list(itertools.dropwhile(lambda word: word in _VERBS or word.startswith("-"), arguments))
        script = "test" if words[:1] == ["t"] else "".join(words[:1])
        if name == "bun" and arguments[:1] == ["test"]:  # its own runner, and not the script
            continue
        if name in _SCRIPT_RUNNERS and script in scripts:
            pending += commands_in_script(str(scripts.pop(script)))
        elif name in (*_SCRIPT_RUNNERS, *LAUNCHERS):
            pending += commands_in(words)
