"""The results of `fp review`, kept for the gate's pull-request block. The evidence for each is its receipts."""

import contextlib
from collections.abc import Iterator
from datetime import datetime

import msgspec

from fp.documents.review import Review
from fp.store.index import time_key
from fp.store.store import Store

FOLDER = "reviews"


def put_review(store: Store, review: Review) -> None:
    name = f"{time_key(datetime.fromisoformat(review.reviewed_at))}_{review.tree[:8]}.json"
    store.backend.write(f"{FOLDER}/{name}", msgspec.json.encode(review))


def reviews_of(store: Store, tree: str) -> Iterator[Review]:
    """Yield those of one content, newest first. One that is damaged is as good as none."""
    for name in sorted(store.backend.names(FOLDER), reverse=True) if store.has_own_reviews else ():
        if name.endswith(f"_{tree[:8]}.json"):
            with contextlib.suppress(msgspec.DecodeError):
                review = msgspec.json.decode(store.backend.read(f"{FOLDER}/{name}") or b"", type=Review)
                yield from [review] if review.tree == tree else []


def witnessed_reviews(store: Store, tree: str) -> Iterator[Review]:
    """A review counts if its runs are in the store, and were witnessed."""
    for review in reviews_of(store, tree):
        entries = [store.entry_of(run.receipt or "") for run in review.runs]
        if all(entry and any(one.witnessed for one in store.readable(entry)) for entry in entries):
            yield review
