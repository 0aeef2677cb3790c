"""Bytes become text by a mark or as UTF-8, and a secret is found whatever its file's encoding."""

import pytest

from fp.receipts.formats import legacy, portable
from fp.redaction.files import decode_secrets, values_in_file
from fp.util.errors import ReceiptError
from fp.util.text import NotTextError, decode

MARKED = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("encoding", MARKED)
def test_a_mark_is_honoured(encoding):
    assert decode("\ufeffcaf\u00e9\r\n\ufffd".encode(encoding)) == "caf\u00e9\n\ufffd"


@pytest.mark.parametrize(("encoding", "cause"), [("latin-1", "line 2"), ("utf-16-le", "UTF-8"), ("utf-32-be", "UTF-8")])
def test_nothing_is_guessed(encoding, cause):
    data = "six\n# caf\u00e9\n".encode(encoding)
    with pytest.raises(NotTextError, match=cause):
        decode(data)
    with pytest.raises(ReceiptError, match=cause):
        portable.from_bytes(data, "box", 0)


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [*(("\ufeff", name) for name in MARKED), ("", "latin-1"), ("", "utf-16-le"), ("", "utf-16-be")],
)
def test_secrets_are_found_in_any_encoding(mark, encoding):
    data = f"{mark}# caf\u00e9\nAPI_TOKEN=hunter2hunter2\n".encode(encoding)
    assert "hunter2hunter2" in values_in_file(decode_secrets(data), ())


def test_a_captured_lock_that_is_not_text_is_named_and_not_kept():
    lock = "--index-url https://me:hunter2hunter2@mirror.example\n".encode("utf-16-le")
    document, objects = legacy.from_capture({"host.txt": b"", "python.txt": b"", "requirements.txt": lock}, "box", 0)
    assert not objects and list(document["before"]["locks"]["unreadable"]) == ["requirements.txt"]
