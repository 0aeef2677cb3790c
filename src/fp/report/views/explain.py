"""`fp explain`."""

from collections.abc import Iterator
from dataclasses import replace

from fp.documents.explain import Explanation
from fp.report.blocks import Block, Entries, Headline, Paragraph, Table
from fp.report.views.findings import entry_for
from fp.shared.words import abbreviate


def view(result: Explanation) -> Iterator[Block]:
    yield Headline(result.verdict, result.reason, "good" if result.verdict == "explained" else "unsure")
    yield Entries([replace(entry_for(finding, result.bad_host), label="cause") for finding in result.causes])
    if result.suspects:
        yield Paragraph("These differences were not ruled out:")
        yield Entries([replace(entry_for(f, result.bad_host), label="suspect", advice="") for f in result.suspects])
    if any(finding.check in ("packages.version", "packages.one_sided") for finding in result.suspects):
        yield Paragraph("--allow-installs lets fp try Python package versions, in a throwaway folder.")
    rows = [
        [str(number), f"{run.side} ({run.host})", run.ending, abbreviate(run.changed, 3) or "nothing"]
        for number, run in enumerate(result.experiments, 1)
    ]
    if rows:
        yield Table(["run", "side", "result", "taken from the other side"], rows)
