"""Dependencies whose installed files fp does not look at. A report must not call them ok."""

from collections.abc import Iterator

from fp.checks.model import Check, Finding, Side
from fp.ecosystems import lockfiles

UNCHECKED = Check(
    "packages.unchecked",
    "info",
    "The project has dependencies of a kind whose installed files fp does not look at.",
    "For Go and Rust, add `--verify-packages`. Check others with their own tool.",
    is_note=True,
)

_CONDA = "conda packages"
_VERIFIED = {"go": "Go modules", "cargo": "Rust crates"}  # with --verify-packages
_BY_MANIFEST = {
    "go.mod": "Go modules",
    "Cargo.toml": "Rust crates",
    "Gemfile": "Ruby gems",
    "composer.json": "Composer packages",
    "pom.xml": "Maven artifacts",
    "build.gradle": "Gradle artifacts",
    "build.gradle.kts": "Gradle artifacts",
    "mix.exs": "Hex packages",
    "Package.swift": "Swift packages",
    "deno.lock": "Deno modules",
    ".pnp.cjs": "Yarn's Plug'n'Play packages",
    **dict.fromkeys(("pixi.lock", "conda-lock.yml", "environment.yml"), _CONDA),
}


def alone(side: Side) -> Iterator[Finding]:
    if not (tree := side.facts.tree):
        return

    def manifests() -> list[str]:
        paths = (*(side.objects.listing(tree.files) or ()), *(side.objects.listing(tree.ignored) or ()))
        return [path for path in paths if lockfiles.name_of(path) in _BY_MANIFEST]

    found = side.objects.remembered(("unchecked", tree.files, tree.ignored), manifests)
    # One that is deeper, and not the workdir's, is likely an example or a fixture.
    near = (
        path
        for path in (*found, *lockfiles.paths(side))
        if path.count("/") <= 1 or side.folder == lockfiles.folder_of(path)
    )
    kinds = {_BY_MANIFEST.get(lockfiles.name_of(path), "") for path in near} - {""}
    # These are passed over only by an older fp, and in conda's base, which belongs to the machine.
    if side.facts.conda or (side.facts.conda is None and not side.facts.shows_conda):
        kinds.discard(_CONDA)
    kinds -= {kind for ecosystem, kind in _VERIFIED.items() if ecosystem in (side.facts.artifacts or ())}
    for kind in sorted(kinds):
        yield UNCHECKED(kind, f"Not looked at: the installed {kind}")
