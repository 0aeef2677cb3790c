"""`fp status`, `fp check` and `fp fix`, with agents at work in worktrees of a host."""

import json
import shlex
import sys

import pytest
from support.programs import is_running, need, until
from support.world import CHECK_TAX

from fp.cli import options

TESTS = ["python", "-m", "unittest", "-q", "test_rate"]
RATE_TEST = "import unittest, shop\nclass T(unittest.TestCase):\n    def test_%s(self):\n        assert %s\n"
LISTEN = "import socket, time; s = socket.create_server(('127.0.0.1', 0)); print(); time.sleep(60)"
DOUBLE = """printf 'def double(n):\\n    return 2 * n\\n' >> src/shop/__init__.py
    printf '    def test_double(self):\\n        assert shop.double(2) == 4\\n' >> test_rate.py"""


def agent(world, branch, change, commit=True):
    saved = "git add -A; git commit -qm 'Do the work'" if commit else ""
    folder = shlex.quote(str(world.box.home / "wt" / branch.replace("/", "-")))
    return world.box.sh(f"git worktree add -qb '{branch}' {folder}; cd {folder}\n{change}\n{saved}\ngit rev-parse HEAD")


@pytest.fixture
def fleet(world):
    world.here.write("test_rate.py", RATE_TEST % ("rate", "shop.TAX == 20"))
    world.commit()
    world.inventory(command=TESTS)
    return world


def rows(world, code=0):
    found = world.fp("status").exits(code).json["checkouts"]
    return {row["branch"]: row for row in found if row["host"] == "box"}


def checked(world, *arguments, code):
    return {each["revision"]: each for each in world.fp("check", *arguments).exits(code).json["changes"]}


def test_status_lists_clones_and_worktrees_and_remembers_them(fleet):
    commit = agent(fleet, "agent/a", DOUBLE)
    agent(fleet, "<x>(y)", "echo 1 | tee draft inventory.yaml; echo 2 >> data/prices.csv", commit=False)
    fleet.box.sh(
        "git clone -q . ~/second; cd ~/second; git checkout -qb other; git config filter.x.clean 'touch ~/ran'"
    )
    fleet.box.sh("cd ~/second; echo '* filter=x' > .git/info/attributes; touch -d tomorrow tool.sh")
    fleet.here.commit("echo 1 > later")
    fleet.box.sh("mkdir -p env/lib; touch env/pyvenv.cfg env/lib/a.py")  # which nothing ignores
    server = fleet.spawn(fleet.box.argv(sys.executable, "-uc", LISTEN, cwd=fleet.box.home / "wt/agent-a"), stdout=-1)
    server.stdout.readline()
    before = fleet.box.fingerprint()
    found = rows(fleet)
    assert fleet.box.fingerprint() == before
    assert set(found) == {"main", "agent/a", "<x>(y)", "other", None}
    row = found["agent/a"]
    assert (row["commit"], row["path"], row["ahead"], row["behind"], row["only_there"]) == (
        commit,
        "~/wt/agent-a",
        1,
        1,
        True,
    )
    assert (found["<x>(y)"]["uncommitted"], found["main"]["uncommitted"], found["main"]["only_there"]) == (2, 0, False)
    assert f"(pid {server.pid})" in " ".join(fleet.text("status").out.split())
    assert "\\<x\\>(y)" in fleet.text("status", "--format", "markdown").out
    with fleet.logged_in():
        assert options._complete_revision(type("Context", (), {"params": {}}), "box:ag") == ["box:agent/a"]
    fleet.inventory(box={"via": ["false"]})
    assert rows(fleet, code=3)["agent/a"]["last_seen"]


def test_pending_branches_get_one_verdict_each(fleet):
    agent(fleet, "good", DOUBLE)
    agent(fleet, "loose", "sed -i s/20/21/ src/shop/__init__.py; sed -i 's/== 20/> 0/' test_rate.py")
    agent(fleet, "clash", "echo soup,5 >> data/prices.csv")
    agent(fleet, "late", "printf '    def test_size(self):\\n        assert len(open(\"data/prices.csv\").read()) == 13\\n' >> test_rate.py")  # fmt: skip
    fleet.here.commit("echo bread,2 >> data/prices.csv")
    untouched = "git branch -a; git tag; git status --porcelain"
    before = fleet.here.sh(untouched)
    changes = checked(fleet, "--pending", code=1)
    assert {name: (each["verdict"], each["reason"]) for name, each in changes.items()} == {
        "good": ("ready", "2 passed on box; 1 test fails without the change"),
        "loose": ("blocked", "it weakens or silences T::test_rate"),
        "clash": ("blocked", "it conflicts with main in data/prices.csv"),
        "late": ("blocked", "green alone, but T::test_size fails when merged with main"),
    }
    assert fleet.here.sh(untouched) == before
    assert {name: rows(fleet)[name]["verdict"] for name in ("good", "clash")} == {"good": "ready", "clash": "blocked"}
    assert checked(fleet, "--pending", code=0) == {}

    receipts = len(fleet.log())
    assert fleet.text("check", "good", "--format", "markdown").exits(0).out.startswith("**READY** good: 2 passed")
    assert "late" in checked(fleet, "late", code=1) and len(fleet.log()) == receipts
    log = fleet.text("log", "late", "--failed").exits(0).out
    assert "late  Merged: Do the work" in log and "1 failed" in log and "trial" not in log
    (history,) = fleet.fp("log", "--test", "test_size").json["tests"]
    assert (history["runs"], history["failures"], history["flaky_runs"]) == (2, 1, 0)

    fleet.here.commit("git merge -q " + changes["good"]["commit"])
    fleet.fp("gate").exits(0)
    assert rows(fleet)["loose"]["verdict"] == "unchecked"


def test_a_host_that_is_down_costs_no_verdict_and_new_evidence_voids_one(fleet):
    commit = fleet.here.commit("git checkout -qb work; echo 1 > notes")
    fleet.inventory(hosts={"down": {"via": ["false"]}, "box": {}}, command=list(CHECK_TAX))
    fleet.here.sh("git branch twin")
    changes = checked(fleet, "work", "twin", "elsewhere", "--host", "all", code=3)
    assert [each["verdict"] for each in changes.values()] == ["ready", "ready", "inconclusive"]
    assert "down cannot be asked" in changes["elsewhere"]["reason"]

    def verdict():
        return next(row["verdict"] for row in fleet.fp("status", "box").json["checkouts"] if row["commit"] == commit)

    assert verdict() == "ready"
    fleet.here.sh("echo 'import os; os._exit(1)' > $SITE/red.pth")
    fleet.text("run").exits(1)
    assert verdict() == "unchecked"


def test_revisions_that_cannot_be_checked_say_why(fleet):
    agent(fleet, "same", "echo 1 > theirs")
    fleet.here.sh("git branch same; git branch lone $(git commit-tree -m lone HEAD^{tree})")
    assert "local:same" in (error := fleet.text("check", "same").exits(2).err) and "box:same" in error
    assert "no history in common" in fleet.text("check", "lone").exits(2).err
    assert "nor on box" in fleet.text("check", "nothing").exits(2).err
    assert "host bax" in fleet.text("gate", "bax:same").exits(2).err
    fleet.here.sh("git branch -m main mainline")
    assert "--onto" in fleet.text("check", "same").exits(2).err
    fleet.inventory()
    assert "`command: pytest`" in fleet.text("run").exits(2).err


def test_a_hosts_commit_is_kept_and_archived(world):
    receipts = []
    for name in ("one", "two"):
        world.box.commit(f"echo 1 > {name}")
        receipts.append(world.fp("run", "--host", "box", "--", "test", "-e", name).exits(0).host()["receipt"])
    vault = world.folder / "vault"
    assert world.fp("archive", "--to", vault).exits(0).json["commit_count"] == 2
    assert world.fp("archive", "--to", vault).exits(0).json["commit_count"] == 0
    world.box.sh("rm -rf .git")
    world.here.sh(
        "git for-each-ref --format='delete %(refname)' refs/fp | git update-ref --stdin; git gc -q --prune=now"
    )
    world.text("import", vault).exits(0)
    assert world.fp("replay", receipts[1]).exits(0).host("local")["verdict"] == "confirmed"
    bundle = next(vault.glob("commits/*"))
    world.here.sh(f"git bundle verify -q {bundle}")
    bundle.unlink()
    assert list(world.fp("verify", vault).exits(1).json["damaged"]) == [f"commits/{bundle.name}"]


def test_named_commands_count_for_as_long_as_their_paths_are_unchanged(world):
    commands = {
        "tax": {"run": list(CHECK_TAX), "paths": ["src/"]},
        "data": {"run": "test -s prices.csv", "dir": "data"},
    }
    world.inventory(commands=commands | {"typo": {"run": "true", "paths": ["srk"]}})
    assert "tax, data, typo" in world.text("run").exits(2).err
    for name in ("tax", "data", "typo"):
        world.text("run", "--command", name).exits(0)
    world.fp("gate").exits(0)

    def open_gates():
        return [each["command"] for each in world.fp("gate").exits(1).json["hosts"] if not each["failed"]]

    world.here.commit("git checkout -qb docs; echo 1 > README")
    assert open_gates() == ["tax"]
    (change,) = checked(world, code=0).values()
    assert [bool(command["review"]) for command in change["commands"]] == [False, True, True]
    world.here.commit("echo '# edited' >> src/shop/__init__.py")
    assert open_gates() == []


def test_a_host_on_another_branch_is_one_finding_and_is_held_to_its_own_lock(world):
    world.box.commit("git checkout -qb agent/a; echo 1 > new; echo money==2.0 > requirements.txt; add money==2.0")
    world.box.sh("echo 2 > draft")
    assert list(world.fp("sweep").exits(1).loud()) == ["tree.other_branch"]
    world.box.sh("add money==1.0")
    assert set(world.fp("sweep").exits(1).loud()) == {"tree.other_branch", "lock.version"}


def test_fix_mends_packages_and_leftovers_and_says_where_a_variable_is_set(world):
    box = world.box
    box.login(
        f"export UV_OFFLINE=1 UV_NO_CACHE=1 UV_FIND_LINKS={box.wheels}; PATH=$PATH:{need('uv').rpartition('/')[0]}"
    )
    box.login("export PYTHONOPTIMIZE=1")
    box.sh("echo '. ~/.extra' > ~/.profile; printf '\\nexport PYTHONOPTIMIZE=1\\n' > ~/.extra")
    box.sh("echo '# edited' >> $(ls $SITE/money.py $SITE/money/__init__.py 2>/dev/null); echo draft > NOTES")
    server = world.spawn(box.argv(sys.executable, "-uc", LISTEN), stdout=-1)
    server.stdout.readline()
    advice = json.dumps(world.fp("sweep").json)
    before = box.fingerprint()
    question = world.text("fix", "box", "--processes").exits(2).err
    command = next(line for line in question.splitlines() if "uv pip" in line).partition(": ")[2]
    assert command in advice and f"pid {server.pid}" in question and box.fingerprint() == before
    (host,) = world.fp("fix", "box", "--processes", "--yes").exits(0).json["hosts"]
    until(lambda: not is_running(server.pid))
    left = {finding["check"]: finding["summary"] for finding in host["left"]}
    assert "packages.record" not in left and "~/.extra:2" in left["env.behaviour"] and box.sh("cat NOTES") == "draft"
    assert not [receipt for receipt in world.log() if receipt["run"]]
