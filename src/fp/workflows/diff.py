"""`fp diff`."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fp.documents.report import Report
from fp.receipts.model import StoredReceipt
from fp.receipts.objects import Objects
from fp.store.exchange import read_path
from fp.util.errors import UsageError
from fp.workflows import describe
from fp.workflows.assessor import assessor_for
from fp.workspace.model import Workspace
from fp.workspace.references import Meaning, find, meaning_of


def diff(
    workspace: Workspace,
    references: Sequence[str],
    *,
    strict: bool = False,
    verify_packages: bool = False,
) -> Report:
    """Compare receipts with the first. Each is an id, a host, a file or a git revision."""
    workspace = replace(workspace, verifies_packages=verify_packages)
    if len(references) < 2 or isinstance(references, str):
        raise UsageError("`fp diff` needs two or more receipts: ids, host names or files.")
    receipts = []
    file_objects: dict[str, bytes] = {}
    for reference in map(os.fspath, references):
        if meaning_of(workspace, reference, tuple(Meaning)) is Meaning.FILE:
            portable = read_path(Path(reference))
            receipts.append(portable.stored())
            file_objects |= portable.objects
        else:
            receipts.append(find(workspace, reference, tuple(Meaning)))

    objects = Objects(file_objects.get, workspace.store.object)
    assessor = assessor_for(workspace, strict=strict, objects=objects)
    base, *others = map(assessor.side, receipts, _unique_names(receipts))
    first = assessor.baseline(base)
    assessments = [first, *(assessor.against(side, first) for side in others)]
    same = (name for name, side in zip(references[1:], others, strict=True) if side.stored.id == base.stored.id)
    hints = [f"`{references[0]}` and `{name}` are the same receipt, {base.stored.id}." for name in same]
    return describe.report("diff", [describe.host_report(assessment) for assessment in assessments], hints)


def _unique_names(receipts: Sequence[StoredReceipt]) -> list[str]:
    counts = Counter(stored.receipt.host for stored in receipts)
    return [s.receipt.host if counts[s.receipt.host] == 1 else f"{s.receipt.host}@{s.id[2:8]}" for s in receipts]
