"""`fp gate`: is there a sound, green receipt for exactly this content and command?"""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fp.documents.gate import GateDecision, GateResult
from fp.project import file_kinds
from fp.receipts.model import iso_time
from fp.remote.changes import as_entries, uncommitted_changes
from fp.remote.revisions import resolve
from fp.store.index import RUNS, ReceiptFilter
from fp.store.published.fetching import records_of
from fp.store.signed import PublishedStore, SignedArchive
from fp.store.signing import Signers
from fp.store.store import ARCHIVE_MARKER, Store
from fp.util.errors import StoreError, UsageError
from fp.workflows import describe
from fp.workflows.anonymize import anonymize
from fp.workflows.assessor import assessor_for
from fp.workflows.gate.conditions import Decider, Decision
from fp.workflows.gate.evidence import Evidence, ThisMachine
from fp.workflows.gate.pull_request import describe_pull_request
from fp.workflows.gate.remedy import Remedy, not_committed
from fp.workspace.command_line import CommandLine, as_recorded, commands_of, how_to_give_a_command, usual_command
from fp.workspace.commits import tree_of
from fp.workspace.content import RECENT, Content
from fp.workspace.model import Workspace


def gate(
    workspace: Workspace,
    revision: str | None = None,
    *,
    hosts: Sequence[str] = (),
    argv: Sequence[str] = (),
    command: str | None = None,
    strict: bool = False,
    trust_imported: bool = False,
    pull_request: bool = False,
    uncommitted: bool = False,
    remote: str | None = None,
    allowed_signers: str | Path | None = None,
) -> GateResult:
    """Ask whether a receipt vouches for a commit, by default the working tree. `pull_request` adds a comparison.

    Without `argv` or the name of a `command`, each of the inventory's commands needs one. With `remote`, the receipts
    are those that were published there.
    """
    if uncommitted and (revision or remote):
        raise UsageError("--uncommitted asks about the working tree, so it takes neither REV nor --from.")
    if remote and not (allowed_signers or trust_imported):
        raise UsageError("Anyone who can push can publish, so --from needs --allowed-signers FILE.")
    commands = commands_of(workspace, argv, command)
    repository = workspace.repository
    commit = repository.resolve("HEAD") if repository and not revision else None
    if revision:
        commit = resolve(workspace, revision)
    refused: list[str] = []
    workspace = replace(workspace, store=_store(workspace, commit, remote, allowed_signers, refused))
    dirty = uncommitted_changes(workspace) if commit and not revision else {}

    this_machine = ThisMachine(workspace)
    if not repository or not commit:
        decisions = [Decision(None, "committed", f"git has no commit in {workspace.root}", "git commit")]
    elif dirty and (not uncommitted or any(map(file_kinds.is_secret_path, dirty))):
        decisions = [not_committed(workspace, {path: change.state for path, change in dirty.items()})]
    elif not commands:
        reason = f"No command was given. {how_to_give_a_command(workspace)}".rstrip(".")
        decisions = [Decision(None, "command", reason, f"fp gate -- {usual_command(workspace) or 'ARGV'}")]
    else:
        names: list[str | None] = list(dict.fromkeys(workspace.names(hosts)))
        decisions = []
        for each in commands:
            content = Content(repository, commit, workspace.store, as_entries(dirty), each.paths)
            decider = Decider(
                evidence_of(this_machine, content, each, strict=strict, trust=trust_imported), strict=strict
            )
            remedy = Remedy(workspace, each, commit, is_of_a_commit=bool(revision), has_changes=bool(dirty))
            decisions += [
                remedy.with_fix(replace(decider.decide(name), command=each), remote) for name in names or [None]
            ]

    failed = (decision.command for decision in decisions if decision.failed and decision.command)
    shown_command = next(itertools.chain(failed, commands), CommandLine((), None))
    result = GateResult(
        verdict="fail" if any(decision.failed for decision in decisions) else "pass",
        commit=commit,
        argv=as_recorded(shown_command.argv),
        hosts=[_described(decision) for decision in decisions],
        pull_request=describe_pull_request(workspace, commit, shown_command, decisions, this_machine)
        if pull_request
        else None,
        uncommitted=uncommitted and bool(dirty),
        refused=refused,
    )
    if not pull_request:
        return result
    named = [stored.receipt for stored in itertools.islice(workspace.store.search(ReceiptFilter(kinds=RUNS)), RECENT)]
    shown = [decision.stored.receipt for decision in decisions if decision.stored]
    return anonymize(result, [*shown, *this_machine.receipts, *named])


def evidence_of(
    this_machine: ThisMachine,
    content: Content,
    command: CommandLine,
    *,
    strict: bool,
    trust: bool = False,
    rules: Workspace | None = None,
) -> Evidence:
    """Gather what is known of a content. It is judged by the inventory of `rules`, or else by this machine's."""
    return Evidence(
        this_machine, assessor_for(rules or this_machine.workspace, strict=strict), content, command, trust=trust
    )


def _store(
    workspace: Workspace, commit: str | None, remote: str | None, allowed: str | Path | None, refused: list[str]
) -> Store:
    """Return the store to ask: what was published to a remote, a signed archive, or the workspace's own."""
    signers = Signers(allowed) if allowed else None
    if remote and workspace.repository and commit:
        tree = tree_of(workspace.repository, commit)
        store = PublishedStore()
        for contents, signer in records_of(workspace.repository, remote, tree, signers, refused):
            store.add(contents, signer)
        return store
    if signers and not remote and not workspace.store.backend.exists(ARCHIVE_MARKER):
        raise UsageError("--allowed-signers goes with --from REMOTE, or with --store and a signed archive.")
    if workspace.store.backend.exists(ARCHIVE_MARKER) and (lost := workspace.lost_batches(workspace.store)):
        raise StoreError(f"{workspace.store.backend.location} has lost its batch {lost[0]}, which may hold a red run.")
    return SignedArchive(workspace.store.backend, signers) if signers else workspace.store


def _described(decision: Decision) -> GateDecision:
    receipt = decision.stored.receipt if decision.stored else None
    return GateDecision(
        host=decision.host or (receipt.host if receipt else None),
        receipt=decision.stored.id if decision.stored else None,
        command=(decision.command.name or None) if decision.command else None,
        failed=decision.failed,
        reason=decision.reason,
        fix=decision.fix,
        findings=[describe.reported(finding) for finding in decision.findings],
        recorded_at=iso_time(receipt.recorded_at) if receipt else None,
        run=describe.run_summary(receipt.run if receipt else None),
        signer=decision.stored.signer if decision.stored else None,
    )
