"""`fp diff`."""

import os
from collections.abc import Sequence
from pathlib import Path

from fp.errors import UsageError
from fp.inventory.model import LOCAL
from fp.receipts import exchange
from fp.receipts.objects import Objects
from fp.workflows.assess import Assessor, Options, Report, unique_names
from fp.workflows.workspace import Workspace


def diff(space: Workspace, references: Sequence[str], options: Options) -> Report:
    if len(references) < 2:
        raise UsageError("`fp diff` needs two or more receipts: ids, host names or files.")
    receipts = []
    carried: dict[str, bytes] = {}
    for reference in references:
        is_host = reference == LOCAL or reference in space.inventory.hosts
        if os.path.exists(reference) and not is_host:
            loose = exchange.read_path(Path(reference))
            receipts.append(loose.stored())
            carried |= loose.objects
        elif "/" in reference or reference.endswith(".json"):
            raise UsageError(f"The file {reference} does not exist.")
        else:
            receipts.append(space.find(reference))
    assessor = Assessor(space, options, Objects(carried.get, space.store.object))
    base, *others = (assessor.side(*pair) for pair in zip(receipts, unique_names(receipts), strict=True))
    first = assessor.baseline(base)
    return Report("diff", (first, *(assessor.against(side, base, first) for side in others)))
