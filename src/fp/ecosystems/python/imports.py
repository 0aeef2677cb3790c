"""What Python would really import."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from msgspec import structs

from fp.checks import gate_rules
from fp.checks.model import Cause, Check, Finding, Side, change_of, difference, differing
from fp.checks.replay import OLD_CHECKOUT
from fp.ecosystems.python import HIDES_SOURCE
from fp.ecosystems.python.environment import is_per_run
from fp.receipts.facts.python import Imports
from fp.runners import RUNNERS
from fp.util.files import is_within
from fp.util.text import abbreviate


def _loose_module_in_gate(finding: Finding, base: Side, side: Side) -> Iterator[Finding]:
    """Count a module as a stop if it takes another's place. One that hides a source of the project is a build."""
    if side.facts.imports and (module := side.facts.imports.loose.get(finding.subject)):
        replaces = module.hides not in (None, HIDES_SOURCE) or finding.change == "changed"
        yield replace(finding, severity="stop" if replaces else "warn")


def _if_python_ran_the_tests(finding: Finding, base: Side, side: Side) -> Iterator[Finding]:
    """Count a hook, unless it is in the machine's own Python and all the tests were of another language."""
    python, run = side.facts.python, side.receipt.run
    sources = run.test_sources if run else []
    others = {runner.name for runner in RUNNERS if runner.ecosystem not in (None, "python")}
    hook = side.facts.imports.hooks.get(finding.subject) if side.facts.imports else None
    is_in_system_python = python and hook and python.base_prefix and is_within(hook.path, python.base_prefix)
    if not (is_in_system_python and sources and others.issuperset(sources)):
        yield from gate_rules.if_in_the_run(finding, base, side)


OUTSIDE = Check(
    "python.project_outside",
    "stop",
    "The project imports from outside the checkout.",
    "Install this checkout (`pip install -e .`), and take the other one off PYTHONPATH.",
    many="{} modules of the project import from outside the checkout",
)
STALE_COPY = Check(
    "python.stale_copy",
    "stop",
    "The project is installed as a copy, and the copy is not what the checkout holds.",
    "Install the project again, or as editable (`pip install -e .`).",
    many="{} installed copies of the project's modules are stale",
)
BYTECODE = Check(
    "python.bytecode",
    "stop",
    "Cached bytecode would run in place of a source that says something else.",
    "Delete that `__pycache__` folder.",
    many="{} bytecode files would run in place of a different source",
)
HOOK = Check(
    "python.hook",
    "stop",
    "A `.pth` line, a `.start` file or a `sitecustomize` runs at start-up on one side only, or differs.",
    "Read it, then remove it: it runs before every test.",
    many="{} start-up hooks differ",
    gate_rule=_if_python_ran_the_tests,
)
SHADOW = Check(
    "python.shadow",
    "stop",
    "A module outside the checkout and outside any package is importable on one side only, or differs.",
    "Remove it, or take its folder off the import path.",
    many="{} loose modules on the import path differ",
    gate_rule=_loose_module_in_gate,
)
SHIPPED_HOOK = Check(
    "python.shipped_hook",
    "info",
    "A start-up hook differs that a package, the installer or the system ships.",
    many="{} shipped start-up hooks differ",
)


def check_single(side: Side) -> Iterator[Finding]:
    is_borrowed = side.receipt.replay and side.facts.python and side.facts.python.rule == "borrowed"
    for finding in wrong_imports(side):
        if is_borrowed and finding.check in (OUTSIDE, STALE_COPY):
            yield OLD_CHECKOUT(finding.subject, finding.summary, observed=finding.observed, cause=finding.cause)
        else:
            yield finding


def wrong_imports(side: Side) -> Iterator[Finding]:
    """Report what would be imported in place of the checkout's own code."""
    imports = side.facts.imports
    if not imports:
        return
    for name, module in imports.project.items():
        if module.where == "outside":
            summary = f"`import {name}` loads {module.path}, outside the checkout"
            yield OUTSIDE(name, summary, observed=module.path, cause=Cause("module", name))
        elif module.differing and not is_per_run(side):
            summary = f"`import {name}` loads an installed copy with a stale {abbreviate(module.differing)}"
            yield STALE_COPY(name, summary, observed=module.path)
    for path in imports.stale_bytecode:
        yield BYTECODE(path, f"{path} would run in place of its source, which says something else")


def compare(base: Side, side: Side) -> Iterator[Finding]:
    baseline, observed = base.facts.imports, side.facts.imports
    if not baseline or not observed:
        return
    for name in differing(*({n: hook.digest for n, hook in i.hooks.items()} for i in (baseline, observed))):
        old, new = baseline.hooks.get(name), observed.hooks.get(name)
        hooks = [hook for hook in (old, new) if hook]
        # One installer writes one hook, so if both sides' came from the same and differ, one was edited.
        was_edited = old and new and old.shipped_by and old.shipped_by == new.shipped_by
        is_shipped = all(hook.package or hook.shipped_by for hook in hooks) and not was_edited
        change = change_of(old, new)
        summary = f"The start-up hook {hooks[-1].path} {difference(change, base, side)}"
        yield (SHIPPED_HOOK if is_shipped else HOOK)(name, summary, cause=Cause("hook", name), change=change)
    for name in differing(*({n: module.digest for n, module in i.loose.items()} for i in (baseline, observed))):
        module = observed.loose.get(name) or baseline.loose[name]
        change = change_of(name in baseline.loose, name in observed.loose)
        if module.hides == HIDES_SOURCE and change == "changed":
            continue  # compiled on both sides, which `tree.ignored` reports
        hides = f" in place of {module.hides}'s" if module.hides else ""
        summary = f"`import {name}` loads {module.path}{hides}, which {difference(change, base, side)}"
        cause = Cause("hook", f"{name}.py") if name in ("sitecustomize", "usercustomize") else Cause("module", name)
        yield SHADOW(name, summary, cause=cause, change=change)


def harmless_part(imports: Imports) -> Imports:
    """Keep the hooks that came with a package or an installer, and the loose modules that hide no other."""
    hooks = {name: hook for name, hook in imports.hooks.items() if hook.package or hook.shipped_by}
    loose = {name: module for name, module in imports.loose.items() if module.hides in (None, HIDES_SOURCE)}
    return structs.replace(imports, hooks=hooks, loose=loose)


def similarity_keys(side: Side) -> set[Hashable]:
    imports = side.facts.imports
    if not imports:
        return set()
    return {hook.digest for hook in imports.hooks.values()} | {module.digest for module in imports.loose.values()}
