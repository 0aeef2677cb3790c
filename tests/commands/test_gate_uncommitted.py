"""A run counts by its bytes, whether they were committed before it or after."""

import pytest

COMMAND = ("--", "sh", "-c", "test ! -e ~/red")
EDITS = "echo 1 >> data/prices.csv; echo new > new; rm tool.sh; ln -s new link"


def failed(world, *options):
    return world.fp("gate", *options, *COMMAND).json["hosts"][0]["failed"]


def test_before_and_after_the_commit(world):
    world.here.sh(EDITS)
    world.text("run", *COMMAND).exits(0)
    assert (failed(world), failed(world, "HEAD"), failed(world, "--uncommitted")) == ("committed", "clean", None)
    world.here.sh("git add new; git commit -qm part")
    assert failed(world, "--uncommitted", "--strict") is None and failed(world, "HEAD")
    world.here.commit()
    assert failed(world, "--strict") is None


@pytest.mark.parametrize("more", ["echo 2 >> new", "chmod +x new", "rm new", "git checkout -q tool.sh", "touch other"])
def test_any_other_change_does_not_count(world, more):
    world.here.sh(EDITS)
    world.text("run", *COMMAND).exits(0)
    world.here.sh(more)
    assert failed(world, "--uncommitted")
    world.here.commit()
    assert failed(world)


def test_a_red_run_before_a_reworded_commit_counts_against_it(world):
    commit = world.here.commit(EDITS)
    world.text("run", *COMMAND).exits(0)
    world.here.sh("git reset -q HEAD^; touch ~/red")
    world.text("run", *COMMAND).exits(1)
    assert failed(world, commit) == "newest"


def test_more_changes_than_a_receipt_lists(world):
    world.here.sh("mkdir many; cd many; touch $(seq 250)")
    world.text("run", *COMMAND).exits(0)
    assert failed(world, "--uncommitted") is None
    world.here.sh("echo 1 > many/99")
    assert failed(world, "--uncommitted")


def test_a_file_that_is_not_read_matches_nothing(world):
    world.here.sh("echo A=1 > prod.env")
    world.text("run", *COMMAND).exits(0)
    assert failed(world, "--uncommitted") == "committed"
    world.here.commit("echo A=2 > prod.env")
    assert failed(world)
