"""known_hosts, held to what OpenSSH makes of it."""

import subprocess

import pytest
from support.programs import need
from support.servers import keygen, public

from fp.transport.ssh import known_hosts


@pytest.mark.parametrize("name", ["a.example", "b.example", "[a.example]:2222", "hashed.example", "other"])
def test_known_hosts_are_matched_as_ssh_keygen_does(tmp_path, name):
    key, path = public(keygen(tmp_path / "key")), tmp_path / "known"
    path.write_text(f"hashed.example {key}\n")
    subprocess.run([need("ssh-keygen"), "-qHf", path], check=True, capture_output=True)
    path.write_text(path.read_text() + f"*.example,!b.* {key}\n[?.example]:22* {key}\n# other {key}\nA.Example {key}\n")
    answer = subprocess.run([need("ssh-keygen"), "-F", name, "-f", path], capture_output=True, text=True).stdout
    expected = [line.split()[-1] for line in answer.splitlines() if line.startswith("#")]
    assert [known.where.rpartition(":")[2] for known in known_hosts.lookup((str(path),), name)] == expected
