"""Things that must hold for the product as a whole."""

import os
import re
import subprocess
import sys
from typing import get_args, get_type_hints

import pytest
import typer.main
from msgspec.inspect import type_info
from support.programs import ROOT, free_port, is_listening, need, until

import fp
from fp.cli.app import app
from fp.collector.context import ProbeContext, Target
from fp.collector.probes import processes
from fp.documents import DOCUMENTS
from fp.judge import engine
from fp.shared.protocol.requests import Settings


def test_the_generated_docs_are_in_step():
    done = subprocess.run([sys.executable, ROOT / "scripts/update-docs", "--check"], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_every_command_and_option_is_documented():
    page = (ROOT / "docs/commands.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        assert f"fp {name}" in page
        assert not [o for p in command.params for o in p.opts if o.startswith("--") and not re.search(rf"{o}\b", page)]


def fields(shape, path=""):
    """Every key that a document can have, by its path."""
    inner = [getattr(shape, name) for name in ("item_type", "value_type") if hasattr(shape, name)]
    for option in (*inner, *getattr(shape, "types", ())):
        yield from fields(option, path)
    for field in getattr(shape, "fields", ()):
        yield path + field.encode_name
        yield from fields(field.type, f"{path}{field.encode_name}.")


def interface():
    commands = typer.main.get_command(app).commands
    return {
        *(f"command {name}" for name in commands),
        *(f"option {name} {o}" for name, c in commands.items() for p in c.params for o in p.opts if o[0] == "-"),
        *(f"check {check.name}" for check in engine.catalogue()),
        *(f"severity {check.name} {check.severity}" for check in engine.catalogue()),
        *(
            f"field {get_args(get_type_hints(d)['schema'])[0]} {field}"
            for d in DOCUMENTS
            for field in fields(type_info(d))
        ),
        *(f"export {name}" for name in fp.__all__),
    }


@pytest.mark.parametrize(
    "release", sorted((ROOT / "tests/frozen").glob("*/interface.txt")), ids=lambda p: p.parent.name
)
def test_no_released_name_has_gone(release):
    assert set(release.read_text().splitlines()) - interface() == set()


@pytest.mark.parametrize("arguments", [["--help"], ["log"], ["run", "--", "true"]])
def test_paramiko_is_imported_only_for_ssh(world, arguments):
    result = world.text(*arguments, program=(sys.executable, "-X", "importtime", "-m", "fp")).exits(0)
    assert "fp.cli.main" in result.err and "paramiko" not in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["sweep", "--timeout", "nan"], "above zero"),
        (["sweep", "--baseline", "nobody"], "nobody"),
        (["-i", "/nowhere.yaml", "sweep"], "No such file"),
        (["diff", "local"], "two or more"),
        (["diff", "local", "box"], "fp sweep local"),
        (["show", "r-0000"], "names no receipt"),
        (["log", "--since", "lately"], "30d"),
        (["run"], "after `--`"),
        (["gate", "pytest"], "after `--`"),
        (["archive", "--to", "box:/srv/receipts"], "another machine"),
        *[([name, "--host", "bxo"], "Did you mean `box`") for name in ("sweep", "hosts", "pull")],
        (["archive", "--to", "ftp://files.example"], "s3://"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(world, arguments, cause):
    assert cause in world.text(*arguments).exits(2).err


def test_processes_are_found_without_proc(world, monkeypatch):
    need("lsof")
    port = free_port()
    code = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(200)"
    server = world.spawn([sys.executable, "-c", code], cwd=world.box.repo)
    until(lambda: is_listening(port))
    monkeypatch.setattr(processes, "PROC", "/nowhere")
    context = ProbeContext(Target(str(world.box.repo), dict(os.environ)), Settings(), {})
    assert [p.pid for p in processes.running(context) if p.cwd == str(world.box.repo)] == [server.pid]
    assert ("127.0.0.1", port, server.pid) in processes.listeners(context, [server.pid])


def test_every_check_has_its_severity_pinned():
    pinned = {
        line for path in (ROOT / "tests/frozen").glob("*/interface.txt") for line in path.read_text().splitlines()
    }
    assert {line for line in interface() if line.startswith("severity ")} - pinned == set()
