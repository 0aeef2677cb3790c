"""Finds secrets and takes them out, before anything is sent or hashed."""

import os
import re
from typing import Any, Dict, List, Sequence

MASK = "***"

_STRONG = ("TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS")
_WEAK = {"PASS", "PWD", "PAT", "AUTH", "DSN", "COOKIE", "KEY", "WEBHOOK", "SECRETS", "AUTHORIZATION"}
_KINDS_OF_KEY = {"API", "ACCESS", "SECRET", "PRIVATE", "SIGNING", "ENCRYPTION", "MASTER", "LICENSE", "AUTH"}
_ABOUT_A_SECRET = {"FILE", "PATH", "DIR", "URL", "URI", "NAME", "ID", "TYPE", "LENGTH", "TTL", "LIMIT", "COUNT"}
_ABOUT_A_SECRET |= {"HELPER", "STORE", "TIMEOUT", "EXPIRY", "ENABLED", "BACKEND", "ENDPOINT", "SIZE", "MODE"}
_SWITCHES = {"NO", "SKIP", "ASK", "WITH", "WITHOUT", "SHOW", "USE", "ENABLE", "DISABLE", "REQUIRE", "MUST"}
_TRIVIAL = {"password", "secret", "testing", "disabled", "enabled", "default", "changeme"}
_HARMLESS_QUERY = {"rev", "branch", "tag", "ref", "subdirectory", "egg", "lfs", "sslmode", "charset"}
_HARMLESS_USERS = {"git", "hg"}

_USER_INFO = re.compile(r"(://)([^/\s\"'<>]+)@")
_PASSWORD_WITH_SLASH = re.compile(r"(://)([\w.~%-]+:(?!\d+/)[^\s\"'<>@,]*/[^\s\"'<>@,]*)@(?=[\w.-]+[:/])")
_QUERY = re.compile(r"(://[^\s\"'<>?]*\?)([^\s\"'<>#\\]+)")
_TOKEN_SHAPES = re.compile(
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|pypi-AgE|sk-ant-|sk-proj-|sk_live_)[\w-]{16,}"
    r"|AKIA[0-9A-Z]{16}\b|npm_[A-Za-z0-9]{36}\b|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+"
)
_HEADER = re.compile(
    r"(?i)\b((?:authorization|cookie|(?:x-)?[\w-]*(?:api-key|-token)): +(?:bearer |basic |token )?)"
    r"([^\s\"'$\\][^\s\"'\\]{5,})"
)
_VALUE = r"""("[^"$\n]+"|'[^'$\n]+'|[^\s"'$;&|\\,][^\s"';&|\\]*)"""
_ASSIGNMENT = re.compile(r"""(?<![\w.(/-])(-{0,2}[A-Za-z_][\w.-]{0,80})=(?!=)""")
_FLAG = re.compile(r"(?<![\w-])(--[A-Za-z][\w-]{0,80})[ \t]+(?!-)")
_VALUE_AT = re.compile(_VALUE)
_SETTING = re.compile(
    r"""(?i)((?:password|passwd|secret|token|api[_-]?key|_auth)["']?[ \t]*[=:][ \t]*)(["'])([^"'\n\\]{6,})\2"""
)
_VERSION_LIKE = re.compile(r"[\s^~<>=*!v]*\d+(\.|$)|(workspace|npm|file|link|catalog):|latest$")


def _words(name: str) -> List[str]:
    return re.findall(r"[A-Z]+", re.sub(r"([a-z])([A-Z])", r"\1_\2", name).upper())


def is_secret_variable(name: str) -> bool:
    words = _words(name)
    if not words or words[0] in _SWITCHES or words[-1] in _ABOUT_A_SECRET or words == ["PWD"]:
        return False
    if name.startswith("GIT_CONFIG_KEY") or name == "GPG_KEY":
        return False
    return words[-1] in _WEAK or words[-1] == "SSHPASS" or any(word.endswith(_STRONG) for word in words)


def is_secret_option(name: str) -> bool:
    """Stricter than for variables: `--key` and `--token-limit` are ordinary."""
    if name.isupper() and not name.startswith("-"):
        return is_secret_variable(name)
    words = _words(name)
    if not words or words[0] in _SWITCHES:
        return False
    if words[-1] == "KEY":
        return len(words) > 1 and words[-2] in _KINDS_OF_KEY
    return words[-1].endswith(_STRONG) or (words[-1] in ("PASS", "PWD") and len(words) > 1)


def is_plain_word(value: str) -> bool:
    """A password such as "postgres" is also an ordinary argument, and is left alone there."""
    return re.fullmatch(r"[a-z]{1,10}", value) is not None


def secret_values(environ: Dict[str, str]) -> List[str]:
    """The values to mask wherever they turn up, longest first."""
    values = set()
    for name, value in environ.items():
        if is_secret_variable(name) and not (value.startswith("/") and os.path.exists(value)):
            values.add(value)
            values.update(line for line in value.splitlines() if len(line) >= 16)
        if "://" in value:
            for match in [*_USER_INFO.finditer(value), *_PASSWORD_WITH_SLASH.finditer(value)]:
                user, _, password = match.group(2).partition(":")
                values.add(password or (user if len(user) >= 16 else ""))
    return sorted((v for v in values if len(v) >= 6 and v.lower() not in _TRIVIAL), key=len, reverse=True)


def scrub_urls(text: str) -> str:
    def user_info(match: Any) -> str:
        named = match.group(2) in _HARMLESS_USERS or re.fullmatch(r"(\$\{\w+\}:?)+", match.group(2))
        return str(match.group() if named else match.group(1) + MASK + "@")

    def query(match: Any) -> str:
        pairs = [pair.partition("=") for pair in match.group(2).split("&")]
        kept = [k + e + v if k in _HARMLESS_QUERY else (k + e if e else "") + MASK for k, e, v in pairs]
        return str(match.group(1) + "&".join(kept))

    if "://" not in text:
        return text
    text = _USER_INFO.sub(user_info, _PASSWORD_WITH_SLASH.sub(user_info, text))
    return _QUERY.sub(query, text)


def _scrub_options(text: str) -> str:
    for pattern in (_ASSIGNMENT, _FLAG):
        for name in reversed(list(pattern.finditer(text))):
            value = _VALUE_AT.match(text, name.end())
            if value and is_secret_option(name.group(1)) and not _is_switch_value(value.group()):
                quote = value.group()[0] if value.group()[0] in "\"'" else ""
                text = text[: value.start()] + quote + MASK + quote + text[value.end() :]
    return text


def _is_switch_value(value: str) -> bool:
    return value.lower() in ("", "0", "1", "true", "false", "yes", "no", "none")


def scrub(text: str, known: Sequence[str] = ()) -> str:
    """Mask `known` values, and whatever looks like a credential, in a value or a command line."""
    for value in known:
        text = text.replace(value, MASK)
    text = _TOKEN_SHAPES.sub(MASK, scrub_urls(text))
    return _scrub_options(_HEADER.sub(r"\1" + MASK, text))


def scrub_file(text: str, handwritten: bool) -> str:
    """Mask credentials in a lockfile or a manifest, so that it still parses."""

    def setting(match: Any) -> str:
        if _VERSION_LIKE.match(match.group(3)):  # a dependency such as "jsonwebtoken"
            return str(match.group())
        return str(match.group(1) + match.group(2) + MASK + match.group(2))

    text = scrub_urls(text)
    if handwritten:
        text = _scrub_options(_SETTING.sub(setting, _TOKEN_SHAPES.sub(MASK, text)))
    return text


def holds_credential(text: str) -> bool:
    return "PRIVATE KEY-----" in text or scrub_file(text, handwritten=True) != text


def scrub_argv(argv: Sequence[str], known: Sequence[str] = ()) -> List[str]:
    programs = {os.path.basename(argument) for argument in argv}
    result = []
    for previous, argument in zip(["", *argv], argv):
        name, equals, value = argument.partition("=")
        is_option = argument.startswith("-")
        if re.fullmatch(r"--[\w-]+", previous) and is_secret_option(previous) and not is_option:
            argument = MASK
        elif equals and re.fullmatch(r"[\w.-]+", name) and is_secret_option(name):
            argument = argument if _is_switch_value(value) else name + "=" + MASK
        elif "curl" in programs and previous in ("-u", "--user") and ":" in argument:
            argument = argument.partition(":")[0] + ":" + MASK
        elif previous == "-p" and programs & {"sshpass", "login", "twine"}:
            argument = MASK
        elif re.match(r"-p.", argument) and programs & {"mysql", "mysqldump", "mariadb", "sshpass"}:
            argument = "-p" + MASK
        result.append(scrub(argument, known))
    return result


def masked_parts(original: str, masked: str) -> List[str]:
    """What the masks in `masked` stand for."""
    pattern = "(.*?)".join(re.escape(piece) for piece in masked.split(MASK))
    match = re.fullmatch(pattern, original, re.DOTALL) if original != masked else None
    parts = list(match.groups()) if match else []
    parts += [part.partition(":")[2] for part in parts]  # the password of "user:password"
    return [part for part in parts if len(part) >= 6]


class StreamMasker:
    """Masks known values in output, even when one is split between two reads."""

    def __init__(self, values: Sequence[str]) -> None:
        self._values = sorted({os.fsencode(value) for value in values}, key=len, reverse=True)
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        data = self._held + data
        cut = min([len(data), *(_unfinished(data, value) for value in self._values)])
        moved = cut < len(data)
        while moved:  # never cut through a value that is whole
            starts = [data.find(v, max(0, cut - len(v) + 1), cut + len(v) - 1) for v in self._values]
            starts = [start for start in starts if 0 <= start < cut]
            moved, cut = bool(starts), min([cut, *starts])
        self._held = data[cut:]
        return self._mask(data[:cut])

    def finish(self) -> bytes:
        held, self._held = self._held, b""
        return self._mask(held)

    def _mask(self, data: bytes) -> bytes:
        for value in self._values:
            data = data.replace(value, MASK.encode())
        return data


def _unfinished(data: bytes, value: bytes) -> int:
    """Where `data` ends with the beginning of `value`, else its length."""
    start = data.find(value[:1], max(0, len(data) - len(value) + 1))
    while start >= 0 and not value.startswith(data[start:]):
        start = data.find(value[:1], start + 1)
    return start if start >= 0 else len(data)
