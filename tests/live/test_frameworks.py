"""`capture` around real SDKs and frameworks."""

import json
import re
import subprocess
from dataclasses import replace

import pytest

from tests.live import framework_agents
from tests.live.stub_model import Call, Reply, StubModel
from tests.live.wire import assert_breakdown_equals
from tests.support.client import clean_environment
from tests.support.tools import REPOSITORY, tool

pytestmark = pytest.mark.live

KEY = "dummy-key-that-must-not-be-stored"


def call_then_answer(request):
    sent = json.dumps(request.body)
    if request.body.get("tools") and "3.2 metres" not in sent and "tomorrow" not in sent:
        return Reply(calls=[Call("tide", {"place": "the pier"})])
    return Reply("It is high.")


def environment(home, stub):
    return clean_environment(
        home,
        **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"), KEY),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), stub.url),
        **dict.fromkeys(("LITELLM_LOCAL_MODEL_COST_MAP", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"), "True"),
        OPENAI_BASE_URL=f"{stub.url}/v1",
        OPENAI_AGENTS_DISABLE_TRACING="1",
        PYTHONPATH=str(REPOSITORY),
    )


def as_the_model_reads_it(chain):
    """What a provider makes of three requests that are linked by `previous_response_id`."""
    first, second, third = (request.body["input"] for request in chain)
    call = {"type": "function_call", "arguments": json.dumps({"place": "the pier"})}
    return replace(chain[-1], body=chain[-1].body | {"input": [first, call, *second, "It is high.", third]})


@pytest.mark.parametrize("compresses", [False, True], ids=["plain", "gzip"])
@pytest.mark.parametrize("framework", framework_agents.FRAMEWORKS)
def test_one_line_records_every_call_as_the_stub_received_it(framework, compresses, home, workspace, direct):
    with StubModel(fallback=call_then_answer) as stub:
        stub.compresses = compresses
        command = [tool("frameworks") / "bin" / "python", "-P", framework_agents.__file__, framework]
        ran = subprocess.run(
            command, env=environment(home, stub), cwd=workspace, capture_output=True, text=True
        )
    assert ran.returncode == 0 and "ctx-sidecar:" not in ran.stderr, ran.stderr
    assert stub.compressed == (len(stub.requests) if compresses else 0)

    waiting = list(stub.requests)
    for name in ran.stdout.split():
        session = {"kernel": "my-agent", "id": name}
        rows = direct.ask("context/timeline", {"session": session})["requests"]
        sent, waiting = waiting[: len(rows)], waiting[len(rows) :]
        assert f"<{name}>" in json.dumps(sent[0].body)
        assert sorted(row["input"] for row in rows) == [request.usage.prompt for request in sent]
        usage = direct.usage(session)
        assert (usage["status"], usage["identity"]["model"], usage["problems"]) == (
            "current",
            sent[-1].model,
            [],
        )
        if name == "chained":
            rows, sent = rows[-1:], [as_the_model_reads_it(sent)]
        for row, request in zip(rows, sent, strict=True):
            assert_breakdown_equals(
                direct.breakdown(session, request={"id": row["id"]}, includeText=True), request
            )
    assert waiting == [] and len(stub.requests) > 0
    assert not any(
        KEY.encode() in path.read_bytes() for path in (home / "sidecar").rglob("*") if path.is_file()
    )


def test_the_manuals_examples_run(home, workspace, direct):
    page = (REPOSITORY / "docs" / "python.md").read_text(encoding="utf-8")
    command = [
        tool("frameworks") / "bin" / "python",
        "-c",
        "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)),
    ]
    with StubModel() as stub:
        ran = subprocess.run(
            command, env=environment(home, stub), cwd=workspace, capture_output=True, text=True
        )
    assert (ran.stderr, ran.stdout.splitlines()[0]) == ("", "my-agent 10.1k/128k 8%")
    line = direct.ask("context/timeline")
    assert (line["requestCount"], line["sideCalls"]["requests"], line["subagents"]["count"]) == (3, 1, 1)
