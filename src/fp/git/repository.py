"""Reads a git repository without writing to it, and without running any program that it names."""

import os
import re
from typing import IO, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from fp.project import file_kinds
from fp.protocol.requests import Project
from fp.util import hashing, subprocesses
from fp.util.errors import StepError
from fp.util.files import read_text, upward
from fp.util.subprocesses import Input, ProcessResult

GIT = ["git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"]
GITLINK = "160000"
LINK = "120000"
_KEPT_VARIABLES = ("GIT_CONFIG", "GIT_EXEC_PATH", "GIT_ATTR_NOSYSTEM")
# These change what git does in a repository that a test makes. Of the personal ones, only their presence is recorded.
PERSONAL_SETTINGS = r"user\.(name|email)|core\.(hookspath|excludesfile|attributesfile)|init\.templatedir"
COMPARED_SETTINGS = PERSONAL_SETTINGS + (
    r"|init\.defaultbranch|core\.(autocrlf|eol|safecrlf|quotepath|abbrev)|(commit|tag)\.gpgsign|pull\.(rebase|ff)"
    r"|merge\.(ff|conflictstyle)|diff\.(noprefix|mnemonicprefix|renames|algorithm)|color\.ui|push\.default"
    r"|log\.(date|decorate|showsignature)|protocol\.(file\.)?allow|status\.showuntrackedfiles|safe\.barerepository"
)
_SETTINGS = (
    r"^(remote\..*\.(url|promisor)|extensions\.partialclone|index\.sparse|filter\..*\.(clean|process|required)"
    r"|core\.(autocrlf|filemode|symlinks|ignorecase|sparsecheckout(cone)?)|" + COMPARED_SETTINGS + ")$"
)
# When git expands a sparse index, it writes the trees again.
_UNEXPANDED = ("-c", "sparse.expectFilesOutsideOfPatterns=true")
_WORKTREE = re.compile(r"(?ms)^worktree (.*?)\n(?:bare|HEAD (\w+)\n(?:branch refs/heads/([^\n]*))?)")
Version = Tuple[int, int]
OLDEST_GIT = (2, 7)  # for `for-each-ref --merged`
OBJECT_FORMATS = (2, 29)
REF_FORMATS = (2, 45)
RECENT_COMMITS = 100  # a shallow clone lacks the first commits, and is likely to have one of these


class Head(NamedTuple):
    commit: Optional[str] = None
    tree: Optional[str] = None
    branch: Optional[str] = None
    is_shallow: bool = False


class ListedWorktree(NamedTuple):
    path: str
    commit: Optional[str]  # None in a bare clone, and on a branch with no commit yet
    branch: Optional[str]


def git_environ(environ: Mapping[str, str]) -> Dict[str, str]:
    """Return the variables for git, less GIT_DIR and the like, which in a hook point every call at one repository."""
    kept = {k: v for k, v in environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT_VARIABLES)}
    return dict(
        kept,
        GIT_OPTIONAL_LOCKS="0",
        GIT_NO_REPLACE_OBJECTS="1",
        GIT_NO_LAZY_FETCH="1",
        GIT_ALLOW_PROTOCOL="none",  # for a git that does not know the one above
        GIT_TERMINAL_PROMPT="0",
        LC_ALL="C",
    )


def find_root(folder: str) -> Optional[str]:
    """Return the nearest folder, from `folder` upward, that has a `.git`."""
    return next((above for above in upward(folder) if os.path.lexists(os.path.join(above, ".git"))), None)


def is_project(folder: str) -> bool:
    """Return whether a folder is in a checkout or has a project's files. A home that is kept in git is no checkout."""
    return find_root(folder) not in (None, os.path.expanduser("~")) or file_kinds.has_project_mark(folder)


def workdir_around(cwd: str) -> str:
    """Return the project that someone in `cwd` works on: the nearest folder with a venv, else the checkout."""
    root = find_root(cwd)
    folder = cwd
    while folder not in (root, "/", os.path.expanduser("~")):
        has_venv = any(os.path.exists(os.path.join(folder, name, "pyvenv.cfg")) for name in (".venv", "venv"))
        if has_venv or (not root and file_kinds.has_project_mark(folder)):
            return folder
        folder = os.path.dirname(folder)
    is_home_above = root == os.path.expanduser("~") and root != cwd
    return folder if folder == root and not is_home_above else cwd


class Repository:
    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self.root = root
        # With a broken .git, git would carry on upward and answer for another repository.
        self.environ = dict(git_environ(environ), GIT_CEILING_DIRECTORIES=os.path.dirname(root))
        self._settings: Optional[Dict[str, str]] = None
        self._common_folder: Optional[str] = None

    def attempt(self, *arguments: str, stdin: Input = b"", stdout: Optional[IO[bytes]] = None) -> ProcessResult:
        """Run git, whatever its exit code."""
        return subprocesses.call([*GIT, *arguments], self.root, self.environ, stdin, stdout=stdout)

    def read(
        self, *arguments: str, stdin: Input = b"", stdout: Optional[IO[bytes]] = None, allowed: Sequence[int] = (0,)
    ) -> str:
        """Run git and return its output. Raise unless its exit code is `allowed`."""
        done = self.attempt(*arguments, stdin=stdin, stdout=stdout)
        if done.code not in allowed:
            require_git(self.environ)
            raise StepError(f"git {arguments[0]} failed in {self.root}: {done.complaint}")
        return os.fsdecode(done.out)

    def resolve(self, revision: str) -> Optional[str]:
        """Return the commit that `revision` names, if there is one."""
        if revision.startswith("-"):
            return None
        done = self.attempt("rev-parse", "--quiet", "--verify", revision + "^{commit}")
        return done.out.decode().strip() if done.code == 0 else None

    def has_branch(self, name: str) -> bool:
        return self.attempt("show-ref", "--quiet", "--verify", "refs/heads/" + name).code == 0

    def head(self) -> Head:
        questions = ("--is-shallow-repository", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD")
        done = self.attempt("rev-parse", *questions)
        shallow, *names = os.fsdecode(done.out).split("\n")
        # Before 2.15, git repeats the option. Only then, or after a failure, is its version worth a process.
        is_understood = shallow in ("true", "false")
        if not is_understood:
            require_git(self.environ)
        if done.code == 0:
            commit, tree, name = names[:3]
            is_shallow = shallow == "true" if is_understood else bool(read_text(self.git_path("shallow")))
            return Head(commit, tree, None if name == "HEAD" else _short(name), is_shallow)
        name = os.fsdecode(self.attempt("symbolic-ref", "HEAD").out).strip()
        if not name or self.attempt("rev-parse", "--quiet", "--verify", name).code == 0:
            raise StepError(f"git cannot read {self.root}: {done.complaint}")
        return Head(branch=_short(name))  # no commit yet

    def entries(self, commit: str) -> Dict[str, Tuple[str, str]]:
        """Return the mode and object id of every path in a commit."""
        entries = {}
        for line in self.read("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]:
            about, _, path = line.partition("\t")
            mode, _, object_id = about.split(" ")
            entries[path] = (mode, object_id)
        return entries

    def root_commits(self, commit: str) -> List[str]:
        return sorted(self.read("rev-list", "--max-parents=0", commit).split())

    def existing(self, object_ids: Sequence[str]) -> List[str]:
        """Return those of the objects that the repository has."""
        lines = self.read("cat-file", "--batch-check", stdin=os.fsencode("".join(name + "\n" for name in object_ids)))
        return [line.split()[0] for line in lines.splitlines() if not line.endswith(" missing")]

    def indexed(self) -> Dict[str, bool]:
        """Return whether git skips each path in the index. A sparse index has "FOLDER/" for many."""
        arguments = ("ls-files", "-t", "-z")
        done = self.attempt(*_UNEXPANDED, *arguments, "--sparse") if self.is_on("index.sparse") else None
        listed = os.fsdecode(done.out) if done and done.code == 0 else self.read(*arguments)  # before 2.35
        return {line[2:]: line[0] == "S" for line in listed.split("\0")[:-1]}

    def without_sparse_index(self) -> "Repository":
        """Return this repository without a sparse index, which files on disk and their rules never need."""
        if not self.is_on("index.sparse") or not self.is_on("core.sparsecheckoutcone"):
            return self
        other = Repository(self.root, self.environ)
        other.environ["GIT_INDEX_FILE"] = "/nonexistent/index"
        other._settings = self._settings
        return other

    def git_path(self, name: str) -> str:
        return os.path.join(self.root, self.read("rev-parse", "--git-path", name).rstrip("\n"))

    def common_folder(self) -> str:
        """Return the git folder that all worktrees share."""
        if self._common_folder is None:
            self._common_folder = os.path.join(self.root, self.read("rev-parse", "--git-common-dir")[:-1])
        return self._common_folder

    def worktrees(self) -> List[ListedWorktree]:
        """Return the clone's worktrees, the main one first."""
        return [
            ListedWorktree(path, commit if commit.strip("0") else None, branch or None)
            for path, commit, branch in _WORKTREE.findall(self.read("worktree", "list", "--porcelain"))
        ]

    def settings(self) -> Dict[str, str]:
        """Return the settings that fp heeds. git spells them in lower case, and takes a name alone for true."""
        if self._settings is None:
            lines = self.read("config", "-z", "--get-regexp", _SETTINGS, allowed=(0, 1)).split("\0")[:-1]
            parts = (line.partition("\n") for line in lines)
            self._settings = {key: value if has_value else "true" for key, has_value, value in parts}
        return self._settings

    def is_on(self, key: str, default: bool = False) -> bool:
        value = self.settings().get(key)
        return default if value is None else value.lower() not in ("false", "no", "off", "0", "")

    def is_partial(self) -> bool:
        """Return whether it is a partial clone, which may lack any tree or blob."""
        return any(key.endswith((".promisor", ".partialclone")) and self.is_on(key) for key in self.settings())

    def ignore_sources(self, paths: Sequence[str], from_index: bool = False) -> Dict[str, str]:
        """Return the file that ignores each ignored path. `from_index` also finds files that are not on disk."""
        request = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)  # "./" disarms ":magic"
        arguments = ("check-ignore", "--verbose", "-z", "--stdin")
        done = self.attempt(*arguments, stdin=request) if from_index else None
        if done and done.code in (0, 1):
            fields = os.fsdecode(done.out).split("\0")
        else:  # a partial clone may lack those files altogether
            fields = self.read(*arguments, "--no-index", stdin=request, allowed=(0, 1)).split("\0")
        return {
            path[2:]: source
            for source, pattern, path in zip(fields[0::4], fields[2::4], fields[3::4])
            if not pattern.startswith("!")
        }

    def attributes(self, paths: Sequence[str]) -> Dict[str, Dict[str, str]]:
        request = b"".join(os.fsencode(path) + b"\0" for path in paths)
        fields = self.read("check-attr", "--all", "-z", "--stdin", stdin=request).split("\0")
        found: Dict[str, Dict[str, str]] = {}
        for path, name, value in zip(fields[0::3], fields[1::3], fields[2::3]):
            found.setdefault(path, {})[name] = value
        return found


def _short(ref: str) -> str:
    return ref[len("refs/heads/") :] if ref.startswith("refs/heads/") else ref


def require_git(environ: Mapping[str, str], needed: Version = OLDEST_GIT, by: str = "fp") -> Version:
    """Return the version of the git on PATH. One that does not say is given the benefit of the doubt."""
    said = subprocesses.call(["git", "--version"], "/", environ).out.decode("ascii", "replace")
    match = re.search(r"git version ((\d+)\.(\d+)\S*)", said)
    if not match:
        return needed
    version = int(match.group(2)), int(match.group(3))
    if version < needed:
        fix = "put a newer one first on PATH"
        raise StepError(f"git is {match.group(1)}, and {by} needs {needed[0]}.{needed[1]} or later; {fix}")
    return version


def identifying_commits(repo: Repository) -> List[str]:
    """Return the root commits and the recent ones. A clone of this repository has one of them."""
    head = repo.resolve("HEAD")
    return repo.root_commits(head) + repo.read("rev-list", f"-{RECENT_COMMITS}", head).split() if head else []


def remote_keys(repo: Repository) -> List[str]:
    """Return a digest of each remote's host and path, which is the same over https and ssh."""
    urls = [url for key, url in repo.settings().items() if key.startswith("remote.") and ":" in url]
    places = (re.sub(r"^[\w+]+://|[^/]*@|(\.git)?/*$", "", url).replace(":", "/").lower() for url in urls)
    return [hashing.digest_of(place.encode("utf-8", "replace")) for place in places]


def is_clone_of(repo: Repository, project: Project) -> bool:
    """Return whether the repository shares a remote or a commit with the project."""
    try:
        return bool(set(remote_keys(repo)).intersection(project.remotes) or repo.existing(project.commits))
    except StepError:
        return False
