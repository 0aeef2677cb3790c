"""Finds a project's Python and conda environments. No tool is asked, since most would write something."""

import binascii
import hashlib
import os
import re
from typing import Callable, Dict, Iterable, Iterator, List, Mapping, NamedTuple, Optional, Tuple

from fp.ecosystems import SPECS
from fp.ecosystems.conda import CONDA_ENVIRONMENT_FILES
from fp.ecosystems.python import VENV_NAMES, normalise
from fp.git.repository import find_root
from fp.project.python_layout import is_venv, prefix_of, python_in
from fp.util.files import children, is_within, read_text, with_tilde
from fp.util.text import text_of


class ProjectDir(NamedTuple):
    workdir: str
    environ: Mapping[str, str]

    @property
    def home(self) -> str:
        return self.environ.get("HOME") or os.path.expanduser("~")

    def path(self, text: str) -> str:
        """Return where a path leads that is relative to the workdir, or starts with `~/`."""
        return os.path.normpath(os.path.join(self.workdir, self.home + text[1:] if text[:2] == "~/" else text))

    def has(self, *names: str) -> bool:
        return any(os.path.exists(self.path(name)) for name in names)

    def text(self, file: str) -> str:
        return read_text(self.path(file))

    def find(self, file: str, pattern: str) -> List[str]:
        return re.findall(pattern, text_of(self.path(file)), re.MULTILINE)

    def named_by(self, *variables: str) -> List[str]:
        """Return the folders that these variables name."""
        values = (self.environ.get(name, "") for name in variables)
        return [self.path(entry) for value in values for entry in value.split(os.pathsep) if entry]

    def xdg_dirs(self, kind: str, name: str) -> List[str]:
        """Return where a tool keeps its CACHE, CONFIG or DATA, on Linux and on macOS."""
        linux = {"CACHE": "~/.cache", "CONFIG": "~/.config", "DATA": "~/.local/share"}[kind]
        macos = "~/Library/Caches" if kind == "CACHE" else "~/Library/Application Support"
        return [self.path(f"{parent}/{name}") for parent in (self.environ.get(f"XDG_{kind}_HOME") or linux, macos)]


def is_conda(prefix: str) -> bool:
    return os.path.isdir(prefix + "/conda-meta")


def is_environment(prefix: str) -> bool:
    """Return whether it is a venv or a conda environment. conda's base is the machine's, like the system's Python."""
    return is_venv(prefix) or (is_conda(prefix) and not os.path.isdir(prefix + "/condabin"))


# A project with one of these is mainly of another language.
OTHER_MANIFESTS = [mark for spec in SPECS if spec.name != "python" for mark in spec.project_marks]


CONDA_FILES = ("conda-lock.yml", *CONDA_ENVIRONMENT_FILES)
_CONDA_ROOTS = """
    ~/.conda ~/micromamba ~/.local/share/mamba ~/miniforge3 ~/mambaforge ~/miniconda3 ~/anaconda3 /opt/conda
""".split()
_NAMES_A_LOCK = r"requirements|\block|sync|poetry|pdm|pipenv"


class Manager(NamedTuple):
    name: str
    is_used: Callable[[ProjectDir], object]
    prefixes: Callable[[ProjectDir], List[str]]  # where its environments for the project may be
    remedy: str  # the command that builds one
    settings: Optional[Callable[[ProjectDir], str]] = None  # their text, for a tool that names its packages there
    is_per_run: bool = False  # it installs the project anew for each run, and nobody else is meant to use them

    def environments(self, place: ProjectDir) -> List[str]:
        return _distinct(filter(is_environment, self.prefixes(place)))

    def follows_lock(self, place: ProjectDir) -> bool:
        return not self.settings or re.search(_NAMES_A_LOCK, self.settings(place)) is not None


def _distinct(prefixes: Iterable[str]) -> List[str]:
    first: Dict[str, str] = {}
    for prefix in prefixes:
        first.setdefault(os.path.realpath(prefix), prefix)
    return list(first.values())


def _table(place: ProjectDir, name: str) -> str:
    """Return the text of a table in pyproject.toml, with those below it."""
    return "".join(place.find("pyproject.toml", rf"(?s)^\[{re.escape(name)}[].].*?(?=^\[[a-z]|\Z)"))


def _key_of(folder: str) -> str:
    """Return the digest of a project's path that poetry and hatch name its environment after."""
    encoded = binascii.b2a_base64(hashlib.sha256(os.fsencode(folder)).digest())
    return encoded[:8].decode().replace("+", "-").replace("/", "_")


def _poetry(place: ProjectDir) -> List[str]:
    configs = [*place.named_by("POETRY_CONFIG_DIR"), *place.xdg_dirs("CONFIG", "pypoetry")]

    def configured(key: str) -> List[str]:
        files = ["poetry.toml", *(folder + "/config.toml" for folder in configs)]
        return [place.path(value) for file in files for value in place.find(file, rf"""^{key} *= *["'](.+)["']""")]

    caches = [*place.named_by("POETRY_CACHE_DIR"), *configured("cache-dir"), *place.xdg_dirs("CACHE", "pypoetry")]
    folders = [*place.named_by("POETRY_VIRTUALENVS_PATH"), *configured("path"), *(c + "/virtualenvs" for c in caches)]
    key = _key_of(place.workdir)
    found = [prefix for prefix in children(*folders) if f"-{key}-py" in prefix]
    chosen = rf'-{key}"?\]\s+minor = "(.+)"'  # by `poetry env use`
    minors = tuple("-py" + minor for folder in folders for minor in place.find(folder + "/envs.toml", chosen))
    return [prefix for prefix in found if prefix.endswith(minors)] or found


def _pdm(place: ProjectDir) -> List[str]:
    return [prefix_of(place.path(python)) for python in place.find(".pdm-python", r"\S.*\S")]


def _pipenv(place: ProjectDir) -> List[str]:
    folders = [*place.named_by("WORKON_HOME"), *place.xdg_dirs("DATA", "virtualenvs"), place.path("~/.virtualenvs")]
    return [prefix for prefix in children(*folders) if is_tied_to(prefix, place)] if place.has("Pipfile") else []


def is_tied_to(prefix: str, place: ProjectDir) -> bool:
    """Return whether an environment names the project's folder, as pipenv's and virtualenvwrapper's do."""
    project = read_text(prefix + "/.project").strip()
    return bool(project) and os.path.realpath(project) == place.workdir


def _hatch(place: ProjectDir) -> List[str]:
    data = [*place.named_by("HATCH_DATA_DIR"), *place.xdg_dirs("DATA", "hatch")]
    projects = children(*(folder + "/env/virtual" for folder in data))
    keys = dict.fromkeys(map(_key_of, (place.workdir, place.workdir.casefold())))  # it folds case on macOS
    return children(*(f"{project}/{key}" for project in projects for key in keys))


def conda_name(place: ProjectDir) -> Optional[str]:
    return next((name for file in CONDA_FILES for name in place.find(file, r"""^name: *["']?([\w.-]+)""")), None)


def conda_environments(place: ProjectDir) -> List[str]:
    """List all of this user's, whatever project they are for."""
    roots = [*place.named_by("MAMBA_ROOT_PREFIX"), *map(prefix_of, place.named_by("CONDA_EXE"))]
    folders = [root + "/envs" for root in (*roots, *map(place.path, _CONDA_ROOTS))]
    registered = place.find("~/.conda/environments.txt", r"^/.+")
    return _distinct(children(*place.named_by("CONDA_ENVS_PATH", "CONDA_ENVS_DIRS"), *folders) + registered)


def _conda(place: ProjectDir) -> List[str]:
    name = conda_name(place)
    return [prefix for prefix in conda_environments(place) if os.path.basename(prefix) == name] if name else []


def _in(folder: str) -> Callable[[ProjectDir], List[str]]:
    """Return a function that lists the environments in a folder. The hidden ones are the tool's own."""
    return lambda place: [prefix for prefix in children(place.path(folder)) if os.path.basename(prefix)[0] != "."]


def _tox_settings(place: ProjectDir) -> str:
    return place.text("tox.toml") + _table(place, "tool.tox") + place.text("tox.ini").partition("[testenv")[2]


def _hatch_settings(place: ProjectDir) -> str:
    return _table(place, "tool.hatch.envs") + place.text("hatch.toml").partition("[envs")[2]


def _nox_settings(place: ProjectDir) -> str:
    return place.text("noxfile.py")


# Of those that a project uses, the first is taken to be its main one.
MANAGERS = (
    Manager("pixi", lambda at: at.has("pixi.toml") or _table(at, "tool.pixi"), _in(".pixi/envs"), "pixi install"),
    Manager("uv", lambda at: at.has("uv.lock"), lambda at: at.named_by("UV_PROJECT_ENVIRONMENT"), "uv sync --frozen"),
    Manager("poetry", lambda at: at.has("poetry.lock") or _table(at, "tool.poetry"), _poetry, "poetry install"),
    Manager("pdm", lambda at: at.has("pdm.lock"), _pdm, "pdm sync"),
    Manager("pipenv", lambda at: at.has("Pipfile"), _pipenv, "pipenv install --dev"),
    Manager("conda", lambda at: at.has(*CONDA_FILES), _conda, "conda env create"),
    Manager("hatch", _hatch_settings, _hatch, "hatch env create", _hatch_settings),
    Manager("tox", _tox_settings, _in(".tox"), "tox --notest", _tox_settings, is_per_run=True),
    Manager("nox", _nox_settings, _in(".nox"), "nox --install-only", _nox_settings, is_per_run=True),
)
BY_NAME = {manager.name: manager for manager in MANAGERS}


def main_manager(place: ProjectDir) -> Optional[str]:
    return next((manager.name for manager in MANAGERS if manager.is_used(place)), None)


def maker_of(prefix: str, place: ProjectDir) -> str:
    """Name the tool that keeps this environment, or say "venv"; or return "" if it is a machine's own Python."""
    real = os.path.realpath(prefix)
    for manager in MANAGERS:
        if real in map(os.path.realpath, manager.environments(place)):
            return manager.name
    if is_conda(prefix) and is_environment(prefix):
        return "pixi" if os.path.exists(prefix + "/conda-meta/pixi") else "conda"
    return "venv" if is_venv(prefix) else ""


_VENV_SEARCH_DIRS = """
    ~/.virtualenvs ~/.venvs ~/venvs ~/.envs ~/envs ~/.local/share/virtualenvs ~/.pyenv/versions
""".split()
_FOR_CHORES = re.compile(r"lint|doc|typ(e|ing)|style|format|static|mypy|ruff|flake|pre.commit|build|release|hatch-uv")


class FoundEnvironment(NamedTuple):
    prefix: str
    rule: str  # how it was chosen


def find_environment(place: ProjectDir, like: Optional[str] = None, per_run: bool = True) -> Optional[FoundEnvironment]:
    """Choose by the surest sign. `like` is where the other side keeps its own; `per_run` admits tox's and nox's."""
    for rule, prefixes in _candidates(place, like, per_run):
        usable = [prefix for prefix in prefixes if is_environment(prefix) or _is_old_virtualenv(prefix, rule)]
        if usable:
            return FoundEnvironment(min(usable, key=lambda prefix: _rank(prefix, like)), rule)
    return None


def portable_place(prefix: str, workdir: str, home: str) -> str:
    """Spell an environment's path so that it can mean the same on another machine."""
    if is_within(prefix, workdir):
        return os.path.relpath(prefix, workdir)
    return with_tilde(prefix, home)


def _is_old_virtualenv(prefix: str, rule: str) -> bool:
    has_python = rule in ("workdir", "active") and os.path.lexists(python_in(prefix))
    return has_python and not os.path.isdir(prefix + "/condabin")


def _candidates(place: ProjectDir, like: Optional[str], per_run: bool) -> Iterator[Tuple[str, List[str]]]:
    if place.has("uv.lock"):
        yield "uv", BY_NAME["uv"].prefixes(place)
    for name in VENV_NAMES:
        yield "workdir", [place.path(name)]
    for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        yield "active", place.named_by(variable)
    kept = [(manager, _prefixes_for_tests(manager, place)) for manager in MANAGERS if per_run or not manager.is_per_run]
    if like:
        yield from ((manager.name, [p for p in prefixes if _is_named(p, like)]) for manager, prefixes in kept)
    if like and not re.match(r"\.[tn]ox/", like):
        yield "same place", [place.path(like)]
        yield "same name", [prefix for prefix in conda_environments(place) if _is_named(prefix, like)]
    yield from ((manager.name, prefixes) for manager, prefixes in kept if not manager.is_per_run)
    yield "checkout", _in_the_checkout(place)
    yield from _elsewhere(place)
    yield from ((manager.name, prefixes) for manager, prefixes in kept if manager.is_per_run)


def _prefixes_for_tests(manager: Manager, place: ProjectDir) -> List[str]:
    return [p for p in manager.prefixes(place) if not (manager.settings and _FOR_CHORES.search(os.path.basename(p)))]


def _is_named(prefix: str, like: Optional[str]) -> bool:
    return os.path.basename(prefix) == os.path.basename(like or "")


def _rank(prefix: str, like: Optional[str]) -> Tuple[object, ...]:
    name = os.path.basename(prefix)
    return not _is_named(prefix, like), "test" not in name, name != "default", bool(_FOR_CHORES.search(name)), name


def _in_the_checkout(place: ProjectDir) -> List[str]:
    """List the folders that may be one, and the root's venv, which the members of a workspace use."""
    root = find_root(place.workdir) or place.workdir
    above = [os.path.join(root, name) for name in VENV_NAMES] if root != place.home else []
    return children(place.workdir, *map(place.path, (".direnv", ".venvs", "envs"))) + above


def _elsewhere(place: ProjectDir) -> Iterator[Tuple[str, List[str]]]:
    folders = [*place.named_by("WORKON_HOME"), *map(place.path, _VENV_SEARCH_DIRS)]
    named = list(filter(is_environment, children(*folders) + conda_environments(place)))
    loose = list(filter(is_environment, children(place.home, os.path.dirname(place.workdir))))
    pinned = place.find(".python-version", r"^\S+")  # pyenv-virtualenv takes an environment's name there
    yield "pyenv", [prefix for prefix in named if os.path.basename(prefix) in pinned]
    yield "installed there", [p for p in named + loose if is_tied_to(p, place) or _has_installed(p, place)]
    name = normalise(os.path.basename(place.workdir))
    yield "same name", [prefix for prefix in named if normalise(os.path.basename(prefix)) == name]


def _has_installed(prefix: str, place: ProjectDir) -> bool:
    """Return whether this very checkout was installed into it."""
    from urllib.parse import unquote  # which most snapshots do not need

    entries = children(*(folder + "/site-packages" for folder in children(prefix + "/lib")))
    notes = [entry + "/direct_url.json" for entry in entries if entry.endswith(".dist-info")]
    notes += [entry for entry in entries if entry.endswith((".egg-link", ".pth"))]
    paths = (path for note in notes for path in re.findall(r'(?m)(?:^|file://)(/[^"\n]*)', read_text(note)))
    return any(is_within(os.path.realpath(unquote(path)), place.workdir) for path in paths)
