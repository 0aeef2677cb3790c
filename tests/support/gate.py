"""The gate's own conditions and evidence, over receipts in memory."""

import tempfile
from types import SimpleNamespace

from msgspec import structs

from fp.inventory.model import Inventory
from fp.judge.assessment import Assessor
from fp.judge.verdicts import Policy
from fp.receipts.objects import Objects
from fp.store.store import Store
from fp.workflows.gate.conditions import Decider
from fp.workflows.gate.evidence import Evidence
from fp.workspace.command_line import CommandLine
from support.receipts import edited

ARGV = ("python", "hello.py")  # the sample's
IMPORTED = {"converted_from": None, "host": "stranger"}  # a receipt of this host is not witnessed


def decide(*runs, here=None, host=None, argv=ARGV, strict=False, trust=False, inventory=None):
    """Each run is a dictionary of edits to the sample receipt, the oldest first. So is `here`, for this machine."""
    sides = [edited({"recorded_at": f"2026-01-01T00:{minute:02}:00Z"} | run) for minute, run in enumerate(runs)]
    this_machine = edited(here or {}, "this machine")
    objects = Objects(*(side.objects.read for side in (*sides, this_machine)))
    stored = [structs.replace(side.stored, witnessed=side.receipt.host != "stranger") for side in reversed(sides)]
    content = SimpleNamespace(
        tree=this_machine.receipt.content,
        trees=[this_machine.receipt.content],
        committed_trees=[],
        has_changes=False,
        receipts=lambda: stored,
        is_in=lambda run: run.receipt.before.git.is_clean,
        paths=list,
        files_matching=lambda *search: [],
    )
    with tempfile.TemporaryDirectory() as empty:
        machine = SimpleNamespace(side=lambda meanwhile: this_machine, workspace=SimpleNamespace(store=Store.at(empty)))
        assessor = Assessor(Policy(inventory or Inventory(), strict), objects)
        evidence = Evidence(machine, assessor, content, CommandLine(tuple(argv), "."), trust=trust)
        return Decider(evidence, strict=strict).decide(host)
