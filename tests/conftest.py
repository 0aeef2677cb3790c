import pytest
from hypothesis import HealthCheck, settings
from support.wheels import build_wheel, repack
from support.world import World

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    for version in ("1.0", "2.0"):
        build_wheel(folder, "money", version, {"money.py": f"VERSION = {version}\n"})
    build_wheel(folder, "extra", "1.0", {"extra/__init__.py": ""}, requires=["helper"])
    build_wheel(folder, "helper", "1.0", {"helper_module.py": "raise SystemExit('imported')\n"})
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        repack(folder, name)
    return folder


@pytest.fixture
def world(tmp_path, wheels, request):
    with World(tmp_path, wheels, over_ssh=bool(request.node.get_closest_marker("ssh"))) as world:
        yield world
