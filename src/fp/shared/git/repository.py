"""Reads a git repository without writing to it, and without running any program that it names."""

import os
from typing import IO, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

from fp.shared import file_kinds, subprocesses
from fp.shared.errors import ExpectedError

GIT = ["git", "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0"]
GITLINK = "160000"
_KEPT_VARIABLES = ("GIT_CONFIG", "GIT_EXEC_PATH")


class Head(NamedTuple):
    commit: Optional[str] = None
    tree: Optional[str] = None
    branch: Optional[str] = None
    is_shallow: bool = False


def git_environ(environ: Mapping[str, str]) -> Dict[str, str]:
    """Inside a git hook, GIT_DIR and the like would point every call at one repository."""
    kept = {k: v for k, v in environ.items() if not k.startswith("GIT_") or k.startswith(_KEPT_VARIABLES)}
    return dict(
        kept,
        GIT_OPTIONAL_LOCKS="0",
        GIT_NO_REPLACE_OBJECTS="1",
        GIT_NO_LAZY_FETCH="1",
        GIT_TERMINAL_PROMPT="0",
        LC_ALL="C",
    )


def find_root(folder: str) -> Optional[str]:
    """The nearest folder, from `folder` upward, that has a `.git`."""
    while not os.path.lexists(os.path.join(folder, ".git")):
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)
    return folder


def is_project(folder: str) -> bool:
    """A home that is kept in git is not a project for that reason alone."""
    return find_root(folder) not in (None, os.path.expanduser("~")) or file_kinds.has_project_mark(folder)


def workdir_around(cwd: str) -> str:
    """The project that someone in `cwd` is working on: the nearest folder with a venv, else the checkout."""
    root = find_root(cwd)
    folder = cwd
    while folder not in (root, "/", os.path.expanduser("~")):
        has_venv = any(os.path.exists(os.path.join(folder, name, "pyvenv.cfg")) for name in file_kinds.VENV_NAMES)
        if has_venv or (not root and file_kinds.has_project_mark(folder)):
            return folder
        folder = os.path.dirname(folder)
    return root if root and folder == root and (root == cwd or root != os.path.expanduser("~")) else cwd


class Repository:
    def __init__(self, root: str, environ: Mapping[str, str]) -> None:
        self.root = root
        # With a broken .git, git would carry on upward and answer for another repository.
        self.environ = dict(git_environ(environ), GIT_CEILING_DIRECTORIES=os.path.dirname(root))

    def attempt(
        self, *arguments: str, stdin: Union[bytes, IO[bytes]] = b"", stdout: Optional[IO[bytes]] = None
    ) -> subprocesses.ProcessResult:
        return subprocesses.call([*GIT, *arguments], self.root, self.environ, stdin, stdout=stdout)

    def read(
        self,
        *arguments: str,
        stdin: Union[bytes, IO[bytes]] = b"",
        stdout: Optional[IO[bytes]] = None,
        allowed: Sequence[int] = (0,),
    ) -> str:
        done = self.attempt(*arguments, stdin=stdin, stdout=stdout)
        if done.code not in allowed:
            raise ExpectedError(f"git {arguments[0]} failed in {self.root}: {done.complaint}")
        return os.fsdecode(done.out)

    def resolve(self, revision: str) -> Optional[str]:
        """The commit that `revision` names, if there is one."""
        if revision.startswith("-"):
            return None
        done = self.attempt("rev-parse", "--quiet", "--verify", revision + "^{commit}")
        return done.out.decode().strip() if done.code == 0 else None

    def head(self) -> Head:
        done = self.attempt(
            "rev-parse", "--is-shallow-repository", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD"
        )
        if done.code == 0:
            shallow, commit, tree, name = os.fsdecode(done.out).split("\n")[:4]
            return Head(commit, tree, None if name == "HEAD" else _short(name), shallow == "true")
        name = os.fsdecode(self.attempt("symbolic-ref", "HEAD").out).strip()
        if not name or self.attempt("rev-parse", "--quiet", "--verify", name).code == 0:
            raise ExpectedError(f"git cannot read {self.root}: {done.complaint}")
        return Head(branch=_short(name))  # no commit yet

    def entries(self, commit: str) -> Dict[str, Tuple[str, str]]:
        """Mode and object id of every path in a commit."""
        entries = {}
        for line in self.read("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]:
            about, _, path = line.partition("\t")
            mode, _, object_id = about.split(" ")
            entries[path] = (mode, object_id)
        return entries

    def indexed(self) -> List[str]:
        return self.read("ls-files", "-z").split("\0")[:-1]

    def settings(self) -> Dict[str, str]:
        wanted = r"^(remote\..*\.url|core\.autocrlf)$"
        lines = self.read("config", "-z", "--get-regexp", wanted, allowed=(0, 1)).split("\0")[:-1]
        return {key: value for key, _, value in (line.partition("\n") for line in lines)}

    def ignore_sources(self, paths: Sequence[str]) -> Dict[str, str]:
        """For each path that git ignores, the file that says so."""
        request = b"".join(b"./" + os.fsencode(path) + b"\0" for path in paths)  # "./" disarms ":magic"
        arguments = ("check-ignore", "--no-index", "--verbose", "-z", "--stdin")
        fields = self.read(*arguments, stdin=request, allowed=(0, 1)).split("\0")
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
