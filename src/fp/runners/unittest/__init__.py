"""unittest, and the runners that are built on it: Django's and nose2."""

from fp.runners.runner import REPLACES, Runner, RunOption

RUNNER = Runner(
    "unittest",
    "python",
    command=r"unittest|nose2|(django\S*|(python\S* )?\S*manage\.py) test",
    closing_line=r"Ran \d+ tests? in ",
    variables={"DJANGO_SETTINGS_MODULE": RunOption(REPLACES, "python")},
)
