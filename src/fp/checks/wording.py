"""Phrases that many findings share."""

from fp.checks.model import Change, Side


def whereabouts(change: Change, base: Side, side: Side) -> str:
    """Say on which side something is. It completes a sentence such as "PATH is set ..."."""
    return f"{side.place}, but not on {base.name}" if change == "added" else f"on {base.name}, but not {side.place}"


def difference(change: Change, base: Side, side: Side) -> str:
    """Say how a file, or the like, differs. It completes a sentence that begins with its name."""
    if base.is_earlier:
        return {"added": "appeared", "removed": "went", "changed": "changed"}[change]
    return f"differs from {base.name}'s" if change == "changed" else f"is {whereabouts(change, base, side)}"
