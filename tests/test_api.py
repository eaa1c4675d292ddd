"""The public Python API. Real SDKs meet it in the live tests."""

import asyncio
import time
from types import SimpleNamespace

import pytest

import ctx_sidecar

HELLO = [{"role": "user", "content": "hello world"}]


@pytest.fixture
def session(workspace):
    return ctx_sidecar.Session("my-agent", cwd=workspace, window=1000)


def test_the_public_names():
    assert all(getattr(ctx_sidecar, name) for name in ctx_sidecar.__all__)
    assert set(ctx_sidecar.__all__) >= {
        "Breakdown",
        "Call",
        "Session",
        "SidecarError",
        "Usage",
        "__version__",
    }


def test_a_request_is_pending_until_its_response_and_an_editor_sees_it(session, direct):
    with session.request(model="gpt-4o", messages=HELLO) as call:
        assert (session.breakdown().request.state, session.breakdown().counted) == ("pending", 2)
        call.response = SimpleNamespace(id="a", usage={"prompt_tokens": 250, "completion_tokens": 3})
    usage = session.usage()
    assert (usage.status, usage.sample.used, usage.sample.percent) == ("current", 250, 25)
    assert session.breakdown(call, include_text=True).parts[0].text == "hello world"
    assert direct.usage()["identity"]["sessionId"] == session.session_id
    assert ctx_sidecar.Session("my-agent", session.session_id).usage().sample == usage.sample


@pytest.mark.parametrize("error", [ConnectionError, KeyboardInterrupt])
def test_an_exception_ends_the_request_and_goes_on_its_way(session, error):
    with pytest.raises(error), session.request(model="gpt-4o", messages=HELLO):
        raise error
    assert (session.breakdown().request.state, session.usage().status) == ("failed", "none")


def test_client_options_are_not_stored(session, home):
    with session.request(
        model="gpt-4o", messages=HELLO, extra_headers={"Authorization": "KEY"}, timeout=object()
    ) as call:
        call.response = {"usage": {"prompt_tokens": 1}}
    assert not any(b"KEY" in path.read_bytes() for path in (home / "sidecar" / "journal").iterdir())


def test_a_call_that_is_no_request_is_refused(session):
    with pytest.raises(ctx_sidecar.SidecarError, match="messages"), session.request(model="gpt-4o"):
        pass


def test_a_store_that_fails_warns_and_lets_the_agent_go_on(home, monkeypatch):
    (home / "file").touch()
    monkeypatch.setenv("CTX_SIDECAR_HOME", str(home / "file" / "below"))
    with pytest.warns(RuntimeWarning, match="Cannot store"):
        session = ctx_sidecar.Session("my-agent")
        with session.request(model="gpt-4o", messages=HELLO) as call:
            call.response = {"usage": {"prompt_tokens": 1}}


def test_a_request_in_an_async_block(session):
    async def turn():
        async with session.request(model="gpt-4o", messages=HELLO) as call:
            call.response = {"usage": {"prompt_tokens": 250}}
        with pytest.raises(ConnectionError):
            async with session.request(model="gpt-4o", messages=HELLO):
                raise ConnectionError

    asyncio.run(turn())
    assert (session.usage().sample.used, session.breakdown().request.state) == (250, "failed")


def test_hints_name_a_builders_own_parts_in_earlier_requests_too(session, monkeypatch):
    monkeypatch.setattr(time, "time", lambda now=time.time(): now)  # noqa: B008 (a coarse clock stands still)
    manual, notes = "Berths are numbered from the sea.", "The north pier is closed."
    messages = [
        {"role": "system", "content": f"Be brief. {manual}"},
        {"role": "user", "content": f"Hi. {notes}"},
    ]
    attached = {
        "category": "conversation",
        "group": "files",
        "text": notes,
        "kind": "file",
        "label": "notes.md",
    }
    tools = [{"type": "function", "function": {"name": "tide", "parameters": {}}}]
    with session.request(model="gpt-4o", messages=messages, tools=tools, sources=[attached]) as call:
        call.response = {"usage": {"prompt_tokens": 250}}
    for group in ("harbour", "wrong", "harbour"):
        session.hint("skills", group, text=manual, label="the harbour's manual")
    session.hint("connectors", "tide tables", tool="tide")
    assert {(part.category, part.group, part.kind, part.label) for part in session.breakdown().parts} >= {
        ("skills", "harbour", "instructions", "the harbour's manual"),
        ("conversation", "files", "file", "notes.md"),
        ("connectors", "tide tables", "definition", "tide"),
    }


@pytest.mark.parametrize("hint", [{}, {"text": "a", "kind": "poem"}, {"tool": 7}])
def test_a_hint_that_could_do_nothing_is_refused(session, hint):
    with pytest.raises(ctx_sidecar.SidecarError, match="Not a hint"):
        session.hint("skills", "harbour", **hint)


@pytest.mark.parametrize(
    ("argument", "named"),
    [
        ({"window": 8_000}, "`window` is ignored"),
        ({"hints": []}, "pass `sources`"),
        ({"purpose": "title"}, 'taken for "side"'),
        ({"sources": "files"}, "`sources` is ignored"),
        ({"sources": [{"category": "skills", "group": "a", "text": "b", "lable": "c"}]}, "no `lable`"),
    ],
)
def test_an_argument_that_would_be_ignored_is_warned_of(session, argument, named):
    with (
        pytest.warns(RuntimeWarning, match=named) as warned,
        session.request(model="gpt-4o", messages=HELLO, **argument) as call,
    ):
        call.response = {"usage": {"prompt_tokens": 1}}
    assert [each.filename for each in warned] == [__file__]


def test_a_chain_of_responses_is_rebuilt_from_the_recorded_replies(session):
    said = SimpleNamespace(
        model_dump=lambda **_: {"type": "message", "role": "assistant", "content": "At noon."}
    )
    with session.request(model="gpt-4o", input="High water?") as call:
        call.response = SimpleNamespace(id="resp_noon", output=[said], usage={"input_tokens": 9})
    with session.request(model="gpt-4o", input="And low?", previous_response_id="resp_noon") as call:
        call.response = {"usage": {"input_tokens": 20}}
    found = session.breakdown(include_text=True)
    assert ([part.text for part in found.parts], found.missing) == (
        ["High water?", "At noon.", "And low?"],
        [],
    )
