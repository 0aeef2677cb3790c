"""Signatures by `ssh-keygen -Y`. Data goes through pipes: given a file, it may keep an old signature."""

import os
import subprocess
import tempfile
from pathlib import Path

from fp.shared.errors import FpError

NAMESPACE = "fp-manifest"


def _keygen(*arguments: str | Path, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    argv = ["ssh-keygen", "-Y", *map(str, arguments)]
    environ = os.environ | {"SSH_ASKPASS_REQUIRE": "never"}
    try:
        # A session of its own has no terminal to prompt on.
        return subprocess.run(argv, input=stdin, capture_output=True, env=environ, timeout=60, start_new_session=True)
    except OSError as error:
        raise FpError(f"Signatures need OpenSSH's ssh-keygen, which cannot be started: {error.strerror}.") from None
    except subprocess.TimeoutExpired:
        raise FpError("ssh-keygen gave no answer in 60 s.") from None


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    return (done.stderr.decode(errors="replace").strip().splitlines() or ["no reason given"])[-1].rstrip(".")


def sign(key: Path, data: bytes) -> bytes:
    done = _keygen("sign", "-n", NAMESPACE, "-f", key, stdin=data)
    if done.returncode or not done.stdout:
        hint = " A key with a passphrase must be in ssh-agent." if b"passphrase" in done.stderr else ""
        raise FpError(f"Cannot sign with {key}: {_complaint(done)}.{hint}")
    return done.stdout


def signer(allowed_signers: Path, data: bytes, signature: bytes, signed_at: str) -> str | None:
    """Who signed `data`, if that was an allowed signer at `signed_at` (YYYYMMDDHHMMSS, in UTC)."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(signature)
        file.flush()
        common = ("-f", allowed_signers, "-s", file.name, f"-Overify-time={signed_at}Z")
        # Finding a principal only looks the key up; verifying comes after.
        for principal in _keygen("find-principals", *common).stdout.decode(errors="replace").splitlines():
            if _keygen("verify", "-n", NAMESPACE, "-I", principal, *common, stdin=data).returncode == 0:
                return principal
    return None
