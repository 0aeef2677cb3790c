"""`fp why`: one import, from the file that it loads up to the line that asked for it."""

from msgspec import Struct, convert, structs
from packaging.utils import canonicalize_name

from fp.documents.lookups import Mention, WhyResult
from fp.ecosystems import lockfiles
from fp.ecosystems.interface import ecosystem_of_file
from fp.ecosystems.locks import LockError
from fp.protocol.requests import LocateImport
from fp.receipts.facts.common import Locks
from fp.remote.client import object_handlers, query
from fp.util.errors import UsageError
from fp.workflows import HOST_SECONDS
from fp.workspace.arguments import require_seconds
from fp.workspace.model import Workspace


class ImportLocation(Struct, frozen=True):
    module: str | None
    origin: str | None
    place: str | None
    distribution: str | None
    version: str | None
    is_project: bool
    required_by: list[str]
    folder: str
    locks: Locks


def why(workspace: Workspace, name: str, *, host: str | None = None, timeout: float = HOST_SECONDS) -> WhyResult:
    """Say where a module or a distribution would be imported from on a host, and who asked for it."""
    require_seconds(timeout)
    target = workspace.host(host)
    if not name or not all(part.replace("-", "_").isidentifier() for part in name.split(".")):
        raise UsageError(f"`{name}` is not the name of a module or a distribution.")
    texts: dict[str, bytes] = {}
    located: ImportLocation = query(
        workspace, target, LocateImport(name), ImportLocation, timeout, object_handlers(texts)
    )
    fields = {"name": name, "host": target.name, "declared": [], "locked": [], "unreadable": {}}
    result = convert(structs.asdict(located) | fields, WhyResult)
    wanted = located.distribution or canonicalize_name(name)
    folders = set(lockfiles.folders_upward("" if located.folder == "." else located.folder + "/"))
    for path, digest in located.locks.files.items():
        if lockfiles.folder_of(path).removesuffix("requirements/") in folders and digest in texts:
            try:
                _add_mentions(path, texts[digest], wanted, result)
            except LockError as error:
                result.unreadable[path] = str(error)
    return result


def _add_mentions(path: str, data: bytes, wanted: str, result: WhyResult) -> None:
    name = lockfiles.name_of(path)
    ecosystem = ecosystem_of_file(name)
    if ecosystem.namespace != "python":
        return
    lock = lockfiles.parse_lock(name, data)
    for package in lock.packages:
        if ecosystem.canonical_name(package.name) != wanted:
            continue
        if lock.is_manifest:
            result.declared.append(Mention(path, package.specifier, package.group or None))
        if package.version and not name.endswith(".in") and Mention(path, package.version) not in result.locked:
            result.locked.append(Mention(path, package.version))
