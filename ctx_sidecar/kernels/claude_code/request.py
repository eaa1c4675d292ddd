"""What a request held: as it was logged, or else as far as the conversation's own rows tell."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ctx_sidecar.core.branch.entries import Entry
from ctx_sidecar.core.json_values import Json, as_dict, as_name, as_time
from ctx_sidecar.core.prompt.content import Prompt, unknown_prompt
from ctx_sidecar.core.text.language import marked, tr
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.kernels.base import is_at_least
from ctx_sidecar.kernels.claude_code.entries import newest_request
from ctx_sidecar.kernels.claude_code.messages import Context, Item, context_at, context_since
from ctx_sidecar.kernels.claude_code.reading import ReadMessages, read_messages, read_more
from ctx_sidecar.kernels.claude_code.request_log import (
    LogPlace,
    messages_of,
    messages_since,
    request_named,
    shape_of,
)
from ctx_sidecar.kernels.claude_code.rows import Node, as_node
from ctx_sidecar.kernels.claude_code.thread import NEARBY_BYTES, Thread
from ctx_sidecar.kernels.continuation import seam_of, with_seam
from ctx_sidecar.protocol.base import Missing
from ctx_sidecar.providers.gaps import THREAD

_NOT_LOGGED = marked("this version of Claude Code does not log its requests")
_LOGGED_ELSEWHERE = marked("the logged request is not in this file (a fork does not copy it)")
_NO_REQUEST = marked("no request is logged for it")
_NO_SHAPE = marked("the row that held this request's prompt and tools is gone, or has a new form")
_UPDATE = "claude update"
_SHAPE_FORMS: dict[str, tuple[type, ...]] = {"system": (list, str), "tools": (list,)}
# Public sessions of 2.1.91 lack most of them, and those of 2.1.101 have them.
_STORES_REMINDERS = "2.1.100"


class _Body(NamedTuple):
    """Messages, under the prompt and tools of a logged request if there is one."""

    read: ReadMessages
    request: JsonRow | None
    fields: frozenset[str]  # the names of those that are known beside the messages

    def continued(
        self, request: JsonRow | None, logged: list[Json] | None, items: list[Item]
    ) -> "_Body | None":
        """With further messages, under this request. None unless its prompt and tools are the same."""
        if request and self.request:
            is_same = all(
                request.data.get(key) == self.request.data.get(key) for key in ("shapeHash", "params")
            )
            # A shape that was not on record may be by now.
            is_same = is_same and self.fields.issuperset(_SHAPE_FORMS)
        else:
            is_same = request is self.request
        read = read_more(self.read, logged, items) if is_same else None
        return _Body(read, request, self.fields) if read else None


class _Seam(Struct):
    sent: _Body
    log: LogPlace | None = None  # where all of its messages came from the log
    # The same context as `next_after` reads it, from its rows alone. It is made when it is first needed.
    from_rows: _Body | None = None


def sent_with(thread: Thread, entry: Entry) -> Prompt:
    row = thread.file.row_at(entry.handle.offset)
    if row is None:
        return unknown_prompt(tr("The transcript changed meanwhile"))
    context = context_at(thread, _nodes_sent_with(thread, row))
    if not _is_logged(row, entry):
        return _from_rows(thread, context, None, _why_not_logged(row))
    if request := _request_of(thread, row, entry, context.start - NEARBY_BYTES):
        return _from_log(thread, context, request)
    return _from_rows(thread, context, None, _LOGGED_ELSEWHERE)


def next_after(thread: Thread, leaf: Entry) -> Prompt:
    node = _node_of(thread, leaf)
    if node is None:
        return _from_rows(thread, Context([], 0), None, _NO_REQUEST)
    context = context_at(thread, thread.ancestors(node))
    request = newest_request(thread, node.offset, context.start - NEARBY_BYTES)
    return _from_rows(thread, context, request, _NO_SHAPE if request else _NO_REQUEST)


def continued_to_request(thread: Thread, reply: Entry, sent: Prompt, entry: Entry) -> Prompt | None:
    seam, row = seam_of(sent, _Seam), thread.file.row_at(entry.handle.offset)
    if not (seam and row and row.offset > reply.handle.offset):
        return None
    context = context_since(reply, _nodes_sent_with(thread, row))
    if context is None:
        return None
    log = None
    if not _is_logged(row, entry):
        body = seam.sent.continued(None, None, context.items)
        why, gaps = _why_not_logged(row), _unstored_gaps(context.items)
    elif seam.log and (request := _request_of(thread, row, entry, seam.log.end)):
        messages, log = messages_since(thread.file, seam.log, request, context)
        body = seam.sent.continued(request, messages, context.items) if log else None
        why, gaps = _NO_SHAPE, []
    else:
        return None
    if body is None:
        return None
    from_rows = None
    if seam.from_rows:
        newest = newest_request(thread, row.offset, reply.handle.offset) or seam.from_rows.request
        is_same = seam.from_rows is seam.sent and newest is None
        from_rows = body if is_same else seam.from_rows.continued(newest, None, context.items)
    return with_seam(_prompt(body, why, gaps), _Seam(body, log, from_rows))


def continued_to_next(thread: Thread, reply: Entry, sent: Prompt, leaf: Entry) -> Prompt | None:
    seam, node = seam_of(sent, _Seam), _node_of(thread, leaf)
    context = context_since(reply, thread.ancestors(node)) if seam and node else None
    if not (seam and node and context):
        return None
    seam.from_rows = seam.from_rows or _rows_before(thread, context.items[0].node, seam.sent)
    request = newest_request(thread, node.offset, reply.handle.offset) or seam.from_rows.request
    body = seam.from_rows.continued(request, None, context.items)
    why = _NO_SHAPE if request else _NO_REQUEST
    return _prompt(body, why, _unstored_gaps(context.items)) if body else None


def _rows_before(thread: Thread, reply: Node, sent: _Body) -> _Body:
    """The context of a reply as its rows give it, sharing the blocks that equal those that were sent."""
    context = context_at(thread, islice(thread.ancestors(reply), 1, None))
    request = newest_request(thread, reply.offset, context.start - NEARBY_BYTES)
    if request is None and sent.request is None:
        return sent
    body = _read(thread, request, None, context)
    blocks = body.read.prompt.blocks
    for place, block in enumerate(sent.read.prompt.blocks[: len(blocks)]):
        if block == blocks[place]:
            blocks[place] = block
    return body


def _node_of(thread: Thread, entry: Entry) -> Node | None:
    row = thread.file.row_at(entry.handle.offset)
    node = as_node(row) if row else None
    return node if node and node.id == entry.id else None


def _nodes_sent_with(thread: Thread, row: JsonRow) -> Iterator[Node]:
    """The branch before a reply or an unanswered request, newest first."""
    if node := as_node(row):
        return islice(thread.ancestors(node), 1, None)
    # A request's rows may be written after it, so their times decide.
    sent_at = as_time(row.data.get("timestamp"))
    return (node for node in thread.branch() if node.offset < row.offset or node.at <= sent_at)


def _is_logged(row: JsonRow, entry: Entry) -> bool:
    if node := as_node(row):
        return bool(entry.reply and entry.reply.request_id) and (
            "requestRef" in row.data or node.is_synthetic
        )
    return True


def _why_not_logged(row: JsonRow) -> str:
    node = as_node(row)
    return _NO_REQUEST if node and node.is_synthetic else _NOT_LOGGED


def _request_of(thread: Thread, row: JsonRow, entry: Entry, start: int) -> JsonRow | None:
    if entry.reply and entry.reply.request_id and as_node(row):
        return request_named(thread.file, entry.reply.request_id, row.offset, start)
    return row


def _from_log(thread: Thread, context: Context, request: JsonRow) -> Prompt:
    found, lacking, log = messages_of(thread.file, request, context)
    if not found or lacking > len(found):
        gap = tr(
            "The logged messages could not be put together, so the conversation's own rows stand for them"
        )
        prompt = _from_rows(thread, context, request, _NO_SHAPE)
        return replace(prompt, missing=[*prompt.missing, Missing("conversation", gap)])
    gap = tr(
        "{lacking} of the request's {count} messages are not in the transcript",
        lacking=lacking,
        count=lacking + len(found),
    )
    gaps = [Missing("conversation", gap)] if lacking else []
    body = _read(thread, request, found, context)
    return with_seam(_prompt(body, _NO_SHAPE, gaps), _Seam(body, log))


def _from_rows(thread: Thread, context: Context, request: JsonRow | None, why: str) -> Prompt:
    body = _read(thread, request, None, context)
    return with_seam(_prompt(body, why, _unstored_gaps(context.items)), _Seam(body))


def _read(thread: Thread, request: JsonRow | None, logged: list[Json] | None, context: Context) -> _Body:
    preamble = _preamble(thread, request) if request else {}
    return _Body(read_messages(preamble, logged, context.items), request, frozenset(preamble))


def _preamble(thread: Thread, request: JsonRow) -> Json:
    """The body without its messages."""
    shape = shape_of(thread.file, request)
    known = {key: shape[key] for key, form in _SHAPE_FORMS.items() if isinstance(shape.get(key), form)}
    return as_dict(request.data.get("params")) | known


def _prompt(body: _Body, why: str, gaps: list[Missing]) -> Prompt:
    """The body's prompt, with these gaps. `why` explains a system prompt or tools that the body lacks."""
    prompt, fix = body.read.prompt, _UPDATE if why == _NOT_LOGGED else None
    # The transcript has the whole history, even where a thread was sent only the new turn.
    missing = [gap for gap in dict.fromkeys(prompt.missing) if gap != THREAD]
    if "system" not in body.fields:
        missing.append(Missing("systemPrompt", tr("The system prompt: {why}", why=tr(why)), fix))
    if "tools" not in body.fields:
        missing.append(Missing("tools", tr("The tool definitions: {why}", why=tr(why)), fix))
        missing.append(Missing("connectors", tr("The definitions of MCP tools: {why}", why=tr(why)), fix))
    missing += gaps
    if not body.read.lists_skills and "tools" not in body.fields:  # old versions list skills in a tool's text
        what = tr("The skill listing, if there was one, is not in the transcript")
        missing.append(Missing("skills", what, fix))
    return replace(prompt, missing=missing)


def _unstored_gaps(items: list[Item]) -> list[Missing]:
    version = as_name(items[-1].node.data.get("version")) if items else None
    what = tr("Reminders, diagnostics and nested instruction files: this version does not store them")
    return [Missing("systemPrompt", what)] if version and not is_at_least(version, _STORES_REMINDERS) else []
