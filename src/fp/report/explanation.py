"""`fp explain`."""

from dataclasses import asdict, replace

from fp.checks.findings import some
from fp.report.blocks import Block, Entries, Headline, Paragraph, Table, View
from fp.report.comparison import entry_for, finding_document
from fp.workflows.explain import Explanation


def view(result: Explanation) -> View:
    bad = result.bad.receipt.host
    blocks: list[Block] = [Headline(result.verdict, result.reason, 0 if result.verdict == "explained" else 3)]
    blocks.append(Entries([replace(entry_for(finding, bad), label="cause") for finding in result.causes]))
    if result.suspects:
        blocks.append(Paragraph("These differences were not ruled out:"))
        blocks.append(Entries([replace(entry_for(f, bad), label="suspect", advice="") for f in result.suspects]))
        if any(finding.check.name in ("packages.version", "packages.one_sided") for finding in result.suspects):
            blocks.append(Paragraph("--allow-installs lets fp try Python package versions, in a throwaway folder."))
    rows = [
        [str(number), f"{e.side} ({e.host})", e.ending, some(e.changed, 3) or "nothing"]
        for number, e in enumerate(result.experiments, 1)
    ]
    blocks += [Table(["run", "side", "result", "taken from the other side"], rows)] if rows else []
    document = {
        "schema": "fp.explanation/1",
        "verdict": result.verdict,
        "reason": result.reason,
        "good": result.good.id,
        "bad": result.bad.id,
        "causes": [finding_document(finding) for finding in result.causes],
        "breaks_good": result.breaks_good,
        "mends_bad": result.mends_bad,
        "suspects": [finding_document(finding) for finding in result.suspects],
        "experiments": [asdict(experiment) for experiment in result.experiments],
    }
    return View(blocks, document)
