"""Phrases that many findings share."""

from fp.checks.model import Change, Side


def whereabouts(change: Change, base: Side, side: Side) -> str:
    """Say on which side something is. It completes a sentence such as "PATH is set ..."."""
    return f"{side.place}, but not on {base.name}" if change == "added" else f"on {base.name}, but not {side.place}"


def difference(change: Change, base: Side, side: Side) -> str:
    """Say how a file, or the like, differs. It completes a sentence that begins with its name."""
    if change == "changed":
        return differs(base)
    if base.is_earlier:
        return "appeared" if change == "added" else "went"
    return f"is {whereabouts(change, base, side)}"


def differs(base: Side) -> str:
    return "changed" if base.is_earlier else f"differs from {base.name}'s"
