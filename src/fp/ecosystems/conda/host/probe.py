"""What a snapshot sees of conda: which environment is the project's, and its packages."""

import os
import re
from typing import Iterator, List, Optional, Sequence, Tuple

from fp.collector.context import Fact, ProbeContext, unless_failed
from fp.collector.interface import Prober
from fp.ecosystems.conda import CONDA_ENVIRONMENT_FILES, CONDA_PROGRAMS
from fp.ecosystems.conda.host.packages import CheckedFiles, CondaRecord, Prefix, read_records
from fp.ecosystems.python.host import environments
from fp.ecosystems.python.host.environments import is_conda, is_environment
from fp.ecosystems.python.host.interpreter import found_environment, interpreter_info, interpreter_of, project_dir_of
from fp.ecosystems.python.host.packages import MOST_PATHS, import_path_of
from fp.project.argv import launcher_in
from fp.project.python_layout import is_venv, prefix_of, python_in
from fp.redaction.redact import scrub_file
from fp.util import hashing
from fp.util.files import read_text

_KEY = re.compile(r"""["']?([\w.-]+)["']?[ \t]*:(?!\S)|[{]""")
_ABOUT_PACKAGES = ("name", "channels", "dependencies")
# `tiktoken=0.5` is a pin, though it looks like the setting of a token.
_PIN = re.compile(r"""(?m)((?:^\s*-\s+|[\[,]\s*)["']?(?:[\w./-]+::)?[a-z][a-z\d_.-]*)=(?=\d{1,4}(?:[.*=\s,\]"']|$))""")


def probe(context: ProbeContext) -> Optional[Fact]:
    root = next((os.path.realpath(prefix) for prefix in _candidates(context) if is_conda(prefix)), None)
    if not root:
        return None
    records, problems = read_records(root)
    prefix = Prefix(root, records.values(), unless_failed(import_path_of, context), context.digests)
    return {
        "prefix": root,
        "name": os.path.basename(root),
        "tool": tool_of(root),
        "packages": {name: _describe(context, record, prefix.check(record)) for name, record in records.items()},
        "broken": problems,
        "unreadable": [f"{root}/{path}" for path in prefix.unreadable[:MOST_PATHS]],
    }


def _describe(context: ProbeContext, record: CondaRecord, checked: CheckedFiles) -> Fact:
    details = {
        "channel": context.scrub(record.channel),
        "subdir": record.subdir,
        "sha256": record.sha256,
        "distributions": checked.distributions,
        "replaced": checked.replaced,
        "altered": sorted(checked.altered)[:MOST_PATHS],
        "missing": sorted(checked.missing)[:MOST_PATHS],
    }
    fact = {"version": record.version, "build": record.build, "files": context.keep_listing(checked.files)}
    return {**fact, **{key: value for key, value in details.items() if value}}


def _candidates(context: ProbeContext) -> Iterator[str]:
    chosen = interpreter_of(context)
    report = unless_failed(interpreter_info, context)  # a file that is missing from the environment may break Python
    own = report["prefix"] if report else chosen and prefix_of(chosen.path)
    # An environment with a Python is known by that, since a task of pixi's can choose one without naming it.
    yield from (prefix for prefix in _named_in_command(context) if not os.path.lexists(python_in(prefix)))
    if own and chosen and (is_environment(own) or chosen.rule == "inventory"):
        yield own
    place = project_dir_of(context)
    kept = environments.BY_NAME["pixi"].environments(place)
    if own and is_venv(own):
        # A venv is made from one of them, or is given its other tools by one.
        base = os.path.realpath(report["base_prefix"]) if report else None
        every = kept + environments.BY_NAME["conda"].environments(place)
        yield from (prefix for prefix in every if os.path.realpath(prefix) == base)
        yield from (prefix for prefix in kept if not os.path.lexists(python_in(prefix)))
        return
    if context.command and launcher_in(context.command.argv) == "pixi":
        yield place.path(".pixi/envs/default")
    found = found_environment(context)
    if found:
        yield found.prefix


def _named_in_command(context: ProbeContext) -> List[str]:
    """List the environments that a command such as `pixi run -e test` names."""
    argv = context.command.argv if context.command else []
    launcher = launcher_in(argv)
    line, place = " ".join(argv), project_dir_of(context)
    if launcher == "pixi":
        names = re.findall(r" (?:-e|--environment)[ =]([\w.-]+)", line)[:1]
        return [place.path(".pixi/envs/" + name) for name in names]
    if launcher not in CONDA_PROGRAMS:
        return []
    names = re.findall(r" (?:-n|--name)[ =]([\w.-]+)", line)[:1]
    named = [prefix for prefix in environments.conda_environments(place) if os.path.basename(prefix) in names]
    return named + [place.path(path) for path in re.findall(r" (?:-p|--prefix)[ =](\S+)", line)[:1]]


def tool_of(prefix: str) -> str:
    if os.path.exists(prefix + "/conda-meta/pixi") or "/.pixi/envs/" in prefix:
        return "pixi"
    programs = re.findall(r"(?m)^# cmd: (\S+)", read_text(prefix + "/conda-meta/history"))
    last = os.path.basename(programs[-1]) if programs else ""
    return last if last in CONDA_PROGRAMS else "conda"


def packages_part(text: str, known: Sequence[str]) -> Tuple[str, bool]:
    """Return environment.yml's lines about packages, each in its place, and whether a secret was masked in them.

    The rest stays on the host, as `variables` is where people put their keys.
    """
    lines = text.split("\n")
    indent = next((len(line) - len(line.lstrip()) for line in lines if _KEY.match(line.lstrip())), 0)
    kept, rest, is_wanted = [], [], False
    for line in lines:
        key = _KEY.match(line, indent)
        is_wanted = key.group(1) in _ABOUT_PACKAGES if key else is_wanted
        kept.append(line if is_wanted else "")
        rest.append("" if is_wanted else line)
    plain = "\n".join(kept)
    scrubbed = scrub_file(_PIN.sub("\\1\0", plain), handwritten=True, known=known).replace("\0", "=")
    if scrubbed == plain:
        return plain, False
    # A masked text stands for the file in the tree, so it must still change when the other lines do.
    others = scrub_file("\n".join(rest), handwritten=True, known=known).encode("utf-8", "replace")
    return f"{scrubbed}\n# {hashing.digest_of(others)}\n", True


class CondaProber(Prober):
    probes = {"conda": probe}

    def part_to_send(self, name: str, text: str, secrets: Sequence[str]) -> Optional[Tuple[str, bool]]:
        return packages_part(text, secrets) if name in CONDA_ENVIRONMENT_FILES else None


PART = CondaProber()
