"""Sets the judge up for a workspace."""

from dataclasses import replace

from fp.checks.model import Side
from fp.judge.assessment import Assessor
from fp.judge.verdicts import Policy
from fp.receipts.objects import Objects
from fp.workspace.model import Workspace


def assessor_for(
    workspace: Workspace, *, strict: bool = False, verify_wheels: bool = False, objects: Objects | None = None
) -> Assessor:
    policy = Policy(workspace.inventory, strict)
    if not (verify_wheels or workspace.verifies_packages):
        return Assessor(policy, objects or workspace.objects())
    from fp.ecosystems.python.wheels import ArtifactCache  # slow to import

    wheels = ArtifactCache(workspace.root)

    def supply(side: Side) -> Side:
        return replace(wheels.supply(side), needs_artifacts=workspace.verifies_packages)

    return Assessor(policy, objects or workspace.objects(), supply)
