"""The time, zone and locale that a process gets, whatever the variables that set them are called."""

import locale
import os
import re
import time
from typing import Optional, Tuple

from fp.collector.context import Fact, ProbeContext
from fp.util.files import read_text
from fp.util.text import utc_time

_CATEGORIES = {
    "ctype": locale.LC_CTYPE,
    "collate": locale.LC_COLLATE,
    "numeric": locale.LC_NUMERIC,
    "time": locale.LC_TIME,
}
# Noon on 15 January and 15 July 2025. Fixed, so that receipts of different days compare.
_WINTER, _SUMMER = 1736942400, 1752580800


def probe(context: ProbeContext) -> Fact:
    time.tzset()
    now = time.time()
    effective = {name: _effective(category) for name, category in _CATEGORIES.items()}
    return {
        "utc": utc_time(now),
        "zone": time.localtime(now).tm_zone,
        "offset": time.localtime(now).tm_gmtoff,
        "january_offset": time.localtime(_WINTER).tm_gmtoff,
        "july_offset": time.localtime(_SUMMER).tm_gmtoff,
        "localtime": os.readlink("/etc/localtime") if os.path.islink("/etc/localtime") else None,
        "locale": {name: value for name, (value, _) in effective.items()},
        "encoding": effective["ctype"][1],
        "zone_data": _zone_data(context.environ.get("TZDIR") or "/usr/share/zoneinfo"),
    }


def _zone_data(folder: str) -> Optional[str]:
    """Return the release of the zone database, or None if there is none."""
    if not os.path.exists(folder + "/Europe/Paris"):
        return None
    release = re.search(r"\d{4}[a-z]", read_text(folder + "/+VERSION") or read_text(folder + "/tzdata.zi")[:40])
    return release.group() if release else "of an unknown release"


def _effective(category: int) -> Tuple[str, str]:
    """Return the locale's name and its encoding. One that is not installed acts as C."""
    previous = locale.setlocale(category)
    try:
        name = locale.setlocale(category, "")
    except locale.Error:
        name = locale.setlocale(category, "C")
    encoding = locale.nl_langinfo(locale.CODESET)
    locale.setlocale(category, previous)
    return name, encoding
