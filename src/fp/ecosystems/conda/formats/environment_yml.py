"""conda's environment.yml."""

import re
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, convert

from fp.ecosystems.conda.formats.model import is_archive, named_by
from fp.ecosystems.conda.versions import Spec, parse_spec
from fp.ecosystems.locks import Lock
from fp.ecosystems.python.formats import requirements
from fp.ecosystems.syntax import last_yaml_document

# conda-lock's `# [linux]`. To conda it is a comment, so whether such a line applies depends on the tool.
_SELECTED = re.compile(r"(?m)^.*\S\s+#\s*\[[\w ]+\]\s*$")


class _Document(Struct):
    name: str = ""
    dependencies: list[str | dict[str, Any]] = []


@dataclass(frozen=True)
class EnvironmentFile:
    name: str
    specs: tuple[Spec, ...]
    pip: Lock


def parse(text: str) -> EnvironmentFile:
    has_content = re.search(r"(?m)^\s*[^#\s]", text)
    document = convert(last_yaml_document(_SELECTED.sub("", text)) if has_content else {}, _Document)
    specs = []
    pip: list[str] = []
    for entry in document.dependencies:
        if isinstance(entry, dict):  # any other key is a selector of mamba's
            pip += convert(entry.get("pip") or [], list[str])
        elif entry:
            specs.append(Spec(*named_by(entry)) if is_archive(entry) else parse_spec(entry))
    # Virtual packages, such as __cuda, describe the machine.
    real = tuple(spec for spec in specs if not spec.name.startswith("__"))
    return EnvironmentFile(document.name, real, requirements.parse("\n".join(pip)))
