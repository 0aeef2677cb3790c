"""Temporary folders go, whether or not their job waits for that."""

import os
import time

from fp.collector import disposable


def test_a_slow_removal_goes_on_without_the_job_and_keeps_the_folder_locked(tmp_path, monkeypatch):
    signal = tmp_path / "go"
    monkeypatch.setattr(disposable, "_REMOVE", f"until [ -e {signal} ]; do sleep 0.01; done; {disposable._REMOVE}")
    with disposable.disposable_folder("fp-replay-", str(tmp_path)) as folder:
        os.makedirs(folder + "/read-only/inner")
        os.chmod(folder + "/read-only", 0o500)
    assert os.path.exists(folder) and not disposable.lock_if_free(folder)
    signal.touch()
    deadline = time.monotonic() + 30
    while os.path.exists(folder):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_host_without_rm_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setattr(disposable, "_REMOVAL_SECONDS", 30)
    with disposable.disposable_folder("fp-replay-", str(tmp_path)):
        pass
    assert os.listdir(tmp_path) == []
