"""Two machines with a checkout each: `here`, where fp runs, and `box`, behind a command or sshd."""

import contextlib
import functools
import getpass
import gzip
import io
import json
import os
import shlex
import shutil
import subprocess
import venv
from pathlib import Path
from unittest import mock

import jsonschema

from fp.cli.main import invoke
from support.programs import FP, need
from support.servers import Relay, Sshd, keygen
from support.wheels import build_wheel

SECRET = "Zq7hunter2Canary9x"
SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"
PROJECT = {
    "pyproject.toml": '[project]\nname = "shop"\nversion = "1.0"\n',
    "requirements.txt": "money==1.0\n",
    "src/shop/__init__.py": "TAX = 20\n",
    "tests/test_tax.py": "import shop\n\ndef test_tax():\n    assert shop.TAX == 20\n\ndef test_other():\n    pass\n",
    "data/prices.csv": "tea,3\ncake,4\n",
    "tool.sh": "#!/bin/sh\n",
    ".gitignore": ".venv/\n__pycache__/\nnode_modules/\n.env\nout/\n*.so\n/build/\n/.clutter/\n",
}
# What any checkout that is in use collects.
CLUTTER = """
    mkdir -p build/lib/shop .clutter/many; cp src/shop/__init__.py build/lib/shop
    git worktree add -q --detach .clutter/worktree; git init -q .clutter/clone; echo 1 > .clutter/clone/a.py
    cd .clutter; ln -s nowhere broken; ln -s loop loop; mkfifo pipe
    touch -- -rf 'a b' "$(printf 'new\\nline')" "$(printf 'caf\\351')"; cd many; seq 1001 | xargs touch
"""
NODE = """
    echo '{"name": "shop", "dependencies": {"pad": "^2.0.0"}}' > package.json
    echo '{"lockfileVersion": 3, "packages": {"node_modules/pad": {"version": "2.0.0"}}}' > package-lock.json
    mkdir -p node_modules/pad/dist/node_modules; cd node_modules/pad; echo 1 > index.js; echo 1 > dist/node_modules/x.js
    echo '{"name": "pad", "version": "2.0.0"}' > package.json; cd ../..
"""
CHECK_TAX = ("python", "-c", "import shop; raise SystemExit(shop.TAX != 20)")


@functools.cache
def schema(name):
    return jsonschema.Draft202012Validator(json.loads((SCHEMAS / f"{name}.json").read_text()))


class Machine:
    def __init__(self, folder, checkout, wheels):
        self.folder, self.home, self.repo, self.wheels = folder, folder / "home", folder / checkout, wheels
        self.profile = folder / "profile"
        for path in (self.home, self.repo, folder / "tmp"):
            path.mkdir(parents=True)
        self.write("../../home/.gitconfig", "[user]\nname=T\nemail=t@example.com\n[protocol]\nallow=always\n")
        self.login(
            f"export HOME={self.home} TMPDIR={folder}/tmp LANG=C.UTF-8 TZ=UTC PATH={self.home}/bin:/usr/bin:/bin"
        )
        # Nothing that this machine's administrator set up, such as git's LFS filter, reaches a test.
        self.login("export GIT_CONFIG_NOSYSTEM=1 GIT_ATTR_NOSYSTEM=1 XDG_CONFIG_DIRS=/nowhere")

    @property
    def site(self):
        return next(self.repo.glob(".venv/lib/*/site-packages"))

    def login(self, code):
        with self.profile.open("a") as file:
            print(code, file=file)

    def only_programs(self, *names):
        self.sh("mkdir -p ~/bin; ln -s " + " ".join(shutil.which(name) for name in names) + " ~/bin")
        self.login("PATH=$HOME/bin SHELL=/bin/sh; export SHELL")
        self.write("../../home/.profile", "PATH=$HOME/bin\n")  # or the login shell would lead to the rest

    def write(self, path, text):
        target = Path(os.path.normpath(self.repo / path))
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(text if isinstance(text, bytes) else text.encode())
        return target

    def argv(self, *argv, cwd="."):
        return [
            "/bin/sh",
            "-c",
            f'. {self.profile}; cd {shlex.quote(str(self.repo / cwd))} && exec "$@"',
            "sh",
            *map(str, argv),
        ]

    def sh(self, code):
        helpers = f"""
            SITE=$(echo $PWD/.venv/lib/*/site-packages); PATH=$PWD/.venv/bin:$PATH
            uv() {{ UV_NO_CACHE=1 UV_LINK_MODE=copy UV_PYTHON_DOWNLOADS=never {need("uv")} -q "$@"; }}
            add() {{ uv pip install --offline --no-index -f {self.wheels} -p .venv/bin/python "$@"; }}
        """
        done = subprocess.run(self.argv("sh", "-ec", helpers + code), env={}, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, code=""):
        return self.sh(f"{code}\ngit add -A; git commit -qm change --allow-empty; git rev-parse HEAD")

    def build_environment(self):
        venv.create(self.repo / ".venv", symlinks=True)
        origin = json.dumps({"url": self.repo.as_uri(), "dir_info": {"editable": True}})
        own = build_wheel(self.folder, "shop", "1.0", {"shop.pth": f"{self.repo}/src\n"})
        self.sh(f"add money==1.0 {own}")
        (self.site / "shop-1.0.dist-info/direct_url.json").write_text(origin)
        record = self.site / "shop-1.0.dist-info/RECORD"
        record.write_text("".join(line for line in record.open() if "direct_url" not in line))

    def fingerprint(self, folder=None):
        paths = (folder or self.folder).rglob("*")
        return {path: (path.lstat().st_mtime_ns, path.lstat().st_ctime_ns) for path in paths}


class Outcome:
    def __init__(self, code, out, err):
        self.code, self.raw_out = code, out
        self.out, self.err = out.decode(errors="replace"), err.decode(errors="replace")
        assert "Traceback" not in self.err or "fp/" not in self.err, self.err

    def __repr__(self):
        return f"<exit {self.code}\n{' '.join(self.out.split())[:1500]}\n{self.err[-1500:]}>"

    def exits(self, code):
        assert self.code == code, repr(self)
        return self

    @property
    def json(self):
        document = json.loads(self.out)
        schema(document["schema"].removeprefix("fp.").partition("/")[0]).validate(document)
        return document

    def host(self, name="box"):
        return [host for host in self.json["hosts"] if host["host"] == name][-1]

    def loud(self, name="box"):
        """Each finding that counts, by check: all its text but the advice."""
        found = {}
        for finding in self.host(name)["findings"]:
            if finding["severity"] != "info" and not finding["accepted"]:
                assert finding["advice"]
                texts = [finding["summary"], *(part["summary"] for part in finding["parts"])]
                found[finding["check"]] = " ".join([found.get(finding["check"], ""), *texts])
        return found


class World(contextlib.ExitStack):
    def __init__(self, folder, wheels, over_ssh=False):
        super().__init__()
        self.folder, self.store = folder, folder / "store"
        self.here, self.box = Machine(folder / "a", "code/shop", wheels), Machine(folder / "b", "work/copy", wheels)
        for path, text in PROJECT.items():
            self.here.write(path, text)
        self.here.commit("git init -q -b main; chmod +x tool.sh")
        self.box.sh(f"git clone -q {self.here.repo} .")
        for machine in self.both:
            machine.build_environment()
            machine.sh(CLUTTER)
        # Packing the collector takes half a second, so the tests share that part of the cache.
        (self.here.home / ".cache/fp").mkdir(0o700, parents=True)
        (self.here.home / ".cache/fp/collectors").symlink_to(wheels.parent / "collectors")
        (wheels.parent / "collectors").mkdir(exist_ok=True)
        self.inventory_path = folder / "inventory.yaml"
        self.defaults = {"workdir": str(self.box.repo)}
        if over_ssh:
            self._put_box_behind_sshd()
        else:
            self.defaults["via"] = ["env", "-i", "/bin/sh", "-c", f'. {self.box.profile}; cd; exec "$@"', "sh"]
        self.inventory()

    def _put_box_behind_sshd(self):
        self.entry = self.folder / "entry.sh"
        self.entry.write_text(f'. {self.box.profile}; cd; exec ${{AS_SHELL:-sh}} -c "$SSH_ORIGINAL_COMMAND"\n')
        self.known_hosts = self.folder / "known_hosts"
        self.sshd = self.start_sshd("sshd")
        self.defaults |= {
            "host": "127.0.0.1",
            "port": self.sshd.port,
            "user": getpass.getuser(),
            "identity_file": str(self.key),
            "known_hosts": str(self.known_hosts),
            "ssh_config": "none",
        }

    @functools.cached_property
    def key(self):
        return keygen(self.folder / "key")

    @property
    def both(self):
        return self.here, self.box

    def start_sshd(self, name, *options, program=None):
        sshd = Sshd(self.folder / name, self.entry, *options, program=program)
        self.callback(sshd.close)
        sshd.allow(self.key)
        self.trust(sshd.known_line())
        return sshd

    def trust(self, line):
        with self.known_hosts.open("a") as file:
            file.write(line)

    def relay(self, *fault):
        relay = self.enter_context(contextlib.closing(Relay(self.sshd.port, *fault)))
        self.trust(self.sshd.known_line(relay.port))
        self.inventory(box={"port": relay.port})
        return relay

    def inventory(self, box=None, **top):
        document = {"defaults": self.defaults, "hosts": {"box": box or {}}, "store": str(self.store)} | top
        self.inventory_path.write_text(json.dumps(document))

    def commit(self, code=""):
        """On both machines."""
        commit = self.here.commit(code)
        self.box.sh("git pull -q --ff-only")
        return commit

    def with_pytest(self):
        for machine in self.both:
            machine.sh("add pytest pluggy iniconfig packaging pygments")

    def spawn(self, argv, **options):
        process = subprocess.Popen(argv, **{"stdin": subprocess.DEVNULL, "start_new_session": True} | options)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def _variables(self, inventory):
        return {"FP_DEBUG": "1"} | ({"FP_INVENTORY": str(self.inventory_path)} if inventory else {})

    def start(self, *arguments, cwd=".", program=(FP,), on=None, inventory=True):
        argv = (on or self.here).argv(*program, *arguments, cwd=cwd)
        return self.spawn(argv, env=self._variables(inventory), stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    @contextlib.contextmanager
    def logged_in(self, cwd=".", on=None, inventory=True):
        """Give this process the folder and the variables that fp would have."""
        machine = on or self.here
        listed = subprocess.check_output(machine.argv("/usr/bin/env", "-0", cwd=cwd), env=self._variables(inventory))
        environ = dict(entry.split("=", 1) for entry in os.fsdecode(listed).split("\0") if entry)
        with contextlib.chdir(machine.repo / cwd), mock.patch.dict(os.environ, environ, clear=True):
            yield

    def finish(self, process):
        out, err = process.communicate(timeout=240)
        return Outcome(process.returncode, out, err)

    def text(self, *arguments, **options):
        """Run a command line. Over ssh it gets a process of its own, as fp reads ssh's files once in each."""
        if "port" in self.defaults or "program" in options:
            return self.finish(self.start(*arguments, **options))
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True) for _ in "12")
        with self.logged_in(**options), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            code = invoke([str(argument) for argument in arguments])
        return Outcome(code, out.buffer.getvalue(), err.buffer.getvalue())

    def fp(self, command, *arguments, **options):
        return self.text(command, "--format", "json", *arguments, **options)

    def log(self, *arguments):
        return self.fp("log", *arguments).exits(0).json["receipts"]

    def prune_before(self, receipt):
        moment = self.fp("show", receipt).json["recorded_at"]
        self.text("archive", "--to", self.folder / "vault", "--prune-older-than", moment).exits(0)

    def stored_bytes(self):
        files = [path for path in self.store.rglob("*") if path.is_file()]
        assert files
        return b"".join(gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files)
