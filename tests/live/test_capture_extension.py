"""The capture extension alone, on both of its runtimes, with events that a real kernel seldom gives."""

import json
import os
import random
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from ctx_sidecar.files.data_folder import DataFolder, pack_beside
from ctx_sidecar.journal.allow_list import storable
from ctx_sidecar.journal.format import decode_line
from ctx_sidecar.journal.pack import PackWriter, unpack
from ctx_sidecar.protocol.records import Packed
from tests.live.child import JsonChild
from tests.live.pi_family import agent
from tests.support.client import clean_environment
from tests.support.credentials import BODIES

pytestmark = pytest.mark.live

RELAY = Path(agent.__file__).with_name("relay.ts")
USAGE = {"input": 3, "output": 1, "cacheRead": 90, "cacheWrite": 7, "totalTokens": 101}


class Extension:
    def __init__(self, child):
        self.child = child

    def emit(self, name, **event):
        self.child.send({"name": name, **event})
        assert self.child.wait_for(lambda _: True) == {"returned": None}

    def request(self, body, **extras):
        self.emit("before_provider_request", payload=body, **extras)

    def reply(self, began=0, **fields):
        message = {"role": "assistant", "timestamp": began, "stopReason": "stop", "usage": USAGE, **fields}
        self.emit("message_start", message=message)
        self.emit("message_end", message=message)

    def turn(self, body, **extras):
        self.emit("turn_start")
        self.request(body, **extras)
        self.reply()
        self.emit("agent_end")


class Stored:
    def __init__(self, folder):
        self.path = DataFolder(folder).records_of("pi", "s1")
        self.pack = pack_beside(self.path)

    def records(self, kind):
        lines = [json.loads(line) for line in self.path.read_bytes().splitlines()]
        assert all(list(decode_line(line)) for line in lines)
        return [line for line in lines if line["type"] == kind]

    def body(self, request):
        return unpack(self.pack, Packed(**request["packed"]))["body"]

    def bodies(self):
        return [self.body(request) for request in self.records("request")]

    def bodies_with(self, kind):
        """The bodies of the requests that have a record of this kind."""
        requests = {request["requestId"]: request for request in self.records("request")}
        return [self.body(requests[record["requestId"]]) for record in self.records(kind)]


@pytest.fixture(params=["bun", "node"])
def load(request, home):
    def load(api="anthropic-messages", prefix=()):
        command = [*prefix, agent.runtime(request.param), RELAY, home / "unused", api]
        child = JsonChild(command, env=clean_environment(home), cwd=home, log=home / "relay.log")
        return Extension(stack.enter_context(child))

    with ExitStack() as stack:
        yield load


@pytest.fixture
def stored(home):
    """In CTX_SIDECAR_HOME, which beats the folder that setup wrote in."""
    return Stored(home / "sidecar")


def chat(*texts, **fields):
    return {"model": "alpha", "messages": [{"role": "user", "content": text} for text in texts], **fields}


def random_value(chance, depth):
    kind = chance.randrange(5 if depth else 2)
    if kind == 0:
        return chance.choice([None, True, 0, 1, -2.5, "", [], {}])
    if kind == 1:
        return "".join(chance.choices('ab"\\\n\r\0,]}é\u2028🚢', k=chance.randrange(4)))
    if kind == 2:
        return [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return {key: random_value(chance, depth - 1) for key in chance.sample(["a", "b", "]", '"', "/1", ""], 3)}


def test_any_body_comes_back_as_it_was_sent(load, stored):
    chance, extension, sent = random.Random(7), load(), []
    messages = [random_value(chance, 3) for _ in range(80)]
    for _ in range(150):
        place = chance.randrange(len(messages))
        messages[place : place + chance.randrange(2)] = [random_value(chance, 3)]
        sent.append({"text": random_value(chance, 4), "messages": list(messages)})
        extension.turn(sent[-1])
    assert json.dumps(stored.bodies()) == json.dumps(sent)
    assert any(request["packed"]["depth"] for request in stored.records("request"))


def test_values_that_json_drops_or_converts(load, stored):
    load().turn(chat("Hello."), extras=True)
    assert stored.bodies() == [chat("Hello.", text="1970-01-01T00:00:00.000Z")]


@pytest.mark.parametrize("words", [1, 400])
def test_200_requests_cost_little_more_than_their_content(words, load, stored):
    def message(number, marked):
        marker = {"cache_control": {"type": "ephemeral"}} if marked else {}
        return {"role": "user", "content": [{"type": "text", "text": f"word{number} " * words, **marker}]}

    tools = [{"name": f"tool{number}", "description": "It helps. " * words} for number in range(12)]
    for turn in range(1, 201):
        if turn % 40 == 1:
            extension = load()
        messages = [message(number, marked=number >= 2 * turn - 2) for number in range(2 * turn)]
        body = {
            "system": "Be brief. " * words,
            "messages": messages,
            "tools": tools,
            "thinking": {"turn": turn},
        }
        extension.turn(body)
    requests = stored.records("request")
    assert len({request["requestId"] for request in requests}) == 200
    assert stored.body(requests[-1]) == body
    distinct = len(json.dumps(body, separators=(",", ":")))
    assert stored.path.stat().st_size + stored.pack.stat().st_size <= 3 * distinct + 2000 * 200


def test_writers_share_a_pack_without_locks(load, stored):
    extensions = [load(), load()]
    sent = [[chat(*(f"{who} {line}" for line in range(turn))) for turn in range(1, 60)] for who in "ab"]
    for bodies in zip(*sent, strict=True):
        for extension, body in zip(extensions, bodies, strict=True):
            extension.child.send({"name": "before_provider_request", "payload": body})
    stored.pack.parent.mkdir(parents=True, exist_ok=True)
    writer = PackWriter(stored.pack)
    while any(len(extension.child.messages) < len(sent[0]) for extension in extensions):
        assert all(extension.child.process.poll() is None for extension in extensions)
        content = {"body": chat(str(time.time_ns()))}
        assert unpack(stored.pack, writer.store(content)) == content
        time.sleep(0.002)
    assert sorted(map(json.dumps, stored.bodies())) == sorted(map(json.dumps, sent[0] + sent[1]))


@pytest.mark.parametrize("damage", ["deleted", "emptied", "replaced", "torn"])
def test_a_damaged_journal_spoils_no_later_request(damage, load, stored):
    extension = load()
    extension.turn(chat("One."))
    for path in (stored.path, stored.pack):
        before = path.read_bytes()
        path.unlink()
        if damage != "deleted":
            path.write_bytes(
                {"emptied": b"", "replaced": b"{}\n" * 999, "torn": before + b'{"v":1,"ty'}[damage]
            )
    extension.turn(chat("One.", "Two."))
    *_, request, usage, state = map(json.loads, stored.path.read_bytes().splitlines()[-3:])
    assert (stored.body(request), usage["type"], state["type"]) == (chat("One.", "Two."), "usage", "state")


def test_files_are_private(load, stored):
    load().turn(chat("Hello."))
    paths = [stored.path, stored.pack, stored.path.parent, stored.path.parent.parent]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o600, 0o600, 0o700, 0o700]


def test_a_write_that_is_cut_short_costs_only_its_own_record(load, stored):
    """A limit on file size fails a write as a full disk does, and needs no privileges."""
    cramped = load(prefix=["bash", "-c", 'trap "" XFSZ; ulimit -f 64; exec "$@"', "cramped"])
    cramped.turn(chat("One."))
    cramped.turn(chat("One.", "Far too long. " * 10_000))
    assert stored.pack.stat().st_size == 64 << 10
    load().turn(chat("One.", "Two."))
    assert stored.bodies() == stored.bodies_with("usage") == [chat("One."), chat("One.", "Two.")]


def test_a_pipe_in_the_packs_place_does_not_block_the_agent(load, stored):
    stored.pack.parent.mkdir(parents=True)
    os.mkfifo(stored.pack)
    load().turn(chat("Far too long for a pipe. " * 10_000))
    assert stored.records("request") == []


def test_odd_payloads_and_events_are_passed_over(load, stored):
    extension = load()
    for payload in (None, 7, "text", [], {}, {"messages": "none"}):
        extension.turn(payload)
    extension.turn(chat("A loop."), circular=True)
    extension.emit("message_end")
    extension.turn(chat("Hello.", tools=[None]))
    assert stored.bodies() == stored.bodies_with("usage") == [chat("Hello.", tools=[None])]


@pytest.mark.parametrize(
    ("kernel_api", "body", "api"),
    [
        ("openrouter", chat("Hello."), "openai-chat"),
        ("openai-codex-responses", {"input": ["Hello."]}, "openai-responses"),
        ("google-generative-ai", {"contents": ["Hello."], "config": {"tools": [{}]}}, "gemini"),
        ("google-gemini-cli", {"request": {"contents": ["Hello."]}}, "gemini"),
        ("bedrock-converse-stream", chat("Hello."), None),
    ],
)
def test_each_body_is_named_for_its_api(kernel_api, body, api, load, stored):
    load(kernel_api).turn(body)
    assert [(r["api"], stored.body(r)) for r in stored.records("request")] == ([(api, body)] if api else [])


def test_side_calls_get_no_usage_whenever_they_come(load, stored):
    extension, turn = load(), chat("One.")
    extension.emit("turn_start")
    extension.request(chat("Summarise.", tool_choice={"type": "none"}))
    extension.request(chat("Advise.", tools=[{"name": "advise"}]))
    extension.request(turn)
    extension.request(chat("One.", "By the way."))
    extension.reply()
    extension.request(chat("One.", max_tokens=1))
    purposes = [request.get("purpose") for request in stored.records("request")]
    assert purposes == ["side", "side", None, "side", "side"]
    assert stored.bodies_with("usage") == [turn]


def test_a_retry_takes_the_place_of_the_first_attempt(load, stored):
    extension = load()
    extension.emit("turn_start")
    extension.request(chat("One.", strict=True))
    extension.request(chat("One."))
    extension.reply()
    assert stored.bodies_with("end") == [chat("One.", strict=True)]
    assert stored.bodies_with("usage") == [chat("One.")]


def test_a_turn_that_is_announced_late_still_gets_its_usage(load, stored):
    extension = load()
    extension.request(chat("One."))
    extension.emit("turn_start")
    extension.reply()
    [turn] = [request for request in stored.records("request") if "purpose" not in request]
    assert [usage["requestId"] for usage in stored.records("usage")] == [turn["requestId"]]


def test_a_reply_that_the_kernel_makes_up_on_an_abort_ends_the_request(load, stored):
    extension = load()
    extension.emit("turn_start")
    extension.request(chat("One."))
    extension.reply(began=time.time() * 1000 + 1, stopReason="aborted")
    assert [end["outcome"] for end in stored.records("end")] == ["aborted"]


def test_a_request_in_flight_ends_with_the_kernel(load, stored):
    extension = load()
    extension.emit("turn_start")
    extension.request(chat("One."))
    extension.emit("session_shutdown")
    assert [end["outcome"] for end in stored.records("end")] == ["aborted"]


def test_no_credential_is_stored_and_every_body_has_its_check(load, stored):
    extension, bodies = load(), [*BODIES.values(), chat("hello", lore="word " * 300)]
    for body in bodies:
        extension.turn(body)
    assert b"SECRET" not in stored.pack.read_bytes()
    assert stored.bodies() == [storable({"body": body})["body"] for body in bodies]
    assert all(request["packed"]["check"] for request in stored.records("request"))
