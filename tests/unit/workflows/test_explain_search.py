"""What `fp explain` concludes from its experiments. Each side is a function from its variables to an exit code."""

import itertools
import random
from types import SimpleNamespace

import pytest
from support.receipts import Kept, edited, with_variables

from fp.inventory.model import Host, Inventory
from fp.judge.verdicts import Policy
from fp.protocol.experiment import Observation, Variable, key_of
from fp.util.errors import HostError
from fp.workflows.explain.experimenter import REPEATS, Experimenter
from fp.workflows.explain.investigation import Investigation
from fp.workspace.observer import Observer

NAMES = "ABCDEFGH"  # the variables that only the bad side has
ANYTHING = SimpleNamespace(takes=lambda move: True, takes_file=bool, takes_code=True)


def sides(names=NAMES, log="it broke"):
    variables = {**with_variables(), "before.environment.names": list(names)}
    return {
        "good": edited({"run.exit_code": 0, **with_variables()}),
        "bad": edited({"run.exit_code": 1, "run.log": Kept(log), **variables}),
    }


def investigate(fails, most_runs=60, recorded=None, not_held=(), secrets=(), **seen):
    """`fails` gets the names that are set, and the side's role. A change to one of `not_held` has no effect."""
    recorded = recorded or sides()
    names = recorded["bad"].facts.environment.names

    def runner(role):
        own = {name: "1" for name in names if role == "bad"}

        def run(overrides, only, schedule, survey=None):
            changes = {name: value for name, value in overrides.conditions.variables.items() if name not in not_held}
            fields = {
                "variables": {name: Variable("", None) if name in secrets else Variable("1", "1") for name in own},
                "not_held": {key_of("variables", name): "it was overruled" for name in not_held},
                **(seen if role == "bad" else {}),
            }
            tries = []
            for _ in schedule.traced:
                code = int(fails({name for name, value in (own | changes).items() if value}, role))
                output = recorded["bad"].log if code else ""
                tries.append(Observation("exited", code, None, {}, output, [], {}, {}, **fields))
                if schedule.stops_if_green == (tries[0].exit_code == 0):
                    break
            return tries

        return SimpleNamespace(side=recorded[role], host=Host(role), run=run, files=lambda *wanted: {})

    workspace = SimpleNamespace(observer=Observer(), connector=SimpleNamespace(interrupted=False))
    trials = Experimenter(workspace, {role: runner(role) for role in recorded}, most_runs)
    into = {role: SimpleNamespace(**vars(ANYTHING), source=side, target=side) for role, side in recorded.items()}
    investigation = Investigation(trials, Policy(Inventory()), into, allow_installs=False, in_place=False)
    investigation.run()
    return investigation, trials


def causes_of(investigation):
    return "".join(sorted(finding.subject for finding in investigation.conclusion.causes))


def cannot_set_b(names, role):
    if role == "good" and "B" in names:
        raise HostError("B cannot be set")
    return "D" in names


CASES = {
    "one cause": (lambda names, role: "E" in names, "E"),
    "two causes together": (lambda names, role: {"B", "G"} <= names, "BG"),
    "either of two causes": (lambda names, role: bool({"B", "G"} & names), "BG"),
    "a cause beside a suspect that cannot be tried": (cannot_set_b, "D"),
    "a cause beside one that fails in another way": (lambda names, role: 2 if role == "good" and "A" in names else "C" in names, "C"),
    "none of the suspects": (lambda names, role: role == "bad", ""),
    "a suspect that breaks the good side only": (lambda names, role: role == "bad" or "C" in names, ""),
}  # fmt: skip


@pytest.mark.parametrize(("fails", "causes"), CASES.values(), ids=CASES)
def test_the_causes_that_are_found(fails, causes):
    investigation, _ = investigate(fails)
    assert causes_of(investigation) == causes
    assert investigation.conclusion.verdict == ("explained" if causes else "unexplained")


def test_one_cause_among_eight_takes_few_runs():
    assert len(investigate(lambda names, role: "E" in names)[1].experiments) <= 12


def test_a_cause_that_the_failure_names_takes_six_runs():
    recorded = sides([*NAMES, "MODE"], "KeyError: MODE is wrong")
    investigation, trials = investigate(lambda names, role: "MODE" in names, recorded=recorded)
    assert (causes_of(investigation), len(trials.experiments)) == ("MODE", 6)


@pytest.mark.parametrize("secrets", ["", "E"], ids=["both ways", "one way"])
def test_a_proof_rests_on_enough_repeats_of_each_outcome(secrets):
    investigation, trials = investigate(lambda names, role: "E" in names, secrets=secrets)
    (cause,) = [suspect for suspect in investigation._candidates if suspect.finding.subject == "E"]
    series = [trials.series(role, moved) for role in cause.moves for moved in ([], [cause])]
    for outcome in ("good", "bad"):
        assert sum(len(each.outcomes) - 1 for each in series if each.like == outcome) >= REPEATS


def test_the_calculated_chance_of_a_false_proof():
    attempts = 2  # with only the deciding tests, and then with all
    assert attempts * max((p / 100 * (1 - p / 100)) ** REPEATS for p in range(101)) < 1 / 2000


@pytest.mark.parametrize("rate", [0.5, 0.8])
def test_a_test_that_fails_by_chance_gets_no_cause(rate):
    chance, recorded = random.Random(1), sides("AB")
    verdicts = [
        investigate(lambda names, role: chance.random() < rate, recorded=recorded)[0].conclusion.verdict
        for _ in range(1500)
    ]
    assert "explained" not in verdicts and verdicts.count("flaky") > 0.85 * len(verdicts)


def test_a_result_that_varies_is_flaky_with_a_rate():
    results = itertools.cycle([True, True, False])
    investigation, _ = investigate(lambda names, role: "A" in names and next(results))
    good, bad = investigation.conclusion.rates
    assert (investigation.conclusion.verdict, good.failed, good.tries) == ("flaky", 0, 10)
    assert 0 < bad.failed < bad.tries and f"{bad.failed} of 10 tries on the bad side" in investigation.reason()


def test_a_change_that_did_not_take_hold_clears_nothing():
    investigation, trials = investigate(lambda names, role: "E" in names, not_held="E")
    assert investigation.tried() == list("ABCDFGH") and investigation.not_tried() == {"E": "it was overruled"}
    assert [finding.subject for finding in investigation.remaining()][:1] == ["E"] and not investigation.probable()
    assert [run.not_held for run in trials.experiments if run.changed] == [{"E": "it was overruled"}] * 2


def test_a_secret_is_not_changed_where_it_was_never_set():
    investigation, trials = investigate(lambda names, role: "E" in names, secrets="E")
    assert (causes_of(investigation), investigation.conclusion.breaks_good) == ("E", None)
    assert not [run for run in trials.experiments if run.side == "good" and "E" in run.changed]


def test_no_run_goes_on_the_logins_variables_when_the_failure_points_to_a_server():
    server = {"address": "localhost:5432", "use": "connected", "program": "postgres", "version": "15.3"}
    recorded = sides(["COLUMNS", "MAIL", "LOGNAME"], 'UndefinedColumn: column "tag" does not exist')
    investigation, trials = investigate(lambda names, role: role == "bad", recorded=recorded, servers=[server])
    assert "postgres 15.3" in investigation.probable().finding.summary
    assert investigation.reason().startswith("Probably localhost:5432: the failure is of the kind")
    assert not [run for run in trials.experiments if run.changed]


def test_of_several_equal_suspects_none_is_probable():
    investigation, _ = investigate(lambda names, role: role == "bad", not_held="AB")
    assert investigation.probable() is None and [f.subject for f in investigation.remaining()][:2] == ["A", "B"]


def test_the_limit_on_runs_holds():
    investigation, trials = investigate(lambda names, role: "E" in names, most_runs=2)
    assert "--max-runs" in investigation.reason() and len(trials.experiments) == 2 and not investigation.probable()
