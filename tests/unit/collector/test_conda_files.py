"""Files against conda-meta, as each installer writes it."""

import json

import pytest
from support.conda import sha256
from support.world import SECRET

from fp.collector.context import ProbeContext, Target
from fp.ecosystems.conda.host.packages import Prefix, read_records
from fp.ecosystems.conda.host.probe import packages_part
from fp.ecosystems.python.host.packages import ImportPath
from fp.ecosystems.python.host.sites import Site
from fp.protocol.requests import Settings

SITE = "lib/python3.12/site-packages/"


def write(prefix, files):
    for path, text in files.items():
        (prefix / path).parent.mkdir(parents=True, exist_ok=True)
        (prefix / path).write_text(text)


def install(prefix, name, files, spelled=lambda path: path, more=(), **fields):
    paths = [{"_path": spelled(path), "path_type": "hardlink", "sha256": sha256(text)} for path, text in files.items()]
    record = {
        "name": name,
        "version": "1",
        "build": "h0",
        "files": list(files),
        "paths_data": {"paths": [*paths, *more]},
    }
    write(prefix, files | {f"conda-meta/{name}-1-h0.json": json.dumps(record | fields)})


def checked(prefix, name):
    records, _ = read_records(str(prefix))
    python = ImportPath()
    context = ProbeContext(Target(str(prefix), {}), Settings(), {})
    python.sites.append(Site(context, str(prefix / SITE), "/nowhere"))
    return Prefix(str(prefix), records.values(), python, context.digests).check(records[name])


def test_a_noarch_package_is_the_same_from_conda_and_from_mamba(tmp_path):
    files = {SITE + "six.py": "1", "bin/tool": "2", SITE + "__pycache__/six.pyc": "3"}
    install(tmp_path / "a", "six", files, noarch="python")
    install(
        tmp_path / "b",
        "six",
        files,
        lambda p: p.replace(SITE, "site-packages/").replace("bin/", "python-scripts/"),
        noarch="python",
    )
    write(tmp_path / "b", {SITE + "__pycache__/six.pyc": "compiled again"})
    assert checked(tmp_path / "a", "six") == checked(tmp_path / "b", "six")
    write(tmp_path / "b", {SITE + "six.py": "edited"})
    assert checked(tmp_path / "b", "six").altered == [SITE + "six.py"]


def test_a_file_of_two_packages_may_be_either_one(tmp_path):
    install(tmp_path, "a", {"bin/x": "from a"})
    install(tmp_path, "b", {"bin/x": "from b"})
    assert checked(tmp_path, "a").altered == []
    write(tmp_path, {"bin/x": "from neither"})
    assert checked(tmp_path, "a").altered == ["bin/x"]


def test_links_and_scripts_must_be_there(tmp_path):
    more = [{"_path": "x.so", "path_type": "softlink"}, {"_path": "x", "path_type": "unix_python_entry_point"}]
    install(tmp_path, "a", {}, more=more)
    assert checked(tmp_path, "a").missing == ["x.so", "x"]
    write(tmp_path, {"x": "#!/anywhere"})
    (tmp_path / "x.so").symlink_to("x.so.1")
    assert checked(tmp_path, "a")[:3] == ({"x.so": "a link to x.so.1"}, [], [])


@pytest.mark.parametrize("version", ["1", "2"])
def test_what_pip_installed_over_a_package_is_left_to_its_record(tmp_path, version):
    def distribution(version, installer):
        info = f"{SITE}six-{version}.dist-info/"
        return {info + "METADATA": f"Name: six\nVersion: {version}", info + "INSTALLER": installer, SITE + "six.py": installer,
                info + "RECORD": f"six.py,,\nsix-{version}.dist-info/INSTALLER,,\nsix-{version}.dist-info/RECORD,,\n"}  # fmt: skip

    install(tmp_path, "six", distribution("1", "conda") | {"lib/libsix.so": ""})
    assert checked(tmp_path, "six")[1:] == ([], [], ["six"], [])
    for path in (*distribution("1", "conda"), "lib/libsix.so"):
        (tmp_path / path).unlink()
    (tmp_path / SITE / "six-1.dist-info").rmdir()
    write(tmp_path, distribution(version, "pip"))
    assert checked(tmp_path, "six")[1:] == ([], ["lib/libsix.so"], [], ["six"])


def test_a_damaged_record_is_named(tmp_path):
    write(tmp_path, {"conda-meta/a-b-1-h0.json": "[1]", "conda-meta/history": ""})
    assert read_records(str(tmp_path)) == ({}, {"a-b": "conda-meta/a-b-1-h0.json is damaged"})


def test_only_the_packages_of_environment_yml_are_sent():
    packages = "dependencies:\n- tiktoken=0.5\n- forge::secret=1=h0\n"
    assert packages_part(f"variables:\n  DB: {SECRET}\n{packages}", []) == ("\n\n" + packages, False)
    text, is_masked = packages_part(f"channels:\n- https://conda.example/t/ab-{SECRET}/team\n{packages}", [])
    assert is_masked and SECRET not in text and packages in text
