"""What each release stored still opens."""

import shutil

import pytest
from support.receipts import FROZEN
from support.world import schema


@pytest.mark.parametrize("kind", ["store", "archive"])
@pytest.mark.parametrize("release", sorted(path.name for path in FROZEN.iterdir() if path.is_dir()))
def test_what_each_release_stored_still_opens(world, release, kind):
    place = shutil.copytree(FROZEN / release / kind, world.folder / "old")
    world.here.login(f"export FP_STORE={place}")
    signers = ("--allowed-signers", FROZEN / release / "allowed_signers") if kind == "archive" else ()
    assert world.fp("verify", *signers).exits(0).json["receipt_count"] == 4
    receipts = world.log()
    assert [receipt["kind"] for receipt in receipts] == ["replay", "run", "snapshot", "snapshot"]
    for receipt in receipts:
        schema("receipt").validate(world.fp("show", receipt["id"]).exits(0).json["document"])
    assert world.fp("show", receipts[1]["id"]).json["output"] == "hello\n"
    assert "money is 2.0" in world.text("diff", receipts[1]["id"], "box").exits(1).out
    assert receipts[1]["id"] in world.text("import", FROZEN / release / "exported.json", "--store", world.store).out
