"""Rewrites test files to settle what reading cannot: which assertion fails, and what a file that cannot load hides."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from fp.documents.review import Age
from fp.syntax.source_file import Assertion, SourceFile, TestSource
from fp.workflows.review.change import OTHER, Change
from fp.workflows.review.runs import Combination
from fp.workflows.review.sources import Sources
from fp.workflows.throwaway import File

_Edits = Mapping[SourceFile, Sequence[tuple[int, int, bytes]]]


def without_assertions(
    combination: Combination, tests: Iterable[tuple[TestSource, Sequence[Assertion]]]
) -> Combination:
    """Return a combination in which each of these tests lacks some of its assertions."""
    edits = defaultdict(list)
    for test, assertions in tests:
        for node in {assertion.node for assertion in assertions}:
            edits[test.file].append((node.start_byte, node.end_byte, test.file.language.no_assertion(node).encode()))
    return _edited(combination, edits, "with some assertions left out")


def in_the_other_file(
    change: Change, sources: Sources, combination: Combination, tests: Mapping[str, str | None]
) -> tuple[Combination, list[str]]:
    """Put one side's tests into the other side's version of their file, which that side's code can load.

    `tests` maps each to its id on the other side, if it has one. Return the tests that could be moved, too.
    """
    age: Age = combination.tests
    edits: dict[SourceFile, dict[TestSource, tuple[int, int, bytes]]] = defaultdict(dict)
    moved = []
    for test, other_id in tests.items():
        source = sources.of(age, test)
        target = change.source(OTHER[age], source.file.path) if source else None
        if not source or not target:
            continue
        text = source.file.content[slice(*source.span)]
        if twin := sources.of(OTHER[age], test) if other_id == test else None:
            edits[target][source] = (*twin.span, text)
        elif sibling := _sibling(source, target):
            start, end = sibling.span
            indent = target.content[target.content.rfind(b"\n", 0, start) + 1 : start]
            edits[target][source] = (end, end, b"\n" + (indent if indent.isspace() else b"") + text)
        else:
            continue
        moved.append(test)
    plain = replace(combination, overlay={})
    spans = {file: list(each.values()) for file, each in edits.items()}
    return _edited(plain, spans, "in the other side's file"), moved


def _sibling(test: TestSource, target: SourceFile) -> TestSource | None:
    siblings = (each for each in target.tests() if each.definition.names[:-1] == test.definition.names[:-1])
    return max(siblings, key=lambda each: each.span, default=None)


def _edited(combination: Combination, edits: _Edits, remark: str) -> Combination:
    files = {source.path: File("100644", source.replaced(spans)) for source, spans in edits.items()}
    return replace(combination, overlay={**combination.overlay, **files}, remark=remark)
