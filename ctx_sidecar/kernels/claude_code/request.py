"""What a request held: as it was logged, or else as far as the conversation's own rows tell."""

from itertools import islice

from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json, as_dict, as_time
from ctx_sidecar.core.prompt.content import CATEGORIES, Prompt
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.kernels.claude_code.attribution import attribute
from ctx_sidecar.kernels.claude_code.entries import newest_request
from ctx_sidecar.kernels.claude_code.messages import Context, as_messages, context_at
from ctx_sidecar.kernels.claude_code.origins import Origins
from ctx_sidecar.kernels.claude_code.request_log import messages_of, request_named, shape_of
from ctx_sidecar.kernels.claude_code.rows import as_node
from ctx_sidecar.kernels.claude_code.thread import NEARBY_BYTES, Link, Thread
from ctx_sidecar.kernels.claude_code.unstored import unstored_gaps, with_unstored
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers import parse_request

_NOT_LOGGED = "this version of Claude Code does not log its requests"
_LOGGED_ELSEWHERE = "the logged request is not in this file (a fork does not copy it)"
_NO_REQUEST = "no request is logged for it"
_NO_SHAPE = "the row that held this request's prompt and tools is gone, or has a new form"
_UPDATE = "claude update"
_SHAPE_FORMS: dict[str, tuple[type, ...]] = {"system": (list, str), "tools": (list,)}


def sent_with(thread: Thread, entry: Entry) -> Prompt:
    row = thread.file.row_at(entry.handle.offset)
    if row is None:
        return Prompt([], missing=[Missing(each, "The transcript changed meanwhile") for each in CATEGORIES])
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
    request = newest_request(thread, node.row.offset, context.start - NEARBY_BYTES)
    if request is None:
        return _from_rows(context, {}, _NO_REQUEST)
    return _from_rows(context, _preamble(thread, request), _NO_SHAPE)


def _context_of_open_request(thread: Thread, request: JsonRow) -> Context:
    """The context of an unanswered request. Its rows may be written after it, so their times decide."""
    sent_at = as_time(request.data.get("timestamp"))

    def precedes(link: Link) -> bool:
        return link.node.row.offset < request.offset or link.node.at <= sent_at

    return context_at(thread, filter(precedes, thread.branch()))


def _rebuilt(thread: Thread, request: JsonRow, context: Context) -> Prompt:
    preamble = _preamble(thread, request)
    found, lacking = messages_of(thread.file, request, context)
    if not found or lacking > len(found):
        gap = "The logged messages could not be put together, so the conversation's own rows stand for them"
        prompt = _from_rows(context, preamble, _NO_SHAPE)
        return replace(prompt, missing=[*prompt.missing, Missing("conversation", gap)])
    missing = _preamble_gaps(preamble, _NO_SHAPE)
    if lacking:
        gap = f"{lacking} of the request's {lacking + len(found)} messages are not in the transcript"
        missing.append(Missing("conversation", gap))
    return _parsed(preamble | {"messages": found}, context, missing)


def _from_rows(context: Context, preamble: Json, why: str) -> Prompt:
    body = preamble | {"messages": as_messages(context.items)}
    prompt = _parsed(body, context, _preamble_gaps(preamble, why) + unstored_gaps(context.items))
    return replace(prompt, blocks=with_unstored(prompt.blocks, context.items))


def _preamble(thread: Thread, request: JsonRow) -> Json:
    """The body without its messages."""
    shape = shape_of(thread.file, request)
    known = {key: shape[key] for key, form in _SHAPE_FORMS.items() if isinstance(shape.get(key), form)}
    return as_dict(request.data.get("params")) | known


def _preamble_gaps(preamble: Json, why: str) -> list[Missing]:
    fix = _UPDATE if why == _NOT_LOGGED else None
    gaps = []
    if "system" not in preamble:
        gaps.append(Missing("systemPrompt", f"The system prompt: {why}", fix))
    if "tools" not in preamble:
        gaps.append(Missing("tools", f"The tool definitions: {why}", fix))
        gaps.append(Missing("connectors", f"The definitions of MCP tools: {why}", fix))
    return gaps


def _parsed(body: Json, context: Context, missing: list[Missing]) -> Prompt:
    prompt = attribute(parse_request("anthropic-messages", body), Origins(context.items))
    if unlisted := _unlisted_skills(prompt, missing):
        missing = [*missing, unlisted]
    return replace(prompt, missing=[*prompt.missing, *missing])


def _unlisted_skills(prompt: Prompt, missing: list[Missing]) -> Missing | None:
    """A gap if neither skills nor tools are on record: old versions list skills in a tool's text."""
    gap = next((gap for gap in missing if gap.category == "tools"), None)
    if gap is None or any(b.category == "skills" and b.kind == "definition" for b in prompt.blocks):
        return None
    return Missing("skills", "The skill listing, if there was one, is not in the transcript", gap.fix)
