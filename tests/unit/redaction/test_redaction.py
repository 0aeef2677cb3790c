"""Secrets are masked, and nothing else is."""

import json
import random
import string
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.streams import pieces

from fp.redaction import redact
from fp.redaction.files import values_in_file
from fp.redaction.known import secret_values
from fp.redaction.stream import StreamMasker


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
        "tool -password S3CR3TVALUE",
        "mvn -Dsonar.login=S3CR3TVALUE",
        "redis-cli -h db -a S3CR3TVALUE ping",
        "openssl rsa -passin pass:S3CR3TVALUE",
        "keytool -storepass S3CR3TVALUE",
        "curl -x me:S3CR3TVALUE@proxy.example:3128",
        "echo ghp_S3CR3TVALUEaaaaaaaaaaaaaa",
    ],
)
def test_credentials_in_commands_are_masked(line):
    assert "S3CR3TVALUE" not in " ".join(redact.scrub_argv(line.split()))
    assert "S3CR3TVALUE" not in redact.scrub(line)


@pytest.mark.parametrize("argument", ["true && mysql -u me -pS3CR3TVALUE db", '{"password": "S3CR3TVALUE"}'])
def test_credentials_inside_one_argument_are_masked(argument):
    assert redact.scrub_argv(["sh", argument]) == ["sh", argument.replace("S3CR3TVALUE", "***")]


@pytest.mark.parametrize(
    "line",
    [
        "pytest tests/mysql -pno:cacheprovider",
        "pytest -k token tests/test_password.py::test_secret -p no:cacheprovider",
        "tool --max-tokens 4096 --token-limit=9 --key name --cache-key=v2 --password-file pw.txt --no-password x",
        "docker run app:v1.2.3-rc1@sha256:0123456789abcdef npm_config_registry_mirror=x hf_hub_download_v2",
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


def test_settings_of_a_manifest_in_any_quotes_or_a_comment():
    text = 'api_key = """S3CR3TVALUE"""\n# password: S3CR3TVALUE\nname = "shop" # token: see the wiki\n'
    assert redact.scrub_file(text, handwritten=True) == text.replace("S3CR3TVALUE", "***")


def masked(text, known=(), cuts=(), releases=False):
    masker = StreamMasker(known)
    parts = [masker.feed(piece) + (masker.release() if releases else b"") for piece in pieces(text.encode(), cuts)]
    return (b"".join(parts) + masker.finish()).decode()


SHAPES = [
    "could not connect to postgres://app:{}@db/app",
    "GET https://api.example/x?page=Two2&token={}&y=1",
    "GET https://bucket.example/x?X-Amz-Signature={}",
    "DefaultEndpointsProtocol=https;AccountName=a;AccountKey={};EndpointSuffix=x",
    "Server=db;Uid=sa;Pwd={};",
    "host=db password={} user=me",
    "proxy u:{}@proxy failed",
    "> Authorization: Bearer {}",
    "headers = {{'Authorization': 'Basic {}'}}",
    '{{"client_secret": "{}", "n": 1}}',
    "password = '{}'",
    "api_key: {}",
    "STRIPE_KEY={}",
    "+ mysql -u root -p{} shop",
    "+ deploy --api-key {}",
    "\x1b[31mAPI_TOKEN={}",
    "connect(password={})",
    "password:{}",
    '"{{\\"password\\": \\"{}\\"}}"',
    "[('Authorization', 'Basic {}')]",
    "AWS_SECRET_ACCESS_KEY=/{}aB3aB3aB3/B3aB3aB3aB3",
    "POST https://hooks.slack.com/services/T0000000/B0000000/{}",
]


@pytest.mark.parametrize("shape", SHAPES)
@given(cuts=st.lists(st.integers(0, 999), max_size=4), releases=st.booleans())
def test_a_credential_in_output_is_masked_by_its_shape(shape, cuts, releases):
    releases = releases and "u:{}@" not in shape  # nothing marks that one before its end
    output = masked(f"before\n{shape.format('Zq7hunter2Canary9x')}\nafter", cuts=cuts, releases=releases)
    assert (
        "Canary" not in output and "Zq7" not in output and output.startswith("before\n") and output.endswith("\nafter")
    )


@pytest.mark.parametrize("form", ["{}={}", "{}: {}", "{} = '{}'", "+ tool --{} {}", '{{"{}": "{}"}}'])
def test_the_quick_search_finds_each_line_that_the_rules_would_mask(form):
    names = "api_key apikey API_KEY2 PASSWORD1 TOKEN2 db-pwd DB_PWD DB_PW SENTRY_DSN GH_PAT NPM_AUTH SESSION_COOKIE"
    for name in f"{names} SLACK_WEBHOOK SLACK_WEBHOOK_URL AUTHORIZATION SSHPASS SECRET_KEY_BASE clientSecret".split():
        line = form.format(name, "Zq7hunter2Canary9x") + "\n"
        assert masked(line) == redact.scrub_output(line, [])


def test_a_plain_log_line_is_not_given_to_the_slow_rules():
    line = "2026-01-02 10:11:12 INFO GET http://testserver/api/items/7 status=200 took=3ms PASSED\n"
    with mock.patch("fp.redaction.stream.scrub_output", return_value="slow\n"):
        assert masked(line + "cookie=1\n") == line + "slow\n"


@pytest.mark.parametrize("prefix", redact.PREFIXES)
def test_each_issuers_tokens(prefix):
    body = "".join(random.Random(prefix).choices(string.ascii_letters + string.digits, k=36))
    assert masked(f"got \x1b[31m{prefix}{body} back\n") == "got \x1b[31m*** back\n"


def test_tokens_of_other_shapes():
    bodies = {"AKIA": "A2" * 8, "ASIA": "A2" * 8, "AIza": "aB3" * 11 + "xy", "ATATT3": "aB3" * 20, "dapi": "a3" * 16}
    bodies |= {"SG.": "aB" * 11 + "." + "c" * 43, "eyJ": "aB3" * 4 + ".eyJ" + "aB3" * 4 + ".aB3"}
    assert {masked(f"got {start}{bodies[start]}\n") for start in redact.OTHER_SHAPES} == {"got ***\n"}


@pytest.mark.parametrize("joint", ["\n", "\nE       ", "\\n", " ", "\nweb-1  | ", "\x1b[0m\n\x1b[31m# "])
@given(cuts=st.lists(st.integers(0, 999), max_size=4))
def test_a_private_key(joint, cuts):
    lines = [
        "-----BEGIN OPENSSH PRIVATE KEY-----",
        "b3BlbnNz" * 8,
        "QyNTUx+/" * 8,
        "AQID==",
        "-----END OPENSSH PRIVATE KEY-----",
    ]
    assert masked(joint.join(lines) + "\n", cuts=cuts) == joint.join([lines[0], "***", "***", *lines[-2:]]) + "\n"


@pytest.mark.parametrize(
    "line",
    [
        "tests/test_token.py::test_password_reset[token-1] PASSED  [ 50%]",
        ">       user = login(name, password=password, token=self.token)",
        "    token = get_token(request)",
        "E       assert Token(kind='NAME') == Token(kind='NUMBER')",
        "token = 'NUMBER'",
        "SyntaxError: Unexpected token: identifier",
        "GET http://testserver/items?page=2&sort=CreatedAt&key=name 200",
        "self = <Client 0x7f3a9c2d1e07>, password = None, api_key = <Mock id='140'>",
        "Enter password: incorrect",
        "added npm_package_config_port and sk-learn-contrib-tools at 12:30:45@home",
        'headers["Authorization"] = f"Bearer {token}"',
    ],
)
def test_ordinary_output_is_left_alone(line):
    assert masked(line + "\n") == line + "\n"


@pytest.mark.parametrize(
    "form", [repr, json.dumps, lambda value: repr(value.encode()), lambda value: f"'{value[:11]}...{value[-9:]}'"]
)
def test_a_known_value_that_was_changed_on_its_way(form):
    value = "Qx9Lm2\\Zt'\"é-middle-of-it-Wv8Kp3nB"
    output = masked(f"E {form(value)}\n", [value])
    assert "Qx9Lm2" not in output and "Kp3nB" not in output


def test_progress_shows_before_its_line_ends():
    masker = StreamMasker(["abcabd"])
    assert masker.feed(b"tests/test_a.py ..") + masker.release() == b"tests/test_a.py .."


def test_a_line_without_end_is_not_held_for_ever():
    masker = StreamMasker([])
    sent = sum(len(masker.feed(b"x" * 10_000)) for _ in range(100))
    assert sent > 900_000 and sent + len(masker.finish()) == 1_000_000


@pytest.mark.parametrize(
    "text",
    [
        "DEBUG=true\nexport DB_PASSWORD='{}' # mine\n",
        'STRIPE="{}"\nMODEL=llama-3-70b-instruct\n',
        "DATABASE_URL=postgres://app:{}@localhost/app\nPOSTGRES_USER=shop_dev\nPOSTGRES_PASSWORD=shop_dev\n",
        "machine git.example login me password {}\n",
        "db.example:5432:shop:me:{}\n",
        "//registry.example/:_authToken={}\n",
        "https://me:{}@git.example\n",
        '{{\n  "private_key_id": "{}",\n  "type": "service_account"\n}}\n',
        '{{"user": "me", "password": "{}"}}',
        "DB_PASSWORD={0}\nDB_PW={0}\nSUITE=smoke2024suite\n",
        "TOKEN=${{OTHER_TOKEN}}\nDB_PASSWORD=saleor\nSECRET={}\n",
    ],
)
def test_the_values_of_a_secret_file(text):
    found = values_in_file(text.format("Zq7hunter2Canary9x"), public={"saleor"})
    assert "Zq7hunter2Canary9x" in found and all("Canary" in value for value in found)


def test_secrets_inside_a_variable():
    environ = {
        "CONN": "host=db password=first-one",
        "STORAGE": "AccountName=a;AccountKey=second+one==",
        "HOME": "/home/me",
    }
    assert set(secret_values(environ)) == {"first-one", "second+one=="}


@pytest.mark.parametrize(
    ("line", "printed"),
    [
        ("API_KEY=`Zq81backtick77Xy`", "Zq81backtick77Xy"),
        ("PASSWORD=beforehash#after", "beforehash"),
        ("PASSWORD=${BASE}tailpiece99", "tailpiece99"),
        ("export\tTAB_TOKEN=tabbed-value", "tabbed-value"),
        ("RPC_URL=https://net.example/v3/4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c", "4f9a8b7c6d5e4f3a2b1c0d9e8f7a6b5c"),
        ('MNEMONIC="apple banana cherry"', "apple banana cherry"),
    ],
)
def test_a_value_is_known_as_any_dotenv_library_reads_it(line, printed):
    assert printed in values_in_file(line, ())
