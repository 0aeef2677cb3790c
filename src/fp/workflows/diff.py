"""`fp diff`."""

from collections.abc import Sequence
from pathlib import Path

from fp.errors import UsageError
from fp.receipts import exchange
from fp.receipts.objects import Objects
from fp.workflows.assess import Assessor, Options, Report, unique_names
from fp.workflows.references import Meaning, find, meaning_of
from fp.workflows.workspace import Workspace


def diff(space: Workspace, references: Sequence[str], options: Options) -> Report:
    if len(references) < 2:
        raise UsageError("`fp diff` needs two or more receipts: ids, host names or files.")
    receipts = []
    carried: dict[str, bytes] = {}
    for reference in references:
        if meaning_of(space, reference, tuple(Meaning)) is Meaning.FILE:
            loose = exchange.read_path(Path(reference))
            receipts.append(loose.stored())
            carried |= loose.objects
        else:
            receipts.append(find(space, reference, tuple(Meaning)))
    assessor = Assessor(space, options, Objects(carried.get, space.store.object))
    base, *others = (assessor.side(*pair) for pair in zip(receipts, unique_names(receipts), strict=True))
    first = assessor.baseline(base)
    same = (name for name, side in zip(references[1:], others, strict=True) if side.stored.id == base.stored.id)
    hints = tuple(f"`{references[0]}` and `{name}` are the same receipt, {base.stored.id}." for name in same)
    return Report("diff", (first, *(assessor.against(side, base, first) for side in others)), hints)
