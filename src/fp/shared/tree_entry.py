"""One file in a tree's listing, which is written as "MODE SHA256", or with a second SHA256 after that."""

from typing import NamedTuple


class TreeEntry(NamedTuple):
    mode: str
    digest: str
    plain_digest: str  # with CRLF as LF

    @classmethod
    def parse(cls, text: str) -> "TreeEntry":
        mode, _, digests = text.partition(" ")
        return cls(mode, digests.partition(" ")[0], digests.rpartition(" ")[2])
