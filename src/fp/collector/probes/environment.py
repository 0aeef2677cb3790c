"""The names of all variables, and the values of the few that are known to matter."""

import re

from ..scene import Fact, Scene
from ..secret_names import is_secret_variable

# These change what Python, Node or the tests do.
BEHAVIOUR = frozenset(
    """
    PYTHONPATH PYTHONHOME PYTHONHASHSEED PYTHONOPTIMIZE PYTHONWARNINGS PYTHONSAFEPATH PYTHONNOUSERSITE
    PYTHONUSERBASE PYTHONUTF8 PYTHONIOENCODING PYTHONDEVMODE PYTHONASYNCIODEBUG PYTHONINTMAXSTRDIGITS
    PYTHONMALLOC PYTHONPLATLIBDIR PYTHONCASEOK PYTHONWARNDEFAULTENCODING PYTHON_GIL PYTHON_JIT
    PYTHON_CPU_COUNT PYTEST_ADDOPTS PYTEST_PLUGINS PYTEST_DISABLE_PLUGIN_AUTOLOAD TOXENV TOX_SKIP_ENV
    NOXSESSION HYPOTHESIS_PROFILE DJANGO_SETTINGS_MODULE SETUPTOOLS_USE_DISTUTILS NODE_OPTIONS NODE_ENV
    NODE_PATH NODE_TLS_REJECT_UNAUTHORIZED BABEL_ENV LD_PRELOAD LD_LIBRARY_PATH DYLD_INSERT_LIBRARIES
    DYLD_LIBRARY_PATH BASH_ENV GOFLAGS RUSTFLAGS
    """.split()
)
# These mostly hold options that change nothing, such as MAKEFLAGS=-j8. The controller tells those from the rest.
OPTIONS = frozenset(
    """
    MAKEFLAGS GNUMAKEFLAGS MAKEFILES MOCHA_OPTIONS BUN_OPTIONS TOX_OVERRIDE LD_AUDIT SHELLOPTS GOWORK RUSTDOCFLAGS
    CARGO_ENCODED_RUSTFLAGS CARGO_BUILD_RUSTFLAGS NEXTEST_PROFILE NEXTEST_RETRIES NEXTEST_NO_TESTS UV_ENV_FILE
    """.split()
)
CARGO_RUNNER = re.compile(r"CARGO_TARGET_\w+_RUNNER")
# These are judged by their effect, in other facts.
SETTINGS = frozenset(
    """
    TZ LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_NUMERIC LC_TIME PATH VIRTUAL_ENV CONDA_PREFIX CI
    PYTHONPYCACHEPREFIX
    """.split()
)


def probe(scene: Scene) -> Fact:
    watched = sorted(scene.request.get("watch_env", ()))
    wanted = BEHAVIOUR.union(OPTIONS, SETTINGS, watched, filter(CARGO_RUNNER.fullmatch, scene.environ))
    return {
        "names": sorted(scene.environ),
        "values": {
            name: scene.scrub(value)
            for name, value in sorted(scene.environ.items())
            if name in wanted and not is_secret_variable(name)
        },
        "watched": watched,
    }
