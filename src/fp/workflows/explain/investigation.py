"""The steps of `fp explain`, and what is left when they name no cause."""

import itertools
from collections.abc import Mapping

from fp.checks import environment, servers, touched
from fp.checks.model import Finding
from fp.documents.explain import Role
from fp.ecosystems.interface import ecosystems
from fp.judge import suspects
from fp.judge.failures import failure_in
from fp.judge.suspects import STRONG, Clues
from fp.judge.verdicts import Policy
from fp.project.argv import TOOLS
from fp.util.errors import HostError
from fp.util.text import abbreviate
from fp.workflows.explain import baseline, recorded, search, surveyed, workdir
from fp.workflows.explain.baseline import Baseline, NeedsAllTests
from fp.workflows.explain.experimenter import Contradiction, Experimenter, SearchEnded
from fp.workflows.explain.model import OTHER, REFUSED, Suspect, Transfer, without_refused
from fp.workflows.explain.search import Conclusion, Search
from fp.workflows.throwaway import File

MOST_LENT = 20
_OF_VARIABLES = (
    environment.BEHAVIOUR_CHANGED,
    environment.WATCHED,
    environment.ONE_SIDED,
    environment.NO_VALUE,
    environment.GIVEN,
)


class Investigation:
    def __init__(
        self,
        experimenter: Experimenter,
        policy: Policy,
        into: Mapping[Role, Transfer],
        *,
        allow_installs: bool,
        in_place: bool,
    ) -> None:
        self._into = into
        self._kept_back: set[str] = set()
        self._experimenter = experimenter
        self._allow_installs = allow_installs
        self._in_place = in_place
        good, bad = experimenter.sides["good"], experimenter.sides["bad"]
        self._findings = suspects.differences(good, bad, policy)
        for side, ecosystem in itertools.product((good, bad), ecosystems()):
            self._findings += [finding for finding, _ in ecosystem.workdir_suspects(side)]
        self._log = bad.log
        self._clues = Clues.of(self._log, [*touched.touched_by(good), *touched.touched_by(bad)])
        self._candidates = [Suspect(finding, {}) for finding in self._findings]
        self._alone: Mapping[Role, Role | None] = {}  # where the deciding tests end otherwise by themselves
        self._notes: list[str] = []
        self.baseline = Baseline()
        self.conclusion = Conclusion()

    def run(self) -> None:
        """Reach a conclusion: with only the deciding tests if they behave alike by themselves, or else with all."""
        experimenter = self._experimenter
        try:
            try:
                self.conclusion = self._conclude()
            except (NeedsAllTests, Contradiction) as stop:
                if not experimenter.only:
                    raise
                if isinstance(stop, NeedsAllTests):
                    self._alone = stop.alone
                else:
                    self._notes.append(f"Run without the others, {abbreviate(experimenter.only, 2)} had both outcomes.")
                experimenter.start_over(narrowed=False)
                self.conclusion = self._conclude()
        except Contradiction as contradiction:
            self.conclusion = search.flaky(experimenter, contradiction)
        except SearchEnded as stop:
            self.conclusion = Conclusion(stop.verdict, str(stop))
        except HostError as error:
            self.conclusion = Conclusion(reason=f"An experiment could not be run: {error}")

    def _conclude(self) -> Conclusion:
        experimenter = self._experimenter
        plain = baseline.reproduce(experimenter, in_place=self._in_place)
        self._notes += [self._note_on_order(role) for role in OTHER if plain[role] == role and self._alone.get(role)]
        if conclusion := search.by_surroundings(experimenter, plain):
            return conclusion
        baseline.share_what_both_have(experimenter)
        self.baseline = baseline.observe(experimenter)
        own_files = {path for trace in self.baseline.traces.values() for path in trace.own_files}
        self._clues = Clues.of(experimenter.failure, self.baseline.touches.values(), own_files)
        self._candidates = sorted(self._gather(), key=lambda suspect: (self._rank(suspect), suspect.is_low_priority))
        return Search(experimenter, self._candidates, self._clues.weight).conclude()

    def _note_on_order(self, role: Role) -> str:
        tests = abbreviate(self._experimenter.deciding, 2)
        if role == "good":
            return (
                f"Run without the others, {tests} failed on the good side too, so it counts on what another test does."
            )
        return f"Run without the others, {tests} passed on the bad side, so another test plays a part."

    def _rank(self, suspect: Suspect) -> tuple[int, int]:
        weight, severity = self._clues.rank(suspect.finding)
        return (0 if suspect.is_low_priority and weight == -1 else weight), severity

    def _gather(self) -> list[Suspect]:
        """Return every suspect, from the receipts and from the surveys."""
        sides, touches = self._experimenter.sides, self.baseline.touches
        of_variables = [finding for finding in self._findings if finding.check in _OF_VARIABLES]
        traced = list(surveyed.touched_suspects(sides, {role: self.baseline.states(role) for role in OTHER}, touches))
        rest = [finding for finding in self._findings if finding.check not in (*_OF_VARIABLES, *touched.CHECKS)]
        rest = sorted(suspects.with_servers(rest, self.baseline.met(sides)), key=self._clues.rank)
        # A receipt's finding about an address or a tool says more than a trace's.
        known = {f.subject for f in rest if f.check in servers.CHECKS or (f.check.area == "env" and f.subject in TOOLS)}
        files = {role: self._files_from(role, rest) for role in OTHER}
        found = [
            *recorded.suspects(rest, sides, files, self._allow_installs),
            *surveyed.variable_suspects(sides, self.baseline.surveys, touches, of_variables),
            *(suspect for suspect in traced if suspect.finding.subject not in known),
            *workdir.name_suspects(sides),
        ]
        return [without_refused(suspect, self._into) for suspect in found]

    def _files_from(self, role: Role, findings: list[Finding]) -> dict[str, File]:
        """Fetch this side's files and packages, as far as the other may have them."""
        transfer = self._into[OTHER[role]]
        paths = recorded.wanted_paths(findings, transfer.source)
        packages = {package: finding.subject for finding in findings if (package := recorded.package_of(finding))}
        lendable = [package for package in packages if recorded.can_lend(package, transfer.source, transfer.target)]
        self._kept_back.update(path for path in paths if not transfer.takes_file(path))
        self._kept_back.update(packages[package] for package in lendable if not transfer.takes_code)
        lent = lendable[:MOST_LENT] if transfer.takes_code else []
        return self._experimenter.runners[role].files(list(filter(transfer.takes_file, paths)), lent)

    @property
    def failure(self) -> list[str]:
        return failure_in(self._experimenter.failure or self._log)

    def _is_ruled_out(self, suspect: Suspect) -> bool:
        """Return whether a suspect was made the same as the other side's, both ways, with no effect."""
        return (
            all(suspect in self._experimenter.without_effect[role] for role in OTHER)
            and suspect not in self.conclusion.partial
        )

    def remaining(self) -> list[Finding]:
        return [suspect.finding for suspect in self._left()]

    def _left(self) -> list[Suspect]:
        """List the suspects that are left: first what a side needs, and last what was tried with no effect."""
        without_effect = self._experimenter.changed_in_vain
        left = [suspect for suspect in self._candidates if not self._is_ruled_out(suspect)]
        left = [
            suspect
            for suspect in left
            if not suspect.is_low_priority or (self._rank(suspect)[0] < 0 and suspect not in without_effect)
        ]
        left.sort(key=lambda suspect: (suspect in without_effect, self._rank(suspect)))
        first = [*self._experimenter.restored["bad"], *self._experimenter.restored["good"]]
        leads = [s for s in left if s not in without_effect and self._clues.weight(s.finding) >= STRONG]
        return list(dict.fromkeys([*self.conclusion.partial, *leads, *first, *left]))

    def probable(self) -> Suspect | None:
        """Return the suspect that the clues point to, when nothing was proved. Being the only one left is no clue."""
        if not self.conclusion.is_exhausted:
            return None
        without_effect = self._experimenter.changed_in_vain
        left = [suspect for suspect in self._left() if suspect not in without_effect]
        if not left or left[0] not in self._candidates:
            return None
        first, *others = (self._clues.weight(suspect.finding) for suspect in left)
        has_a_clue = bool(self._clues.reason(left[0].finding))
        return left[0] if (has_a_clue and not others) or (first >= STRONG and first > max(others)) else None

    def reason(self) -> str:
        """Return the conclusion in words."""
        if not (suspect := self.probable()):
            return self.conclusion.reason
        why = self._clues.reason(suspect.finding)
        return f"Probably {suspect.finding.subject}: {why}. That is not proved, as {self._why_not_tried(suspect)}"

    def notes(self) -> list[str]:
        """Return what else was seen. With a result that varies, that may have been chance."""
        return [] if self.conclusion.verdict == "flaky" else [*self._notes, *self.baseline.notes]

    def tried(self) -> list[str]:
        """Name the suspects that were changed with no effect."""
        without_effect = self._experimenter.changed_in_vain
        return [suspect.finding.subject for suspect in self._candidates if suspect in without_effect]

    def not_tried(self) -> dict[str, str]:
        """Say why each suspect that is left was not tried, or why its try shows nothing."""
        tried = {*self._experimenter.changed_in_vain, *self.conclusion.partial}
        left = [suspect for suspect in self._left() if suspect in self._candidates]
        return {
            suspect.finding.subject: self._why_not_tried(suspect)
            for suspect in left
            if suspect not in tried or suspect.finding.subject in self._kept_back
        }

    def _why_not_tried(self, suspect: Suspect) -> str:
        subject = suspect.finding.subject
        if subject in self._kept_back:
            return REFUSED
        if problem := next(filter(None, (self._experimenter.problems.get((role, suspect)) for role in OTHER)), None):
            return problem
        if not suspect.moves and self.baseline.surveys:
            return "it cannot be changed in a throwaway"
        if any(subject in experiment.changed for experiment in self._experimenter.experiments):
            return "no run with it changed had a clear outcome"
        return "the search did not get to it"
