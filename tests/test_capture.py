"""`capture`, with the real httpx and httpx2 against the stub model. Real SDKs meet it in the live tests."""

import asyncio
import gc
import gzip
import inspect
import json
import random
import threading
import warnings

import httpx
import httpx2
import pytest

import ctx_sidecar
from ctx_sidecar.api import recorder
from tests.live.stub_model import Reply, StubModel, Usage

CHAT = "/v1/chat/completions"
STREAMED = {"stream": True, "stream_options": {"include_usage": True}}
CALLS = {
    CHAT: {"model": "gpt-4o", "messages": [{"role": "user", "content": "high water?"}]},
    "/v1/responses": {"model": "gpt-4o", "input": "high water?"},
    "/v1/messages": {"model": "claude-haiku-4-5", "messages": [{"role": "user", "content": "high water?"}]},
    "/v1beta/models/gemini-2.5-pro:generateContent": {"contents": [{"parts": [{"text": "high water?"}]}]},
}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
# The stub speaks plain HTTP. Making a TLS context is slow, and fails under Wine.
NO_TLS = None


@pytest.fixture
def stub(workspace, monkeypatch):
    monkeypatch.chdir(workspace)
    with StubModel() as model:
        yield model


@pytest.fixture
def client(stub):
    with httpx2.Client(base_url=stub.url, verify=NO_TLS) as made:
        yield made


def say(text, **more):
    return {"model": "gpt-4o", "messages": [{"role": "user", "content": text}], **more}


def texts(session, request="latest"):
    return [part.text for part in session.breakdown(request, include_text=True).parts]


def canned(library, content, **headers):
    """A client whose every answer is this one, in chunks of any size."""
    chance = random.Random(len(content))

    def chunks(rest):
        while rest:
            yield rest[: (size := chance.randint(1, 40))]
            rest = rest[size:]

    transport = library.MockTransport(
        lambda _: library.Response(200, headers=headers, content=chunks(content))
    )
    return library.Client(base_url="http://model.test", transport=transport)


@pytest.mark.parametrize("library", [httpx, httpx2], ids=lambda library: library.__name__)
@pytest.mark.parametrize("way", ["whole", "streamed", "streamed gzip", "async whole gzip", "async streamed"])
@pytest.mark.parametrize("path", CALLS)
def test_a_call_is_recorded_and_neither_side_can_tell(stub, library, way, path):
    body = CALLS[path] | (STREAMED if "streamed" in way and "model" in CALLS[path] else {})
    path = path.replace(":g", ":streamG") if "streamed" in way else path
    stub.compresses, options = "gzip" in way, {"base_url": stub.url, "verify": NO_TLS}

    def send():
        with library.Client(**options) as client:
            response = client.send(client.build_request("POST", path, json=body), stream="streamed" in way)
            return response.read(), response

    async def send_async():
        async with library.AsyncClient(**options) as client:
            response = await client.send(
                client.build_request("POST", path, json=body), stream="streamed" in way
            )
            return await response.aread(), response

    def exchange():
        stub.requests.clear()
        content, response = asyncio.run(send_async()) if "async" in way else send()
        assert response.elapsed is not None
        return content, response.status_code, response.headers.get("content-encoding"), stub.requests[0]

    alone = exchange()
    with ctx_sidecar.capture("my-agent", window=100_000) as session:
        assert exchange() == alone
    usage, request = session.usage(), alone[-1]
    assert (usage.status, usage.sample.used, usage.sample.size) == ("current", request.usage.prompt, 100_000)
    assert (usage.sample.model, texts(session)) == (request.model, ["high water?"])


def test_no_header_and_no_address_is_stored(client, home):
    with ctx_sidecar.capture("my-agent") as session:
        client.post(
            f"{CHAT}?key=SECRET", json=say("hello", api_key="SECRET"), headers={"x-api-key": "SECRET"}
        )
    assert texts(session) == ["hello"]
    stored = b"".join(path.read_bytes() for path in (home / "sidecar").rglob("*") if path.is_file())
    assert b"hello" in stored and b"SECRET" not in stored and b"127.0.0.1" not in stored


def test_other_traffic_and_calls_outside_the_block_are_left_alone(client, stub):
    with ctx_sidecar.capture("my-agent") as session:
        client.get("/v1/models")
        client.post("/v1/messages/count_tokens", json=CALLS["/v1/messages"])
        other = canned(httpx, b"{}")
        other.post("/v3/mail/messages", json={"messages": [{"to": "the harbour master"}]})
        other.post("/surveys/7/responses", content=b"answer=yes")
    client.post(CHAT, json=say("after the block"))
    assert session.breakdown().request is None and len(stub.requests) == 1


def test_conversations_at_once_stay_apart_in_tasks_and_in_threads(stub, client):
    async def converse(name):
        async with ctx_sidecar.capture("my-agent", name), httpx2.AsyncClient(verify=NO_TLS) as own:
            for turn in range(3):
                await own.post(stub.url + CHAT, json=say(f"{name} {turn}"))

    @ctx_sidecar.capture("my-agent", "thread")
    def in_a_thread():
        for turn in range(3):
            client.post(CHAT, json=say(f"thread {turn}"))

    async def all_at_once():
        await asyncio.gather(converse("north"), converse("south"), asyncio.to_thread(in_a_thread))

    asyncio.run(all_at_once())
    for name in ("north", "south", "thread"):
        session = ctx_sidecar.Session("my-agent", name)
        last = next(each for each in stub.requests if each.body == say(f"{name} 2"))
        assert (texts(session, "first"), texts(session)) == ([f"{name} 0"], [f"{name} 2"])
        assert session.usage().sample.used == last.usage.prompt


def test_side_calls_and_subagents_leave_the_figure_alone(stub, client, direct):
    stub.script(*(Reply("ok", usage=Usage(size)) for size in (6_516, 18, 900, 25)))
    with ctx_sidecar.capture("my-agent", window=10_000) as session:
        client.post(CHAT, json=say("the work"))
        with session.capture(purpose="side"):
            client.post(CHAT, json=say("name this chat", model="gpt-4o-mini"))
        with session.subagent().capture() as child:
            client.post(CHAT, json=say("an errand"))
        with session.request(purpose="side", **say("a summary")) as call:
            call.response = client.post(CHAT, json=say("a summary")).json()
    usage = direct.usage()
    assert (usage["identity"]["sessionId"], usage["status"]) == (session.session_id, "current")
    assert (usage["sample"]["used"], texts(session), child.usage().sample.used) == (6_516, ["the work"], 900)
    line = direct.ask("context/timeline")
    assert (line["requestCount"], line["sideCalls"]["sent"], line["subagents"]["sent"]) == (1, 18 + 25, 900)


def test_a_plain_thread_joins_by_the_sessions_own_block(client):
    with ctx_sidecar.capture("my-agent") as session:
        joined = session.capture()(lambda: client.post(CHAT, json=say("from a thread")))
        (thread := threading.Thread(target=joined)).start()
        thread.join()
    assert texts(session) == ["from a thread"]


def test_a_task_that_outlives_the_block_is_no_longer_recorded(stub):
    async def later(ended):
        await ended.wait()
        async with httpx.AsyncClient(verify=NO_TLS) as own:
            await own.post(stub.url + CHAT, json=say("another user's"))

    async def main():
        async with ctx_sidecar.capture("my-agent") as session:
            task = asyncio.create_task(later(ended := asyncio.Event()))
        ended.set()
        await task
        return session

    assert asyncio.run(main()).breakdown().request is None and stub.requests


def test_a_chain_of_responses_is_rebuilt_and_one_with_an_unknown_start_says_so(stub, client):
    def ask(text, previous):
        return client.post(
            "/v1/responses", json={"model": "gpt-4o", "input": text, "previous_response_id": previous}
        )

    with ctx_sidecar.capture("my-agent") as session:
        first = ask("one", None).json()["id"]
        ask("two", first)
        ask("three", ask("two, again", first).json()["id"])
        assert texts(session) == ["one", "Noted.", "two, again", "Noted.", "three"]
        assert session.breakdown().coverage == "complete"
        ask("five", ask("four", "resp_from_another_process").json()["id"])
        assert (texts(session), session.breakdown().coverage) == (["four", "Noted.", "five"], "partial")


@pytest.mark.parametrize("how", ["refused", "error event", "no connection", "closed", "dropped", "cancelled"])
def test_a_call_that_comes_to_nothing_is_not_left_pending_and_is_no_sample(stub, client, how):
    request = client.build_request("POST", CHAT, json=say("in vain", **STREAMED))

    async def cancelled():
        reply = stub.script(Reply(hold="before"))
        async with httpx2.AsyncClient(verify=NO_TLS) as own:
            task = asyncio.create_task(own.send(request))
            await asyncio.to_thread(reply.request)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task

    def refuse(_):
        raise httpx2.ConnectError("nobody is there")

    with ctx_sidecar.capture("my-agent") as session:
        if how == "refused":
            stub.script(Reply(error=429))
            assert client.send(request).status_code == 429
        elif how == "error event":
            canned(httpx2, b'data: {"error": {"message": "overloaded"}}\n\n').send(
                request, stream=True
            ).read()
        elif how == "no connection":
            with pytest.raises(httpx2.ConnectError, match="nobody"):
                httpx2.Client(transport=httpx2.MockTransport(refuse)).send(request)
        elif how == "cancelled":
            asyncio.run(cancelled())
        else:
            stub.script(Reply("so far", hold="midway"))
            response = client.send(request, stream=True)
            assert session.breakdown().request.state == "pending"
            response.close() if how == "closed" else None
            del response
            gc.collect()
    assert (session.breakdown().request.state, session.usage().sample) == ("failed", None)


def test_a_stream_without_usage_is_named_and_makes_the_last_figure_stale(client):
    with ctx_sidecar.capture("my-agent") as session:
        client.post(CHAT, json=say("one"))
        with pytest.warns(RuntimeWarning, match="include_usage"):
            client.post(CHAT, json=say("two", stream=True))
    assert session.usage().status == "stale"


@pytest.mark.parametrize(
    ("path", "body", "reply", "model"),
    [
        (
            "/openai/deployments/my%20gpt/chat/completions",
            {"messages": []},
            b'\xef\xbb\xbf: ping\r\n\r\ndata:{"usage":{"prompt_tokens":77}}\r\n\r\ndata: [DONE]\r\n\r\n',
            "my gpt",
        ),
        ("/api/chat", say("hi"), b'{"done":false}\n{"done":true,"prompt_eval_count":77}\n', "gpt-4o"),
        (
            "/v1/projects/p/locations/l/publishers/anthropic/models/claude-x@1:rawPredict",
            {"anthropic_version": "vertex", "messages": []},
            json.dumps({"usage": {"input_tokens": 70, "cache_read_input_tokens": 7}}, indent=2).encode(),
            "claude-x@1",
        ),
        (
            "/v1/models/gemini-x:streamGenerateContent",
            {"contents": []},
            b'[{"candidates": []},\n{"usageMetadata": {"promptTokenCount": 77}}]',
            "gemini-x",
        ),
        ("/model/eu.claude-x/converse", {"messages": []}, b'{"usage":{"inputTokens":77}}', "eu.claude-x"),
    ],
)
def test_other_hosts_paths_and_replies(stub, path, body, reply, model):
    with (
        ctx_sidecar.capture("my-agent") as session,
        canned(httpx, reply).stream("POST", path, json=body) as got,
    ):
        assert got.read() == reply
    assert (session.usage().sample.used, session.usage().sample.model) == (77, model)


@pytest.mark.parametrize("library", [httpx, httpx2], ids=lambda library: library.__name__)
def test_a_compressed_stream_that_is_closed_at_its_last_event(stub, library):
    packed = gzip.compress(b'data: {"usage":{"prompt_tokens":77}}\n\ndata: [DONE]\n\n')[:-8]
    client = canned(library, packed, **{"content-encoding": "gzip"})
    with ctx_sidecar.capture("my-agent") as session, client.stream("POST", CHAT, json=say("hi")) as response:
        assert any("[DONE]" in line for line in response.iter_lines())
    assert session.usage().sample.used == 77


@pytest.mark.parametrize("fault", ["no store", "a fault of ours", "an iterator as the body"])
def test_nothing_reaches_the_agent_even_where_warnings_raise(client, home, monkeypatch, fault):
    content = json.dumps(say("hello")).encode()
    if fault == "no store":
        (home / "file").touch()
        monkeypatch.setenv("CTX_SIDECAR_HOME", str(home / "file" / "below"))
    elif fault == "a fault of ours":
        monkeypatch.setattr(recorder.OpenRequest, "answer", None)
    with warnings.catch_warnings(record=True) as shown, ctx_sidecar.capture("my-agent"):
        response = client.post(CHAT, content=iter([content]) if "iterator" in fault else content)
    assert response.json()["choices"][0]["message"]["content"] == "Noted."
    assert any("ctx-sidecar" in str(each.message) for each in shown)


def test_a_stream_that_is_collected_while_the_session_is_read_is_recorded_afterwards(stub, client):
    stub.script(Reply("so far", hold="midway"))
    with ctx_sidecar.capture("my-agent") as session:
        held = [client.send(client.build_request("POST", CHAT, json=say("hi", **STREAMED)), stream=True)]
    with session._recorder.sidecar():
        held.clear()
        gc.collect()
    assert session.breakdown().request.state == "failed"


def test_bad_arguments_are_refused_before_the_agent_starts(stub):
    with (
        pytest.raises(ctx_sidecar.SidecarError, match="window"),
        ctx_sidecar.capture("my-agent", window="8k"),
    ):
        pass
    with (
        pytest.raises(ctx_sidecar.SidecarError, match="purpose"),
        ctx_sidecar.Session("a").capture(purpose="title"),
    ):
        pass
    with pytest.raises(TypeError, match="api"):
        ctx_sidecar.capture("my-agent", api="gemini")
    assert "request" in inspect.signature(httpx2.Client.send).parameters
