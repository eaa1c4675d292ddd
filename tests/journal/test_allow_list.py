"""No credential is stored, and leaving them out changes no count."""

import json
import re
from importlib.resources import files

import pytest

from ctx_sidecar.journal import allow_list
from ctx_sidecar.providers import parse_request
from tests.support.credentials import BODIES, HELLO, HOSTED_SERVER
from tests.support.pi_session import record


def stored_body(body):
    return allow_list.storable({"body": body})["body"]


@pytest.mark.parametrize("api", BODIES)
def test_a_recorded_body_loses_its_credentials_and_none_of_its_prompt(direct, home, api):
    body = BODIES[api]
    direct.record(record("request", requestId="r1", api=api, model=body["model"], body=body))
    direct.record(record("snapshot", tools=[HOSTED_SERVER]))
    stored = b"".join(path.read_bytes() for path in (home / "sidecar/journal").iterdir())
    assert (b"hello world" in stored, b"SECRET" in stored, b"unreadable" in stored) == (True, False, False)
    whole, kept = parse_request(api, body), parse_request(api, stored_body(body))
    assert (kept.blocks, kept.missing) == (whole.blocks, whole.missing)


def test_links_and_tools_inside_messages_lose_their_credentials():
    link = "https://me:SECRET@files.example/map.png?signature=SECRET"
    parts = [
        {"type": "image_url", "image_url": {"url": link}},
        {"type": "input_file", "file_url": link},
        {"type": "image", "source": {"type": "url", "url": link}},
        {"fileData": {"fileUri": link}},
    ]
    body = {
        "input": [{"role": "user", "content": parts}, {"type": "additional_tools", "tools": [HOSTED_SERVER]}]
    }
    stored = json.dumps(stored_body(body))
    assert (stored.count('"https://files.example/map.png"'), "SECRET" in stored) == (4, False)


def test_what_the_model_reads_is_kept_as_it_is():
    link = "https://tides.example/?day=1"
    parts = [{"type": "text", "text": link}, {"type": "tool_use", "input": {"url": link, "tools": ["a"]}}]
    body = {"messages": [{"role": "assistant", "content": parts}, {"role": "user", "content": link}]}
    assert stored_body(body) == body


def test_a_large_unknown_field_is_marked_since_it_may_be_prompt():
    assert stored_body({"messages": HELLO, "lore": "word " * 300, "user": "me"}) == {
        "messages": HELLO,
        "lore": {"type": "unreadable"},
    }


def test_the_capture_extension_has_the_same_lists():
    script = files("ctx_sidecar.kernels").joinpath("journal.ts").read_text(encoding="utf-8")
    theirs = dict(re.findall(r'const (\w+) = names\([`"](.*?)[`"]\)', script, re.DOTALL))
    assert len(theirs) == 6
    for name, names in theirs.items():
        assert names.split() == getattr(allow_list, f"_{name}").split()
