"""Installs micromamba from conda-forge on a host that has no conda of any kind. It runs beside py-rattler."""

import asyncio
import pathlib
import sys

import rattler  # type: ignore[import-not-found]


async def install(prefix: str, cache: pathlib.Path) -> None:
    gateway = rattler.Gateway(cache_dir=cache / "repodata")
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], ["micromamba"], gateway=gateway, virtual_packages=machine)
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.new_event_loop().run_until_complete(install(sys.argv[1], pathlib.Path(sys.argv[2])))
