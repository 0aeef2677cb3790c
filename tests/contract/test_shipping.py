"""A job is sent with all that it needs."""

import ast
import json
import re
import runpy
import subprocess
import sys
from importlib import resources
from typing import get_args

import pytest

from fp.protocol import requests
from fp.protocol.requests import (
    JOBS,
    Command,
    CommitDescription,
    Project,
    ReplayCommand,
    RunCommand,
    Services,
    Settings,
    Source,
)
from fp.runners import RUNNERS
from fp.transport import payload, shipping
from fp.transport.shipping import lean


@pytest.mark.parametrize("shape", JOBS, ids=lambda shape: shape.__name__)
def test_no_import_of_a_job_is_left_behind(shape):
    sent = shipping.files_for(
        requests.job_for(shape(*[None] * len(shape._fields)), Settings(verifies_packages=True)),
        shipping.shipped_files(),
    )
    for path in (path for path in sent if not shipping.is_asset(path)):
        source = re.sub(r"if TYPE_CHECKING:\n(    .*\n)+", "", shipping.shipped_files()[path])
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.ImportFrom):
                assert not node.level, path
                for name in (f"{node.module}.{alias.name}" for alias in node.names):
                    assert set(shipping._paths_of(name)) <= set(sent), (path, name)


def test_every_request_has_a_job_that_exists():
    assert set(JOBS) == set(get_args(requests.Request))
    for job in JOBS.values():
        assert f"def {job.function}(" in shipping.shipped_files()[f"fp/{job.module.replace('.', '/')}.py"]


def test_a_request_arrives_as_it_was_sent():
    source = Source(
        [CommitDescription("", "abc", "def", None, [], {"v1": "abc"})],
        {"a": None},
        [],
        "make",
        products=[],
        carry=[".env"],
        services=Services("up"),
    )
    sent = (
        ReplayCommand(Command(["pytest"], "sub", 1.5, only=["a::b"]), source, {}, keep=True, in_place=False),
        Settings("py", [], [], [], Project("shop", ".", None, ["abc"], [])),
    )
    assert requests.decode(json.loads(json.dumps(requests.encode(*sent)))) == sent


def test_a_runners_data_file_goes_with_the_jobs_that_run_commands(tmp_path, monkeypatch):
    files = shipping.shipped_files()
    mocha = tmp_path / "fp/runners/mocha"
    (mocha / "assets").mkdir(parents=True)
    (mocha / "assets/preload.js").write_text("// hook")
    (mocha / "notes.md").write_text("not an asset")
    monkeypatch.setattr(shipping, "_INSTALLED_IN", f"{tmp_path}/")
    added = shipping._read_folder("fp/runners/")
    files = files | added
    monkeypatch.setattr(shipping, "shipped_files", lambda: files)
    (preload,) = added
    assert preload == "fp/runners/mocha/assets/preload.js"
    assert preload in shipping.files_for(JOBS[RunCommand], shipping.shipped_files())
    assert preload not in shipping.files_for(JOBS[requests.TakeSnapshot], shipping.shipped_files())


def test_the_one_file_collector_holds_each_source_whole(tmp_path):
    (tmp_path / "collect.py").write_text(payload.one_file())
    assert runpy.run_path(tmp_path / "collect.py")["SOURCES"] == shipping.shipped_files()


def test_assets_can_share_one_folder_on_a_host():
    names = [path.rpartition("/")[2] for path in shipping.shipped_files() if shipping.is_asset(path)]
    assert len(names) == len(set(names))


class WithoutAnnotations(ast.NodeTransformer):
    def visit_ClassDef(self, node):
        return node  # its annotations may be a NamedTuple's fields

    def visit_AnnAssign(self, node):
        return ast.copy_location(ast.Assign([node.target], node.value), node) if node.value else node


def test_shortened_source_has_the_same_statements_on_the_same_lines():
    def essence(source):
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
                node.body = node.body[ast.get_docstring(node) is not None :]
                node.returns = None
            elif isinstance(node, ast.arg):
                node.annotation = None
        for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
            WithoutAnnotations().visit(function)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        for node in [node for node in tree.body if isinstance(node, ast.ImportFrom)]:
            node.names = [alias for alias in node.names if alias.asname or alias.name in used]
            if not node.names:
                tree.body.remove(node)
        return ast.dump(tree), [node.lineno for node in ast.walk(tree) if isinstance(node, ast.stmt | ast.Call)]

    bootstrap = resources.files("fp.transport").joinpath("bootstrap.py").read_text()
    for path, source in (shipping.shipped_files() | {"bootstrap.py": bootstrap}).items():
        assert not path.endswith(".py") or essence(lean(source)) == essence(source), path


def test_every_job_can_be_imported_from_its_shortened_source():
    jobs = [requests.job_for(shape(*[None] * len(shape._fields)), Settings(verifies_packages=True)) for shape in JOBS]
    files = shipping.shipped_files()
    assert not any("\0" in text for text in files.values())  # it separates the files on the link
    sources = {path: lean(text) for path, text in files.items() if path.endswith(".py")}
    modules = [name for job in jobs for name in (f"fp.{job.module}", *job.extras)]
    script = """import json, sys
sources, modules = json.load(sys.stdin)
exec(sources["fp/collector/loader.py"])
sys.meta_path.insert(0, MemoryImporter(sources, {}))
list(map(__import__, modules))
print(len(sys.modules["fp.runners"].RUNNERS))"""
    argv = [sys.executable, "-IS", "-c", script]
    assert int(subprocess.check_output(argv, input=json.dumps([sources, modules]), text=True)) == len(RUNNERS)
