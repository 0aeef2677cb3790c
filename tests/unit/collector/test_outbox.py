"""The stream of a durable job, from the host's end to the controller's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.streams import pieces

from fp.collector.durable import outbox as module
from fp.collector.durable.folder import JobFolder, make_folder
from fp.protocol import sealed
from fp.protocol.messages import Message

KEY = "k"


def stream_of(payloads):
    data = b""
    for payload in payloads:
        data += sealed.encode(KEY, len(data), sealed.StreamEntry("stdout", payload, 0))
    return data


def read_all(folder):
    reader, offset, entries = sealed.SealedReader(KEY, 0), 0, []
    while (piece := folder.read(offset))[1]:
        entries += reader.feed(*piece)[0]
        offset = piece[0] + len(piece[1])
    return entries


@given(st.lists(st.binary(max_size=50), max_size=5), st.lists(st.integers(0, 500)))
def test_entries_arrive_however_the_stream_is_split(payloads, cuts):
    reader, offset, found = sealed.SealedReader(KEY, 0), 0, []
    for piece in pieces(stream_of(payloads), cuts):
        found += reader.feed(offset, piece)[0]
        offset += len(piece)
    assert [entry.payload for entry in found] == payloads


@given(st.integers(0, 103), st.integers(1, 255))
def test_no_edited_byte_goes_unseen(position, change):
    data = bytearray(stream_of([b"a", b"b"]))
    data[position] ^= change
    try:
        entries = sealed.SealedReader(KEY, 0).feed(0, bytes(data))[0]
    except sealed.SealBroken:
        entries = []
    assert len(entries) < 2


def test_an_entry_cannot_be_taken_out():
    data = stream_of([b"a", b"b"])
    with pytest.raises(sealed.SealBroken):
        sealed.SealedReader(KEY, 0).feed(0, data[len(data) // 2 :])


def test_only_the_middle_of_the_output_is_ever_dropped(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "SEGMENT", 100)
    outbox = module.Outbox(make_folder([str(tmp_path)], "j").path, KEY)
    for number in range(20):
        outbox.append(Message.STDOUT, b"%100d" % number)
    outbox.drop_backlog()
    for _ in range(5):
        outbox.append(Message.RECORD, b"%100d" % 0)
    outbox.drop_backlog()
    outbox.finish()
    entries = read_all(JobFolder(outbox.path))
    assert [entry.output_before for entry in entries] == [0, 1800, 1900, *[2000] * 5]


def test_what_a_full_disk_refuses_is_kept_for_the_first_link(tmp_path):
    outbox = module.Outbox(make_folder([str(tmp_path)], "j").path, KEY)
    outbox.segment_path = lambda start: "/dev/full"
    outbox.append(Message.STDOUT, b"a")
    assert [entry.payload for entry in read_all(outbox)] == [b"a"]
    del outbox.segment_path
    outbox.append(Message.STDOUT, b"b")
    outbox.finish()
    assert [entry.payload for entry in read_all(JobFolder(outbox.path))] == [b"a", b"b"]
