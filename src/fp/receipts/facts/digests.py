"""The kinds of digest in a receipt."""

from typing import Annotated

from msgspec import Meta

Digest = Annotated[str, Meta(pattern=r"^sha256:[0-9a-f]{64}$", max_length=71)]
ObjectDigest = Annotated[Digest, Meta(extra={"names_object": True})]  # of something that the store keeps
GitId = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$(?!\n)")]
