"""Lockfile formats and installs that the real installers no longer write, or that need other platforms."""

import json

import pytest
from packaging.markers import default_environment
from support.receipts import edited, with_files

from fp.ecosystems.lock_changes import describe_moves, lock_entries
from fp.ecosystems.locks import MAIN, LockError
from fp.ecosystems.parsers import read_lock
from fp.judge import topics


def needed(name, text, encoding="utf-8"):
    groups = read_lock(name, text.encode(encoding)).select(default_environment())
    return {
        group: sorted({f"{p.name} {p.version}" for p in packages}) for group, packages in groups.items() if packages
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_requirements(encoding, line_end):
    text = """# a comment
        --index-url https://mirror.example/s
        A_B == 1.0 \\
            --hash=sha256:aa  # via c
        ranged[extra]>=2,<3
        never==1 ; os_name == "nt"
        -e .
        -e git+https://git.example/x#egg=cloned
        ./wheels/local-3.0-py3-none-any.whl
    """
    found = needed("requirements.txt", text.replace("\n", line_end), encoding)
    assert found == {MAIN: ["a-b 1.0", "cloned None", "local 3.0", "ranged None"]}


def test_pylock_groups_and_extras_are_optional():
    def package(name, marker):
        return f'[[packages]]\nname = "{name}"\nversion = "1"\nmarker = "{marker}"\nsdist = {{path = "{name}-1.tar.gz", hashes.sha256 = "0"}}\n'

    text = 'lock-version = "1.0"\ncreated-by = "t"\ndefault-groups = ["default"]\n' + package(
        "a", "'default' in dependency_groups"
    )
    text += package("b", "'test' in dependency_groups") + package("c", "'gpu' in extras")
    assert needed("pylock.toml", text) == {MAIN: ["a 1"], "test": ["a 1", "b 1"], "[gpu]": ["a 1", "c 1"]}


def test_npm_format_1_nests_and_aliases():
    nested = {"a": {"version": "1.0.0", "dependencies": {"b": {"version": "npm:real@2.0.0", "dev": True}}}}
    lock = read_lock("package-lock.json", json.dumps({"lockfileVersion": 1, "dependencies": nested}).encode())
    assert [(p.name, p.version, p.place) for p in lock.packages] == [
        ("a", "1.0.0", "node_modules/a"),
        ("real", "2.0.0", "node_modules/a/node_modules/b"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "lockfileVersion: 5.4\nspecifiers: {a: ^1}\ndependencies: {a: 1.10.0_p@2}\npackages: {/a/1.10.0_p@2: {}}",
        "lockfileVersion: '6.0'\ndependencies: {a: {specifier: ^1, version: 1.10.0(p@2)}}\npackages: {/a@1.10.0(p@2): {}}",
        "---\nlockfileVersion: '9.0'\n---\nlockfileVersion: '9.0'\nimporters: {.: {dependencies: {a: {specifier: ^1, version: 1.10.0(p@2)}}}}\npackages: {a@1.10.0: {}}\nsnapshots: {a@1.10.0(p@2): {}}",
    ],
)
def test_pnpm_formats(text):
    assert needed("pnpm-lock.yaml", text) == {MAIN: ["a 1.10.0"]}


@pytest.mark.parametrize(
    ("name", "before", "after", "moves"),
    [
        ("go.sum", "m v1.0.0 h1:a=\n", "m v1.0.0 h1:b=\n", ["m has another source or hash"]),
        (
            "go.mod",
            "require (\n\tm v1.0.0 // x\n)\n",
            "require m v1.1.0\nrequire n v2.0.0\n",
            ["m v1.0.0 to v1.1.0", "n v2.0.0 added"],
        ),
        ("Cargo.lock", '[[package]]\nname = "m"\nversion = "1.0.0"\n', "version = 4\n", ["m 1.0.0 removed"]),
    ],
)
def test_a_changed_lock_is_the_entries_that_moved(name, before, after, moves):
    assert describe_moves(*(lock_entries(read_lock(name, text.encode())) for text in (before, after))) == moves


@pytest.mark.parametrize(
    "name",
    "uv.lock poetry.lock pdm.lock Pipfile.lock pylock.toml package-lock.json pnpm-lock.yaml yarn.lock Cargo.lock go.sum requirements.txt".split(),
)
@pytest.mark.parametrize("data", [b"[1, 2]", b"{{{ what is this", b"\xff\x00\x01 = ="])
def test_nonsense_is_one_kind_of_error(name, data):
    with pytest.raises(LockError):
        read_lock(name, data)


def test_an_old_poetry_lock_is_followed_from_the_manifest(world):
    world.here.write("pyproject.toml", '[tool.poetry]\nname = "shop"\n[tool.poetry.dependencies]\nmoney = "^1.0"\n')
    packages = [
        ("money", 'dependencies = {cents = "*", win = {version = "*", markers = "os_name == \'nt\'"}}'),
        ("cents", ""),
        ("win", ""),
        ("dev", ""),
    ]
    lock = "".join(f'[[package]]\nname = "{name}"\nversion = "1.0"\n{more}\n' for name, more in packages)
    world.here.write("poetry.lock", lock + '[metadata]\nlock-version = "2.0"\n')
    world.here.commit("git rm -q requirements.txt")
    assert world.fp("sweep", "local").loud("local") == {
        "lock.missing": " cents is not installed, but poetry.lock pins 1.0"
    }


def test_eggs_conda_and_debian_metadata_are_compared_by_their_files(world):
    for machine in world.both:
        machine.sh("""cd $SITE
            printf 'Name: old\\nVersion: 1' > old-1.egg-info; echo 1 > old.py
            for by in conda debian; do
                mkdir by_$by-1.dist-info by_$by; echo $by > by_$by-1.dist-info/INSTALLER; echo 1 > by_$by/__init__.py
                printf 'Name: by-%s\\nVersion: 1' $by > by_$by-1.dist-info/METADATA
            done""")
    assert world.fp("sweep").exits(0).loud() == {}
    world.box.sh("cd $SITE; echo 2 | tee old.py by_conda/__init__.py by_debian/__init__.py")
    loud = world.fp("sweep").exits(1).loud()
    assert all(name in loud["packages.bytes"] for name in ("old.py", "by_conda/", "by_debian/"))


def test_an_editable_dependency_inside_the_venv_is_compared(world):
    for machine, text in zip(world.both, "12", strict=True):
        machine.write(".venv/src/dep/dep.py", text)
        machine.write(".venv/src/dep/dep.egg-info/PKG-INFO", "Name: dep\nVersion: 1\n")
        (machine.site / "easy-install.pth").write_text(f"{machine.repo}/.venv/src/dep\n")
    assert "dep.py" in world.fp("sweep").exits(1).loud()["packages.bytes"]


def stale(files):
    return [
        finding.subject
        for finding in topics.found(edited(with_files(files)), None)
        if finding.check.name == "lock.stale"
    ]


@pytest.mark.parametrize(
    ("wanted", "is_stale"),
    [
        *((spec, True) for spec in ("^2", "2.x", "~2.1", ">=2.0.0 <3", "^2.0.0 || ^3.0.0", "v2.0.0", "npm:pad@^2")),
        *((spec, False) for spec in ("^1", "1.x || 2.x", "0.9 - 1", "*", "latest", "file:../pad", "owner/pad")),
    ],
)
def test_npm_ranges(wanted, is_stale):
    lock = {"lockfileVersion": 3, "packages": {"node_modules/pad": {"version": "1.0.0"}}}
    manifest = {"dependencies": {"pad": wanted}, "overrides": {"other": "1"}}
    assert stale({"package.json": manifest, "package-lock.json": lock}) == ["pad"] * is_stale
    assert stale({"package.json": manifest | {"overrides": {"pad": "1"}}, "package-lock.json": lock}) == []


@pytest.mark.parametrize(
    ("wanted", "is_stale"),
    [
        *((spec, True) for spec in ("^2", "2.*", ">=2 <3", "^2.0 || ^3.0", "~1.1", "=2.0")),
        *((spec, False) for spec in ("^1.0b1", "1.*", ">= 0.5, < 2", "^0.1 | ^1", "*", "~=1.0")),
    ],
)
def test_poetry_ranges(wanted, is_stale):
    lock = '[[package]]\nname = "money"\nversion = "1.0"\ngroups = ["main"]\n[metadata]\nlock-version = "2.1"'
    manifest = f'[tool.poetry.dependencies]\nmoney = "{wanted}"'
    assert stale({"pyproject.toml": manifest, "poetry.lock": lock}) == ["money"] * is_stale
