"""JSON-RPC as clients really send it. Each pygls workaround has its test here."""

import json

import pytest

from ctx_sidecar import __version__
from tests.support.client import PATIENCE, Client, Refused
from tests.support.direct import chat
from tests.support.pi_session import record

MINE = {"kernel": "mine", "id": "m1"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """One server takes all of this in turn, which shows that none of it ends a server."""
    with Client(tmp_path_factory.mktemp("wire")) as client:
        yield client


def refusal(server, method, params):
    with pytest.raises(Refused) as caught:
        server.ask(method, params)
    return caught.value


def framed(body, header=b"Content-Length"):
    return b"%s: %d\r\n\r\n%s" % (header, len(body), body)


def test_initialize_announces_the_methods_and_asks_for_no_documents(shared):
    capabilities = shared.initialized["capabilities"]
    assert capabilities["experimental"]["ctxSidecar"]["version"] == __version__
    assert {"context/usage", "context/record"} < set(capabilities["experimental"]["ctxSidecar"]["methods"])
    assert capabilities["textDocumentSync"] == {"openClose": False, "change": 0}


@pytest.mark.parametrize(
    "params", [{}, {"params": None}, {"params": []}, {"params": {"session": [], "new": 1}, "x": 1}]
)
def test_params_may_be_left_out_and_unknown_fields_are_ignored(shared, params):
    shared.send({"id": "a", "method": "context/usage", **params})
    assert shared.result("a")["status"] == "none"


@pytest.mark.parametrize(
    ("method", "params", "field"),
    [
        ("context/usage", {"session": 7}, "session"),
        ("context/usage", {"expect": {"model": 3}}, "expect.model"),
        ("context/breakdown", {"detail": "all"}, "detail"),
        ("context/breakdown", {"includeText": "false"}, "includeText"),
        ("context/partText", {"partId": "x"}, "requestId"),
        ("context/sessions", {"limit": 0}, "limit"),
        ("context/sessions", {"cursor": "nonsense"}, "cursor"),
        ("context/record", {"records": [record("state") | {"at": "yesterday"}]}, "records[0].at"),
        ("context/record", {"records": [record("state") | {"v": 2}]}, "records[0].v"),
        ("context/record", {"records": [record("request", requestId="r", api="gemini", model="m")]}, "body"),
        ("context/setup", {"kernel": "nobody"}, "kernel"),
    ],
)
def test_bad_params_are_refused_by_the_fields_name(shared, method, params, field):
    error = refusal(shared, method, params)
    assert (error.code, field in str(error)) == (-32602, True)


def test_a_batch_with_one_bad_record_stores_none(shared):
    refusal(
        shared, "context/record", {"records": [record("state", session="half"), {"v": 1, "type": "usage"}]}
    )
    assert refusal(shared, "context/usage", {"session": {"id": "half"}}).kind == "sessionNotFound"


def test_failures_carry_their_kind_from_either_process(shared):
    shared.record(record("request", requestId="r1", **chat("hi")))
    error = refusal(shared, "context/breakdown", {"session": MINE, "expect": {"model": "other"}})
    assert (error.code, error.kind, error.data["actual"]["model"]) == (-32803, "identityMismatch", "gpt-4o")
    assert (
        refusal(shared, "context/partText", {"session": MINE, "requestId": "r1", "partId": "x"}).kind
        == "partNotFound"
    )
    assert refusal(shared, "context/nonsense", None).code == -32601
    assert refusal(shared, "workspace/executeCommand", {"command": 1, "arguments": 2}).code == -32602


def test_a_large_body_with_awkward_keys_arrives_unchanged_and_reaches_no_log(shared):
    schema = {"class": 1, "a-b": 2, "$ref": 3, "type_name": 4, "inner": {"jsonrpc": "2.0", "id": 1}}
    request = chat("PRIVATE \ud83d" + " " * 3_000_000, tools=[("odd", "")])
    request["body"]["tools"][0]["function"]["parameters"] = schema
    shared.record(record("request", session="odd", requestId="r1", **request))
    parts = shared.breakdown({"id": "odd"}, includeText=True)["parts"]
    texts = {part["kind"]: part["text"] for part in parts}
    assert json.loads(texts["definition"])["parameters"] == schema
    assert texts["message"].startswith("PRIVATE \ufffd")
    assert "PRIVATE" not in shared.log.read_text()


@pytest.mark.parametrize(
    ("data", "request_id", "code"),
    [
        (framed(b"{not json"), None, -32700),
        (framed(b""), None, -32700),
        (framed(b"\xff\xfe"), None, -32700),
        (framed(b"[1, 2]"), None, -32600),
        (framed(b'{"id": {}, "method": "context/usage"}'), None, -32600),
        (framed(b'{"id": "b", "method": 5}'), "b", -32600),
        (framed(b'{"id": "c", "params": ' + b"[" * 50_000 + b"]" * 50_000 + b"}"), "c", -32700),
        (b'Content-Length: 100000000000000\r\n\r\n{"id": "d", "method"', "d", -32803),
    ],
    ids=["no json", "empty", "no utf-8", "batch", "odd id", "odd method", "deep", "huge"],
)
def test_a_bad_frame_is_answered_and_the_next_one_is_served(shared, data, request_id, code):
    shared.write(data)
    with pytest.raises(Refused) as caught:
        shared.result(request_id)
    assert (caught.value.code, shared.usage()["status"]) == (code, "none")


def test_noise_and_odd_headers_do_not_put_the_stream_out_of_step(shared):
    request = b'{"jsonrpc": "2.0", "id": "e", "method": "context/usage"}'
    shared.write(b"noise\r\nContent-Length: -4\r\n\r\n" + b"x" * 200_000 + framed(request, b"content-length"))
    assert shared.result("e")["status"] == "none"


def test_nesting_past_the_limit_is_refused(shared):
    body = {}
    for _ in range(300):
        body = {"inner": body}
    deep = record("request", requestId="deep", api="openai-chat", model="m", body=body)
    assert refusal(shared, "context/record", {"records": [deep]}).kind == "limitExceeded"


def test_an_id_never_becomes_a_path(shared):
    shared.record(record("state", "../../strayed", "../../../strayed\0", model="m"))
    assert shared.usage({"kernel": "../../strayed", "id": "../../../strayed\0"})["identity"]["model"] == "m"
    assert [
        path for above in (shared.log.parent, *shared.log.parents[1:3]) for path in above.glob("strayed*")
    ] == []
    assert list(shared.log.parent.rglob("*strayed*")) == []


def test_nothing_of_this_showed_a_pop_up(shared):
    assert shared.notices.empty()


@pytest.mark.parametrize(("polite", "status"), [(True, 0), (False, 1)])
def test_exit_tells_whether_shutdown_came_first(server, polite, status):
    if polite:
        server.ask("shutdown")
        assert refusal(server, "context/usage", {}).code == -32600
    server.send({"method": "exit"})
    assert server.process.wait(PATIENCE) == status


def test_initialize_comes_first_and_once_and_may_hold_values_from_a_later_lsp(start_server):
    server = start_server(initialize=False)
    server.notify("workspace/didChangeConfiguration", {"settings": {"progress": True}})
    assert refusal(server, "context/usage", {}).code == -32002
    hover = {"hover": {"contentFormat": ["asciidoc"]}}
    params = {"processId": None, "rootUri": None, "trace": "compact", "capabilities": {"textDocument": hover}}
    assert server.ask("initialize", params)["serverInfo"]["name"] == "ctx-sidecar"
    assert refusal(server, "initialize", params).code == -32600
    assert server.usage()["status"] == "none"
