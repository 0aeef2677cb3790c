"""conda's environment.yml; and pixi.toml, or the same tables in pyproject.toml."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, convert, field
from packaging.requirements import Requirement

from fp.ecosystems.conda.formats.locks import is_archive, split_archive_name
from fp.ecosystems.conda.versions import MatchSpec, allows, parse_spec
from fp.ecosystems.locks import Lock
from fp.ecosystems.python import normalise
from fp.ecosystems.python.formats import requirements
from fp.ecosystems.syntax import last_yaml_document, table_in, toml_document

# conda-lock's `# [linux]`. To conda it is a comment, so whether such a line applies depends on the tool.
_SELECTED = re.compile(r"(?m)^.*\S\s+#\s*\[[\w ]+\]\s*$")


class _EnvironmentYml(Struct):
    name: str = ""
    dependencies: list[str | dict[str, Any]] = []


@dataclass(frozen=True)
class EnvironmentFile:
    name: str
    specs: tuple[MatchSpec, ...]
    pip: Lock


def parse_environment_file(text: str) -> EnvironmentFile:
    has_content = re.search(r"(?m)^\s*[^#\s]", text)
    document = convert(last_yaml_document(_SELECTED.sub("", text)) if has_content else {}, _EnvironmentYml)
    specs = []
    pip: list[str] = []
    for entry in document.dependencies:
        if isinstance(entry, dict):  # any other key is a selector of mamba's
            pip += convert(entry.get("pip") or [], list[str])
        elif entry:
            specs.append(MatchSpec(*split_archive_name(entry)) if is_archive(entry) else parse_spec(entry))
    # Virtual packages, such as __cuda, describe the machine.
    real = tuple(spec for spec in specs if not spec.name.startswith("__"))
    return EnvironmentFile(document.name, real, requirements.parse("\n".join(pip)))


Table = dict[str, str | dict[str, Any]]


class PixiTarget(Struct, rename="kebab"):
    dependencies: Table = {}
    host_dependencies: Table = {}
    build_dependencies: Table = {}
    pypi_dependencies: Table = {}
    dev: dict[str, Any] = {}  # source packages whose dependencies are installed


class Feature(PixiTarget, rename="kebab"):
    target: dict[str, PixiTarget] = field(default_factory=dict)
    platforms: list[Any] | None = None
    channels: list[str | dict[str, Any]] = field(default_factory=list)
    pypi_options: dict[str, Any] = field(default_factory=dict)


class _Environment(Struct, rename="kebab"):
    features: list[str] = []
    no_default_feature: bool = False


class _PixiToml(Feature):
    workspace: Feature | None = None
    project: Feature | None = None  # its older name
    feature: dict[str, Feature] = field(default_factory=dict)
    environments: dict[str, list[str] | dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class PixiManifest:
    workspace: Feature
    environments: dict[str, list[Feature]]
    implied: frozenset[str]  # what pyproject.toml's own tables may add to an environment

    def features(self) -> Iterator[Feature]:
        return (feature for features in self.environments.values() for feature in features)


def parse_pixi_manifest(text: str, *, is_pyproject: bool = False) -> PixiManifest:
    raw = toml_document(text)
    document = convert(_table(_table(raw, "tool"), "pixi") if is_pyproject else raw, _PixiToml)
    lists = _python_lists(raw) if is_pyproject else {}
    own_name = normalise(str(table_in(raw, "project").get("name")))
    implied = {normalise(need.name) for requirements in lists.values() for need in requirements}
    for name, declared in lists.items():
        feature = document.feature.setdefault(name, Feature()) if name else document
        for need in declared:
            if not (need.marker or need.url or normalise(need.name) == own_name):
                feature.pypi_dependencies.setdefault(need.name, str(need.specifier))
    environments = {}
    for name in dict.fromkeys(("default", *document.environments)):
        value = document.environments.get(name, [])
        inline = [convert(value, Feature)] if isinstance(value, dict) else []
        environment = _Environment(value) if isinstance(value, list) else convert(value, _Environment)
        named = [document.feature[feature] for feature in environment.features if feature in document.feature]
        environments[name] = inline + named + ([] if environment.no_default_feature else [document])
    workspace = document.workspace or document.project or Feature()
    return PixiManifest(workspace, environments, frozenset(implied | ({"python"} if is_pyproject else set())))


def _table(document: dict[str, Any], key: str) -> dict[str, Any]:
    return convert(document.get(key, {}), dict[str, Any])


def _python_lists(raw: dict[str, Any]) -> dict[str, list[Requirement]]:
    """Return the requirements of each extra and group, which pixi makes a feature. The default has no name."""
    project = _table(raw, "project")
    named = (*_table(project, "optional-dependencies").items(), *_table(raw, "dependency-groups").items())
    lists: dict[str, list[Requirement]] = {}
    for name, entries in (("", project.get("dependencies", [])), *named):
        lines = [entry for entry in convert(entries, list[Any]) if isinstance(entry, str)]
        lists.setdefault(name, []).extend(map(Requirement, lines))
    return lists


def features_and_targets(features: Iterable[Feature]) -> list[PixiTarget]:
    return [target for feature in features for target in (feature, *feature.target.values())]


def conda_spec(name: str, value: str | dict[str, Any]) -> MatchSpec:
    if isinstance(value, str):
        return parse_spec(f"{name} {value}")
    spec = MatchSpec(name.lower(), str(value.get("version", "")), str(value.get("build", "")))
    allows(spec.version, "0")  # which raises if it has no meaning
    return spec


def pypi_specifier(value: str | dict[str, Any]) -> str:
    specifier = (value if isinstance(value, str) else str(value.get("version", ""))).strip()
    return "" if specifier == "*" else specifier
