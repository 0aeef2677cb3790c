"""Fetches the records that were published for a tree, and checks their signatures."""

from collections.abc import Iterator

from fp.git.repository import Repository
from fp.store import signing
from fp.store.published import records
from fp.store.published.git_remote import GitRemote
from fp.store.published.records import Contents
from fp.store.signing import Signers
from fp.util.errors import ReceiptError


def records_of(
    repository: Repository, remote: str, tree: str, signers: Signers | None, refused: list[str]
) -> Iterator[tuple[Contents, str | None]]:
    """Yield each sound record with its signer. Why the others count for nothing goes into `refused`."""
    with GitRemote.opened(repository, remote) as git:
        refs = git.refs(tree)
        git.fetch(refs)
        for ref in refs:
            try:
                files = git.files(ref, records.LARGEST, records.MOST_FILES)
                contents = records.contents_of(files, tree)
                yield contents, _signer(files, contents, signers) if signers else None
            except ReceiptError as error:
                refused.append(f"The record {ref.name.rpartition('/')[2]} on {git.name} counts for nothing: {error}.")


def _signer(files: dict[str, bytes], contents: Contents, signers: Signers) -> str:
    if records.SIGNATURE not in files:
        raise ReceiptError("it is not signed")
    signed = files[records.RECORD], files[records.SIGNATURE]
    if who := signers.who_signed(*signed, contents.record.newest_at, signing.RECORDS):
        return who
    raise ReceiptError(signers.why_refused(*signed, contents.record.newest_at, signing.RECORDS))
