"""`fp fix`: brings a host's environment back to its own lock, with the commands that the findings advise."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from fp.checks import leftovers
from fp.checks.model import Finding, Repair
from fp.documents.fleet import FixResult, FixStep, HostFix
from fp.ecosystems import artifacts, packages
from fp.inventory.model import LOCAL, Host
from fp.judge import engine
from fp.judge.verdicts import Policy
from fp.protocol.messages import Message
from fp.protocol.requests import Command, EndProcesses, RunRepair
from fp.remote.client import Handlers, query, run_on_host
from fp.util.errors import HostError, UsageError
from fp.util.text import printable
from fp.workflows import HOST_SECONDS, describe
from fp.workflows.assessor import assessor_for
from fp.workflows.sweep import snapshot_all, with_local
from fp.workspace.arguments import require_seconds
from fp.workspace.model import Workspace

INSTALL_SECONDS = 1800.0


def fix(
    workspace: Workspace,
    patterns: Sequence[str],
    *,
    processes: bool = False,
    yes: bool = False,
    timeout: float = INSTALL_SECONDS,
) -> FixResult:
    """Mend the packages of the matching hosts, and sweep again. Without `yes`, the observer is asked first.

    No source file, commit or start-up file is touched. With `processes`, the leftovers in each checkout are ended too.
    """
    require_seconds(timeout)
    if not patterns:
        raise UsageError("Name the hosts to fix, as in `fp fix box1`, or `fp fix all`.")
    workspace = replace(workspace, verifies_packages=True)
    hosts = workspace.hosts(patterns)
    plans = {plan.host: plan for plan in _plans(workspace, hosts, processes=processes)}
    busy = [host for host in hosts if plans[host.name].steps or plans[host.name].processes]
    if not busy:
        return FixResult(hosts=list(plans.values()))
    if not yes:
        workspace.observer.confirm(_question([plans[host.name] for host in busy]))
    workspace.connector.each(busy, lambda host: _carry_out(workspace, host, plans[host.name], timeout))
    for after in _plans(workspace, busy, processes=processes, is_second=True):
        plan = plans[after.host]
        plan.left, plan.error = after.left, plan.error or after.error
        plan.is_mended = after.is_mended and all(step.exit_code == 0 for step in plan.steps)
    return FixResult(hosts=list(plans.values()))


def _plans(workspace: Workspace, hosts: list[Host], *, processes: bool, is_second: bool = False) -> Iterator[HostFix]:
    """Sweep the hosts, and yield what there is to do on each."""
    assessor = assessor_for(replace(workspace, verifies_packages=False))  # which downloads no wheels
    recordings = snapshot_all(workspace, with_local(workspace, hosts, always=False), HOST_SECONDS)
    sides = {done.host.name: assessor.side(done.stored) for done in recordings if done.stored and not done.error}
    for done in (done for done in recordings if done.host in hosts):
        name = done.host.name
        if not (side := sides.get(name)):
            yield HostFix(host=name, error=done.error)
            continue
        findings = engine.examine(side, sides.get(LOCAL) if name != LOCAL else None, Policy(workspace.inventory))
        findings = [
            f for f in findings if f.severity != "info" and not f.accepted and f.check is not artifacts.UNVERIFIABLE
        ]
        # Bytes that still differ once they have been reinstalled are this machine's fault.
        steps = _steps([f for f in findings if not (is_second and f.check is packages.BYTES)])
        to_end = leftovers.left_over(side) if processes else {}
        is_unread = any(f.severity == "unknown" and f.check.area in ("lock", "packages", "python") for f in findings)
        left = list(map(describe.reported, findings))
        yield HostFix(host=name, steps=steps, processes=to_end, left=left, is_mended=not (steps or to_end or is_unread))


def _steps(findings: Sequence[Finding]) -> list[FixStep]:
    steps: dict[Repair, FixStep] = {}
    for finding in (part for each in findings for part in each.parts or [each]):
        if repair := finding.repair:
            step = FixStep(command=repair.command, folder=repair.folder.rstrip("/") or ".", mends=[])
            steps.setdefault(repair, step).mends.append(finding.summary)
    return list(steps.values())


def _question(plans: Sequence[HostFix]) -> str:
    lines = ["This is what would mend the hosts:"]
    for plan in plans:
        for step in plan.steps:
            lines.append(f"  {plan.host}{'' if step.folder == '.' else ', in ' + step.folder}: {step.command}")
        lines += [f"  {plan.host}: end `{command}` (pid {pid})" for pid, command in plan.processes.items()]
    return "\n".join(map(printable, lines))


def _carry_out(workspace: Workspace, host: Host, plan: HostFix, timeout: float) -> None:
    """Do a host's steps. An installer's output is shown only if it fails."""
    output = bytearray()

    def gather(data: bytes) -> None:
        output[:] = (output + data)[-65536:]

    handlers: Handlers = {Message.SETUP_OUTPUT: lambda _, message: gather(message.payload)}
    workspace.observer.progress(host.name, "fixing")
    try:
        if plan.processes:
            run_on_host(workspace, host, EndProcesses(list(plan.processes)), HOST_SECONDS, {})
        for step in plan.steps:
            output.clear()
            request = RunRepair(Command(["sh", "-ec", step.command], step.folder, timeout))
            step.exit_code = query(workspace, host, request, int, None, handlers)
            if step.exit_code:
                workspace.observer.output(host.name, "setup", bytes(output))
    except HostError as error:
        plan.error = str(error)
    finally:
        workspace.observer.progress(host.name, None)
