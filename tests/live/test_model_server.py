"""A real model under the real SDKs, recorded through the Python API."""

import json
import os
import socket
import subprocess
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

import ctx_sidecar
from tests.live.child import eventually
from tests.support.client import clean_environment
from tests.support.tools import tool

pytestmark = pytest.mark.live

MODEL = "smollm2"
SYSTEM = (
    "You are the harbour master's assistant. You answer questions about tides, berths, weather and cargo "
    "in one or two short sentences. You never guess a time or a depth, and you say so when you do not know."
)
QUESTIONS = [
    "What is a neap tide, and why does it matter to a boat with a deep keel?",
    'Read this entry: {"berth": 14, "vessel": "Marigold", "draught_m": 3.25, "arrives": "06:40"}',
    "2031-04-02T06:41:07Z WARN gauge=north level=4.118 drift=0.031\nWhat does this log line say?",
    "请用一句话说明什么是涨潮。",
    "def depth(chart, tide):\n    return chart + tide\n\nIs this function right?",
]


@pytest.fixture(scope="module")
def model_server(tmp_path_factory):
    """The address of llama.cpp, serving the model."""
    folder = tmp_path_factory.mktemp("llama")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [tool("llama") / "server/bin/llama-server", "--model", tool("llama") / "model/model.gguf"]
    command += ["--alias", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--ctx-size", "4096", "--parallel", "1", "--threads", "1", "--temp", "0"]
    command += ["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"]
    url, log = f"http://127.0.0.1:{port}", folder / "server.log"

    def is_ready():
        assert process.poll() is None, log.read_text(errors="replace")[-2000:]
        try:
            with build_opener(ProxyHandler({})).open(f"{url}/health", timeout=5):
                return True
        except OSError:
            return False

    with log.open("wb") as output:
        process = subprocess.Popen(command, env=clean_environment(folder), stdout=output, stderr=output)
    try:
        eventually(is_ready)
        yield url
    finally:
        process.kill()
        process.wait()


@pytest.fixture
def session(workspace):
    folder = Path(os.environ["CTX_SIDECAR_HOME"])
    folder.mkdir(exist_ok=True)
    tokenizer = json.dumps(str(tool("llama") / "model/tokenizer.json"))
    (folder / "settings.toml").write_text(f"[tokenizers]\n{MODEL} = {tokenizer}\n")
    return ctx_sidecar.Session("my-agent", cwd=workspace)


@pytest.fixture
def openai(model_server):
    from openai import OpenAI

    with OpenAI(base_url=f"{model_server}/v1", api_key="dummy") as client:
        yield client


@pytest.fixture
def anthropic(model_server):
    from anthropic import Anthropic

    with Anthropic(base_url=model_server, api_key="dummy") as client:
        yield client


def texts(session):
    return [part.text for part in session.breakdown(include_text=True).parts]


def test_twenty_turns_are_sampled_exactly_and_foreseen_within_two_percent(session, openai):
    messages = [{"role": "system", "content": SYSTEM}]
    errors = []
    for turn in range(20):
        messages.append({"role": "user", "content": f"{turn + 1}. {QUESTIONS[turn % len(QUESTIONS)]}"})
        request = {"model": MODEL, "messages": messages, "max_tokens": 8}
        with session.request(**request) as call:
            foreseen = session.usage().next
            call.response = openai.chat.completions.create(**request)
        measured = call.response.usage.prompt_tokens
        usage = session.usage()
        assert (usage.status, usage.sample.used, usage.problems) == ("current", measured, [])
        if turn >= 2:
            errors.append(abs(foreseen.used - measured) / measured)
        messages.append(call.response.choices[0].message)

    print(f"the largest error of `next` was {max(errors):.2%}")
    assert max(errors) <= 0.02
    breakdown = session.breakdown()
    assert len(breakdown.parts) == 40
    assert {(part.precision, part.tokenizer) for part in breakdown.parts} == {
        ("tokenizer", "model/tokenizer.json")
    }
    assert breakdown.estimated_total == pytest.approx(measured, rel=0.02)


def test_the_objects_of_the_responses_api_are_taken_as_they_are(session, openai):
    items = []
    for question in QUESTIONS[:2]:
        items.append({"role": "user", "content": question})
        request = {"model": MODEL, "instructions": SYSTEM, "input": items, "max_output_tokens": 8}
        with session.request(**request) as call:
            call.response = openai.responses.create(**request)
        assert session.usage().sample.used == call.response.usage.input_tokens
        items += call.response.output

    assert texts(session) == [SYSTEM, QUESTIONS[0], items[1].content[0].text, QUESTIONS[1]]


def test_the_objects_of_the_anthropic_sdk_are_taken_as_they_are(session, anthropic):
    messages = []
    for question in QUESTIONS[:2]:
        messages.append({"role": "user", "content": question})
        request = {"model": MODEL, "system": SYSTEM, "messages": messages, "max_tokens": 8}
        with session.request(**request) as call:
            call.response = anthropic.messages.create(**request)
        reported = call.response.usage
        assert session.usage().sample.used == reported.input_tokens + reported.cache_read_input_tokens
        messages.append({"role": "assistant", "content": call.response.content})

    assert reported.cache_read_input_tokens > 0
    assert texts(session) == [SYSTEM, QUESTIONS[0], messages[1]["content"][0].text, QUESTIONS[1]]
