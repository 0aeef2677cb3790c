"""Runs every check, boils the findings down, and gives the verdict."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal

from fp.checks import (
    imports,
    replay,
    run,
    topics,
    unknowns,
    vouching,  # noqa: F401 - its checks are in the catalogue
)
from fp.checks.findings import SEVERITIES, Check, Finding, Side, some
from fp.collector.kinds import is_secret
from fp.inventory.model import Acceptance, Inventory
from fp.inventory.patterns import picks

Verdict = Literal["match", "drift", "confirmed", "recorded", "refuted", "inconclusive", "unreachable"]

_KEEP_SECRET = "Never commit it, as it may hold secrets. If the tests do not read it, remove it or accept it."
MOST_PARTS = 200
_TOPICS = ("receipt", "run", "replay", "tree", "lock", "packages", "python", "env", "system")


def catalogue() -> list[Check]:
    return sorted(Check.declared, key=lambda check: (_topic_rank(check), SEVERITIES.index(check.severity), check.name))


def _topic_rank(check: Check) -> int:
    return _TOPICS.index(check.name.partition(".")[0])


@dataclass(frozen=True)
class Policy:
    inventory: Inventory
    strict: bool = False


def examine(side: Side, base: Side | None, policy: Policy, more: Iterable[Finding] = ()) -> list[Finding]:
    """The findings for one side: alone, and against `base` if there is one."""
    return boiled_down([*more, *topics.found(side, base)], side, policy)


def boiled_down(found: Iterable[Finding], side: Side, policy: Policy) -> list[Finding]:
    """Keep one finding for each cause, apply `accept`, fold the many, and put the worst first."""
    unique = _one_per_cause([_adjusted(finding, side, policy) for finding in found])
    shown = folded([_accepted(finding, side.receipt.host, policy.inventory) for finding in unique])
    return sorted(shown, key=lambda f: (bool(f.accepted), SEVERITIES.index(f.severity), _topic_rank(f.check)))


def differences(side: Side, base: Side, policy: Policy) -> list[Finding]:
    """Only what differs between two sides, one finding for each cause, and not folded."""
    return _one_per_cause([_adjusted(finding, side, policy) for finding in topics.found_between(base, side)])


def _one_per_cause(found: list[Finding]) -> list[Finding]:
    by_cause: dict[object, Finding] = {}
    for finding in sorted(found, key=lambda finding: SEVERITIES.index(finding.severity)):
        by_cause.setdefault(finding.cause or id(finding), finding)
    return list(by_cause.values())


def _adjusted(finding: Finding, side: Side, policy: Policy) -> Finding:
    if finding.check.stops_if_audited and policy.inventory.audited:
        return replace(finding, severity="stop")
    is_borrowed = side.receipt.replay and side.facts.python and side.facts.python.rule == "borrowed"
    if is_borrowed and finding.check in (imports.OUTSIDE, imports.STALE_COPY):
        return replay.OLD_CHECKOUT(finding.subject, finding.summary, observed=finding.observed, cause=finding.cause)
    if finding.cause == f"path {finding.subject}" and is_secret(finding.subject.rpartition("/")[2]):
        return replace(finding, advice=_KEEP_SECRET)
    return finding


def _accepted(finding: Finding, host: str, inventory: Inventory) -> Finding:
    tags = inventory.hosts[host].tags if host in inventory.hosts else ()

    def covers(rule: Acceptance) -> bool:
        # What is unknown is never waved through by a wildcard.
        names_it = finding.check.name in rule.checks or (
            finding.severity != "unknown" and any(fnmatchcase(finding.check.name, check) for check in rule.checks)
        )
        return names_it and picks(rule.hosts, host, tags) and any(_is_subject(finding, s) for s in rule.subjects)

    if finding.check in (run.OUTCOME, run.NO_OUTCOME) or finding.severity == "info":
        return finding
    rule = next(filter(covers, inventory.accept), None)
    return replace(finding, accepted=rule.reason) if rule else finding


def _is_subject(finding: Finding, pattern: str) -> bool:
    is_package = (finding.cause or "").startswith(("package ", "bytes "))
    plain = pattern.lower().replace("_", "-").replace(".", "-") if is_package else pattern
    return finding.subject == pattern or fnmatchcase(finding.subject, plain)


def folded(findings: list[Finding]) -> list[Finding]:
    groups: dict[tuple[Check, str, str | None, bool], list[Finding]] = {}
    for finding in findings:
        key = (finding.check, finding.severity, finding.accepted, finding.advice is _KEEP_SECRET)
        groups.setdefault(key, []).append(finding)
    result = []
    for (check, *_), group in groups.items():
        if not check.many or len(group) <= check.fold_over:
            result += group
            continue
        count, subjects = sum(finding.count for finding in group), [finding.subject for finding in group]
        summary = f"{check.many.format(f'{count:,}')}: {some(subjects, 6)}"
        advice = group[0].advice if len({finding.advice for finding in group}) == 1 else check.advice
        parts = tuple(group[:MOST_PARTS])
        result.append(
            Finding(
                check,
                group[0].severity,
                subjects[0],
                summary,
                advice,
                accepted=group[0].accepted,
                parts=parts,
                count=count,
            )
        )
    return result


def counted(findings: Iterable[Finding], severity: str) -> list[Finding]:
    return [finding for finding in findings if finding.severity == severity and not finding.accepted]


def inherited(base_name: str, base_findings: Sequence[Finding], *, is_replay: bool = False) -> list[Finding]:
    """A side cannot match what is itself unknown, or confirm what is itself unsound."""
    unknown, stops = counted(base_findings, "unknown"), counted(base_findings, "stop") if is_replay else []
    found = [
        unknowns.BASELINE(base_name, f"It cannot be compared in full with {base_name}, which has an unknown fact")
        for _ in unknown[:1]
    ]
    return found + [replay.ORIGINAL(f.subject, f"In the original, {f.summary}") for f in stops[:1]]


def verdict_of(findings: Sequence[Finding], policy: Policy, fine: Verdict = "match") -> Verdict:
    if counted(findings, "stop") or (policy.strict and counted(findings, "warn")):
        return "drift"
    return "inconclusive" if counted(findings, "unknown") else fine


def run_verdict(side: Side, original: Side | None, findings: Sequence[Finding], policy: Policy) -> Verdict:
    ours, theirs = original.receipt.run if original else None, side.receipt.run
    if not theirs or not theirs.has_outcome:
        return "inconclusive"
    # An outcome that may belong to other code neither confirms nor refutes.
    if any(finding.check is replay.OLD_CHECKOUT and not finding.accepted for finding in findings):
        return "inconclusive"
    if ours and ours.has_outcome and ours.ending != theirs.ending:
        return "refuted"
    return verdict_of(findings, policy, "confirmed" if original else "recorded")
