"""Converts the output of five receipt scripts that people have already. What they lack is unknown."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from fp.project.file_kinds import dependency_kind
from fp.receipts.codec import Document
from fp.receipts.facts.snapshot import FACTS
from fp.receipts.model import SCHEMA, iso_time
from fp.redaction.redact import scrub, scrub_argv, scrub_file
from fp.util.errors import ReceiptError, reason_for
from fp.util.hashing import digest_of
from fp.util.text import NotTextError, decode

Converted = tuple[Document, dict[str, bytes]]


def from_json(document: dict[str, Any], name: str, modified: float) -> Converted | None:
    try:
        if document.get("schema") == "shell-receipt/v1":
            return _shell_receipt(document), {}
        if document.keys() >= {"argv", "exit_code", "git_head"}:
            return _run_receipt(document, name, modified), {}
    except (KeyError, TypeError, AttributeError, ValueError, IndexError, OverflowError) as error:
        raise ReceiptError(f"it looks like a script's receipt, but is damaged ({reason_for(error)})") from None
    return None


def from_text(text: str, name: str, modified: float) -> Converted | None:
    pairs = dict(re.findall(r"(?m)^(\w+)=(.*)", text))
    if pairs.keys() >= {"sys_version", "dist_sha256"}:
        return _agent_fingerprint(pairs, name, modified), {}
    words = dict(re.findall(r"(?m)^(\w+) (.*)", text))
    if words.keys() >= {"python", "platform", "env_names"}:
        return _workspace_fingerprint(words, text, name, modified), {}
    return None


def _receipt(script: str, host: str, when: float, facts: Document, digests: Mapping[str, str | None]) -> Document:
    # Even the facts that are here were observed only in part.
    unknown = dict.fromkeys(FACTS, f"{script} does not record that in full")
    return {
        "schema": SCHEMA,
        "kind": "snapshot",
        "host": scrub(host)[:255] or "unknown",
        "recorded_at": iso_time(datetime.fromtimestamp(when, UTC)),
        "complete": True,
        "connection": {"via": "file"},
        "converted_from": script,
        "digests": {recipe: value for recipe, value in digests.items() if re.fullmatch(r"[\w./+-]{1,64}", value or "")},
        "before": {topic: fact for topic, fact in facts.items() if fact} | {"unknown": unknown},
    }


def _moment(text: str | None, otherwise: float) -> float:
    try:
        return datetime.fromisoformat(text or "").timestamp()
    except (ValueError, OverflowError):
        return otherwise


def _system(platform: str, **more: object) -> Document:
    """Read the system from `platform.platform()`, as in "Linux-6.1.0-x86_64-with-glibc2.36"."""
    architecture = re.search(r"-(x86_64|amd64|aarch64|arm64|i[3-6]86|armv\w+|ppc64le|s390x|riscv64)\b", platform)
    libc = re.search(r"with-glibc([\d.]+)", platform)
    return {
        "os": {"macOS": "Darwin"}.get(name := platform.partition("-")[0], name) or None,
        "architecture": architecture and architecture[1],
        "libc": libc and f"glibc {libc[1]}",
        **more,
    }


def _python(version: str, **more: object) -> Document | None:
    match = re.match(r"\d+\.\d+\.\w+", version)
    return {"version": match[0], **more} if match else None


def _git(head: str, porcelain: str, count: int = 0, **more: object) -> Document | None:
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", head):
        return None
    lines = [line.strip().partition(" ") for line in porcelain.splitlines() if line.strip()]
    dirty = {scrub(path.strip()): "untracked" if state == "??" else "modified" for state, _, path in lines}
    dirty.pop(".receipts/", None)
    return {"commit": head, "tree": None, "dirty": dirty, "dirty_count": max(count, len(dirty)), **more}


def _shell_receipt(document: dict[str, Any]) -> Document:
    git = {key: value.get("stdout", "") for key, value in document["git"].items()}
    python = document["python"]
    remotes = {name: scrub(url) for name, url in re.findall(r"(?m)^(\S+)\s+(\S+) \(fetch\)", git.get("remote", ""))}
    system = _system(document["platform"], hostname=document["host"], uid=document["uid"], workdir=document["cwd"])
    about = {"implementation": python["implementation"].lower(), "soabi": python["soabi"], "path": python["executable"]}
    facts = {
        "system": system,
        "git": _git(git["head"], git["status"], remotes=remotes),
        "python": _python(python["version"], **about),
    }
    zone = "/".join(dict.fromkeys(document["tzname"]))
    digests = {"shell-receipt-tree": document["tree"]["sha256"], "zone-names": zone}
    return _receipt("receipt.sh", document["host"], _moment(document["utc"], 0), facts, digests)


def _run_receipt(document: dict[str, Any], name: str, modified: float) -> Document:
    argv = [str(word) for word in document["argv"]]
    argv = argv[1:] if argv[:1] == ["--"] else argv
    code = int(document["exit_code"])
    facts = {
        "system": _system(document.get("platform", ""), workdir=document.get("cwd")),
        "git": _git(document["git_head"], document.get("git_porcelain", "")),
        "python": _python(document.get("python", "")),
    }
    started = re.fullmatch(r"receipt-\w*-(\d{9,10})", name)
    host, when = ("unknown", float(started[1])) if started else (name, modified)
    receipt = _receipt("run_receipt.py", host, when, facts, {"lock first": document.get("lock_hash")})
    outcome = {"outcome": "exited", "exit_code": code} if code >= 0 else {"outcome": "signalled", "signal": -code}
    run = {"argv": scrub_argv(argv), "argv_masked": scrub_argv(argv) != argv, "seconds": document.get("elapsed_sec")}
    return receipt | {"kind": "run", "run": run | outcome}


def _agent_fingerprint(pairs: dict[str, str], name: str, modified: float) -> Document:
    changes = pairs.get("git_status_short", "")
    facts = {
        "system": _system(
            pairs.get("platform", ""), user=pairs.get("user"), shell=pairs.get("shell"), workdir=pairs.get("pwd")
        ),
        "git": _git(pairs.get("git_head", ""), "", int(changes) if re.fullmatch(r"[0-9]{1,9}", changes) else 0),
        "python": _python(pairs["sys_version"], path=pairs.get("sys_executable")),
    }
    when = _moment(pairs.get("utc"), modified)
    return _receipt("agent_env_fingerprint.py", name, when, facts, {"distributions": pairs["dist_sha256"]})


def _workspace_fingerprint(words: dict[str, str], text: str, name: str, modified: float) -> Document:
    facts = {"system": _system(words["platform"], workdir=words.get("cwd")), "python": _python(words["python"])}
    digests = {f"lock {path}": digest for path, digest in re.findall(r"(?m)^lock (\S+) (\w+)", text)}
    digests |= {"git-head": words.get("git", "").removeprefix("no-git"), "variable-names": words["env_names"]}
    return _receipt("workspace_fingerprint.py", name, modified, facts, digests)


def from_capture(files: Mapping[str, bytes], name: str, modified: float) -> Converted:
    """Convert the folder that capture-graph.sh writes."""
    if not files.keys() >= {"host.txt", "python.txt"}:
        raise ReceiptError("it is a folder, but not a capture: it lacks host.txt or python.txt")
    texts, unreadable = {}, {}
    for filename, data in files.items():
        try:
            texts[filename] = decode(data)
        except NotTextError as error:
            if not dependency_kind(filename):
                raise ReceiptError(f"its {filename} cannot be decoded: {error}") from None
            unreadable[filename] = str(error)
    from packaging.utils import canonicalize_name  # slow to import

    host = dict(re.findall(r"(?m)^(\w+)=(.*)", texts["host.txt"]))
    python = dict(re.findall(r"(?m)^(\w+) (.*)", texts["python.txt"]))
    pins = re.findall(r"(?m)^([\w.-]+)===?([\w.+!-]+)$", texts.get("pip-list.txt") or texts.get("pip-freeze.txt", ""))
    objects, locks = {}, {}
    for filename in sorted(filter(dependency_kind, texts)):
        scrubbed = scrub_file(texts[filename], handwritten=dependency_kind(filename) != "lock")
        data = files[filename] if scrubbed == texts[filename] else scrubbed.encode()
        objects[digest_of(data)], locks[filename] = data, digest_of(data)
    node = texts.get("node.txt", "").strip().lstrip("v")
    facts = {
        "system": _system(python.get("platform", ""), hostname=host.get("host"), user=host.get("who")),
        "python": _python(python.get("version", ""), path=python.get("executable")),
        "packages": pins and {"distributions": {canonicalize_name(n): {"name": n, "version": v} for n, v in pins}},
        "locks": {"files": locks, "unreadable": unreadable} if unreadable else {"files": locks},
    }
    when = _moment(host.get("utc"), modified)
    return _receipt("capture-graph.sh", host.get("host") or name, when, facts, {"node-version": node}), objects
