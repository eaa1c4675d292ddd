"""From the rows of a branch to its entries."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from ctx_sidecar.core import limits
from ctx_sidecar.core.branch.entries import Entry, EntryKind, Outcome, Reply
from ctx_sidecar.core.json_values import as_count, as_dict, as_name, as_text, as_time
from ctx_sidecar.files.jsonl import JsonRow
from ctx_sidecar.files.memory import search_back
from ctx_sidecar.kernels.claude_code.rows import Node, chosen_model, parts_of
from ctx_sidecar.kernels.claude_code.thread import Thread
from ctx_sidecar.providers.usage import read_usage

_TURN_SOURCES = ("sdk", "repl_main_thread", "agent:")
# A request is logged at once and the tree's rows a moment later, so it can stand before them.
_LOGGED_EARLY_BYTES = limits.MIB // 4


class RowHandle(NamedTuple):
    """An entry's handle."""

    offset: int
    prompt_id: str | None = None  # the id by which the status line and hooks name a turn
    is_interruption: bool = False
    is_landing: bool = False


def walk(thread: Thread, leaf_id: str | None) -> Iterator[Entry]:
    entries = _entries(thread, leaf_id)
    recent: list[Entry] = []
    for entry in entries:
        recent.append(entry)
        if entry.reply:
            break
    return chain(_with_open_request(thread, recent), entries) if recent else entries


def newest_request(thread: Thread, end: int | None, start: int) -> JsonRow | None:
    """The last logged request of the conversation itself: not one for a title or a summary."""
    for row in search_back(thread.file, end, start, b'"api-request"'):
        data = row.data
        is_turn = as_text(data.get("querySource", "sdk")).startswith(_TURN_SOURCES)
        if data.get("type") == "api-request" and is_turn and as_name(data.get("id")) and thread.owns(data):
            return row
    return None


def by_response(nodes: Iterator[Node]) -> Iterator[list[Node]]:
    """The rows of each response together, and every other row alone. All is newest first.

    Results and commands that were written between a response's rows follow it, as they do on the wire.
    """
    response: list[Node] = []
    between: list[list[Node]] = []  # the rows met since the response's earliest row so far, each alone
    for node in nodes:
        if response and node.kind == "reply" and _is_same_response(node, response[-1], bool(between)):
            yield from between
            response, between = [*response, node], []
        elif response and (node.is_local_command or (node.is_sequel and node.kind != "turnEnd")):
            between.append([node])
        else:
            yield from filter(None, [response, *between])
            response, between = [node] if node.kind == "reply" else [], []
            if not response:
                yield [node]
    yield from filter(None, [response, *between])


def _entries(thread: Thread, leaf_id: str | None) -> Iterator[Entry]:
    """A response's first row is the reply and the others are bookkeeping, so no id goes as rows are added."""
    interrupted = False
    for rows in by_response(thread.branch(leaf_id)):
        *later, node = rows
        if node.kind == "reply":
            yield from (_entry(each, "bookkeeping") for each in later)
            yield _reply_entry(thread, rows, interrupted)
        else:
            model = chosen_model(node.data) if node.kind == "modelChange" else None
            yield _entry(node, "aside" if node.is_slash_command else node.kind, model)
        interrupted = node.is_interruption if node.is_message else interrupted


def _is_same_response(node: Node, later: Node, is_apart: bool) -> bool:
    if node.response != later.response:
        return False
    if not is_apart or node.data.get("requestId") or node.data.get("requestRef"):
        return True
    # Some gateways give every response the same id.
    usages = [read_usage(row.message.get("usage")) for row in (node, later)]
    return len({usage.input for usage in usages if usage}) < 2


def _entry(node: Node, kind: EntryKind, model: str | None = None, reply: Reply | None = None) -> Entry:
    compacted = node.data.get("compactMetadata")
    left = (as_count(as_dict(compacted).get("postTokens")) or None) if compacted else None
    handle = RowHandle(node.offset, as_name(node.data.get("promptId")), node.is_interruption, node.is_landing)
    return Entry(
        id=node.id,
        kind=kind,
        at=node.at,
        model=model,
        reply=reply,
        fork=node.fork,
        tokens_after=left,
        handle=handle,
    )


def _reply_entry(thread: Thread, newest_first: list[Node], interrupted: bool) -> Entry:
    first = newest_first[-1]
    is_copied = thread.is_copied(first)
    if first.is_synthetic:
        reply = Reply("failed", request_id=_failed_request_id(thread, first), is_copied=is_copied)
        return _entry(first, "reply", reply=reply)
    usages = (read_usage(row.message.get("usage"), "anthropic-messages") for row in newest_first)
    requested = as_text(first.data.get("requestedModel"))
    reply = Reply(
        _outcome(newest_first, interrupted),
        usage=next(filter(None, usages), None),
        response_id=as_name(first.message.get("id")),
        request_id=as_name(first.data.get("requestRef")) or as_name(first.data.get("requestId")),
        is_copied=is_copied,
        is_named_by_server=True,
        requested_model=requested.partition("[")[0] or None,
    )
    return _entry(first, "reply", as_name(newest_first[0].message.get("model")) or requested or None, reply)


def _outcome(newest_first: list[Node], interrupted: bool) -> Outcome:
    """Old versions never give a stop reason, and new ones give none until the stream has ended."""
    stop_reason = newest_first[0].message.get("stop_reason")
    if interrupted and not stop_reason:
        return "aborted"
    kinds = [as_text(part.get("type")) for node in newest_first for part in parts_of(node.data)]
    is_thinking = not stop_reason and kinds[:1] == ["thinking"]
    return "toolUse" if "tool_use" in kinds or stop_reason == "pause_turn" or is_thinking else "complete"


def _failed_request_id(thread: Thread, notice: Node) -> str | None:
    """The id of the last request logged since the message before this notice, which names none itself."""
    if notice.data.get("isApiErrorMessage") is not True:
        return None
    previous = next((node for node in thread.nodes_before(notice.offset) if node.is_message), None)
    if previous is None or previous.kind == "reply":
        return None
    request = newest_request(thread, notice.offset, previous.offset - _LOGGED_EARLY_BYTES)
    if request and _was_sent_after(request, previous.at, previous.offset):
        return as_name(request.data["id"])
    return None


def _with_open_request(thread: Thread, recent: list[Entry]) -> list[Entry]:
    """Add the request that was logged after the last reply, which ends `recent`, if there is one."""
    oldest = recent[-1]
    request = newest_request(thread, None, oldest.handle.offset - _LOGGED_EARLY_BYTES)
    if request is None or (oldest.reply and oldest.reply.request_id == request.data["id"]):
        return recent
    earlier = (n for n, entry in enumerate(recent) if _was_sent_after(request, entry.at, entry.handle.offset))
    position = next(earlier, None)
    later = recent[:position]
    if position is None or recent[position].handle.is_landing or any(entry.fork for entry in later):
        return recent  # the request belongs to a branch that was left
    was_given_up = any(entry.kind == "prompt" or entry.handle.is_interruption for entry in later)
    request_id = request.data["id"]
    entry = Entry(
        id=request_id,
        kind="reply" if was_given_up else "request",
        at=as_time(request.data.get("timestamp")) or recent[position].at,
        model=as_name(as_dict(request.data.get("params")).get("model")),
        reply=Reply("aborted", request_id=request_id) if was_given_up else None,
        handle=RowHandle(request.offset),
    )
    return [*later, entry, *recent[position:]]


def _was_sent_after(request: JsonRow, at: float, offset: int) -> bool:
    sent_at = as_time(request.data.get("timestamp"))
    return sent_at > at if sent_at and at and sent_at != at else request.offset > offset
