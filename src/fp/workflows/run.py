"""`fp run`."""

from collections.abc import Sequence

import msgspec

from fp.collector.command import exit_status
from fp.errors import UsageError
from fp.inventory.model import LOCAL
from fp.workflows.assess import Assessor, Options, Report, unreachable
from fp.workflows.visit import visit, visit_all
from fp.workflows.workspace import Workspace


def run(
    space: Workspace,
    host_name: str | None,
    given: Sequence[str],
    timeout: float | None,
    junit: str | None,
    options: Options,
) -> Report:
    argv = given or space.inventory.command
    if not argv:
        raise UsageError("Give the command after `--`, as in `fp run -- pytest -q`.")
    host = space.host(host_name)
    cwd = space.folder_for(given) if host.name == LOCAL else None
    request = space.request(host, "run", argv=list(argv), cwd=cwd, timeout=timeout, junit=junit)
    (done,) = visit_all(space, [host], lambda host: visit(space, host, "run", request))
    if not done.stored:
        return Report("run", (unreachable(host.name, done.error),))
    assessor = Assessor(space, options)
    return Report("run", tuple(assessor.of_run(assessor.side(done.stored))))


def exit_code_of(report: Report, interrupted: int | None) -> int:
    """As the command exited, so that `fp run` can stand in for it. 125 says that fp itself failed."""
    stored = report.hosts[0].stored
    if interrupted:
        return 128 + interrupted
    if not stored or not stored.receipt.run or not stored.receipt.complete:
        return 125
    return exit_status(msgspec.structs.asdict(stored.receipt.run))
