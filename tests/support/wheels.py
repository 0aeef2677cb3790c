"""Wheels made on the spot, so that no test needs an index."""

import base64
import hashlib
import importlib.metadata
import zipfile


def build_wheel(folder, name, version, files, *, requires=(), tag="py3-none-any", metadata=None):
    stem = f"{name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    headers = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    members = {
        f"{info}/METADATA": headers + "".join(f"Requires-Dist: {line}\n" for line in requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: {str(tag.endswith('any')).lower()}\nTag: {tag}\n",
        **{f"{info}/{key}": value for key, value in (metadata or {}).items()},
        **files,
    }
    members = {path: data.encode() if isinstance(data, str) else data for path, data in members.items()}
    rows = [f"{path},{record_hash(data)},{len(data)}\n" for path, data in members.items()]
    members[f"{info}/RECORD"] = "".join([*rows, f"{info}/RECORD,,\n"])
    path = folder / f"{stem}-{tag}.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, data in members.items():
            archive.writestr(member, data)
    return path


def record_hash(data):
    return "sha256=" + base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def repack(folder, name):
    """A wheel of something that is installed beside the tests."""
    installed = importlib.metadata.distribution(name)
    paths = [path for path in installed.files if path.suffix != ".pyc" and not str(path).startswith("..")]
    files = {str(path): path.read_binary() for path in paths if ".dist-info" not in str(path)}
    entry_points = installed.read_text("entry_points.txt")
    return build_wheel(
        folder, name, installed.version, files, metadata=entry_points and {"entry_points.txt": entry_points}
    )


def stock(folder):
    """Fill a folder with the wheels that a World installs from."""
    for version in ("1.0", "2.0"):
        build_wheel(folder, "money", version, {"money.py": f"VERSION = {version}\n"})
    build_wheel(folder, "extra", "1.0", {"extra/__init__.py": ""}, requires=["helper"])
    build_wheel(folder, "helper", "1.0", {"helper_module.py": "raise SystemExit('imported')\n"})
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        repack(folder, name)
    return folder


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()
