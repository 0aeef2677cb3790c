"""Sets the judge up for a workspace."""

from dataclasses import replace

from fp.ecosystems import artifacts
from fp.judge.assessment import Assessor
from fp.judge.verdicts import Policy
from fp.receipts.objects import Objects
from fp.workspace.model import Workspace


def assessor_for(workspace: Workspace, *, strict: bool = False, objects: Objects | None = None) -> Assessor:
    assessor = Assessor(Policy(workspace.inventory, strict), objects or workspace.objects())
    if workspace.verifies_packages:
        return replace(assessor, verify=lambda side: artifacts.verify(side, workspace.root))
    return assessor
