"""`fp wait` and `fp stop`, and the list of open jobs that other commands show."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from fp.documents.fleet import Job, JobResult, JobResults
from fp.inventory.model import Host
from fp.inventory.patterns import as_patterns
from fp.receipts.model import iso_time
from fp.remote import jobs
from fp.remote.recording import Recording
from fp.store import journal
from fp.util.errors import HostError
from fp.workflows.assessor import assessor_for
from fp.workflows.replay import replay_report
from fp.workflows.run import run_report
from fp.workspace.model import Workspace
from fp.workspace.observer import Observer


def wait(workspace: Workspace, ids: Sequence[str] = ()) -> JobResults:
    """Attach to jobs, pass their output to the observer, and store their receipts. Without ids, all that are open."""
    wanted = list(dict.fromkeys(as_patterns(ids))) or [job.id for job in jobs.jobs_of(workspace)]
    return _results(workspace, wanted, stops=False)


def stop(workspace: Workspace, job: str) -> JobResults:
    """End a job's command, and keep what there is of its receipt. If its host cannot be reached, it is given up."""
    return _results(replace(workspace, observer=Observer()), [job], stops=True)


def _results(workspace: Workspace, ids: Sequence[str], *, stops: bool) -> JobResults:
    for job_id in ids:
        jobs.require_job(workspace, job_id)
    results = []
    for job_id in ids:  # one after another, so that their output is not mixed
        if done := follow(workspace, job_id, stops=stops):
            results.append(_result(workspace, job_id, done))
        if workspace.connector.interrupted:
            break
    return JobResults(jobs=results)


def follow(workspace: Workspace, job_id: str, *, stops: bool = False) -> Recording | None:
    """Follow one job in a thread, so that an interrupt reaches its command."""
    with workspace.store.writing():
        return workspace.connector.each([Host(job_id)], lambda _: jobs.wait_for(workspace, job_id, stops=stops))[0]


def _result(workspace: Workspace, job_id: str, done: Recording) -> JobResult:
    replay = done.stored.receipt.replay if done.stored else None
    if not replay:
        return JobResult(id=job_id, report=run_report(workspace, done))
    entry = workspace.store.entry_of(replay.original or "")
    original = workspace.store.load(entry) if entry else None
    report = replay_report(assessor_for(workspace, strict=replay.is_strict), original, [done])
    return JobResult(id=job_id, report=report, is_trial=bool(replay.trial))


def open_jobs(workspace: Workspace, hosts: Collection[str] = ()) -> list[Job]:
    """Describe this project's open jobs, on these hosts or on all."""
    described = []
    for job in jobs.jobs_of(workspace):
        stored = journal.preview(workspace.store, job.id)
        if stored and stored.receipt.run and (job.host in hosts or not hosts):
            receipt = stored.receipt
            described.append(
                Job(
                    id=job.id,
                    host=job.host,
                    kind=receipt.kind,
                    started_at=iso_time(receipt.recorded_at),
                    argv=stored.receipt.run.argv,
                    commit=receipt.commit,
                    branch=receipt.branch,
                    is_attached=journal.is_held(workspace.store, job.id),
                )
            )
    return described


def await_replays(workspace: Workspace, host: Host, trees: Collection[str | None]) -> None:
    """Take in the replays of these trees that an earlier review or check left on a host, so that none runs twice."""
    for job in jobs.jobs_of(workspace):
        stored = journal.preview(workspace.store, job.id)
        replay = stored.receipt.replay if stored else None
        if job.host == host.name and replay and replay.tree in trees and not journal.is_held(workspace.store, job.id):
            workspace.observer.notice(f"picking up {job.id}")
            done = follow(replace(workspace, observer=Observer()), job.id)
            if done and done.job:
                raise HostError(done.error or "it was interrupted")
