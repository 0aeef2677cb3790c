"""Shortens Python source for a slow link. Parsing it with `ast` would add to the time of every command."""

import re

_PIECES = re.compile(
    r"""
      (?P<string> "{3}(?:\\.|[^\\])*?"{3} | '{3}(?:\\.|[^\\])*?'{3} | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' )
    | [ ]{2}\#[^\n]*
    | \)[ ]->[ ][^\n#]*:(?=\n|[ ]{2}\#)
    | (?:\n[ ]*\#[^\n]*|\n(?=\n))* \n(?P<indent>[ ]*) (?P<docstring>"{3}[A-Z`(a-z].*?"{3}(?=\n))?
    """,
    re.VERBOSE | re.DOTALL,
)


def lean(source: str) -> str:
    """Leave out what only a reader needs. This relies on ruff's formatting, and a test checks it for every file."""

    def shorten(found: re.Match[str]) -> str:
        if found["indent"] is not None:
            return "\n" + " " * (len(found["indent"]) // 4) + '""' * bool(found["docstring"])
        return found["string"] or ("):" if found[0][0] == ")" else "")

    return _PIECES.sub(shorten, "\n" + source)
