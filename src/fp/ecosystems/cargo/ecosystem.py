"""Cargo, as the controller sees it: Cargo.lock, and two sides' tool chains and configuration outside their trees."""

import re
import shlex
from collections.abc import Hashable, Iterator, Mapping

from msgspec import Struct, convert, structs

from fp.checks import unknowns
from fp.checks.model import Finding, Side, Topic, change_of, differing, quoted
from fp.ecosystems.cargo import SPEC
from fp.ecosystems.interface import ReplayModel
from fp.ecosystems.locks import Lock, LockedPackage, require_format
from fp.ecosystems.syntax import toml_document
from fp.ecosystems.toolchains import OPTION, PREFERENCE, SETTING, WORKSPACE, Toolchain, is_in_use, started_by, versions
from fp.project.argv import commands_in
from fp.protocol.recipe import ToolchainRecipe
from fp.receipts.facts.common import CheckedPackage
from fp.receipts.facts.compiled import Cargo
from fp.runners.options import effective_part

# A setting that is also a variable has the same harmless values.
_AS_VARIABLES = {
    r"(build|host|target\..*)\.rust(doc)?flags": "RUSTFLAGS",
    r"build\.rustc-(workspace-)?wrapper": "RUSTC_WRAPPER",
    r"build\.rust(c|doc)": "RUSTC",
}
_DECIDING = re.compile(
    r"""(?x) build\.target | paths | patch\..* | alias\.(t|nextest)
    | target\..*\.(runner|rustc-(cfg|env.*|flags))
    | profile\.(dev|test|release|bench)\.(.*\.)?(debug-assertions|overflow-checks|panic)"""
)
_MAY_MATTER = re.compile(r"env\..*|unstable\..*|profile\..*\.(opt-level|debug-assertions|overflow-checks|panic)")


class _Crate(Struct):
    name: str
    version: str
    source: str = ""
    checksum: str = ""


class _CargoLock(Struct):
    package: list[_Crate] = []


def _settings(side: Side, cargo: Cargo) -> dict[str, str]:
    return {_portable_key(cargo, key): side.normalize_paths(setting.value) for key, setting in cargo.settings.items()}


def _portable_key(cargo: Cargo, key: str) -> str:
    return key.replace(f"target.{cargo.host}.", "target.<host>.")


def _effective_part(side: Side, key: str, value: str | None) -> list[str]:
    """Return the part of a value that can change what this side's command builds or runs."""
    run = side.receipt.run
    words = " ".join(run.argv) if run else ""
    if triple := re.match(r"target\.(\w+(-\w+)+)\.", key):  # it is not the host's
        chosen = side.facts.cargo.settings.get("build.target") if side.facts.cargo else None
        if triple[1] not in words + (chosen.value if chosen else ""):
            return []
    for pattern, variable in _AS_VARIABLES.items():
        if re.fullmatch(pattern, key):
            return effective_part(variable, value)
    if key.startswith("env."):
        return effective_part(key.removeprefix("env."), value)
    verbs = {word for command in commands_in(run.argv if run else ()) if command[0] == "cargo" for word in command[1:3]}
    return [value] if value and (_DECIDING.fullmatch(key) or key in {f"alias.{verb}" for verb in verbs}) else []


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.facts.cargo, side.facts.cargo
    if not baseline or not observed or not observed.version or not is_in_use(base, side, "cargo"):
        return
    yield from versions(base, "rustc", baseline.version, observed.version)
    before, after = _settings(base, baseline), _settings(side, observed)
    sources = {_portable_key(fact, key): s.source for fact in (baseline, observed) for key, s in fact.settings.items()}
    for key in differing(before, after):
        old, new = before.get(key), after.get(key)
        was, now = _effective_part(base, key, old), _effective_part(side, key, new)
        summary = f"Cargo's {key} is {quoted(new)}; on {base.name} it is {quoted(old)} ({sources[key]})"
        if was != now:
            yield SETTING(key, summary, old, new, change=change_of(was, now))
        else:
            check = OPTION if _MAY_MATTER.fullmatch(key) else PREFERENCE
            yield check(key, summary, old, new, change=change_of(old, new))
    old, new = baseline.outer_workspace, observed.outer_workspace
    if bool(old) != bool(new):
        where = side.place if new else f"on {base.name}"
        summary = f"The checkout is a member of the Cargo workspace {new or old} only {where}"
        yield WORKSPACE("Cargo.toml", summary, old, new, change=change_of(old, new))


def similarity_keys(side: Side) -> set[Hashable]:
    if not (cargo := side.facts.cargo):
        return set()
    deciding = {(key, value) for key, value in _settings(side, cargo).items() if _effective_part(side, key, value)}
    return {("rustc", cargo.version), *deciding}


class CargoEcosystem(Toolchain):
    spec = SPEC
    usual_commands = {"Cargo.toml": "cargo test"}
    topics = [Topic("cargo", unknowns.ENV, (), (compare,), similarity_keys)]
    packages_are = "Rust crates"
    test_programs = {"cargo", "cargo test", "cargo-nextest", "nextest"}

    def parse_lock(self, name: str, text: str) -> Lock:
        raw = toml_document(text)
        require_format(raw, "version", newest=4)
        crates = convert(raw, _CargoLock).package
        packages = (LockedPackage(crate.name, crate.version, source=crate.checksum or crate.source) for crate in crates)
        return Lock(tuple(packages), "cargo fetch --locked")

    def fetch_again(self, package: CheckedPackage) -> str:
        own = shlex.quote(f"{package.name}-{package.version}".replace("/", ""))
        home = '"${CARGO_HOME:-$HOME/.cargo}"/registry'
        # cargo takes a crate's files for unchanged, so what it built of them goes too.
        return f"rm -rf {home}/src/*/{own} {home}/cache/*/{own}.crate && cargo fetch --locked && cargo clean --locked"

    def plain_facts(self, side: Side) -> Mapping[str, object]:
        cargo = side.facts.cargo
        return {"cargo": structs.replace(cargo, settings={}, outer_workspace=None)} if cargo else {}

    def recipe(self, model: ReplayModel) -> ToolchainRecipe | None:
        recipe = super().recipe(model)
        is_in_command = any(words[:2] == ["cargo", "nextest"] for words in commands_in(model.argv))
        if recipe and (is_in_command or "nextest" in started_by(model)):
            return recipe._replace(programs={**recipe.programs, "cargo-nextest": ""})
        return recipe


ECOSYSTEM = CargoEcosystem()
