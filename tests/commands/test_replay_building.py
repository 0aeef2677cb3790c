"""A replay on a host that has nothing to borrow. Its packages come from a folder of wheels."""

import json

import pytest
from support.programs import BASE_PYTHON, need
from support.wheels import build_wheel

from fp.collector.sandbox.preparation import complaint_in

BOX = ("--host", "box")
# A build backend that needs no other package, and writes a version file and an extension beside the source.
BACKEND = """
import pathlib, zipfile

def build_editable(folder, *_, **__):
    pathlib.Path("src/shop/_version.py").write_text("V = 1")
    pathlib.Path("src/shop/fast.abi3.so").write_text(pathlib.Path("src/shop/fast.c").read_text())
    name = "shop-1.0-py3-none-any.whl"
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        wheel.writestr("shop.pth", str(pathlib.Path("src").resolve()))
        wheel.writestr("shop-1.0.dist-info/METADATA", "Metadata-Version: 2.1\\nName: shop\\nVersion: 1.0\\n")
        wheel.writestr("shop-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("shop-1.0.dist-info/RECORD", "")
    return name

build_wheel = build_editable
"""
BUILD_SYSTEM = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
[tool.scm]
version_file = "src/shop/_version.py"
"""
CHECK = ("python", "-c", "import money, shop._version; assert open('src/shop/fast.abi3.so').read() == 'new'")


@pytest.fixture
def world(world, wheels):
    world.here.write("backend.py", BACKEND)
    world.here.write("pyproject.toml", (world.here.repo / "pyproject.toml").read_text() + BUILD_SYSTEM)
    world.commit("printf new > src/shop/fast.c; echo _version.py >> .gitignore")
    world.here.sh("python -B -c 'import backend; backend.build_editable(\"..\")'")
    world.box.sh(f"mkdir ~/bin; ln -s {BASE_PYTHON} ~/bin/python3")
    for machine in world.both:
        machine.login(f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={wheels} PIP_CONFIG_FILE=/dev/null")
    return world


def make_bare(world):
    world.box.sh("rm -rf ./* .venv .git")
    del world.defaults["workdir"]
    world.inventory()


def steps(world):
    return [step["purpose"] for step in world.fp("show", "box").json["document"]["replay"].get("prepared", [])]


def test_without_a_lock_the_originals_versions_are_installed_and_nothing_is_left(world):
    world.here.commit("git rm -q requirements.txt")
    make_bare(world)
    world.fp("run", "--", *CHECK).exits(0)
    result = world.fp("replay", "HEAD", *BOX).exits(0)
    assert (result.json["verdict"], result.loud()) == ("confirmed", {})
    assert steps(world) == ["making a venv for the project", "installing money==1.0", "building the project"]
    assert "box is installing money==1.0" in result.err
    assert not list(world.box.folder.rglob("pyvenv.cfg"))


def test_a_borrowed_environment_gets_its_extension_built_again(world):
    world.box.sh("printf old > src/shop/fast.abi3.so")
    world.fp("run", "--", *CHECK).exits(0)
    assert world.fp("replay", "HEAD", *BOX).exits(0).loud() == {}
    assert steps(world) == ["building the project"]
    assert (world.box.repo / "src/shop/fast.abi3.so").read_text() == "old"


def test_an_environment_from_another_lock_is_not_borrowed(world):
    world.here.commit("echo money==2.0 > requirements.txt; add money==2.0")
    world.fp("replay", "HEAD", *BOX, "--", "python", "-c", "import money; assert money.VERSION == 2").exits(0)
    assert "installing from requirements.txt" in steps(world)


def test_what_cannot_be_installed_is_the_one_finding(world):
    make_bare(world)
    world.box.login("unset PIP_FIND_LINKS")
    world.fp("run", "--", *CHECK).exits(0)
    loud = world.fp("replay", "HEAD", *BOX).exits(3).loud()
    assert loud.keys() == {"run.no_outcome"} and "No matching distribution found for money" in loud["run.no_outcome"]


def test_setup_none_prepares_nothing(world):
    world.inventory(box={"setup": "none"})
    world.box.sh("rm ~/bin/python3")
    result = world.fp("replay", "HEAD", *BOX, "--", "python3", "-c", "import money")
    assert result.host()["run"]["exit_code"] == 1 and steps(world) == []


def test_a_program_that_a_script_lacks_refutes_nothing(world):
    world.here.sh("mkdir ~/bin; ln -s /bin/true ~/bin/brew-tea")
    world.fp("run", "--", "sh", "-c", "brew-tea").exits(0)
    first = world.fp("replay", "HEAD", *BOX).exits(3).host()["findings"][0]
    assert first["check"] == "replay.unprepared" and "brew-tea: not found" in first["summary"]


def test_a_missing_launcher_is_fetched_at_the_originals_version(world, tmp_path):
    for version in ("1.0", "2.0"):
        files = {"nox.py": f"def main(): print('nox {version}')"}
        build_wheel(tmp_path, "nox", version, files, metadata={"entry_points.txt": "[console_scripts]\nnox=nox:main"})
    world.here.sh(f"add -f {tmp_path} nox==1.0")
    make_bare(world)
    world.box.login(f"PIP_FIND_LINKS={tmp_path}")
    world.fp("run", "--", "nox").exits(0)
    assert world.text("replay", "HEAD", *BOX).out.startswith("nox 1.0")
    assert not [path for path in world.box.folder.rglob("nox") if ".cache/fp/" not in str(path)]


def test_the_lines_that_say_why_are_picked():
    output = "Collecting x\n\x1b[31merror: no compiler\x1b[0m\n  note: this is no error of pip's\nDone\n"
    assert complaint_in(output) == "error: no compiler"
    assert complaint_in("one\ntwo\nthree\n") == "two three"


GENERATOR = """mkdir ~/package; cd ~/package
    echo '{"name": "maker", "version": "1.0.0", "bin": "cli.sh"}' > package.json
    printf '#!/bin/sh\\nmkdir -p node_modules/.maker; cp schema.js node_modules/.maker/index.js' > cli.sh
    tar czf ~/maker.tgz -C ~ package"""


@pytest.mark.parametrize(
    ("scripts", "wanted", "change"),
    [
        ('{"db": "maker generate"}', ".maker", "echo exports.n=2 > schema.js"),
        ('{"postinstall": "cp patches/a node_modules/maker/index.js # patch-package"}', "maker", "echo exports.n=2 > patches/a"),
    ],
    ids=["generated", "patched"],
)  # fmt: skip
def test_node_modules_that_was_made_from_other_sources_is_not_borrowed(world, scripts, wanted, change):
    need("npm")
    world.here.sh(GENERATOR)
    world.here.commit(f"""mkdir patches; echo exports.n=1 | tee schema.js > patches/a; cp ~/maker.tgz .
        echo '{{"scripts": {scripts}}}' > package.json; npm add -s ./maker.tgz; npm install -s; npm run -s --if-present db""")
    argv = ("node", "-e", f"console.log('n is', require('./node_modules/{wanted}').n)")
    assert "n is 1" in world.text("replay", "--", *argv).out
    world.here.commit(change)
    assert "n is 2" in world.text("replay", "--", *argv).out


def install_a_package_with_a_script(world, script):
    need("npm")
    manifest = json.dumps({"name": "maker", "version": "1.0.0", "scripts": {"postinstall": script}})
    world.here.sh(f"mkdir ~/package; echo '{manifest}' > ~/package/package.json; tar czf maker.tgz -C ~ package")
    world.here.commit("echo exports.n=1 > schema.js; echo {} > package.json; npm add -s ./maker.tgz")


def test_a_module_that_an_install_script_wrote_is_not_borrowed(world):
    install_a_package_with_a_script(world, "cp $INIT_CWD/schema.js index.js")
    world.here.commit("echo exports.n=2 > schema.js")
    assert "n is 2" in world.text("replay", "--", "node", "-e", "console.log('n is', require('maker').n)").out


def test_a_program_that_an_install_script_built_is_borrowed(world):
    install_a_package_with_a_script(world, "echo $INIT_CWD > addon.node")
    replay = world.text("replay", "--", "cat", "node_modules/maker/addon.node").exits(0)
    assert replay.out.startswith(f"{world.here.repo}\n")


def test_a_copy_of_a_folder_of_the_checkout_is_neither_borrowed_nor_kept(world):
    need("npm")
    world.here.commit("""mkdir dep; echo '{"name": "dep", "version": "1.0.0"}' > dep/package.json; echo exports.n=1 > dep/index.js
        echo install-links=true > .npmrc; echo '{"dependencies": {"dep": "./dep"}}' > package.json; npm install -s""")
    for number in (2, 3):
        world.here.commit(f"echo exports.n={number} > dep/index.js")
        assert f"n is {number}" in world.text("replay", "--", "node", "-e", "console.log('n is', require('dep').n)").out
