"""Which test runners a command ran, going by its argv, the project's scripts and the runners' closing lines."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from fp.checks import lockfiles
from fp.checks.findings import Side
from fp.collector.argv import LAUNCHERS, commands_in, commands_in_script
from fp.collector.results import PYTEST
from fp.receipts.model import Run


class Runner(NamedTuple):
    name: str
    ecosystem: str | None  # None for one that may start anything, such as `make test`
    command: str  # a pattern for the start of its command line
    closing_line: str = "(?!)"


_TASK_TOOLS = "make|just|rake|npm|pnpm|yarn|hatch|mvnw?|gradlew?|dotnet|mix|deno|swift|playwright"
_RUNNERS = (
    Runner(PYTEST, "python", r"py\.?test", r"=* ?\d+ (passed|failed|skipped|deselected|errors?)\b.* in [\d.]+s"),
    Runner("unittest", "python", r"unittest|nose2|(django\S*|(python\S* )?\S*manage\.py) test", r"Ran \d+ tests? in "),
    Runner("jest", "node", "jest", r"Tests: +\d+ .*total|No tests found, exiting"),
    Runner("vitest", "node", "vitest", r" +Tests +\d+ \w+.*\(\d+\)|No test files found"),
    Runner("mocha", "node", "_?mocha", r" +\d+ passing \("),
    Runner("node:test", "node", r"(node|tsx)( \S+)* --test", r"[#\u2139] tests \d+$"),
    Runner("bun test", "node", "bun test", r"Ran \d+ tests? across "),
    Runner("go test", "go", "go test|gotestsum", r"(ok  |FAIL|\?   )\t\S+[\t ]"),
    Runner("cargo test", "rust", r"cargo( \+\S+)? (test|t|nextest)", r"test result: |\s+Summary \[.* tests? run"),
    Runner("tox", None, r"tox(?!.* -e ?(lint|type|doc|style|format|mypy|ruff)[\w-]*( |$))"),
    Runner("nox", None, r"nox(?!.* -s (lint|type|doc|style|format|mypy|ruff)[\w-]*( |$))"),
    Runner("a test runner", None, r"ava|tap|jasmine|karma|rspec|phpunit|ctest|prove|bats|cypress run"),
    Runner("a test task", None, rf"({_TASK_TOOLS})( \S+)* (t|tests?([:-]\S+)?)"),
)
_SCRIPT_RUNNERS = ("npm", "pnpm", "yarn", "bun")
_VERBS = ("run", "run-script", "exec")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def unseen_runners(side: Side, run: Run) -> list[str]:
    """Name the runners that ran, and whose per-test results are not in the receipt."""
    if run.tests and run.tests.source != PYTEST:
        return []  # a JUnit report may be any runner's
    output = _COLOUR.sub("", (side.objects.read(run.log) or b"").decode(errors="replace"))
    ran = [runner for words in _commands(side, run) if (runner := _runner_of(words))]
    ran += [runner for runner in _RUNNERS if re.search(f"(?m)^(?:{runner.closing_line})", output)]
    if run.tests:
        ran = [runner for runner in ran if runner.ecosystem and runner.name != PYTEST]
    return list(dict.fromkeys(runner.name for runner in ran))


def may_run(run: Run, ecosystem: str | None) -> bool:
    """Whether the command may have started a program of this ecosystem. Only a bare test runner rules that out."""
    direct = _runner_of([posixpath.basename(run.argv[0]), *run.argv[1:]]) or (
        run.argv[1:2] == ["-m"] and _runner_of(run.argv[2:])
    )
    return not direct or None in (direct.ecosystem, ecosystem) or direct.ecosystem == ecosystem


def programs(side: Side, run: Run) -> set[str]:
    return {words[0] for words in _commands(side, run)}


def _runner_of(words: list[str]) -> Runner | None:
    line = " ".join(words[:50])
    return next((runner for runner in _RUNNERS if re.match(f"(?:{runner.command})( |$)", line)), None)


def _commands(side: Side, run: Run) -> Iterator[list[str]]:
    """Yield each command of the argv, and those that it reaches through launchers and package.json."""
    manifest = lockfiles.package_json(side, posixpath.normpath(f"{run.cwd}/package.json"))
    declared = manifest.get("scripts") if isinstance(manifest, dict) else None
    scripts = dict(declared) if isinstance(declared, dict) else {}
    pending = list(commands_in(run.argv))
    for name, *arguments in pending:
        yield [name, *arguments]
        words = list(itertools.dropwhile(lambda word: word in _VERBS or word.startswith("-"), arguments))
        script = "test" if words[:1] == ["t"] else "".join(words[:1])
        if name in _SCRIPT_RUNNERS and script in scripts:
            pending += commands_in_script(str(scripts.pop(script)))
        elif name in (*_SCRIPT_RUNNERS, *LAUNCHERS):
            pending += commands_in(words)
