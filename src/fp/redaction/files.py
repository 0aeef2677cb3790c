"""The secrets in a file that is for them, such as .env."""

import codecs
import re
from typing import Container, Iterator, List, Tuple

from fp.redaction.known import secrets_in_setting, worth_masking
from fp.redaction.names import is_secret_option, is_secret_variable
from fp.util.text import decode

# NAME=value, `name: value` and `"name": "value"`; a quoted value may take several lines
_SETTING = (
    r"""(?m)^[ \t"'{-]*(?:export[ \t]+|//\S*:)?([\w.-]+)["']?[ \t]*[=:][ \t]*"""
    r"""(?:"((?:\\.|[^"\\])*)"|['`]([^'`]*)['`]|(.*))"""
)
_NETRC = r"(?:^|\s)password\s+(\S+)"
_PGPASS = r"(?m)^[^#:\s=]+:(?:\d+|\*):[^:\n]+:[^:\n]+:(.+)"
_IN_JSON = r""""([\w.-]+)"\s*:\s*"((?:\\.|[^"\\])*)"()()"""  # anywhere in a line, with the groups of _SETTING
_WORDS = r"[a-z_-]+\d{0,2}"


def decode_secrets(data: bytes) -> str:
    """Return the text of a file of secrets, however it was saved. Refusing the file would leave them unmasked."""
    if b"\0" in data[:2] and not data.startswith(codecs.BOM_UTF32_BE):  # UTF-16 without its mark
        data = (codecs.BOM_UTF16_LE if data[0] else codecs.BOM_UTF16_BE) + data
    return decode(data, "replace")


def values_in_file(text: str, public: Container[str], may_be_one_value: bool = False) -> List[str]:
    """Return the secrets in a file that is for them. A value that looks random is one, whatever its name.

    A word that is `public`, or that the file also uses openly, is not: a test database's password is often its name.
    """
    found = {*re.findall(_NETRC, text), *re.findall(_PGPASS, text), *re.findall(r"(?m)^[A-Za-z\d+/=]{40,}$", text)}
    if may_be_one_value and re.fullmatch(r"[^\s#{][^\n]*", text.strip()):  # as Docker and Kubernetes keep them
        found.add(text.strip())
    in_the_open = set()
    for name, value in _settings(text):
        found.update(secrets_in_setting(name, value))
        if is_secret_option(name) or (_looks_random(value) and not re.search(r"\s|://|^[/.~]", value)):
            found.add(value)
        elif not is_secret_variable(name) and re.fullmatch(_WORDS, value):
            in_the_open.add(value)
    found.update(re.findall(r"://\S*/((?=[a-z]*\d)[\da-z]{24,})(?![^\s/\"'])", text))  # a key in a URL's path
    # Programs differ in what they make of a `#`, a `${NAME}` and other bytes than ASCII. The rest gets printed.
    found.update(part for value in list(found) for part in re.split(r"#|\$\{\w+\}|[^\0-~]", value))
    words = (value for value in found if value not in in_the_open and value not in public)
    return worth_masking(value for value in words if not re.fullmatch(r"\$\{?\w+\}?", value))


def _looks_random(value: str) -> bool:
    """Return whether 12 or more characters have digits in two places, or digits and both cases."""
    parts = re.findall(r"[A-Za-z\d]{12,}", value)
    return any(re.search(r"\d[A-Za-z]+\d|^(?=.*\d)(?=.*[a-z])(?=.*[A-Z])", part) for part in parts)


def _settings(text: str) -> Iterator[Tuple[str, str]]:
    for name, double, single, bare in re.findall(_SETTING, text) + re.findall(_IN_JSON, text):
        yield name, double or single or re.sub(r"\s+#.*|,?\s*$", "", bare)
        if "\\" in double:
            yield name, re.sub(r"\\(.)", lambda escape: escape.group(1).replace("n", "\n"), double)
    yield from (("", line) for line in text.split() if "://" in line)
