"""For `--verify-packages`: compares each installed package with the wheel that the lock names for it."""

import hashlib
import os
import re
import shutil
import sys
import tempfile
import urllib.request
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

from packaging import tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from fp.checks.model import Cause, Finding, Side, differing
from fp.ecosystems import lockfiles
from fp.ecosystems.artifacts import ARTIFACT, unverifiable
from fp.ecosystems.locks import Artifact, LockedPackage
from fp.ecosystems.packages import UNREADABLE
from fp.ecosystems.python.lock_match import python_lock_match
from fp.project.python_layout import pip_wheel_of
from fp.protocol.entries import WITHHELD
from fp.protocol.machine import cache_folder
from fp.receipts.facts.python import Distribution
from fp.receipts.objects import Listing
from fp.redaction.redact import MASK, scrub
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.hashing import file_digest
from fp.util.text import with_verb

_OLD_MANYLINUX = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


def verify(side: Side, root: str) -> Iterator[Finding]:
    """Fetch the locked wheels, and report the packages whose files differ. `root` is the controller's checkout."""
    match = python_lock_match(side)
    if not match.expectation or not side.facts.packages:
        return
    distributions = side.facts.packages.distributions
    # A host could put any URL or path in its copy of the lock, so only this checkout's are followed.
    lock = Path(root, match.expectation.path)
    digest = lockfiles.paths(side)[match.expectation.path]
    is_ours = ".." not in lock.parts and lock.is_file() and file_digest(str(lock)) == digest
    supported = list(_supported_tags(side))

    def fetch(locked: LockedPackage) -> Listing | str | None:
        """Return the wheel's files, or why it cannot be had, or None if the lock names none."""
        try:
            return _locked_files(locked, distributions[locked.name], supported, lock.parent if is_ours else None)
        except (StepError, OSError, HTTPException, ValueError, zipfile.BadZipFile) as error:
            return scrub(str(error)) or type(error).__name__

    def fetch_once(locked: LockedPackage) -> Listing | str | None:
        installed = distributions[locked.name]
        key = ("wheel", locked, installed.version, installed.build, side.platform)
        return side.objects.cached(key, lambda: fetch(locked))

    wanted = [locked for locked in match.satisfied.values() if not locked.is_local and not locked.commit]
    with ThreadPoolExecutor(6) as pool:
        wheels = list(pool.map(fetch_once, wanted))
    for locked, wheel in zip(wanted, wheels, strict=True):
        yield from _against_wheel(side, locked.name, distributions[locked.name], wheel)


def _against_wheel(side: Side, name: str, installed: Distribution, wheel: Listing | str | None) -> Iterator[Finding]:
    title = f"{name} {installed.version}"
    files = side.objects.listing(installed.files)
    if wheel is None:
        advice = "Lock it with hashes. If it is built from source, accept it."
        yield unverifiable(name, installed.version, "the lock has no hashed wheel for it", advice)
    elif isinstance(wheel, str) or files is None:
        reason = wheel if isinstance(wheel, str) else "its file list is not in the store"
        yield UNREADABLE(name, f"{title} cannot be compared with its wheel: {reason}")
    else:
        # Files outside site-packages go to places that differ between environments, so those go by digest.
        outside = {digest for path, digest in wheel.items() if path.startswith("../")}
        inside = {path: digest for path, digest in wheel.items() if not path.startswith("../")}
        sound = {path for path, d in files.items() if d == WITHHELD or (path.startswith("../") and d in outside)}
        wrong = [path for path in differing(inside, files) if path not in sound]
        if wrong:
            summary = f"{title}: {with_verb(wrong, 'differs', 'differ')} from the locked wheel"
            yield ARTIFACT(name, summary, cause=Cause("package bytes", name, "python"))


def _locked_files(
    locked: LockedPackage, installed: Distribution, supported: list[tags.Tag], folder: Path | None
) -> Listing | None:
    own = [tag for text in installed.build.split() if text.count("-") == 2 for tag in tags.parse_tag(text)]
    hashed = [wheel for wheel in locked.artifacts if re.fullmatch(r"[0-9a-f]{64}", wheel.sha256 or "")]
    ranks = {wheel: rank for wheel in hashed if (rank := _rank(wheel, own + supported)) is not None}
    named = sorted(ranks, key=lambda wheel: ranks[wheel])
    candidates = named[:1] or [wheel for wheel in hashed if not wheel.filename]
    if not candidates:
        return None
    cache = Path(cache_folder(os.environ), "wheels")
    cache.mkdir(parents=True, exist_ok=True)
    for wheel in candidates:
        cached = cache / f"{wheel.sha256}.whl"
        if cached.is_file() and file_digest(str(cached))[7:] == wheel.sha256 and (named or _has_tag(cached, own)):
            return _files_in(cached)
    portable = [tag for tag in own if not tag.platform.startswith("linux_")]
    wanted = sorted(_tags_of(named[0]), key=str) if named else portable or supported
    with tempfile.TemporaryDirectory(dir=cache) as temporary:
        got = _fetch_as_locked(candidates[0], folder, Path(temporary))
        got = got or _fetch_with_pip(locked.name, installed.version, wanted, Path(temporary))
        digest = file_digest(str(got))[7:]
        if all(wheel.sha256 != digest for wheel in candidates):
            raise StepError(f"the wheel that was fetched has sha256 {digest[:12]}, which is not the lock's")
        return _files_in(got.replace(cache / f"{digest}.whl"))


def _tags_of(wheel: Artifact) -> frozenset[tags.Tag]:
    try:
        return parse_wheel_filename(wheel.filename or "")[3]
    except InvalidWheelFilename:
        return frozenset()


def _rank(wheel: Artifact, preferred: list[tags.Tag]) -> int | None:
    its = _tags_of(wheel)
    return next((place for place, tag in enumerate(preferred) if tag in its), None)


def _has_tag(wheel: Path, own: list[tags.Tag]) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if name.endswith(".dist-info/WHEEL"))
        text = "".join(archive.read(name).decode(errors="replace") for name in names)
    return any(set(own) & tags.parse_tag(found) for found in re.findall(r"(?m)^Tag: *(\S+)", text))


def _supported_tags(side: Side) -> Iterator[tags.Tag]:
    """Work out the host's wheel tags, for when the installed ones match no locked wheel and may be forged."""
    python, system = side.facts.python, side.facts.system
    version = tuple(map(int, re.findall(r"\d+", python.version)[:2])) if python else ()
    if not python or not system or len(version) < 2:
        return
    machine = system.architecture
    platforms = []
    if glibc := re.match(r"glibc 2\.(\d{1,3})", system.libc or ""):
        for minor in range(int(glibc[1]), 4, -1):
            platforms += [f"{name}_{machine}" for name in (f"manylinux_2_{minor}", _OLD_MANYLINUX.get(minor)) if name]
    elif system.libc == "musl":
        platforms = [f"musllinux_1_{minor}_{machine}" for minor in (2, 1)]
    elif release := re.match(r"macOS (\d{1,3})", system.distribution or ""):
        platforms = list(tags.mac_platforms((int(release[1]), 0), machine))
    if python.implementation == "cpython" and platforms:
        yield from tags.cpython_tags(version, [f"cp{version[0]}{version[1]}{python.abi_flags or ''}"], platforms)
    yield from tags.compatible_tags(version, None, platforms or ["any"])


def _fetch_as_locked(wheel: Artifact, folder: Path | None, temporary: Path) -> Path | None:
    target = temporary / "fetched.whl"
    if folder and wheel.path and (folder / wheel.path).is_file():
        return Path(shutil.copyfile(folder / wheel.path, target))
    if folder and wheel.url and wheel.url.startswith(("https://", "http://", "file://")) and MASK not in wheel.url:
        try:
            with urllib.request.urlopen(wheel.url, timeout=30) as response, target.open("wb") as file:
                shutil.copyfileobj(response, file)
        except (OSError, HTTPException):
            return None  # pip may have the credentials, or a mirror
        return target
    return None


def _fetch_with_pip(name: str, version: str, wanted: list[tags.Tag], temporary: Path) -> Path:
    if not wanted or not re.fullmatch(r"[a-z0-9][a-z0-9-]*==[\w.+!]+", f"{name}=={version}"):
        raise StepError("the lock gives no place to get it, and pip cannot be asked for it")
    options = ["download", "--quiet", "--no-input", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
    options += [f"--dest={temporary}/pip", *(f"--platform={p}" for p in dict.fromkeys(tag.platform for tag in wanted))]
    if match := re.fullmatch(r"cp3(\d+)", wanted[0].interpreter):
        options += [f"--python-version=3.{match[1]}", "--implementation=cp", f"--abi={wanted[0].abi}"]
    pip = pip_wheel_of(sys.executable, os.environ)
    argv = [sys.executable, "-I", *([f"{pip}/pip"] if pip else ["-m", "pip"]), *options, f"{name}=={version}"]
    done = subprocesses.call(argv, os.getcwd(), os.environ, seconds=900)
    found = next((temporary / "pip").glob("*.whl"), None)
    if done.code or not found:
        lines = os.fsdecode(done.err).splitlines()
        errors = [line for line in lines if line.startswith("ERROR")] or lines
        raise StepError(f"pip download failed: {''.join(errors[-1:])}")
    return found


def _files_in(wheel: Path) -> Listing:
    """Return a wheel's files, named as they are once installed. What goes outside site-packages starts with "../"."""
    listing = {}
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = member.filename
            top, _, rest = path.partition("/")
            is_metadata = top.endswith(".dist-info") and rest != "entry_points.txt"
            if member.is_dir() or is_metadata or "__pycache__" in path.split("/"):
                continue
            if top.endswith(".data"):
                scheme, _, inner = rest.partition("/")
                path = inner if scheme in ("purelib", "platlib") else f"../{rest}"
            with archive.open(member) as file:
                listing[path] = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
    return listing
