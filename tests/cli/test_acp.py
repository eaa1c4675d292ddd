"""`ctx-sidecar acp`, around an agent that does as it is told. Real agents meet it in the live tests."""

import json
import os
import random
import signal
import subprocess
import sys
from itertools import count

import pytest

from ctx_sidecar.acp import relay
from ctx_sidecar.core.errors import SidecarError
from tests.live.child import eventually
from tests.support import pretend_acp_agent
from tests.support.client import COMMAND, PATIENCE, clean_environment, run_cli
from tests.support.direct import verdict
from tests.support.pi_session import PiSession

posix = pytest.mark.skipif(os.name == "nt", reason="Windows has no such signals")
CTX = [{"type": "text", "text": "/ctx "}]


def update(kind, session="s1", **fields):
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
    return json.dumps({"jsonrpc": "2.0", "method": "session/update", "params": params}) + "\n"


def options(model):
    return {"configOptions": [{"id": "brain", "category": "model", "currentValue": model}]}


class Editor:
    def __init__(self, home, workspace, *arguments, **variables):
        self.heard, self._workspace, self._ids = home / "heard", workspace, count()
        command = [*COMMAND, "acp", *arguments, "--", sys.executable, pretend_acp_agent.__file__, self.heard]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(command, env=clean_environment(home, **variables), cwd=home, **pipes)

    def write(self, message):
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, result=None, **params):
        """Returns the updates that came before the answer, and the answer."""
        request_id, updates = next(self._ids), []
        params = {"sessionId": "s1", "answer": {"result": result or {}}} | params
        self.write({"jsonrpc": "2.0", "id": request_id, "method": method, "params": params})
        while "method" in (message := self.read()):
            updates.append(message["params"]["update"])
        assert message["id"] == request_id
        return updates, message.get("result")

    def begin(self, name="harbour-agent", version=1, lists_commands=True):
        self.ask("initialize", {"protocolVersion": version, "agentInfo": {"name": name}})
        say = [update("available_commands_update", availableCommands=[])] * lists_commands
        self.ask("session/new", {"sessionId": "s1", **options("small")}, cwd=str(self._workspace), say=say)
        return self

    def turn(self, *say):
        self.ask(
            "session/prompt", {"stopReason": "end_turn"}, prompt=[{"type": "text", "text": "hi"}], say=say
        )


@pytest.fixture
def start(home, workspace):
    started = []
    yield (
        lambda *arguments, **more: started.append(Editor(home, workspace, *arguments, **more)) or started[-1]
    )
    for editor in started:
        with editor.process:
            editor.process.kill()


def settles_at(direct, expected, look=verdict):
    def seen():
        try:
            return look(direct.usage())
        except SidecarError:
            return None

    eventually(seen, lambda found: found == expected)


def test_any_bytes_pass_both_ways_unchanged(start):
    chance = random.Random(7)
    odd = [
        *(
            b"\n",
            b"not json\r\n",
            b"\xff\xfe\n",
            b"[1, 2]\n",
            b"null\n",
            b"[" * 5000 + b"\n",
        ),
        b'{"id": 1e999, "method": ["session/prompt"], "params": 7}\n',
        b'{ "id" : {"a": 12345678901234567890123}, "method": "session/prompt",'
        b' "params": {"sessionId": "\\ud800"} }\r\n',
        b'{"id": 0, "method": "session/request_permission", "params": {"sessionId": "s1"}}\n',
        update("usage_update", used=-1, size="large", cost=[]).encode(),
        update("config_option_update", configOptions=7).encode(),
        update(["usage_update"], session=None).encode(),
    ]
    lines = chance.choices(odd, k=200) + odd + [b"x" * 3_000_000 + b"\n"]
    said = b"".join(lines) + b"no line end"
    order = json.dumps({"params": {"say": [said.decode("latin-1")]}}).encode() + b"\n"
    editor = start()
    output, errors = editor.process.communicate(b"".join(lines) + order + b"no line end", PATIENCE)
    assert (output, errors, editor.process.returncode) == (said, b"", 0)
    assert editor.heard.read_bytes() == b"".join(lines) + order + b"no line end"


def test_a_fault_in_a_filter_passes_the_line_on(caplog):
    (source, into), (result, outlet) = os.pipe(), os.pipe()
    os.write(into, b"one\ntwo\n")
    os.close(into)
    relay._Pump(open(source, "rb"), lambda line: 1 / 0, relay.Outlet(outlet))  # noqa: SIM115
    with open(result, "rb") as passed:
        assert passed.read() == b"one\ntwo\n"
    assert "ZeroDivisionError" in caplog.text


def test_an_agent_with_no_reader_gets_its_own_figure_marked_as_such(start, direct):
    editor = start().begin("@harbour/harbour-agent")
    editor.turn(update("usage_update", used=2_000, size=8_000, cost={"amount": 0.5, "currency": "USD"}))
    settles_at(direct, "harbour-agent ~2k/8k 25% (kernel's estimate)", lambda usage: usage["display"]["text"])
    assert (direct.usage()["sample"]["source"], direct.usage()["sample"]["model"]) == ("kernel", "small")
    assert direct.ask("context/timeline")["kernelTotal"]["dollars"] == 0.5

    editor.turn()
    settles_at(direct, (2_000, ["newTurn"]))
    editor.turn(update("usage_update", used=3_000, size=8_000))
    settles_at(direct, (3_000, []))
    editor.ask("_tick", say=[update("compaction_update", status="completed")])
    settles_at(direct, (3_000, ["compaction"]))
    editor.turn(update("usage_update", used=900, size=8_000))
    settles_at(direct, (900, []))

    editor.ask("session/set_config_option", options("large"), configId="brain", value="large")
    editor.ask("_tick", say=[update("usage_update", used=900, size=64_000)])
    settles_at(direct, (900, ["modelChange"]))
    editor.process.communicate(timeout=PATIENCE)
    assert (verdict(direct.usage()), direct.usage()["sample"]["size"]) == ((900, ["modelChange"]), 8_000)


def test_a_known_agent_keeps_the_providers_figure_and_gains_the_window(start, home, workspace, direct):
    editor = start().begin("pi-acp")
    editor.write(
        {"id": "p", "method": "session/prompt", "params": {"sessionId": "s1", "prompt": [], "say": ["{}\n"]}}
    )
    editor.read()
    PiSession(home, workspace).turn(1_000)
    editor.ask("_tick", say=[update("usage_update", used=1_234, size=10_000)])
    settles_at(direct, (1_000, 10_000), lambda usage: (usage["sample"]["used"], usage["sample"]["size"]))

    editor.ask("session/set_config_option", options("small"), configId="effort", value="low")
    editor.ask("session/set_config_option", answer={"error": {"code": 1}}, configId="model", value="huge")
    editor.ask("session/prompt", prompt=CTX)
    assert verdict(direct.usage()) == (1_000, [])
    editor.ask("session/set_model", modelId="an-alias")
    settles_at(direct, (1_000, ["modelChange"]))
    assert direct.usage()["identity"]["model"] != "an-alias"


def test_usage_that_follows_the_answer_gives_that_turn_its_window(start, home, workspace, direct):
    editor = start().begin("pi-acp")
    prompt = {"sessionId": "s1", "prompt": [], "say": ["{}\n"]}
    editor.write({"id": "p", "method": "session/prompt", "params": prompt})
    editor.read()
    PiSession(home, workspace).turn(1_000)
    ended = json.dumps({"id": "p", "result": {"stopReason": "end_turn"}})
    editor.write({"method": "_tick", "params": {"say": [f"{ended}\n"]}})
    editor.read()
    editor.ask("_tick", say=[update("usage_update", used=1_234, size=10_000)])
    settles_at(direct, 10_000, lambda usage: usage["sample"]["size"])


def test_the_folder_follows_the_session_that_the_editor_opens(start, workspace, direct):
    editor = start("--kernel", "mine").begin()
    for method, session in (("session/new", "s2"), ("session/load", "s1")):
        editor.ask(method, {"sessionId": session} if method == "session/new" else {}, cwd=str(workspace))
        settles_at(
            direct,
            ("mine", session),
            lambda usage: usage["identity"] and tuple(usage["identity"].values())[:2],
        )


def test_ctx_is_added_to_each_list_and_answered_without_the_agent(start):
    editor = start().begin()
    theirs = [{"name": "compact", "description": "Shorten it.", "_meta": {"n": 2**70}}]
    for _ in range(2):
        [listed], _ = editor.ask("_tick", say=[update("available_commands_update", availableCommands=theirs)])
        assert (listed["availableCommands"][:-1], listed["availableCommands"][-1]["name"]) == (theirs, "ctx")
    editor.turn(update("usage_update", used=2_000, size=8_000))
    [said], result = editor.ask("session/prompt", prompt=CTX)
    assert (said["sessionUpdate"], result) == ("agent_message_chunk", {"stopReason": "end_turn"})
    assert "2,000 of 8,000 tokens" in said["content"]["text"] and "kernel's own" in said["content"]["text"]
    assert b"/ctx" not in editor.heard.read_bytes()
    editor.ask("session/prompt", prompt=[{"type": "text", "text": "/ctx is a command, isn't it?"}])
    assert b"/ctx" in editor.heard.read_bytes()


def test_an_agents_own_ctx_is_left_to_it(start):
    editor, theirs = start().begin(), [{"name": "ctx", "description": "Mine."}]
    [listed], _ = editor.ask("_tick", say=[update("available_commands_update", availableCommands=theirs)])
    assert listed["availableCommands"] == theirs
    assert editor.ask("session/prompt", {"mine": True}, prompt=CTX) == ([], {"mine": True})


def test_ctx_is_listed_for_an_agent_that_lists_nothing(start):
    listed = start().begin(lists_commands=False).read()["params"]["update"]
    assert [command["name"] for command in listed["availableCommands"]] == ["ctx"]


def test_ctx_is_answered_once_when_it_is_cancelled(start):
    editor = start().begin()
    editor.write({"id": "c", "method": "session/prompt", "params": {"sessionId": "s1", "prompt": CTX}})
    editor.write({"method": "session/cancel", "params": {"sessionId": "s1"}})
    assert editor.read() == {"jsonrpc": "2.0", "id": "c", "result": {"stopReason": "cancelled"}}
    assert len(editor.ask("session/prompt", prompt=CTX)[0]) == 1


def test_ctx_in_version_2_ends_its_turn_with_a_state(start):
    editor = start().begin(version=2)
    _, result = editor.ask("session/prompt", prompt=CTX)
    echo, running, said, idle = (editor.read()["params"]["update"] for _ in range(4))
    assert (echo["messageId"], echo["content"], running["state"]) == (result["messageId"], CTX, "running")
    assert (said["sessionUpdate"], idle["state"], idle["stopReason"]) == (
        "agent_message_chunk",
        "idle",
        "end_turn",
    )


def test_the_conversation_goes_on_when_nothing_can_be_stored(start, home):
    (home / "file").touch()
    editor = start(CTX_SIDECAR_HOME=str(home / "file" / "below")).begin()
    for used in (1_000, 2_000):
        editor.turn(update("usage_update", used=used, size=8_000))
    [said], result = editor.ask("session/prompt", prompt=CTX)
    assert said["content"]["text"].startswith("There is no breakdown") and result["stopReason"] == "end_turn"
    assert editor.process.communicate(timeout=PATIENCE)[1].count(b"Cannot store records") == 1


@pytest.mark.parametrize("orders", [{}, {"leave_behind": True}], ids=["alone", "leaving a process behind"])
def test_the_agents_last_lines_its_errors_and_its_status_come_through(start, orders):
    editor = start()
    editor.write({"params": {"say": ["{}\n" * 50_000], "exit": 3, **orders}})
    assert editor.process.stdout.read() == b"{}\n" * 50_000
    assert (editor.process.wait(PATIENCE), editor.process.stderr.readline().strip()) == (3, b"last words")


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 42), ("SIGTERM", -15), ("SIGHUP", -1)])
def test_a_signal_reaches_the_agent_and_the_tap_ends_as_it_does(start, name, status):
    editor = start().begin()
    editor.process.send_signal(getattr(signal, name))
    assert (editor.process.wait(PATIENCE), editor.process.stderr.read()) == (status, b"")


def test_an_agent_that_cannot_be_started_is_named(home):
    missing, none = run_cli(home, "acp", "--", "no-such-agent", "--acp"), run_cli(home, "acp")
    assert (missing.returncode, missing.stdout) == (
        127,
        "",
    ) and "Cannot start no-such-agent" in missing.stderr
    assert none.returncode == 2 and "Name the agent" in none.stderr
