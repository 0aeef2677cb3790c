"""The packages that are installed for one lock, found as Node would find them in any layout."""

from collections.abc import Mapping
from typing import NamedTuple

from fp.ecosystems.node.lookup import places_for
from fp.receipts.facts.node import Installation, Node, NodePackage


class Found(NamedTuple):
    place: str  # after following a link
    package: NodePackage | None  # None for a link to a folder of sources


def plain(version: str) -> str:
    return version.lstrip("v=").partition("+")[0]


class Installed:
    def __init__(
        self, folder: str, node: Node, packages: dict[str, NodePackage], store_links: Mapping[str, str] | None
    ) -> None:
        self.folder = folder  # the lock's
        self.packages = packages
        self.links = node.links
        self.installation: Installation | None = (node.installations or {}).get(folder + "node_modules")
        self.knows_every_link = store_links is not None
        self._all_packages = node.packages
        self._all_links = {**(store_links or {}), **node.links}
        self._anywhere = {(one.name, plain(one.version)): Found(place, one) for place, one in packages.items()}
        self.names = {name for name, _ in self._anywhere}
        self._linked = {target + "/" for target in node.links.values()}
        self._filled = {place.partition("node_modules/")[0] for place in (*packages, *node.links)}

    def find(self, name: str, seen_from: str) -> Found | None:
        """Return what `name` is to the code in a folder."""
        for place in places_for(seen_from, name, self.folder):
            target = place if place in self._all_packages else self._all_links.get(place)
            if target in self._all_packages:
                return Found(target, self._all_packages[target])
            if target and "node_modules/" not in target:  # or else it leads nowhere
                return Found(target, None)
        return None

    def anywhere(self, name: str, version: str | None) -> Found | None:
        return self._anywhere.get((name, plain(version or "")))

    def has_traces_of(self, member: str) -> bool:
        """Whether an installer has linked to a member's folder, or has put anything into it."""
        is_linked = self.folder + member in self._linked
        # pnpm links to a member that another depends on, whether or not it installs for it.
        is_pnpm = self.installation is not None and self.installation.tool == "pnpm"
        return self.folder + member in self._filled or (is_linked and not is_pnpm)
