"""A conda channel in a folder, and conda environments as facts."""

import hashlib
import io
import json
import tarfile

from support.receipts import Kept

CHANNEL = "https://conda.example/forge"
PLACEHOLDER = "/opt/anaconda1anaconda2anaconda3"


def build_channel(folder, *packages):
    """Each package is a name, a version and its files. Return the SHA-256 of each archive, by its URL."""
    (folder / "noarch").mkdir(parents=True)
    listed = {}
    for name, version, files in packages:
        index = {
            "name": name,
            "version": version,
            "build": "h0",
            "build_number": 0,
            "depends": [],
            "subdir": "noarch",
            "noarch": "generic",
        }
        paths = [
            {"_path": path, "path_type": "hardlink", "sha256": sha256(text), "size_in_bytes": len(text)}
            | ({"prefix_placeholder": PLACEHOLDER, "file_mode": "text"} if PLACEHOLDER in text else {})
            for path, text in files.items()
        ]
        info = {
            "info/index.json": json.dumps(index),
            "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}),
        }
        archive = folder / f"noarch/{name}-{version}-h0.tar.bz2"
        with tarfile.open(archive, "w:bz2") as tar:
            for path, text in (files | info).items():
                member = tarfile.TarInfo(path)
                member.size, member.mode = len(text), 0o755
                tar.addfile(member, io.BytesIO(text.encode()))
        data = archive.read_bytes()
        listed[archive.name] = index | {
            "sha256": hashlib.sha256(data).hexdigest(),
            "md5": hashlib.md5(data).hexdigest(),
            "size": len(data),
        }
    (folder / "noarch/repodata.json").write_text(json.dumps({"info": {"subdir": "noarch"}, "packages": listed}))
    return {(folder / "noarch" / file).as_uri(): entry["sha256"] for file, entry in listed.items()}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def url(file, subdir="linux-64"):
    return f"{CHANNEL}/{subdir}/{file}.conda"


def pixi_lock(*entries, **more_platforms):
    """An entry is the stem of a conda package's file, or a whole entry of `packages`."""
    platforms = {"linux-64": entries} | {name.replace("_", "-"): value for name, value in more_platforms.items()}
    whole = {
        platform: [
            {"conda": url(one, platform), "sha256": sha256(one)} if isinstance(one, str) else one for one in listed
        ]
        for platform, listed in platforms.items()
    }
    references = {platform: [dict([next(iter(one.items()))]) for one in listed] for platform, listed in whole.items()}
    default = {"channels": [{"url": CHANNEL + "/"}], "packages": references}
    return {
        "version": 6,
        "environments": {"default": default},
        "packages": [one for listed in whole.values() for one in listed],
    }


def with_conda(*files, tool="pixi", name="default", subdir="linux-64", **details):
    """The sample's Python in a conda environment with these packages. `details` has more fields, by package."""
    changes = {
        "before.conda": {"prefix": "/env", "name": name, "tool": tool, "packages": {}, "broken": {}, "unreadable": []},
        "before.python.prefix": "/env",
        "before.python.base_prefix": "/env",
        "before.packages.distributions": {},
        "before.locks.files": {},
    }
    for file in files:
        package, version, build = file.rsplit("-", 2)
        fields = {
            "version": version,
            "build": build,
            "channel": CHANNEL,
            "subdir": subdir,
            "sha256": sha256(file),
            "files": {},
        }
        fields |= details.get(package, {})
        fields["files"] = Kept(json.dumps(fields["files"]))
        changes |= {("before", "conda", "packages", package, key): value for key, value in fields.items()}
    return changes


def with_distribution(name, version, installer, files="{}"):
    fields = {"version": version, "installer": installer, "files": Kept(files)}
    return {("before", "packages", "distributions", name, key): value for key, value in fields.items()}
