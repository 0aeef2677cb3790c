"""Links that are slow, that pause, and that die."""

import signal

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


def test_a_link_that_stays_silent_is_given_up_and_the_result_waits(world):
    relay, started = world.relay(), world.folder / "started"
    world.inventory(box={"port": relay.port, "link_timeout": 5})
    process = world.start("run", "--host", "box", "--", "sh", "-c", f"touch {started}; sleep 1; echo done")
    until(started.exists)
    relay.is_flowing.clear()
    assert "fp wait j-" in world.finish(process).exits(125).err
    relay.is_flowing.set()
    assert world.text("wait").exits(0).out == "done\n"
    until(lambda: not processes_naming(str(world.box.home)))


def test_output_goes_on_where_it_stopped(world):
    relay = world.relay()
    process = world.start("run", "--host", "box", "--", "sh", "-c", "for n in 1 2 3; do seq 100000; sleep 1; done")
    first = process.stdout.raw.read(1000)
    relay.cut()
    result = world.finish(process).exits(0)
    assert (first + result.raw_out).split() == [b"%d" % n for n in range(1, 100001)] * 3 and "is back" in result.err
