"""Facts that could not be read. Unknown never matches."""

from collections.abc import Iterator

from fp.checks.findings import Check, Finding, Side

_FIX = "Fix the cause that the summary gives, and look again."


def _unknown(topic: str, what: str) -> Check:
    return Check(f"{topic}.unknown", "unknown", f"{what} could not be read.", _FIX)


TREE = _unknown("tree", "The files, or git's view of them,")
LOCK = _unknown("lock", "The lockfiles or the index settings")
PYTHON = _unknown("python", "The interpreter, or what it would import,")
PACKAGES = _unknown("packages", "The installed packages")
ENV = _unknown("env", "The variables or the tools")
SYSTEM = _unknown("system", "The platform or the clock")
PROCESSES = Check("system.processes_unknown", "info", "Processes and listeners could not be listed.", "Nothing to do.")
PARTIAL = Check("receipt.partial", "unknown", "The receipt was cut short.", _FIX)
BASELINE = Check(
    "receipt.baseline",
    "unknown",
    "The baseline could not be reached, or one of its own deciding facts is unknown.",
    "Fix the baseline first.",
)
FIRST = Check(
    "receipt.first", "warn", "With `--baseline previous`: the host has no earlier receipt.", "Sweep again later."
)

_BY_FACT = {
    "git": TREE,
    "tree": TREE,
    "locks": LOCK,
    "python": PYTHON,
    "imports": PYTHON,
    "packages": PACKAGES,
    "node": PACKAGES,
    "indexes": LOCK,
    "environment": ENV,
    "tools": ENV,
    "system": SYSTEM,
    "clock": SYSTEM,
    "leftovers": PROCESSES,
}
_NOT_RECORDED = "it is not in the receipt"


def alone(side: Side) -> Iterator[Finding]:
    receipt, run = side.receipt, side.receipt.run
    has_no_outcome = run is not None and not run.has_outcome  # which `run` reports, with the cause
    if not receipt.complete and not has_no_outcome:
        yield PARTIAL(side.stored.id, f"The receipt is partial: {receipt.error or 'it was cut short'}")
    gaps = side.facts.gaps(_NOT_RECORDED)
    if run and receipt.complete and run.has_outcome:
        after = receipt.after.gaps(_NOT_RECORDED) if receipt.after else {"tree": _NOT_RECORDED}
        gaps = {
            fact: f"after the run, {after[fact]}" for fact in ("git", "tree", "packages", "node") if fact in after
        } | gaps
    by_reason: dict[str, list[str]] = {}
    for fact in _BY_FACT:
        if fact in gaps and not (gaps[fact] == _NOT_RECORDED and (has_no_outcome or not receipt.complete)):
            by_reason.setdefault(gaps[fact], []).append(fact)
    for reason, facts in by_reason.items():
        yield _BY_FACT[facts[0]](facts[0], f"Cannot tell {', '.join(facts)}: {reason}")
