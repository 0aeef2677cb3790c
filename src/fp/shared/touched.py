"""Something outside the checkout that a command used, or looked for."""

from typing import NamedTuple, Optional

KINDS = VARIABLE, FILE, PROGRAM, LIBRARY, ADDRESS = "variable", "file", "program", "library", "address"


class Touched(NamedTuple):
    """A file's name starts with `~/` in the home and with `../` above the checkout, so it is the same on any host."""

    kind: str
    name: str
    in_test: bool = False  # a test touched it, and not only the runner. Only pytest says.
    is_there: Optional[bool] = None  # None if fp cannot tell, as for the address of another machine
    digest: str = ""  # none for a folder, or for a file that may hold secrets
    path: str = ""  # of a program or a library, with links resolved
    version: str = ""

    @property
    def key(self) -> str:
        return f"{self.kind} {self.name}"
