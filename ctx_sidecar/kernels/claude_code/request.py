"""What a request held: as it was logged, or else as far as the conversation's own rows tell."""

import heapq
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json, as_dict, as_dicts, as_name, as_time
from ctx_sidecar.core.prompt.content import Block, Prompt, unknown_prompt
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.kernels import spans
from ctx_sidecar.kernels.base import is_at_least
from ctx_sidecar.kernels.claude_code.attachments import unstored_wording
from ctx_sidecar.kernels.claude_code.attribution import attribute
from ctx_sidecar.kernels.claude_code.entries import newest_request
from ctx_sidecar.kernels.claude_code.messages import Context, Item, as_messages, context_at
from ctx_sidecar.kernels.claude_code.request_log import messages_of, request_named, shape_of
from ctx_sidecar.kernels.claude_code.rows import as_node, attachment_type
from ctx_sidecar.kernels.claude_code.thread import NEARBY_BYTES, Thread
from ctx_sidecar.protocol.base import Category, Missing
from ctx_sidecar.providers import parse_request
from ctx_sidecar.providers.gaps import THREAD

_NOT_LOGGED = "this version of Claude Code does not log its requests"
_LOGGED_ELSEWHERE = "the logged request is not in this file (a fork does not copy it)"
_NO_REQUEST = "no request is logged for it"
_NO_SHAPE = "the row that held this request's prompt and tools is gone, or has a new form"
_UPDATE = "claude update"
_SHAPE_FORMS: dict[str, tuple[type, ...]] = {"system": (list, str), "tools": (list,)}
# Public sessions of 2.1.91 lack most of them, and those of 2.1.101 have them.
_STORES_REMINDERS = "2.1.100"


def sent_with(thread: Thread, entry: Entry) -> Prompt:
    row = thread.file.row_at(entry.handle.offset)
    if row is None:
        return unknown_prompt("The transcript changed meanwhile")
    node = as_node(row)
    if node is None:
        return _rebuilt(thread, row, _context_of_open_request(thread, row))
    context = context_at(thread, islice(thread.ancestors(node), 1, None))
    request_id = entry.reply.request_id if entry.reply else None
    if request_id and ("requestRef" in row.data or node.is_synthetic):
        if request := request_named(thread.file, request_id, row.offset, context.start - NEARBY_BYTES):
            return _rebuilt(thread, request, context)
        return _from_rows(context, {}, _LOGGED_ELSEWHERE)
    return _from_rows(context, {}, _NO_REQUEST if node.is_synthetic else _NOT_LOGGED)


def next_after(thread: Thread, leaf: Entry) -> Prompt:
    row = thread.file.row_at(leaf.handle.offset)
    node = as_node(row) if row else None
    if node is None or node.id != leaf.id:
        return _from_rows(Context([], 0), {}, _NO_REQUEST)
    context = context_at(thread, thread.ancestors(node))
    request = newest_request(thread, node.offset, context.start - NEARBY_BYTES)
    if request is None:
        return _from_rows(context, {}, _NO_REQUEST)
    return _from_rows(context, _preamble(thread, request), _NO_SHAPE)


def _context_of_open_request(thread: Thread, request: JsonRow) -> Context:
    """The context of an unanswered request. Its rows may be written after it, so their times decide."""
    sent_at = as_time(request.data.get("timestamp"))
    earlier = (node for node in thread.branch() if node.offset < request.offset or node.at <= sent_at)
    return context_at(thread, earlier)


def _rebuilt(thread: Thread, request: JsonRow, context: Context) -> Prompt:
    preamble = _preamble(thread, request)
    found, lacking = messages_of(thread.file, request, context)
    if not found or lacking > len(found):
        gap = "The logged messages could not be put together, so the conversation's own rows stand for them"
        prompt = _from_rows(context, preamble, _NO_SHAPE)
        return replace(prompt, missing=[*prompt.missing, Missing("conversation", gap)])
    gap = f"{lacking} of the request's {lacking + len(found)} messages are not in the transcript"
    gaps = [Missing("conversation", gap)] if lacking else []
    return _parsed(preamble | {"messages": found}, context, _NO_SHAPE, gaps)


def _from_rows(context: Context, preamble: Json, why: str) -> Prompt:
    body = preamble | {"messages": as_messages(context.items)}
    prompt = _parsed(body, context, why, _unstored_gaps(context.items))
    return replace(prompt, blocks=_with_unstored(prompt.blocks, context.items))


def _preamble(thread: Thread, request: JsonRow) -> Json:
    """The body without its messages."""
    shape = shape_of(thread.file, request)
    known = {key: shape[key] for key, form in _SHAPE_FORMS.items() if isinstance(shape.get(key), form)}
    return as_dict(request.data.get("params")) | known


def _parsed(body: Json, context: Context, why: str, gaps: list[Missing]) -> Prompt:
    """The body's prompt, with these gaps. `why` explains a system prompt or tools that the body lacks."""
    prompt = attribute(parse_request("anthropic-messages", body), context.items)
    fix = _UPDATE if why == _NOT_LOGGED else None
    # The transcript has the whole history, even where a thread was sent only the new turn.
    missing = [gap for gap in prompt.missing if gap != THREAD]
    if "system" not in body:
        missing.append(Missing("systemPrompt", f"The system prompt: {why}", fix))
    if "tools" not in body:
        missing.append(Missing("tools", f"The tool definitions: {why}", fix))
        missing.append(Missing("connectors", f"The definitions of MCP tools: {why}", fix))
    missing += gaps
    lists_skills = any(b.category == "skills" and b.kind == "definition" for b in prompt.blocks)
    if not lists_skills and "tools" not in body:  # old versions list skills in a tool's text
        what = "The skill listing, if there was one, is not in the transcript"
        missing.append(Missing("skills", what, fix))
    return replace(prompt, missing=missing)


def _with_unstored(blocks: list[Block], items: list[Item]) -> list[Block]:
    """The blocks, with one more for each reminder's wording and each tool that a search loaded."""
    places = {item.node.id: place for place, item in enumerate(items)}
    defined = {block.tool for block in blocks if block.kind == "definition"}
    stored = [(places.get(block.entry_id or "", -1), block) for block in blocks]
    unstored = [(place, block) for place, item in enumerate(items) for block in _unstored_of(item, defined)]
    return [block for _, block in heapq.merge(stored, unstored, key=lambda placed: placed[0])]


def _unstored_gaps(items: list[Item]) -> list[Missing]:
    version = as_name(items[-1].node.data.get("version")) if items else None
    what = "Reminders, diagnostics and nested instruction files: this version does not store them"
    return [Missing("systemPrompt", what)] if version and not is_at_least(version, _STORES_REMINDERS) else []


def _unstored_of(item: Item, defined: set[str | None]) -> Iterator[Block]:
    row, entry_id = item.node.data, item.node.id
    if tokens := unstored_wording(row):
        name = attachment_type(row).replace("_", " ")
        yield Block(
            kind="instructions",
            role="user",
            category="systemPrompt",
            group="reminders",
            label=f"{name} (wording)",
            entry_id=entry_id,
            tokens=tokens,
            tokens_from="the usual size of its wording",
            purpose="reminder",
        )
    for piece in (piece for part in item.parts for piece in as_dicts(part.get("content"))):
        tool = as_name(piece.get("tool_name")) if piece.get("type") == "tool_reference" else None
        if tool and tool not in defined:
            defined.add(tool)
            server = spans.server_of(tool)
            category: Category = "connectors" if server else "tools"
            yield Block(
                "definition", "user", category, server or tool, label=tool, entry_id=entry_id, opaque=True
            )
