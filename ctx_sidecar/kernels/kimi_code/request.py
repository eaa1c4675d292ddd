"""From a prompt, tools and the rows of a context to the blocks of a request."""

from ctx_sidecar.core.json_values import Json, as_count, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Prompt, Role, Source, assign
from ctx_sidecar.core.prompt.missing import not_in_transcript
from ctx_sidecar.core.text.language import marked
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.kimi_code import rows
from ctx_sidecar.kernels.kimi_code.attribution import attribute
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers.block_builder import BlockBuilder, role_of
from ctx_sidecar.providers.tools import listed_tools

_NO_PROMPT, _NO_TOOLS = not_in_transcript("systemPrompt", "skills"), not_in_transcript("tools", "connectors")
_KEPT_IN_PART = Missing("conversation", marked("What Kimi Code kept beside the summary when it compacted"))
# It follows every summary, and is not stored.
_AFTER_SUMMARY = assign(
    blocks.message("user", "", tokens=26, tokens_from=marked("the usual size of its wording")), spans.REMINDER
)
_SOURCES = {
    "injection": spans.REMINDER,
    "system_trigger": spans.REMINDER,
    "hook_result": Source("systemPrompt", "hooks", "hook output", "instructions", "reminder"),
    "shell_command": Source("conversation", "shell commands", "shell command"),
    "task": spans.SUBAGENT_REPORT,
}
# The results of these, and of MCP tools, are sent with the time that they took.
_TIMED = ("Agent", "AgentSwarm", "Bash", "FetchURL", "Glob", "Grep", "WebSearch")
_FAILED, _EMPTY = "<system>ERROR: Tool execution failed.</system>", "<system>Tool output is empty.</system>"


def rebuild(prompt: str | None, tools: object, context: list[tuple[str, Json]]) -> Prompt:
    """Each row comes with the id of its entry."""
    builder, tool_names, previous = BlockBuilder(), dict[object, str](), None
    builder.begin("systemPrompt", None)
    builder.add(*([blocks.instructions(prompt)] if prompt else []))
    for entry_id, row in _in_order_sent(context, builder):
        kind, event = rows.kind_of(row), rows.event_of(row)
        if entry_id != previous:
            builder.begin(previous := entry_id, entry_id)
        if kind == "context.append_message":
            _add_message(builder, as_dict(row.get("message")))
        elif kind == "content.part":
            _add_part(builder, "assistant", as_dict(event.get("part")))
        elif kind == "tool.call":
            tool_names[as_name(event.get("toolCallId"))] = as_text(event.get("name"))
            builder.add_call(event.get("name"), event.get("toolCallId"), event.get("args"))
        elif kind == "tool.result":
            call_id = as_name(event.get("toolCallId"))
            builder.add_result(call_id, _as_sent(as_dict(event.get("result")), tool_names.get(call_id, "")))
        elif kind == "context.apply_compaction":
            builder.add(blocks.summary(as_text(row.get("contextSummary") or row.get("summary"))))
            builder.begin(entry_id, entry_id)
            builder.add(_AFTER_SUMMARY)
    missing = [
        *(_NO_PROMPT if prompt is None else []),
        *(_NO_TOOLS if tools is None else []),
        *builder.missing,
    ]
    return attribute(Prompt(listed_tools(tools) + builder.blocks, missing=list(dict.fromkeys(missing))))


def _in_order_sent(context: list[tuple[str, Json]], builder: BlockBuilder) -> list[tuple[str, Json]]:
    """A compaction keeps the user's messages. Of too many it keeps some, and may cut two of those short."""
    at = next(
        (at for at, (_, row) in enumerate(context) if rows.kind_of(row) == "context.apply_compaction"), None
    )
    if at is None:
        return context
    compaction = context[at][1]
    if compaction.get("keptUserMessageCount") == at and "keptHeadUserMessageCount" not in compaction:
        return context
    builder.missing.append(_KEPT_IN_PART)
    head = as_count(compaction.get("keptHeadUserMessageCount"))
    tail = min(as_count(compaction.get("keptUserMessageCount")) - head, at)
    return context[: max(head - 1, 0)] + context[at - max(tail - 1, 0) :]


def _add_message(builder: BlockBuilder, message: Json) -> None:
    start, origin = len(builder.blocks), rows.origin_of(message)
    builder.add_tools(message.get("tools"))
    if message.get("role") == "tool":
        builder.add_result(
            message.get("toolCallId"), list(map(_as_chat_part, as_dicts(message.get("content"))))
        )
        return
    for part in as_dicts(message.get("content")):
        _add_part(builder, role_of(message), part)
    for call in as_dicts(message.get("toolCalls")):
        builder.add_call(call.get("name"), call.get("id"), call.get("arguments"))
    skill = as_name(origin.get("skillName"))
    if source := spans.skill_body(skill) if skill else _SOURCES.get(as_text(origin.get("kind"))):
        added = builder.blocks[start:]
        builder.blocks[start:] = [assign(each, source) if each.kind == "message" else each for each in added]


def _add_part(builder: BlockBuilder, role: Role, part: Json) -> None:
    if part.get("type") == "think":
        text = as_text(part.get("think"))
        builder.add_thinking(text, bool(part.get("encrypted")) and not text, part.get("encrypted"))
    else:
        builder.add_part(role, _as_chat_part(part))


def _as_chat_part(part: Json) -> Json:
    return {"type": "image_url", "image_url": part["imageUrl"]} if "imageUrl" in part else part


def _as_sent(result: Json, tool: str) -> list[Json]:
    output, milliseconds = result.get("output"), result.get("durationMs")
    parts = [{"type": "text", "text": output}] if output and isinstance(output, str) else as_dicts(output)
    is_timed = isinstance(milliseconds, int | float) and (tool in _TIMED or spans.server_of(tool))
    before = [f"Wall time: {as_count(milliseconds) / 1000:.3f} seconds"] if is_timed else []
    before += [_FAILED] if result.get("isError") else [] if parts else [_EMPTY]
    after = filter(None, [as_text(result.get("note"))])
    return [*map(_text_part, before), *map(_as_chat_part, parts), *map(_text_part, after)]


def _text_part(text: str) -> Json:
    return {"type": "text", "text": text}
