"""OpenAI's models."""

import math
from functools import lru_cache

from ctx_sidecar.core.prompt import Block, Image
from ctx_sidecar.counting.families.base import (
    Family,
    Framing,
    as_tool,
    distinct,
    is_output_format,
    message_roles,
    patches,
    shrunk,
)
from ctx_sidecar.counting.families.typescript import declaration
from ctx_sidecar.counting.tokenizers import Tiktoken, Tokenizer

_FIRST_UNKNOWN = (6, 0)
_REASONING = (5, 0)
_KEEPS_REASONING = (5, 6)

# From OpenAI's vision guide. The longest prefix of the model's name decides.
# Models that cut an image into tiles of 512 pixels: tokens for the image, and for each tile.
_TILES = {
    "gpt-4": (85, 170),
    "chatgpt-4": (85, 170),
    "gpt-5": (70, 140),
    "o1": (75, 150),
    "o3": (75, 150),
}
# Models that cut it into patches of 32 pixels: the most patches, and tokens for each.
_PATCHES = {
    "gpt-4.1-mini": (1536, 1.62),
    "gpt-4.1-nano": (1536, 2.46),
    "gpt-5-mini": (1536, 1.62),
    "gpt-5-nano": (1536, 2.46),
    "o4-mini": (1536, 1.72),
}
_PATCHES_SINCE = (5, 2)
_NEWEST_PATCHES = (2500, 1.2)
_ORIGINAL_DETAIL_PATCHES = 10_000

_PER_MESSAGE = 4
_PER_CALL = 3
_PER_RESULT = 2


class Gpt(Family):
    image_label = "OpenAI's image formula"
    abridges_thinking = True

    def tokenizer(self) -> Tokenizer:
        is_early = self.name.version <= (4, 0) and "gpt-4o" not in self.name.bare
        return Tiktoken("cl100k_base" if is_early else "o200k_base")

    def is_known(self) -> bool:
        return self.name.version < _FIRST_UNKNOWN

    def thinking_turns(self) -> int | None:
        default = "all_turns" if self.name.version >= _KEEPS_REASONING else "current_turn"
        context = self.option("reasoning", "context")
        return None if (default if context in (None, "auto") else context) == "all_turns" else 1

    def render(self, block: Block) -> str:
        return _declaration(block) if block.kind == "definition" else block.text

    def image_tokens(self, image: Image) -> int | None:
        return None

    def framing(self, blocks: list[Block]) -> Framing:
        roles = message_roles(blocks)
        yield 3 + _PER_MESSAGE * len(roles) - (self.name.version >= _REASONING)
        for call in distinct(blocks, "toolCall"):
            yield from (_PER_MESSAGE + _PER_CALL, call.tool or "")
        for result in distinct(blocks, "toolResult"):
            yield from (_PER_MESSAGE + _PER_RESULT, result.tool or "")
        if distinct(blocks, "definition"):
            yield 12 + (0 if "system" in roles else 4)


def _declaration(block: Block) -> str:
    tool = as_tool(block)
    return declaration(tool) if tool else block.text
