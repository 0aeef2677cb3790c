"""The Go that would build the checkout, and its settings."""

import json
import os
import re
from typing import Dict, Optional, Tuple

from fp.collector.context import Fact, ProbeContext, once
from fp.collector.interface import Prober
from fp.collector.probes.compiled import ask, program_of, project_folder
from fp.collector.probes.tools import is_stub
from fp.collector.worktree.walk import worktree_of
from fp.runners.gotest.saved_settings import saved_settings, settings_in
from fp.util import hashing
from fp.util.errors import StepError
from fp.util.files import in_real_folder, read_text

# GOAUTH is left on the host. Asking for CGO_CFLAGS and its like would make go start the C compiler, and write.
_ASKED = """
    GOVERSION GOROOT GOPATH GOMODCACHE GOMOD GOWORK GOOS GOARCH GOHOSTOS GOHOSTARCH GOFLAGS GOEXPERIMENT GOFIPS140
    GO111MODULE CGO_ENABLED GOAMD64 GOARM64 GOPROXY GOSUMDB GONOSUMDB GONOPROXY GOPRIVATE GOINSECURE
""".split()
_READ = ("GODEBUG", "GOCACHEPROG", "CC", "CXX", "CGO_CFLAGS", "CGO_CPPFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS")


@once
def go_env(context: ProbeContext) -> Dict[str, str]:
    """Return the settings that `go env` prints, or none on a host without Go."""
    program, folder = program_of(context, "go"), project_folder(context, "go.mod")
    if not program or not folder:
        return {}
    try:
        return dict(json.loads(ask(context, [program, "env", "-json", *_ASKED], folder)))
    except (ValueError, TypeError):
        raise StepError(f"`{program} env -json` did not print Go's settings") from None


def probe(context: ProbeContext) -> Optional[Fact]:
    if not project_folder(context, "go.mod"):
        return None
    environ, saved = context.full_environ, saved_settings(context.full_environ)
    settings = {name: environ.get(name) or saved.get(name, "") for name in (*_ASKED, *_READ)}
    settings.update(go_env(context))
    shipped = settings_in(settings["GOROOT"] + "/go.env").get("GOTOOLCHAIN", "local")
    settings["GOTOOLCHAIN"] = environ.get("GOTOOLCHAIN") or saved.get("GOTOOLCHAIN") or shipped
    work, module, local = (settings.pop(name) for name in ("GOWORK", "GOMOD", "GOVERSION"))
    work = "" if work == "off" else work
    return {
        "version": resolved_version(local, settings["GOTOOLCHAIN"], read_text(work or module)) if local else None,
        "settings": {name: context.scrub(value) for name, value in sorted(settings.items()) if value},
        "saved": sorted(name for name in settings if saved.get(name) and not environ.get(name)),
        "workspace": _workspace(context, work) if work else None,
    }


def is_too_old(context: ProbeContext) -> bool:
    """Return whether go.mod asks for a later series than this Go is, or would switch to."""
    version = (probe(context) or {}).get("version")
    least = re.search(r"(?m)^go\s+(\d\S*)", read_text(go_env(context).get("GOMOD", "")))
    return bool(version and least and _sort_key("go" + version)[:2] < _sort_key("go" + least.group(1))[:2])


def resolved_version(local: str, choice: str, manifest: str) -> str:
    """Follow Go's choice of a tool chain. Go itself would answer by downloading it."""
    candidates = [local.split()[0]]
    if _sort_key(candidates[0]) >= _sort_key("go1.21"):
        first, _, mode = choice.partition("+")
        candidates = [first] if first.startswith("go") else candidates
        named = dict(re.findall(r"(?m)^\s*(go|toolchain)\s+([\w.-]+)", manifest))
        if (mode or first) in ("auto", "path") and named.get("toolchain") != "default":
            least = named.get("go", "1")
            candidates += [named.get("toolchain", "go1"), "go" + re.sub(r"^1\.\d+$", r"\g<0>.0", least)]
    return re.sub(r"^go|-X:.*", "", max(candidates, key=_sort_key))


def _sort_key(version: str) -> Tuple[int, ...]:
    found = re.match(r"go(\d+)(?:\.(\d+))?(?:\.(\d+)|rc(\d+))?", version)
    if not found:
        return (1 << 30,)  # a development build, which Go takes to be the newest of its series
    major, minor, patch, candidate = found.groups()
    return int(major), int(minor or 0), int(patch) if patch else -1, int(candidate or 0)


def _workspace(context: ProbeContext, path: str) -> Fact:
    """Describe a go.work. Its digest leaves out comments, and how it spells the way to the checkout."""
    worktree = worktree_of(context)
    folder = os.path.dirname(path)

    def relative(word: str) -> str:
        is_path = word.startswith((".", "/"))
        return os.path.relpath(os.path.realpath(os.path.join(folder, word)), worktree.root) if is_path else word

    lines = (re.sub(r'//.*|["()]|^\s*(use|replace)\b', "", line).split() for line in read_text(path).split("\n"))
    entries = sorted(" ".join(map(relative, words)) for words in lines if words and words[0] not in ("go", "toolchain"))
    shown = worktree.shown(in_real_folder(path))
    return {
        "path": shown,
        "digest": hashing.digest_of(os.fsencode(context.scrub("\n".join(entries)))),
        "is_in_tree": shown in worktree.files,
    }


class GoProber(Prober):
    probes = {"go": probe}

    def tool_identity(self, context: ProbeContext, path: str) -> Optional[str]:
        """Read Go's release from its file, as `go version` would write its telemetry counters."""
        if os.path.basename(path) != "go" or is_stub(path):
            return None
        root = os.path.dirname(os.path.dirname(os.path.realpath(path)))
        release = re.match(r"go(\d\S*)", read_text(root + "/VERSION"))
        return "go " + release.group(1) if release else None


PART = GoProber()
