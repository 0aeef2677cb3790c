"""Takes secrets out, before anything is sent or hashed.

Each function builds on the one before: `scrub_urls`, then `scrub` for a value or a command line, then
`scrub_argv` and `scrub_file`. `known` is always a list of values from `secret_values`.
"""

import os
import re
from typing import Any, List, Mapping, Sequence

from fp.shared.redaction.names import is_secret_option, is_secret_variable

MASK = "***"

_TRIVIAL = {"password", "secret", "testing", "disabled", "enabled", "default", "changeme"}
_HARMLESS_QUERY = {"rev", "branch", "tag", "ref", "subdirectory", "egg"}
_SIGNED_QUERY = {"key", "sig", "signature", "code", "auth", "pass", "pw", "pwd"}

# https://user:password@host, and the same with a slash in the password
_USER_INFO = re.compile(r"""://([^/\s"'<>]+|[\w.~%-]+:(?!\d+/)[^\s"'<>@,]*(?=@[\w.-]+[:/]))@""")
# https://host/path?name=value
_QUERY = re.compile(r"""(://[^\s"'<>?]*\?)([^\s"'<>#\\]+)""")
# https://host/Xy7kQ2mN8pL4vR9s/simple, as some hosted indexes have it
_TOKEN_IN_PATH = re.compile(r"""(://[^/\s"'<>]+/)(?=\w*[a-z])(?=\w*[A-Z])(?=\w*\d)[A-Za-z\d]{16,}(?=/)""")
# https://host/t/TOKEN/channel, as conda has it
_CONDA_TOKEN = re.compile(r"""(://[^\s"'<>?#]{1,200}?/t/)(?=[\w-]*[\dA-Z_])[\w-]{16,}(?![^/\s"'])""")
# Tokens whose issuers give them a prefix, and JWTs
_TOKEN_SHAPES = re.compile(
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|pypi-AgE|sk-ant-|sk-proj-|sk_live_)[\w-]{16,}"
    r"|AKIA[0-9A-Z]{16}\b|npm_[A-Za-z0-9]{36}\b|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+"
)
# These are compiled only if a text has something for them.
_HEADER = r"""(?i)((?:authorization|cookie|api-key|-token): +(?:bearer |basic |token )?)[^\s"'$\\][^\s"'\\]{5,}"""
_CURL_USER = r"""(\bcurl\b[^\n|;]{0,200}? (?:-u|--user)[ =]\\?["']?[^\s:"']+:)[^\s"'$\\]+"""
_MYSQL_PASSWORD = r"""((?:^|[\s;&|("']|bin/)(?:mysql|mysqldump|mariadb)(?: [^\n|;&]{0,200}?)? -p["']?)[^\s"'$\\;&|]+"""
# NAME=value and --name=value; --name value; and the value of either
_ASSIGNMENT = r"(?<![\w.(/-])(-{0,2}[A-Za-z_][\w.-]{0,80})=(?!=)"
_FLAG = r"(?<![\w-])(--[A-Za-z][\w-]{0,80})[ \t]+(?!-)"
_VALUE = r""""[^"$\n]+"|'[^'$\n]+'|[^\s"'$;&|\\,{\[][^\s"';&|\\]*"""
# name = "value" and "name": "value"
_SETTING = r"""(?<![\w:.-])(([A-Za-z_][\w.-]{0,80})["']?[ \t]*[=:][ \t]*)(["'])([^"'\n\\]{6,})\3"""
# What a dependency such as "jsonwebtoken" is set to
_VERSION = r"[\s^~<>=*!v]*(\d+\.|\d{1,3}$)|(workspace|npm|file|link|catalog):|latest$"


def is_plain_word(value: str) -> bool:
    """A password such as "postgres" is also an ordinary argument, and is left alone there."""
    return re.fullmatch(r"[a-z]{1,10}", value) is not None


def secret_values(environ: Mapping[str, str]) -> List[str]:
    """The values to mask in output, longest first."""
    values = set()
    for name, value in environ.items():
        if is_secret_variable(name) and not (value.startswith("/") and os.path.exists(value)):
            values.add(value)
            values.update(line for line in value.splitlines() if len(line) >= 16)
        for user, _, password in (info.partition(":") for info in _USER_INFO.findall(value)):
            values.update([password, user if len(user) >= 16 else ""])
        values.update(_TOKEN_SHAPES.findall(value))
        if "--" in value:  # options, as in PYTEST_ADDOPTS
            values.update(masked_parts(value, _scrub_options(_scrub_options(value, _ASSIGNMENT), _FLAG)))
    return sorted((v for v in values if len(v) >= 6 and v.lower() not in _TRIVIAL), key=len, reverse=True)


def distinctive(values: Sequence[str]) -> List[str]:
    """Return the secrets that are unusual enough to be masked in arguments and names too."""
    return [value for value in values if not is_plain_word(value)]


def _user_info(match: Any) -> str:
    user, _, password = match.group(1).partition(":")
    if match.group(1) in ("git", "hg") or re.fullmatch(r"(\$\{\w+\}:?)+", match.group(1)):
        return str(match.group())
    is_a_name = password not in ("", "x-oauth-basic") and re.fullmatch(r"[a-z_][a-z_.-]{0,15}", user)
    return "://" + (user + ":" if is_a_name else "") + MASK + "@"


def _query(match: Any) -> str:
    kept = []
    for name, equals, value in (pair.partition("=") for pair in match.group(2).split("&")):
        is_secret = name.lower() in _SIGNED_QUERY or is_secret_option(name)
        is_plain = re.fullmatch(r"[a-z_.,-]{0,12}|\d{1,5}", value if equals else name)
        is_kept = name in _HARMLESS_QUERY or (is_plain and not is_secret)
        kept.append(name + equals + value if is_kept else name + equals + MASK if equals else MASK)
    return str(match.group(1) + "&".join(kept))


def scrub_urls(text: str) -> str:
    if "://" not in text:
        return text
    text = _CONDA_TOKEN.sub(r"\1" + MASK, text) if "/t/" in text else text
    return _TOKEN_IN_PATH.sub(r"\1" + MASK, _QUERY.sub(_query, _USER_INFO.sub(_user_info, text)))


def _is_switch_value(value: str) -> bool:
    return value.lower() in ("", "0", "1", "true", "false", "yes", "no", "none")


def _scrub_options(text: str, pattern: str) -> str:
    for name in reversed([name for name in re.finditer(pattern, text) if is_secret_option(name.group(1))]):
        value = re.compile(_VALUE).match(text, name.end())
        if value and not _is_switch_value(value.group()):
            quote = value.group()[0] if value.group()[0] in "\"'" else ""
            text = text[: value.start()] + quote + MASK + quote + text[value.end() :]
    return text


def scrub(text: str, known: Sequence[str] = ()) -> str:
    for value in known:
        text = text.replace(value, MASK)
    text = _TOKEN_SHAPES.sub(MASK, scrub_urls(text))
    for sign, pattern in ((": ", _HEADER), ("curl", _CURL_USER), (" -p", _MYSQL_PASSWORD)):
        text = re.sub(pattern, r"\1" + MASK, text) if sign in text else text
    for sign, pattern in (("=", _ASSIGNMENT), ("--", _FLAG)):
        text = _scrub_options(text, pattern) if sign in text else text
    return text


def _setting(match: Any) -> str:
    lead, name, quote, value = match.groups()
    is_secret = (
        is_secret_option(name) and not re.match(_VERSION, value) and (" " not in value or "pass" in name.lower())
    )
    return str(lead + quote + MASK + quote if is_secret else match.group())


def scrub_file(text: str, handwritten: bool, known: Sequence[str] = ()) -> str:
    """Mask a lockfile or a manifest so that it still parses. A generated one has secrets only in URLs."""
    known = [value for value in known if len(value) >= 12]  # a shorter one may be there by chance
    if handwritten:
        return re.sub(_SETTING, _setting, scrub(text, known))
    for value in known:
        text = text.replace(value, MASK)
    return scrub_urls(text)


def holds_credential(text: str, known: Sequence[str]) -> bool:
    """Whether a file of any kind may hold a credential. It errs toward yes."""
    names = re.findall(r"""(?m)^[\s"'-]*(?:export )?([A-Za-z_][\w.-]{0,80})["']?[ \t]*[=:][ \t]*\S""", text)
    if "PRIVATE KEY-----" in text or any(map(is_secret_option, names)) or any(value in text for value in known):
        return True
    return scrub_file(text, handwritten=True) != text


def scrub_argv(argv: Sequence[str], known: Sequence[str] = ()) -> List[str]:
    programs = {os.path.basename(word) for word in argv if word == argv[0] or "/" not in word or "bin/" in word}
    result = []
    for previous, argument in zip(["", *argv], argv):
        name, equals, value = argument.partition("=")
        is_option = argument.startswith("-")
        if re.fullmatch(r"--[\w-]+", previous) and is_secret_option(previous) and not is_option:
            argument = MASK
        elif equals and re.fullmatch(r"[\w.-]+", name) and is_secret_option(name):
            argument = argument if _is_switch_value(value) or re.fullmatch(r"\$[A-Z_]+", value) else name + "=" + MASK
        elif "curl" in programs and previous in ("-u", "--user") and ":" in argument:
            argument = argument.partition(":")[0] + ":" + MASK
        elif previous == "-p" and programs & {"sshpass", "login", "twine"}:
            argument = MASK
        elif re.match(r"-p.", argument) and programs & {"mysql", "mysqldump", "mariadb", "sshpass"}:
            argument = "-p" + MASK
        elif '":' in argument:  # JSON
            argument = re.sub(_SETTING, _setting, argument)
        result.append(scrub(argument, known))
    return result


def masked_parts(original: str, masked: str) -> List[str]:
    """What the masks in `masked` stand for."""
    pattern = "(.*?)".join(re.escape(piece) for piece in masked.split(MASK))
    match = re.fullmatch(pattern, original, re.DOTALL) if original != masked else None
    parts = list(match.groups()) if match else []
    parts += [part.partition(":")[2] for part in parts]  # the password of "user:password"
    return [part for part in parts if len(part) >= 6]
