"""The checks of installed packages that every ecosystem uses."""

from fp.checks.model import Check

REINSTALL = "Reinstall it, without the installer's cache. If the edit is meant, put it in the repository."
VERSION = Check(
    "packages.version",
    "stop",
    "A package is at another version than on the baseline.",
    "Pin it in a lock, and install from that on both sides.",
    many="{} packages are at another version",
)
BYTES = Check(
    "packages.bytes",
    "stop",
    "The same build of a package has other files than on the baseline.",
    REINSTALL,
    many="{} packages have other files",
)
ABSENT = Check(
    "packages.absent",
    "stop",
    "One side has an environment for a lock, and the other has none.",
    "Install from the lock on both sides.",
)
ONE_SIDED = Check(
    "packages.one_sided",
    "warn",
    "A package is installed on one side only.",
    "Install the same groups and extras on both sides, or uninstall it.",
    many="{} packages are on one side only",
)
BUILD = Check(
    "packages.build",
    "warn",
    "A package is another build, or another version that the same lock gives this platform.",
    "Expected between platforms. Suspect it first if native code fails on one side.",
    many="{} packages are another build",
    fold_over=1,
)
METADATA = Check(
    "packages.metadata",
    "warn",
    "A package's metadata is missing, damaged or there twice.",
    "Remove what is left of it, and install it again.",
    many="{} packages have broken metadata",
)
UNREADABLE = Check(
    "packages.unreadable",
    "unknown",
    "Installed files, or a locked wheel, cannot be read.",
    "Fix the cause that the summary gives.",
    many="{} files or wheels cannot be read",
)
