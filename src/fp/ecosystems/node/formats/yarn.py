"""yarn.lock. Yarn 2 and later, called Berry, write YAML; Yarn 1 has a format of its own."""

import re

from fp.ecosystems.locks import Lock
from fp.ecosystems.node.formats import yarn_berry, yarn_classic


def parse(text: str) -> Lock:
    is_berry = re.search(r"(?m)^__metadata:", text) is not None
    return yarn_berry.parse(text) if is_berry else yarn_classic.parse(text)
