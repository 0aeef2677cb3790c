"""What a command prints of a secret does not leave the host."""

import gzip

import pytest
from support.world import SECRET

pytestmark = pytest.mark.slow

TESTS = """
import os, pathlib, pytest
VALUE = pathlib.Path(os.environ.get("FP_OLD_CHECKOUT", "."), ".env").read_text().split("=")[1].strip()
def test_shortened(): assert VALUE * 9 == "other"
def test_skipped(): pytest.skip("x" * 190 + VALUE)
@pytest.mark.parametrize("value", [VALUE])
def test_named(value): pass
"""


@pytest.mark.parametrize("command", ["run", "replay"])
def test_a_value_of_the_checkouts_secret_file(world, command):
    world.here.write("tests/test_tax.py", TESTS)
    world.commit()
    world.with_pytest()
    world.box.write(".env", f"ANYTHING={SECRET}\n")
    result = world.text(command, "--host", "box", "--", "pytest", "-q").exits(1)
    assert "1 failed, 1 passed, 1 skipped" in result.out
    stored = [gzip.decompress(path.read_bytes()).decode() for path in world.store.rglob("*.gz")]
    assert not [text for text in (result.out, result.err, *stored) if SECRET[:6] in text or SECRET[-6:] in text]


def test_a_secret_in_the_way_to_a_host(world):
    world.inventory(box={"via": ["env", f"API_TOKEN={SECRET}"]})
    assert "API_TOKEN=***" in world.text("hosts").exits(0).out


def test_a_mask_in_the_argv_does_not_stand_for_a_plain_word(world):
    world.commit("echo .env >> .gitignore")
    world.here.write(".env", f"ANYTHING={SECRET}\n")
    assert SECRET not in world.text("run", "--", "echo", SECRET).exits(0).out
    assert [world.fp("gate", "--", "echo", word).code for word in (SECRET, "bad", "nightly")] == [0, 1, 1]
