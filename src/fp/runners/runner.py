"""What fp knows of a test runner."""

import re
from typing import TYPE_CHECKING, Callable, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence

from fp.ecosystems.spec import NEVER, RunOption
from fp.runners.outer_config import ConfigSearch
from fp.util.files import read_text
from fp.util.text import without_colour

if TYPE_CHECKING:  # so that a snapshot is sent without it
    from fp.runners.results import Case, Results

LARGEST_REPORT = 1 << 30
SNAPSHOT_FIELDS = ("name", "config_files", "node_config", "variables")  # of a Runner; a sweep sends only these
_NOT_OWN = r"/(src/(test|it)|testdata|fixtures|vendor|node_modules)/"


class ParsedReport(NamedTuple):
    """One version of a file that a runner wrote during this run."""

    path: str
    cases: List["Case"]


class Launch(NamedTuple):
    """A command that is about to start on a host."""

    argv: Sequence[str]
    cwd: str
    environ: Mapping[str, str]  # with what the runners before this one have set
    folder: str  # a temporary one, with a copy of each runner's `assets/`
    junit_pipe: str  # any number of processes can write a JUnit report to it
    ecosystems: Sequence[str]  # those that the project may use
    root: str  # of the checkout
    files: Sequence[str]  # its tracked and untracked ones, from the root
    piped: Sequence[bytes] = ()  # for `read`: the reports that were written to `junit_pipe`
    output: bytes = b""  # for `read`: the first and last of what the command printed, masked
    reports: Sequence[ParsedReport] = ()  # for `read`: what this run wrote at the runner's `report_globs`
    started_at: float = 0
    watched_lines: Mapping[str, Sequence[int]] = {}  # by path from the root; which tests run them is to be noted

    @property
    def printed(self) -> str:
        return without_colour(self.output.decode(errors="replace"))

    def texts_of(self, pattern: str) -> Iterator[str]:
        """Yield the text of each of the checkout's files whose path matches."""
        return (read_text(f"{self.root}/{path}") for path in self.files if re.fullmatch(pattern, path))

    def folders_with(self, pattern: str) -> List[str]:
        """Return the location of each folder that has a matching path, unless it is a test's data or a dependency."""
        listing = "\n/".join(["", *self.files])  # one search of all the paths is far quicker than one of each
        starts = (match.start() for match in re.finditer(f"(?m)/(?:{pattern})$", listing))
        folders = {listing[listing.rfind("\n", 0, start) + 1 : start] for start in starts}
        return sorted(self.root + folder for folder in folders if not re.search(_NOT_OWN, folder + "/"))


class Runner(NamedTuple):
    """A test runner. Without `read` it is only recognised, and reports say that its tests were not seen."""

    name: str
    ecosystem: Optional[str]  # None for one that may start anything, such as `make test`
    command: str  # a pattern for the start of its command line
    closing_line: str = NEVER  # a pattern for the start of a line that it ends its output with
    failure_line: str = NEVER  # and for one that says that a test failed
    case_suffix: str = NEVER  # and one for what tells the cases of one function apart, at the end of an id
    reads_every_file: bool = False  # to index it, whether or not a test uses it
    config_files: str = NEVER  # a pattern for their names
    node_config: Optional[ConfigSearch] = None  # for a runner in node_modules that looks above the checkout
    variables: Mapping[str, RunOption] = {}  # by names or globs with `|` between; their values are recorded
    prepare: Callable[[Launch], Dict[str, str]] = lambda launch: {}  # returns the variables that attach it
    report_globs: Callable[[Launch], List[str]] = lambda launch: []  # for the reports that it writes unasked
    parse_report: Callable[[str], List["Case"]] = lambda path: []  # raises StepError for one that is not whole
    read: Callable[[Launch, "Results"], None] = lambda launch, results: None  # adds what it saw, and its name
