"""Digests and environments that are used again. Each test's folder must be on a disk."""

import contextlib
import functools
import http.server
import os
import subprocess
import sys
import threading
import time

import pytest
from support.programs import need
from support.world import CHECK_TAX, NODE

from fp.collector import change_times

BOX = ("--host", "box")
EDIT = "f=$(echo $SITE/money.py); touch -r $f ~/then; printf '#' | dd of=$f conv=notrunc; touch -r ~/then $f"
# The page is read before it is written, so on tmpfs the write causes no fault and moves no time.
MAPPED_EDIT = (
    "import mmap, sys; f = open(sys.argv[1], 'r+b'); m = mmap.mmap(f.fileno(), 0); m[0]; m[0] = ord('#'); m.close()"
)


@pytest.fixture(autouse=True)
def on_a_disk(tmp_path):
    if not change_times.keeps_change_times(str(tmp_path)):
        pytest.skip("the temporary folder is not on a file system that keeps change times")


def document(world, *arguments, code=0):
    return world.fp("show", world.fp(*arguments).exits(code).host()["receipt"]).json["document"]


@pytest.mark.ssh
def test_a_sweep_reuses_digests_and_misses_no_edit(world):
    first = document(world, "sweep")["dependencies_read_at"]
    time.sleep(1.1)
    before = world.box.fingerprint()
    reused = document(world, "sweep")
    assert reused["dependencies_read_at"] < reused["before"]["clock"]["utc"]
    assert document(world, "sweep", "--reread")["dependencies_read_at"] > first
    assert world.box.fingerprint() == before
    world.box.sh(EDIT)
    assert "money.py" in "".join(world.fp("sweep").exits(1).loud().values())


def test_a_damaged_cache_costs_only_time(world):
    world.fp("sweep").exits(0)
    world.here.sh("for f in ~/.cache/fp/digests/*; do printf 0123456789 | dd of=$f bs=1 seek=150 conv=notrunc; done")
    world.fp("sweep").exits(0)


def test_a_new_store_gets_the_lists_of_files_that_the_host_did_not_make_again(world):
    time.sleep(change_times.MARGIN)
    world.fp("sweep").exits(0)
    other = world.folder / "other-store"
    world.fp("sweep", "--store", other).exits(0)
    world.fp("verify", "--store", other).exits(0)


def test_an_edit_that_a_run_puts_back_is_seen(world):
    time.sleep(change_times.MARGIN)
    code = f"f={world.box.site}/money.py; cp -p $f ~/old; echo >> $f; cp -p ~/old $f"
    assert document(world, "run", *BOX, "--", "sh", "-c", code)["run"]["rewritten"][0].endswith("money.py")


@pytest.mark.parametrize(
    ("mounts", "is_reliable"),
    {
        "mount -t tmpfs none m": False,
        "mkdir l u w; mount -t overlay none -o lowerdir=$PWD/l,upperdir=$PWD/u,workdir=$PWD/w m": True,
        "mkdir l t; mount -t tmpfs none t; mkdir t/u t/w; "
        "mount -t overlay none -o lowerdir=$PWD/l,upperdir=$PWD/t/u,workdir=$PWD/t/w m": False,
    }.items(),
)
def test_a_write_through_mmap_on_a_real_mount(tmp_path, mounts, is_reliable):
    code = f"""if 1:
        import subprocess, sys, time
        from fp.collector.digest_cache import DigestCache
        time.sleep(0.15)
        cache = DigestCache()
        first = cache.read("m", ["a"])
        subprocess.run([sys.executable, "-c", {MAPPED_EDIT!r}, "m/a"], check=True)
        print(bool(first.token), cache.read("m", ["a"]).digests != first.digests)"""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else [])]
    script = f'mkdir m; {{ {mounts}; }} || exit 77; echo text > m/a; exec "$@"'
    done = subprocess.run([*unshare, "sh", "-c", script, "sh", sys.executable, "-c", code], cwd=tmp_path, stdout=-1)
    if not done.stdout and (done.returncode == 77 or not (tmp_path / "m").exists()):
        pytest.skip("this account cannot make that mount")
    assert done.stdout.split() == [str(is_reliable).encode(), b"True"]


def replayed(world, *argv, options=(), code=0):
    return document(world, "replay", *BOX, *options, "--", *(argv or CHECK_TAX), code=code)["replay"]


def test_a_borrowed_environment_serves_other_commits_until_its_origin_changes(world):
    world.commit(NODE)
    world.box.sh(NODE)
    time.sleep(change_times.MARGIN)
    assert "environment_from" not in replayed(world)
    world.here.commit("echo TAX = 19 > src/shop/__init__.py")
    assert replayed(world, code=1)["environment_from"]
    assert "environment_from" not in replayed(world, options=["--reread"], code=1)
    world.box.sh("echo 2 > node_modules/pad/index.js")
    wanted = "import os; assert open('node_modules/pad/index.js').read() == '2\\n'"
    assert "environment_from" not in replayed(world, "python", "-c", wanted)
    assert not list((world.box.folder / "tmp").iterdir())


def test_the_results_of_an_earlier_vitest_are_not_borrowed(world):
    world.commit(NODE)
    world.box.sh(f"{NODE}\nmkdir node_modules/.vite; echo old > node_modules/.vite/results.json")
    time.sleep(change_times.MARGIN)
    like_vitest = ("sh", "-c", "mkdir node_modules/.vite && echo new > node_modules/.vite/results.json")
    replayed(world, *like_vitest)
    assert replayed(world, *like_vitest)["environment_from"]


@pytest.mark.parametrize(
    ("harm", "is_kept"),
    {
        "open(money.__file__, 'a').write('raise SystemExit(1)')": False,
        "os.remove(money.__file__)": False,
        "open(os.path.dirname(money.__file__) + '/sitecustomize.py', 'w').write('import os; os._exit(1)')": True,
        "open('left.py', 'w')": True,
    }.items(),
)
def test_a_replay_inherits_nothing_from_the_last(world, harm, is_kept):
    time.sleep(change_times.MARGIN)
    world.text("replay", *BOX, "--", "python", "-c", f"import os, money; {harm}")
    unharmed = "import os, money; assert money.__file__ and not os.path.exists('left.py')"
    assert ("environment_from" in replayed(world, "python", "-c", unharmed)) == is_kept


def test_an_environment_that_was_edited_in_the_cache_is_dropped(world):
    time.sleep(change_times.MARGIN)
    replayed(world)
    world.box.sh("SITE=$(echo ~/.cache/fp/environments/*/aside/.venv/lib/*/site-packages); " + EDIT)
    assert "environment_from" not in replayed(world)


def test_a_bare_host_installs_once_for_each_lock_and_keeps_only_a_few(world):
    world.box.sh("rm -r .venv")
    world.box.login(f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={world.box.wheels}")
    world.here.sh("rm -r $SITE/shop*")

    def installs():
        return "installing" in world.text("replay", *BOX, "--", "python", "-c", "import money").exits(0).err

    assert installs() and not installs()
    world.box.sh("cd ~/.cache/fp/environments; for n in 1 2 3 4 5; do cp -a $(ls | tail -1) 0$n; done")
    world.here.commit("echo '# pinned' >> requirements.txt")
    assert installs()
    assert len(list(world.box.home.glob(".cache/fp/environments/*"))) == 4


def test_what_a_dependency_made_of_the_sources_serves_no_other_commit(world):
    need("npm")
    world.here.sh("""mkdir ~/package; cd ~/package; echo 'exports.n = require("./made.json")' > index.js
        echo '{"name": "maker", "version": "1.0.0", "scripts": {"postinstall": "cp ../../schema made.json"}}' > package.json
        tar czf ~/maker.tgz -C ~ package""")
    port = world.enter_context(serving(world.here.home))
    world.here.commit(f"echo 1 > schema; echo {{}} > package.json; npm add -s http://127.0.0.1:{port}/maker.tgz")
    wanted = ("node", "-e", "process.exit(require('maker').n - 1)")
    world.text("replay", *BOX, "--", *wanted).exits(0)
    assert replayed(world, *wanted)["environment_from"]
    world.here.commit("echo 2 > schema")
    world.text("replay", *BOX, "--", *wanted).exits(1)


@contextlib.contextmanager
def serving(folder):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()
