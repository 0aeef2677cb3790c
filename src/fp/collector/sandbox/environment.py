"""Gives a fresh checkout an environment: the one that `setup` builds, else the host's, else a new one."""

import os
from typing import List

from fp.collector.channel import ControllerChannel
from fp.collector.context import ProbeContext
from fp.collector.execution.command import SETUP_STREAMS, execute
from fp.collector.interface import Preparer, parts, search_path_of
from fp.collector.probes.build_products import products_of
from fp.collector.sandbox.carry import carry_files
from fp.collector.sandbox.checkout import checkout_around, spellings
from fp.collector.sandbox.preparation import Note, Preparation
from fp.collector.sandbox.toolbox import Toolbox
from fp.collector.secret_files import secrets_of
from fp.collector.workdir import folder_for_scripts
from fp.project.python_layout import is_venv, prefix_of
from fp.protocol.entries import GENERATED
from fp.protocol.requests import NO_SETUP, Command, Source
from fp.redaction import redact
from fp.util import subprocesses
from fp.util.errors import StepError
from fp.util.files import path_replacer


def refuse_old_paths(old: ProbeContext, command: Command) -> None:
    """Refuse a command that names the host's own checkout. It would test that, and might change it."""
    old_root = checkout_around(old)
    without_root = path_replacer([(spelling, "") for spelling in spellings(old, old_root)])
    if any(without_root(argument) != argument for argument in command.argv):
        raise StepError(f"the command names {old_root}, the host's own checkout; use relative paths, or --in-place")
    words = " ".join(command.argv).split()
    venvs = [prefix_of(word) for word in words if word.startswith("/") and is_venv(prefix_of(word))]
    if venvs and {"install", "uninstall"}.intersection(words):
        raise StepError(
            f"the command would install into the host's own {venvs[0]}; name the program without its folder"
        )


def prepare_environment(
    channel: ControllerChannel, old: ProbeContext, root: str, scratch: str, source: Source, note: Note
) -> Preparation:
    """Prepare the fresh checkout at `root`."""
    if source.carry:
        note("carried", carry_files(old, root, source))
    preparation = Preparation(channel, old, source, root, scratch, note)
    toolbox = Toolbox(preparation)
    preparers: List[Preparer] = [preparer(preparation, toolbox) for preparer in parts("prepare").values()]
    for preparer in preparers:
        preparer.before_setup()
    if source.setup and source.setup != NO_SETUP:
        run_setup(preparation, source.setup)
    for preparer in preparers:
        preparer.after_setup()
    if source.may_build and not source.setup:
        _install_and_build(preparation, toolbox, preparers)
    if preparation.old_root:
        preparation.add({"FP_OLD_CHECKOUT": preparation.old_root})
    for preparer in preparers:
        preparer.finish()
    return preparation


def _install_and_build(preparation: Preparation, toolbox: Toolbox, preparers: List[Preparer]) -> None:
    """Add what borrowing does not bring: packages, the command's own programs, and the project's build products."""
    if preparation.old_root:  # a borrowed environment may need what was built there
        preparation.products += sorted(path for path, kind in products_of(preparation.old).items() if kind != GENERATED)
    for preparer in preparers:
        preparer.install()
    if preparation.launcher:
        preparation.restore_ignored_locks()
    for program in filter(toolbox.can_get, preparation.programs):
        if not subprocesses.which(program, search_path_of(preparation.context), preparation.workdir):
            toolbox.program(program)
    for preparer in reversed(preparers):  # a Python package may bundle what Node builds
        preparer.build()


def run_setup(preparation: Preparation, setup: str) -> None:
    context = preparation.context
    folder = folder_for_scripts(context)
    environ = {**context.full_environ, "PWD": folder}
    if preparation.first_in_setup:
        environ["PATH"] = preparation.first_in_setup + os.pathsep + environ.get("PATH", os.defpath)
    secrets = secrets_of(context)
    secrets.add(redact.masked_parts(setup, context.scrub(setup)))
    timeout = context.command.timeout if context.command else None
    argv = ["/bin/sh", "-ec", setup]
    result = execute(preparation.channel, argv, folder, environ, secrets, timeout, SETUP_STREAMS)
    preparation.note("setup", {"code": context.scrub(setup), "exit_code": result.exit_code, "seconds": result.seconds})
    if result.exit_code != 0:
        raise StepError(f"`setup` failed ({result.failure}): {context.scrub(setup)}")
