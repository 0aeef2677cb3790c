"""What the probes of one snapshot share."""

import functools
import json
import os
from typing import Any, Callable, Dict, List, Optional, Tuple, TypeVar, cast

from . import hashing, portable, redact

T = TypeVar("T")
Fact = Dict[str, Any]


class Scene:
    def __init__(self, workdir: str, environ: Dict[str, str], request: Dict[str, Any], sources: Dict[str, str]) -> None:
        self.workdir = os.path.realpath(workdir)
        self.environ = environ  # as the host set it; this is what gets recorded
        self.request = request
        self.sources = sources
        self.added: Dict[str, str] = {}  # variables that fp sets on top
        self.python: Optional[Tuple[str, str]] = None  # an interpreter that is settled, and by which rule
        self.stamps: Optional[Dict[str, int]] = None  # a run collects them, to see files put back
        self.objects: Dict[str, bytes] = {}
        self.memo: Dict[object, Any] = {}

    @property
    def home(self) -> str:
        return self.environ.get("HOME") or os.path.expanduser("~")

    @property
    def full_environ(self) -> Dict[str, str]:
        return {**self.environ, **self.added}

    def again(self) -> "Scene":
        """The same place, with nothing observed yet."""
        scene = Scene(self.workdir, self.environ, self.request, self.sources)
        scene.added, scene.python = self.added, self.python
        return scene

    def keep(self, data: bytes) -> str:
        """Make an object of `data`, and return its digest."""
        digest = hashing.digest_of(data)
        self.objects[digest] = data
        return digest

    def keep_listing(self, listing: Dict[str, Any]) -> str:
        """With its names in byte order, whatever the host's locale."""
        text = json.dumps(listing, separators=(",", ":"), sort_keys=True)
        if "\\u" not in text:  # all is ASCII, which is quicker to sort and to write
            return self.keep(text.encode())
        return self.keep(portable.dumps({name: listing[name] for name in sorted(listing, key=_byte_order)}))

    def scrub(self, text: str) -> str:
        return redact.scrub(text, redact.distinctive(known_secrets(self)))


def _byte_order(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def once(function: Callable[[Scene], T]) -> Callable[[Scene], T]:
    """Remember the result, or the failure, for as long as the scene lives."""

    @functools.wraps(function)
    def remembered(scene: Scene) -> T:
        if function not in scene.memo:
            try:
                scene.memo[function] = function(scene)
            except Exception as error:
                scene.memo[function] = error
        result = scene.memo[function]
        if isinstance(result, Exception):
            raise result
        return cast(T, result)

    return remembered


@once
def known_secrets(scene: Scene) -> List[str]:
    """With those that only the controller knows to be secret, if it put any into the argv."""
    return [*scene.request.get("secrets", ()), *redact.secret_values(scene.environ)]
