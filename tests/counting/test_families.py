import pytest

from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Image, Source, Span, split
from ctx_sidecar.core.prompt.counted import Count
from ctx_sidecar.counting.families.typescript import declaration
from ctx_sidecar.providers.tools import output_format
from tests.providers.bodies import SCHEMA

MODELS = ["gpt-4o", "gpt-5", "claude-opus-4-8", "gemini-3-flash", "other"]
ASK = blocks.message("user", "hello world", message=0)
TOOL = blocks.definition("tides", "Look up the tides.", SCHEMA)


def total(measurement):
    return measurement.framing + sum(count.tokens or 0 for count in measurement.counts if count)


def test_framing_is_kept_apart_from_the_text(measure):
    measurement = measure("gpt-4o", ASK, api="openai-chat")
    assert (measurement.counts[0].tokens, measurement.framing) == (2, 7)
    assert measure("gpt-4o").framing == 0


@pytest.mark.parametrize(
    ("model", "more"), [("claude-opus-5", -4), ("claude-sonnet-5", 64), ("claude-sonnet-5-5", -4)]
)
def test_the_hidden_tool_prompt_differs_within_a_generation(measure, model, more):
    assert measure(model, TOOL, ASK).framing - measure("claude-opus-4-8", TOOL, ASK).framing == more


@pytest.mark.parametrize("api", ["anthropic-messages", "openai-chat", None])
def test_claudes_hidden_tool_prompt_is_framing_over_any_api(measure, api):
    free = measure("claude-opus-4-8", TOOL, ASK, api=api)
    forced = measure("claude-opus-4-8", TOOL, ASK, api=api, options={"tool_choice": {"type": "any"}})

    assert free.counts[0].tokens < 80
    assert 290 < free.framing < 310
    assert forced.framing - free.framing == 120


def test_openai_reads_a_tool_as_typescript():
    schema = {
        "type": "object",
        "required": ["port"],
        "properties": {
            "port": {"type": "string", "description": "Its name."},
            "unit": {"enum": ["m", "ft"], "default": "m"},
            "days": {"type": "array", "items": {"$ref": "#/$defs/Day"}},
        },
        "$defs": {
            "Day": {"properties": {"n": {"type": ["integer", "null"]}, "next": {"$ref": "#/$defs/Day"}}}
        },
    }
    assert declaration({"name": "tides", "description": "One.\nTwo.", "parameters": schema}).splitlines() == [
        "// One.",
        "// Two.",
        "type tides = (_: {",
        "// Its name.",
        "port: string,",
        'unit?: "m" | "ft", // default: "m"',
        "days?: { n?: number | null, next?: any }[],",
        "}) => any;",
        "",
    ]


def test_claude_reads_an_argument_without_json_escapes(measure):
    code = 'print("high water")\n' * 50
    call, text = measure(
        "claude-opus-4-8", blocks.tool_call("write", "c", {"content": code}), blocks.message("user", code)
    ).counts
    assert call.tokens == pytest.approx(text.tokens, abs=5)


@pytest.mark.parametrize("model", MODELS)
def test_a_block_that_was_split_is_counted_and_framed_once(measure, model):
    words = "The tide turns twice a day. " * 40
    call = blocks.tool_call("note", "c", {"text": words}, message=1)
    whole = [
        blocks.definition("note", words, {}),
        blocks.message("user", words, message=0),
        call,
        blocks.tool_result(call, "c", words, message=2),
    ]
    pieces = [piece for block in whole for piece in split(block, [Span(300, 600, Source("skills", "s"))])]

    assert measure(model, *pieces).framing == measure(model, *whole).framing
    assert total(measure(model, *pieces)) == pytest.approx(total(measure(model, *whole)), rel=0.05)


def clearing(keep):
    return {"context_management": {"edits": [{"type": "clear_thinking_20251015", "keep": keep}]}}


@pytest.mark.parametrize(
    ("model", "options", "kept"),
    [
        ("claude-sonnet-4-5", {}, [False, False, True]),
        ("claude-haiku-4-5", clearing("all"), [True, True, True]),
        ("claude-opus-4-5", {}, [True, True, True]),
        ("claude-opus-4-5", clearing({"type": "thinking_turns", "value": 2}), [False, True, True]),
        ("gpt-5", {}, [False, False, True]),
        ("gpt-5", {"reasoning": {"context": "all_turns"}}, [True, True, True]),
        ("gpt-5.6", {}, [True, True, True]),
        ("other", {}, [True, True, True]),
    ],
)
def test_earlier_thinking_counts_only_where_the_model_keeps_it(measure, model, options, kept):
    call = blocks.tool_call("tides", "c", {})
    turn = [ASK, ASK, blocks.thinking("Hmm."), call, blocks.tool_result(call, "c", "06:40")]
    counts = measure(model, *turn * 3, options=options).counts
    assert [count is not None for count in counts[2::5]] == kept


@pytest.mark.parametrize(
    ("model", "image", "tokens"),
    [
        ("gpt-4o", Image(1024, 1024), 765),
        ("gpt-4o", Image(2048, 4096, "high"), 1105),
        ("gpt-4o", Image(detail="low"), 85),
        ("gpt-4.1-mini", Image(1800, 2400), 2353),
        ("gpt-5.5", Image(1024, 1024), 1229),
        ("claude-sonnet-4-5", Image(1000, 1000), 36 * 36),
        ("claude-sonnet-4-5", Image(4000, 4000), 39 * 39),
        ("claude-opus-4-7", Image(1920, 1080), 69 * 39),
        ("gemini-2.5-flash", Image(300, 300), 258),
        ("gemini-2.5-flash", Image(597, 566), 258),
        ("gemini-2.0-flash", Image(540, 360), 1806),  # six tiles and the whole picture
        ("gemini-2.0-flash", Image(4000, 4000), 4386),
        ("gemini-3-flash", Image(detail="low"), 280),
        ("claude-opus-4-7", Image(), None),
        ("other", Image(), None),
    ],
)
def test_an_image_goes_by_its_size_and_the_providers_formula(measure, model, image, tokens):
    (count,) = measure(model, blocks.image("user", image)).counts
    assert (count.tokens, count.precision) == (tokens, "estimate" if tokens else "unknown")


@pytest.mark.parametrize("model", [*MODELS, "gpt-5.5", "gemini-2.5-pro"])
@pytest.mark.parametrize("sides", [(1, 1), (1, 2**32 - 1), (2**32 - 1, 2**32 - 1)])
def test_an_absurd_image_stays_within_the_models_limit(measure, model, sides):
    assert 0 < measure(model, blocks.image("user", Image(*sides))).counts[0].tokens < 5000


@pytest.mark.parametrize("model", MODELS)
def test_encrypted_content_is_unknown_unless_the_provider_counted_it(measure, model):
    unknown, counted = measure(
        model, blocks.thinking("A gist.", opaque=True), blocks.thinking("", opaque=True, tokens=900)
    ).counts
    assert unknown == Count(None, "unknown", None)
    assert (counted.tokens, counted.precision) == (900, "estimate")


def test_thinking_that_may_be_a_summary_is_an_estimate(measure):
    assert measure("gpt-5", blocks.thinking("A gist.")).counts[0].precision == "estimate"


def test_gemini_3_charges_for_the_signatures_of_the_current_turn(measure):
    signed = blocks.thinking("", opaque=True, signature_length=5000, message=1)
    assert measure("gemini-3-flash", ASK, signed).counts[1].tokens == pytest.approx(1000, rel=0.05)
    assert measure("gemini-3-flash", ASK, signed, ASK).counts[1] is None
    assert measure("gemini-2.5-flash", ASK, signed).counts[1] is None


def test_the_schema_of_the_reply_counts_where_it_is_part_of_the_prompt(measure):
    schema = output_format(SCHEMA, "response_format")
    assert measure("gpt-4o", *schema).counts[0].tokens > 10
    assert measure("gemini-2.5-flash", *schema).counts == [None]
