"""The result of `fp explain`."""

from typing import Literal

from msgspec import Struct

from fp.documents.report import ReportedFinding

Role = Literal["good", "bad"]
ExplainVerdict = Literal["explained", "unexplained", "flaky"]


class Experiment(Struct, frozen=True, kw_only=True):
    """One run of one side. `changed` names what it was given of the other side's."""

    side: Role
    host: str
    changed: list[str]
    ending: str


class Explanation(Struct, frozen=True, kw_only=True):
    """Which difference flips the outcome. `breaks_good` and `mends_bad` are null where they could not be tried."""

    schema: Literal["fp.explanation/1"] = "fp.explanation/1"
    verdict: ExplainVerdict
    reason: str
    good: str
    bad: str
    causes: list[ReportedFinding]
    breaks_good: bool | None
    mends_bad: bool | None
    suspects: list[ReportedFinding]
    experiments: list[Experiment]
    bad_host: str = ""
