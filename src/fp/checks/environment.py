"""Environment variables."""

import os
import re
from collections.abc import Iterator

from fp.checks.findings import Check, Finding, Side
from fp.collector.probes.environment import BEHAVIOUR
from fp.collector.redact import MASK
from fp.collector.secret_names import is_secret_variable

BEHAVIOUR_CHANGED = Check(
    "env.behaviour",
    "stop",
    "A variable differs that changes what Python, Node or the tests do.",
    "Unset it, or set it alike on both sides. If the project needs it, put it in the project's configuration.",
)
WATCHED = Check(
    "env.watched",
    "stop",
    "A variable of `watch_env` differs.",
    "Set it alike on both sides; `init` can do that for a host.",
    many="{} watched variables differ",
    fold_over=8,
)
ONE_SIDED = Check(
    "env.one_sided",
    "warn",
    "A variable is set on one side only.",
    "If the tests read it, set it on both sides and add it to `watch_env`. If not, accept it.",
    many="{} variables are set on one side only",
)
SECRET = Check(
    "env.secret",
    "warn",
    "A secret-looking variable is set on a remote host. Its value was not read.",
    "Take it off the box, and rotate it.",
    many="{} secret-looking variables are set",
    fold_over=1,
)
MASKED = Check(
    "env.masked",
    "warn",
    "A recorded value is the same on both sides, apart from a part that looks like a credential.",
    "Accept it if only the credential can differ.",
)
SESSION = Check(
    "env.session",
    "info",
    "A variable of the login, terminal, editor or version manager is on one side only, or is judged by its effect.",
    "Nothing to do.",
    many="{} variables of the login differ",
)
NO_VALUE = Check(
    "env.no_value",
    "unknown",
    "A variable of `watch_env` is set on both sides, but looks like a secret or was not watched at the time.",
    "Sweep again; or take it out of `watch_env` if it is a secret.",
)

_SESSION_NAMES = re.compile(
    r"""(?x)
    (SSH|XDG|LC|FP|DBUS|GPG|GIT|SUDO|TMUX|VSCODE|ITERM|KITTY|WEZTERM|ALACRITTY|GHOSTTY|KONSOLE|GNOME|KDE|GTK|QT|VTE
     |WAYLAND|WSL2?|WT|XPC|SYSTEMD|PYENV|NVM|FNM|VOLTA|ASDF|MISE|CONDA|_CE|_CONDA|MAMBA|HOMEBREW|DIRENV|ZSH|P9K|_P9K
     |STARSHIP|ATUIN|FZF|BAT|NVIM|VIM|EMACS|BASH_FUNC|KUBERNETES|TERM|TERMINAL|DESKTOP|GDM|GIO|GJS|MEMORY_PRESSURE)(_.*)?
    |__.*|_|_OLD_VIRTUAL_.*|LESS.*|HIST.*|PS[1-4]|PROMPT.*|LS_?COLORS|(CLI|NO_|FORCE_|PY_)COLORS?(_FORCE)?|COLOR(TERM|FGBG)
    |USER(NAME)?|LOGNAME|HOME|MAIL|SHELL|SHLVL|(OLD)?PWD|PATH|(MAN|INFO|F)PATH|TMPDIR|TZ|LANG(UAGE)?|COLUMNS|LINES|STY
    |HOST(NAME|TYPE)?|OSTYPE|MACHTYPE|VENDOR|GROUP|REMOTEHOST|MOTD_SHOWN|EDITOR|VISUAL|(MAN)?PAGER|BROWSER|DISPLAY
    |XAUTHORITY|XMODIFIERS|WINDOW(ID|PATH)?|TERMINFO(_DIRS)?|TERMCAP|SESSION_MANAGER|GDMSESSION|COMMAND_MODE|ZDOTDIR
    |SECURITYSESSIONID|LaunchInstanceID|INVOCATION_ID|JOURNAL_STREAM|MANAGERPID|DEBIAN_FRONTEND|DEBUGINFOD_URLS
    |INSIDE_EMACS|VIRTUAL_ENV(_.*)?|UV|UV_RUN_RECURSION_DEPTH|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|PYCACHEPREFIX
    |STARTUP|FAULTHANDLER|BREAKPOINT|_HISTORY|_BASIC_REPL|_COLORS)
    """
)
_OFF_WHEN_ZERO = ("PYTHONOPTIMIZE", "PYTHONNOUSERSITE")


def effective_value(side: Side, name: str) -> str | None:
    """As Python and pytest take it: empty is unset, and paths are this machine's."""
    value = side.facts.environment.values.get(name) if side.facts.environment else None
    if name in BEHAVIOUR and (not value or (value == "0" and name in _OFF_WHEN_ZERO) or value == "random"):
        return None
    if value and name.endswith("PATH"):
        value = os.pathsep.join(dict.fromkeys(entry.rstrip("/") or entry for entry in value.split(os.pathsep)))
    return value and side.neutral(value)


def alone(side: Side) -> Iterator[Finding]:
    if side.facts.environment and side.receipt.connection.via != "local":
        for name in side.facts.environment.names:
            if not _SESSION_NAMES.fullmatch(name) and is_secret_variable(name):
                yield SECRET(name, f"{name} is set, and looks like a secret", cause=f"variable {name}")


def compare(base: Side, side: Side) -> Iterator[Finding]:
    ours, theirs = base.facts.environment, side.facts.environment
    if not ours or not theirs:
        return
    watched, our_names, their_names = {*ours.watched, *theirs.watched}, set(ours.names), set(theirs.names)
    for name in sorted(our_names | their_names):
        on_both, cause = name in our_names and name in their_names, f"variable {name}"
        if name in watched and on_both and (name not in ours.values or name not in theirs.values):
            yield NO_VALUE(name, f"{name} is watched, but its value is not on record for both sides")
        elif name in watched or name in BEHAVIOUR:
            old, new = (_shown(one, name) for one in (base, side))
            if old != new:
                check = WATCHED if name in watched else BEHAVIOUR_CHANGED
                summary = f"{name} is {_quoted(new)}; on {base.name} it is {_quoted(old)}"
                yield check(name, summary, old, new, cause=cause)
            elif MASK in (new or ""):
                yield MASKED(name, f'{name} is "{new}" on both sides, and the masked part cannot be compared')
        elif not on_both:
            where = f"here, but not on {base.name}" if name in their_names else f"on {base.name}, but not here"
            check = SESSION if _SESSION_NAMES.fullmatch(name) else ONE_SIDED
            yield check(name, f"{name} is set {where}", cause=cause)


def _shown(side: Side, name: str) -> str | None:
    environment = side.facts.environment
    is_withheld = environment and name in environment.names and name not in environment.values
    return "(set)" if is_withheld else effective_value(side, name)


def _quoted(value: str | None) -> str:
    return "not set" if value is None else f'"{value}"'
