"""Links that are slow, that pause, and that die."""

import signal
import time

import pytest
from support.programs import processes_naming, until

pytestmark = pytest.mark.ssh


def test_a_sweep_sends_little_up_a_slow_link(world):
    relay = world.relay()
    relay.bytes_per_second = 60_000
    assert world.fp("sweep").host()["verdict"] == "match"
    assert relay.sent <= 80_000


def test_a_slow_link_does_not_slow_the_command(world):
    world.relay().bytes_per_second = 2_000_000
    result = world.text("run", "--host", "box", "--timeout", "2.5", "--", "seq", "1500000").exits(0)
    assert result.out.split() == [str(number) for number in range(1, 1_500_001)]


def test_after_an_interrupt_the_backlog_is_not_waited_for(world):
    world.relay().bytes_per_second = 2_000_000
    started = world.folder / "started"
    process = world.start("run", "--host", "box", "--", "sh", "-c", f"seq 9000000; touch {started}; sleep 100")
    until(started.exists)
    process.send_signal(signal.SIGINT)
    result = world.finish(process).exits(130)
    assert "bytes left out" in result.err and result.out.endswith("9000000\n")


@pytest.mark.parametrize("limit", [5, 30])
def test_a_pause_is_outlived_up_to_the_limit(world, limit):
    relay, started = world.relay(), world.folder / "started"
    world.inventory(box={"port": relay.port, "link_timeout": limit})
    process = world.start("run", "--host", "box", "--", "sh", "-c", f"touch {started}; sleep 7; echo done")
    until(started.exists)
    relay.is_flowing.clear()
    time.sleep(6.5)
    if limit == 5:
        assert "link_timeout" in world.finish(process).exits(125).err
        until(lambda: not processes_naming(str(started)))
        assert not world.fp("show", "box").json["document"]["complete"]
    else:
        relay.is_flowing.set()
        assert world.finish(process).exits(0).out == "done\n"
