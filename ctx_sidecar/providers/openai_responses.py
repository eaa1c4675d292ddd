"""OpenAI's Responses API."""

from msgspec.structs import replace

from ctx_sidecar.core import blocks
from ctx_sidecar.core.loose import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt import Missing, Prompt
from ctx_sidecar.providers import gaps
from ctx_sidecar.providers.content import as_parts, readable
from ctx_sidecar.providers.history import History, other_fields, role_of
from ctx_sidecar.providers.tools import definitions, listed_tools, output_format, served_by, server_namespace

_KEPT_BY_PROVIDER = {
    "previous_response_id": gaps.EARLIER_RESPONSES,
    "conversation": gaps.STORED_CONVERSATION,
    "prompt": Missing("systemPrompt", "The prompt template that the provider stores"),
}
_CALLS = (
    "apply_patch_call",
    "code_interpreter_call",
    "computer_call",
    "custom_tool_call",
    "file_search_call",
    "function_call",
    "image_generation_call",
    "local_shell_call",
    "mcp_call",
    "program",
    "shell_call",
    "tool_search_call",
    "web_search_call",
)
_BOOKKEEPING = ("compaction_trigger", "configuration_update")
_APPROVALS = ("mcp_approval_request", "mcp_approval_response")
_ARGUMENT_KEYS = ("arguments", "input", "action", "operation", "code", "queries")


def parse(body: Json) -> Prompt:
    history = History()
    history.add_instructions("instructions", body.get("instructions"))
    missing = [gap for field, gap in _KEPT_BY_PROVIDER.items() if body.get(field)]
    for item in history.messages("input", body.get("input")):
        if item.get("type") != "item_reference" and item.keys() != {"id"}:
            _add_item(history, item)
        else:
            missing.append(gaps.REFERENCED_ITEMS)
    options = other_fields(body, "instructions", "input", "tools")
    missing += [
        *history.missing,
        *gaps.unread_tools(body.get("tools")),
        *gaps.unread_fields(options, _KEPT_BY_PROVIDER),
    ]
    schema = as_dict(as_dict(body.get("text")).get("format")).get("schema")
    return Prompt(
        listed_tools(body.get("tools")) + output_format(schema, "text.format") + history.blocks,
        "openai-responses",
        missing,
        options,
    )


def _add_item(history: History, item: Json) -> None:
    kind = as_text(item.get("type"))
    if kind == "reasoning":
        _add_reasoning(history, item)
    elif "compaction" in kind and item.get("encrypted_content"):
        history.blocks.append(blocks.summary("", opaque=True, **history.place))
    elif kind in ("additional_tools", "tool_search_output", "mcp_list_tools"):
        _add_tools(history, item)
    elif kind in _CALLS:
        _add_call(history, kind.removesuffix("_call"), item)
    elif kind.removesuffix("_output") in _CALLS:
        output = item.get("output", item.get("result"))
        history.add_result(item.get("call_id") or item.get("id"), output, item.get("name"))
    elif kind == "agent_message":
        _add_report(history, item)
    elif kind in _APPROVALS:
        history.add_readable("user", item)
    elif kind not in _BOOKKEEPING:
        _add_message(history, item)


def _add_message(history: History, item: Json) -> None:
    """An item of an unknown type is read as one too, for the text that it may have."""
    role = role_of(item)
    if item.get("type") not in (None, "message"):
        history.note_unknown(role, "An item of type", item["type"])
    elif "content" not in item:
        history.note_unknown(role, "An item with no content and the field", next(iter(item), None))
    if "content" in item:
        for part in as_parts(item["content"]):
            history.add_part(role, part)
    else:
        history.add_readable(role, item)
    history.close_message(role)


def _add_reasoning(history: History, item: Json) -> None:
    """The model reads the encrypted or stored reasoning. A summary of it says nothing of its size."""
    full, summary = (
        "\n".join(as_text(part.get("text")) for part in as_parts(item.get(key)))
        for key in ("content", "summary")
    )
    history.add_thinking(full or summary, opaque=bool(item.get("encrypted_content")) or not full)


def _add_tools(history: History, item: Json) -> None:
    """Definitions that join the request in mid-conversation."""
    is_search_result = item.get("type") == "tool_search_output"
    if is_search_result:
        history.add_result(item.get("call_id"), None, "tool_search")
    for tool in as_dicts(item.get("tools")):
        named = served_by(item.get("server_label"), tool)
        history.blocks += definitions(named, None if is_search_result else (), **history.place)


def _add_call(history: History, kind: str, item: Json) -> None:
    # Codex stores a hosted call without an id, and its result must still be tied to it.
    call_id = item.get("call_id") or item.get("id") or f"{kind} {history.place['source']}"
    arguments = next((item[key] for key in _ARGUMENT_KEYS if item.get(key) is not None), None)
    namespace = item.get("namespace") or server_namespace(item.get("server_label"))
    history.add_call(as_name(item.get("name")) or kind, call_id, arguments, namespace)
    # A tool that the provider runs has its result in the same item, or only on the provider's side.
    outcome = {key: item[key] for key in ("output", "outputs", "result", "results") if item.get(key)}
    if isinstance(outcome.get("output"), str):
        history.add_result(call_id, outcome["output"])
    elif outcome or kind in ("web_search", "file_search"):
        text, opaque = readable(outcome)
        history.blocks.append(replace(history.empty_result(call_id), text=text, opaque=opaque or not outcome))


def _add_report(history: History, item: Json) -> None:
    """A message from another agent: input to this one, though no user typed it."""
    start = len(history.blocks)
    for part in as_parts(item.get("content")):
        history.add_part("user", part)
    history.blocks[start:] = [
        replace(block, group="subagent reports", label="subagent report")
        if block.kind == "message"
        else block
        for block in history.blocks[start:]
    ]
