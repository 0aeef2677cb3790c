"""`fp status`."""

import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import fp
from fp.cli import options as o
from fp.cli.console import Format
from fp.cli.invocation import OK, UNSURE, Invocation, declare
from fp.cli.render import Block, Entries, Entry, Paragraph, Table, time_since
from fp.cli.views import job_entry
from fp.documents.fleet import Checkout, Job, Status
from fp.documents.report import RunSummary
from fp.util.errors import UsageError
from fp.util.text import abbreviate, count
from fp.workflows import STATUS_SECONDS

WATCH_SECONDS = 10
MOST_IDLE = 3  # past this, the checkouts that have nothing of their own share a line


@declare(
    o.flag("--watch", f"Show it again every {WATCH_SECONDS} seconds, until Ctrl-C."),
    shared=[o.PATTERNS, o.ONTO, o.host_timeout(STATUS_SECONDS), o.ALL, o.WORKDIR, o.FORMAT],
)
def command(cli: Invocation, watch: bool, everything: bool, **options: Any) -> int:
    """List every clone and worktree, here and on the hosts, with its verdict."""
    if watch and (cli.style is not Format.TEXT or not sys.stdout.isatty()):
        raise UsageError("--watch redraws the screen, so it needs a terminal and the text format.")
    workspace = cli.open(shows_progress=not watch)
    while True:
        status = fp.status(workspace, **options)
        if watch:
            print("\x1b[H\x1b[2J", end="")
        cli.show(status, view(status, everything=everything))
        if not watch or workspace.connector.interrupted:
            return UNSURE if status.unreachable else OK
        time.sleep(WATCH_SECONDS)


def view(status: Status, *, everything: bool) -> Iterator[Block]:
    idle = [each for each in status.checkouts if _is_idle(each, status.jobs)]
    hidden = idle if len(idle) > MOST_IDLE and not everything else []
    shown = sorted((each for each in status.checkouts if each not in hidden), key=lambda c: (c in idle, c.branch or ""))
    if shown:
        header = ["branch", "where", f"vs {status.trunk or 'trunk'}", "changes", "tests", "verdict"]
        yield Table(header, [_row(each, status.jobs) for each in shown], place_column=None if everything else 1)
    lines = [
        Entry(each.verdict, each.branch or each.commit[:7], each.reason or "") for each in shown if _needs_why(each)
    ]
    yield Entries(list(dict.fromkeys(lines)))
    if hidden:
        hosts = abbreviate(dict.fromkeys(each.host for each in hidden), 6)
        yield Paragraph(f"{len(hidden)} checkouts have nothing that {status.trunk} lacks, on {hosts}.", is_quiet=True)
    yield Entries(list(_remarks(status)))


def _needs_why(checkout: Checkout) -> bool:
    return checkout.verdict in ("blocked", "inconclusive")


def _is_idle(checkout: Checkout, jobs: Sequence[Job]) -> bool:
    return checkout.ahead == checkout.uncommitted == 0 and not _needs_why(checkout) and not _job_of(checkout, jobs)


def _job_of(checkout: Checkout, jobs: Sequence[Job]) -> Job | None:
    """Return a job that tests this checkout's commit, or its branch once merged."""
    for job in jobs:
        is_of_the_branch = job.kind == "replay" and job.branch and job.branch == checkout.branch
        if is_of_the_branch or (job.host, job.commit, job.branch) == (checkout.host, checkout.commit, checkout.branch):
            return job
    return None


def _row(checkout: Checkout, jobs: Sequence[Job]) -> list[str]:
    distance = "?"
    if checkout.ahead is not None:
        signed = (f"{sign}{number}" for sign, number in (("+", checkout.ahead), ("-", checkout.behind)) if number)
        distance = " ".join(signed) or "-"
    changes = {None: "?", 0: "-"}.get(checkout.uncommitted) or count(checkout.uncommitted or 0, "file")
    job = _job_of(checkout, jobs)
    tests = f"running {time_since(job.started_at)}" if job else _tests(checkout.run)
    verdict: str = "-" if checkout.verdict == "unchecked" and checkout.ahead == 0 else checkout.verdict
    if checkout.last_seen:
        verdict += " (old)"
    place = f"{checkout.host}:{checkout.path}"
    return [checkout.branch or f"({checkout.commit[:7]})", place, distance, changes, tests, verdict]


def _tests(run: RunSummary | None) -> str:
    if not run:
        return "-"
    counts = run.tests or {}
    if counts.get("failed"):
        return f"{counts['failed']:,} failed"
    return f"{counts['passed']:,} passed" if counts.get("passed") and run.exit_code == 0 else run.ending


def _remarks(status: Status) -> Iterator[Entry]:
    for job in status.jobs:
        yield job_entry(job)
    for each in status.leftovers:
        yield Entry("warn", each.host, f"`{each.command}` (pid {each.pid}) is left over in {each.path}")
    for host, error in status.unreachable.items():
        seen_at = next((each.last_seen for each in status.checkouts if each.host == host), None)
        age = f". Its rows are as seen {time_since(seen_at)} ago" if seen_at else ""
        yield Entry("unknown", host, f"It did not answer: {error}{age}")
    for note in status.notes:
        yield Entry("warn", "", note)
