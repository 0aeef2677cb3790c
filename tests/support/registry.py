"""A Python index and an npm registry on loopback, with a few small packages."""

import base64
import functools
import hashlib
import http.server
import io
import json
import sysconfig
import tarfile
import threading

from support.wheels import build_wheel, sha256

NATIVE_TAG = "py3-none-manylinux_2_17_" + sysconfig.get_platform().rpartition("-")[2]
NODE_PACKAGES = {
    "pad": {"dependencies": {"@corp/chars": "^1.0.0"}, "bin": {"pad": "index.js"}},
    "@corp/chars": {},
    "native": {"optionalDependencies": {"native-linux": "1.0.0", "native-darwin": "1.0.0"}},
    "native-linux": {"os": ["linux"]},
    "native-darwin": {"os": ["darwin"]},
    "checker": {"dependencies": {"@corp/chars": "2.0.0"}},
    "plugin": {"peerDependencies": {"host": "*", "theme": "*"}, "peerDependenciesMeta": {"theme": {"optional": True}}},
    "host": {},
    "theme": {},
    "spare": {},
    "bonus": {},
    "odd": {"bin": {"odd": "cli.js"}, "bundleDependencies": ["inner"], "dependencies": {"inner": "1.0.0"}},
    "inner": {},
    "builder": {"scripts": {"postinstall": "echo built > index.js; echo new > made.js"}},
}
# Beside package.json and index.js. Installers change or leave out some of these.
MORE_FILES = {
    "odd": {
        "cli.js": "#!/usr/bin/env node\r\n1\r\n",
        ".gitignore": "a\n",
        ".env": "A=1\n",
        "empty": "",
        "__pycache__/a.pyc": "a",
        "./twice.js": "1\n",
        "twice.js": "1\n",
        f"{'long/' * 30}name.js": "1\n",
        "node_modules/inner/package.json": '{"name": "inner", "version": "1.0.0"}',
        "node_modules/inner/index.js": "// 1.0.0\n",
    },
    "builder": {"other.js": "1\n"},
}


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Registry:
    def __init__(self, folder):
        self.folder, self.wheels = folder, folder / "files"
        self.wheels.mkdir()
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Quiet, directory=folder))
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        for version in ("1.0", "2.0"):
            self._add_wheel("money", version, requires=["cents", "winonly; sys_platform == 'win32'"])
            self._add_wheel("engine", version, requires=["cents"] if version == "2.0" else [])
        for name in ("cents", "winonly", "maconly", "docs-tool"):
            self._add_wheel(name, "1.0")
        for tag in (NATIVE_TAG, "py3-none-macosx_11_0_arm64", "py3-none-win_amd64"):
            self._add_wheel("fast", "1.0", tag=tag)
        for name, manifest in NODE_PACKAGES.items():
            self._add_node_package(name, manifest)

    def _add_wheel(self, name, version, **options):
        wheel = build_wheel(
            self.wheels, name, version, {f"{name.replace('-', '_')}.py": f"# {version} {options}"}, **options
        )
        (self.folder / "simple" / name).mkdir(parents=True, exist_ok=True)
        with (self.folder / "simple" / name / "index.html").open("a") as page:
            print(f'<a href="{self.url}/files/{wheel.name}#sha256={sha256(wheel)}">{wheel.name}</a>', file=page)

    def _add_node_package(self, name, extra):
        versions = {}
        for version in ("1.0.0", "2.0.0"):
            manifest, path = (
                {"name": name, "version": version, **extra},
                f"files/{name.replace('/', '-')}-{version}.tgz",
            )
            with tarfile.open(self.folder / path, "w:gz") as archive:
                files = {"package.json": json.dumps(manifest), "index.js": f"// {version}\n"}
                for member, text in (files | MORE_FILES.get(name, {})).items():
                    info = tarfile.TarInfo(f"package/{member}")
                    info.size = len(text)
                    archive.addfile(info, io.BytesIO(text.encode()))
            data = (self.folder / path).read_bytes()
            integrity = "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()
            versions[version] = manifest | {"dist": {"tarball": f"{self.url}/{path}", "integrity": integrity}}
        (self.folder / name).parent.mkdir(exist_ok=True)
        times = dict.fromkeys(versions, "2020-01-01T00:00:00Z")
        (self.folder / name).write_text(
            json.dumps({"name": name, "dist-tags": {"latest": "2.0.0"}, "versions": versions, "time": times})
        )

    def close(self):
        self._server.shutdown()
        self._server.server_close()
