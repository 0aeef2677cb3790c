"""Secrets are masked, and nothing else is."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.streams import pieces

from fp.shared.redaction import redact
from fp.shared.redaction.stream import StreamMasker


@given(st.lists(st.sampled_from(["abcabd", "abc", "ab", "d", "x", "\n"])), st.lists(st.integers(0, 999)))
def test_a_secret_is_masked_however_output_is_split(words, cuts):
    data, masker = "".join(words).encode(), StreamMasker(["abcabd"])
    assert b"".join(map(masker.feed, pieces(data, cuts))) + masker.finish() == data.replace(b"abcabd", b"***")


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
