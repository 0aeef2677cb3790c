"""`fp review`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import fp
from fp.cli import options as o
from fp.cli.invocation import BAD, OK, UNSURE, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Headline, Paragraph, Table, Verbatim
from fp.cli.views import asides_view, describe_run, finding_entry
from fp.documents.report import ReportedFinding
from fp.documents.review import Review, ReviewRun
from fp.util.text import abbreviate, count

MOST_TESTS = 3  # that are named for one cause
_WITH_A_CAUSE = {f"change.{name}" for name in ("weakened", "silenced", "expectation", "dropped", "looser")}


@declare(
    o.argument("revision", "REV", "The last commit of the change. Default: HEAD.", **o.COMPLETES_REVS),
    o.option("--base REV", "Default: where REV left its trunk.", **o.COMPLETES_REVS),
    o.flag("--uncommitted", "Review the working tree, with its uncommitted changes."),
    o.option("--mutants N", "Also try up to N small wrong versions of the changed lines.", int, 0),
    o.flag("--strict", "Exit with 1 on a warning too."),
    shared=[o.HOST, o.COMMAND, o.ALLOW, o.TIMEOUT, o.JUNIT, o.YES, o.ALL, o.WORKDIR, o.ENV, o.REREAD, o.FORMAT],
    takes_argv=True,
)
def command(cli: Invocation, strict: bool, everything: bool, **options: Any) -> int:
    """Ask whether a change earned its green, by running old and new tests on old and new code.

    The command goes after `--`. Default: the inventory's `command`, or the one that is recorded for REV.
    """
    review = fp.review(cli.open(), argv=cli.argv, strict=strict, **options)
    cli.show(review, view(review, everything=everything))
    if review.verdict == "inconclusive":
        return UNSURE
    return BAD if review.verdict in ("weakened", "failing") or (strict and review.has_warnings) else OK


def view(review: Review, *, everything: bool = False) -> Iterator[Block]:
    most = None if everything else MOST_TESTS
    yield headline(review)
    is_good = review.verdict in ("proven", "held")
    if is_good and not everything and all(finding.severity == "info" for finding in review.findings):
        yield from asides_view([("", review.findings)])
        return
    yield from findings(review, most)
    if is_good and not everything:
        return
    if review.fail_to_pass:
        yield Entries([Entry("ok", "", "Green now, and red on the old code:", _names(review.fail_to_pass, most))])
    if everything or review.verdict == "inconclusive":
        yield Table(["tests", "code", "receipt", "result"], [_row(run) for run in review.runs])
    files = abbreviate(review.test_files, len(review.test_files) if everything else 6) or "none"
    runs = count(len(review.runs), "run")
    yield Paragraph(f"Changed files that were taken for tests: {files}. It took {runs}.", is_quiet=True)


def headline(review: Review) -> Headline:
    end = "the working tree" if review.uncommitted else review.commit[:7]
    text = f"{review.reason} (from {review.base[:7]} to {end}, on {review.host})"
    if review.verdict == "inconclusive":
        return Headline(review.verdict, text, "unsure")
    return Headline(review.verdict, text, "good" if review.verdict in ("proven", "held") else "bad")


def findings(review: Review, most: int | None = MOST_TESTS) -> Iterator[Block]:
    """Yield the findings by check and cause. Each check's advice is given once."""
    groups: dict[tuple[str, str | None, str | None], list[ReportedFinding]] = {}
    for finding in review.findings:
        cause = review.causes.get(finding.subject) if finding.check in _WITH_A_CAUSE else None
        groups.setdefault((finding.check, finding.accepted, cause), []).append(finding)
    advised = set()
    for (check, _, cause), group in groups.items():
        blocks = _show_one_cause(group, cause, review, most) if cause else _one_by_one(group, review, most)
        for block in blocks:
            if isinstance(block, Entry):
                yield Entries([replace(block, advice="") if check in advised else block])
                advised.add(check)
            else:
                yield block


def _show_one_cause(
    group: list[ReportedFinding], cause: str, review: Review, most: int | None
) -> Iterator[Entry | Block]:
    tests = [finding.subject for finding in group]
    text = f"{cause}, in {count(len(tests), 'test')}:" if len(tests) > 1 else f"{cause}:"
    yield replace(finding_entry(group[0], ""), summary=text, details=_names(tests, most))
    diffs = list(dict.fromkeys(tuple(review.diffs[test]) for test in tests if test in review.diffs))
    yield from map(_diff, diffs[: 1 if most else None])


def _one_by_one(group: list[ReportedFinding], review: Review, most: int | None) -> Iterator[Entry | Block]:
    for finding in group[:most]:
        yield finding_entry(finding, "")
        if finding.subject in review.diffs:
            yield _diff(review.diffs[finding.subject])
    if most and len(group) > most:
        yield Paragraph(f"And {len(group) - most:,} more like that; --all shows them.", is_quiet=True)


def _names(tests: Sequence[str], most: int | None) -> list[str]:
    hidden = len(tests) - most if most else 0
    return [*tests[:most], f"and {hidden:,} more; --all shows them"] if hidden > 1 else list(tests)


def _diff(lines: Sequence[str]) -> Verbatim:
    return Verbatim("\n".join(f"    {line}" for line in lines))


def _row(run: ReviewRun) -> list[str]:
    result = describe_run(run.run) if run.run else "not run"
    if run.selected:
        result += f"; only {count(len(run.selected), 'test')}"
    if run.experiment:
        result += f"; {run.experiment}"
    if run.reused:
        result += "; reused"
    return [run.tests, run.code, run.receipt or "none", result]
