"""Lets one prepared environment serve several replays.

Each replay still gets a fresh checkout, at the same path. Only what the preparation made in it is carried over.
"""

import json
import os
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from fp.collector.channel import ControllerChannel
from fp.collector.context import Interpreter, ProbeContext, Target
from fp.collector.probes.build_products import products_of
from fp.collector.sandbox.carry import carry_files
from fp.collector.sandbox.checkout import apply_changes, check_out, clear
from fp.collector.sandbox.environment import prepare_environment
from fp.collector.sandbox.git_cache import isolated_repository
from fp.collector.sandbox.listing import ASIDE
from fp.collector.sandbox.preparation import Note, Preparation
from fp.project.file_kinds import dependency_kind, folder_kind
from fp.protocol.entries import VERSION_FILE
from fp.protocol.requests import Source
from fp.util.files import read_text, remove_tree


class Prepared(NamedTuple):
    """What a later replay needs to know of a preparation."""

    root: str
    made: List[str]  # the paths that it added to the checkout
    notes: Dict[str, Any]  # for the receipt
    workdir: str
    changed: Dict[str, Optional[str]]  # the host's variables that it changed or removed
    added: Dict[str, str]
    interpreter: Optional[Sequence[str]]
    origins: Dict[str, Optional[str]]  # the signature of each file or folder that it copied, or was built with
    recipe: str  # the recipe's digest, if it used that
    content: str  # the digest of the files that it was prepared for
    used_sources: bool  # it may have made something from the project's own code
    has_own_files: bool  # such as a version file, which only the runs of one review may share
    is_for_one_review: bool  # fp cannot tell whether the host would still prepare the same
    is_worth_keeping: bool

    def suits(self, source: Source, is_same_review: bool) -> bool:
        """Return whether it may serve another replay that has the same dependencies."""
        if self.is_for_one_review and not is_same_review:
            return False
        is_bound = self.used_sources or (self.has_own_files and not is_same_review)
        return not is_bound or self.content == source.identity.content != ""


def prepare(
    channel: ControllerChannel, old: ProbeContext, scratch: str, source: Source, note: Note
) -> Tuple[ProbeContext, Prepared]:
    """Check the source out, and give it a new environment."""
    notes: Dict[str, Any] = {}

    def keep_note(name: str, value: Any) -> None:
        notes[name] = value
        note(name, value)

    root = _check_out(channel, old, scratch, source)
    preparation = prepare_environment(channel, old, root, scratch, source, keep_note)
    target, made = preparation.context.target, _made_by(preparation)
    changed = (name for name in {*old.environ, *target.environ} if old.environ.get(name) != target.environ.get(name))
    took_time = bool(preparation.origins or notes.get("prepared"))
    if target.interpreter:
        preparation.depend_on(os.path.realpath(target.interpreter.path))
    others = [path for path in made if not folder_kind(os.path.basename(path), f"{root}/{path}")]
    has_build = _has_build(preparation, others)  # which would be older than the next checkout's sources
    return preparation.context, Prepared(
        root=root,
        made=made,
        notes=notes,
        workdir=target.workdir,
        changed={name: target.environ.get(name) for name in changed},
        added=dict(target.added),
        interpreter=target.interpreter,
        origins=preparation.origins,
        recipe=preparation.recipe_digest,
        content=source.identity.content,
        used_sources=preparation.used_sources,
        has_own_files=bool(preparation.products or others),
        is_for_one_review=not preparation.may_be_kept,
        is_worth_keeping=took_time and all(preparation.origins.values()) and not has_build,
    )


def check_out_again(
    channel: ControllerChannel, old: ProbeContext, scratch: str, source: Source, note: Note, prepared: Prepared
) -> ProbeContext:
    """Check the source out, and give it the environment that was put aside."""
    remove_tree(scratch + "/checkout")
    root = _check_out(channel, old, scratch, source)
    put_back(scratch, prepared)
    notes = dict(prepared.notes)
    if source.carry:
        notes["carried"] = carry_files(old, root, source)  # afresh, as a run may have changed them
    for name, value in notes.items():
        note(name, value)
    environ = {name: value for name, value in {**old.environ, **prepared.changed}.items() if value is not None}
    interpreter = Interpreter(*prepared.interpreter) if prepared.interpreter else None
    return old.at(Target(prepared.workdir, environ, prepared.added, interpreter, old.target.login))


def prepare_for_a_review(
    channel: ControllerChannel, old: ProbeContext, scratch: str, source: Source, note: Note
) -> ProbeContext:
    """Check the source out in a review's own folder, with the environment that its last run left there, if any."""
    state_file = scratch + "/state.json"
    state = json.loads(read_text(state_file) or "[]")
    if state and Prepared(*state).suits(source, is_same_review=True):
        os.unlink(state_file)  # so that a replay which is cut short leaves nothing to rely on
        prepared = Prepared(*state)
        put_aside(scratch, prepared)
        context = check_out_again(channel, old, scratch, source, note, prepared)
    else:
        remove_tree(scratch)
        os.mkdir(scratch)
        context, prepared = prepare(channel, old, scratch, source, note)
    with open(state_file, "w") as file:
        json.dump(prepared, file)
    return context


def put_aside(scratch: str, prepared: Prepared) -> None:
    _move(prepared.made, prepared.root, os.path.join(scratch, ASIDE))


def put_back(scratch: str, prepared: Prepared) -> None:
    _move(prepared.made, os.path.join(scratch, ASIDE), prepared.root)


def _check_out(channel: ControllerChannel, old: ProbeContext, scratch: str, source: Source) -> str:
    root = check_out(channel, old, source.commits, scratch)
    apply_changes(channel, root, source.changes)
    return root


def _made_by(preparation: Preparation) -> List[str]:
    source = preparation.source
    untracked = []
    for folder in (description.path for description in source.commits if description.lineage):
        repository = isolated_repository(preparation.old, os.path.normpath(os.path.join(preparation.root, folder)))
        listed = repository.read("ls-files", "-z", "--others", "--directory").split("\0")[:-1]
        untracked += [os.path.join(folder, path) for path in listed]
    untracked = [path for path in untracked if path.rstrip("/") not in source.carry]
    overlay = [path for path, mode in source.changes.items() if mode]
    made = (path for path in untracked if "__pycache__" not in path and not any(p.startswith(path) for p in overlay))
    return [path.rstrip("/") for path in made]


def _has_build(preparation: Preparation, made: List[str]) -> bool:
    doubtful = [path for path in made if not dependency_kind(path)]
    kinds = products_of(preparation.context.at(preparation.context.target)) if doubtful else {}
    return any(kinds.get(path) != VERSION_FILE for path in doubtful)


def _move(paths: List[str], source: str, target: str) -> None:
    """Move what exists of these paths from one folder to another. A file of the target's own stays."""
    for path in paths:
        origin, destination = os.path.join(source, path), os.path.join(target, path)
        if os.path.lexists(origin) and not os.path.lexists(destination):
            os.makedirs(os.path.dirname(destination), exist_ok=True)
            os.rename(origin, destination)
        else:
            clear(origin)
