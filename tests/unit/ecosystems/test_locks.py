"""Each lockfile format, and manifests against their locks."""

import json
import re

import pytest
from packaging.markers import default_environment
from support.receipts import edited, with_files

from fp.ecosystems import lock_checks
from fp.ecosystems.lock_changes import describe_moves, lock_entries
from fp.ecosystems.lockfiles import parse_lock
from fp.ecosystems.locks import DEV, MAIN, LockError, blaming_the_file
from fp.ecosystems.node.formats.graph import NodeLock
from fp.ecosystems.node.formats.manifests import NodeWorkspace
from fp.judge import topics


def groups_of(lock):
    if not isinstance(lock, NodeLock):
        return lock.select(default_environment())
    graph = lock.graph(NodeWorkspace())
    return {group: [graph.entries[key].package for key in graph.needed_by(group)] for group in (MAIN, DEV)}


def needed(name, text, encoding="utf-8"):
    groups = groups_of(parse_lock(name, text.encode(encoding)))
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
    assert found == {MAIN: [". None", "a-b 1.0", "cloned None", "local 3.0", "ranged None"]}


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
    lock = parse_lock("package-lock.json", json.dumps({"lockfileVersion": 1, "dependencies": nested}).encode())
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
    assert describe_moves(*(lock_entries(parse_lock(name, text.encode())) for text in (before, after))) == moves


@pytest.mark.parametrize(
    "name",
    "uv.lock poetry.lock pdm.lock Pipfile.lock pylock.toml package-lock.json pnpm-lock.yaml yarn.lock Cargo.lock go.sum requirements.txt".split(),
)
@pytest.mark.parametrize("data", [b"[1, 2]", b"{{{ what is this", b"\xff\x00\x01 ="])
def test_nonsense_is_one_kind_of_error(name, data):
    with pytest.raises(LockError):
        parse_lock(name, data)


def stale(files):
    return [
        finding.subject
        for finding in topics.run_checks(edited(with_files(files)), None)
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


SOUND = {
    "uv.lock": {"version": 1, "package": [{"name": "a", "version": "1", "source": {"editable": "."}, "dependencies": [{"name": "b", "marker": "os_name == 'posix'"}]}, {"name": "b", "version": "1", "source": {"registry": "r"}, "wheels": [{"url": "b.whl", "hash": "sha256:0"}]}]},
    "poetry.lock": {"metadata": {"lock-version": "2.1"}, "package": [{"name": "a", "version": "1", "groups": ["main"], "files": [{"file": "a.whl", "hash": "sha256:0"}], "dependencies": {"b": [{"markers": "os_name == 'nt'"}]}}]},
    "pdm.lock": {"metadata": {"lock_version": "4.5.0"}, "package": [{"name": "a", "version": "1", "groups": ["default"], "files": [{"url": "a.whl"}]}]},
    "Pipfile.lock": {"_meta": {"pipfile-spec": 6}, "default": {"a": {"version": "==1", "hashes": ["sha256:0"]}}},
    "package-lock.json": {"lockfileVersion": 3, "packages": {"": {"dependencies": {"a": "^1"}}, "node_modules/a": {"version": "1.0.0"}}},
    "pnpm-lock.yaml": {"lockfileVersion": "9.0", "importers": {".": {"dependencies": {"a": {"specifier": "^1", "version": "1.0.0"}}}}, "packages": {"a@1.0.0": {"resolution": {"integrity": "x"}}}, "snapshots": {"a@1.0.0": {"dependencies": {"b": "1.0.0"}}}},
    "pylock.toml": {"lock-version": "1.0", "packages": [{"name": "a", "version": "1", "marker": "os_name == 'posix'", "wheels": [{"url": "a.whl", "hashes": {"sha256": "0"}}]}]},
    "Cargo.lock": {"version": 4, "package": [{"name": "a", "version": "1.0.0"}]},
}  # fmt: skip


def inline_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {inline_toml(inner)}" for key, inner in value.items()) + "}"
    return f"[{', '.join(map(inline_toml, value))}]" if isinstance(value, list) else json.dumps(value)


def written(name, document):
    if name.endswith((".json", ".yaml")) or name == "Pipfile.lock":
        return json.dumps(document).encode()
    return "\n".join(f"{key} = {inline_toml(value)}" for key, value in document.items()).encode()


def with_one_fault(value):
    """Yield the value with each of its parts left out, or replaced by one of another type."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        for other in (None, 7, "", "x", [], ["x"], {}, {"x": 7}, *with_one_fault(inner)):
            changed = value.copy()
            changed[key] = other
            if other is None:
                del changed[key]
            yield changed


@pytest.mark.parametrize("name", SOUND)
def test_a_wrong_shape_anywhere_is_read_or_blamed_on_the_file(name):
    assert parse_lock(name, written(name, SOUND[name])).packages
    refused = 0
    for document in with_one_fault(SOUND[name]):
        try:
            with blaming_the_file():
                groups_of(parse_lock(name, written(name, document)))
        except LockError:
            refused += 1
    assert refused > 10


@pytest.mark.parametrize("name", SOUND)
def test_a_newer_format_is_a_warning_if_its_entries_are_found(name):
    def said(data):
        side = edited(with_files({name: data.decode()}))
        return [finding.check.name for finding in lock_checks.check_single(side)]

    sound = written(name, SOUND[name])
    newer = re.sub(rb'(?i)((version|spec)"?(:| =) "?)\d+', rb"\g<1>99", sound, count=1)
    assert parse_lock(name, newer).packages == parse_lock(name, sound).packages
    assert (said(sound), said(newer)) == ([], ["lock.newer"])
    with pytest.raises(LockError, match=r"version 99.*upgrade fp"):
        parse_lock(name, re.sub(rb"\b(packages?|snapshots)\b", rb"moved-\1", newer).replace(b'"==1"', b"[]"))


def test_a_wrong_shape_is_located():
    with pytest.raises(LockError, match=r"Expected `str`, got `int` - at `\$.package\[0\].version`"):
        parse_lock("Cargo.lock", b'[[package]]\nname = "a"\nversion = 1\n')


def test_a_bug_in_a_parser_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr("fp.ecosystems.cargo.ecosystem.toml_document", lambda text: {}["name"])
    with pytest.raises(KeyError):
        parse_lock("Cargo.lock", b"")


@pytest.mark.parametrize("marker", ['"x" in extras', '"x" in dependency_groups', '"a" == "b"', "os_name"])
def test_a_marker_without_meaning_makes_its_file_unreadable(marker):
    side = edited(with_files({"requirements.txt": f"money==1.0 ; {marker}"}))
    assert [f.subject for f in topics.run_checks(side, None) if f.check.name == "lock.unreadable"] == [
        "requirements.txt"
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pylock.toml", 'lock-version = "1.1"\n[[packages]]\nname = "A"\nversion = "1"\nwheels = [{url = "a-1+cpu-py3-none-any.whl", hashes = {}}]'),
        ("package-lock.json", '{"packages": {"": {"version": 1, "devDependencies": []}, "node_modules/a": {"version": "1", "integrity": false}}}'),
        ("Pipfile.lock", '{"_meta": {}, "default": {"a": {"version": "==1", "editable": "false"}}}'),
    ],
)  # fmt: skip
def test_what_installers_accept_is_read(name, text):
    assert [(package.name, package.version) for package in parse_lock(name, text.encode()).packages] == [("a", "1")]


def test_a_yarn_lock_that_was_cut_short_is_not_an_empty_one():
    with pytest.raises(LockError, match="header"):
        parse_lock("yarn.lock", b"__metadata:\n")
