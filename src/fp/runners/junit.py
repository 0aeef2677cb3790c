"""Reads JUnit XML, in the dialects of many runners."""

import re
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, List, NamedTuple, Sequence, Tuple

from fp.runners.results import Case
from fp.util.errors import StepError
from fp.util.grouping import grouped

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

BUN_SIGN = b'<testsuites name="bun test"'
_SUITES = ("testsuite", "testsuites")
_FAILURES = ("failure", "error")
_EARLIER_ATTEMPTS = ("flakyFailure", "flakyError", "rerunFailure", "rerunError", "rerun")
_FAILED_STATUS = r"fail(ed|ure)?|error(ed)?|time(d[-_]?)?out|crashed|aborted"
_COLOUR = re.compile(rb"(\x1b|&#27;|&#x1[bB];)\[[\d;]*m")  # which XML does not allow


class JUnitEntry(NamedTuple):
    suites: Tuple[str, ...]  # the outermost first
    classname: str
    case: Case  # with the test's own name for its id


def parse(data: bytes) -> List[Case]:
    """Return a report's cases, with ids of the form `[suite/inner suite] classname::name`."""
    cases = []
    for suites, classname, case in merge_attempts(entries_in(data)):
        name = "::".join(filter(None, [classname, case.test]))
        cases.append(case._replace(test="[{}] {}".format("/".join(suites).replace("] ", "]"), name)))
    return cases


def entries_in(data: bytes) -> List[JUnitEntry]:
    """Return an entry for each test case, and for each failure outside one. Other kinds of XML have none."""
    from xml.etree import ElementTree  # which a snapshot does not need

    try:
        root = ElementTree.fromstring(_in_utf8(_COLOUR.sub(b"", data).lstrip()))
        return _walk(root, ()) if any(element.tag in (*_SUITES, "testcase") for element in root.iter()) else []
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise StepError(f"it is not JUnit XML: {error}") from None


def merge_attempts(entries: List[JUnitEntry]) -> List[JUnitEntry]:
    """Turn failures of one test that end in a pass into one retried pass. Some runners write each attempt apart."""
    by_test = grouped(entries, lambda entry: (entry.suites, entry.classname, entry.case.test))
    merged = []
    for *earlier, last in by_test.values():
        is_shared_name = re.match(r"\[\d+\]", last.case.test)  # JUnit 5 numbers each method's cases from 1
        is_retried = {entry.case.outcome for entry in earlier} == {"failed"} and last.case.outcome == "passed"
        if is_retried and not is_shared_name:
            merged.append(last._replace(case=last.case._replace(is_retried=True)))
        else:
            merged += [*earlier, last]
    return merged


def _walk(element: "Element", suites: Tuple[str, ...]) -> List[JUnitEntry]:
    if element.tag == "testsuite":
        suites = (*suites, element.get("name", ""))
    if element.tag == "testcase":
        is_retried = element.get("flaky") == "true" or any(child.tag in _EARLIER_ATTEMPTS for child in element)
        case = Case(element.get("name", ""), *_outcome_of(element), is_retried)
        inner = [entry for child in element if child.tag in (*_SUITES, "testcase") for entry in _walk(child, suites)]
        return [*inner, JUnitEntry(suites, element.get("classname", ""), case)]
    entries = [entry for child in element for entry in _walk(child, suites)]
    if element.tag in _FAILURES or _counts_other_failures(element, entries):
        entries.append(JUnitEntry(suites, "", Case("(the suite itself)", "failed")))
    return entries


def _counts_other_failures(element: "Element", entries: Sequence[JUnitEntry]) -> bool:
    """Return whether a suite counts failures, although none of its entries has one."""
    if element.tag not in _SUITES or not re.search("[1-9]", element.get("errors", "") + element.get("failures", "")):
        return False
    return not any(entry.case.outcome == "failed" or entry.case.is_retried for entry in entries)


def _outcome_of(testcase: "Element") -> Tuple[str, str]:
    """Return the outcome, and the reason for a skip."""
    status = testcase.get("status", "").lower()
    if any(child.tag in _FAILURES for child in testcase) or re.fullmatch(_FAILED_STATUS, status):
        return "failed", ""
    skip = testcase.find("skipped")
    if skip is None:  # GoogleTest and CTest have no element for a test that is switched off
        return "skipped" if status in ("notrun", "disabled", "skipped") else "passed", ""
    reason = skip.get("message", "")
    if status == "notrun" and reason and not reason.startswith(("SKIP_", "Disabled")):
        return "not_run", reason  # CTest lacked its program, a file or a fixture, and counts that as a failure
    return "xfailed" if skip.get("type") == "pytest.xfail" else "skipped", reason


def _in_utf8(data: bytes) -> bytes:
    """Recode a document. expat reads few encodings, and Java writes in that of its platform."""
    declared = re.match(rb"""(<\?xml[^>]*encoding=["'])(?!utf|UTF)([\w.-]+)""", data[:200])
    if not declared:
        return data
    return declared.group(1) + b"utf-8" + data.decode(declared.group(2).decode(), "replace")[declared.end() :].encode()


def is_report_path(path: str, promised: str) -> bool:
    """Return whether a file is among those that `--junit` names with a file, a folder or a glob."""
    is_below = path.endswith(".xml") and (path.startswith(promised + "/") or fnmatchcase(path, promised + "/*"))
    return is_below or path == promised or fnmatchcase(path, promised)
