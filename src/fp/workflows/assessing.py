"""Sets the judge up for a workspace."""

from fp.judge.assessment import Assessor
from fp.judge.verdicts import Policy
from fp.receipts.objects import Objects
from fp.workspace.model import Workspace


def assessor_for(
    workspace: Workspace, *, strict: bool = False, verify_wheels: bool = False, objects: Objects | None = None
) -> Assessor:
    policy = Policy(workspace.inventory, strict)
    if not verify_wheels:
        return Assessor(policy, objects or workspace.objects())
    from fp.ecosystems.python.wheels import ArtifactCache  # slow to import

    return Assessor(policy, objects or workspace.objects(), ArtifactCache(workspace.root).supply)
