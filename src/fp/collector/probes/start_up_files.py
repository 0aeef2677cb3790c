"""Finds the line of a shell's start-up file that sets each variable. No value is kept."""

import glob
import os
import re
from typing import Dict

from fp.collector.context import ProbeContext
from fp.util.files import read_text, with_tilde

MOST_FILES = 60
# In the order in which a login reads them, so that the last to set a variable is named.
_FILES = """
    /etc/environment ~/.pam_environment ~/.ssh/environment /etc/profile /etc/profile.d/*.sh /etc/bash.bashrc
    ~/.profile ~/.bash_login ~/.bash_profile ~/.bashrc ~/.zshenv ~/.zprofile ~/.zshrc ~/.cshrc ~/.tcshrc
    ~/.config/fish/conf.d/*.fish ~/.config/fish/config.fish
""".split()
_SETS = re.compile(r"(?:^|\s)([A-Za-z_]\w*)=|\b(?:setenv|set(?: +-\w+)+) +(\w+)")
_SOURCES = re.compile(r"""(?:^|[\s;&])(?:\.|source) +["']?(~|\$HOME|\$\{HOME\}|(?=/))(/[^\s;"'$]+)""")


def places_of_variables(context: ProbeContext) -> Dict[str, str]:
    """Return `FILE:LINE` for each variable of this login that such a file sets."""
    home = glob.escape(context.home)
    files = [path for pattern in _FILES for path in sorted(glob.glob(pattern.replace("~", home)))]
    places = {}
    for path in files:
        shown = with_tilde(path, context.home)
        for number, line in enumerate(read_text(path).splitlines(), 1):
            code = line.partition("#")[0]
            for name in map("".join, _SETS.findall(code)):
                if name in context.environ:
                    places[name] = f"{shown}:{number}"
            for start, rest in _SOURCES.findall(code):
                sourced = (context.home if start else "") + rest
                if sourced not in files and len(files) < MOST_FILES and os.path.isfile(sourced):
                    files.append(sourced)
    return places
