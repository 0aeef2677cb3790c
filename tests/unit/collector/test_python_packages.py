"""Reading what an installer left behind."""

import base64
import csv
import hashlib
import io
import os
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from fp.ecosystems.python.host.distributions import mismatched_paths, parse_record, path_in


@given(st.dictionaries(st.text('ab," /', min_size=1, max_size=5), st.binary(max_size=4), min_size=1), st.data())
def test_a_record_names_exactly_the_files_that_changed(files, data):
    text = io.StringIO()
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        csv.writer(text).writerow([path, f"sha256={digest}", len(content)])
    changed = data.draw(st.sets(st.sampled_from(sorted(files))))
    on_disk = {path: hashlib.sha256(content + b"!" * (path in changed)).hexdigest() for path, content in files.items()}
    assert set(mismatched_paths(parse_record(text.getvalue()), on_disk)) == changed


@given(st.lists(st.binary(min_size=1, max_size=6).filter(lambda name: b"\0" not in name), min_size=1, max_size=3))
def test_an_editable_install_is_found_from_its_url(names):
    path = Path(os.fsdecode(b"/x" + b"/x".join(names)))
    assert path_in(path.as_uri()) == str(path)
