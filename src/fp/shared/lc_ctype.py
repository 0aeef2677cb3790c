"""The variables as the login set them. In a C locale, Python adds an LC_CTYPE of its own.

An `lc_ctype` is "" if the shell had none, else "=" and its value.
"""

import os
from typing import Dict


def lc_ctype_at_start() -> str:
    try:
        with open("/proc/self/environ", "rb") as file:
            initial = os.fsdecode(file.read()).split("\0")
    except OSError:
        initial = [name + "=" + value for name, value in os.environ.items()]
    return next((entry[len("LC_CTYPE") :] for entry in initial if entry.startswith("LC_CTYPE=")), "")


def restore_lc_ctype(lc_ctype: str) -> None:
    os.environ.pop("LC_CTYPE", None)
    if lc_ctype:
        os.environ["LC_CTYPE"] = lc_ctype[1:]


def login_environment(lc_ctype: str) -> Dict[str, str]:
    restore_lc_ctype(lc_ctype)
    return {name: value for name, value in os.environ.items() if not name.startswith("FP_STAGE_")}
