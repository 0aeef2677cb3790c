"""Makes any text safe to show on a terminal."""

import re

# Control characters, those that reorder or hide text, and the stand-ins for bytes that are not UTF-8.
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U0010ff80-\U0010ffff]"
)


def printable(text: str, keep: str = "") -> str:
    """Spell out each character that a terminal would act on, except those in `keep`."""

    def spell(match: "re.Match[str]") -> str:
        code = ord(match.group())
        if match.group() in keep:
            return match.group()
        is_byte = code >= 0x10FF80 or 0xDC80 <= code <= 0xDCFF
        return f"\\x{code & 0xFF:02x}" if is_byte else ascii(match.group())[1:-1]

    return _UNPRINTABLE.sub(spell, text)
