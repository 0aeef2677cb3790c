"""Which commit this is, and how the bytes on disk depart from it."""

from typing import Optional

from .. import redact
from ..checkout import checkout_of
from ..contents import contents_of
from ..recorder import Failure
from ..scene import Fact, Scene

MOST_DIRTY_PATHS = 200


def probe(scene: Scene) -> Optional[Fact]:
    checkout = checkout_of(scene)
    if checkout.git_failure:
        raise Failure(checkout.git_failure)
    if not checkout.repository:
        return None
    commit, tree, branch, shallow = checkout.head
    dirty = contents_of(scene).dirty
    tracked_first = sorted(dirty, key=lambda path: (dirty[path] == "untracked", path))
    return {
        "commit": commit,
        "tree": tree,
        "branch": branch,
        "shallow": shallow,
        "remotes": {
            key[len("remote.") : -len(".url")]: redact.scrub(url)
            for key, url in checkout.repository.settings().items()
            if key.startswith("remote.")
        },
        "submodules": checkout.submodules,
        "dirty": {path: dirty[path] for path in tracked_first[:MOST_DIRTY_PATHS]},
        "dirty_count": len(dirty),
    }
