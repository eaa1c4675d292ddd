"""What a body leaves unknown. A gap names a type or a field, and never quotes content."""

import re
from collections.abc import Collection, Iterator

from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_list, as_text, encode_json
from ctx_sidecar.core.prompt.content import CATEGORIES, Prompt
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.protocol.base import Category, Missing

EARLIER_RESPONSES = Missing("conversation", marked("The turns that previous_response_id stands for"))
STORED_CONVERSATION = Missing(
    "conversation", marked("The turns of the conversation that the provider stores")
)
REFERENCED_ITEMS = Missing(
    "conversation", marked("The stored items that the request names only by their ids")
)
THREAD = Missing("conversation", marked("The earlier turns of the thread that the provider stores"))
CACHED_CONTENT = Missing("conversation", marked("What the provider stores as cachedContent"))
# A transcript can fill these gaps, but not one that an unknown block leaves.
HISTORY_AT_PROVIDER = (EARLIER_RESPONSES, STORED_CONVERSATION, REFERENCED_ITEMS, THREAD, CACHED_CONTENT)

_IDENTIFIER = re.compile(r"[A-Za-z][\w.-]{0,47}", re.ASCII)
_UNREADABLE = b'{"type":"unreadable"}'  # a recorder's mark for a value that it could not store
_TOOLS: tuple[Category, ...] = ("tools", "connectors")
_INSTRUCTIONS: tuple[Category, ...] = ("systemPrompt", "skills", "connectors")
_HISTORY: tuple[Category, ...] = ("conversation",)
# The fields that hold prompt in one API or another, by `plain_name`.
_PROMPT_FIELDS: dict[str, tuple[Category, ...]] = {
    **dict.fromkeys(("tools", "functions", "toolconfig", "mcpservers"), _TOOLS),
    **dict.fromkeys(("system", "systeminstruction", "instructions", "preamble", "template"), _INSTRUCTIONS),
    **dict.fromkeys(("messages", "input", "contents", "message", "chathistory", "documents"), _HISTORY),
    **dict.fromkeys(("images", "suffix", "previousinteractionid", "previousresponseid"), _HISTORY),
    **dict.fromkeys(("prompt", "promptvariables", "cachedcontent"), CATEGORIES),
}

# Anthropic's defaults for clear_tool_uses.
_CLEARING_TRIGGER = {"type": "input_tokens", "value": 100_000}
_TOOL_USES_KEPT = {"value": 3}
_NEAR_TRIGGER = 0.8  # the provider goes by its own count, which ours may fall short of


def not_understood(category: Category, thing: str, name: object) -> Missing:
    """A gap that reads "`thing` `name` is not understood". A name that might be content is left out."""
    shown = f"`{name}`" if _IDENTIFIER.fullmatch(as_text(name)) else tr("(unnamed)")
    return Missing(category, tr("{thing} {name} is not understood", thing=thing, name=shown))


def unread_fields(options: Json, read: Collection[str] = ()) -> Iterator[Missing]:
    """Gaps for prompt in another API's fields, such as Bedrock's `toolConfig`, but none for `read`."""
    for name, value in options.items():
        key = plain_name(name)
        # Gemini's toolConfig holds only settings.
        held = as_dict(value).get("tools") if key == "toolconfig" else value
        if held and name not in read:
            yield from (not_understood(c, tr("The field"), name) for c in _PROMPT_FIELDS.get(key, ()))


def unread_tools(tools: object) -> list[Missing]:
    if not tools or (isinstance(tools, list) and all(isinstance(tool, dict) for tool in tools)):
        return []
    return [not_understood(category, tr("The field"), "tools") for category in _TOOLS]


def unreadable_values(body: Json) -> Iterator[Missing]:
    """The fields in which, at any depth, a recorder has marked a value as unreadable."""
    for name, value in body.items():
        if isinstance(value, dict | list) and _UNREADABLE in encode_json(value):
            for category in _PROMPT_FIELDS.get(plain_name(name), CATEGORIES):
                yield not_understood(category, tr("A value of type `unreadable` in"), name)


def cleared_results(prompt: Prompt, tokens: int | None) -> list[Missing]:
    """A gap if Anthropic may have cleared tool results. `tokens` is our count, if every part has a size."""
    for edit in as_dicts(as_dict(prompt.options.get("context_management")).get("edits")):
        if not as_text(edit.get("type")).startswith("clear_tool_uses"):
            continue
        uses = [block.tool for block in prompt.blocks if block.kind == "toolCall"]
        trigger = as_dict(edit.get("trigger")) or _CLEARING_TRIGGER
        threshold = as_count(trigger.get("value"))
        if trigger.get("type") == "tool_uses":
            is_due = len(uses) >= threshold
        else:
            is_due = tokens is None or tokens >= _NEAR_TRIGGER * threshold
        kept = as_count((as_dict(edit.get("keep")) or _TOOL_USES_KEPT).get("value"))
        older = uses[: max(len(uses) - kept, 0)]
        if is_due and any(tool not in as_list(edit.get("exclude_tools")) for tool in older):
            what = tr("The provider may have cleared tool results that are counted here (clear_tool_uses)")
            return [Missing("conversation", what)]
    return []


def plain_name(name: str) -> str:
    """A field's name in lower case and without underscores."""
    return name.replace("_", "").lower()
