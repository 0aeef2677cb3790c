"""A checkout that git calls clean is clean, however git is set up; and what git only hides still shows."""

import re
import shutil

import pytest

GIT = shutil.which("git")
CONVERTED = r"""
    printf '%s\n' '*.c ident' '*.bat eol=crlf' '*.ps1 ident text eol=crlf working-tree-encoding=UTF-16LE' > .gitattributes
    echo '/* $Id$ */' > src/a.c; echo rem > src/a.bat; printf '# $Id$\r\n' | iconv -t UTF-16LE > src/a.ps1
"""
REWRITE = "rm src/a.*; git checkout -q src"


def findings(result, host="box"):
    return {finding["check"]: finding for finding in result.host(host)["findings"]}


def follow(machine, advice, **words):
    code = re.search(r"`(git [^`]+)`", advice)[1]
    for word, value in words.items():
        code = code.replace(word, value)
    machine.sh(code)


def wrap_git(machine, code):
    machine.write(machine.home / "bin/git", f"#!/bin/sh\n{code}\n").chmod(0o755)


def make_partial(machine, origin, spec):
    """Swap its repository for a partial clone's. The origin stays in reach, so that a fetch would succeed."""
    origin.sh("git config uploadpack.allowFilter true")
    machine.sh(f"git clone -q --filter={spec} file://{origin.repo} ~/thin; rm -rf .git; mv ~/thin/.git .; rm -r ~/thin")


def test_what_git_converts_is_clean_in_a_run_a_gate_a_replay_and_a_sweep(world):
    world.commit(CONVERTED)  # here, `$Id$` is not expanded yet
    world.box.sh(REWRITE)
    world.text("run", "--", "true").exits(0)
    replay = world.fp("replay", "HEAD", "--host", "box").exits(0)
    assert replay.json["verdict"] == "confirmed"
    assert set(replay.loud()) == {"tree.as_written", "tree.line_endings"}
    world.here.sh(REWRITE)
    world.text("run", "--", "true").exits(0)
    world.text("gate", "--", "true").exits(0)
    assert world.fp("sweep").exits(0).loud() == {}

    world.box.sh(r"""echo '/* $Id: */ evil(); /* $ */' > src/a.c; printf 'x\r\n' >> src/a.bat""")
    assert re.search(r"a\.bat.*a\.c", world.fp("sweep").exits(1).loud()["tree.content"])


def test_a_submodule_converts_by_its_own_settings_and_no_filter_is_run(world):
    world.here.sh("git init -q ~/sub; cd ~/sub; echo 1 > x.txt; git add .; git commit -qm x")
    world.commit("git submodule -q add ~/sub sub; echo '*.csv filter=spy eol=crlf' > .gitattributes")
    world.box.sh("""
        git submodule -q update --init; git -C sub config core.autocrlf true; rm sub/x.txt data/*
        git -C sub checkout -q .; git checkout -q data
        git config filter.spy.clean 'touch ~/ran; cat'; git config filter.spy.process 'touch ~/ran'
    """)
    assert set(world.fp("sweep").exits(0).loud()) == {"tree.line_endings"}
    assert not (world.box.home / "ran").exists()


def test_modes_that_git_overlooks_are_clean_but_differ_between_hosts(world):
    world.commit("ln -s tool.sh link")
    world.here.sh("""
        git config core.fileMode false; git config core.symlinks false; rm link; git checkout -q link; chmod -x tool.sh
    """)
    world.text("run", "--", "true").exits(0)
    assert "another mode than committed" in " ".join(world.text("gate", "--all", "--", "true").exits(0).out.split())
    assert set(world.fp("replay", "HEAD").exits(0).loud("local")) == {"tree.as_written"}
    sweep = world.fp("sweep").exits(1)
    assert sweep.loud("local") == {} and re.search(r"link.*tool\.sh", sweep.loud()["tree.mode"])
    follow(world.here, findings(sweep)["tree.mode"]["advice"], FILE="link tool.sh")
    assert world.fp("sweep").exits(0).loud() == {}


@pytest.mark.parametrize("patterns", ["--sparse-index src tests", "--no-cone /src/ 'test_*' '/*.t*' '!*.sh'"])
def test_a_sparse_checkout_is_no_edit(world, patterns):
    world.commit(CONVERTED + "mkdir docs; echo sphinx > docs/requirements.txt;" + "git add .;" + REWRITE)
    for machine in world.both:
        machine.sh("mkdir out; touch out/ignored")
    world.box.sh(f"git sparse-checkout set {patterns}")
    untouched = world.box.fingerprint(world.box.repo)
    one_sided = world.fp("sweep").exits(0)
    assert world.box.fingerprint(world.box.repo) == untouched
    assert list(one_sided.loud()) == ["tree.sparse"] and "data/, docs/" in one_sided.loud()["tree.sparse"]

    world.here.sh(f"git sparse-checkout set {patterns}")
    assert world.fp("sweep").exits(0).loud() == {}
    world.box.sh("git update-index --skip-worktree tests/*.py; rm tests/*.py")
    assert "test_tax.py" in world.fp("sweep").exits(1).loud()["tree.content"]


def test_a_sparse_checkout_hides_no_edit_and_no_other_commit(world):
    world.box.sh("git sparse-checkout set src tests")
    world.here.sh("echo 1 >> data/prices.csv; touch data/new.csv")
    assert re.search(r"new\.csv.*prices\.csv", world.fp("sweep").exits(1).loud()["tree.content"])
    world.here.commit()
    assert "sparse checkout" in world.fp("sweep").exits(1).loud()["tree.content"]
    world.box.sh("git pull -q")
    follow(world.box, findings(world.fp("sweep").exits(0))["tree.sparse"]["advice"])
    assert world.fp("sweep").exits(0).loud() == {}
    world.box.sh("git update-index --skip-worktree data/new.csv; rm data/new.csv")
    assert "new.csv" in world.fp("sweep").exits(1).loud()["tree.content"]


def test_a_run_in_a_sparse_checkout_is_replayed_whole_and_does_not_vouch_for_a_full_one(world):
    world.here.sh("git sparse-checkout set src tests")
    world.text("run", "--", "true").exits(0)
    assert "tree.unlike_a_clone" in {
        f["check"] for f in world.fp("gate", "--", "true").exits(0).host("local")["findings"]
    }
    world.here.sh("git sparse-checkout disable")
    refused = world.fp("gate", "--", "true").exits(1)
    assert "data/" in findings(refused, "local")["tree.ran_without"]["summary"]
    replay = world.fp("replay", "HEAD").exits(0)
    assert replay.json["verdict"] == "confirmed" and list(replay.loud("local")) == ["tree.sparse"]

    world.here.sh("git sparse-checkout set src tests; rm tool.sh")
    check = "test -f data/prices.csv && test ! -e tool.sh"
    changed = world.fp("replay", "HEAD", "--with-changes", "--", "sh", "-c", check).exits(0)
    assert changed.host("local")["run"]["exit_code"] == 0


@pytest.mark.parametrize("spec", ["blob:none", "tree:0"])
def test_a_partial_clone_is_replayed_and_says_what_to_fetch(world, spec):
    world.commit("git tag -a v1 -m v1; echo 5 > data/prices.csv")
    make_partial(world.here, world.box, spec)
    world.inventory(box={"workdir": str(world.box.home / "nothing")})
    untouched = world.here.fingerprint(world.here.repo)
    head = world.fp("replay", "HEAD", "--host", "box", "--", "sh", "-c", "git log --oneline && grep 5 data/prices.csv")
    assert head.exits(0).host()["run"]["exit_code"] == 0

    older = ("replay", "HEAD^", "--host", "box", "--", "grep", "tea", "data/prices.csv")
    refused = world.text(*older)
    said = " ".join((refused.out + refused.err).split())
    assert refused.code and "a partial clone lacks files" in said
    assert world.here.fingerprint(world.here.repo) == untouched
    follow(world.here, said)
    assert world.fp(*older).exits(0).host()["run"]["exit_code"] == 0


def test_a_partial_clone_leaves_no_gap_in_a_later_replay_from_a_full_one(world):
    world.commit("echo 5 > data/prices.csv")
    make_partial(world.box, world.here, "blob:none")
    only_there = world.box.commit("touch new")
    # This git does not know GIT_NO_LAZY_FETCH.
    wrap_git(world.box, f'unset GIT_NO_LAZY_FETCH; exec {GIT} "$@"')
    untouched = world.box.fingerprint(world.box.repo)
    for commit, code in ((only_there, "test -f new"), ("HEAD", "git log -p")):
        replay = world.fp("replay", commit, "--host", "box", "--", "sh", "-c", code).exits(0)
        assert replay.host()["run"]["exit_code"] == 0
    assert world.box.fingerprint(world.box.repo) == untouched


def test_the_defaults_of_git_3(world):
    defaults = "GIT_DEFAULT_HASH=sha256 GIT_DEFAULT_REF_FORMAT=reftable"
    wrap_git(world.box, f'{defaults} exec {GIT} -c safe.bareRepository=explicit -c init.defaultBranch=main "$@"')
    world.text("run", "--", "true").exits(0)
    assert world.fp("replay", "HEAD", "--host", "box").exits(0).json["verdict"] == "confirmed"
    world.here.commit("rm -rf .git; git init -q --object-format=sha256")
    assert world.fp("replay", "HEAD", "--host", "box", "--", "true").exits(0).host()["run"]["exit_code"] == 0


def test_an_old_git_is_named_and_a_new_one_is_not_asked_its_version(world):
    # Before 2.15, rev-parse repeats --is-shallow-repository like any option that it does not know.
    old = f"""case "$*" in
        --version) echo git version $(cat ~/version);;
        *--is-shallow*) {GIT} "$@" | sed '1s/.*/--is-shallow-repository/';;
        *) exec {GIT} "$@";;
    esac"""
    wrap_git(world.box, old)
    wrap_git(world.here, f'echo "$*" >> ~/calls; exec {GIT} "$@"')
    world.box.sh("echo 2.7.4 > ~/version; git rev-parse HEAD > .git/shallow")
    assert "tree.shallow" in world.fp("sweep").exits(0).loud()
    assert (world.here.home / "calls").read_text().count("--version") == 1  # for the list of tools
    world.box.sh("echo 1.8.3.1 > ~/version")
    message = "git is 1.8.3.1, and fp needs 2.7 or later"
    assert message in world.fp("sweep").exits(3).loud()["tree.unknown"]
    assert message in " ".join(world.fp("replay", "HEAD", "--host", "box", "--", "true").exits(3).loud().values())
