"""The public Python API. Real SDKs meet it in the live tests."""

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
