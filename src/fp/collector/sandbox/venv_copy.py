"""Lends a host's environments to a fresh checkout.

They are copied, not shared: an editable install would import the old checkout, and a command that installs
something would change the host's own environment.
"""

import base64
import hashlib
import os
import re
import shutil
from typing import Callable, Dict, List

from fp.shared.files import read_bytes
from fp.shared.paths import is_within

LARGEST_COPY = 1 << 20  # larger native libraries are linked, since they can run to gigabytes
_NAMES_A_CHECKOUT = re.compile(r".*\.pth|.*\.egg-link|_.*editable.*\.py|direct_url\.json")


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
                    os.symlink(new + aim[len(old) :] if is_within(aim, old) else aim, target)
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
    # Only a hash that RECORD had right is replaced, so a file that was edited still shows.
    pattern = re.compile("|".join(map(re.escape, rehashed)) or "(?!)")

    def renewed(text: str) -> str:
        text = move(text) if re.search('(?m)^"?/', text) else text  # poetry writes absolute paths
        return pattern.sub(lambda match: rehashed[match.group()], text)

    for record in records:
        _rewrite(record, renewed, {})


def _rewrite(path: str, change: Callable[[str], str], rehashed: Dict[str, str]) -> None:
    if os.path.getsize(path) > 32 * LARGEST_COPY:
        return
    before = read_bytes(path)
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
