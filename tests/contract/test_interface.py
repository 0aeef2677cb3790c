"""Released names stay, and the docs are in step."""

import re
import subprocess
import sys
from typing import get_args, get_type_hints

import typer.main
from msgspec.inspect import type_info
from support.programs import ROOT

import fp
from fp.cli.app import app_for
from fp.documents import all_documents
from fp.judge import engine


def test_the_generated_docs_are_in_step():
    done = subprocess.run([sys.executable, ROOT / "scripts/update-docs", "--check"], capture_output=True, text=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


def test_every_command_and_option_is_documented():
    page = (ROOT / "docs/commands.md").read_text()
    for name, command in typer.main.get_command(app_for()).commands.items():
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
    commands = typer.main.get_command(app_for()).commands
    return {
        *(f"command {name}" for name in commands),
        *(f"option {name} {o}" for name, c in commands.items() for p in c.params for o in p.opts if o[0] == "-"),
        *(f"check {check.name}" for check in engine.catalogue()),
        *(
            f"field {get_args(get_type_hints(d)['schema'])[0]} {field}"
            for d in all_documents()
            for field in fields(type_info(d))
        ),
        *(f"export {name}" for name in fp.__all__),
    }


def test_no_released_name_has_gone():
    assert set((ROOT / "tests/frozen/interface.txt").read_text().splitlines()) - interface() == set()
