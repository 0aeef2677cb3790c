"""What fp finds with no help: the host, its clone and its environment."""

import getpass

import pytest
from support.world import CHECK_TAX


def without_workdir(world):
    del world.defaults["workdir"]
    world.inventory()


@pytest.mark.ssh
def test_a_host_is_named_by_its_address(world):
    address = f"{getpass.getuser()}@127.0.0.1:{world.sshd.port}"
    assert world.fp("sweep", address).exits(0).host(address)["verdict"] == "match"
    assert "bxo" in world.text("sweep", "bxo").exits(2).err


def test_the_clone_is_found_and_several_are_listed(world):
    without_workdir(world)
    assert "no clone of this repository" in world.fp("sweep").exits(3).host()["error"]
    world.box.sh("git init -q ~/src/unrelated; git clone -q . ~/src/one; echo 1 > ~/src/one/stray.py")
    result = world.fp("sweep").exits(1)
    assert "stray.py" in str(result.loud()) and f"{world.box.home}/src/one" in result.json["hints"][0]
    world.box.sh("git clone -q . ~/two")
    error = world.fp("sweep").exits(3).host()["error"]
    assert "src/one" in error and "/two" in error


def test_an_environment_in_the_home_is_judged_and_named(world):
    world.box.sh("mkdir ~/.virtualenvs; mv .venv ~/.virtualenvs/tea")
    assert world.fp("sweep").exits(0).host()["environment"] == "~/.virtualenvs/tea"
    world.fp("run", "--", *CHECK_TAX).exits(0)
    assert world.fp("replay", "HEAD", "--host", "box").exits(0).loud() == {}
    world.box.sh("sed -i '1a # edited' ~/.virtualenvs/tea/lib/*/site-packages/money.py")
    assert "money.py" in str(world.fp("sweep").exits(1).loud())


def test_a_missing_environment_is_one_finding(world):
    world.box.sh("rm -r .venv")
    result = world.fp("sweep").exits(1)
    assert result.loud().keys() == {"packages.absent"}
    assert world.fp("sweep", "box", "--baseline", "box").exits(1).loud().keys() == {"python.no_environment"}
    assert "pip install -r requirements.txt" in result.host()["findings"][0]["advice"]


def test_a_checkout_without_python_is_not_judged_by_the_machines(world):
    world.commit("git rm -qr src tests pyproject.toml requirements.txt")
    for machine in world.both:
        machine.sh("rm -r .venv")
    assert world.fp("sweep").exits(0).host()["environment"] is None


def test_a_local_command_keeps_what_the_shell_of_macos_drops(world):
    world.here.login("export DYLD_LIBRARY_PATH=/opt/lib")
    world.inventory(local={"init": "unset DYLD_LIBRARY_PATH"})
    assert world.text("run", "--", "printenv", "DYLD_LIBRARY_PATH").exits(0).out == "/opt/lib\n"
