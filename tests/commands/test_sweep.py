"""Drift is named, honest differences stay quiet, and secrets stay on the box."""

import hashlib
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from support.programs import free_port, is_listening, python, until
from support.wheels import build_wheel, record_hash
from support.world import NODE, SECRET, schema

import fp

TAX = "echo 'TAX = 19' > src/shop/__init__.py"
CONFTEST = "echo 'collect_ignore = []' > conftest.py"
STUB = "mkdir ~/bin; printf '#!/bin/sh\\ncat ~/v' > ~/bin/rustc; chmod +x ~/bin/rustc;"
NPM = """mkdir -p ~/bin ~/npm/bin; cp tool.sh ~/npm/bin/npm-cli.js; ln -sf ~/npm/bin/npm-cli.js ~/bin/npm; echo '{{"version": "{}"}}' > ~/npm/package.json"""


def case(name, code, expected, box="", *, login="", both="", committed=""):
    return pytest.param(committed, both, box, login, code, expected, id=name)


def stale(path):
    """Leaves bytecode that says X = 2, which Python takes for that of a source that says X = 1."""
    write = "echo 'X = {}' > " + f"{path}; touch -t 202001010000 {path}"
    return f"{write.format(2)}; python -m py_compile {path}; {write.format(1)}"


CASES = [
    case("twins", 0, {}),
    case("caches and litter", 0, {}, "python -m compileall -q src $SITE; touch .DS_Store a~; mkdir .idea; touch .idea/x"),
    case("login variables", 0, {}, login="export EDITOR=vi TERM=dumb PYTHONUNBUFFERED=1 PYTHONPATH= VIRTUAL_ENV=/x"),
    case("other spellings", 0, {}, login="export TZ=Etc/UTC LANG=C.utf8"),
    case("branch and remote", 0, {}, "git checkout -q -b other; git remote set-url origin ssh://git@git.example/x"),
    case("personal notes", 0, {}, "touch notes.md; echo notes.md >> .git/info/exclude"),
    case("a store and an inventory", 0, {}, "mkdir .receipts; touch .receipts/x.json inventory.yaml"),
    case("same untracked .env", 0, {}, "echo A=2 > .env", both="echo A=1 > .env"),
    case("stdlib names in the project", 0, {}, committed="for m in os json sysconfig; do echo 1/0 > $m.py; done"),
    case("odd names", 0, {}, committed="touch \"$(printf 'caf\\351')\" ':(x)' 'a\nb' -- -rf; ln -s nowhere link"),
    case("a fifo", 0, {}, "mkfifo pipe"),
    case("node twins", 0, {}, committed=NODE, both=NODE),
    case("husky's scripts in a package", 0, {}, "cd node_modules/pad; mkdir _; touch _/husky.sh _/.gitignore", committed=NODE, both=NODE),
    case("node package seen in Finder", 0, {}, "touch node_modules/.DS_Store node_modules/pad/dist/.DS_Store", committed=NODE, both=NODE),
    case("node fixture", 0, {}, committed="mkdir -p tests/node_modules/x; echo {} | tee tests/package.json tests/node_modules/x/a.js; git add -f tests"),
    case("edit", 1, {"tree.content": "src/shop/__init__.py"}, TAX),
    case("other commit", 1, {"tree.content": "__init__.py"}, TAX + "; git commit -qam x"),
    case("deleted", 1, {"tree.content": "prices.csv"}, "rm data/prices.csv"),
    case("skip-worktree", 1, {"tree.content": "__init__"}, "git update-index --skip-worktree src/shop/*.py;" + TAX),
    case("excluded code", 1, {"tree.content": "conftest.py"}, CONFTEST + "; echo conftest.py >> .git/info/exclude"),
    case("self-ignoring", 1, {"tree.content": "conftest.py"}, f"cd tests; {CONFTEST}; echo '*' > .gitignore"),
    case("fake cache", 1, {"tree.content": "conftest.py"}, f"mkdir x; cd x; {CONFTEST}; touch CACHEDIR.TAG"),
    case("ignored conftest", 1, {"tree.test_config": "out/conftest.py"}, f"mkdir out; cd out; {CONFTEST}"),
    case("outer config", 1, {"tree.test_config": "../tox.ini"}, "echo '[pytest]' > ../tox.ini"),
    case("outer config, overruled", 0, {}, "echo '[pytest]' > ../tox.ini", committed="touch pytest.ini"),
    case("mode", 1, {"tree.mode": "tool.sh"}, "git config core.fileMode false; chmod -x tool.sh"),
    case("crlf", 0, {"tree.line_endings": "prices"}, "git config core.autocrlf true; rm data/*; git checkout -q data"),
    case("reworded", 0, {"tree.commit": "same files"}, "git commit -q --amend -m other"),
    case("ignored file", 0, {"tree.ignored": "out/db.json"}, "mkdir out; touch out/db.json"),
    case("ignored extension", 0, {"tree.ignored": "x.so"}, "echo 2 > src/x.so", both="echo 1 > src/x.so"),
    case("no git", 0, {"tree.commit": "not a git checkout"}, "rm -rf .git"),
    case("tracked .env edited", 1, {"tree.content": r"\.env is modified"}, "echo B=1 >> .env", committed="echo A=1 > .env; git add -f .env"),
    case("tracked .env committed", 1, {"tree.content": r"\.env", "tree.commit": ""}, "echo B=1 >> .env; git commit -qam x", committed="echo A=1 > .env; git add -f .env"),
    case("lock moved", 1, {"lock.changed": "money 1.0 to 2.0", "packages.version": "money is 2.0"}, "echo money==2.0 > requirements.txt; add money==2.0"),
    case("version", 1, {"packages.version": "money is 2.0, but requirements.txt pins 1.0"}, "add money==2.0"),
    case("stale on both", 1, {"lock.version": "money is 2.0"}, both="add money==2.0"),
    case("missing", 1, {"lock.missing": "money"}, "uv pip uninstall -p .venv/bin/python money"),
    case("one more package", 0, {"packages.one_sided": "helper"}, "add helper"),
    case("patched", 1, {"packages.record": "money.py"}, "echo 1 >> $SITE/money.py"),
    case("file removed", 1, {"packages.record": "money.py is missing"}, "rm $SITE/money.py"),
    case("unowned", 0, {"packages.unowned": "stray.py"}, "touch $SITE/stray.py"),
    case("two versions", 0, {"packages.metadata": "money-0.9"}, "mkdir $SITE/money-0.9.dist-info"),
    case("hook", 1, {"python.hook": "zz.pth"}, "echo 'import os' > $SITE/zz.pth"),
    case("sitecustomize", 1, {"python.hook": "sitecustomize"}, "echo 'print(1)' > $SITE/sitecustomize.py"),
    case("shadow in site", 1, {"python.shadow": "money"}, "mkdir $SITE/money; touch $SITE/money/__init__.py"),
    case("same PYTHONPATH, other files", 1, {"python.shadow": "money"}, "echo 2 > ~/lib/money.py", both="mkdir ~/lib; echo 1 > ~/lib/money.py; echo 'export PYTHONPATH=$HOME/lib' >> ~/../profile"),
    case("unchecked bytecode", 1, {"python.bytecode": r"\.pyc"}, TAX + "; python -m compileall -q --invalidation-mode unchecked-hash src; git checkout -q src"),
    case("bytecode of the same size and time", 1, {"python.bytecode": r"\.pyc"}, TAX + "; touch -t 202001010000 src/shop/*.py; python -m compileall -q src; git checkout -q src; touch -t 202001010000 src/shop/*.py"),
    case("bytecode of a linked module", 1, {"python.bytecode": r"rate\.cpython"}, stale("src/shop/rate.py"), committed="echo 'X = 1' > rate.txt; ln -s ../../rate.txt src/shop/rate.py"),
    case("bytecode of an ignored module", 1, {"python.bytecode": r"api\.cpython"}, stale("out/api.py"), both="mkdir out; echo 'X = 1' > out/api.py"),
    case("bytecode under a relative prefix", 1, {"python.bytecode": r"rate\.cpython"}, "export PYTHONPYCACHEPREFIX=.cache;" + stale("src/shop/rate.py"), committed="echo 'X = 1' > src/shop/rate.py", login="export PYTHONPYCACHEPREFIX=.cache"),
    case("unowned on both, and different", 1, {"packages.unowned_code": "stray.py"}, "echo 2 > $SITE/stray.py", both="echo 1 > $SITE/stray.py"),
    case("unowned on both, and the same", 0, {"packages.unowned": "stray.py"}, both="echo 1 > $SITE/stray.py"),
    case("the last of many unowned", 1, {"packages.unowned_code": "z.py"}, "echo 2 > $SITE/pkg/z.py", both="mkdir $SITE/pkg; cd $SITE/pkg; touch z.py $(seq 150)"),
    case("RECORD with another hash", 0, {}, both="cd $SITE; sed -i /^money.py/d money-*/RECORD; echo money.py,blake2b=$(b2sum money.py | python -c 'import base64; print(base64.urlsafe_b64encode(bytes.fromhex(input()[:128])).decode())'), >> money-1.0.dist-info/RECORD"),
    case("another requirements file", 1, {"lock.version": "money is 2.0"}, both="add money==2.0", committed="echo money==2.0 > requirements-new.txt"),
    case("prose that is named like requirements", 0, {}, committed="echo 'You need a compiler.' > system-requirements.txt"),
    case("conftest in a cache", 1, {"tree.content": "htmlcov/conftest.py"}, f"mkdir htmlcov; cd htmlcov; {CONFTEST}"),
    case("conftest outside testpaths", 0, {"tree.ignored": "conftest"}, f"mkdir out; cd out; {CONFTEST}", committed="printf '[pytest]\\ntestpaths = tests' > pytest.ini"),
    case("generated code", 0, {"tree.ignored": "out/api.py"}, "echo 2 > out/api.py", both="mkdir out; echo 1 > out/api.py"),
    case("ignored module hides a package", 1, {"python.shadow": "money", "tree.ignored": ""}, "touch money.so"),
    case("extension hides a source", 1, {"python.shadow": "shop.core", "tree.ignored": ""}, "touch src/shop/core.abi3.so", committed="touch src/shop/core.py"),
    case("stale build folder", 1, {"python.stale_copy": "__init__.py"}, both="mkdir -p out/shop; touch out/shop/__init__.py; echo $PWD/out > $SITE/shop.pth; sed -i /shop.pth/d $SITE/shop*/RECORD; mv $SITE/shop.pth $SITE/easy-install.pth"),
    case("copy without git, with editor files", 0, {"tree.commit": ""}, "rm -rf .git", committed="mkdir .vscode; touch .vscode/settings.json"),
    case("edit under a mask", 1, {"tree.content": "pyproject.toml"}, "sed -i s/aaaaaaa/bbbbbbb/ pyproject.toml", committed="echo 'token = \"aaaaaaa\"' >> pyproject.toml"),
    case("node program replaced", 0, {"packages.metadata": r"\.bin/pad"}, "mkdir node_modules/.bin; cp tool.sh node_modules/.bin/pad", committed=NODE, both=NODE),
    case("behaviour variable", 1, {"env.behaviour": "PYTHONOPTIMIZE"}, login="export PYTHONOPTIMIZE=1"),
    case("other variable", 0, {"env.one_sided": "BACKEND"}, login="export BACKEND=fake"),
    case("secret variable", 0, {"env.secret": "DEPLOY_TOKEN"}, login=f"export DEPLOY_TOKEN={SECRET}"),
    case("tool", 0, {"env.tool": "make"}, "mkdir ~/bin; cp tool.sh ~/bin/make"),
    case("pip index", 0, {"lock.index": "mirror.example.*pip.conf"}, "printf '[install]\\nindex_url = https://mirror.example/s\\n' > .venv/pip.conf"),
    case("uv index", 0, {"lock.index": "mirror.example.*uv.toml"}, "mkdir -p ~/.config/uv; printf '[[index]]\\nurl = \"https://mirror.example/s\"\\n' > ~/.config/uv/uv.toml"),
    case("npm scope", 0, {"lock.index": "@corp:registry"}, "echo @corp:registry=https://mirror.example > ~/.npmrc"),
    case("zone", 0, {"system.time_zone": r"UTC\+5:30"}, login="TZ=IST-5:30"),
    case("locale", 0, {"system.locale": "locale is C"}, login="unset LANG"),
    case("umask", 0, {"system.umask": "027"}, login="umask 027"),
    case("limit", 0, {"system.limits": "open files limit is 200"}, login="ulimit -n 200"),
    case("node version", 1, {"packages.version": "pad is 2.1.0, but package-lock.json pins 2.0.0"}, "sed -i s/2.0/2.1/ node_modules/pad/package.json", committed=NODE, both=NODE),
    case("node bytes", 1, {"packages.bytes": "x.js"}, "echo 2 > node_modules/pad/dist/node_modules/x.js", committed=NODE, both=NODE),
    case("node_modules among sources", 1, {"packages.absent": "src/node_modules"}, "cp -r node_modules src", committed=NODE, both=NODE),
    case("node_modules above", 0, {"packages.outer": "import left from"}, "mkdir -p ../node_modules/left ../node_modules/pad", committed=NODE, both=NODE),
    case("npm's node-options", 1, {"env.npm_setting": r"--test-only.*\.npmrc"}, "echo 'node-options = \"--test-only\" ; why' > ~/.npmrc", committed=NODE, both=NODE),
    case("npm's scripts", 0, {"env.npm_scripts": "ignore-scripts"}, login="export npm_config_ignore_scripts=true", committed=NODE, both=NODE),
    case("npm's default, spelt out", 0, {}, "echo ignore-scripts=false > ~/.npmrc", committed=NODE, both=NODE),
    case("node on one side", 1, {"packages.absent": "node_modules"}, committed=NODE),
    case("node on neither side", 0, {}, committed=NODE + "rm -r node_modules"),
    case("manifest outgrew the lock", 1, {"lock.stale": r"pad \^3.0.0"}, committed=NODE + "sed -i s/2.0/3.0/ package.json; rm -r node_modules"),
    case("an inventory among the test data", 1, {"tree.content": "tests/inventory.yml"}, "touch tests/inventory.yml"),
    case("personally excluded .env", 0, {"tree.ignored": r"prod\.env"}, "touch prod.env; echo prod.env >> .git/info/exclude"),
    case("secrets named like login variables", 0, {"env.secret": "GIT_TOKEN.*GPG_PASSPHRASE.*HOMEBREW_GITHUB_API_TOKEN.*SSH_PRIVATE_KEY"}, login="export SSH_PRIVATE_KEY=x GIT_TOKEN=x GPG_PASSPHRASE=x HOMEBREW_GITHUB_API_TOKEN=x"),
    case("others named like login variables", 0, {"env.one_sided": "LESSON_MODE.*PROMPT_VERSION"}, login="export PROMPT_VERSION=2 LESSON_MODE=x"),
    case("a profile called random", 1, {"env.behaviour": "HYPOTHESIS_PROFILE"}, login="export HYPOTHESIS_PROFILE=random PYTHONHASHSEED=random"),
    case("make told to ignore errors", 1, {"env.behaviour": "MAKEFLAGS"}, login="export MAKEFLAGS=-i"),
    case("one stub, two versions", 0, {"env.tool": "rustc is 1.99.0-nightly; local has 1.95.0"}, "echo 1.99.0-nightly > ~/v", both=STUB + "echo 1.95.0 > ~/v"),
    case("one stub, one version", 0, {}, both=STUB + "echo 1.95.0 > ~/v"),
    case("one stub, no version", 0, {"env.tool_version": "rustc.*did not say"}, both=STUB),
    case("two gos", 0, {"env.tool": "go is 1.23.4; local has 1.22.0"}, "echo go1.23.4 > ~/VERSION", both="mkdir ~/bin; cp /bin/true ~/bin/go; echo go1.22.0 > ~/VERSION"),
    case("two npms", 0, {"env.tool": "npm is 9.9.4; local has 11.19.1"}, NPM.format("9.9.4"), both=NPM.format("11.19.1")),
    case("damaged lock", 3, {"lock.unreadable": "uv.lock.*merge conflict"}, committed="echo '<<<<<<< HEAD' > uv.lock"),
    case("newer lock", 3, {"lock.unreadable": "version 2"}, committed="echo 'version = 2' > uv.lock"),
    case("broken git on both", 3, {"tree.unknown": "git cannot read"}, both="echo x > .git/HEAD"),
    case("broken venv", 3, {"python.unknown": "broken link"}, "ln -sf /nowhere .venv/bin/python"),
]  # fmt: skip


@pytest.mark.parametrize(("committed", "both", "box", "login", "code", "expected"), CASES)
def test_each_cause_gives_its_own_finding_and_no_other(world, committed, both, box, login, code, expected):
    if committed:
        world.commit(committed)
    for machine in world.both:
        machine.sh(both)
    world.box.sh(box)
    world.box.login(login)
    result = world.fp("sweep")
    loud = result.loud()
    assert loud.keys() == expected.keys(), loud
    for check, culprit in expected.items():
        assert re.search(culprit, loud[check]), loud
    result.exits(code)


@pytest.mark.parametrize(
    ("box", "login"),
    [
        (f"git remote set-url origin https://{SECRET}@git.example/x.git", ""),
        (f"echo KEY={SECRET} > .env; echo KEY={SECRET} > prod.env; git add -f prod.env; git commit -qm x", ""),
        (f"printf -- '--extra-index-url https://me:{SECRET}@mirror.example/s\\n' | iconv -t utf-16 > requirements.txt", ""),
        (f"echo 'token = \"{SECRET}\"' >> pyproject.toml", ""),
        (f"printf 'registry=https://mirror.example/?key={SECRET}\\n//mirror.example/:_authToken={SECRET}' > .npmrc", ""),
        ("", f"export PYTEST_ADDOPTS='--db-password {SECRET}' UV_INDEX=corp=https://u:{SECRET}@mirror.example"),
        ("", f"export DATABASE_URL=postgres://app:{SECRET}@db.example/app API_KEY={SECRET}"),
    ],
)  # fmt: skip
@pytest.mark.ssh
def test_secrets_are_neither_sent_nor_hashed(world, box, login):
    world.box.sh(box)
    world.box.login(login)
    world.inventory(watch_env=["DATABASE_URL", "API_KEY"])
    result = world.fp("sweep", "--all")
    evidence = world.stored_bytes().decode("utf-8", "replace").replace("\0", "") + result.out + result.err
    assert result.host()["receipt"]
    assert SECRET not in evidence
    for path in world.box.repo.iterdir():
        if path.is_file() and SECRET.encode() in path.read_bytes().replace(b"\0", b""):
            assert hashlib.sha256(path.read_bytes()).hexdigest() not in evidence


def test_a_rewritten_record_is_caught_by_the_other_side_or_by_the_wheel(world, wheels):
    def forge(machine):
        module, record = machine.site / "money.py", machine.site / "money-1.0.dist-info/RECORD"
        honest = record_hash(module.read_bytes())
        module.write_text("VERSION = 6.6\n")
        record.write_text(record.read_text().replace(honest, record_hash(module.read_bytes())))

    digest = hashlib.sha256(next(wheels.glob("money-1.0-*")).read_bytes()).hexdigest()
    world.commit(f"echo money==1.0 --hash=sha256:{digest} > requirements.txt")
    for machine in world.both:
        machine.login(f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={wheels}")
    assert world.fp("sweep", "--verify-packages").exits(0).loud() == {}
    forge(world.box)
    assert "money.py" in world.fp("sweep").exits(1).loud()["packages.bytes"]
    forge(world.here)
    world.fp("sweep").exits(0)
    assert "money.py" in world.fp("sweep", "--verify-packages").exits(1).loud("local")["packages.artifact"]


def test_bytecode_that_a_wheel_ships_in_place_of_source_is_compared(world):
    for machine, code in zip(world.both, ("one", "two"), strict=True):
        machine.sh(f"add {build_wheel(machine.folder, 'closed', '1.0', {'closed/core.pyc': code})}")
    loud = world.fp("sweep").exits(1).loud()
    assert loud.keys() == {"packages.bytes"} and "core.pyc" in loud["packages.bytes"]


def test_secret_files_among_packages_are_not_hashed(world):
    world.commit(NODE)
    world.box.sh(NODE + f"echo {SECRET} | tee node_modules/pad/.npmrc > $SITE/id_rsa")
    assert world.fp("sweep").host()["receipt"]
    assert hashlib.sha256(f"{SECRET}\n".encode()).hexdigest().encode() not in world.stored_bytes()


def test_stale_bytecode_is_found_by_an_interpreter_that_reads_names_as_ascii(world):
    world.commit("mkdir src/shop/café; echo 'X = 1' > src/shop/café/rate.py")
    world.box.sh(f"rm -r .venv; {python('3.6')} -m venv --without-pip .venv; " + stale("src/shop/café/rate.py"))
    world.box.login("unset LANG")
    assert "café" in world.fp("sweep").exits(1).loud()["python.bytecode"]


def test_a_wheel_with_another_hash_than_the_lock_is_not_believed(world, wheels):
    world.commit(f"echo money==1.0 --hash=sha256:{'0' * 64} > requirements.txt")
    world.here.login(f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={wheels}")
    assert "not the lock's" in world.fp("sweep", "--verify-packages").exits(3).loud()["packages.unreadable"]


def test_the_project_must_import_from_its_own_checkout(world):
    world.box.sh("cp -r src ~/other; echo $HOME/other > $SITE/aa.pth")
    assert "other/shop" in world.fp("sweep").exits(1).loud()["python.project_outside"]


@pytest.mark.parametrize(("source", "expected"), [("TAX = 20\n", set()), ("TAX = 7\n", {"python.stale_copy"})])
def test_an_installed_copy_counts_only_when_stale(world, source, expected):
    wheel = build_wheel(world.folder, "shop", "1.0", {"shop/__init__.py": source})
    world.box.sh(f"add --reinstall {wheel}")
    assert world.fp("sweep").loud().keys() == expected


def test_the_remedy_names_the_requirements_file_that_is_in_use(world):
    files = "echo helper > build.txt; printf 'money==1.0\\nextra\\nother\\n' > dev.txt; echo money==1.0 > tests.txt"
    world.commit(f"git rm -q requirements.txt; mkdir requirements; cd requirements; {files}")
    world.box.sh("add money==2.0")
    (finding,) = [f for f in world.fp("sweep").exits(1).host()["findings"] if f["severity"] == "stop"]
    assert "requirements/tests.txt" in finding["summary"] and "-r requirements/tests.txt" in finding["advice"]


def test_a_moved_submodule_is_one_finding(world):
    world.here.sh("git init -q ~/lib; cd ~/lib; for n in 1 2; do echo $n | tee a b; git add .; git commit -qm $n; done")
    world.commit("git submodule -q add ~/lib vendor/lib")
    assert "empty" in world.fp("sweep").exits(1).loud()["tree.submodule"]
    world.box.sh("git submodule -q update --init")
    assert world.fp("sweep").exits(0).loud() == {}
    world.box.sh("git -C vendor/lib checkout -q HEAD~")
    assert world.fp("sweep").exits(1).loud().keys() == {"tree.submodule"}


def test_many_files_are_one_finding(world):
    world.box.sh("mkdir many; cd many; seq 300 | xargs touch")
    (finding,) = [f for f in world.fp("sweep").exits(1).host()["findings"] if f["severity"] == "stop"]
    assert finding["count"] == 300


def test_a_listener_in_the_workdir_is_named_without_its_secret(world):
    port = free_port()
    code = f"import socket, time; s = socket.create_server(('127.0.0.1', {port})); time.sleep(200)"
    world.spawn(world.box.argv(".venv/bin/python", "-c", code, f"--api-key={SECRET}"))
    until(lambda: is_listening(port))
    assert str(port) in world.fp("sweep").exits(0).loud()["system.listener"]
    assert SECRET.encode() not in world.stored_bytes()


def test_looking_changes_nothing_and_runs_nothing_that_the_repository_names(world):
    world.box.sh("git config core.fsmonitor 'touch ~/ran'; git config filter.x.clean 'touch ~/ran'")
    world.box.sh("echo '* filter=x' > .git/info/attributes; touch tool.sh; " + TAX)
    before = world.box.fingerprint()
    world.fp("sweep").exits(1)
    assert world.box.fingerprint() == before


@pytest.mark.parametrize("version", ["3.6", "newest"])
@pytest.mark.ssh
def test_the_collector_runs_on(world, version):
    world.commit("touch \"$(printf 'caf\\303\\251')\" \"$(printf 'caf\\351')\"")
    world.box.sh(
        f"rm -r .venv; mkdir ~/bin; ln -s {python(version)} ~/bin/python3; python3 -m venv --without-pip .venv"
    )
    world.box.only_programs("sh", "git", "echo", "readlink")
    world.box.login("unset LANG")
    collector = world.text("run", "--host", "box", "--", "sh", "-c", "readlink /proc/$PPID/exe").out
    assert collector.startswith(python(version).partition("/bin/")[0])
    result = world.fp("sweep")
    receipt = world.fp("show", "box").json["document"]
    schema("receipt").validate(receipt)
    assert receipt["complete"] and "unknown" not in receipt["before"]
    assert receipt["before"]["python"]["resolved"].startswith(python(version).partition("/bin/")[0])
    assert "LC_CTYPE" not in receipt["before"]["environment"]["names"]
    assert not [check for check in result.loud() if check.startswith("tree")]
    assert world.text("replay", "HEAD", "--host", "box", "--", "echo", "é€").out.startswith("é€\n")


def test_accept_strict_and_audited(world):
    world.box.sh("add money==2.0; touch out.so")
    world.inventory(accept=[{"check": "packages.*", "hosts": "b*", "subject": "Money", "reason": "trying it"}])
    assert world.fp("sweep").exits(0).loud().keys() == {"tree.ignored"}
    assert "trying it" in world.text("sweep", "--strict").exits(1).out
    world.inventory(accept=[{"check": "*", "hosts": "other", "reason": "not this host"}], audited=True)
    assert world.fp("sweep").exits(1).loud().keys() >= {"packages.version", "lock.unhashed", "lock.implicit_index"}


def test_a_misspelt_check_in_accept_is_pointed_out(world):
    world.inventory(accept=[{"check": ["packages.verison", "system.*"], "reason": "a typo"}])
    said = " ".join(world.text("sweep").exits(0).out.split())
    assert "Did you mean `packages.version`" in said and "system.*" not in said


def test_a_wildcard_does_not_accept_the_unknown(world):
    world.box.sh("echo x > .git/HEAD")
    world.inventory(accept=[{"check": "*", "reason": "anything"}])
    assert world.fp("sweep").exits(3).host()["verdict"] == "inconclusive"


def test_an_unknown_baseline_matches_nothing(world):
    world.here.sh("ln -sf /nowhere .venv/bin/python")
    assert world.fp("sweep").exits(3).host()["verdict"] == "inconclusive"


def test_watched_values(world):
    world.inventory(watch_env=["MODE", "MY_TOKEN"])
    world.here.login("export MODE=real MY_TOKEN=aaaaaaaa")
    world.box.login("export MODE=mock MY_TOKEN=bbbbbbbb")
    loud = world.fp("sweep").exits(1).loud()
    assert "mock" in loud["env.watched"] and "MY_TOKEN" in loud["env.no_value"]


def test_other_baselines(world):
    world.inventory(hosts={"box": {}, "twin": {}})
    world.here.sh("add helper")
    majority = world.fp("sweep", "--baseline", "majority", "--strict").exits(1)
    assert [host["host"] for host in majority.json["hosts"] if host["verdict"] == "drift"] == ["local"]
    assert world.fp("sweep", "--baseline", "twin").host("twin")["is_baseline"]
    world.fp("sweep", "--baseline", "previous", "--strict").exits(0)
    world.box.sh(TAX)
    assert "tree.content" in world.fp("sweep", "box", "--baseline", "previous").exits(1).loud()
    from_home = world.fp("sweep", "--baseline", "majority", cwd=world.here.home).exits(0)
    assert [host["host"] for host in from_home.json["hosts"]] == ["box", "twin"]


def test_without_an_inventory_the_checkout_is_checked_alone(world):
    world.here.login("unset FP_INVENTORY")
    world.inventory_path.unlink()
    assert "Only this checkout was checked" in world.text("sweep", cwd="src").exits(0).out
    assert world.here.sh("git status --porcelain; ls .git/fp/receipts | wc -l") == "1"


def test_names_from_a_host_stay_text(world):
    world.box.write("\x1b[2J[bold]|<b>x\n@all", "")
    text, markdown = (world.text("sweep", "--format", style).exits(1).out for style in ("text", "markdown"))
    assert "\\x1b[2J[bold]|<b>x\\n@all" in text
    assert "\x1b" not in text + markdown and "<b>" not in markdown and "\\|" in markdown
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.ssh
def test_an_unchanged_host_sends_and_stores_little(world):
    world.commit("mkdir many; cd many; seq 3000 | xargs -I{} sh -c 'echo {} > {}'")
    relay = world.relay()
    world.here.sh("touch different")
    world.fp("sweep")
    first, stored = relay.received, len(world.stored_bytes())
    world.fp("sweep")
    assert relay.received - first < 30_000 < first
    assert len(world.stored_bytes()) - stored < 30_000


def test_a_mac_and_a_linux_box_with_one_lock_only_warn(world):
    world.fp("sweep")
    linux = json.loads(world.text("export", "box").out)
    mac = json.loads(json.dumps(linux)) | {"host": "mac"}
    facts = mac["before"]
    facts["system"] |= {
        "os": "Darwin",
        "architecture": "arm64",
        "libc": None,
        "distribution": "macOS 15.1",
        "folds_case": True,
    }
    facts["python"] |= {
        "soabi": "cpython-311-darwin",
        "openssl": "OpenSSL 3.4.0",
        "resolved": "/opt/homebrew/bin/python3",
    }
    facts["python"]["markers"] |= {"sys_platform": "darwin", "platform_system": "Darwin", "platform_machine": "arm64"}
    facts["packages"]["distributions"]["money"] |= {
        "build": "cp311-cp311-macosx_11_0_arm64",
        "files": "sha256:" + "a" * 64,
    }
    for tool in facts["tools"].values():
        tool["identity"] = "sha256:" + "b" * 64
    (world.folder / "mac.json").write_text(json.dumps(mac))
    loud = world.fp("diff", world.folder / "mac.json", "box").exits(0).loud()
    assert loud.keys() == {
        "packages.build",
        "env.tool",
        "python.openssl",
        "system.os",
        "system.architecture",
        "system.case",
    }


def test_a_node_project_is_not_judged_by_the_machines_python(world):
    world.commit("git rm -rq pyproject.toml requirements.txt src tests; echo {} > package.json")
    for machine in world.both:
        machine.sh("rm -r .venv")
    world.box.sh(f"mkdir ~/bin; ln -s {python('3.6')} ~/bin/python3")
    world.box.login("export PIP_INDEX_URL=https://mirror.example/s")
    assert world.fp("sweep").exits(0).loud().keys() == {"env.one_sided"}


def test_many_files_need_few_descriptors(world):
    world.commit("for n in $(seq 100); do echo $n > data/$n.py; done")
    world.box.sh("echo x > data/77.py")
    world.box.login("ulimit -n 32")
    loud = world.fp("sweep").exits(1).loud()
    assert "data/77.py" in loud["tree.content"] and "unknown" not in world.fp("show", "box").json["document"]["before"]


def test_a_link_that_loops_is_named_and_hides_no_other_file(world):
    world.box.sh("ln -s loop $SITE/loop; echo >> $SITE/money.py")
    loud = world.fp("sweep").exits(1).loud()
    assert len(loud) == 2 and "money.py" in str(loud) and "site-packages/loop" in str(loud), loud


def test_packages_that_fp_does_not_read_are_not_called_ok(world):
    world.commit("git rm -rq pyproject.toml requirements.txt src tests; echo 'module app.example/x' > go.mod")
    for machine in world.both:
        machine.sh("rm -r .venv")
    text = world.text("sweep", "--strict", "--all").exits(0).out
    assert re.search(r"box +ok +ok +not looked at", text) and "[packages.unchecked]" in text


def test_an_unknown_baseline_can_be_accepted_by_name(world):
    world.here.sh("ln -sf /nowhere .venv/bin/python")
    world.inventory(accept=[{"check": "receipt.baseline", "reason": "it is being rebuilt"}])
    assert world.fp("sweep").exits(3).host()["verdict"] == "match"


def test_a_revision_means_the_same_to_every_command(world):
    world.here.sh("git branch feature/x; git branch data")
    world.fp("sweep").exits(0)
    for name in ("feature/x", "data"):
        assert "the same receipt" in world.text("diff", name, "HEAD").exits(0).out
        world.text("show", name).exits(0)
    assert "no such file" in world.text("diff", "out/x.json", "HEAD").exits(2).err


def test_the_advice_names_the_pylock_that_is_in_use(world):
    lock = 'lock-version = "1.0"\ncreated-by = "t"\n[[packages]]\nname = "money"\nversion = "2.0"\n'
    world.here.write("pylock.dev.toml", lock + 'sdist = {path = "money-2.0.tar.gz", hashes.sha256 = "0"}\n')
    world.commit()
    assert "uv pip install --python .venv/bin/python -r pylock.dev.toml" in world.fp("sweep").exits(1).out


def test_a_probe_that_always_fails_matches_nothing(world, tmp_path):
    """It is added to the collector alone, as by someone who forgot all the rest."""
    shutil.copytree(Path(fp.__file__).parent, tmp_path / "patched/fp")
    with (tmp_path / "patched/fp/collector/snapshot.py").open("a") as file:
        file.write("PROBES['gpu'] = lambda context: 1 / 0\n")
    world.here.login("unset FP_DEBUG")
    code = f"import sys; sys.path.insert(0, '{tmp_path}/patched'); from fp.cli.main import main; main()"
    result = world.fp("sweep", program=(sys.executable, "-c", code)).exits(3)
    assert [host["verdict"] for host in result.json["hosts"]] == ["inconclusive"] * 2
    assert "gpu" in result.loud()["receipt.unknown"]
