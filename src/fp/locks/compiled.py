"""Cargo.lock, go.mod and go.sum. They are compared between hosts, and not with what is installed."""

import re
import tomllib

from fp.locks.model import Lock, Locked, LockError, require_format


def parse_cargo(text: str) -> Lock:
    document = tomllib.loads(text)
    require_format(document.get("version", 1), 4)
    packages = (
        Locked(table["name"], table["version"], source=table.get("checksum") or table.get("source", ""))
        for table in document.get("package", [])
    )
    return Lock("cargo", tuple(packages), "cargo fetch --locked")


def parse_go_sum(text: str) -> Lock:
    packages = []
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.split()
        if fields and len(fields) != 3:
            raise LockError(f"line {number} does not have a module, a version and a hash")
        if fields:
            packages.append(Locked(fields[0], fields[1].removesuffix("/go.mod"), source=fields[2]))
    return Lock("go", tuple(packages), "go mod download")


def parse_go_mod(text: str) -> Lock:
    required: dict[str, str] = {}
    replaced: dict[str, str] = {}
    block = None
    for line in text.split("\n"):
        words = re.sub(r"//.*", "", line).replace('"', "").split()
        if words[-1:] == ["("] or words == [")"]:
            block = words[0] if words[-1] == "(" else None
        elif words:
            verb, *rest = [block, *words] if block else words
            if verb == "require":
                required[rest[0]] = rest[1]
            elif verb == "replace":
                replaced[rest[0]] = " ".join(rest[rest.index("=>") :])
            elif verb in ("go", "toolchain"):
                required[verb] = rest[0]
    packages = (Locked(name, f"{version} {replaced.get(name, '')}".strip()) for name, version in required.items())
    return Lock("go", tuple(packages), "go mod download")
