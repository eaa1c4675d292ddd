"""Rebuilding the messages of a request, as opencode 2 chooses and renders them."""

from base64 import b64decode
from collections.abc import Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text, compact_json
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt, Source, assign
from ctx_sidecar.core.prompt.missing import setup_command
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.base import Kernel
from ctx_sidecar.kernels.opencode import request
from ctx_sidecar.kernels.opencode.attribution import OWN_NAMESPACE
from ctx_sidecar.kernels.opencode.rows import MessageRow, Parts
from ctx_sidecar.kernels.opencode.v2.entries import is_finished_summary
from ctx_sidecar.protocol.base import Missing

_CONNECTORS = marked("The definitions of MCP tools, which {kernel} does not store as sent")
_KEPT_OUTPUT = 1250  # characters of each output, in the turns that a summary keeps


def rebuild(kernel: Kernel, newest_first: Iterator[MessageRow], parts: Parts) -> Prompt:
    rendered = []
    for message in newest_first:
        if is_finished_summary(message):
            rendered.append((message, [_checkpoint(message, newest_first, parts)]))
            break
        rendered.append((message, _render(message, parts)))
    return request.assemble(
        reversed(rendered),
        kernel,
        Missing("connectors", tr(_CONNECTORS, kernel=kernel.title), setup_command(kernel.name)),
    )


def _checkpoint(summary: MessageRow, older: Iterator[MessageRow], parts: Parts) -> list[Block]:
    """The summary, and the turns that it kept as one text. A provider's own summary cannot be read."""
    if "messages" in as_dict(summary.data.get("native")):
        return [blocks.summary("", opaque=True)]
    details = as_dict(summary.data.get("metadata"))
    kept = [as_text(details.get("recent"))]  # where the summary was copied from 1.x
    for message in request.back_to(None if kept[0] else details.get("keepID"), older):
        rendered = [] if message.type == "system" else _render(message, parts)
        kept.append("\n".join(_abridged(b) for found in rendered for b in found if b.kind != "thinking"))
    recent = replace(blocks.summary("\n\n".join(filter(None, kept[::-1]))), label="recent turns")
    return [block for block in (blocks.summary(as_text(summary.data.get("summary"))), recent) if block.text]


def _abridged(block: Block) -> str:
    return block.text[:_KEPT_OUTPUT] if block.kind == "toolResult" else block.text


def _render(message: MessageRow, parts: Parts) -> list[list[Block]]:
    """The blocks of each message that this row becomes on the wire."""
    data, text = message.data, as_text(message.data.get("text"))
    match message.type:
        case "assistant":
            return _reply(message, parts(message))
        case "user":
            skills = [_skill(skill) for skill in as_dicts(data.get("skills")) if skill.get("text")]
            said = [blocks.message("user", text)] if text else []
            return [[*skills, *said, *map(_attached, as_dicts(data.get("files")))]]
        case "skill":
            return [[_skill(data)]]
        case "synthetic":
            return [[blocks.message("user", text)]]
        case "system":
            return [[blocks.instructions(text)]]
        # One that ran in the background is sent as a synthetic row.
        case "shell" if not as_dict(data.get("metadata")).get("background"):
            output = as_text(as_dict(data.get("output")).get("output"))
            return [[blocks.message("user", f"{as_text(data.get('command'))}\n{output}")]]
    return []


def _reply(message: MessageRow, parts: list[Json]) -> list[list[Block]]:
    has_thinking = not message.data.get("error") and request.keeps_thinking(message)
    said: list[Block] = []
    results: list[list[Block]] = []
    for part in parts:
        kind, text = part.get("type"), as_text(part.get("text"))
        if kind == "text" and text:
            said.append(blocks.message("assistant", text))
        elif kind == "reasoning" and has_thinking:
            said += request.thinking(text, [part.get("native")])
        elif kind == "tool":
            said.append(_call(part))
            results.append(_result(said[-1], as_dict(part.get("state"))))
    return [said, *results]


def _call(part: Json) -> Block:
    """A call of `execute`, whose code calls the MCP tools, goes to the first server that it called."""
    state = as_dict(part.get("state"))
    tool = as_name(part.get("name")) or "unknown tool"
    call = blocks.tool_call(tool, as_name(part.get("id")), state.get("input") or {})
    for inner in as_dicts(as_dict(state.get("metadata")).get("toolCalls")):
        server, _, name = as_text(inner.get("tool")).partition(".")
        if name and server != OWN_NAMESPACE:
            return assign(call, Source("connectors", server, call.label))
    return call


def _result(call: Block, state: Json) -> list[Block]:
    items = as_dicts(state.get("content"))
    if state.get("status") == "error":
        return request.result(call, compact_json({"error": state.get("error"), "content": items}))
    if state.get("status") != "completed":
        return []
    text = "\n".join(as_text(item.get("text")) for item in items if item.get("type") == "text")
    files = (item for item in items if item.get("type") == "file")
    return request.result(call, text, (request.attachment("tool", file, file.get("uri")) for file in files))


def _skill(skill: Json) -> Block:
    name = as_name(skill.get("id")) or as_name(skill.get("name")) or "skill"
    return assign(blocks.message("user", as_text(skill.get("text"))), spans.skill_body(name))


def _attached(file: Json) -> Block:
    name, encoded = as_name(file.get("name")) or "file", as_text(file.get("data"))
    if file.get("mime") not in request.INLINED_TYPES:
        return request.attachment("user", file, f"data:{as_text(file.get('mime'))};base64,{encoded}")
    try:
        return blocks.file(name, b64decode(encoded).decode(errors="replace"))
    except ValueError:
        return blocks.file(name, "", opaque=True)
