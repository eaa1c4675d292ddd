"""OpenAI's models."""

import math
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from ctx_sidecar.core.json_values import compact_json
from ctx_sidecar.core.prompt.content import Block, Image
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.counting.families.base import (
    Family,
    Framing,
    as_object,
    as_tool,
    distinct,
    has_output_format,
    is_output_format,
    message_roles,
    patches,
    pruned,
    shrunk,
    since,
)
from ctx_sidecar.counting.families.typescript import declaration
from ctx_sidecar.counting.tokenizers import Tiktoken, Tokenizer

# tiktoken's own table of models ends with the GPT-5 series.
_FIRST_UNKNOWN = (6, 0)
# From this version on, the reasoning of earlier turns is kept unless the request says otherwise.
_KEEPS_REASONING = (5, 6)


class Overhead(NamedTuple):
    request: int
    tools: int  # the text around the declarations
    tools_without_system: int  # more, if there is no system message for them to join
    call: int  # a call or a result also repeats the tool's name
    result: int
    parallel_call: int


# A message's 4 tokens and a request's 3 are from OpenAI's cookbook. The rest is fitted to recorded requests.
_PER_MESSAGE = 4
_CHAT = {
    (3, 5): Overhead(3, 12, 4, 7, 6, 8),
    (5, 0): Overhead(2, 96, 0, 10, 9, 0),
}
_RESPONSES = {
    (3, 5): Overhead(3, 10, 0, 6, 5, 0),
    (5, 0): Overhead(2, 15, 0, 10, 9, 0),
}
_OUTPUT_FORMAT_HEADING = 10
# The provider enforces these itself, and leaves them out of the reply's schema.
_ENFORCED = ("additionalProperties", "required")


class Tiles(NamedTuple):
    """The image is fitted into 2,048 pixels, and its short side into 768, and cut into tiles of 512."""

    base: int
    per_tile: int

    def tokens(self, image: Image) -> int | None:
        if image.detail == "low":
            return self.base
        if not image.width or not image.height:
            return None
        width, height = shrunk(image.width, image.height, 2048)
        width, height = shrunk(width, height, max(width, height) * 768 / min(width, height))
        return self.base + self.per_tile * patches(width, height, 512)


class Patches(NamedTuple):
    """The image is shrunk until its patches of 32 pixels are within a budget."""

    budget: int
    per_patch: float
    original_budget: int | None = None  # where the model has the detail setting "original"

    def tokens(self, image: Image) -> int | None:
        if not image.width or not image.height:
            return None
        width, height, budget = image.width, image.height, self.budget
        if self.original_budget and image.detail == "original":
            budget = self.original_budget
        elif self.original_budget:
            width, height = shrunk(width, height, 512 if image.detail == "low" else 2048)
        if patches(width, height, 32) > budget:
            across, down = math.sqrt(budget * width / height), math.sqrt(budget * height / width)
            scale = min(max(math.floor(side), 1) / side for side in (across, down))
            width, height = round(across * scale * 32), round(down * scale * 32)
        return math.ceil(min(patches(width, height, 32), budget) * self.per_patch)


# By version, but for the models named. From OpenAI's vision guide, and for the GPT-5 series from what
# users measured (community.openai.com, topic 1377015).
_IMAGES: dict[tuple[int, int], Tiles | Patches] = {
    (4, 0): Tiles(85, 170),
    (5, 0): Tiles(70, 140),
    (5, 2): Patches(1536, 1.2),
    (5, 4): Patches(2500, 1.2, 10_000),
}
_IMAGES_BY_NAME: dict[str, Tiles | Patches] = {
    "gpt-4.1-mini": Patches(1536, 1.62),
    "gpt-4.1-nano": Patches(1536, 2.46),
    "gpt-4o-mini": Tiles(2833, 5667),
    "gpt-5-mini": Patches(1536, 1.2),
    "gpt-5-nano": Patches(1536, 1.5),
    "gpt-5.4-mini": Patches(1536, 1.2),
    "gpt-5.4-nano": Patches(1536, 1.2),
    "o1": Tiles(75, 150),
    "o3": Tiles(75, 150),
    "o4-mini": Patches(1536, 1.72),
}


class Gpt(Family):
    image_label = marked("OpenAI's image formula")
    abridges_thinking = True

    def tokenizer(self) -> Tokenizer:
        is_early = self.name.version <= (4, 0) and "gpt-4o" not in self.name.bare
        return Tiktoken("cl100k_base" if is_early else "o200k_base")

    def is_known(self) -> bool:
        return (3, 5) <= self.name.version < _FIRST_UNKNOWN

    def thinking_turns(self) -> int | None:
        context = self.option("reasoning", "context")
        if context in ("all_turns", "current_turn"):
            return None if context == "all_turns" else 1
        return None if self.name.version >= _KEEPS_REASONING else 1

    def render(self, block: Block) -> str:
        if tool := as_tool(block):
            return declaration(tool)
        if is_output_format(block) and (schema := as_object(block)):
            return compact_json(pruned(schema, _ENFORCED))
        return block.text

    def image_tokens(self, image: Image) -> int | None:
        named = (rule for name, rule in _IMAGES_BY_NAME.items() if self.name.bare.startswith(name))
        return next(named, since(_IMAGES, self.name.version)).tokens(image)

    def framing(self, blocks: list[Block]) -> Framing:
        overhead = self._overhead
        roles = message_roles(blocks)
        yield overhead.request + _PER_MESSAGE * len(roles)
        if distinct(blocks, "definition"):
            yield overhead.tools + (0 if "system" in roles else overhead.tools_without_system)
        calls, results = distinct(blocks, "toolCall"), distinct(blocks, "toolResult")
        yield overhead.call * len(calls) + overhead.result * len(results)
        yield from [block.tool or "" for block in calls + results]
        in_one_message = Counter([call.message for call in calls if call.message is not None])
        yield overhead.parallel_call * sum(number for number in in_one_message.values() if number > 1)
        if has_output_format(blocks):
            yield _OUTPUT_FORMAT_HEADING

    def call_framing(self, call: Block) -> Framing:
        return self._overhead.call, call.tool or ""

    @cached_property
    def _overhead(self) -> Overhead:
        return since(_CHAT if self.prompt.api == "openai-chat" else _RESPONSES, self.name.version)
