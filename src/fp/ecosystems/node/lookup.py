"""Where Node looks for a package."""

from collections.abc import Iterator


def places_for(folder: str, name: str, top: str = "") -> Iterator[str]:
    """Yield each path at which code in `folder` would find `name`, nearest first, going no higher than `top`."""
    while True:
        if not folder.endswith("node_modules/"):
            yield f"{folder}node_modules/{name}"
        if len(folder) <= len(top):
            return
        folder = folder[: folder.rfind("/", 0, -1) + 1]
