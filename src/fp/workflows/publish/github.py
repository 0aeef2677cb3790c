"""Keeps one comment on a pull request, and a commit status, through `gh`."""

import contextlib
import functools
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from fp.documents.storage import Publication
from fp.redaction import redact
from fp.transport.ssh import config
from fp.util import subprocesses
from fp.util.errors import FpError, StepError, UsageError
from fp.workspace.model import Workspace

MARK = "<!-- fp keeps this comment up to date -->"
LONGEST_COMMENT = 65_000
_REPOSITORY = "{owner}/{repo}"  # gh fills these in, from the remotes or GH_REPO
_ACTIONS = "github-actions[bot]"
_PULL = (
    "number, state, sha: .head.sha, base: .base.repo.full_name, head: .head.repo.full_name, url: .head.repo.clone_url"
)
_URL = re.compile(r"(?:([\w+]+)://)?(?:([^/]*)@)?([\w.-]+)(?(1)(?::\d+)?/|:/?)(.+?)(?:\.git)?/*")


class RecordSource(NamedTuple):
    """Where someone with a clone of the pull request's base repository finds what was published."""

    remote: str
    head_ref: str | None  # to fetch first, if the commit is in a fork


class Place(NamedTuple):
    """A remote that is reached over a network."""

    host: str
    path: str
    is_ssh: bool
    url: str  # without credentials


def place_of(url: str) -> Place | None:
    if url.startswith("file:") or not (found := _URL.fullmatch(url)):
        return None
    is_ssh = "ssh" in (found[1] or "ssh")
    user = f"{found[2].partition(':')[0]}@" if found[2] and is_ssh else ""
    bare = url if found[2] is None else url[: found.start(2)] + user + url[found.start(3) :]
    return Place(found[3].lower(), found[4].lower(), is_ssh, bare)


class GitHub:
    def __init__(self, workspace: Workspace, remote: str) -> None:
        if not shutil.which("gh"):
            raise UsageError("--pr needs GitHub's `gh` on PATH, logged in. Without --pr, fp needs only git.")
        self._workspace = workspace
        self._remote = remote

    def _git(self, *arguments: str) -> str:
        assert self._workspace.repository
        return os.fsdecode(self._workspace.repository.attempt(*arguments).out).strip()

    def _place(self, remote: str) -> Place | None:
        """Return where a remote leads. If `insteadOf` makes it a folder, its URL as written counts."""
        urls = self._git("remote", "get-url", "--push", remote), self._git("config", f"remote.{remote}.url"), remote
        return next(filter(None, map(place_of, urls)), None)

    def _gh(self, *arguments: str, stdin: bytes = b"") -> subprocesses.ProcessResult:
        environ = os.environ | {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "CLICOLOR_FORCE": "0"}
        return subprocesses.call(["gh", *arguments], self._workspace.root, environ, stdin, seconds=120)

    @functools.cached_property
    def _host(self) -> str | None:
        """The host of the remotes. `gh api` takes the repository from them, but would ask its default host."""
        if os.environ.get("GH_REPO") or os.environ.get("GH_HOST"):
            named = os.environ.get("GH_REPO", "")
            place = place_of(named) or (place_of(f"https://{named}") if named.count("/") == 2 else None)
            return place.host if place else None
        names = ["upstream", "github", "origin", self._remote, *self._git("remote").split()]  # gh's order
        places = filter(None, map(self._place, dict.fromkeys(names)))
        hosts = list(dict.fromkeys(config.host_name(place.host) if place.is_ssh else place.host for place in places))
        hosts = ["github.com" if host.endswith(".github.com") else host for host in hosts]
        if len(hosts) > 1:
            return next((host for host in hosts if not self._gh("auth", "status", "--hostname", host).code), None)
        return hosts[0] if hosts else None

    def _api(self, path: str, *options: str, body: object = None) -> list[Any]:
        argv = ["api", path, *options, *(["--input", "-"] if body else [])]
        if self._host:
            argv += ["--hostname", self._host]
        done = self._gh(*argv, stdin=json.dumps(body).encode() if body else b"")
        if done.code:
            said = redact.scrub(done.err.decode(errors="replace").strip().partition("\n")[0]).rstrip(".")
            raise StepError(said or f"gh exited with {done.code}")
        try:
            return [json.loads(line) for line in done.out.splitlines() if line.strip()]
        except ValueError:
            raise StepError("gh's answer is not JSON") from None

    def _listed(self, repository: str, path: str, fields: str) -> list[Any]:
        return self._api(f"repos/{repository}/{path}?per_page=100", "--paginate", "--jq", f".[] | {{{fields}}}")

    def _own_login(self) -> str:
        try:
            return str(self._api("user", "--jq", "{login}")[0]["login"])
        except StepError:
            if os.environ.get("GITHUB_ACTIONS"):  # whose token may not ask
                return _ACTIONS
            raise

    def _pull_requests(self, commit: str) -> Iterator[Any]:
        """Yield the pull requests that may have this head, the cheapest to find first."""
        with contextlib.suppress(StepError):  # a repository does not know the commits of its forks
            yield from self._listed(_REPOSITORY, f"commits/{commit}/pulls", _PULL)
        yield from self._listed(_REPOSITORY, "pulls", _PULL)
        with contextlib.suppress(StepError):  # a clone of a fork may have no remote for its parent
            for repository in self._api(f"repos/{_REPOSITORY}", "--jq", "{parent: .parent.full_name}"):
                if repository.get("parent"):
                    yield from self._listed(repository["parent"], "pulls", _PULL)

    def _source(self, pull: Any) -> RecordSource:
        head_ref = f"pull/{pull['number']}/head" if pull.get("head") != pull.get("base") else None
        if not (place := self._place(self._remote)):  # a folder of this machine, which is no use to others
            is_named = self._remote in self._git("remote").split()
            return RecordSource((head_ref and pull.get("url")) or (self._remote if is_named else "origin"), head_ref)
        if place.path == (pull.get("base") or place.path).lower():
            return RecordSource("origin", head_ref)
        return RecordSource(pull["url"] if place.path == (pull.get("head") or "").lower() else place.url, head_ref)

    def post(self, result: Publication, render: Callable[[Publication, RecordSource], str]) -> str:
        """Post the comment and the status, and return the comment's URL."""
        commit = result.commit
        try:
            login = self._own_login()
            pulls = (pull for pull in self._pull_requests(commit) if (pull["state"], pull["sha"]) == ("open", commit))
            if not (pull := next(pulls, None)):
                missing = f"no open pull request has {commit[:7]} as its head"
                raise FpError(f"The receipts are published, but {missing}. Is {commit[:7]} pushed?")
            repository, source = pull.get("base") or _REPOSITORY, self._source(pull)
            url = self._keep_comment(repository, pull["number"], login, render(result, source))
        except StepError as error:
            raise FpError(f"The receipts are published, but the pull request could not be updated: {error}.") from None
        try:
            status = {**_status(result), "context": "fp", "target_url": url}
            self._api(f"repos/{repository}/statuses/{commit}", "-X", "POST", "--silent", body=status)
        except StepError as error:
            done = f"The receipts are published and the comment is at {url}, but the commit's status was not set"
            if not (source.head_ref and re.search(r"HTTP 40[34]", str(error))):
                raise FpError(f"{done}: {error}.") from None
            self._workspace.observer.notice(f"{done}, as that needs push access to {repository}.")
        return url

    def _keep_comment(self, repository: str, number: int, login: str, markdown: str) -> str:
        """Post the comment, or edit the caller's own marked one, and return its URL."""
        if len(markdown) > LONGEST_COMMENT:
            markdown = markdown[:LONGEST_COMMENT].rpartition("\n\n")[0] + "\n\nThe rest is too long for a comment.\n"
        comments = self._listed(repository, f"issues/{number}/comments", "id, login: .user.login, body")
        marked = [comment for comment in comments if (comment["body"] or "").startswith(MARK)]
        own = next((comment for comment in marked if comment["login"] == login), None)
        method, path = ("PATCH", f"issues/comments/{own['id']}") if own else ("POST", f"issues/{number}/comments")
        body = {"body": f"{MARK}\n{markdown}"}
        (comment,) = self._api(f"repos/{repository}/{path}", "-X", method, "--jq", "{html_url}", body=body)
        return str(comment["html_url"])


def _status(result: Publication) -> dict[str, str]:
    if result.check:
        (change,) = result.check.changes
        state = {"ready": "success", "blocked": "failure", "inconclusive": "error"}[change.verdict]
        return {"state": state, "description": f"{change.verdict.capitalize()}: {change.reason}"[:140]}
    gate = result.gate
    assert gate
    review = gate.pull_request.review if gate.pull_request else None
    if gate.verdict == "fail":
        return {"state": "failure", "description": f"Nothing vouches for it: {gate.hosts[0].reason}"[:140]}
    is_bad = review and review.verdict in ("weakened", "failing")
    reviewed = f"its review is {review.verdict}" if review else "it has no review"
    return {"state": "failure" if is_bad else "success", "description": f"A receipt vouches for it, and {reviewed}"}
