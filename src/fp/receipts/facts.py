"""What a snapshot observes.

A Struct is like a dataclass, and is checked when it is decoded. Fields that it does not know are passed over.
A field that an older fp did not record defaults to UNSET, which its check must not read as "none".
"""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, structs

Digest = Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}$", max_length=71)]
ObjectDigest = Annotated[Digest, Meta(extra={"names_object": True})]  # of something that the store keeps
GitId = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$(?!\n)")]


class System(Struct, frozen=True):
    hostname: str | None = None
    user: str | None = None
    uid: int | None = None
    os: str | None = None
    distribution: str | None = None
    kernel: str | None = None
    architecture: str | None = None
    libc: str | None = None
    shell: str | None = None
    workdir: str | None = None
    home: str | None = None
    umask: Annotated[str, Meta(pattern=r"^[0-7]{3,4}$")] | None = None
    limits: dict[str, int | None] = {}
    boot_id: str | None = None
    machine: str | None = None
    folds_case: bool | None = None


class Clock(Struct, frozen=True):
    utc: str
    zone: str
    offset: int
    january_offset: int
    july_offset: int
    locale: dict[str, str]
    encoding: str
    localtime: str | None = None


class Environment(Struct, frozen=True):
    names: list[str]
    values: dict[str, str]
    watched: list[str] = []


class Submodule(Struct, frozen=True):
    recorded: GitId
    head: GitId | None


class Git(Struct, frozen=True):
    commit: GitId | None
    tree: GitId | None
    dirty: dict[str, str]
    dirty_count: int
    branch: str | None = None
    shallow: bool = False
    remotes: dict[str, str] = {}
    submodules: dict[str, Submodule] = {}

    @property
    def is_clean(self) -> bool:
        return not self.dirty and not self.dirty_count


class Tree(Struct, frozen=True):
    root: str
    files: ObjectDigest
    file_count: int
    ignored: ObjectDigest
    test_config: dict[str, str]
    withheld: dict[str, str]
    unreadable: dict[str, str]
    lfs_pointers: list[str] = []


class Locks(Struct, frozen=True):
    files: dict[str, ObjectDigest]
    ignored: list[str] = []
    unreadable: dict[str, str] = {}


class Python(Struct, frozen=True):
    version: str
    implementation: str | None = None
    soabi: str | None = None
    abi_flags: str | None = None
    path: str | None = None
    rule: str | None = None
    executable: str | None = None
    resolved: str | None = None
    digest: Digest | None = None
    prefix: str | None = None
    base_prefix: str | None = None
    stdlib: str | None = None
    sys_path: list[str] = []
    user_site: str | None = None
    markers: dict[str, str] = {}
    openssl: str | None = None
    sqlite: str | None = None


class Distribution(Struct, frozen=True):
    version: str
    name: str = ""
    installer: str = ""
    build: str = ""
    files: ObjectDigest | None = None
    url: str | None = None
    commit: str | None = None
    editable: str | None = None
    is_project: bool = False
    altered: list[str] = []
    missing: list[str] = []


class Packages(Struct, frozen=True):
    distributions: dict[str, Distribution]
    broken: dict[str, str] = {}
    unowned: dict[str, str] = {}  # the first of them, each with its SHA-256
    unowned_files: ObjectDigest | UnsetType | None = UNSET  # all, if that is more
    unreadable: list[str] = []


class ProjectModule(Struct, frozen=True):
    where: Literal["checkout", "copy", "outside"]
    path: str
    differing: list[str] = []


class Hook(Struct, frozen=True):
    path: str
    digest: Digest
    package: str | None = None
    shipped_by: str | None = None


class LooseModule(Struct, frozen=True):
    path: str
    digest: Digest
    hides: str | None = None


class Imports(Struct, frozen=True):
    project: dict[str, ProjectModule]
    hooks: dict[str, Hook]
    loose: dict[str, LooseModule]
    stale_bytecode: list[str]


class NodeRuntime(Struct, frozen=True):
    path: str
    version: str | None = None
    platform: str | None = None
    architecture: str | None = None


class NodePackage(Struct, frozen=True):
    name: str
    version: str
    files: ObjectDigest
    builds: bool = False


class Setting(Struct, frozen=True):
    value: str
    source: str  # the file or variable that set it


class Node(Struct, frozen=True):
    runtime: NodeRuntime | None
    folders: list[str]
    packages: dict[str, NodePackage]
    links: dict[str, str] = {}
    generated: dict[str, ObjectDigest] = {}
    broken: dict[str, str] = {}
    unreadable: list[str] = []
    outer: dict[str, list[str]] | UnsetType = UNSET  # each node_modules above the checkout, with its first names
    npm_settings: dict[str, Setting] | UnsetType = UNSET


class Tool(Struct, frozen=True):
    path: str
    resolved: str
    identity: str
    version: str | UnsetType | None = UNSET  # of a stub, what it starts: None if it would not say, "" for others


class Index(Struct, frozen=True):
    tool: str
    setting: str
    url: str
    source: str


class Indexes(Struct, frozen=True):
    configured: list[Index]
    require_hashes: dict[str, str] = {}


class Listener(Struct, frozen=True):
    address: str
    port: int
    pid: int | None = None


class Process(Struct, frozen=True):
    pid: int
    command: str
    orphan: bool


class Leftovers(Struct, frozen=True):
    listeners: list[Listener]
    processes: list[Process]
    environments: list[str] = []
    caches: list[str] = []
    litter: list[str] = []
    pyc_count: int = 0


class Snapshot(Struct, frozen=True):
    """A fact is observed, absent (None), or unknown (UNSET). `unknown` has the reasons.

    A fact that is both present and in `unknown` was observed in part.
    """

    git: Git | UnsetType | None = UNSET
    tree: Tree | UnsetType = UNSET
    locks: Locks | UnsetType = UNSET
    python: Python | UnsetType | None = UNSET
    imports: Imports | UnsetType | None = UNSET
    packages: Packages | UnsetType | None = UNSET
    node: Node | UnsetType = UNSET
    indexes: Indexes | UnsetType = UNSET
    environment: Environment | UnsetType = UNSET
    tools: dict[str, Tool] | UnsetType = UNSET
    system: System | UnsetType = UNSET
    clock: Clock | UnsetType = UNSET
    leftovers: Leftovers | UnsetType = UNSET
    unknown: dict[str, str] = {}

    def gaps(self, otherwise: str) -> dict[str, str]:
        """Say why each unknown fact is unknown. That includes any fact that this version has never heard of."""
        return {
            name: otherwise for name in FACTS if getattr(self, name) is UNSET or name in self.unknown
        } | self.unknown

    def minding_defaults(self, written: dict[str, Any]) -> "Snapshot":
        """Mark each fact as observed only in part, if decoding `written` filled one of its fields with a default."""
        partial = {}
        for name in FACTS:
            if isinstance(fact := getattr(self, name), Struct):
                fields = (field for field in fact.__struct_fields__ if field not in written[name])
                if lacking := [field for field in fields if getattr(fact, field) is not UNSET]:
                    partial[name] = f"the receipt does not record {', '.join(lacking)}"
        return structs.replace(self, unknown=partial | self.unknown) if partial else self


FACTS = tuple(name for name in Snapshot.__struct_fields__ if name != "unknown")
