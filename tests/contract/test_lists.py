"""Forgetting to register something fails a test."""

import importlib
import pkgutil
import re
import subprocess
import sys

import typer.main
from support.programs import ROOT

import fp.checks
import fp.ecosystems
import fp.judge
from fp import runners
from fp.checks import unknowns
from fp.cli import commands
from fp.cli.app import app_for
from fp.cli.invocation import Subcommand
from fp.collector.snapshot import PROBES
from fp.judge.topics import all_topics
from fp.receipts.facts.snapshot import FACTS
from fp.receipts.model import Receipt


def test_probes_facts_and_topics_are_one_set():
    names = {topic.name for topic in all_topics()}
    assert set(PROBES) == set(FACTS) == names - set(Receipt.__struct_fields__)


def test_every_function_that_judges_is_in_a_topic():
    found = (
        m for p in (fp.checks, fp.ecosystems, fp.judge) for m in pkgutil.walk_packages(p.__path__, f"{p.__name__}.")
    )
    modules = (importlib.import_module(module.name) for module in found)
    written = {
        getattr(module, name, None) for module in modules for name in ("check_single", "compare", "unchecked_kinds")
    }
    listed = {function for topic in all_topics() for function in (*topic.check_single, *topic.compare)}
    assert written - {None, unknowns.check_single} == listed


def test_every_runners_folder_is_listed():
    folders = [module.name for module in pkgutil.iter_modules(runners.__path__) if module.ispkg]
    written = [importlib.import_module(f"fp.runners.{name}").RUNNER for name in folders]
    assert sorted(runner.name for runner in written) == sorted(runner.name for runner in runners.RUNNERS)


def test_every_command_is_listed():
    modules = (importlib.import_module(f"fp.cli.commands.{m.name}") for m in pkgutil.iter_modules(commands.__path__))
    declared = {each.name for module in modules for each in vars(module).values() if isinstance(each, Subcommand)}
    assert declared == set(typer.main.get_command(app_for()).commands)


def test_the_catalogue_has_every_check_whatever_else_was_imported():
    code = "from fp.judge.engine import catalogue; print(*(check.name for check in catalogue()))"
    listed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    assert len(listed) == len(set(listed)) and set(listed) >= set(re.findall(r'= Check\(\s*"([\w.]+)"', sources))
