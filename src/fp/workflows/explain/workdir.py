"""Suspects among what a side's workdir has and a throwaway lacks, each with what gives it back."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace

from fp.checks import outside_git, servers
from fp.checks.model import Finding, Side
from fp.documents.explain import Role
from fp.ecosystems.interface import ecosystems
from fp.inventory.model import Host
from fp.protocol import experiment
from fp.protocol.experiment import BESIDE, Conditions, Observation
from fp.workflows.explain.model import OTHER, Overrides, Suspect

# By attribute: what is so of the path, and what to do about it.
_DEPARTURES = {
    experiment.EXECUTABLE: (
        "{path} is executable {place}, but is not committed so",
        "Commit its mode with `git update-index --chmod=+x {quoted}`.",
    ),
    experiment.NOT_EXECUTABLE: ("{path} is committed as executable, but is not so {place}", "Run `chmod +x {quoted}`."),
    experiment.LINE_ENDINGS: (
        "{path} has other line endings {place} than in the commit",
        "Give it an `eol` in .gitattributes, and check it out again.",
    ),
    experiment.CONTENT: (
        "{path} has other content {place} than a fresh checkout's, though git calls it clean",
        "Look for a git filter, `core.symlinks` or an `assume-unchanged` flag there.",
    ),
    experiment.MISSING: (
        "{path} is in the commit, but not in the workdir {place}",
        "Check it out there; the checkout may be sparse, or lack a submodule.",
    ),
    experiment.EMPTY_FOLDER: (
        "{path} is an empty folder {place}, which git does not keep",
        "Have the tests make it, or commit a file in it.",
    ),
    experiment.EXTRA: (
        "{path} is in the workdir {place}, and not in a fresh checkout",
        "Remove it if it is stale. If the tests need it, have them make it.",
    ),
    experiment.PERMISSIONS: (
        "{path} has other permissions {place} than a fresh checkout's",
        "git keeps only whether a file is executable, so have the tests set the rest.",
    ),
    experiment.TIME: (
        "{path} has the same bytes {place} as a fresh checkout's, but another time",
        "A build or a cache goes by that time. Build again from clean.",
    ),
    experiment.FOLDER: ("{path} in the workdir {place} has something that a fresh checkout's lacks", ""),
    experiment.SHALLOW: (
        "The clone {place} has another depth of history than a fresh checkout",
        "Run `git fetch --unshallow` in the shallow one, or keep the tests from reading history.",
    ),
    experiment.TAGS: ("The clone {place} lacks tags that the commit's history has", "Run `git fetch --tags` there."),
    experiment.BRANCH: (
        "The checkout {place} is on a branch, where a fresh one is detached",
        "Do not let the tests count on the branch.",
    ),
    experiment.REMOTES: (
        "The clone {place} has remotes, where a fresh checkout has none",
        "Do not let the tests count on a remote.",
    ),
}
_COPIED_WHOLE = (experiment.CONTENT, experiment.EMPTY_FOLDER, experiment.EXTRA, experiment.TIME, experiment.FOLDER)
_SELDOM_HARMLESS = (experiment.EXECUTABLE, experiment.NOT_EXECUTABLE, experiment.LINE_ENDINGS, experiment.CONTENT)
_ODDITIES = {
    r"\s": "a space",
    r"[^\0-\x7f]": "a character outside ASCII",
    r"[][(){}$&;'\"*?#%+@!\\]": "a character that shells, patterns or URLs give a meaning",
    r"^\.": "a leading dot",
}


def services_suspect(role: Role, side: Side, host: Host) -> Suspect | None:
    """Return the servers that a side used, if it ran without the `services` that its throwaways get."""
    if not host.services or (side.receipt.replay and side.receipt.replay.services):
        return None
    used = [finding for finding in servers.check_single(side) if finding.check in (servers.FOREIGN, servers.ABSENT)]
    summary = f"The command ran without the inventory's `services` on {side.name}"
    finding = used[0] if len(used) == 1 else servers.FOREIGN("the host's own servers", summary)
    if finding.check is servers.FOREIGN:
        advice = (
            "That server holds something that a new one lacks, or lacks something: a migration, a row or a setting."
        )
        finding = replace(finding, advice=advice)
    return Suspect(finding, {role: Overrides(Conditions(without_services=True))})


def departure_suspect(role: Role, side: Side, path: str, attribute: str, *, is_on_both: bool = False) -> Suspect:
    """Return the suspect that gives a throwaway one attribute of one path."""
    summary, advice = _DEPARTURES.get(attribute, _DEPARTURES[experiment.FOLDER])
    summary = summary.format(path=path, place=f"on {side.name}")
    settings = (side.facts.git.settings if side.facts.git else None) or {}
    if attribute == experiment.LINE_ENDINGS:
        summary += "".join(
            f"; git's {key} is {settings[key]}" for key in ("core.autocrlf", "core.eol") if key in settings
        )
    if attribute == experiment.BRANCH and side.facts.git and side.facts.git.branch:
        summary = summary.replace("a branch", f"the branch {side.facts.git.branch}")
    is_of_git = path == ".git" and attribute != experiment.FOLDER
    subject = f"git's {'history' if attribute == experiment.SHALLOW else attribute}" if is_of_git else path
    finding = outside_git.WORKDIR_STATE(
        subject, summary, observed=attribute, advice=advice.format(quoted=shlex.quote(path))
    )
    conditions = (
        Conditions(as_it_is=[path]) if attribute in _COPIED_WHOLE else Conditions(attributes=[[path, attribute]])
    )
    roles = OTHER if is_on_both else [role]
    return Suspect(finding, dict.fromkeys(roles, Overrides(conditions)), is_on_both=is_on_both)


def is_seldom_harmless(suspect: Suspect) -> bool:
    return suspect.finding.check is outside_git.WORKDIR_STATE and suspect.finding.observed in _SELDOM_HARMLESS


def workdir_suspects(role: Role, sides: Mapping[Role, Side], seen: Mapping[Role, Observation]) -> Iterator[Suspect]:
    """Yield what a side's workdir has and a throwaway lacks: single things first, and then whole folders."""
    side, other = sides[role], sides[OTHER[role]]

    def suspect(finding: Finding, conditions: Conditions, *, is_on_both: bool = False) -> Suspect:
        return Suspect(
            finding, dict.fromkeys(OTHER if is_on_both else [role], Overrides(conditions)), is_on_both=is_on_both
        )

    for ecosystem in ecosystems():
        for finding, conditions in ecosystem.workdir_suspects(side):
            if conditions:
                yield suspect(finding, conditions)
    their_departures = set(map(tuple, seen[OTHER[role]].departures))
    for path, attribute in seen[role].departures:
        is_like = (path, attribute) in their_departures and not _differ_in_git(attribute, side, other)
        yield departure_suspect(role, side, path, attribute, is_on_both=is_like)
    for name in _parts(side)[:-1]:
        finding = outside_git.PATH(name, f"The path of the checkout on {side.name} has the folder {_described(name)}")
        yield suspect(finding, Conditions(folders=[name]), is_on_both=name in _parts(other))
    theirs = seen[OTHER[role]].above
    for path, digest in seen[role].above.items():
        finding = outside_git.ABOVE(path, f"{path} is above the checkout on {side.name}")
        is_like = path in theirs and not (digest and theirs[path] and digest != theirs[path])
        yield suspect(finding, Conditions(above=[path]), is_on_both=is_like)
    for path, attribute in seen[role].entries.get("", {}).items():
        if attribute in (experiment.TIME, experiment.FOLDER):
            is_like = attribute == experiment.FOLDER and path in seen[OTHER[role]].entries.get("", {})
            yield departure_suspect(role, side, path, attribute, is_on_both=is_like)


def _differ_in_git(attribute: str, side: Side, other: Side) -> bool:
    ours, theirs = side.facts.git, other.facts.git
    if not ours or not theirs:
        return False
    is_another_branch = attribute == experiment.BRANCH and ours.branch != theirs.branch
    return is_another_branch or (attribute == experiment.REMOTES and ours.remotes != theirs.remotes)


def _parts(side: Side) -> list[str]:
    return side.facts.tree.root.strip("/").split("/") if side.facts.tree else [""]


def _described(name: str) -> str:
    """Quote a folder's name, and say what is unusual about it."""
    for pattern, words in _ODDITIES.items():
        if re.search(pattern, name):
            return f'"{name}", with {words}'
    return f'"{name}", of {len(name)} characters' if len(name) > 30 else f'"{name}"'


def location_suspect(side: Side) -> Suspect:
    """Return the suspect that puts the throwaway next to the workdir."""
    kind = (side.facts.system.file_systems or {}).get("workdir") if side.facts.system else None
    summary = f"The checkout on {side.name} is in {posixpath.dirname('/' + '/'.join(_parts(side)))}"
    finding = outside_git.PATH("the checkout's place", summary + (f", on {kind}" if kind else ""))
    return Suspect(finding, dict.fromkeys(OTHER, Overrides(Conditions(place=BESIDE))), is_on_both=True)


def name_suspects(sides: Mapping[Role, Side]) -> Iterator[Suspect]:
    """Yield the checkout's folder name, if it differs. A throwaway has its workdir's name."""
    own = {role: _parts(side)[-1] for role, side in sides.items()}
    if own["good"] != own["bad"]:
        summary = f"The checkout's folder is {_described(own['bad'])}; on the good side it is {_described(own['good'])}"
        moves = {role: Overrides(Conditions(name=own[OTHER[role]])) for role in OTHER}
        yield Suspect(outside_git.PATH(own["bad"], summary), moves, is_low_priority=True)
