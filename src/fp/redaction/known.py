"""The values that are known to be secret, from variables, and the forms in which they get printed."""

import json
import os
import re
from typing import Iterable, List, Mapping, Sequence, Set

from fp.redaction import redact
from fp.redaction.names import is_secret_variable

_TRIVIAL = {"password", "secret", "testing", "disabled", "enabled", "default", "changeme"}


def secret_values(environ: Mapping[str, str]) -> List[str]:
    """Return the values to mask, longest first."""
    return worth_masking(part for name, value in environ.items() for part in secrets_in_setting(name, value))


def secrets_in_setting(name: str, value: str) -> Set[str]:
    found = set(redact.masked_parts(value, redact.scrub_credentials(value)))
    if is_secret_variable(name) and not (value.startswith("/") and os.path.exists(value)):
        found.update([value], (line for line in value.splitlines() if len(line) >= 16 and "-----" not in line))
    return found


def worth_masking(values: Iterable[str]) -> List[str]:
    return sorted(
        {value for value in values if len(value) >= 6 and value.lower() not in _TRIVIAL}, key=len, reverse=True
    )


def distinctive(values: Sequence[str]) -> List[str]:
    """Return those that are masked in arguments and names too, where a password such as "postgres" is a word."""
    return [value for value in values if not re.fullmatch(r"[a-z]{1,10}", value)]


def as_printed(values: Sequence[str]) -> List[str]:
    """Return the values, and what `repr`, JSON and a URL make of each."""
    forms = set(values)
    for value in values:
        data = os.fsencode(value)
        forms.update(text[1:-1] for text in (repr(value), repr(data)[1:], json.dumps(value), repr(repr(value)[1:-1])))
        forms.add(re.sub(rb"[^\w.~-]", lambda byte: b"%%%02X" % ord(byte.group()), data).decode())
    return sorted(forms, key=len, reverse=True)
