"""Google's models. Their tokenizer is a download, so every count is an estimate."""

from collections.abc import Iterator
from itertools import groupby

from ctx_sidecar.core.json_values import compact_json
from ctx_sidecar.core.prompt.content import Block, Image
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.counting.families.base import (
    Family,
    Framing,
    as_object,
    as_tool,
    distinct,
    is_output_format,
    patches,
    pruned,
    shrunk,
)
from ctx_sidecar.counting.tokenizers import Estimate, Tokenizer, Weights

# Fitted to the Gemma vocabulary.
_ESTIMATE = Estimate(
    marked("estimate for Gemini from o200k_base"), Weights(0.749, 0.047, 0.08, 0.626, 0.291, 0.678, 0.048)
)

# Fitted to recorded requests. Earlier models are charged for a request's words alone, with no structure.
_STRUCTURED_SINCE = (2, 5)
_PER_MESSAGE = 1
_PER_TOOL = 1
_PER_CALL = 5
_PER_RESULT = 9
# Thought signatures of the current turn are charged for, in proportion to their length past a header.
_SIGNATURES_SINCE = (3, 0)
_SIGNATURE_HEADER = 150
_SIGNATURE_CHARACTERS_PER_TOKEN = 4.8

_UNUSED_KEYWORDS = ("additionalProperties", "title", "$schema")
_DEEPEST = 60

# From Google's guides to image understanding and media resolution.
_FIXED_IMAGES_SINCE = (3, 0)
_BY_RESOLUTION = {"low": 280, "medium": 560, "high": 1120, "ultra_high": 2240}
_PER_TILE = 258
# From recorded requests: 2.5 takes a picture as one tile, and 2.0 adds the whole picture to its tiles.
_UNTILED_SINCE = (2, 5)
_ONE_TILE_UP_TO = 384
_TILES_ON_SHORT_SIDE = 1.5
_SMALLEST_TILE = 256
_LARGEST_TILE = 768
_LONGEST_SIDE = 3072


class Gemini(Family):
    image_label = marked("Google's image formula")
    rereads_output = False

    def tokenizer(self) -> Tokenizer:
        return _ESTIMATE

    def dropped(self) -> set[int]:
        """The positions of the reply's schema and of earlier turns' signatures, which are not charged."""
        blocks = self.prompt.blocks
        turn_start = max((at for at, block in enumerate(blocks) if block.role == "user"), default=0)
        charged_from = turn_start if self.name.version >= _SIGNATURES_SINCE else len(blocks)
        return {
            at
            for at, block in enumerate(blocks)
            if is_output_format(block) or (block.signature_length and not block.text and at < charged_from)
        }

    def signature_tokens(self, length: int) -> int:
        return round(max(length - _SIGNATURE_HEADER, 0) / _SIGNATURE_CHARACTERS_PER_TOKEN)

    def render(self, block: Block) -> str:
        if tool := as_tool(block):
            parameters = pruned(tool["parameters"], _UNUSED_KEYWORDS)
            if self.name.version < _STRUCTURED_SINCE:
                return " ".join(_words([tool["name"], tool["description"], parameters]))
            return _unquoted(tool | {"parameters": parameters})
        if block.kind == "toolCall" and (arguments := as_object(block)):
            return _unquoted(arguments)
        return block.text

    def image_tokens(self, image: Image) -> int | None:
        if self.name.version >= _FIXED_IMAGES_SINCE:
            return _BY_RESOLUTION.get(image.detail or "", _BY_RESOLUTION["high"])
        if self.name.version >= _UNTILED_SINCE and image.detail != "high":
            return _PER_TILE
        if not image.width or not image.height:
            return None
        if max(image.width, image.height) <= _ONE_TILE_UP_TO:
            return _PER_TILE
        width, height = shrunk(image.width, image.height, _LONGEST_SIDE)
        side = min(max(int(min(width, height) / _TILES_ON_SHORT_SIDE), _SMALLEST_TILE), _LARGEST_TILE)
        return _PER_TILE * (patches(width, height, side) + 1)

    def framing(self, blocks: list[Block]) -> Framing:
        calls, results = distinct(blocks, "toolCall"), distinct(blocks, "toolResult")
        yield from (block.tool or "" for block in calls + results)
        if self.name.version >= _STRUCTURED_SINCE:
            messages = groupby(block.message for block in blocks if block.kind != "definition")
            yield _PER_MESSAGE * sum(1 for _ in messages)
            yield _PER_TOOL * len(distinct(blocks, "definition"))
            yield _PER_CALL * len(calls) + _PER_RESULT * len(results)


def _unquoted(value: object, depth: int = 0) -> str:
    """JSON with bare keys and no escapes, the form in which Google's open models read tools."""
    if isinstance(value, dict) and depth < _DEEPEST:
        return "{" + ",".join(f"{key}:{_unquoted(field, depth + 1)}" for key, field in value.items()) + "}"
    if isinstance(value, list) and depth < _DEEPEST:
        return "[" + ",".join(_unquoted(item, depth + 1) for item in value) + "]"
    return f'"{value}"' if isinstance(value, str) else compact_json(value)


def _words(value: object, depth: int = 0) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth < _DEEPEST:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _words(item, depth + 1)
