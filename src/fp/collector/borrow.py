"""Lends a host's environments to a fresh checkout.

They are copied, not shared: an editable install would import the old checkout, and a command that installs
something would change the host's own environment.
"""

import base64
import hashlib
import os
import re
import shutil
from typing import Callable, Dict, List, Sequence, Tuple
from urllib.parse import quote

from . import hashing, kinds, programs

LARGEST_COPY = 1 << 20  # larger native libraries are linked, since they can run to gigabytes
_NAMES_A_CHECKOUT = re.compile(r".*\.pth|.*\.egg-link|_.*editable.*\.py|direct_url\.json")


def mover(moves: Sequence[Tuple[str, str]]) -> Callable[[str], str]:
    """A function that replaces whole paths in a text. Of two that match, the longer wins."""
    targets = dict(moves)
    targets.update({quote(os.fsencode(old)): quote(os.fsencode(new)) for old, new in moves if " " in old})
    olds = sorted((old for old in targets if old != "/"), key=len, reverse=True)
    pattern = re.compile(r"(?<![\w.-])(?:{})(?![\w.-])".format("|".join(map(re.escape, olds)) or "(?!)"))
    return lambda text: pattern.sub(lambda match: targets[match.group()], text)


def copy_venv(old: str, new: str, move: Callable[[str], str]) -> None:
    rehashed: Dict[str, str] = {}
    records: List[str] = []
    for folder, subfolders, names in os.walk(old):
        target_folder = new + folder[len(old) :]
        os.makedirs(target_folder, exist_ok=True)
        for name in names + [name for name in subfolders if os.path.islink(folder + "/" + name)]:
            source, target = folder + "/" + name, target_folder + "/" + name
            if os.path.islink(source):
                aim = os.path.normpath(os.path.join(folder, os.readlink(source)))
                if name != "RECORD":
                    os.symlink(new + aim[len(old) :] if programs.is_within(aim, old) else aim, target)
                    continue
            if not os.path.isfile(source):
                continue
            if os.path.getsize(source) > LARGEST_COPY and re.search(r"\.(so|dylib|a)(\.|$)", name):
                os.symlink(source, target)
                continue
            shutil.copy2(source, target)
            if name == "RECORD":
                records.append(target)
            elif folder == old + "/bin" or _NAMES_A_CHECKOUT.fullmatch(name):
                _rewrite(target, move, rehashed)
    if rehashed:
        # Only a hash that RECORD had right is replaced, so a file that was edited still shows.
        pattern = re.compile("|".join(map(re.escape, rehashed)))
        for record in records:
            _rewrite(record, lambda text: pattern.sub(lambda match: rehashed[match.group()], text), {})


def _rewrite(path: str, change: Callable[[str], str], rehashed: Dict[str, str]) -> None:
    if os.path.getsize(path) > 32 * LARGEST_COPY:
        return
    before = hashing.read_bytes(path)
    after = before if b"\0" in before else os.fsencode(change(os.fsdecode(before)))
    if after != before:
        mode = os.stat(path).st_mode
        os.unlink(path)
        with open(path, "wb") as file:
            file.write(after)
        os.chmod(path, mode)
        rehashed[_recorded(before)] = _recorded(after)


def _recorded(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def copy_node_modules(old_root: str, root: str) -> List[str]:
    """Each `node_modules` that the checkout lacks, if the lock that it was built from is the same."""
    borrowed = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [n for n in subfolders if n != ".git" and not kinds.folder_kind(n, folder + "/" + n)]
        old, new = old_root + folder[len(root) :] + "/node_modules", folder + "/node_modules"
        if "package.json" in names and os.path.isdir(old) and not os.path.lexists(new):
            deciding = [os.path.relpath(path, root) for path in _deciding_files(folder, root)]
            if all(hashing.read_text(old_root + "/" + p) == hashing.read_text(root + "/" + p) for p in deciding):
                shutil.copytree(old, new, symlinks=True)
                borrowed.append(os.path.relpath(new, root))
    return borrowed


def _deciding_files(package_folder: str, root: str) -> List[str]:
    folder = package_folder
    while programs.is_within(folder, root):
        locks = [folder + "/" + name for name in kinds.NODE_LOCKS if os.path.exists(folder + "/" + name)]
        if locks:
            return locks
        folder = os.path.dirname(folder)
    return [package_folder + "/package.json"]
