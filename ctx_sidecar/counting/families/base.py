"""The rules for a model that we know nothing about, which each known family refines."""

import json
import math
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import TypeVar

import msgspec

from ctx_sidecar.core.json_values import Json, as_dict
from ctx_sidecar.core.prompt.content import Block, Image, Prompt, Role
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.counting.names import ModelName, Version
from ctx_sidecar.counting.tokenizers import Estimate, Tokenizer, Weights
from ctx_sidecar.protocol.base import Kind

# Numbers of tokens, and texts that have yet to be counted.
Framing = Iterable[int | str]

_Row = TypeVar("_Row")

_ESTIMATE = Estimate(marked("estimate from o200k_base"), Weights())
# ChatML, which most open models follow: <|im_start|>role\n ... <|im_end|>\n
_PER_MESSAGE = 5
_REPLY_OPENING = 4
_PER_CALL = 12
_PER_RESULT = 9
_DEEPEST_SCHEMA = 30
# Guesses. Qwen2-VL takes a token for each patch of this size, and every server sets a limit of its own.
_PATCH_SIDE = 28
_MOST_PATCHES = 4096


class Family:
    """One prompt, as one model sees it."""

    image_label = marked("estimate from the image's size")
    abridges_thinking = False  # whether the text of its thinking is a summary of what it reads
    rereads_output = True  # whether thinking that is sent back takes as many tokens as it did to write
    thinking_tags = 0  # the tokens around each piece of thinking
    unread_output = 0  # tokens that a reply is charged for and that are not sent back, such as its ending

    def __init__(self, name: ModelName, prompt: Prompt) -> None:
        self.name = name
        self.prompt = prompt

    def tokenizer(self) -> Tokenizer:
        return _ESTIMATE

    def stand_in(self) -> Tokenizer:
        """An estimate that needs no vocabulary, for where the tokenizer is not waited for."""
        return self.tokenizer().by_characters()

    def is_known(self) -> bool:
        """Whether the tokenizer is known to be this very model's, and not just its family's newest."""
        return False

    def thinking_turns(self) -> int | None:
        """How many of the latest turns keep their thinking. None means all."""
        return None

    def render(self, block: Block) -> str:
        """The block's text as the provider writes it into the prompt."""
        tool = as_tool(block)
        return spaced_json({"type": "function", "function": tool}) if tool else block.text

    def image_tokens(self, image: Image) -> int | None:
        if not image.width or not image.height:
            return None
        return min(patches(image.width, image.height, _PATCH_SIDE), _MOST_PATCHES)

    def framing(self, blocks: list[Block]) -> Framing:
        yield _REPLY_OPENING + _PER_MESSAGE * len(message_roles(blocks))
        for call in distinct(blocks, "toolCall"):
            yield from self.call_framing(call)
        yield _PER_RESULT * len(distinct(blocks, "toolResult"))

    def call_framing(self, call: Block) -> Framing:
        yield from (_PER_CALL, call.tool or "")

    def hides(self, thinking: Block) -> bool:
        """Whether the model reads more of this thinking than its text shows."""
        return thinking.opaque or self.abridges_thinking

    def signature_tokens(self, length: int) -> int:
        """The thinking that a signature of this length stands for; 0 where that cannot be told."""
        return 0

    def dropped(self) -> set[int]:
        """The positions of the blocks that are sent, but that the provider leaves out of the prompt."""
        turns, blocks = self.thinking_turns(), self.prompt.blocks
        if turns is None or "thinking" not in {block.kind for block in blocks}:
            return set()
        dropped = set()
        turns_back, in_prompt = 0, False
        for index in reversed(range(len(blocks))):
            block = blocks[index]
            if block.role == "user" and not in_prompt:
                turns_back += 1
            if block.role in ("user", "assistant"):
                in_prompt = block.role == "user"
            if block.kind == "thinking" and turns_back >= turns:
                dropped.add(index)
        return dropped

    def option(self, *path: str) -> object:
        value: object = self.prompt.options
        for key in path:
            value = as_dict(value).get(key)
        return value


def since(table: Mapping[Version, _Row], version: Version) -> _Row:
    """The row for a model in a table whose keys are the versions that changed something."""
    return table[max((start for start in table if start <= version), default=min(table))]


def as_object(block: Block) -> Json | None:
    """The block's text as a JSON object, or None. `data` would not do: each split piece has all of it."""
    try:
        return as_dict(msgspec.json.decode(block.text)) or None
    except ValueError:
        return None


def as_tool(block: Block) -> Json | None:
    tool = as_object(block) if block.kind == "definition" else None
    return tool if tool and tool.keys() == {"name", "description", "parameters"} else None


def spaced_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def pruned(schema: object, keywords: tuple[str, ...], depth: int = 0) -> object:
    """A JSON schema without these keywords, though with any property that has such a name."""
    if isinstance(schema, list) and depth < _DEEPEST_SCHEMA:
        return [pruned(item, keywords, depth + 1) for item in schema]
    if not isinstance(schema, dict) or depth >= _DEEPEST_SCHEMA:
        return schema
    kept: Json = {}
    for key, value in schema.items():
        if key in keywords:
            continue
        if key == "properties":
            kept[key] = {name: pruned(field, keywords, depth + 1) for name, field in as_dict(value).items()}
        else:
            kept[key] = pruned(value, keywords, depth + 1)
    return kept


def distinct(blocks: list[Block], kind: Kind) -> list[Block]:
    """One block for each call, result or definition, into however many pieces it was split."""
    firsts: dict[object, Block] = {}
    for index, block in enumerate([block for block in blocks if block.kind == kind]):
        if identity := block.tool if kind == "definition" else block.call_id:
            firsts.setdefault((identity, block.source, block.message), block)
        elif kind != "definition":
            firsts[index] = block
    return list(firsts.values())


def message_roles(blocks: list[Block]) -> list[Role]:
    """The role of each message that holds more than calls, results and thinking."""
    spoken = (
        block
        for block in blocks
        if block.role != "tool" and block.kind not in ("definition", "toolCall", "thinking")
        if not is_output_format(block)
    )
    messages = groupby(spoken, key=lambda block: (block.role, _message_key(block)))
    return [role for (role, _), _ in messages]


def is_output_format(block: Block) -> bool:
    return block.group == "output format" and block.message is None


def has_output_format(blocks: list[Block]) -> bool:
    return any(map(is_output_format, [block for block in blocks if block.group == "output format"]))


def patches(width: float, height: float, side: int) -> int:
    return math.ceil(width / side) * math.ceil(height / side)


def shrunk(width: float, height: float, longest_side: float) -> tuple[int, int]:
    scale = min(longest_side / max(width, height), 1)
    return max(round(width * scale), 1), max(round(height * scale), 1)


def _message_key(block: Block) -> object:
    if block.message is not None:
        return block.message
    return None if block.role == "system" else block.entry_id
