"""What the other runs and the reviews of a content say against a green run. Time alone clears nothing."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from fp.checks import application, change, ignored, servers, tests
from fp.checks.model import Check, Finding, Side
from fp.documents.report import FindingPart, ReportedFinding
from fp.documents.review import Review
from fp.judge import topics
from fp.runners.results import is_scope
from fp.util.text import abbreviate

STILL_RED = Check(
    "run.still_red",
    "stop",
    "For `fp gate`: a test failed on this content, and has only been skipped or absent since.",
    "Run the command where that test can run. It counts again once the test has passed.",
    many="{} tests failed on this content, and have not passed since",
)
RED_REPLAY = Check(
    "replay.red",
    "stop",
    "For `fp gate`: the command failed in a fresh checkout of this content, and no replay has passed since.",
    "`fp explain` finds what the fresh checkout lacks. Only a green replay clears this.",
)
EARLIER_RED = Check(
    "run.earlier_red",
    "warn",
    "For `fp gate`: the same command failed on this content elsewhere, and has not passed there since.",
    "`fp explain` finds which difference decides it. A green replay on that host clears this.",
)
FLAKY = Check(
    "run.flaky",
    "warn",
    "For `fp gate`: the command failed and then passed on one host, and fp saw nothing change in between.",
    "Its pass says little. Make it give one result, or accept this finding.",
)
UNREAD = Check(
    "change.unread",
    "unknown",
    "For `fp gate`: a review of this content is damaged.",
    "Remove that file from the store's `reviews/`, and run `fp review` again.",
)
WEAKENING_CHECKS = (change.WEAKENED, change.SILENCED)


@dataclass(frozen=True)
class History:
    runs: Sequence[Side]  # of any command, witnessed and of exactly this content; the newest first
    is_of_the_command: Callable[[Side], bool]
    is_red: Callable[[Side], bool]
    is_sound: Callable[[Side], bool]  # when it is judged alone
    is_conclusive: Callable[[Side], bool]  # a replay that failed for a lack on its host is not

    def against(self, green: Side) -> Iterator[Finding]:
        """Yield what the other runs say against a green one.

        A newer red run of the same command is left to the gate's condition `newest`.
        """
        earlier = [red for red in self._reds if self.is_of_the_command(red) and _is_before(red, green)]
        others = [red for red in self._reds if not self.is_of_the_command(red)]
        stops = [*self._red_replay(green, earlier), *self._still_red(green, [*earlier, *others])]
        yield from stops
        for replay in self._replays_since_a_green_one:
            if self.is_of_the_command(replay) and not self.is_red(replay):
                yield from (replace(finding, severity="warn") for finding in application.compare(green, replay))
        if not stops:
            yield from self._flaky(green, earlier)
            for red in self.reds_elsewhere(green):
                if _is_before(red, green):
                    yield EARLIER_RED(red.receipt.host, f"It failed on {red.receipt.host}, in {_title(red)}")

    def reds_elsewhere(self, green: Side) -> Iterator[Side]:
        """Yield the red runs on another host or in a fresh checkout, where no run has passed since.

        Running the green one again says nothing of those places.
        """
        answered = {(green.receipt.host, "run"), (green.receipt.host, green.receipt.kind)}
        for side in filter(self.is_of_the_command, self.runs):
            place, run = (side.receipt.host, side.receipt.kind), side.receipt.run
            if self.is_red(side) and place not in answered:
                yield side
            if run and (run.is_red or run.is_green):
                answered |= {place, (side.receipt.host, "run")}

    def _since(self, red: Side) -> Iterator[Side]:
        return (run for run in self.runs if _is_before(red, run))

    @functools.cached_property
    def _reds(self) -> list[Side]:
        return list(filter(self.is_red, self.runs))

    @functools.cached_property
    def _replays_since_a_green_one(self) -> list[Side]:
        green = next((run for run in self.runs if run.receipt.is_fresh_replay and _is_green(run)), None)
        return [run for run in self.runs if run.receipt.replay and not (green and _is_before(run, green))]

    def _counts(self, side: Side, green: Side) -> bool:
        """Return whether a run can clear a failure: it is the one that is judged, or is sound."""
        return side.stored.id == green.stored.id or self.is_sound(side)

    def _red_replay(self, green: Side, reds: list[Side]) -> Iterator[Finding]:
        """Report a failure in a fresh checkout that no green replay has followed."""
        red = next((red for red in reds if red.receipt.is_fresh_replay and self.is_conclusive(red)), None)
        if not red:
            return
        replays = (run for run in self._since(red) if run.receipt.is_fresh_replay and self.is_of_the_command(run))
        if not any(_is_green(run) and self._counts(run, green) and _can_answer(run, red) for run in replays):
            yield RED_REPLAY(red.receipt.host, f"It failed in a fresh checkout on {red.receipt.host}, in {_title(red)}")

    def _still_red(self, green: Side, reds: list[Side]) -> Iterator[Finding]:
        """Report the tests that failed and have not passed since.

        Another command's test matters only if this one has it too.
        """
        results = green.outcomes
        judged: set[str] = set()
        for red in reds:
            for test in _failed(red):
                if test in judged or not (test in results or self.is_of_the_command(red)):
                    continue
                judged.add(test)
                if not any(self._clears(run, test, red) and self._counts(run, green) for run in self._since(red)):
                    summary = f"{test} failed on {red.receipt.host}, in {_title(red)}, and has not passed since"
                    yield STILL_RED(test, summary)

    def _clears(self, later: Side, test: str, red: Side) -> bool:
        """Return whether a later run shows that a test, or the file or suite that it stands for, passes."""
        outcomes = later.outcomes
        if not _can_answer(later, red):
            return False
        if test in outcomes:
            return outcomes[test] == "passed"
        inside = {outcome for name, outcome in outcomes.items() if name.startswith(test + "::")}
        if not (inside or is_scope(test) or tests.have_other_ids(red, later)):
            return False
        return self.is_of_the_command(later) and _is_green(later) and (not inside or "passed" in inside)

    def _flaky(self, green: Side, reds: list[Side]) -> Iterator[Finding]:
        host = green.receipt.host
        red = next((red for red in reds if red.receipt.host == host and self._is_unexplained(red, green)), None)
        if red:
            runs = [run for run in self.runs if run.receipt.host == host and self.is_of_the_command(run)]
            greens, failed = sum(map(_is_green, runs)), _failed(red)
            counts = f"green in {greens} of {greens + sum(map(self.is_red, runs))} runs"
            summary = f"{abbreviate(failed) or 'The command'} failed on {host} in {_title(red)}, then passed: {counts}"
            yield FLAKY(failed[0] if failed else "command", summary)

    def _is_unexplained(self, red: Side, green: Side) -> bool:
        """Return whether nothing that fp can see changed between a red run and a green one."""
        if (
            _setup(red) != _setup(green)
            or ignored.used_paths(red) != ignored.used_paths(green)
            or not self.is_conclusive(red)
        ):
            return False
        return not any(
            finding.severity == "stop" and finding.check.area != "run" for finding in topics.compare_sides(red, green)
        )


def _failed(red: Side) -> list[str]:
    """List a run's failed tests, less those of ignored files, which are no part of the content."""
    own = tuple(ignored.used_paths(red))
    failed = (test for test, outcome in red.outcomes.items() if outcome == "failed")
    return [test for test in failed if not any(f"/{path}".endswith("/" + test.partition("::")[0]) for path in own)]


def _can_answer(later: Side, red: Side) -> bool:
    """Return False if a run failed with servers of its own, and the later one used a server that was already there."""
    had_services = red.receipt.replay is not None and red.receipt.replay.services is not None
    return not had_services or servers.uses_a_foreign_server(red) or not servers.uses_a_foreign_server(later)


def _setup(side: Side) -> tuple[str | None, str | None]:
    replay = side.receipt.replay
    return (replay.setup.code if replay.setup else None, replay.settings) if replay else (None, None)


def _is_green(side: Side) -> bool:
    return bool(side.receipt.run and side.receipt.run.is_green and side.receipt.complete)


def _is_before(first: Side, second: Side) -> bool:
    return first.receipt.recorded_at < second.receipt.recorded_at


def _title(side: Side) -> str:
    return f"the {side.receipt.kind} {side.stored.id}"


def unresolved_weakenings(reviews: Iterable[tuple[Review, bool]]) -> Iterator[tuple[Review, Finding]]:
    """Yield each weakened or silenced test that no later review has cleared, with its review.

    `reviews` are the newest first, each with whether it was witnessed. Only a witnessed one clears another. One from
    another base may not have seen the edit, so it clears only the tests that it allows by name.
    """
    allowed: set[str] = set()
    repeated: set[tuple[str, ...]] = set()
    for review, is_witnessed in reviews:
        question = (review.base, review.cwd, *review.argv)
        found = list(_weakenings(review))
        if question not in repeated:
            yield from (
                (review, finding) for finding in found if not finding.accepted and finding.subject not in allowed
            )
        if is_witnessed and review.verdict in ("proven", "held", "weakened"):
            repeated.add(question)
        if is_witnessed:
            allowed |= {finding.subject for finding in found if finding.accepted}


def _weakenings(review: Review) -> Iterator[Finding]:
    for reported in review.findings:
        for check in WEAKENING_CHECKS:
            if check.name != reported.check or reported.severity != "stop":
                continue
            parts: Sequence[FindingPart | ReportedFinding] = reported.parts
            for part in parts or [reported]:
                summary = f"The review from {review.base[:7]} found: {part.summary}"
                yield replace(check(part.subject, summary, observed=part.observed), accepted=reported.accepted)
