"""Gives a fresh checkout of a Go project its tool chain, and its vendored modules."""

import contextlib

from fp.collector.interface import Preparer
from fp.collector.probes.compiled import program_of, project_folder
from fp.collector.sandbox.preparation import InstallError, Preparation, fill_vendor_folders, program_in
from fp.collector.sandbox.toolbox import Toolbox
from fp.ecosystems.go.host.probe import is_too_old
from fp.protocol.recipe import ToolchainRecipe


class GoPreparer(Preparer):
    def install(self) -> None:
        preparation = self.preparation
        if not project_folder(preparation.context, "go.mod"):
            return
        recipe = preparation.recipe_for("go", ToolchainRecipe)
        if "go" not in recipe.programs:
            return
        preparation.restore_ignored_locks()
        if not program_of(preparation.context, "go"):
            _get_go(preparation, self.toolbox, recipe.programs["go"])
        elif is_too_old(preparation.context):
            with contextlib.suppress(InstallError):  # the old one may do
                _get_go(preparation, self.toolbox, recipe.programs["go"])
        fill_vendor_folders(preparation, recipe.vendored, [program_in(preparation, "go"), "mod", "vendor"])


def _get_go(preparation: Preparation, toolbox: Toolbox, version: str) -> None:
    """Install Go, with caches that go when the checkout does, as a host without Go has no use for them."""
    prefix = toolbox.from_conda_forge("go-nocgo", version)
    preparation.put_on_path(prefix + "/bin", first=True)
    if "GOROOT" in preparation.context.environ:
        preparation.add({"GOROOT": prefix + "/go"})
    variables = {"GOPATH": preparation.scratch + "/go", "GOCACHE": preparation.scratch + "/go-build"}
    variables["TEST_TELEMETRY_DIR"] = preparation.scratch + "/go-telemetry"
    if preparation.which("cc"):  # this build of Go has cgo off
        variables.update(CGO_ENABLED="1", CC="cc", CXX="c++")
    preparation.add({name: value for name, value in variables.items() if name not in preparation.context.environ})


PART = GoPreparer
