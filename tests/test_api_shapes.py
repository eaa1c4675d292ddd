"""What SDKs and frameworks hand to the Python API, as small look-alikes of their objects."""

from dataclasses import dataclass
from types import SimpleNamespace as Object

import pytest

import ctx_sidecar
from tests.support.credentials import BODIES, HELLO

RULES = "Plan the berths. " * 50
ANSWER = {"usage": {"prompt_tokens": 250}}
UNREADABLE = b'{"type":"unreadable"}'


class Model:
    """Like an instance of a Pydantic model."""

    def __init__(self, **fields):
        vars(self).update(fields)

    def model_dump(self, **_):
        return dict(vars(self))


class Plan:
    """Like a Pydantic model's class."""

    @classmethod
    def model_json_schema(cls):
        return {"type": "object", "description": RULES}


@dataclass
class Berth:
    number: int


def tide(port: str, day: int = 1):
    """Look up the tide."""


@pytest.fixture
def session(workspace):
    return ctx_sidecar.Session("my-agent", cwd=workspace)


@pytest.fixture
def stored(home):
    return lambda: b"".join(path.read_bytes() for path in (home / "sidecar/journal").iterdir())


def parts_of(session, **arguments):
    with session.request(**{"model": "gpt-4o"} | arguments) as call:
        call.response = ANSWER
    return [(part.category, part.text) for part in session.breakdown(include_text=True).parts]


def answer(session, *responses):
    with session.request(model="gpt-4o", messages=HELLO) as call:
        for response in responses:
            call.response = response


@pytest.mark.parametrize("api", BODIES)
def test_no_credential_is_stored(session, stored, api):
    client = Object(api_key="SECRET")
    body = {name: Model(**value) if name == "config" else value for name, value in BODIES[api].items()}
    parts = parts_of(session, **body, client=client, extra_body={"api_key": "SECRET"})
    assert ("conversation", "hello world") in parts
    assert (b"SECRET" in stored(), UNREADABLE in stored()) == (False, False)


@pytest.mark.parametrize("argument", ["messages", "input"])
def test_langchains_messages_read_as_the_ones_that_it_sends(session, argument):
    messages = [
        Model(type="system", content=RULES),
        ("human", "Is berth 4 free?"),
        Model(type="ai", content="", tool_calls=[{"name": "tide", "args": {"port": "Hull"}, "id": "c1"}]),
        {"type": "tool", "content": "low", "tool_call_id": "c1"},
    ]
    call = {"id": "c1", "function": {"name": "tide", "arguments": '{"port":"Hull"}'}}
    sent = [
        {"role": "system", "content": RULES},
        {"role": "user", "content": "Is berth 4 free?"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "low", "tool_call_id": "c1"},
    ]
    assert parts_of(session, **{argument: messages}) == parts_of(session, messages=sent)


@pytest.mark.parametrize(
    "arguments",
    [
        {"messages": HELLO, "tools": [tide]},
        {"model": "gemini-2.5-flash", "contents": "hello", "config": Model(tools=[tide])},
        {
            "messages": HELLO,
            "tools": [
                Model(
                    name="tide", description="Look up the tide.", tool_call_schema={"port": {}}, key="SECRET"
                )
            ],
        },
    ],
    ids=["function", "Gemini's config", "a framework's tool"],
)
def test_tools_that_are_code_count_by_their_definitions(session, stored, arguments):
    [definition] = [text for category, text in parts_of(session, **arguments) if category == "tools"]
    assert ("Look up the tide." in definition, '"port"' in definition) == (True, True)
    assert b"SECRET" not in stored()


@pytest.mark.parametrize(("schema", "word"), [(Plan, RULES), (list[Berth], "number")], ids=["model", "list"])
@pytest.mark.parametrize(
    ("argument", "rest"),
    [
        ("response_format", {"messages": HELLO}),
        ("response_format", {"messages": HELLO, "model": "claude-sonnet-4-5"}),
        ("output_format", {"messages": HELLO, "model": "claude-sonnet-4-5"}),
        ("text_format", {"input": "hello"}),
    ],
)
def test_a_class_counts_as_the_schema_that_is_sent_for_it(session, argument, rest, schema, word):
    assert word in dict(parts_of(session, **rest, **{argument: schema}))["systemPrompt"]


def circular():
    content = []
    content += [content, content]
    return content


@pytest.mark.parametrize(
    "arguments",
    [
        {"messages": iter(HELLO)},
        {"messages": [Berth(4)]},
        {"messages": [{"speaker": "me", "words": "hello"}]},
        {"messages": [{"role": "user", "content": [object()]}]},
        {"messages": [{"role": "user", "content": circular()}]},
        {"messages": HELLO, "tools": [object()]},
        {"messages": HELLO, "system": object()},
        {"prompt": "Once upon a tide"},
    ],
    ids=["iterator", "object", "no role", "part", "circular", "tool", "system", "another API"],
)
def test_what_cannot_be_read_is_marked(session, stored, arguments):
    parts_of(session, **arguments)
    assert (UNREADABLE in stored(), session.usage().sample.used) == (True, 250)


@pytest.mark.filterwarnings("ignore:ctx-sidecar")
def test_a_converse_call_is_kept_whole_and_does_not_raise(session, stored):
    tools = {
        "tools": [{"toolSpec": {"name": "tide", "description": "Look it up.", "inputSchema": {"json": {}}}}]
    }
    messages = [{"role": "user", "content": [{"text": "hello"}, {"image": {"source": {"bytes": b"PNG"}}}]}]
    with session.request(modelId="amazon.nova-pro-v1:0", messages=messages, toolConfig=tools) as call:
        call.response = {"usage": {"inputTokens": 250}}
    assert session.usage().identity.model == "amazon.nova-pro-v1:0"
    assert [text in stored() for text in (b"Look it up.", b'"UE5H"', b'"inputTokens":250')] == [True] * 3


OPENED = Model(type="message_start", message=Model(usage=Model(input_tokens=50, cache_read_input_tokens=200)))
CLOSED = Model(type="message_delta", usage=Model(input_tokens=None, output_tokens=9))


@pytest.mark.parametrize(
    "responses",
    [
        [Model(type="response.completed", response=Model(usage=Model(input_tokens=250)))],
        [Object(parse=lambda: ANSWER)],
        [Object(http_response=Object(headers={"content-type": "application/json"}, json=lambda: ANSWER))],
        [OPENED, CLOSED, Model(type="message_stop")],
        [[OPENED, CLOSED]],
        [Object(current_message_snapshot=OPENED.message)],
        [Model(usage_metadata={"input_tokens": 250, "input_token_details": {"cache_read": 200}})],
        [Object(raw_responses=[Object(usage=Object(requests=1, input_tokens=250))])],
    ],
    ids=["event", "parse", "raw", "each event", "all events", "read stream", "LangChain", "openai-agents"],
)
@pytest.mark.filterwarnings("error")
def test_the_total_is_found(session, responses):
    answer(session, *responses)
    assert (session.usage().status, session.usage().sample.used) == ("current", 250)


@pytest.mark.parametrize(("item", "problems"), [("message", []), ("web_search_call", ["totalInDoubt"])])
def test_a_total_is_in_doubt_where_the_provider_ran_a_tool_itself(session, item, problems):
    answer(session, Model(output=[Model(type=item)], service_tier="flex", usage=Model(input_tokens=250)))
    assert [problem.kind for problem in session.usage().problems] == problems


def test_a_run_of_several_requests_gives_the_last_ones_total_and_never_the_sum(session):
    steps = [Object(usage=Object(input_tokens=100)), Object(), Object(usage=Object(input_tokens=250))]
    answer(session, Object(new_messages=lambda: steps, usage=Object(requests=2, input_tokens=350)))
    last, first = session.breakdown(), session.breakdown("first")
    assert (last.total, last.coverage, first.total, first.counted) == (250, "partial", 100, 2)


@pytest.mark.parametrize(
    "response",
    [None, iter([ANSWER]), CLOSED, Object(usage=Object(requests=2, input_tokens=350))],
    ids=["none", "stream", "output only", "a sum"],
)
def test_a_response_with_no_total_warns_at_the_users_line(session, response):
    with pytest.warns(RuntimeWarning, match="No input total") as warned:
        answer(session, response)
    assert (session.usage().sample, warned[0].filename) == (None, __file__)


@pytest.mark.filterwarnings("ignore:ctx-sidecar")
def test_usage_is_stored_under_the_providers_own_names(session, stored):
    answer(session, {"usage": {"prompt_tokens": "250"}})
    answer(session, Model(message=Model(content="hi"), prompt_eval_count=7))
    assert (b'"prompt_tokens":"250"' in stored(), b'"prompt_eval_count":7' in stored()) == (True, True)
