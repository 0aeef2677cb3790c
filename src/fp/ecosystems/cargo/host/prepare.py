"""Gives a fresh checkout of a Rust project its tool chain and its crates."""

import contextlib
import glob
import os
from typing import Mapping

from fp.collector.interface import Preparer
from fp.collector.probes.compiled import ask, files_named, program_of, project_folder
from fp.collector.sandbox.preparation import InstallError, Preparation, fill_vendor_folders, program_in
from fp.collector.sandbox.toolbox import Toolbox
from fp.ecosystems.cargo.host.probe import settings_of
from fp.protocol.recipe import ToolchainRecipe
from fp.util.errors import StepError
from fp.util.files import is_within, read_text


class CargoPreparer(Preparer):
    def install(self) -> None:
        preparation = self.preparation
        folder = project_folder(preparation.context, "Cargo.toml")
        if not folder:
            return
        recipe = preparation.recipe_for("cargo", ToolchainRecipe)
        if "cargo" not in recipe.programs:
            return
        preparation.restore_ignored_locks()
        _provide_rust(preparation, self.toolbox, folder, recipe.programs)
        argv = [program_in(preparation, "cargo"), "vendor", "--quiet", "--locked"]
        if not any(key.endswith(".directory") for key, _, _ in settings_of(preparation.context)):
            argv.append("--respect-source-config")
        fill_vendor_folders(preparation, recipe.vendored, argv)
        _fetch_crates(preparation, folder)


def _provide_rust(preparation: Preparation, toolbox: Toolbox, folder: str, programs: Mapping[str, str]) -> None:
    home = preparation.context.environ.get("CARGO_HOME") or preparation.context.home + "/.cargo"
    preparation.depend_on(home + "/config.toml")
    if not program_of(preparation.context, "cargo"):
        tools = toolbox.from_conda_forge("rust", programs["cargo"]) + "/bin"
        preparation.put_on_path(tools)
        for compiler in glob.glob(glob.escape(tools) + "/*-conda-linux-gnu-cc")[:1]:
            if not preparation.which("cc"):  # which rustc links with
                os.symlink(compiler, tools + "/cc")
        if not os.path.isdir(home):
            preparation.add({"CARGO_HOME": preparation.scratch + "/cargo"})
    try:
        settings_of(preparation.context)
    except StepError:  # rustup installs the one that the checkout names, if the host lets it
        preparation.run("getting the checkout's Rust", [program_in(preparation, "cargo"), "--version"], folder)
        preparation.change()
    has_nextest = preparation.which("cargo-nextest") or os.path.exists(home + "/bin/cargo-nextest")
    if "cargo-nextest" in programs and not has_nextest:
        preparation.put_on_path(toolbox.from_conda_forge("cargo-nextest", None) + "/bin")
    _use_own_build_folder(preparation, folder)


def _use_own_build_folder(preparation: Preparation, folder: str) -> None:
    """Move a shared build folder. Cargo goes by file times, so a checkout there would run another's binaries."""
    context = preparation.context
    saved = {key: (value, origin) for key, value, origin in settings_of(context)}
    for key, variables in (
        ("build.target-dir", ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")),
        ("build.build-dir", ("CARGO_BUILD_BUILD_DIR",)),
    ):
        value, origin = saved.get(key, (".", folder + "/.cargo/config.toml"))
        places = [os.path.join(folder, context.environ[name]) for name in variables if context.environ.get(name)]
        places.append(os.path.join(os.path.dirname(os.path.dirname(origin)), value))
        if not is_within(os.path.normpath(places[0]), preparation.root):
            preparation.add({variables[0]: preparation.scratch + "/target"})


def _fetch_crates(preparation: Preparation, folder: str) -> None:
    """Fetch the locked crates, as the command may say `--offline`. A failure is ignored: it may need fewer."""
    context = preparation.context
    locks = (read_text(f"{preparation.root}/{path}") for path in files_named(context, "Cargo.lock"))
    if not any("\nsource = " in text for text in locks):
        return
    fetch = [program_in(preparation, "cargo"), "fetch", "--quiet", "--locked"]
    with contextlib.suppress(StepError):
        host = ask(context, [program_in(preparation, "rustc"), "-vV"], folder).partition("host: ")[2].split()
        fetch += ["--target", *host[:1]]
        ask(context, [*fetch, "--offline"], folder)
        return
    with contextlib.suppress(InstallError):
        preparation.run("fetching the crates of Cargo.lock", fetch, folder)


PART = CargoPreparer
