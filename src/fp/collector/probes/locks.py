"""Every lockfile and manifest. The controller parses them, so their text is sent, less credentials."""

import codecs
import os
import re
from typing import Dict, NamedTuple, Sequence

from .. import hashing, kinds, redact
from ..checkout import Checkout, checkout_of
from ..recorder import reason_for
from ..scene import Fact, Scene, known_secrets, once

LARGEST = 32 << 20
_INCLUDE = re.compile(r"(?m)^\s*(?:-[rc]\s*|--(?:requirement|constraint)[=\s]+)([^\s#]+)")


class Text(NamedTuple):
    data: bytes
    masked: bool
    problem: str = ""


def probe(scene: Scene) -> Fact:
    checkout, texts = checkout_of(scene), dependency_texts(scene)
    return {
        "files": {path: scene.keep(text.data) for path, text in sorted(texts.items()) if not text.problem},
        "ignored": sorted(path for path in texts if path in checkout.ignored),
        "unreadable": {path: text.problem for path, text in texts.items() if text.problem},
    }


@once
def dependency_texts(scene: Scene) -> Dict[str, Text]:
    checkout = checkout_of(scene)
    folders = tuple(folder + "/" for folder in checkout.ignored_folders)
    present = [*checkout.files, *(path for path in checkout.ignored if not path.startswith(folders))]
    wanted = [path for path in present if kinds.dependency_kind(path) in ("lock", "manifest")]
    texts: Dict[str, Text] = {}
    for path in wanted:  # grows, as requirements files include others
        if path in texts:
            continue
        texts[path] = _read(checkout, path, known_secrets(scene))
        if path.endswith((".txt", ".in", ".pip")):
            for name in _INCLUDE.findall(decode(texts[path].data)):
                included = os.path.normpath(os.path.join(os.path.dirname(path), name))
                if included in present and not kinds.is_secret(os.path.basename(included)):
                    wanted.append(included)
    return texts


def _read(checkout: Checkout, path: str, known: Sequence[str]) -> Text:
    location = checkout.absolute(path)
    if kinds.is_secret(os.path.basename(os.path.realpath(location))):
        return Text(b"", False, "it is a link to a file that may hold secrets")
    try:
        data = hashing.read_bytes(location, LARGEST)
    except OSError as error:
        return Text(b"", False, reason_for(error))
    text = decode(data)
    scrubbed = redact.scrub_file(text, handwritten=kinds.dependency_kind(path) != "lock", known=known)
    return Text(data, False) if scrubbed == text else Text(scrubbed.encode("utf-8", "replace"), True)


def text_of(path: str) -> str:
    """Empty if it cannot be read."""
    try:
        return decode(hashing.read_bytes(path))
    except OSError:
        return ""


def decode(data: bytes) -> str:
    """Text as editors and PowerShell save it, with plain line ends."""
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encoding = "utf-32"
    elif data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-be" if data[0] == 0 else "utf-16-le"
    else:
        encoding = "utf-8-sig"
    text = data.decode(encoding, "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
