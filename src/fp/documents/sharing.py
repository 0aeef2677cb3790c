"""The results of `fp publish` and `fp hook`."""

from typing import Literal

from msgspec import Struct

from fp.documents.gate import GateResult
from fp.documents.receipts import ReceiptSummary


class Publication(Struct, kw_only=True):
    """What was published. `ref` is null if nothing was, and `is_new` is false if the remote had it already."""

    schema: Literal["fp.publication/1"] = "fp.publication/1"
    remote: str
    commit: str
    ref: str | None = None
    is_new: bool = False
    receipts: list[ReceiptSummary] = []
    review_count: int = 0
    readable: list[str] = []  # what anyone who can fetch learns from it
    pruned: list[str] = []  # refs
    gate: GateResult | None = None  # for a pull request
    comment_url: str | None = None


class HookResult(Struct, frozen=True, kw_only=True):
    """A hook that was installed or removed. `changed` is false if the file was as wanted already."""

    schema: Literal["fp.hook/1"] = "fp.hook/1"
    name: str
    path: str
    installed: bool
    changed: bool
    notes: list[str] = []
