"""The server and its counting child: when they end, and what survives them."""

import random
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ctx_sidecar.core import limits
from ctx_sidecar.protocol.base import RequestId
from tests.support.client import ANY_REPLY, PATIENCE, Refused
from tests.support.direct import Direct, chat
from tests.support.pi_session import record
from tests.support.processes import has_ended

MINE = {"kernel": "mine", "id": "m1"}


def wait_until_ended(processes):
    for _ in range(PATIENCE * 10):
        if all(map(has_ended, processes)):
            return True
        time.sleep(0.1)
    return False


@pytest.mark.parametrize("end", ["close stdin", "kill"])
def test_no_process_outlives_the_connection(server, pi, end):
    pi.turn(1000)
    server.ask("context/subscribe")
    server.breakdown()
    family = [psutil.Process(server.process.pid), *psutil.Process(server.process.pid).children()]
    assert len(family) == 2
    server.process.kill() if end == "kill" else server.process.stdin.close()
    assert wait_until_ended(family)


def test_the_server_ends_when_its_editor_dies_though_stdin_stays_open(start_server):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as editor:
        server = start_server(initialize={"processId": editor.pid})
        assert server.usage()["status"] == "none"
        editor.kill()
    assert server.process.wait(PATIENCE) == 0


def test_a_burst_of_requests_is_served_by_one_child_that_is_replaced_if_it_dies(server, pi):
    pi.turn(1000)
    burst = [server.start("context/breakdown") for _ in range(20)]
    assert {server.result(request)["total"] for request in burst} == {1000}
    (child,) = psutil.Process(server.process.pid).children()
    child.suspend()  # so that it dies with the next job in hand
    request = server.start("context/breakdown")
    server.usage()
    child.kill()
    assert wait_until_ended([child])
    assert server.result(request)["total"] == server.breakdown()["total"] == 1000


def test_slow_counting_shows_progress_lets_others_pass_and_can_be_cancelled(server, pi):
    pi.turn(1000, "a short question")
    chance = random.Random(1)
    texts = [chance.randbytes(200_000).hex(" ", 3) for _ in range(80)]
    server.record(record("request", requestId="r1", **chat(*texts)))
    slow = server.start("context/breakdown", {"session": MINE, "workDoneToken": "t"})
    assert server.notice("$/progress")["value"]["kind"] == "begin"
    server.let_pass("$/progress")
    assert server.usage(MINE)["activity"] == "working"
    small = server.breakdown(pi.ref)
    part = {"session": pi.ref, "requestId": small["request"]["id"], "partId": small["parts"][0]["id"]}
    assert server.ask("context/partText", part) == {"text": "a short question"}
    server.notify("$/cancelRequest", {"id": slow})
    with pytest.raises(Refused) as refusal:
        server.result(slow)
    assert refusal.value.code == -32800
    server.record(record("request", requestId="r2", **chat("hello world")))
    assert server.breakdown(MINE)["counted"] == 2


@pytest.mark.parametrize("seed", range(2))
def test_no_acknowledged_record_is_lost_when_servers_that_share_a_folder_are_killed(
    start_server, workspace, seed
):
    chance, servers = random.Random(seed), [start_server(), start_server()]
    sent = {}
    for number in range(60):
        for which, server in enumerate(servers):
            name, text = f"{which}-{number}", chance.randbytes(chance.choice([10, 20_000])).hex()
            request = record("request", requestId=name, **chat("shared opening", text))
            sent[name] = (server, server.start("context/record", {"records": [request]}), text)
    acknowledged = list(sent)[: chance.randrange(60, 110)]
    for name in acknowledged:
        sent[name][0].result(sent[name][1])
    for server in servers:
        server.let_pass(ANY_REPLY)
        server.process.kill()
    with Direct(workspace).view(MINE) as view:
        for name in acknowledged:
            request = view.counted(RequestId(name))
            assert [block.text for block in request.blocks] == ["shared opening", sent[name][2]]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports a process's peak memory so")
def test_input_past_the_limits_is_refused_without_being_held_in_memory(server, pi):
    length = limits.FRAME_BYTES + limits.MIB
    server.write(b'Content-Length: %d\r\n\r\n{"id": "huge", "text": "' % length)
    for _ in range(length // limits.MIB):
        server.write(b"a" * limits.MIB)
    with pi.path.open("r+b") as file:
        file.truncate(10 * limits.LINE_BYTES)  # one line of zeros, which takes no room on disk
    for request in ("huge", server.start("context/usage", {"session": pi.ref})):
        with pytest.raises(Refused) as refusal:
            server.result(request)
        assert refusal.value.kind == "limitExceeded"
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    assert int(status.partition("VmHWM:")[2].split()[0]) < 250 * 1024


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux reports a process's memory so")
def test_the_child_keeps_nothing_of_the_files_that_finished_jobs_have_read(server, pi):
    def kilobytes_after(jobs):
        for _ in range(jobs):
            pi.add("custom", data="x" * 200_000)
            pi.turn(1000)
            server.breakdown()
        (child,) = psutil.Process(server.process.pid).children()
        return child.memory_info().rss // 1024

    early = kilobytes_after(10)
    assert kilobytes_after(50) < early + 5_000
