"""A check, a finding, and the side that they are about."""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal

from fp.collector.borrow import mover
from fp.receipts.facts import Snapshot
from fp.receipts.model import Receipt, Stored
from fp.receipts.objects import Listing, Objects

Severity = Literal["stop", "unknown", "warn", "info"]
SEVERITIES: tuple[Severity, ...] = ("stop", "unknown", "warn", "info")  # worst first
Change = Literal["added", "removed", "changed"]  # from the baseline to the side that is judged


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
    change: Change | None = None
    accepted: str | None = None  # the inventory's reason
    parts: tuple["Finding", ...] = ()  # the first of the findings that were folded into this one
    count: int = 1

    @property
    def is_shown(self) -> bool:
        """Whether a report shows it without --all."""
        return self.severity != "info" or self.check.is_note


@dataclass(frozen=True)
class Check:
    name: str
    severity: Severity
    meaning: str
    advice: str
    many: str = ""  # how to say that there are many, as in "{} files differ"; else they are not folded
    fold_over: int = 3
    stops_if_audited: bool = False
    is_note: bool = False  # an `info` that is shown without --all, since it says what was not looked at

    declared: ClassVar[list["Check"]] = []

    def __post_init__(self) -> None:
        self.declared.append(self)

    def __call__(
        self,
        subject: str,
        summary: str,
        baseline: object = None,
        observed: object = None,
        *,
        cause: str | None = None,
        change: Change | None = None,
        advice: str | None = None,
    ) -> Finding:
        old, new = (None if value is None else str(value) for value in (baseline, observed))
        return Finding(self, self.severity, subject, summary, advice or self.advice, old, new, cause, change)


@dataclass(frozen=True)
class Side:
    """One receipt, ready to be judged."""

    name: str  # what summaries call it
    stored: Stored
    objects: Objects
    # With --verify-wheels: by package, the files of its locked wheel, or why there is none.
    wheels: Mapping[str, Listing | str] = field(default_factory=dict)
    place: str = "here"  # how summaries point to it, when it is the side that is judged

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


def change_of(in_base: object, in_side: object) -> Change:
    return "changed" if in_base and in_side else "added" if in_side else "removed"


def whereabouts(change: Change, base: Side, side: Side) -> str:
    """Say on which side something is. It completes a sentence such as "PATH is set ..."."""
    return f"{side.place}, but not on {base.name}" if change == "added" else f"on {base.name}, but not {side.place}"


def difference(change: Change, base: Side, side: Side) -> str:
    """Say how a file, or the like, differs. It completes a sentence that begins with its name."""
    return f"differs from {base.name}'s" if change == "changed" else f"is {whereabouts(change, base, side)}"


def some(names: Iterable[str], most: int = 4) -> str:
    """The first few, and how many more there are."""
    names = list(names)
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def differing(base: Mapping[str, object], other: Mapping[str, object]) -> list[str]:
    return sorted(key for key in base.keys() | other.keys() if base.get(key) != other.get(key))
