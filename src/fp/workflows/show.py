"""`fp show` and `fp export`."""

import re
from typing import Any

from msgspec import convert, structs

from fp.checks.touched import touched_by
from fp.documents.receipts import Freeze, ReceiptDetails, TouchedThing
from fp.protocol.portable import to_text
from fp.receipts.facts.python import Distribution
from fp.receipts.formats.in_toto import statement
from fp.store import exchange, jobs, journal
from fp.util.errors import FpError
from fp.workflows import describe
from fp.workflows.assessor import assessor_for
from fp.workspace.model import Workspace
from fp.workspace.references import find


def show(workspace: Workspace, reference: str) -> ReceiptDetails:
    """Return one receipt, with its findings and its output; or what there is so far of an open job's."""
    store = workspace.store
    is_open = re.fullmatch(jobs.ID, reference) and jobs.read_job(store, reference)
    so_far = journal.preview(store, reference) if is_open else None
    stored = so_far or find(workspace, reference)
    receipt = stored.receipt
    assessor = assessor_for(workspace)

    def text(digest: str | None) -> str | None:
        data = assessor.objects.read(digest)
        return None if data is None else to_text(data)

    return ReceiptDetails(
        **structs.asdict(describe.receipt_summary(stored)),
        findings=[describe.reported(finding) for finding in assessor.check_single(assessor.side(stored)).findings],
        output=to_text(journal.log_of(store, reference)) if so_far else text(receipt.run.log if receipt.run else None),
        setup_output=text(receipt.replay.setup_log if receipt.replay else None),
        document=journal.document_of(store, reference) if so_far else store.document(stored),
        machine=describe.machine(stored),
        touched=[convert(thing._asdict(), TouchedThing) for thing in touched_by(assessor.side(stored))],
    )


def freeze(workspace: Workspace, reference: str) -> Freeze:
    """Return the lines that `pip freeze` would have printed where a receipt was made."""
    stored = find(workspace, reference)
    facts = stored.receipt.subject
    if not facts.packages:
        reason = facts.unknown.get("packages", "the host had no Python for the project")
        raise FpError(f"{stored.id} has no list of packages: {reason}.")
    version = tuple(facts.python.version.split(".")[:2]) if facts.python else ()
    is_recent = len(version) == 2 and version[1].isdigit() and int(version[1]) >= 12
    hidden = {"pip"} if is_recent else {"pip", "setuptools", "wheel", "distribute"}
    shown = [(d.name or name, d) for name, d in facts.packages.distributions.items() if name not in hidden]
    return Freeze(lines=[_freeze_line(*pair) for pair in sorted(shown, key=lambda pair: pair[0].lower())])


def _freeze_line(name: str, distribution: Distribution) -> str:
    if distribution.editable:
        return f"-e {distribution.editable}"
    if distribution.url and distribution.commit:
        return f"{name} @ git+{distribution.url}@{distribution.commit}"
    return f"{name} @ {distribution.url}" if distribution.url else f"{name}=={distribution.version}"


def export(workspace: Workspace, reference: str, *, in_toto: bool = False) -> dict[str, Any]:
    """Return a receipt with its objects, as a document that stands alone; or as an in-toto Statement."""
    stored = find(workspace, reference)
    document = workspace.store.document(stored)
    if not in_toto:
        objects = exchange.objects_in(workspace.store, workspace.store.data(stored))
        return dict(document, objects={digest: to_text(data) for digest, data in objects.items()})
    assessor = assessor_for(workspace)
    is_sound = assessor.check_single(assessor.side(stored)).verdict == "match"
    return statement(stored, document, assessor.objects, is_sound=is_sound)
