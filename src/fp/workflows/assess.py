"""Turns receipts into a report: each side's findings and verdict, and the verdict over all."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from fp.checks import judge
from fp.checks.findings import Finding, Side
from fp.checks.judge import Policy, Verdict
from fp.receipts.model import Stored
from fp.receipts.objects import Objects
from fp.workflows.workspace import Workspace


@dataclass(frozen=True)
class Options:
    strict: bool = False
    verify_wheels: bool = False


@dataclass(frozen=True)
class HostReport:
    host: str
    name: str  # the host's, made unique if it is in the report twice
    verdict: Verdict
    stored: Stored | None = None
    error: str | None = None
    findings: tuple[Finding, ...] = ()
    is_baseline: bool = False
    baseline: Stored | None = None

    @property
    def exit_code(self) -> int:
        run = self.stored.receipt.run if self.stored else None
        if self.verdict in ("confirmed", "recorded") and not self.is_baseline:
            return 0 if run and run.exited_zero else 1  # a failure behind exit 0 is drift, unless it is accepted
        return {"drift": 1, "refuted": 1, "inconclusive": 3, "unreachable": 3}.get(self.verdict, 0)


@dataclass(frozen=True)
class Report:
    command: Literal["sweep", "diff", "run", "replay"]
    hosts: tuple[HostReport, ...]
    hints: tuple[str, ...] = ()

    @property
    def judged(self) -> list[HostReport]:
        """A replay's original is there for reference. What is wrong with it counts against each replay."""
        return [host for host in self.hosts if not (host.is_baseline and self.command == "replay")]

    @property
    def verdict(self) -> Verdict:
        order: tuple[Verdict, ...] = (
            "refuted",
            "drift",
            "inconclusive",
            "unreachable",
            "recorded",
            "confirmed",
            "match",
        )
        return min((host.verdict for host in self.judged), key=order.index, default="inconclusive")

    @property
    def exit_code(self) -> int:
        codes = {host.exit_code for host in self.judged}
        return 1 if 1 in codes else max(codes, default=3)


class Assessor:
    def __init__(self, space: Workspace, options: Options = Options(), objects: Objects | None = None) -> None:
        self.policy = Policy(space.inventory, options.strict)
        self._objects = objects or space.objects
        self._wheels: Callable[[Side], Side] = lambda side: side
        if options.verify_wheels:
            from fp.workflows.wheels import WheelShop

            self._wheels = WheelShop(space).supply

    def side(self, stored: Stored, name: str | None = None) -> Side:
        return self._wheels(Side(name or stored.receipt.host, stored, self._objects))

    def alone(self, side: Side, more: Iterable[Finding] = ()) -> HostReport:
        return self._report(side, None, judge.examine(side, None, self.policy, more))

    def baseline(self, side: Side) -> HostReport:
        return replace(self.alone(side), is_baseline=True)

    def against(self, side: Side, base: Side, base_report: HostReport) -> HostReport:
        is_replay = side.receipt.replay is not None and side.receipt.replay.original == base.stored.id
        findings = judge.examine(side, base, self.policy)
        inherited = judge.inherited(base.name, base_report.findings, is_replay=is_replay)
        for finding in judge.boiled_down(inherited, side, self.policy):
            if not judge.counted(findings, finding.severity):
                findings.insert(len(findings) if finding.accepted else 0, finding)
        return self._report(side, base, findings)

    def of_run(self, side: Side, original: Side | None = None) -> list[HostReport]:
        """The report of a run or a replay, after that of its original if it has one."""
        reports = [self.baseline(original)] if original else []
        reports.append(self.against(side, original, reports[0]) if original else self.alone(side))
        if original:
            reports[0] = replace(
                reports[0], verdict=judge.run_verdict(original, None, reports[0].findings, self.policy)
            )
        reports[-1] = replace(reports[-1], verdict=judge.run_verdict(side, original, reports[-1].findings, self.policy))
        return reports

    def _report(self, side: Side, base: Side | None, findings: Sequence[Finding]) -> HostReport:
        receipt, verdict = side.receipt, judge.verdict_of(findings, self.policy)
        return HostReport(
            receipt.host,
            side.name,
            verdict,
            side.stored,
            receipt.error,
            tuple(findings),
            baseline=base.stored if base else None,
        )


def unreachable(host: str, error: str | None) -> HostReport:
    return HostReport(host, host, "unreachable", error=error)


def unique_names(receipts: Sequence[Stored]) -> list[str]:
    counts = Counter(stored.receipt.host for stored in receipts)
    return [s.receipt.host if counts[s.receipt.host] == 1 else f"{s.receipt.host}@{s.id[2:8]}" for s in receipts]
