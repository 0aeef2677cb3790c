"""`fp explain`."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import fp
from fp.cli import options as o
from fp.cli.invocation import OK, UNSURE, Invocation, declare
from fp.cli.render import Block, Entries, Headline, Paragraph, Table, Verbatim
from fp.cli.views import finding_entry
from fp.documents.explain import Experiment, Explanation
from fp.util.text import abbreviate

MOST_SUSPECTS = 8


@declare(
    o.argument("good", None, "The receipt of the run that went well.", str, o.REQUIRED, **o.COMPLETES_HOSTS),
    o.argument("bad", None, "The receipt of the same command, ending otherwise.", str, o.REQUIRED, **o.COMPLETES_HOSTS),
    o.option("--max-runs N", "Stop after this many experiments.", int, 60, min=1),
    o.flag("--allow-installs", "Try package versions too, in a throwaway folder."),
    o.flag("--allow-transfers", "Let ignored files leave their host, and a host's code run here."),
    o.flag("--in-place", "If no throwaway gives a side's outcome, run it once in its workdir."),
    shared=[o.TIMEOUT, o.YES, o.ALL, o.WORKDIR, o.ENV, o.FORMAT],
    takes_argv=True,
)
def command(cli: Invocation, everything: bool, **options: Any) -> int:
    """Find by experiment which difference flips the outcome."""
    result = fp.explain(cli.open(), argv=cli.argv, **options)
    cli.show(result, view(result, everything))
    return OK if result.verdict == "explained" else UNSURE


def view(result: Explanation, everything: bool) -> Iterator[Block]:
    yield Headline(result.verdict, result.reason, "good" if result.verdict == "explained" else "unsure")
    yield Entries(
        [replace(finding_entry(finding, ""), label="cause", advice=finding.advice) for finding in result.causes]
    )
    if result.probable:
        yield Entries([replace(finding_entry(result.probable, ""), label="probably", advice=result.probable.advice)])
    is_brief = result.verdict == "explained" and not everything
    if result.failure and not is_brief:
        yield Paragraph(f"The failure on {result.bad_host}:")
        yield Verbatim("\n".join(f"    {line}" for line in result.failure))
    if result.verdict == "unexplained":
        yield from _suspects_view(result)
    yield from (Paragraph(note, is_quiet=True) for note in result.notes)
    if result.experiments and not is_brief:
        rows = [_row(number, run) for number, run in enumerate(result.experiments, 1)]
        yield Table(["run", "side", "tries", "result", "changed"], rows)


def _suspects_view(result: Explanation) -> Iterator[Block]:
    if others := [finding for finding in result.suspects if finding != result.probable]:
        more = len(others) - MOST_SUSPECTS
        yield Paragraph(f"These were not ruled out{' either' if result.probable else ''}, likeliest first:")
        yield Entries([replace(finding_entry(f, ""), label="suspect", advice="") for f in others[:MOST_SUSPECTS]])
        if more > 0:
            yield Paragraph(f"And {more} more; `--format json` has them.", is_quiet=True)
    if result.tried:
        yield Paragraph(f"Tried, to no effect: {abbreviate(result.tried, 8)}.")
    for reason in dict.fromkeys(result.not_tried.values()):
        subjects = [subject for subject, why in result.not_tried.items() if why == reason]
        yield Paragraph(f"Not tried, as {reason}: {abbreviate(subjects, 8)}.")
    untried = (finding for finding in result.suspects if finding.subject in result.not_tried)
    if any(finding.check in ("packages.version", "packages.one_sided") for finding in untried):
        yield Paragraph("--allow-installs lets fp try Python packages that it cannot copy over, in a throwaway folder.")


def _row(number: int, run: Experiment) -> list[str]:
    remark = {run.side: "", None: ", like neither side"}.get(run.like, f", like the {run.like} side")
    if run.varied:
        remark = ", and then otherwise"
    changed = abbreviate([name for name in run.changed if name not in run.not_held], 3)
    if run.not_held:
        changed = "; ".join(filter(None, [changed, f"perhaps {abbreviate(run.not_held, 2)}"]))
    changed = changed or ("nothing; traced" if run.traced else "nothing")
    return [str(number), f"{run.side} ({run.host})", str(run.tries), run.ending + remark, changed]
