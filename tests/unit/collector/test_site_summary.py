"""A site's listing and summary are reused only while nothing in it has changed."""

import hashlib
import os
import time

import pytest

from fp.collector import change_times, hashed_directory
from fp.collector.context import ProbeContext, Target
from fp.ecosystems.python.host import distributions
from fp.ecosystems.python.host.sites import Site
from fp.protocol.requests import Settings

FILES = {"lib/deep/a.py": "A = 1", "lib/b.py": "B = 1", "../bin/tool": "data"}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(change_times, "_is_reliable_device", lambda *_: True)
    folder = tmp_path / "site"
    hashes = {
        path: distributions.record_digest(hashlib.sha256(text.encode()).hexdigest()) for path, text in FILES.items()
    }
    record = "".join(f"{path},{digest},1\n" for path, digest in hashes.items())
    for path, text in {**FILES, "lib-1.dist-info/RECORD": record, "../elsewhere/c.py": ""}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    (folder / "linked.py").symlink_to("../elsewhere/c.py")
    time.sleep(change_times.MARGIN)
    return folder


def next_job(folder, packed=b""):
    context = ProbeContext(Target(str(folder), {}), Settings(), {})
    context.digests.receive(packed)
    found = Site(context, str(folder), "/nowhere")
    seen = found.unowned, [(d.listing, d.tops, d.altered, d.missing) for d in found.distributions]
    return seen, context.digests.for_the_controller()


def test_an_unchanged_site_is_neither_listed_nor_checked_again(site, monkeypatch):
    first, packed = next_job(site)
    monkeypatch.setattr(hashed_directory, "_list", None)
    monkeypatch.setattr(distributions, "parse_record", None)
    assert next_job(site, packed) == (first, None)


@pytest.mark.parametrize(
    "change",
    [
        "touch -r lib/deep ../then; touch lib/deep/new.py; touch -r ../then lib/deep",
        "rm lib/deep/a.py",
        "cp -p lib/b.py ../then; printf 'B = 2' > lib/b.py; touch -r ../then lib/b.py",
        "printf edit > ../bin/tool",
        "rm ../bin/tool",
        "touch lib/.env",
        "mkdir other-1.dist-info",
        "cd ../elsewhere; rm c.py; mkdir c.py; touch c.py/d.py",
        "mv lib/deep ../deep; mkdir lib/deep",
    ],
)
def test_any_change_gives_what_a_first_reading_would(site, change):
    first, packed = next_job(site)
    assert os.system(f"cd {site}; {change}") == 0
    assert first != next_job(site, packed)[0] == next_job(site)[0]
