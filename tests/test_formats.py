"""The codec, the frames and the masks, on generated input."""

import base64
import contextlib
import csv
import errno
import hashlib
import io
import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support.receipts import SAMPLE

from fp.checks.model import Side
from fp.collector.probes.python import distributions, record_file
from fp.inventory.model import Inventory
from fp.judge import engine
from fp.judge.verdicts import Policy
from fp.receipts import codec
from fp.receipts.formats import portable
from fp.receipts.objects import Objects
from fp.report import markdown
from fp.shared import capped_log
from fp.shared.errors import ReceiptError
from fp.shared.files import each_opened
from fp.shared.portable import to_bytes, to_text
from fp.shared.printable import printable
from fp.shared.protocol import frames
from fp.shared.redaction import redact
from fp.shared.redaction.stream import StreamMasker

JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=6,
)
FRAMES = st.lists(
    st.tuples(st.binary(max_size=40), st.sampled_from(["record", "end"]), st.binary(max_size=60)), max_size=6
)


def paths_in(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [found for key, child in children for found in [(*path, key), *paths_in(child, (*path, key))]]


def pieces(data, cuts):
    edges = sorted({0, len(data), *(cut % (len(data) + 1) for cut in cuts)})
    return [data[start:end] for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007


@given(st.text(min_size=1, max_size=20), st.lists(st.text(), min_size=1), JSON)
def test_a_receipt_survives_the_codec_with_fields_that_it_does_not_know(host, argv, future):
    document = portable.from_bytes(SAMPLE, "", 0).document
    document |= {"host": host, "run": document["run"] | {"argv": argv}, "future": future}
    data = codec.encode(document)
    assert (codec.decode(data).host, codec.decode(data).run.argv) == (host, argv)
    assert codec.encode(codec.parse(data)) == data == json.dumps(document, indent=2).encode() + b"\n"


@given(st.lists(st.tuples(st.sampled_from(paths_in(json.loads(SAMPLE))), JSON), min_size=1, max_size=1))
def test_a_mangled_receipt_is_refused_or_judged(edits):
    document, sound = json.loads(SAMPLE), portable.from_bytes(SAMPLE, "", 0)
    ((*parents, last), value), node = edits[0], document
    for key in parents:
        node = node[key]
    node[last] = value
    with contextlib.suppress(ReceiptError):
        mangled = portable.from_bytes(json.dumps(document).encode(), "", 0)
        sides = [Side("x", one.stored(), Objects(sound.objects.get)) for one in (mangled, sound)]
        assert all(finding.summary for finding in engine.examine(*sides, Policy(Inventory())))


@given(FRAMES, st.lists(st.integers(0, 999)))
def test_frames_come_through_noise_however_they_are_split(sent, cuts):
    reader, got = frames.FrameReader("abc123"), []
    for piece in pieces(b"".join(noise + frames.encode("abc123", *frame) for noise, *frame in sent), cuts):
        reader.feed(piece)
        got += reader.take()
    assert got == [tuple(frame) for _, *frame in sent]


@given(st.binary(min_size=1, max_size=60), st.integers(0, 999), st.integers(1, 255))
def test_a_damaged_or_short_frame_is_never_taken_for_another(payload, place, flip):
    whole = frames.encode("abc123", "data", payload)
    place %= len(whole)
    for data in (whole[:place], whole[:place] + bytes([whole[place] ^ flip]) + whole[place + 1 :]):
        reader = frames.FrameReader("abc123")
        reader.feed(data)
        with contextlib.suppress(frames.FrameError):
            assert [frame.payload for frame in reader.take()] in ([], [payload])


@given(st.binary() | st.text().map(str.encode) | st.just("\U0010ff90".encode()))
def test_any_bytes_become_strict_text_and_back(data):
    assert to_bytes(to_text(data).encode().decode()) == data


@given(st.lists(st.sampled_from(["abcabd", "abc", "ab", "d", "x", "\n"])), st.lists(st.integers(0, 999)))
def test_a_secret_is_masked_however_output_is_split(words, cuts):
    data, masker = "".join(words).encode(), StreamMasker(["abcabd"])
    assert b"".join(map(masker.feed, pieces(data, cuts))) + masker.finish() == data.replace(b"abcabd", b"***")


@given(st.lists(st.binary(max_size=40)))
def test_a_log_keeps_its_head_and_tail(writes):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(capped_log, "HEAD", 10)
        patch.setattr(capped_log, "TAIL", 20)
        file, whole = io.BytesIO(), b"".join(writes)
        for data in writes:
            capped_log.CappedLog(file).write(data)
        kept = capped_log.CappedLog(file).read()
    assert kept == whole if len(whole) <= 30 else (kept[:10], kept[-20:]) == (whole[:10], whole[-20:])


@given(st.text())
def test_text_cannot_act_on_a_terminal_or_a_table(text):
    assert not set(printable(text)) & set("\x1b\r\n\x07\x9b\u202e")
    assert not set(markdown.escape(text).replace("\\\\", "").replace("\\|", "").replace("\\<", "")) & set("|<\n")


@pytest.mark.parametrize(
    "line",
    [
        "deploy --token=S3CR3TVALUE",
        "deploy --db-password S3CR3TVALUE",
        "env STRIPE_KEY=S3CR3TVALUE run",
        "pip install -i https://me:S3CR3TVALUE@mirror.example/s",
        "pip install -i https://S3CR3TVALUE:x-oauth-basic@mirror.example/s",
        "psql postgres://me:ab/S3CR3TVALUE@db.example/x",
        "pip install -i https://mirror.example/S3CR3TVALUEabcdef/s",
        "curl https://dl.example/x?v=1&sig=S3CR3TVALUE",
        "curl -u me:S3CR3TVALUE x",
        "mysql -pS3CR3TVALUE",
        "echo ghp_S3CR3TVALUEaaaaaaaaaaaaaa",
    ],
)
def test_credentials_in_commands_are_masked(line):
    assert "S3CR3TVALUE" not in " ".join(redact.scrub_argv(line.split()))


@pytest.mark.parametrize("argument", ["true && mysql -u me -pS3CR3TVALUE db", '{"password": "S3CR3TVALUE"}'])
def test_credentials_inside_one_argument_are_masked(argument):
    assert redact.scrub_argv(["sh", argument]) == ["sh", argument.replace("S3CR3TVALUE", "***")]


@pytest.mark.parametrize(
    "line",
    [
        "pytest tests/mysql -pno:cacheprovider",
        "pytest -k token tests/test_password.py::test_secret -p no:cacheprovider",
        "tool --max-tokens 4096 --token-limit=9 --key name --cache-key=v2 --password-file pw.txt --no-password x",
        "env SORT_KEY=name SKIP_AUTH=yes API_TOKEN=$API_TOKEN mkdir -pv x",
        "git clone ssh://git@git.example/team/Llama-3-8B-Instruct.git http://localhost:8000/@me?suite=smoke",
    ],
)
def test_ordinary_arguments_are_not(line):
    assert redact.scrub_argv(line.split()) == line.split()
    assert redact.scrub(line) == line


def test_a_scrubbed_manifest_still_parses():
    manifest = {
        "dependencies": {"jsonwebtoken": "^9.0.2", "js-tokens": "4.0.0"},
        "config": {"secret_key": "S3CR3TVALUE", "password": "90817263"},
        "scripts": {
            "test:token": "jest token.js",
            "a": 'curl -u me:S3CR3TVALUE -H "Authorization: Bearer S3CR3TVALUE" x',
        },
    }
    text = redact.scrub_file(json.dumps(manifest), handwritten=True)
    assert "S3CR3TVALUE" not in text and "90817263" not in text
    assert json.loads(text)["dependencies"] == manifest["dependencies"] and "jest token.js" in text


@given(st.lists(st.sampled_from([*"`*_[]()<>|\\ !#&:/", "a", "__init__.py", "`x y`", "http://e.example", "1.2"])))
def test_markdown_renders_any_text_as_text_or_code(words):
    (_, inline, _) = MarkdownIt().parse("x " + markdown.escape("".join(words)) + " x")
    assert {token.type for token in inline.children} <= {"text", "code_inline"}


@given(st.dictionaries(st.text('ab," /', min_size=1, max_size=5), st.binary(max_size=4), min_size=1), st.data())
def test_a_record_names_exactly_the_files_that_changed(files, data):
    text = io.StringIO()
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        csv.writer(text).writerow([path, f"sha256={digest}", len(content)])
    changed = data.draw(st.sets(st.sampled_from(sorted(files))))
    on_disk = {path: hashlib.sha256(content + b"!" * (path in changed)).hexdigest() for path, content in files.items()}
    assert set(record_file.departing(record_file.parse(text.getvalue()), on_disk)) == changed


@given(st.lists(st.binary(min_size=1, max_size=6).filter(lambda name: b"\0" not in name), min_size=1, max_size=3))
def test_an_editable_install_is_found_from_its_url(names):
    path = Path(os.fsdecode(b"/x" + b"/x".join(names)))
    assert distributions.path_in(path.as_uri()) == str(path)


def test_batches_of_files_are_closed_and_no_other_descriptor(tmp_path):
    names = [str(number) for number in range(40)]
    for name in names:
        (tmp_path / name).write_text(name)
    others = [os.open(os.devnull, os.O_RDONLY) for _ in range(6)]
    for fd in others[::2]:
        os.close(fd)
    before, failures = os.listdir("/dev/fd"), {}
    read = {name: os.read(fd, 9).decode() for name, fd in each_opened(str(tmp_path), ["no", *names], failures)}
    assert (read, failures, os.listdir("/dev/fd")) == ({name: name for name in names}, {"no": errno.ENOENT}, before)
    for fd in others[1::2]:
        os.close(fd)
