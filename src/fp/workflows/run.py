"""`fp run`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from fp.documents.report import Report
from fp.inventory.model import LOCAL
from fp.protocol.requests import Command, RunCommand
from fp.remote.recording import Recording, record, record_all
from fp.remote.revisions import keep_commit_of
from fp.util.errors import UsageError
from fp.workflows import describe
from fp.workflows.assessor import assessor_for
from fp.workspace.arguments import require_seconds
from fp.workspace.command_line import command_of, how_to_give_a_command
from fp.workspace.model import Workspace

_DESCRIPTOR = re.compile(r"^(?:-[\w-]+=)?/(?:dev|proc/self)/fd/(?:[3-9]|\d\d+)$")


def run(
    workspace: Workspace,
    argv: Sequence[str] = (),
    *,
    command: str | None = None,
    host: str | None = None,
    timeout: float | None = None,
    junit: str | None = None,
    trace: bool = False,
    verify_packages: bool = False,
    detach: bool = False,
) -> Report:
    """Run a command between two snapshots, and keep the receipt. `argv` defaults to the inventory's `command`.

    With `detach` it returns once the command has started, and the report has the job's id.
    """
    workspace = replace(workspace, verifies_packages=verify_packages)
    require_seconds(timeout)
    if not (wanted := command_of(workspace, argv, command)):
        raise UsageError(f"No command was given. {how_to_give_a_command(workspace)}")
    target = workspace.host(host)
    cwd = wanted.cwd if target.name == LOCAL or wanted.cwd != "." else None  # at the root, a host's own workdir decides
    request = RunCommand(Command(wanted.argv, cwd, timeout, junit and os.fspath(junit), trace=trace))
    if piped := next(filter(_DESCRIPTOR.search, request.command.argv), None):
        why = "fp passes on no open files, such as that of `<(...)`, since a replay could not do the same"
        workspace.observer.notice(f"The command will not find {piped}: {why}. Put the whole line in `bash -c '...'`.")
    (done,) = record_all(workspace, [target], lambda target: record(workspace, target, request, detach=detach))
    keep_commit_of(workspace, target, done.stored.receipt.commit if done.stored and not done.error else None)
    return run_report(workspace, done)


def run_report(workspace: Workspace, done: Recording) -> Report:
    if not done.stored:
        return describe.report("run", [describe.unreachable(done.host.name, done.error)])
    assessor = assessor_for(workspace)
    return describe.report("run", [describe.host_report(assessor.of_run(assessor.side(done.stored)))])
