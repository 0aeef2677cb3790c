"""A real sshd on loopback, and a relay that can damage the link to it."""

import contextlib
import os
import socket
import subprocess
import threading
import time

from support.programs import free_port, need, until


def keygen(path, *options, kind="ed25519", passphrase=""):
    subprocess.run([need("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", path, *options], check=True)
    return path


def public(key):
    return " ".join(key.with_name(key.name + ".pub").read_text().split()[:2])


class Sshd:
    """Each login runs `entry`, a script that stands in for the account's home and shell."""

    def __init__(self, folder, entry, *options, program=None):
        folder.mkdir()
        self.folder, self.port, self.log = folder, free_port(), folder / "log"
        self.host_key, self.authorized = keygen(folder / "host_key"), folder / "authorized"
        self.authorized.touch()
        settings = [
            *options,
            f"ListenAddress 127.0.0.1:{self.port}",
            f"HostKey {self.host_key}",
            f"AuthorizedKeysFile {self.authorized}",
            f"SetEnv HOME={folder}",
            f"ForceCommand exec /bin/sh {entry}",
            "PermitOpen 127.0.0.1:*",
            *("StrictModes no", "UsePAM no", "PidFile none", "PermitUserRC no"),
            *("PasswordAuthentication no", "KbdInteractiveAuthentication no"),
        ]
        (folder / "config").write_text("\n".join(settings) + "\n")
        if os.geteuid() == 0:
            os.makedirs("/var/empty" if program else "/run/sshd", 0o755, exist_ok=True)  # as each build has it
        self.process = subprocess.Popen([program or need("sshd"), "-D", "-f", folder / "config", "-E", self.log])
        until(lambda: self.log.exists() and "Server listening" in self.log.read_text())

    def allow(self, key):
        with self.authorized.open("a") as file:
            print(public(key), file=file)

    def known_line(self, port=None):
        return f"[127.0.0.1]:{port or self.port} {public(self.host_key)}\n"

    def logins(self):
        return self.log.read_text().count("Accepted ")

    def close(self):
        self.process.terminate()
        self.process.wait()


class Relay:
    """Once `after` bytes have come from the server, it does `fault`: "freeze" or "cut"."""

    def __init__(self, target, fault=None, after=0):
        self.target, self.fault, self.after = target, fault, after
        self.sent = self.received = 0
        self.is_frozen = False
        self.bytes_per_second = None
        self.is_flowing = threading.Event()  # clear it for a pause, in which nothing is lost
        self.is_flowing.set()
        self._server = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self.port = self._server.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                client, server = self._server.accept()[0], socket.create_connection(("127.0.0.1", self.target))
                self._sockets += [client, server]
                for way in ((client, server, False), (server, client, True)):
                    threading.Thread(target=self._pump, args=way, daemon=True).start()

    def _packet_size(self):
        """A slow link delivers a little at a time. A large burst would look like a fast one."""
        return min(1 << 16, self.bytes_per_second // 20) if self.bytes_per_second else 1 << 16

    def _pump(self, source, sink, is_from_server):
        with contextlib.suppress(OSError):
            while (data := source.recv(self._packet_size())) and not self.is_frozen:
                if not is_from_server:
                    self.sent += len(data)
                elif self.fault and self.received + len(data) > self.after:
                    sink.sendall(data[: max(0, self.after - self.received)])
                    self.is_frozen = True
                    return self.cut() if self.fault == "cut" else None
                else:
                    self.received += len(data)
                self.is_flowing.wait()
                time.sleep(len(data) / self.bytes_per_second if self.bytes_per_second else 0)
                sink.sendall(data)
            if not self.is_frozen:
                sink.shutdown(socket.SHUT_WR)
        return None

    def cut(self):
        for connection in self._sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        for connection in (self._server, *self._sockets):
            connection.close()
