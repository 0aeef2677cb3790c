"""A check, a finding, and the side that they are about."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from fp.collector.borrow import mover
from fp.receipts.facts import Snapshot
from fp.receipts.model import Receipt, Stored
from fp.receipts.objects import Listing, Objects

Severity = Literal["stop", "unknown", "warn", "info"]
SEVERITIES: tuple[Severity, ...] = ("stop", "unknown", "warn", "info")  # worst first


@dataclass(frozen=True)
class Finding:
    check: "Check"
    severity: Severity
    subject: str
    summary: str
    advice: str
    baseline: str | None = None
    observed: str | None = None
    cause: str | None = None  # of the findings with one cause, only the worst is kept
    accepted: str | None = None  # the inventory's reason
    parts: tuple["Finding", ...] = ()  # the first of the findings that were folded into this one
    count: int = 1


@dataclass(frozen=True)
class Check:
    name: str
    severity: Severity
    meaning: str
    advice: str
    many: str = ""  # how to say that there are many, as in "{} files differ"; else they are not folded
    fold_over: int = 3
    stops_if_audited: bool = False

    def __call__(
        self,
        subject: str,
        summary: str,
        baseline: object = None,
        observed: object = None,
        *,
        cause: str | None = None,
        advice: str | None = None,
    ) -> Finding:
        values = (None if value is None else str(value) for value in (baseline, observed))
        return Finding(self, self.severity, subject, summary, advice or self.advice, *values, cause=cause)  # type: ignore[arg-type,misc]


@dataclass(frozen=True)
class Side:
    """One receipt, ready to be judged."""

    name: str  # what summaries call it
    stored: Stored
    objects: Objects
    # With --verify-wheels: by package, the files of its locked wheel, or why there is none.
    wheels: Mapping[str, Listing | str] = field(default_factory=dict)

    @property
    def receipt(self) -> Receipt:
        return self.stored.receipt

    @functools.cached_property
    def facts(self) -> Snapshot:
        return self.receipt.subject

    @property
    def platform(self) -> tuple[str | None, ...]:
        system = self.facts.system
        return (system.os, system.architecture, (system.libc or "").partition(" ")[0]) if system else ()

    @property
    def folder(self) -> str:
        """The workdir, relative to the checkout: "" or a path that ends in a slash."""
        system, tree = self.facts.system, self.facts.tree
        if system and tree and system.workdir and system.workdir.startswith(tree.root + "/"):
            return system.workdir[len(tree.root) + 1 :] + "/"
        return ""

    def neutral(self, text: str) -> str:
        """Without the paths in which two honest machines differ."""
        system, tree = self.facts.system, self.facts.tree
        places = [(system.home, "<home>")] if system and system.home else []
        return mover(places + ([(tree.root, "<checkout>")] if tree else []))(text)


def some(names: Iterable[str], most: int = 4) -> str:
    """The first few, and how many more there are."""
    names = list(names)
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def differing(base: Mapping[str, object], other: Mapping[str, object]) -> list[str]:
    return sorted(key for key in base.keys() | other.keys() if base.get(key) != other.get(key))
