"""`go test`."""

from fp.runners.runner import REPLACES, SELECTS, Runner, RunOption

_HARMLESS = r"--?(mod=\w+|modcacherw|buildvcs(=\w+)?|trimpath|race|v|x|json|failfast|p=\d+|count=[1-9]\d*|timeout=\w+)"

RUNNER = Runner(
    "go test",
    "go",
    command="go test|gotestsum",
    closing_line=r"(ok  |FAIL|\?   )\t\S+[\t ]",
    variables={"GOFLAGS": RunOption(SELECTS, "go", _HARMLESS), "GOWORK": RunOption(REPLACES, "go", "off")},
)
