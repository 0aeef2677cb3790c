"""`fp explain` names a cause only when an experiment has shown it."""

import pytest


def explain(world, passes, *options):
    """The expression `passes` is true on the box, and false here."""
    argv = ("--", "python", "-c", f"import money, os, time; raise SystemExit(not ({passes}))")
    good = world.fp("run", "--host", "box", *argv).exits(0).host()["receipt"]
    bad = world.fp("run", *argv).exits(1).host("local")["receipt"]
    before = [machine.fingerprint(machine.repo) for machine in world.both]
    result = world.fp("explain", good, bad, *options)
    assert [machine.fingerprint(machine.repo) for machine in world.both] == before
    assert result.code == (0 if result.json["verdict"] == "explained" else 3)
    return result.json


def causes(report):
    assert report["verdict"] == "explained", report
    return sorted(cause["subject"] for cause in report["causes"])


def test_a_time_zone_and_not_the_umask(world):
    world.box.login("TZ=JST-9; umask 002")
    report = explain(world, "time.timezone")
    assert causes(report) == ["time zone"] and report["breaks_good"] and report["mends_bad"]


def test_a_umask_and_not_the_time_zone(world):
    world.box.login("TZ=JST-9; umask 002")
    assert causes(explain(world, "os.umask(0) == 2")) == ["umask"]


def test_one_ignored_file_whose_content_differs(world):
    world.here.sh("mkdir out; cd out; for n in a b c; do echo 0 > $n; done")
    world.box.sh("mkdir out; cd out; for n in a b c d; do echo 1 > $n; done")
    assert causes(explain(world, "int(open('out/b').read())", "--allow-transfers")) == ["out/b"]


def test_one_file_of_another_commit(world):
    world.here.commit("echo tea,9 > data/prices.csv; touch new; git rm -q tool.sh")
    assert causes(explain(world, "'cake' in open('data/prices.csv').read()")) == ["data/prices.csv"]


def test_a_package_version_is_lent(world):
    world.box.sh("add money==2.0")
    assert causes(explain(world, "money.VERSION == 2")) == ["money"]


def test_what_is_too_large_to_lend_is_installed_only_on_request(world, wheels, monkeypatch):
    monkeypatch.setattr("fp.workflows.explain.investigation.MOST_LENT", 0)
    world.box.sh("add money==2.0")
    for machine in world.both:
        machine.login(f"export PIP_NO_INDEX=1 PIP_FIND_LINKS={wheels}")
    report = explain(world, "money.VERSION == 2")
    assert (report["verdict"], report["suspects"][0]["subject"]) == ("unexplained", "money")
    assert "money" in report["not_tried"] and "money" not in report["tried"]
    assert causes(explain(world, "money.VERSION == 2", "--allow-installs")) == ["money"]


@pytest.mark.parametrize("operator", ["and", "or"])
def test_two_variables_that_act_together(world, operator):
    world.inventory(watch_env=list("ABCD"))
    world.here.login("export A=1 B=1 C=1 D=1")
    assert causes(explain(world, f"not (os.getenv('B') {operator} os.getenv('D'))")) == ["B", "D"]


def test_one_cause_among_32_takes_at_most_24_runs(world):
    names = [f"KNOB{number:02}" for number in range(32)]
    world.inventory(watch_env=names)
    world.box.login("export " + " ".join(f"{name}=1" for name in names))
    report = explain(world, "os.getenv('KNOB29')")
    assert causes(report) == ["KNOB29"] and len(report["experiments"]) <= 24


def test_a_dotenv_is_only_tried_where_it_is(world):
    world.box.sh("echo A=1 > .env")
    report = explain(world, "os.path.exists('.env')")
    assert causes(report) == [".env"] and report["mends_bad"] is None
    assert not [run for run in report["experiments"] if run["side"] == "bad" and run["changed"]]


def test_a_flaky_test_gets_no_cause(world):
    world.box.login("umask 002")
    counter = world.folder / "counter"
    report = explain(world, f"open('{counter}', 'ab', 0).write(b'.') and os.path.getsize('{counter}') in (1, 3, 7)")
    assert (report["verdict"], report["causes"]) == ("flaky", [])


def test_the_limit_of_runs(world):
    world.box.login("export UNWATCHED=1; umask 002")
    report = explain(world, "os.getenv('UNWATCHED')", "--max-runs", "2")
    assert (len(report["experiments"]), report["suspects"][0]["subject"], report["tried"]) == (2, "UNWATCHED", [])


def test_an_ignored_file_stays_on_its_host_and_is_proved_by_taking_it_away(world):
    world.box.sh("mkdir out; echo private > out/data")
    report = explain(world, f"open('{world.folder}/seen', 'a').write(os.environ['HOME'] + open('out/data').read())")
    assert causes(report) == ["out/data"]
    assert str(world.here.home) not in (world.folder / "seen").read_text()


@pytest.mark.parametrize("options", [(), ("--allow-transfers",)])
def test_a_hosts_code_runs_here_only_on_request(world, options):
    code = f"EDITED = 1; import os; open('{world.folder}/ran', 'a').write(os.environ['HOME'])"
    (world.box.site / "money.py").write_text(code)
    report = explain(world, "hasattr(money, 'EDITED')", *options)
    assert causes(report) == ["money"]
    assert (str(world.here.home) in (world.folder / "ran").read_text()) == bool(options)


def test_a_file_that_has_left_its_host_is_named_and_not_cleared(world):
    argv = ("--", "test", "-e", "stray")
    world.box.sh("touch stray")
    good = world.fp("run", "--host", "box", *argv).exits(0).host()["receipt"]
    bad = world.fp("run", *argv).exits(1).host("local")["receipt"]
    world.box.sh("rm stray")
    report = world.fp("explain", good, bad).exits(3).json
    assert report["reason"].startswith(f"stray changed on box after {good}") and not report["tried"]
