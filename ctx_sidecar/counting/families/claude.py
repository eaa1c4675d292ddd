"""Anthropic's models."""

from functools import cache
from itertools import groupby
from typing import NamedTuple

from ctx_sidecar.core.json_values import as_count, as_dict, as_dicts, as_text
from ctx_sidecar.core.prompt.content import Block, Image
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.counting.families.base import (
    Family,
    Framing,
    as_object,
    as_tool,
    distinct,
    has_output_format,
    is_output_format,
    patches,
    shrunk,
    since,
    spaced_json,
)
from ctx_sidecar.counting.tokenizers import Ctok, Estimate, Tokenizer, Weights, package_stamp


class Generation(NamedTuple):
    ctok_version: str
    frame: int  # around a request of one message
    weights: Weights  # fitted to ctok, for where it is not installed
    image_side: int
    image_tokens: int


class Tags(NamedTuple):
    """The tokens of the tags around an exchange, a call and each of its arguments."""

    exchange: int
    call: int
    argument: int


_EARLIER = Weights(1.349, -0.078, 0.013, -0.205, 0.072, -0.069, -0.003)
_LATER = Weights(1.348, 0.013, 0.593, -0.244, 0.262, -0.504, 0.014)

# Tokenizers and frames are ctok's. Image limits are from Anthropic's vision guide.
_GENERATIONS = {
    (3, 0): Generation("3", 7, _EARLIER, 1568, 1568),
    (4, 7): Generation("4.7", 11, _LATER, 2576, 4784),
    (4, 8): Generation("4.8", 6, _LATER, 2576, 4784),
}
_FIRST_UNKNOWN = (6, 0)

# The hidden prompt that comes with tools: when the model may choose, and when it must call one.
# From the pricing table in Anthropic's tool use guide.
_TOOL_PROMPTS = {
    (3, 5): (346, 313),
    (4, 0): (313, 315),
    (4, 5): (496, 588),
    (4, 6): (497, 589),
    (4, 7): (675, 804),
    (4, 8): (290, 410),
    (5, 0): (286, 406),
}
_TOOL_PROMPTS_BY_MODEL = {
    ("haiku", (3, 5)): (264, 355),
    ("sonnet", (5, 0)): (354, 474),
}

# From this version on, a line keeps the thinking of every turn. From the extended thinking guide.
_KEEPS_THINKING = {"opus": (4, 5), "sonnet": (4, 6)}
_ALL_KEEP_THINKING = (5, 0)

# A signature is the thinking, encrypted: the characters of its header, and of each token after that.
# Fitted to replies in public sessions whose output was reported.
_SIGNATURES = {(3, 0): (370, 4.4), (4, 7): (450, 3.5)}

# Fitted to recorded requests, and to the steps of public sessions. A new tokenizer spells the tags anew.
_TAGS = {
    (3, 0): Tags(6, 30, 12),
    (4, 7): Tags(10, 31, 17),
    (4, 8): Tags(4, 14, 17),
}
_PER_TOOL = 2
_PER_TOOL_WITH_PARAMETERS = 7
_PER_RESULT = 13
_PER_PARALLEL_RESULT = 22
_THINKING_PROMPT = 29
_OUTPUT_FORMAT_PROMPT = 128


class Claude(Family):
    image_label = marked("Anthropic's image formula")
    abridges_thinking = True
    thinking_tags = 16
    unread_output = 8

    def tokenizer(self) -> Tokenizer:
        return _tokenizer(since(_GENERATIONS, self.name.version))

    def stand_in(self) -> Tokenizer:
        return _estimate(since(_GENERATIONS, self.name.version)).by_characters()

    def is_known(self) -> bool:
        return min(_GENERATIONS) <= self.name.version < _FIRST_UNKNOWN

    def thinking_turns(self) -> int | None:
        for edit in as_dicts(self.option("context_management", "edits")):
            if as_text(edit.get("type")).startswith("clear_thinking") and "keep" in edit:
                return as_count(as_dict(edit["keep"]).get("value")) or None
        return None if self.name.version >= _KEEPS_THINKING.get(self.name.line, _ALL_KEEP_THINKING) else 1

    def render(self, block: Block) -> str:
        if tool := as_tool(block):
            return spaced_json(tool)
        if block.kind == "toolCall" and (arguments := as_object(block)):
            # Each argument stands in a tag of its own, and a string is not escaped there.
            return "\n".join(
                f"{name} {value if isinstance(value, str) else spaced_json(value)}"
                for name, value in arguments.items()
            )
        if is_output_format(block) and (schema := as_object(block)):
            return spaced_json(schema)
        return block.text

    def image_tokens(self, image: Image) -> int | None:
        if not image.width or not image.height:
            return None
        generation = since(_GENERATIONS, self.name.version)
        side = min(max(image.width, image.height), generation.image_side)
        while (tokens := patches(*shrunk(image.width, image.height, side), 28)) > generation.image_tokens:
            side -= 1
        return tokens

    def framing(self, blocks: list[Block]) -> Framing:
        yield since(_GENERATIONS, self.name.version).frame
        # Neighbouring messages of one side become one turn, and results are the user's.
        turns = groupby(block.role == "assistant" for block in blocks if block.role != "system")
        # The frame holds the first of the user's turns and the opening of the reply.
        user_turns = sum(not is_reply for is_reply, _ in turns)
        yield since(_TAGS, self.name.version).exchange * max(user_turns - 1, 0)
        if tools := distinct(blocks, "definition"):
            yield self._tool_prompt()
            yield from (_PER_TOOL_WITH_PARAMETERS if _has_parameters(tool) else _PER_TOOL for tool in tools)
        for call in distinct(blocks, "toolCall"):
            yield from self.call_framing(call)
        yield self.thinking_tags * sum(block.kind == "thinking" for block in blocks)
        results = len(distinct(blocks, "toolResult"))
        batches = sum(role == "tool" for role, _ in groupby(b.role for b in blocks if b.call_id))
        yield _PER_RESULT * results + _PER_PARALLEL_RESULT * max(results - batches, 0)
        if self.option("thinking", "type") == "enabled":
            yield _THINKING_PROMPT
        if has_output_format(blocks):
            yield _OUTPUT_FORMAT_PROMPT

    def call_framing(self, call: Block) -> Framing:
        tags = since(_TAGS, self.name.version)
        yield from (tags.call + tags.argument * len(as_dict(call.data)), call.tool or "")

    def signature_tokens(self, length: int) -> int:
        header, characters_per_token = since(_SIGNATURES, self.name.version)
        return round(max(length - header, 0) / characters_per_token)

    def _tool_prompt(self) -> int:
        usual = since(_TOOL_PROMPTS, self.name.version)
        free, forced = _TOOL_PROMPTS_BY_MODEL.get((self.name.line, self.name.version), usual)
        choice = self.option("tool_choice", "type") or self.option("tool_choice")
        return forced if choice in ("any", "tool", "required", "function") else free


def _has_parameters(definition: Block) -> bool:
    return bool(as_dict(as_dict(definition.data).get("parameters")).get("properties"))


@cache
def _tokenizer(generation: Generation) -> Tokenizer:
    return Ctok(generation.ctok_version) if package_stamp("ctok") else _estimate(generation)


def _estimate(generation: Generation) -> Tokenizer:
    return Estimate(
        tr("estimate for Claude v{version} from o200k_base", version=generation.ctok_version),
        generation.weights,
    )
