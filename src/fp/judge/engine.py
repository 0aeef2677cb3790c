"""Runs every check, and reduces the findings to those that a report shows."""

import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from fp.checks import change, environment, ignored, run  # noqa: F401 - importing a module declares its checks
from fp.checks.model import SEVERITIES, Cause, Check, Finding, Side
from fp.ecosystems import NAMES, artifacts, packages
from fp.ecosystems.interface import ecosystem_named, ecosystems
from fp.inventory.model import Acceptance, Inventory
from fp.inventory.patterns import picks
from fp.judge import topics
from fp.judge.gate import history, results  # noqa: F401
from fp.judge.verdicts import Policy
from fp.project.file_kinds import is_secret_path
from fp.util.grouping import grouped
from fp.util.text import abbreviate

_KEEP_SECRET = "Never commit it, as it may hold secrets. If the tests do not read it, remove it or accept it."
_NEED_A_REINSTALL = (packages.RECORD, packages.BYTES, packages.METADATA, artifacts.ARTIFACT)
MOST_PARTS = 200
_AREAS = ("receipt", "run", "replay", "tree", "lock", "packages", "python", "env", "system", "change")


def catalogue() -> list[Check]:
    """List every check, in the order of the docs."""
    ecosystems()  # which declare their own
    return sorted(Check.declared, key=lambda check: (_area_rank(check), SEVERITIES.index(check.severity), check.name))


def _area_rank(check: Check) -> int:
    return _AREAS.index(check.area)


def examine(side: Side, base: Side | None, policy: Policy, more: Iterable[Finding] = ()) -> list[Finding]:
    """Return one side's findings: by itself, and against `base` if there is one."""
    return dedupe_and_sort([*topics.run_checks(side, base), *more], side, policy)


def dedupe_and_sort(found: Iterable[Finding], side: Side, policy: Policy) -> list[Finding]:
    """Keep one finding for each cause, apply `accept`, fold the many, and put the worst first."""
    unique = _one_per_cause([_adjusted(finding, side, policy) for finding in found])
    host, inventory = side.receipt.host, policy.inventory
    named = _one_per_folder([apply_accept_rules(finding, host, inventory) for finding in unique])
    shown = fold([finding if finding.accepted else apply_accept_rules(finding, host, inventory) for finding in named])
    return sorted(
        shown,
        key=lambda f: (bool(f.accepted), not f.check.comes_first, SEVERITIES.index(f.severity), _area_rank(f.check)),
    )


def differences(side: Side, base: Side, policy: Policy) -> list[Finding]:
    """Return only what differs between two sides: one finding for each cause, and none folded."""
    return _one_per_cause([_adjusted(finding, side, policy) for finding in topics.compare_sides(base, side)])


def _one_per_cause(found: list[Finding]) -> list[Finding]:
    """Keep the worst finding of each cause."""
    by_cause: dict[object, Finding] = {}
    for finding in sorted(found, key=lambda finding: SEVERITIES.index(finding.severity)):
        by_cause.setdefault(finding.cause or id(finding), finding)
    return list(by_cause.values())


def _one_per_folder(findings: list[Finding]) -> list[Finding]:
    """Merge the findings about the files of one ignored folder."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        is_apart = not finding.folder or finding.is_secret
        key = id(finding) if is_apart else (finding.folder, finding.check, finding.severity, finding.accepted)
        groups.setdefault(key, []).append(finding)
    return [ignored.merge_by_folder(group) if len(group) > 1 else group[0] for group in groups.values()]


def _adjusted(finding: Finding, side: Side, policy: Policy) -> Finding:
    """Apply what the inventory and the kind of file mean for a finding."""
    if finding.check.stops_if_audited and policy.inventory.audited:
        return replace(finding, severity="stop")
    if finding.check is environment.ONE_SIDED and finding.change == "added" and _is_set_by_init(finding, side, policy):
        return replace(finding, severity="info")
    if finding.cause == Cause("path", finding.subject) and is_secret_path(finding.subject):
        return replace(finding, advice=_KEEP_SECRET, is_secret=True)
    if finding.check in _NEED_A_REINSTALL and finding.cause and finding.cause.ecosystem in NAMES:
        if finding.advice == finding.check.advice:  # no ecosystem has given its own
            repair = ecosystem_named(finding.cause.ecosystem).reinstall(side, finding.cause.name)
            return finding.mended_by(repair, "." if finding.check is packages.METADATA else "." + packages.IF_MEANT)
    if finding.is_about("variable") and side.facts.environment and finding.severity != "info":
        if place := (side.facts.environment.set_in or {}).get(finding.subject):
            return replace(finding, summary=f"{finding.summary} (set in {place})")
    return finding


def _is_set_by_init(finding: Finding, side: Side, policy: Policy) -> bool:
    host = policy.inventory.hosts.get(side.receipt.host)
    return bool(host and host.init and re.search(rf"(?<![\w$]){re.escape(finding.subject)}=", host.init))


def fold(findings: list[Finding]) -> list[Finding]:
    """Replace the many findings of one check by one that counts them."""
    groups = grouped(findings, lambda finding: (finding.check, finding.severity, finding.accepted, finding.is_secret))
    result = []
    for (check, *_), group in groups.items():
        result += [_fold_group(check, group)] if check.many and len(group) > check.fold_over else group
    return result


def _fold_group(check: Check, group: list[Finding]) -> Finding:
    count = sum(finding.count for finding in group)
    first = group[0]
    summary = f"{check.many.format(f'{count:,}')}: {abbreviate((finding.subject for finding in group), 6)}"
    advice = first.advice if all(finding.advice == first.advice for finding in group) else check.advice
    if advice != first.advice and all(finding.repair for finding in group):
        advice = "`fp fix` shows the commands that mend them, and runs them if you agree."
    finding = Finding(check, first.severity, first.subject, summary, advice, accepted=first.accepted)
    return replace(finding, parts=tuple(group[:MOST_PARTS]), count=count)


def apply_accept_rules(finding: Finding, host: str, inventory: Inventory) -> Finding:
    """Return the finding, marked as accepted if one of the inventory's rules covers it."""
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
    namespace = finding.cause.ecosystem if finding.cause else ""
    plain = ecosystem_named(namespace).canonical_name(pattern) if namespace in NAMES else pattern
    return finding.subject == pattern or fnmatchcase(finding.subject, plain)
