"""Words what the review and the gate found of one command as a verdict. It judges nothing itself."""

from collections.abc import Iterator, Sequence

from fp.checks import change
from fp.documents.fleet import CheckedCommand, CheckVerdict
from fp.documents.report import ReportedFinding
from fp.documents.review import Review
from fp.judge.gate import history
from fp.judge.verdicts import counted
from fp.util.files import is_within
from fp.util.text import abbreviate, count, with_verb
from fp.workflows.gate.conditions import Decision
from fp.workspace.command_line import CommandLine

_LONGEST_NAME = 60
_WORST_FIRST: tuple[CheckVerdict, ...] = ("blocked", "inconclusive", "ready")


def worst(verdicts: Sequence[CheckVerdict]) -> CheckVerdict:
    return min(verdicts, key=_WORST_FIRST.index)


def verdict_of(
    review: Review | None, decision: Decision, *, has_a_result: bool, strict: bool
) -> tuple[CheckVerdict, str]:
    """Return the verdict and its reason. A run that lacked something on its host does not `has_a_result`."""
    if review and review.verdict == "weakened":
        tests = [f.subject for f in _findings(review, change.WEAKENED.name, change.SILENCED.name)]
        return "blocked", f"it weakens or silences {_named(tests)}"
    if review and has_a_result and (failing := failing_tests(review)):
        return "blocked", with_verb([_short(finding.subject) for finding in failing], "fails", "fail")
    flaky = [finding.summary for finding in _findings(review, change.FLAKY.name)]
    flaky += [finding.summary for finding in decision.findings if finding.check is history.FLAKY]
    if flaky:
        return "inconclusive", f"a test is flaky: {flaky[0]}"
    if decision.failed:
        return "blocked" if has_a_result and _is_refused(decision, strict) else "inconclusive", _why_closed(decision)
    if review and review.verdict in ("inconclusive", "failing") and has_test_results(review):
        return "inconclusive", _as_clause(review.reason)
    if strict and review and (warning := next((f for f in _findings(review) if f.severity == "warn"), None)):
        return "blocked", _as_clause(warning.summary)
    return "ready", _why_ready(review, decision)


def unseen_test_files(commands: Sequence[CommandLine], checked: Sequence[CheckedCommand]) -> list[str]:
    """Name the edited test files that no review could judge. A file belongs to the commands that are nearest to it."""
    reviews = [(command, each.review) for command, each in zip(commands, checked, strict=True) if each.review]

    def is_seen(path: str) -> bool:
        _, has_results = max((_nearness(command, path), has_test_results(review)) for command, review in reviews)
        return has_results

    return sorted({path for _, review in reviews for path in review.test_files if not is_seen(path)})


def _nearness(command: CommandLine, path: str) -> int:
    """Return the length of the command's folder or path that has the file: 0 for the root, and -1 for none."""
    places = [*command.paths, command.cwd or "."]
    lengths = [len(place) for place in places if is_within(path, place)]
    return max(lengths, default=0 if places == ["."] else -1)


def failing_tests(review: Review) -> list[ReportedFinding]:
    return [finding for finding in _findings(review, change.FAILING.name) if finding.observed == "failed"]


def has_test_results(review: Review) -> bool:
    return bool(review.runs and review.runs[0].run and review.runs[0].run.tests)


def _findings(review: Review | None, *checks: str) -> Iterator[ReportedFinding]:
    """Yield the findings that count, of these checks or of all."""
    if not review:
        return
    for finding in review.findings:
        if not finding.accepted and (finding.check in checks or not checks):
            yield finding


def _is_refused(decision: Decision, strict: bool) -> bool:
    """Return whether the gate is closed by something that it saw, and not by something that it lacks."""
    if decision.open_jobs and decision.failed == "newest":
        return False
    if decision.failed == "sound":
        return bool(counted(decision.findings, "stop") or (strict and counted(decision.findings, "warn")))
    return decision.failed in ("green", "newest")


def _why_closed(decision: Decision) -> str:
    run = decision.stored.receipt.run if decision.stored else None
    if decision.stored and run and decision.failed == "green" and not run.exited_zero:
        host, reason = decision.stored.receipt.host, f": {run.reason}" if run.reason else ""
        if run.outcome == "not_started":
            return f"the command could not start on {host}{reason}"
        return f"the command ended with {run.ending} on {host}{reason}; `fp show {decision.stored.id}` has its output"
    return _as_clause(decision.reason or "")


def _why_ready(review: Review | None, decision: Decision) -> str:
    assert decision.stored and decision.stored.receipt.run
    run, host = decision.stored.receipt.run, decision.stored.receipt.host
    reason = f"{run.count('passed'):,} passed on {host}" if run.tests else f"passed on {host}"
    if review and (proofs := len(review.fail_to_pass)):
        reason += f"; {count(proofs, 'test')} {'fails' if proofs == 1 else 'fail'} without the change"
    return reason


def _short(test: str) -> str:
    name = test.partition("::")[2] or test
    short = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."
    return f'"{short}"' if " " in short else short


def _named(tests: Sequence[str]) -> str:
    return abbreviate(map(_short, tests), 2)


def _as_clause(sentence: str) -> str:
    is_a_word = sentence.split(" ")[0] in ("The", "A", "No", "It")
    return sentence[:1].lower() + sentence[1:] if is_a_word else sentence
