"""What `ssh HOST` would do. OpenSSH itself is asked, because nothing else reads its files the same way."""

import functools
import glob
import os
import pwd
import re
import shlex
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Container
from fnmatch import fnmatchcase
from pathlib import Path

from fp.inventory.model import Host
from fp.protocol.machine import account
from fp.util.errors import HostError

Options = dict[str, list[str]]

MOST_JUMPS = 8
_DEFAULT_KEYS = [f"~/.ssh/id_{kind}" for kind in ("ed25519", "ecdsa", "rsa")]
# paramiko does not honour these. If one departs from OpenSSH's default, OpenSSH makes the connection.
_ONLY_OPENSSH = """
    AddressFamily BindAddress BindInterface CASignatureAlgorithms Ciphers HostbasedAuthentication HostKeyAlgorithms
    KexAlgorithms KnownHostsCommand MACs NoHostAuthenticationForLocalhost PKCS11Provider ProxyUseFdpass
    PubkeyAcceptedAlgorithms PubkeyAuthentication RequiredRSASize RevokedHostKeys VerifyHostKeyDNS
""".split()
_asking = [threading.Lock() for _ in range(16)]  # hosts at one address share one answer
_JUMP = re.compile(r"(?:ssh://)?(?:(.+)@)?(?:\[(.+)\]|([^:]+))(?::(\d+))?")


class Endpoint:
    """How to reach one hop, by ssh_config and the inventory together."""

    def __init__(self, host: Host, alias: str, user: str | None, port: int | None, *, is_target: bool) -> None:
        with _asking[hash((alias, user, port)) % len(_asking)]:
            self._options = options = _options(config_file(host), alias, user, port)
        self.alias = alias
        self.hostname = self._setting("hostname", alias)
        self.user = self._setting("user", _account().pw_name)
        self.port = int(self._setting("port", "22"))
        self.place = f"[{self.hostname}]:{self.port}" if ":" in self.hostname else f"{self.hostname}:{self.port}"
        self.key_alias = self._setting("hostkeyalias")
        local = socket.gethostname()
        self._tokens = {"%": "%", "h": self.hostname, "n": alias, "p": str(self.port), "r": self.user, "d": home()}
        self._tokens |= {"k": self.key_alias or alias, "u": _account().pw_name, "i": str(os.getuid())}
        self._tokens |= {"l": local, "L": local.partition(".")[0]}
        self.proxy_command = self._expand(self._setting("proxycommand"))
        self.jumps = self._expand(self._setting("proxyjump"))
        self.connect_seconds = float(self._setting("connecttimeout", "10")) or 10
        self.shares_connection = bool(self._setting("controlpath"))  # a ControlMaster may have logged in already
        self.control_path = self._path(self._setting("controlpath"))
        self.uses_kerberos = self._setting("gssapiauthentication") == "yes"
        self.unsupported = _unsupported_setting(options, self._tokens) if is_target else None

        identity_files = [self._path(name) for name in options.get("identityfile", _DEFAULT_KEYS)]
        if host.identity_file:  # a jump host may take it too, after its own
            identity_files.insert(0 if is_target else len(identity_files), host.identity_file)
        self.identity_files = tuple(dict.fromkeys(identity_files))
        self.certificate_files = tuple(map(self._path, options.get("certificatefile", [])))
        self.identities_only = self._setting("identitiesonly") == "yes"
        agent = self._setting("identityagent") if "identityagent" in options else "SSH_AUTH_SOCK"
        is_variable = re.fullmatch(r"SSH_AUTH_SOCK|\$\w+", agent)
        self.agent = os.environ.get(agent.lstrip("$"), "") if is_variable else self._path(agent)

        files = _file_list(self._setting("userknownhostsfile", "~/.ssh/known_hosts ~/.ssh/known_hosts2"))
        files += _file_list(self._setting("globalknownhostsfile", "/etc/ssh/ssh_known_hosts"))
        self.known_hosts = tuple(map(self._path, files))  # a new key goes into the first
        if host.known_hosts:
            self.known_hosts = (host.known_hosts,) if is_target else (host.known_hosts, *self.known_hosts)
        checking = host.host_key_checking or self._setting("stricthostkeychecking").lower()
        self.accept_new = checking in ("accept-new", "no", "false", "off")
        self.hash_new = self._setting("hashknownhosts") == "yes"

    def login_settings(self) -> tuple[object, ...]:
        """Return what decides whether a login works. Hops that share all of it are refused alike."""
        keys = self.identity_files, self.certificate_files, self.identities_only, self.agent, self.shares_connection
        return self.user, self.place, self.proxy_command, keys, self.key_alias, self.known_hosts, self.accept_new

    def variables(self) -> dict[str, str]:
        """Return what SendEnv and SetEnv pass to the server."""
        patterns = self._options.get("sendenv", [])
        sent = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, each) for each in patterns)}
        pairs = (pair.partition("=") for pair in reversed(self._options.get("setenv", [])))
        return sent | {name: value for name, _, value in pairs}

    def _setting(self, name: str, default: str = "") -> str:
        value = self._options.get(name, [default])[0]
        return default if value == "none" else value

    def _expand(self, text: str) -> str:
        return re.sub(r"%(.)", lambda match: self._tokens.get(match[1], match[0]), text)

    def _path(self, text: str) -> str:
        text = re.sub(r"\$\{(\w+)\}", lambda match: os.environ.get(match[1], ""), self._expand(text))
        return re.sub(rf"^(~|{re.escape(_account().pw_dir)}(?=/\.ssh/))(?=/)", lambda _: home(), text)


def route_to(host: Host) -> list[Endpoint]:
    """Return each jump host in order, and the host last. Raise for a loop, which ssh would follow for ever."""
    route = [Endpoint(host, host.address, host.user, host.port, is_target=True)]
    if route[0].jumps and not ssh_program():
        raise HostError("ProxyJump needs OpenSSH's client, which is not installed", "reached")
    while route[0].jumps:
        hops = []
        for spec in route[0].jumps.split(","):
            match = _JUMP.fullmatch(spec.strip())
            if not match:
                raise HostError(f"`{spec}` in ProxyJump is not a host", "reached")
            hops.append(Endpoint(host, match[2] or match[3], match[1], int(match[4] or 0) or None, is_target=False))
        if len(route) + len(hops) > MOST_JUMPS:
            names = " -> ".join(hop.alias for hop in reversed([*hops, *route][-4:]))
            fix = "give the jump host `ProxyJump none`"
            raise HostError(f"ProxyJump goes round in a loop ({names} ...); {fix}", "reached")
        route = hops + route  # as in ssh, only the first hop's own ProxyJump counts
    return route


def host_name(alias: str) -> str:
    """Return the host that an alias in the user's ssh_config stands for."""
    try:
        return _options(_own_config(), alias, None, None)["hostname"][0]
    except (HostError, KeyError):
        return alias


def uses_keychain(host: Host) -> bool:
    """Return whether Apple's ssh may take passphrases from the Keychain. `ssh -G` is not known to print that."""
    if sys.platform != "darwin" or host.ssh_config == "none":
        return False
    files = [host.ssh_config] if host.ssh_config else [f"{home()}/.ssh/config", "/etc/ssh/ssh_config"]
    return any(re.search(r'(?mi)^\s*UseKeychain[\s=]+"?(yes|true)', _read_with_includes(file)) for file in files)


@functools.cache
def home() -> str:
    """Return $HOME if it has its own .ssh, else the home in the password file, which OpenSSH goes by."""
    chosen = os.path.expanduser("~")
    return chosen if os.path.isdir(chosen + "/.ssh") else _account().pw_dir


@functools.cache
def _account() -> pwd.struct_passwd:
    return account() or pwd.struct_passwd((os.environ.get("USER", "root"), "", 0, 0, "", os.path.expanduser("~"), ""))


def has_own_home() -> bool:
    return home() != _account().pw_dir


def config_file(host: Host) -> str | None:
    return host.ssh_config or _own_config()


def _own_config() -> str | None:
    """Return the ssh_config in $HOME, if ssh would not find it by itself."""
    path = f"{home()}/.ssh/config"
    return path if has_own_home() and os.path.exists(path) else None


def _unsupported_setting(options: Options, tokens: Container[str]) -> str | None:
    """Name a setting that only OpenSSH can honour, if there is one."""
    with _asking[0]:
        defaults = _options("none", "host.invalid", None, None) if ssh_program() else {}
    for name in _ONLY_OPENSSH:
        if options.get(name.lower()) not in (None, defaults.get(name.lower(), ["no"])):
            return name
    for name in ("IdentityFile", "CertificateFile", "IdentityAgent", "UserKnownHostsFile", "ProxyCommand"):
        for token in re.findall(r"%(.)", " ".join(options.get(name.lower(), []))):
            if token not in tokens:
                return f"%{token} in {name}"
    return None


def _file_list(text: str) -> list[str]:
    """Split a list of paths. `ssh -G` joins them with spaces, even those that have spaces in them."""
    return [name for name in re.split(r" +(?=[/~%$])", text) if name]


@functools.cache
def ssh_program() -> str | None:
    return shutil.which("ssh")


def ssh_flags(config: str | None, user: str | None, port: int | None) -> list[str]:
    return [f"{flag}{value}" for flag, value in (("-F", config), ("-l", user), ("-p", port)) if value]


@functools.lru_cache(maxsize=64)
def _options(config: str | None, alias: str, user: str | None, port: int | None) -> Options:
    """Return what `ssh -G` prints, by option."""
    if config not in (None, "none") and not os.path.exists(str(config)):
        raise HostError(f"the ssh_config file {config} does not exist", "reached")
    if not (ssh := ssh_program()):
        given = {name: [str(value)] for name, value in (("user", user), ("port", port)) if value}
        return _options_without_ssh(config or f"{home()}/.ssh/config", alias) | given
    try:
        argv = [ssh, "-G", *ssh_flags(config, user, port), "--", alias]
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=10, check=False)
    except subprocess.TimeoutExpired:
        raise HostError(f"`ssh -G {alias}` gave no answer in 10 s; a `Match exec` may be hanging", "reached") from None
    if done.returncode:
        complaint = [line for line in os.fsdecode(done.stderr).splitlines() if "Pseudo-terminal" not in line]
        raise HostError(f"ssh cannot read its configuration: {' '.join(complaint[:2])}", "reached")
    options: Options = {}
    for line in os.fsdecode(done.stdout).splitlines():
        name, _, value = line.partition(" ")
        options.setdefault(name, []).append(value)
    return options


def _options_without_ssh(config: str, alias: str) -> Options:
    import paramiko

    try:
        found = paramiko.SSHConfig.from_text(_read_with_includes(config)).lookup(alias)
    except (paramiko.SSHException, OSError, ValueError) as error:
        raise HostError(f"cannot read {config} without OpenSSH's client installed: {error}", "reached") from None
    lists = {name: shlex.split(found[name]) for name in ("setenv", "sendenv") if found.get(name)}
    return {name: value if isinstance(value, list) else [value] for name, value in found.items() if value} | lists


def _read_with_includes(config: str, depth: int = 0) -> str:
    def included(match: re.Match[str]) -> str:
        patterns = [os.path.join(home(), ".ssh", os.path.expanduser(word)) for word in shlex.split(match[1])]
        return "\n".join(
            _read_with_includes(name, depth + 1) for pattern in patterns for name in sorted(glob.glob(pattern))
        )

    if depth > 8 or not os.path.isfile(config):
        return ""
    text = re.sub(r"(?m)[ \t]+#.*", "", Path(config).read_text(errors="replace"))
    return re.sub(r"(?mi)^\s*include[\s=]+(.*)", included, re.sub(r"(?mi)^\s*match final all\b", "Host *", text))
