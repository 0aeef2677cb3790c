"""What both the hosts and the controller know of package ecosystems."""

import re


def normalise(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


# These patch files after RECORD is written, or leave RECORD out.
SYSTEM_INSTALLERS = ("debian", "rpm", "system")
REPACKAGERS = ("conda", *SYSTEM_INSTALLERS)
