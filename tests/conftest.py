import pytest
from hypothesis import HealthCheck, settings
from support.wheels import stock
from support.world import World

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def wheels(tmp_path_factory):
    return stock(tmp_path_factory.mktemp("wheels"))


@pytest.fixture
def world(tmp_path, wheels, request):
    with World(tmp_path, wheels, over_ssh=bool(request.node.get_closest_marker("ssh"))) as world:
        yield world
