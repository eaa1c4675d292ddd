"""Rebuilding the messages of a request, as opencode 1.x chooses and renders them."""

from collections.abc import Iterator

from msgspec.structs import replace

from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_text
from ctx_sidecar.core.prompt import blocks
from ctx_sidecar.core.prompt.content import Block, Prompt
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.kernels.base import Kernel
from ctx_sidecar.kernels.opencode import request
from ctx_sidecar.kernels.opencode.attribution import SUMMARY_QUESTION
from ctx_sidecar.kernels.opencode.rows import MessageRow, Parts
from ctx_sidecar.kernels.opencode.v1.entries import is_finished_summary, pruned_at, was_aborted
from ctx_sidecar.protocol.base import Missing

_CONNECTORS = marked("The definitions of MCP tools, which {kernel} neither stores nor shows to plugins")
# What opencode sends in place of things that have no text of their own.
_STAND_INS = {"compaction": SUMMARY_QUESTION, "subtask": "The following tool was executed by the user"}
_PRUNED = "[Old tool result content cleared]"
_INTERRUPTED = "[Tool execution was interrupted]"


def rebuild(kernel: Kernel, newest_first: Iterator[MessageRow], parts: Parts, sent_at: float) -> Prompt:
    rendered = ((each, _render(each, parts(each), sent_at)) for each in _in_context(newest_first, parts))
    return request.assemble(rendered, kernel, Missing("connectors", tr(_CONNECTORS, kernel=kernel.title)))


def _in_context(newest_first: Iterator[MessageRow], parts: Parts) -> list[MessageRow]:
    """The latest summary with its question, then the turns that it kept, then all that came later."""
    recent: list[MessageRow] = []
    summaries: dict[str, int] = {}  # the place in `recent` of the summary that answers each question
    for message in newest_first:
        recent.append(message)
        if is_finished_summary(message):
            summaries.setdefault(as_text(message.data.get("parentID")), len(recent) - 1)
        elif (place := summaries.get(message.id)) is not None:
            starts = (as_name(part.get("tail_start_id")) for part in parts(message))
            kept = request.back_to(next(filter(None, starts), None), newest_first)
            return [*recent[:place], *kept, *recent[place:]][::-1]
    return recent[::-1]


def _render(message: MessageRow, parts: list[Json], sent_at: float) -> list[list[Block]]:
    """The blocks of each message that this one becomes on the wire."""
    role = message.data.get("role")
    if role == "user":
        return [list(filter(None, map(_user_block, parts)))]
    if role != "assistant" or not _is_resent(message, parts):
        return []
    said: list[Block] = []
    results: list[list[Block]] = []
    for part in parts:
        kind, text = part.get("type"), as_text(part.get("text"))
        if kind == "text" and text:
            is_summary = message.data.get("summary") is True
            said.append(blocks.summary(text) if is_summary else blocks.message("assistant", text))
        elif kind == "reasoning" and request.keeps_thinking(message):
            said += request.thinking(text, as_dict(part.get("metadata")).values())
        elif kind == "tool":
            state = as_dict(part.get("state"))
            tool = as_name(part.get("tool")) or "unknown tool"
            said.append(blocks.tool_call(tool, as_name(part.get("callID")), as_dict(state.get("input"))))
            results.append(_result(said[-1], state, is_pruned=0 < pruned_at(part) <= sent_at))
    return [[replace(block, role="assistant") for block in said], *results]


def _is_resent(message: MessageRow, parts: list[Json]) -> bool:
    """A failed reply is dropped. An aborted one stays if it got further than thinking."""
    if was_aborted(message):
        return any(part.get("type") not in ("step-start", "reasoning") for part in parts)
    return not message.data.get("error")


def _user_block(part: Json) -> Block | None:
    kind = as_text(part.get("type"))
    if kind == "file":
        is_inlined = part.get("mime") in request.INLINED_TYPES  # the text parts that follow hold its content
        return None if is_inlined else request.attachment("user", part, part.get("url"))
    text = as_text(part.get("text")) if kind == "text" and not part.get("ignored") else _STAND_INS.get(kind)
    return blocks.message("user", text) if text else None


def _result(call: Block, state: Json, is_pruned: bool) -> list[Block]:
    media = (request.attachment("tool", part, part.get("url")) for part in as_dicts(state.get("attachments")))
    return request.result(call, _PRUNED) if is_pruned else request.result(call, _output(state), media)


def _output(state: Json) -> str:
    if state.get("status") == "completed":
        return as_text(state.get("output"))
    if state.get("status") != "error":
        return _INTERRUPTED
    details = as_dict(state.get("metadata"))
    so_far = details.get("output") if details.get("interrupted") is True else None
    return so_far if isinstance(so_far, str) else as_text(state.get("error"))
