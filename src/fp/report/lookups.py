"""`fp why` and `fp hosts`."""

from collections.abc import Sequence
from dataclasses import asdict

from fp.report.blocks import Block, Entries, Entry, Paragraph, Table, View
from fp.workflows.hosts import STEPS, Tested
from fp.workflows.why import Mention, Why


def why_view(why: Why) -> View:
    found = why.located
    rows = [["loads from", f"{found.origin} ({found.place})" if found.origin else "nowhere"]]
    if found.place != "standard library":
        rows += [
            ["distribution", f"{found.distribution} {found.version}" if found.distribution else "none"],
            ["declared", "; ".join(map(_mention, why.declared)) or "no"],
            ["locked", "; ".join(dict.fromkeys(map(_mention, why.locked))) or "no"],
            ["required by", ", ".join(found.required_by) or "nothing"],
            *(["unreadable", f"{path}: {reason}"] for path, reason in why.unreadable.items()),
        ]
    fields = ("module", "origin", "place", "distribution", "version", "required_by")
    document = {"schema": "fp.why/1", "name": why.name, "host": why.host} | {
        name: getattr(found, name) for name in fields
    }
    document |= {
        "declared": list(map(asdict, why.declared)),
        "locked": list(map(asdict, why.locked)),
        "unreadable": why.unreadable,
    }
    return View([Paragraph(f"On {why.host}, {_conclusion(why)}."), Table(["", ""], rows)], document)


def _mention(mention: Mention) -> str:
    group = mention.group and (
        f"extra {mention.group[1:-1]}" if mention.group.startswith("[") else f"group {mention.group}"
    )
    return f"{mention.detail or 'any version'} in {mention.file}" + (f", {group}" if group else "")


def _conclusion(why: Why) -> str:
    found, name = why.located, why.name
    if not found.origin and not found.distribution:
        return f"{name} cannot be imported" + (
            ", although the project asks for it" if why.declared or why.locked else ""
        )
    if found.place == "standard library":
        return f"{name} is part of Python"
    if found.place == "checkout" or found.is_project:
        return f"{name} is the project's own" + (
            "" if found.place == "checkout" else ", but does not load from the checkout"
        )
    if not found.distribution:
        return f"{name} belongs to no distribution"
    if why.declared:
        return f"{name} is a declared dependency"
    needers = [needer for needer in found.required_by if "[" not in needer] or found.required_by
    if needers:
        return f"{name} is not declared, and is only there as a dependency of {', '.join(needers)}"
    return f"{name} is installed, but nothing declares or requires it"


def hosts_view(results: Sequence[Tested]) -> View:
    rows, documents = [], []
    for tested in results:
        host, reached = tested.host, STEPS.index(tested.failed) if tested.failed else len(STEPS)
        steps = {step: None if place > reached else place < reached for place, step in enumerate(STEPS)}
        cells = {step: {True: "ok", False: "FAIL", None: "-"}[passed] for step, passed in steps.items()}
        cells |= {} if tested.failed else {"python": tested.python or "none"}
        rows.append([host.name, *cells.values(), f"{tested.route}, in {host.workdir or 'no workdir'}"])
        about = {"host": host.name, "route": tested.route, "workdir": host.workdir, "tags": list(host.tags)}
        documents.append(about | {"steps": steps, "python": tested.python, "error": tested.error})
    failures = [Entry("FAIL", tested.host.name, tested.error) for tested in results if tested.error]
    blocks: list[Block] = [Table(["", *STEPS, "where"], rows), Entries(failures)]
    return View(
        blocks if results else [Paragraph("There are no hosts yet. `fp init HOST` writes an inventory.")],
        {"schema": "fp.hosts/1", "hosts": documents},
    )
