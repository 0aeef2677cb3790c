"""yarn.lock. Yarn 1, called Classic, has a format of its own. Yarn 2 and later, called Berry, write YAML."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from msgspec import convert

from fp.ecosystems.locks import DEV, MAIN, OPTIONAL, PEER, Lock, LockedPackage, LockError, require_format
from fp.ecosystems.node.formats.graph import Edge, Graph, Limits, LockedProject, LockEntry, Mismatch, lock_of
from fp.ecosystems.node.formats.manifests import (
    ROOT,
    Dependencies,
    Dependency,
    NodeWorkspace,
    PackageJson,
    as_folder,
    excludes,
    is_from_registry,
    is_path,
    name_in,
    split_spec,
)
from fp.ecosystems.syntax import last_yaml_document, table_in, texts_in

_NAME = r"(?:@[^/]+/)?[^/@]+"
_RESOLUTION = re.compile(rf"(?:\*\*/)?(?:({_NAME})(?:@([^/]+))?/)??({_NAME})(?:@([^/]+))?")


def parse(text: str) -> Lock:
    is_berry = re.search(r"(?m)^__metadata:", text) is not None
    return _parse_berry(text) if is_berry else _parse_classic(text)


class _ClassicPackage(Dependencies, kw_only=True):
    version: str
    integrity: str = ""
    resolved: str = ""


def _parse_classic(text: str) -> Lock:
    listed = convert(_read_classic(text), dict[str, _ClassicPackage])
    packages = (_classic_package(key, entry) for key, entry in listed.items())
    return lock_of(packages, partial(_ClassicGraph, listed=listed), "yarn install --frozen-lockfile")


def _read_classic(text: str) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    levels: list[dict[str, Any]] = [entries]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        depth = (len(line) - len(line.lstrip(" "))) // 2
        line = line.strip()
        pair = re.fullmatch(r'"?([^" ]+)"? +"?(.*?)"?', line)
        if depth >= len(levels) or not (line.endswith(":") or (pair and depth)):
            raise LockError(f"line {number} is not in yarn's format: {line[:60]}")
        if line.endswith(":"):
            levels[depth][line[:-1]] = {}
            levels[depth + 1 :] = [levels[depth][line[:-1]]]
        elif pair:
            levels[depth][pair[1]] = pair[2]
    return entries


def _classic_package(key: str, entry: _ClassicPackage) -> LockedPackage:
    name, rest = split_spec(key.split(", ")[0].strip('"'))
    if re.match(r"npm:.+@", rest):  # an alias
        name = split_spec(rest[4:])[0]
    sha1 = re.findall(r"\.tgz#([0-9a-f]{40})$", entry.resolved)
    version = None if rest.startswith("link:") else entry.version
    return LockedPackage(name, version, source=entry.integrity, hashes=(*entry.integrity.split(), *sha1))


class _ClassicGraph(Graph):
    """Yarn 1's lock has an entry for each range that anything asks for, and none for the projects themselves."""

    tool = "yarn"
    states_platforms = False

    def __init__(self, workspace: NodeWorkspace, listed: dict[str, _ClassicPackage]) -> None:
        super().__init__(workspace)
        self._keys = {spec.strip('" '): key for key in listed for spec in key.split(", ")}  # a key lists its ranges
        manifests = {folder: found for folder in (ROOT, *self.members()) if (found := workspace.manifest(folder))}
        self._member_versions = {str(found.name): str(found.version) for folder, found in manifests.items() if folder}
        for key, entry in listed.items():
            edges = tuple(map(self._edge, entry.by_name(MAIN, OPTIONAL).values()))
            self.entries[key] = LockEntry(_classic_package(key, entry), edges)
        for folder, manifest in manifests.items():
            # Yarn passes over a member without a name or a version.
            if not folder or (manifest.name and manifest.version):
                self.projects[folder] = LockedProject(tuple(map(self._edge, self.asks(manifest).values())))

    def _edge(self, needed: Dependency) -> Edge:
        name, spec, group = needed
        key = self._keys.get(f"{name}@{spec}")
        is_member = name in self._member_versions and not excludes(spec, self._member_versions[name])
        if is_member or (not key and is_path(spec)):
            key = self.unversioned(name)
        return Edge(name, key, group)

    def rejects_new_member(self, manifest: object) -> bool:
        return False

    def other_mismatches(self) -> Iterator[Mismatch]:
        """Yield the resolutions that lack an entry. Each gets one, whether or not anything uses it."""
        for path, spec in texts_in(self.workspace.root.resolutions).items():
            last = re.search(r"(@[^/]+/)?[^/]+$", path)
            name = name_in(last[0]) if last else ""
            if name and not self._edge(Dependency(name, spec, MAIN)).key:
                text = f"{{root}}package.json resolves {path} to {spec}, which {{lock}} does not have"
                yield Mismatch(name, text, spec)


class _BerryPackage(Dependencies, kw_only=True):
    """An entry, with the ranges that its package asks for before any `resolutions`."""

    version: str
    resolution: str
    checksum: str = ""  # from Yarn 4 on, after the version of its cache and a slash
    conditions: str = ""  # such as "os=darwin & cpu=arm64"

    @property
    def reference(self) -> str:
        return split_spec(self.resolution)[1]

    @property
    def is_folder(self) -> bool:
        return self.reference.startswith(("workspace:", "link:", "portal:"))

    def needs(self) -> Iterator[Dependency]:
        for name, spec, _ in self.by_name(MAIN).values():
            is_optional = table_in(self.dependencies_meta, name).get("optional") == "true"
            yield Dependency(name, _plain_range(spec), OPTIONAL if is_optional else MAIN)

    def locked(self) -> LockedPackage:
        hashes = tuple(self.checksum.rpartition("/")[2].split())
        return LockedPackage(split_spec(self.resolution)[0], self.version, hashes=hashes)

    def limits(self) -> Limits:
        terms = re.findall(r"(!?)(os|cpu|libc)=([\w-]+)", self.conditions)
        return Limits.of(*([no + value for no, its, value in terms if its == key] for key in ("os", "cpu", "libc")))


class _Resolution(NamedTuple):
    """One line of `resolutions`, for a dependency of any name. Each part but the last narrows where it applies."""

    parent: str | None
    parent_version: str | None
    asked: str | None
    spec: str


def _parse_berry(text: str) -> Lock:
    raw = last_yaml_document(text)
    require_format(raw, "__metadata", "version", newest=10)
    if not raw.pop("__metadata", None):
        raise LockError("it ends in its header")
    listed = convert(raw, dict[str, _BerryPackage], strict=False)
    packages = (entry.locked() for entry in listed.values() if not entry.is_folder)
    return lock_of(packages, partial(_BerryGraph, listed=listed), "yarn install --immutable", ".yarnrc.yml")


def _plain_range(spec: str) -> str:
    """Drop what some versions of Yarn add to a range: the default protocol, and the package that it is bound to."""
    return spec.removeprefix("npm:").partition("::")[0]


class _BerryGraph(Graph):
    """`yarn install --immutable` refuses whenever it would write the lock another way."""

    tool = "yarn"

    def __init__(self, workspace: NodeWorkspace, listed: dict[str, _BerryPackage]) -> None:
        super().__init__(workspace)
        self._listed = listed
        descriptors = ((spec.partition("::")[0], key) for key in listed for spec in key.split(", "))
        self._keys = {spec.replace("@npm:", "@", 1): key for spec, key in descriptors}
        self._resolutions = defaultdict(list)
        for pattern, spec in texts_in(workspace.root.resolutions).items():
            if parts := _RESOLUTION.fullmatch(pattern):
                self._resolutions[parts[3]].append(_Resolution(parts[1], parts[2], parts[4], spec))
        for key, entry in listed.items():
            if not entry.is_folder:
                edges = tuple(self._edge(need, entry) for need in entry.needs())
                self.entries[key] = LockEntry(entry.locked(), edges, entry.limits())
        self._copies = {
            as_folder(entry.reference.removeprefix("workspace:")): entry
            for entry in listed.values()
            if entry.reference.startswith("workspace:")
        }
        for folder, copy in self._copies.items():
            if not workspace.is_gone(folder):
                self.projects[folder] = self._project(copy, workspace.manifest(folder) or PackageJson())

    def _project(self, copy: _BerryPackage, manifest: PackageJson) -> LockedProject:
        """Build a project, with the manifest's dev dependencies, which the lock does not tell apart."""
        dev = manifest.section(DEV).keys() - manifest.section(MAIN).keys()
        needs = [n._replace(group=DEV) if n.name in dev and n.group == MAIN else n for n in copy.needs()]
        return LockedProject(tuple(self._edge(need, copy) for need in needs), {need.name: need for need in needs})

    def _edge(self, needed: Dependency, parent: _BerryPackage) -> Edge:
        name = needed.name
        spec: str | None = self._after_resolutions(needed, parent)
        if spec and spec.startswith("catalog:") and self.workspace.settings:
            spec = self.workspace.settings.range_for(name, spec)
        key = None if spec is None else self._keys.get(f"{name}@{_plain_range(spec)}")
        # Yarn respells paths, patches and git's addresses, so only a range is known to be missing.
        is_unsure = not key and spec is not None and not is_from_registry(spec)
        if is_unsure or (key and self._listed[key].is_folder):
            key = self.unversioned(name)
        return Edge(name, key, needed.group)

    def _after_resolutions(self, needed: Dependency, parent: _BerryPackage) -> str:
        for rule in self._resolutions.get(needed.name, ()):
            is_parent = rule.parent in (None, split_spec(parent.resolution)[0])
            is_version = not rule.parent_version or _plain_range(rule.parent_version) == _plain_range(parent.reference)
            if is_parent and is_version and (not rule.asked or _plain_range(rule.asked) == needed.spec):
                return rule.spec
        return needed.spec

    def asks(self, manifest: PackageJson) -> dict[str, Dependency]:
        asked = manifest.by_name(MAIN, DEV, OPTIONAL)
        optional = {name for name in asked if table_in(manifest.dependencies_meta, name).get("optional") is True}
        return {name: need._replace(group=OPTIONAL) if name in optional else need for name, need in asked.items()}

    def accepts(self, asked: Dependency, recorded: Dependency | None, pinned: LockedPackage | None) -> bool:
        if not recorded or not pinned:
            return False
        is_same = recorded.spec == _plain_range(asked.spec) or {asked.spec, recorded.spec} <= {"", "*"}
        return is_same and (asked.group == OPTIONAL) == (recorded.group == OPTIONAL)

    def members(self) -> list[str]:
        """Return the members, and their own members in turn."""
        found = [ROOT]
        for folder in found:  # grows
            patterns = (self.workspace.manifest(folder) or PackageJson()).member_patterns
            inner = [f"!{folder}{glob[1:]}" if glob.startswith("!") else folder + glob for glob in patterns]
            found += [member for member in self.workspace.members(inner) if member not in found]
        return found[1:]

    def rejects_removed_dependency(self, recorded: Dependency) -> bool:
        return True

    def other_mismatches(self) -> Iterator[Mismatch]:
        members = {ROOT, *self.members()}
        for folder, copy in self._copies.items():
            path = f"{{root}}{folder}package.json"
            if self.workspace.is_gone(folder):
                yield Mismatch(folder, f"{{lock}} still has the member {{root}}{folder}, which is gone")
            elif manifest := self.workspace.manifest(folder):
                # A glob that fp cannot follow is no proof that the member was left out.
                is_plain = not any(re.search(r"[(]|\.\.", glob) for glob in self.workspace.root.member_patterns)
                if folder not in members and folder in self.workspace.folders and is_plain:
                    yield Mismatch(folder, f"{{lock}} still has the member {{root}}{folder}, which left the workspace")
                if manifest.name and manifest.name != (old := split_spec(copy.resolution)[0]):
                    yield Mismatch(folder, f"{path} is for {manifest.name}, but {{lock}} was written for {old}")
                recorded = copy.by_name(PEER)
                for name, spec, _ in manifest.by_name(PEER).values():
                    # Yarn writes `*` for a range that it cannot use.
                    if name not in recorded or recorded[name].spec not in (spec, "*"):
                        yield Mismatch(name, f"{path} has the peer {name} {spec}, which {{lock}} does not have", spec)
