"""A task that is called `test`, in any of the usual task runners."""

from fp.runners.runner import PRELOADS, Runner, RunOption

_TOOLS = "make|just|rake|npm|pnpm|yarn|hatch|mvnw?|gradlew?|dotnet|mix|deno|swift|playwright"
_HARMLESS = r"""
    -?[sw]+ | -[jl][ ]?[\d.]* | -O\w* | --
    | --(jobs|jobserver-\w+|load-average|output-sync|no-print-directory|silent)(=\S+)?
"""

RUNNER = Runner(
    "a test task",
    None,
    command=rf"({_TOOLS})( \S+)* (t|tests?([:-]\S+)?)",
    variables={
        "MAKEFLAGS|GNUMAKEFLAGS": RunOption("can skip recipes or hide their failure", "make", _HARMLESS),
        "MAKEFILES": RunOption(PRELOADS, "make"),
    },
)
