"""A vendor may patch the pip that comes with Python, and leave its RECORD as it was."""

import zipfile

import pytest

from fp.collector.context import ProbeContext, Target
from fp.ecosystems.python.host.sites import Site
from fp.protocol.requests import Settings


@pytest.mark.parametrize(("installed", "altered"), [("patched", []), ("edited", ["pip.py"])])
def test_only_the_vendors_own_bytes_pass(tmp_path, installed, altered):
    bundled, metadata = tmp_path / "stdlib/ensurepip/_bundled", tmp_path / "site/pip-1.0.dist-info"
    for folder in (bundled, metadata):
        folder.mkdir(parents=True)
    with zipfile.ZipFile(bundled / "pip-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("pip.py", "patched")
    (metadata / "RECORD").write_text("pip.py,sha256=upstream,1\n")
    (metadata.parent / "pip.py").write_text(installed)
    context = ProbeContext(Target(str(tmp_path), {}), Settings(), {})
    assert Site(context, str(metadata.parent), str(tmp_path / "stdlib")).distributions[0].altered == altered
